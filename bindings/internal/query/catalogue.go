package query

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

// standardTables is the library that defines them when it is required.
const standardTables = "ibtally.tables"

// definition is a table as a script has declared it.
type definition struct {
	name, summary string
	bothEnds      bool
	// database is the Lua function that gives the database which has the table, or nil.
	database lua.LValue
	load     func(c engine.Call, query *lua.LTable) contents

	declare func(engine.Call) []column
	columns []column // once they are needed
}

func (d *definition) columnsOf(c engine.Call) []column {
	if d.columns == nil {
		d.columns = withoutTwins(d.declare(c))
	}
	return d.columns
}

// catalogue is the tables of one interpreter.
type catalogue struct{ tables []*definition }

func catalogueOf(c engine.Call) *catalogue {
	const key = "sql tables"
	if data, isThere := c.L.G.Registry.RawGetString(key).(*lua.LUserData); isThere {
		return data.Value.(*catalogue)
	}
	known := new(catalogue)
	c.L.G.Registry.RawSetString(key, &lua.LUserData{Value: known})
	call(c, c.L.GetGlobal("require"), lua.LString(standardTables))
	return known
}

// call gives the first result of a Lua function.
func call(c engine.Call, function lua.LValue, argument lua.LValue) lua.LValue {
	c.L.Push(function)
	c.L.Push(argument)
	c.L.Call(1, 1)
	defer c.L.Pop(1)
	return c.L.Get(-1)
}

func (k *catalogue) find(name string) *definition {
	for _, d := range k.tables {
		if strings.EqualFold(d.name, name) {
			return d
		}
	}
	return nil
}

func (k *catalogue) names() (names []string) {
	for _, d := range k.tables {
		names = append(names, d.name)
	}
	return names
}

// tableName may start with the name of the attached database, for a table that is hidden by another of its name.
var tableName = regexp.MustCompile(`^(` + attachedAs + `\.)?[A-Za-z_]\w*$`)

func (k *catalogue) put(c engine.Call, d *definition) {
	if !tableName.MatchString(d.name) {
		c.Raise("%q cannot name a table: use letters, digits and _", d.name)
	}
	old := k.find(d.name)
	k.tables = append(slices.DeleteFunc(k.tables, func(other *definition) bool { return other == old }), d)
}

func (b binding) define(c engine.Call) bind.Results {
	given := c.Options(2)
	if given.Has("load") == given.Has("database") {
		c.Raise("a table needs either load or database")
	}
	d := &definition{name: c.Text(1), summary: given.Text("summary"), bothEnds: given.Flag("both_ends")}
	d.declare = func(c engine.Call) []column { return b.declaredColumns(c, given) }
	d.load = func(c engine.Call, query *lua.LTable) contents {
		return contentsOf(c, call(c, given.Get("load"), query))
	}
	if given.Has("database") {
		d.database = given.Get("database")
	}
	catalogueOf(c).put(c, d)
	return nil
}

func (b binding) listTables(c engine.Call) bind.Results {
	return engine.Return(engine.List(c, catalogueOf(c).tables, func(d *definition) lua.LValue {
		return bind.Table(c, bind.Named("name", bind.String(d.name)), bind.Named("summary", bind.String(d.summary)))
	}))
}

func (b binding) listColumns(c engine.Call) bind.Results {
	known := catalogueOf(c)
	d := known.find(c.Text(1))
	if d == nil {
		c.Reject(noSuchTable(c.Text(1), known))
	}
	plain := slices.DeleteFunc(slices.Clone(d.columnsOf(c)), func(col column) bool { return col.isVariant })
	return engine.Return(engine.List(c, plain, func(col column) lua.LValue {
		return bind.Table(c,
			bind.Named("name", bind.String(col.name)),
			bind.Named("set", bind.String(col.set)),
			bind.Named("summary", bind.String(col.summary)))
	}))
}
