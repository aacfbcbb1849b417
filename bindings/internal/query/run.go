package query

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/sqlite"
	"github.com/ibtally/ibtally/engine"
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/stats"
	lua "github.com/yuin/gopher-lua"
)

// attachedAs is what a query calls the one database that a definition can bring.
const attachedAs = "memory"

// run is one query, in a database of its own that holds nothing else.
type run struct {
	engine.Call
	known  *catalogue
	conn   *sqlite3.Conn
	tables []*table
	// query is what the tables' Lua functions get.
	query      *lua.LTable
	isAttached bool
	isGuarded  bool
}

var optionNames = []string{"window", "since", "history", "hosts", "folder"}

// arguments parts the values from the options, which come last.
func arguments(c engine.Call) (values []lua.LValue, options *lua.LTable) {
	for n := 2; n <= c.L.GetTop(); n++ {
		values = append(values, c.Arg(n))
	}
	options, hasOptions := c.Arg(c.L.GetTop()).(*lua.LTable)
	if !hasOptions {
		return values, c.L.NewTable()
	}
	options.ForEach(func(key, _ lua.LValue) {
		if !slices.Contains(optionNames, key.String()) {
			c.Raise("unknown option %q%s", key.String(), engine.Suggest(key.String(), optionNames))
		}
	})
	return values[:len(values)-1], options
}

func (b binding) rows(c engine.Call) bind.Results {
	values, options := arguments(c)
	r := &run{Call: c, known: catalogueOf(c), query: bind.Table(c, bind.Named("options", options))}
	conn, err := sqlite.OpenScratch(c.Context())
	r.check(err)
	r.conn = conn
	defer func() { _ = conn.Close() }() // it holds nothing to keep
	r.check(stats.Register(conn))

	r.createTables(c.Text(1))
	r.check(conn.SetAuthorizer(r.authorize))
	statement := r.prepare(c.Text(1))
	defer func() { _ = statement.Close() }() // it would repeat the error of its run
	r.check(sqlite.BindAll(statement, values))

	r.noteJoined(c.Text(1))
	r.load()
	rows, integers, err := sqlite.ReadRows(c, statement)
	r.check(err)
	names := sqlite.ColumnNames(statement)
	for i, name := range names {
		if statement.ColumnDeclType(i) == numeric {
			integers = append(integers, name) // a count from 2^63 on is text in SQLite too
		}
	}
	rows.RawSetString("columns", engine.List(c, names, bind.String))
	rows.RawSetString("integers", engine.List(c, integers, bind.String))
	r.reportUnknown()
	return engine.Return(rows)
}

// check stops the script: for what has interrupted it, or else because the query is wrong.
func (r *run) check(err error) {
	r.Check(context.Cause(r.Context()))
	if err != nil {
		r.Reject(r.explain(err))
	}
}

// createTables makes those that the query may name.
func (r *run) createTables(sql string) {
	sql = strings.ToLower(sql)
	for _, d := range r.known.tables {
		if d.database == nil && strings.Contains(sql, strings.ToLower(d.name)) {
			t := &table{definition: d, columns: d.columnsOf(r.Call)}
			r.tables = append(r.tables, t)
			r.check(t.create(r.conn))
		}
	}
}

// authorize lets a query do nothing but read, and notes what it reads.
func (r *run) authorize(action sqlite3.AuthorizerActionCode, tableName, columnName, schema, _ string) sqlite3.AuthorizerReturnCode {
	switch {
	case action == sqlite3.AUTH_READ && schema != attachedAs:
		r.noteRead(tableName, columnName)
	case action == sqlite3.AUTH_READ, action == sqlite3.AUTH_SELECT, action == sqlite3.AUTH_FUNCTION, action == sqlite3.AUTH_RECURSIVE:
	case r.isGuarded:
		return sqlite3.AUTH_DENY
	}
	return sqlite3.AUTH_OK
}

func (r *run) noteRead(tableName, columnName string) {
	for _, t := range r.tables {
		if strings.EqualFold(t.name, tableName) {
			t.note(func(col *column) bool { return col.name == columnName })
		}
	}
}

var (
	usingList   = regexp.MustCompile(`(?i)\busing\s*\(([^)]*)\)`)
	naturalJoin = regexp.MustCompile(`(?i)\bnatural\b`)
)

// noteJoined notes the columns that tables are joined by, of which SQLite does not tell the authorizer.
func (r *run) noteJoined(sql string) {
	var names []string
	for _, match := range usingList.FindAllStringSubmatch(sql, -1) {
		for name := range strings.SplitSeq(match[1], ",") {
			names = append(names, strings.ToLower(strings.Trim(name, " \t\r\n\"`[]")))
		}
	}
	isNatural := naturalJoin.MatchString(sql)
	for _, t := range r.tables {
		t.note(func(col *column) bool {
			return isNatural && !col.isHidden || slices.Contains(names, strings.ToLower(col.name))
		})
	}
}

var (
	errNoQuery = errors.New("a query can only read: start it with select or with")

	missingTable  = regexp.MustCompile(`no such table: (\S+)`)
	missingColumn = regexp.MustCompile(`no such column: (?:\w+\.)?(\w+)$`)
)

func (r *run) prepare(sql string) *sqlite3.Stmt {
	r.isGuarded = true
	statement, rest, err := r.conn.Prepare(sql)
	if d := r.tableOfDatabase(err); d != nil && !r.isAttached {
		r.attach(d)
		return r.prepare(sql)
	}
	r.check(err)

	switch {
	case statement == nil || !statement.ReadOnly():
		err = errNoQuery
	case sqlite.HasStatement(r.conn, rest):
		err = errors.New("give one query at a time")
	}
	if err != nil {
		_ = statement.Close() // it has not run
		r.Reject(err)
	}
	return statement
}

// tableOfDatabase gives the table that SQLite has missed, if a database has it.
func (r *run) tableOfDatabase(err error) *definition {
	match := missingTable.FindStringSubmatch(fmt.Sprint(err))
	if match == nil {
		return nil
	}
	for _, name := range []string{match[1], strings.TrimPrefix(match[1], attachedAs+".")} {
		if d := r.known.find(name); d != nil && d.database != nil {
			return d
		}
	}
	return nil
}

func (r *run) attach(d *definition) {
	database := call(r.Call, d.database, r.query)
	r.isGuarded, r.isAttached = false, true
	r.check(sqlite.Attach(r.conn, database, attachedAs))
}

// load has the tables read, and fills the columns that the query names.
func (r *run) load() {
	r.tables = slices.DeleteFunc(r.tables, func(t *table) bool { return !t.isRead })
	wanted := r.L.NewTable()
	for _, t := range r.tables {
		wanted.RawSetString(t.name, r.wishesOf(t))
	}
	r.query.RawSetString("wanted", wanted)

	for _, t := range r.tables {
		held := t.load(r.Call, r.query)
		t.rows, t.cells = len(held.items), make([]*cells, len(t.columns))
		for _, i := range t.named {
			if col := &t.columns[i]; col.from != nil {
				t.cells[i] = fillOwn(r.Call, col, held.items)
			} else {
				t.cells[i] = fillFromSamples(col, &held, t.bothEnds)
			}
		}
	}
}

func (r *run) wishesOf(t *table) *lua.LTable {
	var sets []string
	window, counters := false, false
	for _, i := range t.named {
		col := &t.columns[i]
		if col.set != "" && !slices.Contains(sets, col.set) {
			sets = append(sets, col.set)
		}
		window, counters = window || col.needsWindow(), counters || col.from == nil
	}
	return bind.Table(r.Call,
		bind.Named("sets", engine.List(r.Call, sets, bind.String)),
		bind.Named("counters", lua.LBool(counters)),
		bind.Named("window", lua.LBool(window)))
}

func (r *run) reportUnknown() {
	for _, t := range r.tables {
		for _, i := range t.named {
			t.cells[i].report(r.Call, t.name)
		}
	}
}

func noSuchTable(name string, known *catalogue) error {
	return fmt.Errorf("there is no table %s%s. `ibtally sql --tables` lists them", name,
		strings.TrimSuffix(engine.Suggest(name, known.names()), "?"))
}

// explain adds the next step to an error of SQLite's.
func (r *run) explain(err error) error {
	message := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "sqlite3: "), "SQL logic error: ")
	if errors.Is(err, sqlite3.AUTH) || strings.HasSuffix(message, "may not be modified") {
		return errNoQuery
	}
	if match := missingTable.FindStringSubmatch(message); match != nil {
		return noSuchTable(match[1], r.known)
	}
	match := missingColumn.FindStringSubmatch(message)
	if match == nil {
		return fmt.Errorf("in the query: %s", message)
	}

	var names []string
	for _, t := range r.tables {
		for _, col := range t.columns {
			names = append(names, col.name)
		}
	}
	return fmt.Errorf("there is no column %s%s. `ibtally sql --columns TABLE` lists them, and text goes in 'single quotes'",
		match[1], strings.TrimSuffix(engine.Suggest(match[1], names), "?"))
}
