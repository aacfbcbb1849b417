package luatest

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

// harmlessDevices keep nothing, and tell nothing of the machine.
var harmlessDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/stdin", "/dev/stdout", "/dev/stderr"}

// isolation is the engine.Isolation of a test file, or of a script that it runs.
type isolation struct {
	session *session.Session
	file    *File
	// runner is the call of test.run, whose Lua state holds the stand-ins. It is nil for the test file itself.
	runner *engine.Call
}

// Isolation gives what stands between the test file and the world.
func (f *File) Isolation(s *session.Session) engine.Isolation { return isolation{session: s, file: f} }

func (b binding) isolateFunc() engine.Func {
	return engine.Func{
		Name: "isolate",
		Summary: "Turns isolation off, or on again. An isolated test fails if it uses a command or a server that has no stand-in, " +
			"changes a file outside its scratch folder, or reads one outside that and the test file's folder. " +
			"At the top of a file it holds for the tests that follow, and inside a test for that one.",
		Params:  bind.Params{engine.P("isolated?", "boolean", "true by default")},
		Example: "test.isolate(false)\n" + example(`test.equal(os.execute("true"), 0)`),
		Run:     b.isolate,
	}
}

func (b binding) isolate(c engine.Call) bind.Results {
	b.file.outside.optedOut = c.Arg(1) == lua.LFalse
	if b.Sim() == nil {
		b.file.optedOut = b.file.outside.optedOut
	}
	return nil
}

func (i isolation) Holds() bool { return i.file.AlwaysIsolated || !i.file.outside.optedOut }

// refuse fails the test, even if the script catches the error or the test expects it to stop.
func (i isolation) refuse(what, remedy string) error {
	if !i.file.AlwaysIsolated {
		remedy += ", or call test.isolate(false)"
	}
	i.file.outside.fault = fmt.Sprintf("%s, and the test is isolated: %s", what, remedy)
	return errors.New(i.file.outside.fault)
}

func (i isolation) StandIn(c engine.Call, errand engine.Errand) engine.Answer {
	test := c
	if i.runner != nil {
		test = *i.runner
	}
	for _, s := range slices.Backward(i.file.outside.standIns) {
		if s.fits(errand) {
			return i.file.answer(test, s, errand)
		}
	}
	if i.Holds() {
		what, standIn := describeErrand(errand)
		c.Check(i.refuse(what+" has no stand-in", "add "+standIn))
	}
	return nil
}

func (i isolation) Admit(c engine.Call, path string, use engine.FileUse) error {
	if !i.Holds() || path == "" || slices.Contains(harmlessDevices, path) {
		return nil
	}
	target := resolve(path)
	if i.session.Sim() != nil && isInside(target, i.Scratch(c)) {
		return nil
	}
	if use == engine.Changing {
		return i.refuse(path+" is outside the scratch folder", "take its path from test.file")
	}
	readable := append([]string{filepath.Dir(i.file.Path)}, c.Engine().SearchPath...)
	for _, folder := range readable {
		// A link that lies beside the test may lead anywhere: whoever put it there has meant it to be read.
		if isInside(target, folder) || isBelow(absolute(path), absolute(folder)) {
			return nil
		}
	}
	return i.refuse(path+" is outside the test's folder", "put it beside the test or write it with test.file")
}

func (i isolation) Scratch(c engine.Call) string { return i.session.Scratch(c) }

func absolute(path string) string {
	whole, _ := filepath.Abs(path) // without a working directory it is "", which is inside nothing
	return whole
}

// resolve gives the place that a path leads to, past any links. Its end need not exist yet.
func resolve(path string) string {
	path = engine.Destination(path)
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return absolute(real)
	}
	folder, name := filepath.Split(strings.TrimRight(path, "/"))
	if folder == "" {
		return absolute(name)
	}
	return filepath.Join(resolve(folder), name)
}

func isInside(resolved, folder string) bool {
	return folder != "" && isBelow(resolved, resolve(folder))
}

func isBelow(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsAbs(path) && filepath.IsLocal(relative)
}
