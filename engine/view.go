package engine

import (
	"fmt"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// tabular is an Object that the REPL shows as one row when it is in a list.
type tabular interface {
	Row() (headings, cells []string)
}

// printable is an Object of which print shows more than tostring does.
type printable interface{ Printed() string }

// viewRows lays out a list of objects of one type in columns, if they have any.
func viewRows(list *lua.LTable) (text string, isRows bool) {
	items := Items(list)
	if len(items) == 0 {
		return "", false
	}
	first, _ := As[Object](items[0])
	var rows [][]string
	for i, item := range items[:min(len(items), MaxViewRows)] {
		object, _ := As[Object](item)
		row, hasRow := object.(tabular)
		if !hasRow || object.TypeName() != first.TypeName() {
			return "", false
		}
		headings, cells := row.Row()
		if i == 0 {
			rows = append(rows, append([]string{""}, headings...))
		}
		rows = append(rows, append([]string{strconv.Itoa(i + 1)}, cells...))
	}
	text = Columns(rows, "")
	if more := len(items) - MaxViewRows; more > 0 {
		text += fmt.Sprintf("... %d more, %d in all", more, len(items))
	}
	return strings.TrimSuffix(text, "\n"), true
}

// showIterator prints what a for loop would get from an iterator, row by row, since one may never end.
func (c Call) showIterator(iterator lua.LValue) {
	for row := 0; ; row++ {
		base := c.L.GetTop()
		c.L.Push(iterator)
		c.L.Call(0, lua.MultRet)
		var views []string
		for n := base + 1; n <= c.L.GetTop(); n++ {
			views = append(views, c.view(c.Arg(n), 1))
		}
		hasEnded := c.Arg(base+1) == lua.LNil
		c.L.SetTop(base)

		switch {
		case hasEnded && row == 0:
			c.Print("no rows")
			return
		case hasEnded:
			return
		case row == MaxViewRows:
			c.Print("... and more, which a for loop gives")
			return
		}
		c.Print(strings.Join(views, "  "))
	}
}

// view gives a value as the REPL shows it.
func (c Call) view(v lua.LValue, depth int) string {
	if object, ok := As[Object](v); ok {
		if long, ok := object.(Viewable); ok && depth == 0 {
			return strings.TrimSuffix(long.View(), "\n")
		}
		return object.String()
	}
	table, isTable := v.(*lua.LTable)
	switch topic := c.topics[v]; {
	case topic != "":
		return fmt.Sprintf("%s: try help(%[1]s)", topic)
	case v.Type() == lua.LTString && depth > 0:
		return fmt.Sprintf("%q", v.String())
	case !isTable || c.L.GetMetaField(v, "__tostring") != lua.LNil:
		return c.ToString(v)
	case depth > 2:
		return "{...}"
	}
	if text, isRows := viewRows(table); isRows && depth == 0 {
		return text
	}
	var rows []string
	count, length := 0, 0
	for key, item := table.Next(lua.LNil); key != lua.LNil; key, item = table.Next(key) {
		if count++; count > MaxViewRows {
			continue
		}
		row := c.view(item, depth+1)
		if name, ok := key.(lua.LString); ok {
			row = string(name) + " = " + row
		} else if key != lua.LNumber(count) {
			row = "[" + c.view(key, 3) + "] = " + row
		}
		rows, length = append(rows, row), length+Width(row)+2
	}
	if count > MaxViewRows {
		rows = append(rows, fmt.Sprintf("... %d more, %d in all", count-MaxViewRows, count))
	}
	if count == 0 {
		return "{}"
	} else if depth > 0 || length < helpWidth-4 {
		return "{ " + strings.Join(rows, ", ") + " }"
	}
	return "{\n  " + strings.Join(rows, ",\n  ") + "\n}"
}
