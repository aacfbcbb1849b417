package query

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// table is a definition in one query. SQLite sees it as a virtual table.
type table struct {
	*definition
	columns []column
	isRead  bool
	named   []int    // the columns that the query names
	cells   []*cells // beside columns
	rows    int
}

func (t *table) note(isNamed func(*column) bool) {
	for i := range t.columns {
		if isNamed(&t.columns[i]) && !slices.Contains(t.named, i) {
			t.named = append(t.named, i)
		}
	}
}

func (t *table) cellsOf(i int) (*cells, error) {
	if t.cells[i] == nil {
		return nil, fmt.Errorf("%s.%s was not read: write the join with ON", t.name, t.columns[i].name)
	}
	return t.cells[i], nil
}

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// create makes the table in a database.
func (t *table) create(conn *sqlite3.Conn) error {
	declared := make([]string, len(t.columns))
	for i, col := range t.columns {
		declared[i] = quoted(col.name) + " " + col.sqlType
		if col.isHidden {
			declared[i] += " HIDDEN"
		}
	}
	connect := func(conn *sqlite3.Conn, _, _, _ string, _ ...string) (*table, error) {
		return t, conn.DeclareVTab("CREATE TABLE x (" + strings.Join(declared, ", ") + ")")
	}
	//nolint:staticcheck // the method that replaces it needs Go 1.27
	if err := sqlite3.CreateModule(conn, "rows_of_"+t.name, connect, connect); err != nil {
		return err
	}
	return conn.Exec(fmt.Sprintf("CREATE VIRTUAL TABLE %s USING rows_of_%s", quoted(t.name), t.name))
}

func isConstant(plan *sqlite3.IndexInfo, constraint int) bool {
	_, err := plan.RHSValue(constraint)
	return err == nil
}

// BestIndex offers two things that SQLite would do slowly: finding the rows with one value, as a join does for each
// row of the other table, and bringing the rows of a group together.
func (t *table) BestIndex(plan *sqlite3.IndexInfo) error {
	const wholeTable, oneValue, byGroups = 1e5, 1e2, 1
	t.isRead = true
	plan.EstimatedCost, plan.EstimatedRows = wholeTable, wholeTable
	for i, constraint := range plan.Constraint {
		isEquality := constraint.Usable && constraint.Op == sqlite3.INDEX_CONSTRAINT_EQ && constraint.Column >= 0
		// A constant is tested in one pass anyway. In its own order, SQLite uses fewer values that may be unknown.
		if isEquality && !isConstant(plan, i) {
			plan.ConstraintUsage[i].ArgvIndex = 1
			plan.IdxNum = constraint.Column + 1
			plan.EstimatedCost, plan.EstimatedRows = oneValue, oneValue
			return nil
		}
	}

	isOfRowID := func(order sqlite3.IndexOrderBy) bool { return order.Column < 0 }
	if len(plan.OrderBy) > 0 && plan.Distinct() == byGroups && !slices.ContainsFunc(plan.OrderBy, isOfRowID) {
		for _, order := range plan.OrderBy {
			plan.IdxStr += fmt.Sprint(order.Column, " ")
		}
		plan.OrderByConsumed = true
	}
	return nil
}

// Open starts a pass over the table.
func (t *table) Open() (sqlite3.VTabCursor, error) { return &cursor{table: t}, nil }

// grouped orders rows by one column, and keeps their order among those of one value.
func grouped(rows []int32, values []value) []int32 {
	var keys []value
	rowsOf := map[value][]int32{}
	for _, row := range rows {
		key := values[row].canonical()
		if rowsOf[key] == nil {
			keys = append(keys, key)
		}
		rowsOf[key] = append(rowsOf[key], row)
	}
	slices.SortFunc(keys, compare)
	rows = rows[:0]
	for _, key := range keys {
		rows = append(rows, rowsOf[key]...)
	}
	return rows
}

type cursor struct {
	*table
	left []int32 // the present row, and those after it
}

// Filter carries out a plan of BestIndex.
func (r *cursor) Filter(equalColumn int, groupColumns string, arguments ...sqlite3.Value) error {
	if equalColumn > 0 {
		filled, err := r.cellsOf(equalColumn - 1)
		if err == nil {
			r.left = filled.having(fromSQLite(arguments[0]))
		}
		return err
	}

	r.left = make([]int32, r.rows)
	for row := range r.left {
		r.left[row] = int32(row)
	}
	for _, number := range slices.Backward(strings.Fields(groupColumns)) {
		i, _ := strconv.Atoi(number) // BestIndex has written it
		filled, err := r.cellsOf(i)
		if err != nil {
			return err
		}
		r.left = grouped(r.left, filled.values)
	}
	return nil
}

func (r *cursor) Next() error {
	r.left = r.left[1:]
	return nil
}

func (r *cursor) EOF() bool { return len(r.left) == 0 }

func (r *cursor) RowID() (int64, error) { return int64(r.left[0]), nil }

func (r *cursor) Column(to sqlite3.Context, i int) error {
	filled, err := r.cellsOf(i)
	if err == nil {
		filled.use(int(r.left[0])).result(to)
	}
	return err
}
