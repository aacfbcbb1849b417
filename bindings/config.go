package bindings

import (
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/sitefile"
	lua "github.com/yuin/gopher-lua"
)

const writeLimits = "local file = io.open(\"limits.conf\", \"w\")\nfile:write(\"symbols = 50\\n\")\nfile:close()\n"

func configModule() *engine.Module {
	return &engine.Module{
		Name: "config", Summary: "Reads a site's files of `name = value` lines, however they were saved. A mistake in one stops the script with its file and line.",
		Funcs: []engine.Func{{
			Name: "read", Summary: "Reads every setting.", Params: params{p("file", "string", "")},
			Results: params{p("settings", "table[]", "each has `name`, `value` and `line`")}, Trusted: true,
			Example: writeLimits + `print(config.read("limits.conf")[1].value)`,
			Run: func(c call) results {
				return ret(engine.List(c, readSettings(c, c.Text(1), nil), func(s sitefile.Setting) lua.LValue {
					return table(c, entry{"name", str(s.Name)}, entry{"value", str(s.Value)}, entry{"line", num(s.Line)})
				}))
			},
		}, {
			Name: "override",
			Summary: "Replaces values in a table of defaults with a file's. A name must be one of the table's, in any letter case; `a.b` reaches into a table inside it. " +
				"A number must stay a number of 0 or more, and comes as a string above 2^53.",
			Params:  params{p("defaults", "table", "changed in place"), p("file", "string", "")},
			Results: params{p("names", "string[]", "the names that the file set, in its order")}, Trusted: true,
			Example: writeLimits + "local limits = { symbols = 10, discards = 100 }\nconfig.override(limits, \"limits.conf\")\nprint(limits.symbols)", Run: override,
		}, {
			Name: "system_file", Summary: "Finds a file under /etc, or under `IBTALLY_ETC` if that is set. In the sandbox there are none.",
			Params: params{p("path", "string", "relative to /etc")}, Results: params{p("file", "string|nil", "nil if it does not exist")},
			Example: `print(config.system_file("ibtally/health.conf"))`,
			Run: func(c call) results {
				if _, err := os.Stat(SystemPath(c.Text(1))); err == nil && !c.Settings().Sandbox {
					return ret(str(SystemPath(c.Text(1))))
				}
				return ret(lua.LNil)
			},
		}},
	}
}

// readSettings skips a title, unless it looks like a mistyped setting.
func readSettings(c call, file string, known []string) []sitefile.Setting {
	data, err := sitefile.Read(file)
	c.Reject(err)
	settings, titles, err := sitefile.ParseSettings(file, data)
	c.Reject(err)
	for _, title := range titles {
		word := strings.FieldsFunc(title.Name+" .", func(r rune) bool { return strings.ContainsRune(" \t:,;=", r) })[0]
		if slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, word) }) || strings.Contains(title.Name, "=") && !strings.Contains(title.Name, "=~=") && !strings.Contains(title.Name, "==") {
			c.Reject(sitefile.Errorf(file, title.Line, "expected name=value; start a comment with #"))
		}
		c.Warn(sitefile.Errorf(file, title.Line, "skipped, as a title: start a comment with #").Error())
	}
	return settings
}

// slot is one value in a table of defaults.
type slot struct {
	name  string
	table *lua.LTable
	key   lua.LValue
}

func slots(t *lua.LTable, prefix string) (list []slot) {
	for key, v := t.Next(lua.LNil); key != lua.LNil; key, v = t.Next(key) {
		if inner, ok := v.(*lua.LTable); !ok {
			list = append(list, slot{prefix + key.String(), t, key})
		} else if strings.Count(prefix, ".") < 8 {
			list = append(list, slots(inner, prefix+key.String()+".")...)
		}
	}
	return list
}

func override(c call) results {
	file, list := c.Text(2), slots(c.Options(1).LTable, "")
	var known, set []string
	var defaults []lua.LValue
	for _, s := range list {
		known, defaults = append(known, s.name), append(defaults, s.table.RawGet(s.key))
	}
	for _, setting := range readSettings(c, file, known) {
		i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, setting.Name) })
		if i < 0 {
			hint := engine.Suggest(setting.Name, known)
			if hint == "" {
				hint = ": the names are " + some(known)
			}
			c.Reject(sitefile.Errorf(file, setting.Line, "unknown name %q%s", setting.Name, hint))
		}
		value, expected := convertSetting(setting.Value, defaults[i].Type())
		if value == nil {
			c.Reject(sitefile.Errorf(file, setting.Line, "%s needs %s, not %q", known[i], expected, setting.Value))
		}
		list[i].table.RawSet(list[i].key, value)
		set = append(set, known[i])
	}
	return ret(engine.List(c, set, str))
}

func convertSetting(text string, kind lua.LValueType) (value lua.LValue, expected string) {
	switch kind {
	case lua.LTBool:
		if truth, err := strconv.ParseBool(text); err == nil {
			return lua.LBool(truth), ""
		}
		return nil, "true or false"
	case lua.LTNumber:
		if whole, err := engine.ParseUint(text); err == nil && whole > 1<<53 {
			return str(strconv.FormatUint(whole, 10)), ""
		} else if err == nil {
			return num(whole), ""
		} else if n, err := strconv.ParseFloat(text, 64); err == nil && n >= 0 && n < math.MaxUint64 && !strings.Contains(text, "_") {
			return num(n), ""
		}
		return nil, "a number of 0 or more, with no separators or units"
	}
	return str(text), ""
}
