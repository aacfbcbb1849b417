// Package sqlite declares the Lua module for SQLite databases.
package sqlite

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

const (
	withNotes = `local db = assert(sqlite.open(":memory:"))
db:run("CREATE TABLE notes (cable TEXT, what TEXT)")
`
)

var (
	sqlParam    = engine.P("sql", "string", "")
	valuesParam = engine.P("...", "any", "one for each `?`: nil, a boolean, a number or a string. One that is not UTF-8 is a BLOB")
	changed     = bind.Params{engine.P("changed", "integer|nil", "the rows that were added, changed or deleted"), bind.Failure}
)

// Module declares sqlite.
func Module(s *session.Session) *engine.Module {
	return &engine.Module{
		Name: "sqlite",
		Summary: "Keeps data in SQLite files, which the `sqlite3` program reads too. A failure of the storage is an Error of the kind " +
			"`damaged`, `full`, `busy`, `not-found` or `failed`. A mistake in the SQL raises, and so does a broken constraint.",
		Types: []*engine.Type{databaseType},
		Funcs: []engine.Func{{
			Name:    "open",
			Summary: "Opens a database until the script ends, and makes its file and folder if need be.",
			Params: bind.Params{
				engine.P("file", "string", "or `:memory:`"),
				engine.P("options?", "table", "",
					engine.P("read_only?", "boolean", "make nothing, and refuse changes"),
					engine.P("wait?", "number|string", "how long to wait for another process's lock; 5 s by default")),
			},
			Results: bind.Params{engine.P("database", "Database|nil", ""), bind.Failure},
			Trusted: true,
			Example: `print(sqlite.open("notes.db"))`,
			Run:     func(c engine.Call) bind.Results { return open(c, s) },
		}, {
			Name:    "list",
			Summary: "Lists the files of a folder whose names end in `.sqlite`. A folder that does not exist has none.",
			Params:  bind.Params{engine.P("folder", "string", "")},
			Results: bind.Params{engine.P("files", "string[]|nil", "their paths, in order"), bind.Failure},
			Trusted: true,
			Example: `print(#sqlite.list("."))`,
			Run:     list,
		}},
	}
}

var databaseType = &engine.Type{
	Name:    "Database",
	Summary: "An open SQLite database. A change is on the disk when its statement, or its transaction, has ended.",
	Methods: []engine.Func{{
		Name:    "run",
		Summary: "Runs a statement, or several if there are no values.",
		Params:  bind.Params{sqlParam, valuesParam},
		Results: changed,
		Trusted: true,
		Example: withNotes + `print(db:run("INSERT INTO notes VALUES (?, ?)", "leaf01/3", "reseated"))`,
		Run:     method((*database).run),
	}, {
		Name:    "rows",
		Summary: "Runs a statement, and gives its rows.",
		Params:  bind.Params{sqlParam, valuesParam},
		Results: bind.Params{
			engine.P("rows", "table[]|nil", "each by column name. NULL is nil, and an integer beyond 2^53 is a string"), bind.Failure},
		Trusted: true,
		Example: withNotes + `print(db:rows("SELECT count(*) AS notes FROM notes")[1].notes)`,
		Run:     method((*database).rows),
	}, {
		Name:    "run_each",
		Summary: "Runs a statement once for each list of values, in one transaction.",
		Params:  bind.Params{sqlParam, engine.P("lists", "table[]", "a value that a list lacks is NULL")},
		Results: changed,
		Trusted: true,
		Example: withNotes + `db:run_each("INSERT INTO notes VALUES (?, ?)", { { "leaf01/3", "cleaned" }, { "leaf01/4", "replaced" } })`,
		Run:     method((*database).runEach),
	}, {
		Name: "add_ports",
		Summary: "Runs a statement once for each cabled port that a sweep has read: for all of them, or for none. It binds the extra values, " +
			"the port's `NODE_GUID/NUMBER`, the sample's seconds (NULL for totals), and each counter (NULL unless its state is `ok`).",
		Params:  bind.Params{sqlParam, engine.P("sweep", "Sweep", ""), engine.P("counters", "string[]", ""), valuesParam},
		Results: bind.Params{engine.P("ports", "integer|nil", "how often it ran"), bind.Failure},
		Trusted: true,
		Example: `local db = assert(sqlite.open(":memory:"))
db:run("CREATE TABLE sent (time, port, seconds, words)")
print(db:add_ports("INSERT INTO sent VALUES (?, ?, ?, ?)", pma.sweep("all"), { "PortXmitData" }, clock.now()))`,
		Run: method((*database).addPorts),
	}, {
		Name: "fill_blob",
		Summary: "Writes bytes over a BLOB of the same size, such as one that `zeroblob` has made. " +
			"As a value of a statement, they would take three times their size in memory, until the database is closed.",
		Params: bind.Params{
			engine.P("table_name", "string", ""), engine.P("column", "string", ""), engine.P("rowid", "integer", ""), engine.P("bytes", "string", ""),
		},
		Results: bind.Params{engine.P("written", "boolean|nil", ""), bind.Failure},
		Trusted: true,
		Example: withNotes + `db:run("INSERT INTO notes VALUES ('leaf01/3', zeroblob(2))")
print(db:fill_blob("notes", "what", 1, "ok"))`,
		Run: method((*database).fillBlob),
	}, {
		Name: "transaction",
		Summary: "Calls a function, and keeps all of its changes or none. The first failure of the storage ends the function, " +
			"and is given as `err`. Any other error is raised again. One transaction cannot be inside another.",
		Params:  bind.Params{engine.P("work", "function", "")},
		Results: bind.Params{engine.P("kept", "boolean|nil", ""), bind.Failure},
		Trusted: true,
		Example: withNotes + "print(db:transaction(function()\n  db:run(\"DELETE FROM notes\")\nend))",
		Run:     method((*database).transaction),
	}, {
		Name:    "close",
		Summary: "Closes the database, if it is still open.",
		Trusted: true,
		Example: withNotes + "db:close()",
		Run: method(func(d *database, _ engine.Call) bind.Results {
			d.close()
			return nil
		}),
	}},
}

func list(c engine.Call) bind.Results {
	folder := c.Text(1)
	c.Uses(folder, engine.Reading)
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return c.Fail((&database{file: folder}).failure(err))
	}

	var files []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".sqlite" {
			files = append(files, filepath.Join(folder, entry.Name()))
		}
	}
	return engine.Return(engine.List(c, files, bind.String))
}

func method(run func(*database, engine.Call) bind.Results) func(engine.Call) bind.Results {
	return func(c engine.Call) bind.Results { return run(bind.Object[*database](c.Arg(1)), c) }
}

// argumentsFrom gives argument first and all after it, nils included.
func argumentsFrom(c engine.Call, first int) (values []lua.LValue) {
	for n := first; n <= c.L.GetTop(); n++ {
		values = append(values, c.Arg(n))
	}
	return values
}
