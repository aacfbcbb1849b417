package mend

import (
	"math"
	"unsafe"

	lua "github.com/yuin/gopher-lua"
)

// A NaN is neither above nor below anything, so one of them leaves a whole
// sort in the wrong order. table.sort sees only rows and the answers of the
// order function, from which it cannot always tell. So <, >, <= and >= look at
// the values that they compare.

const sortedNaN = "cannot sort with a NaN, such as 0/0 gives: leave out the items for which x ~= x"

func init() {
	for _, opcode := range []int{lua.OP_LT, lua.OP_LE} {
		original := instructionFuncs[opcode]
		instructionFuncs[opcode] = func(L *lua.LState, code uint32, baseFrame unsafe.Pointer) int {
			if comparesNaN(L, code) && isSorting(L) {
				L.RaiseError("%s", sortedNaN)
			}
			return original(L, code, baseFrame)
		}
	}
}

// comparesNaN passes over a test against a constant, such as x >= 0, which is one way to deal with a NaN.
func comparesNaN(L *lua.LState, code uint32) bool {
	left, right := operandB(code), operandC(code)
	if (left|right)&constantBit != 0 {
		return false
	}
	return isNaN(registerOrConstant(L, left)) || isNaN(registerOrConstant(L, right))
}

func isNaN(v lua.LValue) bool {
	n, isNumber := v.(lua.LNumber)
	return isNumber && math.IsNaN(float64(n))
}

// isSorting is false for a state that an embedding program has made without this package.
func isSorting(L *lua.LState) bool {
	return L.G.Registry.RawGetString(interpreterKey) != lua.LNil && interpreterOf(L).sorts > 0
}
