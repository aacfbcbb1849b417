package mend

import (
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func (in *interpreter) openString(L *lua.LState) {
	metatable := L.CreateTable(0, 8)
	metatable.RawSetString("__index", in.register(L, "string", library{
		{"byte", stringByte},
		{"char", stringChar},
		{"find", in.find},
		{"format", in.format},
		{"gfind", in.gmatch},
		{"gmatch", in.gmatch},
		{"gsub", in.gsub},
		{"len", func(L *lua.LState) int { return push(L, lua.LNumber(len(checkString(L, 1)))) }},
		{"lower", func(L *lua.LState) int { return pushString(L, switchCase(checkString(L, 1), 'A', 'Z')) }},
		{"match", in.match},
		{"rep", in.repeatString},
		{"reverse", reverseString},
		{"sub", func(L *lua.LState) int {
			return pushString(L, substring(checkString(L, 1), checkInt(L, 2), optionalInt(L, 3, -1)))
		}},
		{"upper", func(L *lua.LState) int { return pushString(L, switchCase(checkString(L, 1), 'a', 'z')) }},
	}))
	addStringArithmetic(L, metatable)
	L.SetMetatable(lua.LString(""), metatable)
}

// fromStart resolves a position that may count from the end of s.
func fromStart(position int, s string) int {
	if position < 0 {
		return max(position+len(s)+1, 0)
	}
	return position
}

func substring(s string, first, last int) string {
	first, last = max(fromStart(first, s), 1), min(fromStart(last, s), len(s))
	if first > last {
		return ""
	}
	return s[first-1 : last]
}

func stringByte(L *lua.LState) int {
	s, first := checkString(L, 1), optionalInt(L, 2, 1)
	s = substring(s, first, optionalInt(L, 3, first))
	if len(s) > maxUnpacked {
		L.RaiseError("string slice too long (the limit is %d bytes)", maxUnpacked)
	}
	for i := range len(s) {
		L.Push(lua.LNumber(s[i]))
	}
	return len(s)
}

func stringChar(L *lua.LState) int {
	text := make([]byte, L.GetTop())
	for i := range text {
		code := checkInt(L, i+1)
		if code < 0 || code > 255 {
			argumentError(L, i+1, "invalid value")
		}
		text[i] = byte(code)
	}
	return pushString(L, string(text))
}

// switchCase changes the case of the ASCII letters from first to last.
func switchCase(s string, first, last byte) string {
	text := []byte(s)
	for i, c := range text {
		if first <= c && c <= last {
			text[i] ^= 'a' - 'A'
		}
	}
	return string(text)
}

func (in *interpreter) repeatString(L *lua.LState) int {
	s, count := checkString(L, 1), checkInt(L, 2)
	if s == "" || count <= 0 {
		return pushString(L, "")
	}
	count = min(count, in.MaxString/len(s)+1) // so that the product cannot overflow
	in.checkLength(L, count*len(s))
	return pushString(L, strings.Repeat(s, count))
}

func reverseString(L *lua.LState) int {
	text := []byte(checkString(L, 1))
	slices.Reverse(text)
	return pushString(L, string(text))
}
