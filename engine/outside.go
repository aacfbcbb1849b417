package engine

import (
	"strings"

	"github.com/ibtally/ibtally/engine/internal/mend"
	lua "github.com/yuin/gopher-lua"
)

// Errand is what a script is about to ask of the world outside: a command, or an HTTP request.
type Errand struct {
	Command     []string // the program and its arguments; of a shell's line, its words
	Method, URL string
	Headers     map[string]string
}

// Answer stands in for the world outside. It gets the command's standard input, or the request's body.
type Answer func(input string) (status int, output string)

// FileUse is what a script is about to do with a file or a folder.
type FileUse bool

// Making, replacing and removing all count as changing.
const (
	Reading  FileUse = false
	Changing FileUse = true
)

// Isolation stands between a script under test and the world outside.
type Isolation interface {
	// Holds is false while the test has opted out.
	Holds() bool
	// StandIn is asked before each command and HTTP request. See Call.StandIn.
	StandIn(Call, Errand) Answer
	// Admit is asked before each use of a file. See Call.MayUse.
	Admit(c Call, path string, use FileUse) error
	// Scratch gives the folder for temporary files.
	Scratch(Call) string
}

// IsIsolated reports whether the script runs in a test that must not depend on this machine.
func (it *Interpreter) IsIsolated() bool {
	return it.options.Isolation != nil && it.options.Isolation.Holds()
}

// MayUse gives an error if a test must keep away from a file or a folder.
func (c Call) MayUse(path string, use FileUse) error {
	if c.options.Isolation == nil {
		return nil
	}
	return c.options.Isolation.Admit(c, path, use)
}

// Uses raises what MayUse gives. A function calls it for each path that it is given, unless it calls Reads, Loads,
// Saves or Replaces.
func (c Call) Uses(path string, use FileUse) { c.Check(c.MayUse(path, use)) }

// usesFile is Uses for io, os, dofile and loadfile.
func (it *Interpreter) usesFile(L *lua.LState, path string, changes bool) {
	Call{L: L, Interpreter: it}.Uses(path, FileUse(changes))
}

// temporaryFolder is where os.tmpname makes its files, or "" for the usual place.
func (it *Interpreter) temporaryFolder(L *lua.LState) string {
	if !it.IsIsolated() {
		return ""
	}
	return it.options.Isolation.Scratch(Call{L: L, Interpreter: it})
}

// StandIn gives what answers an errand in a test, or nil if it is to be carried out. It raises if it is not allowed.
func (c Call) StandIn(errand Errand) Answer {
	if c.options.Isolation == nil {
		return nil
	}
	return c.options.Isolation.StandIn(c, errand)
}

// shellStandIn is StandIn for os.execute and io.popen.
func (it *Interpreter) shellStandIn(L *lua.LState, line string) mend.Answer {
	words := strings.Fields(line)
	if len(words) == 0 {
		return nil
	}
	return mend.Answer(Call{L: L, Interpreter: it}.StandIn(Errand{Command: words}))
}
