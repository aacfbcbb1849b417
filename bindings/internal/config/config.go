// Package config declares the Lua module that reads a site's files of settings.
package config

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/sitefile"
	lua "github.com/yuin/gopher-lua"
)

// writeLimits starts the examples that need a file to read.
const writeLimits = `local file = io.open("limits.conf", "w")
file:write("symbols = 50\n")
file:close()
`

// Module declares config.
func Module() *engine.Module {
	return &engine.Module{
		Name: "config",
		Summary: "Reads a site's files of `name = value` lines, however they were saved. " +
			"A mistake in one stops the script with its file and line.",
		Funcs: []engine.Func{{
			Name:    "read",
			Summary: "Reads every setting.",
			Params:  bind.Params{engine.P("file", "string", "")},
			Results: bind.Params{engine.P("settings", "table[]", "each has `name`, `value` and `line`")},
			Trusted: true,
			Example: writeLimits + `print(config.read("limits.conf")[1].value)`,
			Run:     read,
		}, {
			Name: "override",
			Summary: "Replaces values in a table of defaults with a file's. A name must be one of the table's, " +
				"in any letter case; `a.b` reaches into a table inside it. " +
				"A number must stay a number of 0 or more, and comes as a string above 2^53. " +
				"A list, which may be empty, gains the text of each line that names it.",
			Params:  bind.Params{engine.P("defaults", "table", "changed in place"), engine.P("file", "string", "")},
			Results: bind.Params{engine.P("names", "string[]", "the names that the file set, in its order")},
			Trusted: true,
			Example: writeLimits +
				"local limits = { symbols = 10, discards = 100 }\n" +
				"config.override(limits, \"limits.conf\")\n" +
				"print(limits.symbols)",
			Run: override,
		}, {
			Name:    "system_file",
			Summary: "Finds a file under /etc, or under `IBTALLY_ETC` if that is set. In the sandbox there are none.",
			Params:  bind.Params{engine.P("path", "string", "relative to /etc")},
			Results: bind.Params{engine.P("file", "string|nil", "nil if it does not exist")},
			Example: `print(config.system_file("ibtally/health.conf"))`,
			Run:     systemFile,
		}, {
			Name:    "libraries",
			Summary: "Lists the site's libraries in one folder of the search path, apart from tests.",
			Params:  bind.Params{engine.P("folder", "string", `such as "checks"`)},
			Results: bind.Params{engine.P("names", "string[]", "as `require` takes them, in order")},
			Example: `for _, name in ipairs(config.libraries("checks")) do print(name) end`,
			Run:     libraries,
		}},
	}
}

func libraries(c engine.Call) bind.Results {
	names, err := c.Engine().Libraries(c.Text(1))
	if err != nil {
		c.Reject(fmt.Errorf("the search path cannot be listed (%w): check its permissions", err))
	}
	return engine.Return(engine.List(c, names, bind.String))
}

func systemFile(c engine.Call) bind.Results {
	if c.Settings().Sandbox || c.IsIsolated() {
		return engine.Return(lua.LNil)
	}
	path := sitefile.SystemPath(c.Text(1))
	if _, err := os.Stat(path); err != nil {
		return engine.Return(lua.LNil)
	}
	return engine.Return(bind.String(path))
}

func read(c engine.Call) bind.Results {
	settings := readSettings(c, c.Text(1), nil)
	list := engine.List(c, settings, func(setting sitefile.Setting) lua.LValue {
		return bind.Table(c,
			bind.Named("name", bind.String(setting.Name)),
			bind.Named("value", bind.String(setting.Value)),
			bind.Named("line", bind.Number(setting.Line)),
		)
	})
	return engine.Return(list)
}

// readSettings skips a title with a warning, unless it looks like a mistyped setting.
func readSettings(c engine.Call, file string, known []string) []sitefile.Setting {
	c.Reads(file)
	data, err := sitefile.Read(file)
	c.Reject(err)
	settings, titles, err := sitefile.ParseSettings(file, data)
	c.Reject(err)
	for _, title := range titles {
		if sitefile.LooksLikeSetting(title.Name, known) {
			c.Reject(sitefile.Errorf(file, title.Line, "expected name=value; start a comment with #"))
		}
		c.Warn(sitefile.Errorf(file, title.Line, "skipped, as a title: start a comment with #").Error())
	}
	return settings
}

// indexOfName finds a name in any letter case, or gives -1.
func indexOfName(names []string, wanted string) int {
	return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, wanted) })
}
