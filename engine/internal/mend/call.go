package mend

import (
	"fmt"
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// An error makes gopher-lua detach every captured local on its thread, even
// those of functions that survive it. So each protected call gets a thread of
// its own, which is reused after a success and dropped after an error.

const (
	maxCallDepth = 20000
	// maxInnerCallDepth is for coroutines and deeply nested protected calls.
	// It keeps a coroutine small, and all threads together within Go's stack.
	maxInnerCallDepth = 4000
	roomyNesting      = 8
	// maxNesting bounds protected calls and resumes inside one another.
	maxNesting     = 200
	maxStackValues = 1 << 19
)

func threadOptions(callDepth int) lua.Options {
	return lua.Options{
		SkipOpenLibs:        true,
		MinimizeStackMemory: true,
		CallStackSize:       callDepth,
		RegistrySize:        128,
		RegistryGrowStep:    callDepth / 2,
		RegistryMaxSize:     maxStackValues,
	}
}

// activation is a thread that is running, or waiting for one that it started.
type activation struct {
	thread      *lua.LState
	isCoroutine bool
}

// RuntimeError is an error that Lua code raised and did not catch.
type RuntimeError struct {
	// Value is the error as it was raised.
	Value lua.LValue
	// Message is Value if that is a string, or the result of its __tostring.
	Message string
	// Frames lists the Lua functions that were running, innermost first.
	// Only the inner part of a very deep stack is listed.
	Frames []Frame
}

func (e *RuntimeError) Error() string { return e.Message }

// Call calls fn and catches its errors, which it returns as *RuntimeError. It
// fails if the context of L is done by the time fn returns.
func Call(L *lua.LState, fn lua.LValue, args ...lua.LValue) ([]lua.LValue, error) {
	in := interpreterOf(L)
	if len(in.active) >= maxNesting {
		return nil, plainError(stackOverflow)
	}
	thread := in.enter(L)
	defer in.leave()
	if raised := in.run(thread, fn, args); raised != nil {
		frames := append(in.raising.takeFrames(), in.frames()...)
		return nil, &RuntimeError{Value: raised, Message: in.describe(L, raised), Frames: frames}
	}
	results := arguments(thread, 1)
	in.recycle(thread)
	if ctx := L.Context(); ctx != nil && ctx.Err() != nil {
		return nil, plainError(ctx.Err().Error())
	}
	return results, nil
}

func plainError(message string) *RuntimeError {
	return &RuntimeError{Value: lua.LString(message), Message: message}
}

func (in *interpreter) describe(L *lua.LState, raised lua.LValue) string {
	if text, ok := toText(raised); ok {
		return text
	}
	if method := L.GetMetaField(raised, "__tostring"); method != lua.LNil {
		if text, ok := in.tryToString(L, method, raised); ok {
			return text
		}
	}
	return fmt.Sprintf("(error object is a %s value)", raised.Type())
}

// tryToString makes a protected call of a __tostring method.
func (in *interpreter) tryToString(L *lua.LState, method, v lua.LValue) (string, bool) {
	result, ok := in.tryForValue(L, method, v)
	if !ok {
		return "", false
	}
	return toText(result)
}

// tryForValue makes a protected call for its first result or its error.
func (in *interpreter) tryForValue(L *lua.LState, fn, arg lua.LValue) (v lua.LValue, ok bool) {
	if len(in.active) >= maxNesting {
		return lua.LString(stackOverflow), false
	}
	thread := in.enter(L)
	defer in.leave()
	if raised := in.run(thread, fn, []lua.LValue{arg}); raised != nil {
		in.raising.takeFrames()
		return raised, false
	}
	defer in.recycle(thread)
	return thread.Get(1), true
}

// enter activates an empty thread under the context of caller.
func (in *interpreter) enter(caller *lua.LState) *lua.LState {
	depth := len(in.active)
	thread := in.idle[depth]
	in.idle[depth] = nil
	if thread == nil {
		in.factory.Options = threadOptions(maxCallDepth)
		if depth > roomyNesting {
			in.factory.Options = threadOptions(maxInnerCallDepth)
		}
		thread, _ = in.factory.NewThread()
		thread.Panic = in.onRaise
	}
	thread.Env = caller.Env
	shareContext(caller, thread)
	in.active = append(in.active, activation{thread: thread})
	return thread
}

func (in *interpreter) leave() {
	in.active = slices.Delete(in.active, len(in.active)-1, len(in.active))
}

// recycle keeps the innermost thread for the next call at its depth.
func (in *interpreter) recycle(thread *lua.LState) {
	thread.SetTop(0)
	in.idle[len(in.active)-1] = thread
}

func shareContext(from, to *lua.LState) {
	if ctx := from.Context(); ctx != nil {
		to.SetContext(ctx)
	} else {
		to.RemoveContext()
	}
}

// run leaves the results of fn on thread, or returns its error and leaves the
// frames of thread as they were when it was raised.
func (in *interpreter) run(thread *lua.LState, fn lua.LValue, args []lua.LValue) (raised lua.LValue) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *lua.ApiError:
			raised = cause.Object
		default:
			raised = lua.LString(in.position() + explainPanic(fmt.Sprint(cause)))
		}
	}()
	thread.Push(in.callArguments)
	thread.Push(fn)
	push(thread, args...)
	thread.Call(1+len(args), lua.MultRet)
	return nil
}

// callArguments is the bottom frame of a protected call. GetStack gives the
// bottom frame for a level lost to a tail call, so it must not be Lua code.
func callArguments(L *lua.LState) int {
	L.Call(L.GetTop()-1, lua.MultRet)
	return L.GetTop()
}

func (in *interpreter) pcall(L *lua.LState) int {
	var few [8]lua.LValue
	args := few[:0]
	for i := 2; i <= L.GetTop(); i++ {
		args = append(args, L.Get(i))
	}
	return in.protect(L, checkAny(L, 1), args, nil)
}

func (in *interpreter) xpcall(L *lua.LState) int {
	return in.protect(L, L.Get(1), nil, checkAny(L, 2))
}

func (in *interpreter) protect(L *lua.LState, fn lua.LValue, args []lua.LValue, handler lua.LValue) int {
	if len(in.active) >= maxNesting {
		return push(L, lua.LFalse, lua.LString(in.position()+stackOverflow))
	}
	thread := in.enter(L)
	defer in.leave()
	raised := in.run(thread, fn, args)
	checkStopped(L)
	if raised == nil {
		count := thread.GetTop()
		L.Push(lua.LTrue)
		thread.XMoveTo(L, count)
		in.recycle(thread)
		return 1 + count
	}
	in.raising.takeFrames()
	if handler != nil {
		// The failed thread is still active, so the handler can trace it.
		var handled bool
		if raised, handled = in.tryForValue(L, handler, raised); !handled {
			raised = lua.LString("error in error handling: " + in.describe(L, raised))
		}
		checkStopped(L)
	}
	return push(L, lua.LFalse, raised)
}
