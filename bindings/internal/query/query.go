// Package query declares the Lua module sql, which answers questions about tables that are read only when they are named.
//
// What the standard tables are, and how they are read, is Lua. Here their rows meet SQLite, as virtual tables.
package query

import (
	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
)

var (
	nameParam = engine.P("name", "string", "letters, digits and _; it replaces a table of that name")

	optionsParam = engine.P("...", "any", "a value for each `?`, and last perhaps a table of options: "+
		"`window` (5s) or `since`, which rises and rates cover; `hosts`, a list to narrow the fabric to; and the watcher's `folder`")

	definitionParam = engine.P("definition", "table", "",
		engine.P("summary?", "string", "what one row is"),
		engine.P("columns?", "table[]|function", "each has a `name`, a `summary`, an SQL `type`, and in `from` a path into an item, "+
			"such as node.label, or a function that gets it. A function in place of the list gives it when it is needed"),
		engine.P("of?", "string", "the type of the items, such as Port, whose plain fields are columns too"),
		engine.P("sets?", "table", "sets whose fields are columns"),
		engine.P("counters?", "string[]", "further counters that are"),
		engine.P("both_ends?", "boolean", "an item stands for its cable, and has the higher value of the two ends"),
		engine.P("load?", "function", "gets the query, which has its `options`, and in `wanted` for each table the `sets` that it "+
			"names, and whether it names any `counters` and needs a `window`. It gives a table of `items`, `totals` and `delta`. "+
			"The last two are sweeps, or else have a list of samples for each item"),
		engine.P("database?", "function", "in place of `load`: gets the query, and gives the open Database that has this table"))
)

// Module declares sql. The fields of the other modules' types become columns.
func Module(others []*engine.Module) *engine.Module {
	b := binding{types: map[string]*engine.Type{}}
	for _, m := range others {
		for _, t := range m.Types {
			b.types[t.Name] = t
		}
	}
	return &engine.Module{
		Name: "sql",
		Summary: "Asks the fabric, this host and the memory in SQL. A query reads only what it names, changes nothing, and opens no file. " +
			"What is not known is NULL.",
		CompleteQuery: complete,
		Funcs: []engine.Func{{
			Name:    "rows",
			Summary: "Runs one query.",
			Params:  bind.Params{engine.P("query", "string", ""), optionsParam},
			Results: bind.Params{engine.P("rows", "table[]", "each by column name, and those names in `rows.columns`. "+
				"NULL is nil, and an integer beyond 2^53 is a string, in a column that `rows.integers` names")},
			Example: `for _, row in ipairs(sql.rows("select label, speed from ports where node = ? limit 3", "leaf01")) do
  print(row.label, row.speed)
end`,
			Run: b.rows,
		}, {
			Name:    "add",
			Summary: "Makes a table of some records, or of the ports of a sweep. A delta's counters end in `_rise` and `_rate`.",
			Params:  bind.Params{nameParam, engine.P("rows", "table[]|Sweep", "")},
			Example: `sql.add("racks", { { host = "gpu001", rack = "A1" } })
print(sql.rows("select rack, peer from racks join ports using (host)")[1].peer)`,
			Run: b.add,
		}, {
			Name:    "define",
			Summary: "Makes a table that is read anew for each query that names it, as the standard ones are.",
			Params:  bind.Params{nameParam, definitionParam},
			Example: `sql.define("switches", { of = "Node", load = function()
  return { items = fabric.discover():nodes { type = "switch" } }
end })
print(sql.rows("select count(*) as switches from switches")[1].switches)`,
			Run: b.define,
		}, {
			Name:    "tables",
			Summary: "Lists the tables.",
			Results: bind.Params{engine.P("tables", "table[]", "each has a `name` and a `summary`")},
			Example: `print(#sql.tables())`,
			Run:     b.listTables,
		}, {
			Name:    "columns",
			Summary: "Lists the columns of a table, without the endings that a counter can have.",
			Params:  bind.Params{engine.P("name", "string", "")},
			Results: bind.Params{engine.P("columns", "table[]", "each has a `name`, a `set` and a `summary`, which may be empty")},
			Example: `print(sql.columns("ports")[1].name)`,
			Run:     b.listColumns,
		}},
	}
}

type binding struct{ types map[string]*engine.Type }
