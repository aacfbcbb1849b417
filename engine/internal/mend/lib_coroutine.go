package mend

import (
	"runtime"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// gopher-lua resumes a coroutine properly only if its yield was a plain call
// from Lua that takes any number of results, and ends one properly only if its
// bottom frame is a Lua function. The plumbing sees to both.
const (
	plumbingChunk  = "(coroutine plumbing)"
	plumbingCallee = "coroutine_body"
	plumbingSource = `
		local begin, suspend, pass = ...
		return function(...) return pass(suspend(...)) end,
			function(coroutine_body)
				return function(...) begin() return pass(coroutine_body(...)) end
			end`
)

type coroutines struct {
	*interpreter
	stockCreate, makeBottom lua.LValue
	stockResume             lua.LGFunction
	// boundaries remembers what each return address says about yielding.
	boundaries map[uintptr]boundary
}

func (in *interpreter) openCoroutine(L *lua.LState) {
	lua.OpenCoroutine(L)
	stock := L.Get(-1).(*lua.LTable)
	c := &coroutines{
		interpreter: in,
		stockCreate: stock.RawGetString("create"),
		stockResume: stock.RawGetString("resume").(*lua.LFunction).GFunction,
		boundaries:  map[uintptr]boundary{},
	}
	plumbing, err := Load(L, []byte(plumbingSource), plumbingChunk)
	if err != nil {
		panic(err)
	}
	// The first resume resets Panic, so the coroutine has to set it from inside.
	begin := func(L *lua.LState) int { L.Panic = in.onRaise; return 0 }
	push(L, plumbing, L.NewFunction(begin), L.NewFunction(c.suspend), L.NewFunction((*lua.LState).GetTop))
	L.Call(3, 2)
	c.makeBottom = L.Get(-1)
	in.register(L, "coroutine", library{
		{"create", func(L *lua.LState) int { return push(L, c.create(L)) }},
		{"resume", c.resume},
		{"running", func(L *lua.LState) int { return push(L, c.running()) }},
		{"status", func(L *lua.LState) int { return pushString(L, c.status(checkCoroutine(L))) }},
		{"wrap", c.wrap},
	}).RawSetString("yield", L.Get(-2))
	L.SetTop(0)
}

func checkCoroutine(L *lua.LState) *lua.LState {
	thread, ok := L.Get(1).(*lua.LState)
	if !ok {
		typeError(L, 1, "coroutine")
	}
	return thread
}

func (c *coroutines) create(L *lua.LState) *lua.LState {
	bottom := callForValue(c.factory, c.makeBottom, checkFunction(L, 1))
	c.factory.Options = threadOptions(maxInnerCallDepth)
	thread := callForValue(c.factory, c.stockCreate, bottom).(*lua.LState)
	thread.Env = L.Env
	return thread
}

func (c *coroutines) running() lua.LValue {
	for _, active := range slices.Backward(c.active) {
		if active.isCoroutine {
			return active.thread
		}
	}
	return lua.LNil
}

func (c *coroutines) status(thread *lua.LState) string {
	switch {
	case thread.Dead:
		return "dead"
	case thread.Parent == nil:
		return "suspended"
	case c.running() == thread:
		return "running"
	}
	return "normal"
}

func (c *coroutines) resume(L *lua.LState) int {
	count := c.transfer(L, checkCoroutine(L))
	c.raising.takeFrames()
	return count
}

func (c *coroutines) wrap(L *lua.LState) int {
	thread := c.create(L)
	return push(L, L.NewFunction(func(L *lua.LState) int {
		L.Insert(thread, 1)
		count := c.transfer(L, thread)
		if L.Get(L.GetTop()-count+1) == lua.LFalse {
			return c.throwAt(L, L.Get(-1), 1)
		}
		return count - 1
	}))
}

// transfer runs thread, which is argument 1, and pushes the results of coroutine.resume.
func (c *coroutines) transfer(L, thread *lua.LState) int {
	if status := c.status(thread); status != "suspended" {
		return push(L, lua.LFalse, lua.LString("cannot resume "+status+" coroutine"))
	}
	if len(c.active) >= maxNesting {
		return push(L, lua.LFalse, lua.LString(stackOverflow))
	}
	count := c.runUntilYield(L, thread)
	checkStopped(L)
	return count
}

func (c *coroutines) runUntilYield(L, thread *lua.LState) int {
	shareContext(L, thread)
	c.active = append(c.active, activation{thread: thread, isCoroutine: true})
	defer c.leave()
	count := c.stockResume(L)
	thread.RemoveContext()
	if L.Get(L.GetTop()-count+1) == lua.LFalse && c.raising.thread != thread {
		L.Replace(-1, lua.LString(c.position()+explainPanic(L.Get(-1).String())))
	}
	return count
}

func (c *coroutines) suspend(L *lua.LState) int {
	if c.running() == lua.LNil {
		L.RaiseError("attempt to yield from outside a coroutine")
	}
	if c.running() != L || c.insideGoCall() {
		L.RaiseError("attempt to yield across pcall, a metamethod, an iterator or a library function")
	}
	return -1
}

// boundary is the way a Go function entered the virtual machine, if it did.
type boundary int

const (
	notBoundary boundary = iota
	resumeBoundary
	callBoundary
)

// insideGoCall reports whether Go code is waiting for the running Lua code to
// return. gopher-lua would yield regardless and corrupt the thread, and it keeps
// no record of this but the Go stack.
func (c *coroutines) insideGoCall() bool {
	var addresses [5]uintptr
	for _, address := range addresses[:runtime.Callers(4, addresses[:])] {
		kind, known := c.boundaries[address]
		if !known {
			frame, _ := runtime.CallersFrames([]uintptr{address}).Next()
			if strings.HasSuffix(frame.Function, ".threadRun") {
				kind = resumeBoundary
			} else if strings.HasSuffix(frame.Function, ".callR") {
				kind = callBoundary
			}
			c.boundaries[address] = kind
		}
		if kind != notBoundary {
			return kind == callBoundary
		}
	}
	return true
}
