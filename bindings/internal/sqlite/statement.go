package sqlite

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ncruces/go-sqlite3"
	lua "github.com/yuin/gopher-lua"
)

const (
	// maxStatements bounds the cache, for a script that writes its values into the SQL.
	maxStatements = 200
	// maxExact is the greatest integer up to which a Lua number holds them all.
	maxExact = 1 << 53
)

var errSeveral = mistakef("give one statement: only `run` takes several, and then no values")

// prepare gives the compiled form of a single statement.
func (d *database) prepare(sql string) (*sqlite3.Stmt, error) {
	if statement := d.statements[sql]; statement != nil {
		return statement, nil
	}
	statement, rest, err := d.conn.Prepare(sql)
	if err != nil {
		return nil, err
	}
	if statement == nil {
		return nil, mistakef("the SQL has no statement")
	}
	if HasStatement(d.conn, rest) {
		_ = statement.Close() // it has not run
		return nil, errSeveral
	}
	if d.statements == nil || len(d.statements) >= maxStatements {
		d.forgetStatements()
	}
	d.statements[sql] = statement
	return statement, nil
}

// HasStatement reports whether some SQL is more than spaces and comments.
func HasStatement(conn *sqlite3.Conn, sql string) bool {
	statement, _, err := conn.Prepare(sql)
	_ = statement.Close() // it has not run
	return statement != nil || err != nil
}

func (d *database) forgetStatements() {
	for _, statement := range d.statements {
		_ = statement.Close() // it would repeat the error of its last run
	}
	d.statements = map[string]*sqlite3.Stmt{}
}

func needValues(statement *sqlite3.Stmt, given int) error {
	if wanted := statement.BindCount(); given != wanted {
		return mistakef("the statement takes %d values, and got %d", wanted, given)
	}
	return nil
}

// BindAll gives a statement exactly the values that it takes.
func BindAll(statement *sqlite3.Stmt, values []lua.LValue) error {
	if err := needValues(statement, len(values)); err != nil {
		return err
	}
	return bindFirst(statement, values)
}

func bindFirst(statement *sqlite3.Stmt, values []lua.LValue) error {
	for i, value := range values {
		if err := bindValue(statement, i+1, value); err != nil {
			return err
		}
	}
	return nil
}

func bindValue(statement *sqlite3.Stmt, place int, value lua.LValue) error {
	switch value := value.(type) {
	case *lua.LNilType:
		return statement.BindNull(place)
	case lua.LBool:
		return statement.BindBool(place, bool(value))
	case lua.LNumber:
		number := float64(value)
		if number == math.Trunc(number) && math.Abs(number) <= maxExact {
			return statement.BindInt64(place, int64(number))
		}
		return statement.BindFloat(place, number)
	case lua.LString:
		if utf8.ValidString(string(value)) {
			return statement.BindText(place, string(value))
		}
		return statement.BindBlob(place, []byte(value))
	}
	return mistakef("value %d must be nil, a boolean, a number or a string, not a %s", place, value.Type())
}

func column(statement *sqlite3.Stmt, i int) lua.LValue {
	switch statement.ColumnType(i) {
	case sqlite3.NULL:
		return lua.LNil
	case sqlite3.FLOAT:
		return lua.LNumber(statement.ColumnFloat(i))
	case sqlite3.INTEGER:
		number := statement.ColumnInt64(i)
		if number > maxExact || number < -maxExact {
			return lua.LString(strconv.FormatInt(number, 10))
		}
		return lua.LNumber(number)
	default:
		return lua.LString(statement.ColumnRawBlob(i))
	}
}

// changing answers with the number of rows that some work has changed.
func (d *database) changing(c engine.Call, work func() error) bind.Results {
	return d.answer(c, func() (lua.LValue, error) {
		before := d.conn.TotalChanges()
		err := work()
		return lua.LNumber(d.conn.TotalChanges() - before), err
	})
}

func (d *database) run(c engine.Call) bind.Results {
	sql, values := c.Text(2), argumentsFrom(c, 3)
	return d.changing(c, func() error {
		statement, err := d.prepare(sql)
		if errors.Is(err, errSeveral) && len(values) == 0 {
			return d.conn.Exec(sql)
		}
		if err != nil {
			return err
		}
		if err := BindAll(statement, values); err != nil {
			return err
		}
		return statement.Exec()
	})
}

func (d *database) rows(c engine.Call) bind.Results {
	return d.answer(c, func() (lua.LValue, error) {
		statement, err := d.prepare(c.Text(2))
		if err != nil {
			return nil, err
		}
		if err := BindAll(statement, argumentsFrom(c, 3)); err != nil {
			return nil, err
		}
		rows, _, err := ReadRows(c, statement)
		return rows, err
	})
}

// ReadRows runs a statement, and gives its rows as Lua tables. It also names the columns in which an integer became a string.
func ReadRows(c engine.Call, statement *sqlite3.Stmt) (rows *lua.LTable, integers []string, err error) {
	rows = c.L.NewTable()
	var names []string
	for statement.Step() {
		// The first step compiles the statement again if the schema has changed, and its columns may change with that.
		if names == nil {
			names = ColumnNames(statement)
		}
		row := c.L.CreateTable(0, len(names))
		for i, name := range names {
			value := column(statement, i)
			row.RawSetString(name, value)
			if value.Type() == lua.LTString && statement.ColumnType(i) == sqlite3.INTEGER && !slices.Contains(integers, name) {
				integers = append(integers, name)
			}
		}
		rows.Append(row)
	}
	return rows, integers, cmp.Or(statement.Err(), statement.Reset())
}

// ColumnNames names the columns of a result. A name that comes again gets a number, so that no value is lost.
func ColumnNames(statement *sqlite3.Stmt) []string {
	names := make([]string, statement.ColumnCount())
	for i := range names {
		names[i] = statement.ColumnName(i)
		for number := 2; slices.Contains(names[:i], names[i]); number++ {
			names[i] = statement.ColumnName(i) + "_" + strconv.Itoa(number)
		}
	}
	return names
}

func (d *database) runEach(c engine.Call) bind.Results {
	return d.changing(c, func() error {
		statement, err := d.prepare(c.Text(2))
		if err != nil {
			return err
		}
		return d.atomically(func() error { return runLists(statement, engine.Items(c.Arg(3))) })
	})
}

func runLists(statement *sqlite3.Stmt, lists []lua.LValue) error {
	values := make([]lua.LValue, statement.BindCount())
	for number, item := range lists {
		list, isList := item.(*lua.LTable)
		if !isList || list.MaxN() > len(values) {
			return mistakef("item %d must be a list of at most %d values", number+1, len(values))
		}
		for i := range values {
			values[i] = list.RawGetInt(i + 1)
		}
		if err := bindFirst(statement, values); err != nil {
			return err
		}
		if err := statement.Exec(); err != nil {
			return err
		}
	}
	return nil
}
