package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/ibtally/ibtally/bindings"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/engine/repl"
	"github.com/ibtally/ibtally/hw/ibsim"
	lua "github.com/yuin/gopher-lua"
)

// The Makefile sets these.
var version, commit string

func versionText() string {
	known := commit
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				known = cmp.Or(known, setting.Value)
			}
		}
	}
	return fmt.Sprintf("ibtally %s (commit %s, %s %s/%s)\n", cmp.Or(version, "development"), cmp.Or(known, "unknown"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// command is built in, unlike a script.
type command struct {
	name   string
	header engine.Header
	run    func(*app, settings) int
}

func describe(name, summary string, run func(*app, settings) int, flags ...engine.Flag) command {
	return command{name, engine.Header{Present: true, Summary: summary, Flags: flags}, run}
}

func argument(name, help string, required, repeated bool) engine.Flag {
	return engine.Flag{Names: []string{name}, Help: help, Required: required, Repeated: repeated}
}

func commands() []command {
	return []command{
		describe("list", "List the scripts, and where each comes from", (*app).list),
		describe("help", "Explain a script, module, function or counter", (*app).help, argument("topic", "also headers and checks, and api, counters, stubs and man, which print whole documents", false, false)),
		describe("show", "Print a script's or a library's source", (*app).show, argument("script", "such as health, ibtally.dropin or demo", true, false)),
		describe("new", "Write a working script and its test", (*app).newScript, argument("name", "writes NAME.lua and NAME_test.lua", true, false)),
		describe("check", "Find mistakes in scripts without running them", (*app).check, argument("file", "", true, true)),
		describe("test", "Run the *_test.lua files, on simulated fabrics", (*app).test,
			argument("path", "files or folders (default: the working directory)", false, true),
			engine.Flag{Names: []string{"--isolated"}, Help: "isolate even the tests that opt out"}),
		serveCommand(),
		describe("simulate", "Serve a simulated fabric to ibsim's clients", (*app).simulate),
		completionCommand(),
		describe("version", "Print the version", func(a *app, _ settings) int { return a.print(versionText()) }),
	}
}

func commandNames() (names []string) {
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return names
}

func (a *app) help(args settings) int {
	topic := args.text("topic")
	if document, ok := documents[topic]; ok {
		return a.print(document(a))
	} else if topic == "" {
		return a.print(a.overview())
	}
	for _, c := range commands() {
		if c.name == topic {
			return a.print(a.engine.Usage("ibtally "+topic, c.header))
		}
	}
	text, err := a.engine.Help(topic)
	if err != nil {
		return a.fail(err)
	}
	return a.print(record.Printable(text, false))
}

func (a *app) list(settings) int {
	var text strings.Builder
	var lines []byte
	for _, entry := range a.engine.List() {
		r := &record.Record{Type: "script", Fields: []record.Field{record.Text("name", entry.Name), record.Text("summary", entry.Summary),
			record.Text("origin", entry.Origin), record.Text("shadows", strings.Join(entry.Shadows, ", "))}}
		name := engine.Pad(entry.Name, 12)
		if entry.Origin == "bundled" {
			fmt.Fprintf(&text, "%s bundled  %s\n", name, entry.Summary)
		} else {
			fmt.Fprintf(&text, "%s site     %s\n%22sfrom %s\n", name, entry.Summary, "", entry.Origin)
		}
		if entry.Shadows != nil {
			fmt.Fprintf(&text, "%22sshadows %s\n", "", strings.Join(entry.Shadows, ", "))
		}
		if entry.Err != nil {
			problem, _, _ := strings.Cut(entry.Err.Error(), "\n")
			fmt.Fprintf(&text, "%22scannot run: %s\n", "", problem)
			r.Fields = append(r.Fields, record.Text("error", problem))
		}
		lines = record.AppendLine(lines, r)
	}
	switch a.globals.text("--format") {
	case "json":
		return a.print(string(lines))
	case "", "text":
		return a.print(record.Printable(text.String(), false))
	}
	return a.fail(errors.New("list has the formats text and json"))
}

func (a *app) show(args settings) int {
	name := args.text("script")
	s, err := a.find(name)
	if err == nil {
		return a.print(string(s.Source))
	} else if source, _, missing := a.engine.Resource(name, ".lua"); missing == nil {
		return a.print(string(source))
	} else if scenario, missing := a.engine.FindBundled("scenarios/" + name); missing == nil {
		return a.print(string(scenario.Source))
	}
	return a.fail(err)
}

func (a *app) simulate(settings) int {
	if _, err := a.start(nil); err != nil {
		return a.fail(err)
	} else if !a.session.Simulated() {
		return a.fail(errors.New("simulate needs a simulated fabric: give --fabric demo, or a file"))
	}
	server, err := ibsim.Listen(bindings.IbsimName(), a.session.Attach)
	if err != nil {
		a.fail(err)
		return engine.StatusUnchecked
	}
	fmt.Fprintf(a.stderr, "%s: ready under IBSIM_SOCKNAME=%s; attach with `ibsim-run TOOL` or `ibtally --fabric ibsim`\n", a.program, bindings.IbsimName())
	server.Serve(a.ctx)
	return engine.StatusClean
}

func (a *app) repl() int {
	options, err := a.start(nil)
	if err != nil {
		return a.fail(err)
	}
	it, err := a.engine.Start(options)
	if err != nil {
		return a.fail(err)
	}
	defer it.Close()
	it.Define(engine.Func{Name: "run", Trusted: true, Params: []engine.Param{engine.P("script", "string", ""), engine.P("...", "string|number", "")},
		Run: func(c engine.Call) []lua.LValue {
			var words []string
			for n := 1; n <= c.L.GetTop(); n++ {
				words = append(words, c.Text(n))
			}
			if len(words) == 1 {
				words = append(strings.Fields(words[0]), "")
				words = words[:max(len(words)-1, 1)]
			}
			s, err := a.find(words[0])
			c.Reject(err)
			args, err := a.engine.Parse(s.Header, nil, words[1:])
			if c.Reject(err); args.Help {
				c.Print(strings.TrimSpace(a.engine.Usage(words[0], s.Header)))
				return nil
			}
			c.Publish()
			inner := options
			inner.Output, inner.DenyResets = "", !options.AllowResets
			return engine.Return(lua.LNumber(c.RunAtPrompt(s, args, inner)))
		}})
	history := ""
	if home, err := os.UserHomeDir(); err == nil {
		history = filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local/state")), "ibtally/history")
	}
	return repl.Run(a.ctx, it, history)
}
