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

// StandIn gives what answers an errand in a test, or nil if it is to be carried out. It raises if it is not allowed.
func (c Call) StandIn(errand Errand) Answer {
	if c.options.StandIn == nil {
		return nil
	}
	return c.options.StandIn(c, errand)
}

// shellStandIn is StandIn for os.execute and io.popen.
func (it *Interpreter) shellStandIn(L *lua.LState, line string) mend.Answer {
	words := strings.Fields(line)
	if len(words) == 0 {
		return nil
	}
	return mend.Answer(Call{L: L, Interpreter: it}.StandIn(Errand{Command: words}))
}
