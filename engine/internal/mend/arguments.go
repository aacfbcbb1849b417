package mend

import (
	"math"

	lua "github.com/yuin/gopher-lua"
)

// Fields of a metatable, for the objects of a host.
const (
	// WalkHint says what to write instead of using the object as a table.
	WalkHint = "__walk_hint"
	// Printed is a function that gives what print shows of the object.
	Printed = "__printed"
)

// These replace LState's Check methods, which convert between strings and
// numbers by Go's rules or not at all.

func argumentError(L *lua.LState, n int, problem string) {
	name := "?"
	if current, ok := nthLevel(levelsOf(L), 0); ok && current.name() != "" {
		name = current.Name
	}
	L.RaiseError("bad argument #%d to '%s' (%s)", n, name, problem)
}

func typeError(L *lua.LState, n int, expected string) {
	got := "no value"
	if n <= L.GetTop() {
		got = L.Get(n).Type().String()
	}
	if hint := L.GetMetaField(L.Get(n), WalkHint); hint != lua.LNil && expected == "table" {
		argumentError(L, n, hint.String())
	}
	argumentError(L, n, expected+" expected, got "+got)
}

func checkAny(L *lua.LState, n int) lua.LValue {
	if n > L.GetTop() {
		argumentError(L, n, "value expected")
	}
	return L.Get(n)
}

func checkString(L *lua.LState, n int) string {
	text, ok := toText(L.Get(n))
	if !ok {
		typeError(L, n, "string")
	}
	return text
}

func optionalString(L *lua.LState, n int, fallback string) string {
	if L.Get(n) == lua.LNil {
		return fallback
	}
	return checkString(L, n)
}

func checkNumber(L *lua.LState, n int) float64 {
	number, ok := toNumber(L.Get(n))
	if !ok {
		typeError(L, n, "number")
	}
	return number
}

// checkInt truncates, and clamps far enough inside int that sums cannot overflow.
func checkInt(L *lua.LState, n int) int {
	const limit = math.MaxInt >> 2
	switch number := checkNumber(L, n); {
	case number >= limit:
		return limit
	case number > -limit:
		return int(number)
	}
	return -limit
}

func optionalInt(L *lua.LState, n, fallback int) int {
	if L.Get(n) == lua.LNil {
		return fallback
	}
	return checkInt(L, n)
}

func checkTable(L *lua.LState, n int) *lua.LTable {
	table, ok := L.Get(n).(*lua.LTable)
	if !ok {
		typeError(L, n, "table")
	}
	return table
}

func checkFunction(L *lua.LState, n int) *lua.LFunction {
	function, ok := L.Get(n).(*lua.LFunction)
	if !ok {
		typeError(L, n, "function")
	}
	return function
}

// arguments copies the stack from position first upwards.
func arguments(L *lua.LState, first int) []lua.LValue {
	values := make([]lua.LValue, 0, max(L.GetTop()-first+1, 0))
	for i := first; i <= L.GetTop(); i++ {
		values = append(values, L.Get(i))
	}
	return values
}

// push returns values from a Go function.
func push(L *lua.LState, values ...lua.LValue) int {
	for _, v := range values {
		L.Push(v)
	}
	return len(values)
}

func pushNumber(L *lua.LState, n float64) int { return push(L, lua.LNumber(n)) }
func pushString(L *lua.LState, s string) int  { return push(L, lua.LString(s)) }

// callForValue calls fn, unprotected, for its first result.
func callForValue(L *lua.LState, fn lua.LValue, args ...lua.LValue) lua.LValue {
	L.Push(fn)
	L.Call(push(L, args...), 1)
	result := L.Get(-1)
	L.Pop(1)
	return result
}
