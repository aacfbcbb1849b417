package query

import (
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/bindings/internal/sweeps"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

// portsTable is the standard table whose own columns a sweep's ports get.
const portsTable = "ports"

func (b binding) add(c engine.Call) bind.Results {
	known := catalogueOf(c)
	var held contents
	var columns []column
	if sweep, isSweep := engine.As[*sweeps.Sweep](c.Arg(2)); isSweep {
		held, columns = ofSweep(c, sweep, known)
	} else {
		held.items = engine.Items(c.Arg(2))
		columns = recordColumns(c, c.Options(2), held.items)
	}
	known.put(c, &definition{
		name:    c.Text(1),
		declare: func(engine.Call) []column { return columns },
		load:    func(engine.Call, *lua.LTable) contents { return held },
	})
	return nil
}

func ofSweep(c engine.Call, sweep *sweeps.Sweep, known *catalogue) (held contents, columns []column) {
	if len(sweep.Entries) == 0 && len(sweep.Rows) > 0 {
		c.Raise("the sweep has rows and no ports: make a list of records from Sweep:rows")
	}
	for _, port := range sweep.Ports {
		held.items = append(held.items, c.Wrap(port))
	}
	if sweep.Kind == counter.Total {
		held.totals = &sweptSamples{sweep: sweep}
	} else {
		held.delta = &sweptSamples{sweep: sweep}
	}

	for _, col := range known.find(portsTable).columnsOf(c) {
		if col.from != nil {
			columns = append(columns, col)
		}
	}
	seen := map[*counter.Layout]bool{nil: true}
	for i := range sweep.Entries {
		if layout := sweep.Entries[i].Sample.Layout; !seen[layout] {
			seen[layout] = true
			columns = append(columns, layoutColumns(layout, sweep.Kind)...)
		}
	}
	return held, columns
}

// layoutColumns leaves out what such a sweep cannot give: a total has no rise, and a delta no total.
func layoutColumns(layout *counter.Layout, kind counter.Kind) (columns []column) {
	for _, f := range layout.Fields {
		isGauge := f.Setting && !hasWindow(f.Name)
		for _, col := range fieldColumns(f, f.Set) {
			if !f.Unasked && (isGauge || col.form == state || col.needsWindow() == (kind != counter.Total)) {
				col.isVariant = col.isVariant && (col.form != rise || col.bytes > 0)
				col.isHidden = col.isVariant
				columns = append(columns, col)
			}
		}
	}
	return columns
}

// recordColumns gives the fields of some records: those that `columns` names, or else all in the order first seen.
func recordColumns(c engine.Call, list engine.Table, records []lua.LValue) (columns []column) {
	names := engine.Strings(list.Get("columns"))
	isNamed := names != nil
	for number, item := range records {
		record, isRecord := item.(*lua.LTable)
		if !isRecord {
			c.Raise("row %d is a %s: each row is a table of named values", number+1, item.Type())
		}
		record.ForEach(func(key, _ lua.LValue) {
			if key.Type() != lua.LTString {
				c.Raise("row %d has a value with no name: write each as in { host = \"gpu001\" }", number+1)
			}
		})
		for key, _ := record.Next(lua.LNil); key != lua.LNil && !isNamed; key, _ = record.Next(key) {
			if !slices.Contains(names, key.String()) {
				names = append(names, key.String())
			}
		}
	}
	if names == nil {
		c.Raise("there are no rows, so list the names of the columns in the field `columns`")
	}

	for _, name := range names {
		columns = append(columns, column{name: name, sqlType: commonType(records, name), from: fieldOfRecord(name)})
	}
	return columns
}

// commonType lets `rack = 7` find the text "7", and `port = '3'` the number.
func commonType(records []lua.LValue, name string) string {
	for _, item := range records {
		switch item.(*lua.LTable).RawGetString(name).(type) {
		case lua.LNumber, lua.LBool, *lua.LNilType:
		default:
			return "TEXT"
		}
	}
	return numeric
}

func portOf(item lua.LValue) *subnet.Port {
	port, _ := engine.As[*subnet.Port](item)
	return port
}
