package mend

import lua "github.com/yuin/gopher-lua"

// The fields of an instruction.
const (
	shiftOpcode = 26
	shiftA      = 18
	shiftC      = 9
	// constantBit marks an operand that is a constant, and not a register.
	constantBit = 1 << 8
)

func opcodeOf(code uint32) int { return int(code >> shiftOpcode) }
func operandA(code uint32) int { return int(code >> shiftA & 0xff) }
func operandB(code uint32) int { return int(code & 0x1ff) }
func operandC(code uint32) int { return int(code >> shiftC & 0x1ff) }

// instruction lets b run on into the place of c, for those that have one wide operand.
func instruction(opcode, a, b, c int) uint32 {
	return uint32(opcode<<shiftOpcode | a<<shiftA | c<<shiftC | b)
}

func jump(from, to int) uint32 { return instruction(lua.OP_JMP, 0, to-from-1+maxJump, 0) }
