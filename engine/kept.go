package engine

import (
	"fmt"
	"slices"
	"sync"

	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// mostKept bounds the memory that a script takes when it is left running at the prompt.
const mostKept = 200_000

// RunAtPrompt runs a script for the REPL, counts its verdicts as the entry's, and gives its status.
// Its records are left in the global _, even if it is interrupted.
func (c Call) RunAtPrompt(s *Script, args *Arguments, o Options) int {
	var mutex sync.Mutex // a script that is stuck may still report after its run has ended
	var records []record.Record
	var summary *record.Record
	total := 0
	o.Observe = func(r *record.Record) {
		mutex.Lock()
		defer mutex.Unlock()
		if r.Type == record.Summary {
			summary = r
			return
		}
		total++
		records = append(records, *r)
		records = records[max(len(records)-mostKept, 0):]
	}
	result := c.engine.Run(c.ctx, s, args, o)

	mutex.Lock()
	defer mutex.Unlock()
	if total > len(records) {
		c.Warn(fmt.Sprintf("_ has only the last %d of the script's %d records", len(records), total))
	}
	list := List(c, records, c.recordTable)
	list.RawSetString(columnsField, c.recordColumns(list))
	if summary != nil {
		list.RawSetString(record.Summary, c.recordTable(*summary))
	}
	c.L.SetGlobal(lastValue, list)
	c.hasKept = true
	return c.Include(result)
}

// leading are the fields that say most of a record, and so come first in a table.
var leading = []string{"type", "kind", "severity", "node", "port", "message"}

func (c Call) recordColumns(list *lua.LTable) *lua.LTable {
	rank := func(name string) int {
		if i := slices.Index(leading, name); i >= 0 {
			return i
		}
		return len(leading)
	}
	names := c.fieldNames(Items(list))
	slices.SortStableFunc(names, func(a, b string) int { return rank(a) - rank(b) })
	return List(c, names, func(name string) lua.LValue { return lua.LString(name) })
}

func (c Call) recordTable(r record.Record) lua.LValue {
	fields := slices.Concat([]record.Field{record.Text("type", r.Type)}, r.Fields)
	return c.luaValue(record.Value{Kind: record.Object, Items: fields})
}

// luaValue gives a value as json.decode would: an integer that a Lua number might round is a string.
func (c Call) luaValue(v record.Value) lua.LValue {
	switch v.Kind {
	case record.Null:
		return lua.LNil
	case record.Bool:
		return lua.LBool(v.Bits != 0)
	case record.List:
		return List(c, v.Items, func(item record.Field) lua.LValue { return c.luaValue(item.Value) })
	case record.Object, record.Counters:
		table := c.L.CreateTable(0, len(v.Items))
		for _, item := range v.Items {
			table.RawSetString(item.Name, c.luaValue(item.Value))
		}
		return table
	}
	if v.Kind == record.String || v.Kind == record.Exact && v.Bits > maxExact {
		return lua.LString(v.String())
	}
	return lua.LNumber(v.Float())
}
