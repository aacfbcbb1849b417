package mend

import (
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func (in *interpreter) openTable(L *lua.LState) {
	in.register(L, "table", library{
		{"concat", in.concatItems},
		{"foreach", forEachEntry},
		{"foreachi", forEachItem},
		{"getn", func(L *lua.LState) int { return push(L, lua.LNumber(checkTable(L, 1).Len())) }},
		{"insert", insertItem},
		{"maxn", highestKey},
		{"remove", removeItem},
		{"sort", in.sortItems},
	})
}

func (in *interpreter) concatItems(L *lua.LState) int {
	table, separator := checkTable(L, 1), optionalString(L, 2, "")
	first, last := optionalInt(L, 3, 1), optionalInt(L, 4, table.Len())
	size := 0
	for i := first; i <= last; i++ {
		n, ok := textSize(itemAt(table, i))
		if !ok {
			L.RaiseError("invalid value (%s) at index %d in table for 'concat'", itemAt(table, i).Type(), i)
		}
		size += n + len(separator)
	}
	var out strings.Builder
	out.Grow(min(size, in.MaxString))
	for i := first; i <= last; i++ {
		if i > first {
			out.WriteString(separator)
		}
		in.writeText(L, &out, itemAt(table, i))
	}
	return pushString(L, out.String())
}

func insertItem(L *lua.LState) int {
	table := checkTable(L, 1)
	end := table.Len() + 1
	if end > maxListLength {
		L.RaiseError("list too long (the limit is %d items)", maxListLength)
	}
	position := end
	switch L.GetTop() {
	case 2:
	case 3:
		position = checkInt(L, 2)
		if position < -maxListLength {
			argumentError(L, 2, "position out of bounds")
		}
	default:
		L.RaiseError("wrong number of arguments to 'insert'")
	}
	if position >= 1 && position < end {
		table.Insert(position, L.Get(-1))
		return 0
	}
	for i := end; i > position; i-- {
		table.RawSetInt(i, itemAt(table, i-1))
	}
	table.RawSetInt(position, L.Get(-1))
	return 0
}

func removeItem(L *lua.LState) int {
	table := checkTable(L, 1)
	length := table.Len()
	position := optionalInt(L, 2, length)
	if position < 1 || position > length {
		return 0
	}
	return push(L, table.Remove(position))
}

func highestKey(L *lua.LState) int {
	highest := lua.LNumber(0)
	checkTable(L, 1).ForEach(func(key, _ lua.LValue) {
		if n, ok := key.(lua.LNumber); ok {
			highest = max(highest, n)
		}
	})
	return push(L, highest)
}

func forEachEntry(L *lua.LState) int {
	table, visit := checkTable(L, 1), checkFunction(L, 2)
	for key, value := table.Next(lua.LNil); key != lua.LNil; key, value = nextEntry(table, key) {
		if result := callForValue(L, visit, key, value); result != lua.LNil {
			return push(L, result)
		}
	}
	return 0
}

func forEachItem(L *lua.LState) int {
	table, visit := checkTable(L, 1), checkFunction(L, 2)
	for i := range table.Len() {
		if result := callForValue(L, visit, lua.LNumber(i+1), table.RawGetInt(i+1)); result != lua.LNil {
			return push(L, result)
		}
	}
	return 0
}

// sorter is a merge sort: it makes few comparisons, each of which may be a Lua
// call, and keeps ties in order, so reports come out the same every time.
type sorter struct {
	thread      *lua.LState
	order       *lua.LFunction
	spare       []lua.LValue
	comparisons int
}

func (in *interpreter) sortItems(L *lua.LState) int {
	table := checkTable(L, 1)
	items := make([]lua.LValue, table.Len())
	for i := range items {
		items[i] = table.RawGetInt(i + 1)
	}
	s := sorter{thread: L, spare: make([]lua.LValue, len(items)/2)}
	if L.Get(2) != lua.LNil {
		s.order = checkFunction(L, 2)
	}
	if s.order == nil && slices.ContainsFunc(items, isNaN) {
		L.RaiseError("%s", sortedNaN)
	}
	in.sorts++
	defer func() { in.sorts-- }()
	s.sort(items)
	for i, item := range items {
		table.RawSetInt(i+1, item)
	}
	return 0
}

func (s *sorter) sort(items []lua.LValue) {
	if len(items) < 2 {
		return
	}
	left, right := items[:len(items)/2], items[len(items)/2:]
	s.sort(left)
	s.sort(right)
	left = append(s.spare[:0], left...)
	for i := 0; len(left) > 0; i++ {
		if len(right) > 0 && s.less(right[0], left[0]) {
			items[i], right = right[0], right[1:]
		} else {
			items[i], left = left[0], left[1:]
		}
	}
}

func (s *sorter) less(a, b lua.LValue) bool {
	const comparisonsPerStopCheck = 1024
	if s.comparisons++; s.comparisons%comparisonsPerStopCheck == 0 {
		checkStopped(s.thread)
	}
	if s.order != nil {
		return lua.LVAsBool(callForValue(s.thread, s.order, a, b))
	}
	if a, ok := a.(lua.LString); ok {
		if b, ok := b.(lua.LString); ok {
			return a < b
		}
	}
	return s.thread.LessThan(a, b)
}
