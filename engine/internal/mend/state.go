// Package mend makes gopher-lua mean what PUC Lua 5.1 means.
//
// It has three parts. The loader parses a chunk and rewrites its syntax tree
// around the faults of gopher-lua's compiler, with one fix_*.go file for each
// kind of fault. Protected calls and coroutines run on threads that this package
// manages. The lib_*.go files replace the standard library. docs/lua.md lists
// what still differs.
package mend

import (
	"io"
	"os"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"
)

// Options connects a state to its host. The zero value gives a state with no
// input, no output and no modules.
type Options struct {
	// Stdout and Stderr are written unbuffered. A write error becomes a Lua error.
	Stdout, Stderr io.Writer
	Stdin          io.Reader
	// Flush, if set, is called by io.flush, and before reading Stdin or starting a child.
	Flush func() error
	// ChildStdout is the standard output of child processes. Nil means os.Stdout.
	ChildStdout io.Writer
	// Now is the clock of os.time and os.date. Nil means time.Now.
	Now func() time.Time
	// Exit is called by os.exit, which then raises an error.
	Exit func(status int)
	// Sandbox leaves out everything that reaches files, processes or the environment.
	Sandbox bool
	// MaxString is the length of the longest string a script can build. Zero means 1 GiB.
	MaxString int
	// Find is the only way require finds a module. Its error is raised as it is.
	Find func(module string) (source []byte, chunkName string, err error)
	// Path is package.path, which only says where Find looks.
	Path string
	// StandIn, if set, gives what answers in place of a shell command, or nil if that is to be run.
	StandIn func(L *lua.LState, line string) Answer
	// UsesFile, if set, is called before a file is read or changed. It may raise.
	UsesFile func(L *lua.LState, path string, changes bool)
	// TemporaryFolder, if set, says where os.tmpname makes its files. "" is the usual place.
	TemporaryFolder func(L *lua.LState) string
}

// interpreter is what all the threads of one state share.
type interpreter struct {
	Options
	// active holds the main thread and then each unfinished protected call and
	// resumed coroutine, innermost last.
	active []activation
	// idle holds a reusable thread for each depth of protected call.
	idle [maxNesting]*lua.LState
	// factory has no context, so the threads it makes register with none.
	factory       *lua.LState
	callArguments *lua.LFunction
	raising       raiseState
	helpers       map[helper]*lua.LFunction
	patterns      map[patternKey]*pattern
	loaded        *lua.LTable
	sorts         int // that are running
}

const interpreterKey = "mend.interpreter"

// NewState returns a state with the mended standard library open.
func NewState(options Options) *lua.LState {
	L := lua.NewState(threadOptions(maxCallDepth))
	L.G.MainThread, L.G.CurrentThread = L, L
	in := &interpreter{
		Options:       options.withDefaults(),
		active:        []activation{{thread: L}},
		callArguments: L.NewFunction(callArguments),
		patterns:      map[patternKey]*pattern{},
		loaded:        L.NewTable(),
	}
	L.Panic = in.onRaise
	L.Options.CallStackSize = 1 // enough for the factory's own stack to hold one segment
	in.factory, _ = L.NewThread()
	L.Options.CallStackSize = maxCallDepth
	L.G.Registry.RawSetString(interpreterKey, &lua.LUserData{Value: in, Metatable: lua.LNil})
	L.G.Registry.RawSetString("_LOADED", in.loaded)
	in.helpers = map[helper]*lua.LFunction{
		concatHelper:     L.NewFunction(in.concat),
		loopBoundHelper:  L.NewFunction(loopBound),
		iteratorHelper:   L.NewFunction(checkIterator),
		popHelper:        L.NewFunction(popItem),
		fieldGroupHelper: L.NewFunction(groupFields),
		keyedFieldHelper: L.NewFunction(keyField),
		buildTableHelper: L.NewFunction(buildTable),
	}
	in.openLibraries(L)
	return L
}

// Close releases a state that has stopped running. gopher-lua reuses call frames without clearing them, so a later
// state can point into this one; were this one to keep its own frames, no state would ever be collected.
func Close(L *lua.LState) {
	in := interpreterOf(L)
	for _, thread := range append(in.idle[:], in.factory, L) {
		if thread != nil {
			thread.Close()
		}
	}
	*in, *L.G.Global, *in.loaded = interpreter{}, lua.LTable{Metatable: lua.LNil}, lua.LTable{Metatable: lua.LNil}
}

func interpreterOf(L *lua.LState) *interpreter {
	return L.G.Registry.RawGetString(interpreterKey).(*lua.LUserData).Value.(*interpreter)
}

func (o Options) withDefaults() Options {
	if o.Stdout == nil {
		o.Stdout = io.Discard
	}
	if o.Stderr == nil {
		o.Stderr = io.Discard
	}
	if o.Stdin == nil {
		o.Stdin = strings.NewReader("")
	}
	if o.ChildStdout == nil {
		o.ChildStdout = os.Stdout
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.UsesFile == nil {
		o.UsesFile = func(*lua.LState, string, bool) {}
	}
	if o.TemporaryFolder == nil {
		o.TemporaryFolder = func(*lua.LState) string { return "" }
	}
	if o.MaxString <= 0 {
		o.MaxString = 1 << 30
	}
	return o
}

// checkLength refuses a string of n bytes before it is built.
func (in *interpreter) checkLength(L *lua.LState, n int) {
	if n > in.MaxString {
		L.RaiseError("string too long (the limit is %d bytes)", in.MaxString)
	}
}

// checkStopped raises an error once the thread's context is done.
func checkStopped(L *lua.LState) {
	if ctx := L.Context(); ctx != nil && ctx.Err() != nil {
		L.RaiseError("%s", ctx.Err())
	}
}
