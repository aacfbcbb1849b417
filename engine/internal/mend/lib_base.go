package mend

import (
	"io"
	"runtime"
	"runtime/metrics"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func (in *interpreter) openBase(L *lua.LState) {
	globals := L.G.Global
	globals.RawSetString("_G", globals)
	globals.RawSetString("_VERSION", lua.LString("Lua 5.1"))
	in.loaded.RawSetString("_G", globals)
	nextFunction, nextItemFunction := L.NewFunction(baseNext), L.NewFunction(nextItem)
	globals.RawSetString("next", nextFunction)
	library{
		{"assert", in.assert},
		{"collectgarbage", collectGarbage},
		{"error", in.raiseError},
		{"gcinfo", func(L *lua.LState) int { return push(L, lua.LNumber(heapBytes()>>10)) }},
		{"getmetatable", func(L *lua.LState) int { return push(L, L.GetMetatable(checkAny(L, 1))) }},
		{"ipairs", func(L *lua.LState) int { return push(L, nextItemFunction, checkTable(L, 1), lua.LNumber(0)) }},
		{"load", in.loadPieces},
		{"loadstring", loadString},
		{"pairs", func(L *lua.LState) int { return push(L, nextFunction, checkTable(L, 1), lua.LNil) }},
		{"pcall", in.pcall},
		{"print", in.print},
		{"rawequal", func(L *lua.LState) int { return push(L, lua.LBool(checkAny(L, 1) == checkAny(L, 2))) }},
		{"rawget", func(L *lua.LState) int { return push(L, checkTable(L, 1).RawGet(checkAny(L, 2))) }},
		{"rawset", rawSet},
		{"select", baseSelect},
		{"setmetatable", setMetatable},
		{"tonumber", baseToNumber},
		{"tostring", baseToString},
		{"type", func(L *lua.LState) int { return push(L, typeNames[checkAny(L, 1).Type()]) }},
		{"unpack", unpack},
		{"xpcall", in.xpcall},
	}.addTo(L, globals)
}

// typeNames spares type an allocation.
var typeNames = func() (names [lua.LTChannel + 1]lua.LValue) {
	for t := range names {
		names[t] = lua.LString(lua.LValueType(t).String())
	}
	return names
}()

func (in *interpreter) assert(L *lua.LState) int {
	if lua.LVAsBool(checkAny(L, 1)) {
		return L.GetTop()
	}
	if L.Get(2) == lua.LNil {
		return in.throwAt(L, lua.LString("assertion failed!"), 1)
	}
	return in.throwAt(L, L.Get(2), 1)
}

func (in *interpreter) raiseError(L *lua.LState) int {
	return in.throwAt(L, L.Get(1), optionalInt(L, 2, 1))
}

// throwAt raises v, with the position of a stack level before it if it is text.
func (in *interpreter) throwAt(L *lua.LState, v lua.LValue, n int) int {
	if text, ok := toText(v); ok && n > 0 {
		if l, ok := in.levelAt(n); ok {
			text = l.position() + text
		}
		v = lua.LString(text)
	}
	return in.throw(L, v)
}

func (in *interpreter) print(L *lua.LState) int {
	var line strings.Builder
	for i := 1; i <= L.GetTop(); i++ {
		if i > 1 {
			line.WriteByte('\t')
		}
		text := printedText(L, L.Get(i))
		in.checkLength(L, line.Len()+len(text))
		line.Grow(len(text) + 1)
		line.WriteString(text)
	}
	line.WriteByte('\n')
	_, err := io.WriteString(in.Stdout, line.String())
	raiseIfFailed(L, err)
	return 0
}

func printedText(L *lua.LState, v lua.LValue) string {
	if method := L.GetMetaField(v, Printed); method != lua.LNil {
		v = callForValue(L, method, v)
	}
	return ToString(L, v)
}

func raiseIfFailed(L *lua.LState, err error) {
	if err != nil {
		L.RaiseError("%s", err)
	}
}

func baseNext(L *lua.LState) int {
	key, value := nextEntry(checkTable(L, 1), L.Get(2))
	if key == lua.LNil {
		return push(L, key)
	}
	return push(L, key, value)
}

func nextItem(L *lua.LState) int {
	i := checkInt(L, 2) + 1
	item := itemAt(checkTable(L, 1), i)
	if item == lua.LNil {
		return 0
	}
	return push(L, lua.LNumber(i), item)
}

func rawSet(L *lua.LState) int {
	table := checkTable(L, 1)
	L.RawSet(table, checkAny(L, 2), checkAny(L, 3))
	return push(L, table)
}

func baseSelect(L *lua.LState) int {
	count := L.GetTop() - 1
	if text, ok := L.Get(1).(lua.LString); ok && strings.HasPrefix(string(text), "#") {
		return push(L, lua.LNumber(count))
	}
	n := checkInt(L, 1)
	if n < 0 {
		n += count + 1
	}
	if n < 1 {
		argumentError(L, 1, "index out of range")
	}
	return max(count-n+1, 0)
}

func setMetatable(L *lua.LState) int {
	table, metatable := checkTable(L, 1), L.Get(2)
	if L.GetTop() < 2 || metatable != lua.LNil && metatable.Type() != lua.LTTable {
		argumentError(L, 2, "nil or table expected")
	}
	if L.GetMetaField(table, "__metatable") != lua.LNil {
		L.RaiseError("cannot change a protected metatable")
	}
	table.Metatable = metatable
	return push(L, table)
}

func baseToString(L *lua.LState) int {
	v := checkAny(L, 1)
	if method := L.GetMetaField(v, "__tostring"); method != lua.LNil {
		return push(L, callForValue(L, method, v))
	}
	return pushString(L, ToString(L, v))
}

func baseToNumber(L *lua.LState) int {
	var n float64
	var ok bool
	switch base := optionalInt(L, 2, 10); {
	case base == 10:
		n, ok = toNumber(checkAny(L, 1))
	case base < 2 || base > 36:
		argumentError(L, 2, "base out of range")
	default:
		n, ok = parseInBase(checkString(L, 1), base)
	}
	if !ok {
		return push(L, lua.LNil)
	}
	return pushNumber(L, n)
}

const maxUnpacked = 100000

func unpack(L *lua.LState) int {
	table := checkTable(L, 1)
	first, last := optionalInt(L, 2, 1), optionalInt(L, 3, table.Len())
	if last-first >= maxUnpacked {
		L.RaiseError("too many results to unpack (the limit is %d)", maxUnpacked)
	}
	for i := first; i <= last; i++ {
		L.Push(itemAt(table, i))
	}
	return max(last-first+1, 0)
}

func collectGarbage(L *lua.LState) int {
	switch option := optionalString(L, 1, "collect"); option {
	case "count":
		return pushNumber(L, float64(heapBytes())/1024)
	case "collect":
		runtime.GC()
	case "step":
		return push(L, lua.LTrue)
	case "stop", "restart", "setpause", "setstepmul": // Go's collector is not the script's to tune
	default:
		argumentError(L, 1, "invalid option '"+option+"'")
	}
	return pushNumber(L, 0)
}

func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
