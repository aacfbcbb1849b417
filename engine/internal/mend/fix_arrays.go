package mend

import lua "github.com/yuin/gopher-lua"

// maxListLength is the highest integer key that gopher-lua stores densely,
// filling every slot below it. Its default lets t[6e7] = 1 take gigabytes.
// Higher keys are hashed, and # does not count them.
const maxListLength = 1<<23 - 1

func init() { lua.MaxArrayIndex = maxListLength + 1 }

// itemAt is t[i]. RawGetInt does not look among the hashed keys.
func itemAt(t *lua.LTable, i int) lua.LValue {
	if i < 1 || i > maxListLength {
		return t.RawGetH(lua.LNumber(i))
	}
	return t.RawGetInt(i)
}

// nextEntry is next(t, key). LTable.Next skips the first hashed key when the
// list has shrunk below key, as it does under table.remove.
func nextEntry(t *lua.LTable, key lua.LValue) (lua.LValue, lua.LValue) {
	if n, ok := key.(lua.LNumber); ok && n >= 1 && n <= maxListLength && n == lua.LNumber(int(n)) && t.RawGetInt(int(n)) == lua.LNil {
		if length := t.Len(); length == 0 {
			key = lua.LNil
		} else if length < int(n) {
			key = lua.LNumber(length)
		}
	}
	return t.Next(key)
}
