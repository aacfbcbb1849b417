// Package luatest declares the Lua module test, which runs scripts on a simulated fabric.
package luatest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/scenario"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// File is the state of the test file that is running.
type File struct {
	Path           string
	AlwaysIsolated bool // no test can opt out
	optedOut       bool // of isolation, for the tests that follow
	// Of the test that is running:
	lastOutput string
	outside    outside
}

type binding struct {
	*session.Session
	file    *File
	modules func(*session.Session) []*engine.Module
}

// example makes a test of one line about a result.
func example(line string) string {
	return `test.case("a clean fabric passes", function()
  sim.fat_tree {}
  local result = test.run("queryerrors")
  ` + line + "\nend)"
}

// Module declares test. A script under test gets the modules of a session of its own.
func Module(s *session.Session, file *File, modules func(*session.Session) []*engine.Module) *engine.Module {
	b := binding{s, file, modules}
	return &engine.Module{
		Name:    "test",
		Only:    []string{scenario.RoleTest},
		Summary: "Tests scripts on a simulated fabric and a virtual clock, in `*_test.lua` files that `ibtally test` runs.",
		Funcs: append([]engine.Func{{
			Name:    "case",
			Summary: "Runs one test, on an empty fabric and a new clock. It fails if the function raises.",
			Params:  bind.Params{engine.P("name", "string", ""), engine.P("body", "function", "")},
			Example: example("test.equal(result.status, 0)"),
			Run:     b.runCase,
		}, {
			Name: "run",
			Summary: "Runs a script on the test's fabric. The clock and the counters carry on from one run to the next, " +
				"and `clock.sleep` between runs moves them on. `state.path` is in a folder that goes with the test.",
			Params: bind.Params{
				engine.P("script", "string", "a name, or a path relative to the test file"),
				engine.P("args?", "string[]", "its command line, which may have `--format` and `--fail-on`"),
				engine.P("options?", "table", "", engine.P("scripts?", "string",
					"a folder, relative to the test file, that comes first on the search path, such as the one that holds `checks`")),
			},
			Results: bind.Params{engine.P("result", "table", "`status`; `output` and `errors`, the two streams as text; "+
				"`records`, and of those `findings`, `unchecked` and `summary`; and `sets`, the number of resets sent")},
			Example: example("test.equal(#result.findings, 0)"),
			Run:     b.runScript,
		}, {
			Name:    "equal",
			Summary: "Fails unless two values are equal. Tables are compared by content.",
			Params: bind.Params{
				engine.P("actual", "any", ""),
				engine.P("expected", "any", ""),
				engine.P("what?", "string", "names the value in the message"),
			},
			Example: example(`test.equal(result.findings, {}, "findings")`),
			Run:     equal,
		}, {
			Name:    "contains",
			Summary: "Fails unless text holds a piece of text, or a list holds a record with all of the given fields.",
			Params:  bind.Params{engine.P("whole", "string|table", ""), engine.P("part", "string|table", "")},
			Results: bind.Params{engine.P("record", "table|nil", "the first that matches")},
			Example: example(`test.contains(result.records, { type = "summary", status = 0 })`),
			Run:     contains,
		}, {
			Name:    "file",
			Summary: "Gives a path in a folder that is removed after the test, and writes the file if text is given.",
			Params:  bind.Params{engine.P("name", "string", ""), engine.P("text?", "string", "")},
			Results: bind.Params{engine.P("path", "string", "")},
			Trusted: true,
			Example: example(`test.equal(test.run("queryerrors", { "--threshold-file", test.file("limits", "nonsense") }).status, 2)`),
			Run:     b.scratchFile,
		}, {
			Name:    "full_disk",
			Summary: "Makes every commit to an SQLite file fail with the kind `full`, until the disk has room again or the test ends.",
			Params:  bind.Params{engine.P("full", "boolean", "")},
			Example: example("test.full_disk(true)"),
			Run:     b.fillDisk,
		}, {
			Name:    "set_clock",
			Summary: "Sets the test's clock forward or back. No time passes on the fabric.",
			Params:  bind.Params{engine.P("time", "number", "seconds since 1970")},
			Example: example("test.set_clock(clock.now() - 3600)"),
			Run:     b.setClock,
		}, b.isolateFunc()}, b.standInFuncs()...),
	}
}

func (b binding) runCase(c engine.Call) bind.Results {
	if b.Sim() != nil {
		c.Raise("one test cannot be inside another")
	}
	b.BeginCase()
	defer b.endCase()
	_, err := c.Protect(c.Arg(2))
	if fault := b.file.outside.fault; fault != "" {
		err = errors.New(fault)
	}

	name := c.Text(1)
	fields := bind.Table(c,
		bind.Named("file", bind.String(b.file.Path)),
		bind.Named("name", bind.String(name)),
		bind.Named("passed", lua.LBool(err == nil)),
	)
	if err == nil {
		fields.RawSetString("text", bind.String("ok    "+name))
		c.Emit("test", fields)
		return nil
	}

	message, _, _ := strings.Cut(c.Explain(err), "\ntraceback:")
	if output := strings.TrimSpace(b.file.lastOutput); output != "" {
		message += fmt.Sprintf("\nthe last run printed:\n%.3000s", output)
	}
	indented := strings.ReplaceAll("\n"+message, "\n", "\n      ")
	fields.RawSetString("kind", bind.String("test-failed"))
	fields.RawSetString("message", bind.String(message))
	fields.RawSetString("text", bind.String("FAIL  "+name+indented))
	c.Emit(record.Finding, fields)
	return nil
}

func (b binding) endCase() {
	b.EndCase()
	b.file.lastOutput, b.file.outside = "", outside{optedOut: b.file.optedOut}
}

func (b binding) fillDisk(c engine.Call) bind.Results {
	b.FillDisk(c, lua.LVAsBool(c.Arg(1)))
	return nil
}

func (b binding) setClock(c engine.Call) bind.Results {
	b.SetClock(c, time.UnixMicro(int64(c.Number(1)*1e6)).UTC())
	return nil
}

func (b binding) scratchFile(c engine.Call) bind.Results {
	path := filepath.Join(b.Scratch(c), filepath.Base(c.Text(1)))
	if c.Arg(2) != lua.LNil {
		c.Check(os.WriteFile(path, []byte(c.Text(2)), 0o600))
	}
	return engine.Return(bind.String(path))
}
