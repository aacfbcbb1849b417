// Package state declares the Lua module that keeps a little data from one run to the next.
package state

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

// Module declares state.
func Module(s *session.Session) *engine.Module {
	file := engine.P("file", "string", "")
	options := engine.P("options?", "table", "", engine.P("having?", "string",
		"a key that this kind of state always has. A state without it, or a snapshot, a journal or a file of "+
			"acknowledgements, stops the script with status 2 and is left as it is"))
	rounds := &memory{s, map[string][]byte{}}
	return &engine.Module{
		Name:    "state",
		Summary: "Keeps a little data from one run to the next.",
		Funcs: append([]engine.Func{{
			Name:    "path",
			Summary: "Gives the path of a file in the state folder, and makes that folder. It is `$IBTALLY_STATE_DIR` if that is set. Otherwise it is /var/lib/ibtally for root and for a user with no HOME, and `$XDG_STATE_HOME/ibtally` or ~/.local/state/ibtally for others. Each test has a folder of its own.",
			Params:  bind.Params{engine.P("name", "string", "a file's name")},
			Results: bind.Params{engine.P("path", "string", "")},
			Trusted: true,
			Example: `print(state.path("racks.json"))`,
			Run:     func(c engine.Call) bind.Results { return path(c, s) },
		}, {
			Name: "save",
			Summary: "Replaces a file atomically. A damaged one is kept as FILE.damaged, " +
				"and one from a newer ibtally is left alone. It never replaces a file in another of ibtally's formats.",
			Params: bind.Params{file, engine.P("data", "table",
				"lists, tables with string keys, strings, numbers, booleans, and samples of totals, which stay exact"), options},
			Results: bind.Params{engine.P("saved", "boolean|nil", ""), bind.Failure},
			Trusted: true,
			Example: `state.save("last.json", { sample = pma.read("gpu001") })`,
			Run:     save,
		}, {
			Name:    "load",
			Summary: "Reads what `save` wrote.",
			Params:  bind.Params{file, options},
			Results: bind.Params{
				engine.P("data", "table|nil", ""),
				engine.P("why?", "string", "why the file cannot be used. It is nil if the file just does not exist"),
			},
			Trusted: true,
			Example: "state.save(\"last.json\", { runs = 1 })\nprint(state.load(\"last.json\").runs)",
			Run:     load,
		}, {
			Name:    "is_file",
			Summary: "Says whether a file is one that `save` wrote, even if it has been cut short since. It reports nothing.",
			Params:  bind.Params{file},
			Results: bind.Params{engine.P("is_state", "boolean", "false for a snapshot, a folder, a missing file or anything else")},
			Trusted: true,
			Example: "state.save(\"last.json\", { runs = 1 })\nprint(state.is_file(\"last.json\"))",
			Run:     isFile,
		}}, rounds.funcs()...),
	}
}

// Folder gives where this user's state is kept.
func Folder() string {
	const shared = "/var/lib/ibtally"
	if dir := os.Getenv("IBTALLY_STATE_DIR"); dir != "" {
		return dir
	}
	if os.Geteuid() == 0 {
		return shared
	}
	if dir := os.Getenv("XDG_STATE_HOME"); dir != "" {
		return filepath.Join(dir, "ibtally")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return shared // a daemon's user, such as Slurm's
	}
	return filepath.Join(home, ".local/state/ibtally")
}

func path(c engine.Call, s *session.Session) bind.Results {
	name := c.Text(1)
	if !filepath.IsLocal(name) || filepath.Base(name) != name || name == "." {
		c.Raise("%q is not a plain file name", name)
	}
	dir := Folder()
	if s.Testing() {
		dir = filepath.Join(s.Scratch(c), "state")
	}
	_ = os.MkdirAll(dir, 0o755) // saving will report it, and the script's other checks still run
	return engine.Return(bind.String(filepath.Join(dir, name)))
}

func save(c engine.Call) bind.Results {
	c.Uses(c.Text(1), engine.Changing)
	having := c.Options(3).Text("having")
	if having != "" && c.L.GetField(c.Arg(2), having) == lua.LNil {
		c.Raise("the data has no %q, so it could not be loaded again", having)
	}
	if err := writeFile(c, c.Text(1), encode(c, c.Arg(2), 0), having); err != nil {
		c.Check(context.Cause(c.Context()))
		return c.Fail(&engine.Error{Kind: "failed", Message: "the state was not saved: " + err.Error()})
	}
	return engine.Return(lua.LTrue)
}

func isFile(c engine.Call) bind.Results {
	c.Uses(c.Text(1), engine.Reading)
	return engine.Return(lua.LBool(engine.FormatOfFile(c.Text(1)) == formatName))
}

func load(c engine.Call) bind.Results {
	file, having := c.Text(1), c.Options(2).Text("having")
	c.Loads(file)
	data, err := readFile(c, file)
	if errors.Is(err, errDamaged) && having != "" {
		c.Reject(engine.RefuseOtherFormat(file, formatName))
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return engine.Return(lua.LNil, lua.LNil)
	case err != nil:
		return engine.Return(lua.LNil, bind.String(err.Error()))
	}
	c.Reject(refuseOtherKind(file, data, having))
	return engine.Return(data)
}
