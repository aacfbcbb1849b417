package mend

import (
	"math"
	"unsafe"

	lua "github.com/yuin/gopher-lua"
)

// gopher-lua's % is math.Mod, which takes a step for each bit of the quotient.
// This fast path gives the same results, and leaves all else to the original.

func init() {
	original := instructionFuncs[lua.OP_MOD]
	instructionFuncs[lua.OP_MOD] = func(L *lua.LState, code uint32, baseFrame unsafe.Pointer) int {
		if tryModulo(L, code) {
			return 0
		}
		return original(L, code, baseFrame)
	}
}

func tryModulo(L *lua.LState, code uint32) (done bool) {
	a, leftIsNumber := registerOrConstant(L, operandB(code)).(lua.LNumber)
	b, rightIsNumber := registerOrConstant(L, operandC(code)).(lua.LNumber)
	if !leftIsNumber || !rightIsNumber {
		return false
	}

	// FMA rounds only once, so a result in this range is the true remainder.
	quotient := math.Floor(float64(a / b))
	remainder := lua.LNumber(math.FMA(-quotient, float64(b), float64(a)))
	if isInRange := 0 <= remainder && remainder < b; !isInRange {
		return false
	}

	target := operandA(code) + 1
	if target > L.GetTop() {
		L.SetTop(target)
	}
	L.Replace(target, remainder)
	return true
}
