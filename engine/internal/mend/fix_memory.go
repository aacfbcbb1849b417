package mend

import (
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// gopher-lua gives a table that starts with no named field room for 32 of them as soon as it gets one, which is 2 KiB.
// With a hint of one, the room grows as it is needed.
func hintTables(proto *lua.FunctionProto) {
	const fieldsShift, fieldsMask = 9, 0x1ff
	for i := 0; i < len(proto.Code); i++ {
		code := proto.Code[i]
		hasNoHint := code>>fieldsShift&fieldsMask == 0
		switch op := opcodeOf(code); {
		case op == lua.OP_NEWTABLE && hasNoHint:
			proto.Code[i] |= 1 << fieldsShift
		case op == lua.OP_SETLIST && hasNoHint:
			i++ // the next word is its number, and no instruction
		}
	}
	for _, inner := range proto.FunctionPrototypes {
		hintTables(inner)
	}
}

// The compiler leaves each function room for a thousand instructions, which comes to 20 MiB for the bundled scripts.
func trimProto(proto *lua.FunctionProto) {
	proto.Code, proto.DbgSourcePositions = slices.Clone(proto.Code), slices.Clone(proto.DbgSourcePositions)
	proto.Constants, proto.DbgCalls = slices.Clone(proto.Constants), slices.Clone(proto.DbgCalls)
	proto.FunctionPrototypes, proto.DbgUpvalues = slices.Clone(proto.FunctionPrototypes), slices.Clone(proto.DbgUpvalues)
	for _, inner := range proto.FunctionPrototypes {
		trimProto(inner)
	}
}
