package mend

import (
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const stackOverflow = "stack overflow"

// raiseState follows an error from where it is raised to where it is caught.
type raiseState struct {
	// verbatim marks a value that a script chose, which must not be reworded.
	verbatim bool
	// thread is where the last error was raised. A Go panic does not set it.
	thread *lua.LState
	// frames are those of the coroutines that the error has ended.
	frames []Frame
}

func (r *raiseState) takeFrames() []Frame {
	frames := r.frames
	*r = raiseState{}
	return frames
}

// throw raises exactly v.
func (in *interpreter) throw(L *lua.LState, v lua.LValue) int {
	in.raising.verbatim = true
	L.Error(v, 0)
	return 0
}

// onRaise is every thread's Panic function. Unlike the default it builds no
// traceback, which takes quadratic time on a deep stack.
func (in *interpreter) onRaise(L *lua.LState) {
	raised := L.Get(-1)
	if message, ok := raised.(lua.LString); ok && !in.raising.verbatim {
		raised = lua.LString(in.reword(string(message)))
	}
	in.raising.verbatim, in.raising.thread = false, L
	if innermost := in.active[len(in.active)-1]; innermost.isCoroutine && innermost.thread == L {
		in.raising.frames = append(in.raising.frames, framesOf(L)...)
	}
	panic(&lua.ApiError{Type: lua.ApiErrorRun, Object: raised})
}

var clearerWording = [][2]string{
	{"registry overflow", stackOverflow},
	{"__len undefined", "attempt to get the length of a value that is not a string or a table"},
	{"__unm undefined", "attempt to negate a value that is not a number"},
	{"too many recursions in gettable", "loop in __index"},
	{"too many recursions in settable", "loop in __newindex"},
}

// reword makes a message from gopher-lua or a binding fit to show.
func (in *interpreter) reword(message string) string {
	// RaiseError starts with the position and a space. It has no position when
	// the Lua caller is on another thread, as in pcall(binding).
	if rest, ok := strings.CutPrefix(message, " "); ok {
		message = in.position() + rest
	} else if strings.HasPrefix(message, plumbingChunk+":") {
		_, rest, _ := strings.Cut(message, ": ")
		message = in.position() + rest
	}
	for _, wording := range clearerWording {
		if start, ok := strings.CutSuffix(message, wording[0]); ok {
			return start + wording[1]
		}
	}
	if start, ok := strings.CutSuffix(message, "attempt to call a non-function object"); ok {
		return start + "attempt to call a value that is not a function" + in.calledNames()
	}
	if start, rest, ok := strings.Cut(message, "attempt to index a non-table object("); ok {
		return start + "attempt to index a " + strings.Replace(rest, ")", " value", 1)
	}
	return message
}

// calledNames lists what the current line calls; which call failed is not known.
func (in *interpreter) calledNames() string {
	current, ok := in.levelAt(0)
	if !ok || !current.isScript() {
		return ""
	}
	var names []string
	proto := current.function.Proto
	for _, call := range proto.DbgCalls {
		name := "'" + call.Name + "'"
		if proto.DbgSourcePositions[call.Pc] == current.CurrentLine && call.Name != "?" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 || len(names) > 5 {
		return ""
	}
	return " (this line calls " + strings.Join(names, ", ") + ")"
}

func explainPanic(cause string) string {
	if cause == "lua callstack overflow" {
		return stackOverflow
	}
	return "internal error: " + cause
}
