package mend

import (
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// The compiler overflows these fields of an instruction without noticing.
const (
	maxJump     = 1<<17 - 1
	maxUpvalues = math.MaxUint8
)

// finishProto makes the mends that need compiled code.
func (in *interpreter) finishProto(proto *lua.FunctionProto) {
	if len(proto.DbgUpvalues) > maxUpvalues {
		refuse(proto.LineDefined, "function uses more than %d outer local variables", maxUpvalues)
	}
	if len(proto.Code) > maxJump && hasJump(proto) {
		refuse(proto.LineDefined, "function is too long; split it into smaller ones")
	}
	// A tail call loses the callee's last register, which can be its arg table.
	proto.NumUsedRegisters++
	for i, constant := range proto.Constants {
		switch value := constant.(type) {
		case lua.LNumber:
			if value == 0 { // a folded -0 would also stand for every later 0
				proto.Constants[i] = lua.LNumber(0)
			}
		case lua.LString:
			if strings.HasPrefix(string(value), helperPrefix) && in.helpers[helper(value)] != nil {
				proto.Constants[i] = in.helpers[helper(value)]
			}
		}
	}
	for _, inner := range proto.FunctionPrototypes {
		in.finishProto(inner)
	}
}

// hasJump counts forward jumps too, as an overflowed jump no longer shows its direction.
func hasJump(proto *lua.FunctionProto) bool {
	for _, code := range proto.Code {
		if op := opcodeOf(code); op == lua.OP_JMP || op == lua.OP_FORLOOP {
			return true
		}
	}
	return false
}
