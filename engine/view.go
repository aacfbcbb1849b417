package engine

import (
	"fmt"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// printable is an Object of which print shows more than tostring does.
type printable interface{ Printed() string }

// isRows reports whether a table is a list of records, or of objects that are rows.
func (c Call) isRows(list *lua.LTable) bool {
	isOther := func(item lua.LValue) bool {
		table, isTable := item.(*lua.LTable)
		if !isTable {
			return !isRow(item)
		}
		isModule := c.topics[item] != ""
		return isModule || table.Len() > 0 || c.L.GetMetaField(item, "__tostring") != lua.LNil
	}
	items := Items(list)
	hasColumns := list.RawGetString(columnsField).Type() == lua.LTTable
	return !slices.ContainsFunc(items, isOther) && (hasColumns || len(c.fieldNames(items)) > 0)
}

// viewRows lays out the first rows of a list, and says what else the list holds.
func (c Call) viewRows(list *lua.LTable) string {
	rows := c.Rows(list, nil)
	total := len(rows.items)
	rows.items = rows.items[:min(total, maxViewRows)]
	lines := []string{c.rowsText(rows)}
	if total > maxViewRows {
		lines = append(lines, fmt.Sprintf("... %d more, %d in all: out.table(_) shows them", total-maxViewRows, total))
	}

	var others []string
	for key, _ := list.Next(lua.LNumber(total)); key != lua.LNil; key, _ = list.Next(key) {
		if name := c.ToString(key); name != columnsField && name != integersField {
			others = append(others, name)
		}
	}
	if others != nil {
		lines = append(lines, "The list also has: "+strings.Join(others[:min(len(others), maxViewRows)], ", "))
	}
	return strings.Join(lines, "\n")
}

// gather makes a record of each step of an iterator whose values have names.
func (c Call) gather(iterator lua.LValue, names []string) *lua.LTable {
	list := c.L.NewTable()
	for {
		c.Check(c.ctx.Err())
		base := c.L.GetTop()
		c.L.Push(iterator)
		c.L.Call(0, len(names))
		if c.Arg(base+1) == lua.LNil {
			c.L.SetTop(base)
			break
		}
		row := c.L.CreateTable(0, len(names))
		for i, name := range names {
			if name != "" {
				row.RawSetString(name, c.Arg(base+1+i))
			}
		}
		c.L.SetTop(base)
		list.Append(row)
	}
	return list
}

// showSteps prints what a for loop would get from an iterator that may wait, or never end.
func (c Call) showSteps(iterator lua.LValue) {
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
		case hasEnded:
			return
		case row == maxViewRows:
			c.Print("... and more, which a for loop gives")
			return
		}
		c.Print(strings.Join(views, "  "))
	}
}

// viewObject gives an object's longest form.
func (c Call) viewObject(object Object) string {
	lines := []string{object.String()}
	switch object := object.(type) {
	case Viewable:
		return object.View(c.TerminalWidth())
	case Tabular:
		for _, list := range object.Tables(c) {
			lines = append(lines, c.viewRows(list))
		}
	}
	return strings.Join(lines, "\n")
}

// view gives a value as the REPL shows it.
func (c Call) view(v lua.LValue, depth int) string {
	if object, ok := As[Object](v); ok && depth == 0 {
		return c.viewObject(object)
	} else if ok {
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
	case depth == 0 && c.isRows(table):
		return c.viewRows(table)
	}
	var rows []string
	count, length := 0, 0
	for key, item := table.Next(lua.LNil); key != lua.LNil; key, item = table.Next(key) {
		if count++; count > maxViewRows {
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
	if count > maxViewRows {
		rows = append(rows, fmt.Sprintf("... %d more, %d in all", count-maxViewRows, count))
	}
	if count == 0 {
		return "{}"
	} else if depth > 0 || length < helpWidth-4 {
		return "{ " + strings.Join(rows, ", ") + " }"
	}
	return "{\n  " + strings.Join(rows, ",\n  ") + "\n}"
}
