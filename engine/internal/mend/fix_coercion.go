package mend

import (
	"math"

	lua "github.com/yuin/gopher-lua"
)

// gopher-lua reads a string in arithmetic by Go's rules, so "010" is 8 and
// "1_000" is a number. It tries the string metatable first, so that gets the job.
func addStringArithmetic(L *lua.LState, metatable *lua.LTable) {
	for _, operator := range []struct {
		event string
		apply func(a, b float64) float64
	}{
		{"__add", func(a, b float64) float64 { return a + b }},
		{"__sub", func(a, b float64) float64 { return a - b }},
		{"__mul", func(a, b float64) float64 { return a * b }},
		{"__div", func(a, b float64) float64 { return a / b }},
		{"__mod", modulo},
		{"__pow", math.Pow},
	} {
		metatable.RawSetString(operator.event, L.NewFunction(func(L *lua.LState) int {
			left, right := L.Get(1), L.Get(2)
			if method := L.GetMetaField(right, operator.event); method != lua.LNil && right.Type() != lua.LTString {
				return push(L, callForValue(L, method, left, right))
			}
			return pushNumber(L, operator.apply(operand(L, left), operand(L, right)))
		}))
	}
	metatable.RawSetString("__unm", L.NewFunction(func(L *lua.LState) int {
		return pushNumber(L, -operand(L, L.Get(1)))
	}))
}

func operand(L *lua.LState, v lua.LValue) float64 {
	n, ok := toNumber(v)
	if !ok {
		L.RaiseError("attempt to perform arithmetic on a %s value", v.Type())
	}
	return n
}

// modulo agrees with the virtual machine's % on numbers.
func modulo(a, b float64) float64 {
	remainder := math.Mod(a, b)
	if remainder != 0 && (remainder < 0) != (b < 0) {
		return remainder + b
	}
	return remainder
}
