// Command ibtally runs Lua scripts against the counters of InfiniBand fabrics and RDMA hosts.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ibtally/ibtally/bindings"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/scripts"
)

// dropIns gives the script that the binary is when it is run under another tool's name.
var dropIns = map[string]string{
	"ibqueryerrors": "queryerrors", "perfquery": "perfquery", "ibswportwatch": "portwatch", "ibswportwatch.pl": "portwatch", "ibnetdiscover": "topology",
}

// app is one invocation.
type app struct {
	ctx            context.Context
	stdout, stderr io.Writer
	program        string
	strayName      error // set if it was run under the name of a tool that it does not stand in for
	engine         *engine.Engine
	session        *bindings.Session
	residents      map[*engine.Script]*engine.Resident // the scripts of serve
	globals        settings
	mKey           string        // from the environment
	loadLimit      time.Duration // --max-time, if it follows the name of a script that is not yet read
	scriptFiles    []string      // that were named by their paths
	stuck          bool
}

func main() {
	if os.Getenv("GOGC") == "" {
		paceCollector(struct{}{})
	}
	os.Exit(run(os.Args))
}

func run(argv []string) int {
	ctx, release := engine.WithSignals(context.Background())
	defer release()
	a := newApp(ctx)
	name := filepath.Base(argv[0])
	script, isDropIn := dropIns[name]
	if !isDropIn {
		a.strayName = strayName(name)
		return a.finish(func() int { return a.dispatch(argv[1:]) })
	}
	a.program = name
	return a.finish(func() int {
		s, err := a.engine.FindBundled(script)
		return a.runScript(name, s, err, argv[1:])
	})
}

// strayName objects to a name that is neither ibtally's own nor that of a drop-in. Its commands still work under it.
func strayName(name string) error {
	if strings.Contains(strings.ToLower(name), "ibtally") {
		return nil
	}
	tools := strings.Join(slices.Sorted(maps.Keys(dropIns)), ", ")
	return fmt.Errorf("%s is a link to ibtally, which does not stand in for it: remove the link. It stands in for %s", name, tools)
}

func newApp(ctx context.Context) *app {
	session := bindings.NewSession()
	return &app{ctx: ctx, stdout: os.Stdout, stderr: os.Stderr, program: "ibtally", session: session, mKey: takeSecret("IBTALLY_M_KEY"),
		engine: &engine.Engine{Modules: session.Modules(), Bundled: scripts.FS, SearchPath: searchPath(), Topics: helpTopics()}}
}

// takeSecret takes a variable out of the environment, so that no child inherits it, however it is started.
func takeSecret(name string) string {
	value := os.Getenv(name)
	_ = os.Unsetenv(name) // it cannot fail on Linux
	return value
}

func searchPath() []string {
	path := filepath.SplitList(os.Getenv("IBTALLY_PATH"))
	if config, err := os.UserConfigDir(); err == nil {
		path = append(path, filepath.Join(config, "ibtally/scripts"))
	}
	return append(path, bindings.SystemPath("ibtally/scripts"))
}

// fail reports a mistake of the user's.
func (a *app) fail(err error) int {
	fmt.Fprintf(a.stderr, "%s: %s\n", a.program, record.Printable(err.Error(), false))
	if signal, ok := errors.AsType[engine.Interrupt](context.Cause(a.ctx)); ok {
		return 128 + int(signal)
	}
	return engine.StatusWrong
}

// print writes a command's whole output.
func (a *app) print(text string) int {
	var err error
	if path := a.globals.text("--output"); path != "" {
		err = a.printToFile(path, text)
	} else if _, err = io.WriteString(a.stdout, text); errors.Is(err, errBrokenPipe) {
		return statusBrokenPipe
	}
	if err != nil {
		return a.fail(err)
	}
	return engine.StatusClean
}

func (a *app) printToFile(path, text string) error {
	if err := engine.RefuseToReplace(path, a.scriptFiles...); err != nil {
		return err
	}
	return engine.WriteAtomic(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func (a *app) dispatch(words []string) int {
	if len(words) > 0 && words[0] == completeCommand {
		return a.complete(words[1:])
	}
	// A #! line passes all its options as one word.
	if len(words) > 1 && strings.HasPrefix(words[0], "--") && strings.Contains(words[0], " ") && findGlobal(strings.Fields(words[0])[0]) {
		words = append(strings.Fields(words[0]), words[1:]...)
	}
	uses, words, err := a.engine.ParseLeading(globalFlags, words)
	a.globals = uses
	if a.strayName != nil && (err != nil || !a.isOwnCommand(words)) {
		return a.fail(a.strayName)
	}
	if err != nil {
		return a.fail(fmt.Errorf("%w; `ibtally help` lists the global options", err))
	}
	if len(words) > 0 && words[0] == "--" {
		words = words[1:]
	}
	switch {
	case a.globals.has("--version") || len(words) > 0 && words[0] == "-V":
		return a.print(versionText())
	case len(words) == 0:
		return a.repl()
	case words[0] == "--help" || words[0] == "-h":
		return a.print(a.overview())
	case words[0] == "-e" && len(words) == 1:
		return a.fail(errors.New("-e needs Lua code, as in -e 'print(fabric.discover())'"))
	case words[0] == "-e":
		s, err := a.engine.Load("-e", []byte(words[1]))
		return a.runScript("ibtally -e CODE", s, err, words[2:])
	case strings.HasPrefix(words[0], "-"):
		return a.fail(fmt.Errorf("unknown option %.2s: a script's own options go after its name", words[0]))
	}
	for _, c := range commands() {
		if c.name == words[0] {
			args, status := a.parse("ibtally "+c.name, c.header, words[1:])
			if args == nil {
				return status
			}
			return c.run(a, args.Uses)
		}
	}
	a.takeMaxTime(words[1:])
	s, err := a.find(words[0])
	if hint := engine.Suggest(words[0], commandNames()); err != nil && hint != "" && !engine.IsPath(words[0]) && !strings.Contains(err.Error(), "\n") {
		err = fmt.Errorf("no script or command is named %q%s", words[0], hint)
	}
	return a.runScript("ibtally "+words[0], s, err, words[1:])
}

// isOwnCommand reports whether some words are meant for ibtally, and not for another tool.
func (a *app) isOwnCommand(words []string) bool {
	if len(words) == 0 {
		return a.globals.has("--version")
	}
	if words[0] == "-e" || engine.IsPath(words[0]) || slices.Contains(commandNames(), words[0]) {
		return true
	}
	_, err := a.find(words[0])
	return err == nil
}

// takeMaxTime looks for that option among a script's words, which cannot be parsed until the script has been read.
func (a *app) takeMaxTime(words []string) {
	for i, word := range words {
		if word == "--" {
			return
		}
		if name, _, _ := strings.Cut(word, "="); name == "--max-time" {
			uses, _, _ := a.engine.ParseLeading(globalFlags, words[i:min(i+2, len(words))]) // parse reports mistakes
			a.loadLimit = settings(uses).duration("--max-time")
		}
	}
}

// parse reads a command's words, and gives nil and a status if that is already the end.
func (a *app) parse(command string, header engine.Header, words []string) (*engine.Arguments, int) {
	args, err := a.engine.Parse(header, globalFlags, words)
	switch {
	case err != nil:
		return nil, a.fail(fmt.Errorf("%w\nTry `%s --help`.", err, command)) //nolint:staticcheck // a whole message, not a fragment
	case args.Help:
		return nil, a.print(a.engine.Usage(command, header))
	case args.Version:
		return nil, a.print(versionText())
	}
	a.globals, a.loadLimit = append(a.globals, args.Globals...), 0
	return args, 0
}

func (a *app) runScript(command string, s *engine.Script, loadError error, words []string) int {
	if loadError != nil {
		return a.fail(loadError)
	}
	args, status := a.parse(command, s.Header, words)
	if args == nil {
		return status
	}
	options, err := a.start(nil)
	if err != nil {
		return a.fail(err)
	}
	result := a.engine.Run(a.ctx, s, args, options)
	a.stuck = result.Stuck
	return result.Status
}
