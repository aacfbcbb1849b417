package engine

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// The fields in which a list describes its rows.
const (
	columnsField  = "columns"
	integersField = "integers"
)

// Listed is an Object that is one row when it is in a list.
type Listed interface {
	Row() []record.Field
}

// Spread is an Object that takes a column for each of its values when it is the field of a row.
type Spread interface {
	Cells() []record.Field
}

// Tabular is an Object that holds lists of records.
type Tabular interface {
	Object
	Tables(Call) []*lua.LTable
}

// Rows is a Lua list of records, with the fields that are its columns.
type Rows struct {
	items   []lua.LValue
	columns []string
	// integers are the columns in which a string of digits is a whole number that Lua cannot hold.
	integers []string
}

// isRow reports whether a value can be one of some Rows.
func isRow(v lua.LValue) bool {
	object, _ := As[Object](v)
	_, isListed := object.(Listed)
	return isListed || v.Type() == lua.LTTable
}

// Rows reads a list of records. With no columns given, it has those of the list's own field "columns", or else every
// field, in the order first seen.
func (c Call) Rows(list *lua.LTable, columns []string) Rows {
	own := Strings(list.RawGetString(columnsField))
	rows := Rows{items: Items(list), columns: columns, integers: Strings(list.RawGetString(integersField))}
	for i, item := range rows.items {
		if !isRow(item) {
			c.Raise("row %d must be a table, not %s", i+1, describe(item))
		}
	}
	first, _ := list.Next(lua.LNil)
	isDescribed := list.RawGetString(columnsField) != lua.LNil
	if len(rows.items) == 0 && first != lua.LNil && !isDescribed {
		c.Raise("the rows must be a list, and this table has the key %q", c.ToString(first))
	}
	for _, name := range columns {
		if own != nil && !slices.Contains(own, name) {
			c.Raise("the rows have no column %q%s", name, Suggest(name, own))
		}
	}

	if rows.columns == nil {
		rows.columns = own
	}
	if rows.columns == nil {
		rows.columns = c.fieldNames(rows.items)
	}
	return rows
}

func (c Call) fieldNames(items []lua.LValue) (names []string) {
	seen := map[string]bool{}
	add := func(name string) {
		if !seen[name] {
			seen[name] = true
			names = append(names, name)
		}
	}
	for _, item := range items {
		row, isTable := item.(*lua.LTable)
		if !isTable {
			for _, f := range listedFields(item) {
				add(f.Name)
			}
			continue
		}
		for key, _ := row.Next(lua.LNil); key != lua.LNil; key, _ = row.Next(key) {
			add(c.ToString(key))
		}
	}
	return names
}

func listedFields(item lua.LValue) []record.Field {
	object, _ := As[Object](item)
	return object.(Listed).Row()
}

// convertField makes one or more fields of a record's value.
type convertField func(name string, v lua.LValue) []record.Field

// fields gives row i. A row that is itself a list has its values in the order of the columns.
func (r Rows) fields(i int, convert convertField) (fields []record.Field) {
	row, isTable := r.items[i].(*lua.LTable)
	if !isTable {
		listed := record.Record{Fields: listedFields(r.items[i])}
		for _, name := range r.columns {
			fields = append(fields, record.Field{Name: name, Value: listed.Get(name)})
		}
		return fields
	}
	for place, name := range r.columns {
		v := row.RawGetString(name)
		if v == lua.LNil {
			v = row.RawGetInt(place + 1)
		}
		if exact, isExact := r.integer(name, v); isExact {
			fields = append(fields, exact)
			continue
		}
		for _, f := range convert(name, v) {
			if f.Name == name || !slices.Contains(r.columns, f.Name) {
				fields = append(fields, f)
			}
		}
	}
	return fields
}

func (r Rows) integer(name string, v lua.LValue) (exact record.Field, isExact bool) {
	text, isText := v.(lua.LString)
	if !isText || !slices.Contains(r.integers, name) {
		return exact, false
	}
	digits, isNegative := strings.CutPrefix(string(text), "-")
	n, err := strconv.ParseUint(digits, 10, 64)
	exact = record.Integer(name, n)
	exact.Negative = isNegative
	return exact, err == nil
}

// Grid gives the rows as people see them.
func (c Call) Grid(rows Rows) *Grid {
	grid := new(Grid)
	spread := map[string]bool{}
	convert := func(name string, v lua.LValue) []record.Field {
		object, _ := As[Object](v)
		if many, isSpread := object.(Spread); isSpread {
			spread[name] = true
			return spreadCells(name, many)
		}
		if counters, isTable := v.(*lua.LTable); isTable && name == record.CountersField {
			spread[name] = true
			return c.tableCells(counters)
		}
		return []record.Field{{Name: name, Value: c.Cell(v)}}
	}
	for i := range rows.items {
		grid.Add(rows.fields(i, convert)...)
	}
	if len(rows.items) == 0 {
		for _, name := range rows.columns {
			grid.Column(name)
		}
	}
	grid.Columns = slices.DeleteFunc(grid.Columns, func(column *Column) bool { return spread[column.Name] })
	return grid
}

// spreadCells names its columns as CSV does.
func spreadCells(name string, object Spread) []record.Field {
	cells := object.Cells()
	if name != record.CountersField {
		for i := range cells {
			cells[i].Name = name + "." + cells[i].Name
		}
	}
	return cells
}

func (c Call) tableCells(table *lua.LTable) (cells []record.Field) {
	for key, v := table.Next(lua.LNil); key != lua.LNil; key, v = table.Next(key) {
		cells = append(cells, record.Field{Name: c.ToString(key), Value: c.Cell(v)})
	}
	return cells
}

// Cell converts a value for a Grid.
func (c Call) Cell(v lua.LValue) record.Value {
	object, _ := As[Object](v)
	if labelled, isShorter := object.(interface{ Label() string }); isShorter {
		return record.Text("", labelled.Label()).Value
	}
	switch v.Type() {
	case lua.LTNil, lua.LTBool, lua.LTNumber, lua.LTString:
		return c.Value(v)
	default:
		return record.Text("", c.view(v, 1)).Value
	}
}

// recordFields converts a value as it is at the top of a record.
func (c Call) recordFields(name string, v lua.LValue) []record.Field {
	object, _ := As[Object](v)
	if recordable, isRecordable := object.(Recordable); isRecordable {
		return recordable.Fields(name)
	}
	return []record.Field{{Name: name, Value: c.Value(v)}}
}

// EmitRows reports each row as a record of the script's own type. Their text form is one table.
func (c Call) EmitRows(kind string, rows Rows, withText bool) {
	c.checkOwnType(kind)
	for _, row := range rows.items {
		c.tellWatchers(kind, row)
	}
	if c.out.format == "text" && withText {
		c.Print(c.rowsText(rows))
	}
	if !c.needsFields() {
		return
	}

	records := make([]record.Record, len(rows.items))
	for i := range records {
		records[i] = record.Record{Type: kind, Fields: rows.fields(i, c.recordFields)}
	}
	switch {
	case c.out.metrics != nil:
		record.NameForSeries(records, c.labels[kind])
	case !c.out.csv.IsPlain():
		record.MakeWayForType(records)
	case len(records) == 0 && !c.out.csv.LeavesOut(kind):
		c.out.csv.AddColumns(rows.columns)
	}
	for i := range records {
		c.Check(c.write(&records[i]))
	}
}

func (c Call) rowsText(rows Rows) string {
	const none = "no rows"
	text := c.Grid(rows).Text(c.TerminalWidth())
	if len(rows.items) == 0 {
		return strings.TrimPrefix(text+"\n"+none, "\n")
	}
	return text
}
