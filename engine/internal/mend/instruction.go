package mend

import (
	"unsafe"

	lua "github.com/yuin/gopher-lua"
)

// gopher-lua runs each instruction through a table of functions that it does
// not export. Two mends wrap entries of that table, because rewriting the
// source into calls would cost more than the instructions themselves.

type instructionFunc func(L *lua.LState, code uint32, baseFrame unsafe.Pointer) int

//go:linkname instructionFuncs github.com/yuin/gopher-lua.jumpTable
var instructionFuncs [lua.OP_NOP + 1]instructionFunc

//go:linkname registerOrConstant github.com/yuin/gopher-lua.(*LState).rkValue
func registerOrConstant(L *lua.LState, operand int) lua.LValue

// constantBit marks an operand that is a constant, and not a register.
const constantBit = 1 << 8

func opcodeOf(code uint32) int { return int(code >> 26) }
func operandA(code uint32) int { return int(code >> 18 & 0xff) }
func operandB(code uint32) int { return int(code & 0x1ff) }
func operandC(code uint32) int { return int(code >> 9 & 0x1ff) }
