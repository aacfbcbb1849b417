package mend

import (
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// A NaN is neither above nor below anything, so one of them leaves a whole
// sort in the wrong order. table.sort sees only rows and the answers of the
// order function, from which it cannot always tell. So each function that could
// be an order function, or serve one, looks at the two values that it compares.

const notANumberHelper helper = helperPrefix + "not a number"

const sortedNaN = "cannot sort with a NaN, such as 0/0 gives: leave out the items for which x ~= x"

func (in *interpreter) comparedNaN(L *lua.LState) int {
	if in.sorts > 0 {
		L.RaiseError("%s", sortedNaN)
	}
	return 0
}

// spareRegister is above the 200 that the compiler gives out.
const spareRegister = 250

// guardComparisons sends each <, >, <= and >= of two variables through a detour at the end of the code.
func guardComparisons(proto *lua.FunctionProto) {
	for _, inner := range proto.FunctionPrototypes {
		guardComparisons(inner)
	}
	if proto.NumParameters < 2 {
		return
	}
	for at, code := range proto.Code {
		opcode := opcodeOf(code)
		left, right := operandB(code), operandC(code)
		if (opcode == lua.OP_LT || opcode == lua.OP_LE) && (left|right)&constantBit == 0 {
			addDetour(proto, at, left, right)
		}
	}
}

func addDetour(proto *lua.FunctionProto, at, left, right int) {
	start := len(proto.Code)
	comparison, report := start+4, start+7
	helperAt := slices.Index(proto.Constants, lua.LValue(lua.LString(notANumberHelper)))
	if helperAt < 0 {
		helperAt = len(proto.Constants)
		proto.Constants = append(proto.Constants, lua.LString(notANumberHelper))
	}

	// A test skips the jump after it if its values are equal, and only a NaN differs from itself.
	detour := []uint32{
		instruction(lua.OP_EQ, 0, left, left),
		jump(start+1, report),
		instruction(lua.OP_EQ, 0, right, right),
		jump(start+3, report),

		proto.Code[at],
		jump(comparison+1, at+1),
		jump(comparison+2, at+2),

		instruction(lua.OP_LOADK, spareRegister, helperAt, 0),
		instruction(lua.OP_CALL, spareRegister, 1, 1),
		jump(report+2, comparison),
	}
	if start+len(detour) > maxJump {
		return // no jump reaches that far, and no order function is that long
	}
	proto.Code[at] = jump(at, start)
	proto.Code = append(proto.Code, detour...)
	for range detour {
		proto.DbgSourcePositions = append(proto.DbgSourcePositions, proto.DbgSourcePositions[at])
	}
}
