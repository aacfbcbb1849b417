package record

import (
	"encoding/csv"
	"io"
	"strings"
)

// CSV gathers records of all types into one table. The header is fixed by the first Flush; fields that first appear
// after that go into a last column, "more", as JSON.
type CSV struct {
	columns []string
	index   map[string]int
	rows    [][]string
	fixed   bool
	only    string // the one type of record of a plain table
}

const moreColumn = "more"

func (c *CSV) column(name string) (at int, ok bool) {
	if c.index == nil {
		c.columns, c.index = []string{"type"}, map[string]int{"type": 0}
	}
	if at, ok = c.index[name]; !ok && !c.fixed {
		at, ok = len(c.columns), true
		c.columns, c.index[name] = append(c.columns, name), at
	}
	return at, ok
}

// Plain makes it a table of one type of record, with some columns first and none for the type.
// It has its header even with no rows.
func (c *CSV) Plain(kind string, columns []string) {
	if c.fixed || c.only != "" {
		return
	}
	*c = CSV{only: kind, index: map[string]int{}}
	c.AddColumns(columns)
}

// AddColumns puts some names in the header, unless that has been written.
func (c *CSV) AddColumns(names []string) {
	for _, name := range names {
		c.column(name)
	}
}

// IsPlain reports whether it is a table of one type of record.
func (c *CSV) IsPlain() bool { return c.only != "" }

// LeavesOut reports whether a type of record has no place in the table.
func (c *CSV) LeavesOut(kind string) bool { return c.only != "" && kind != c.only }

// Add takes a record. A sample's counters each get a column.
func (c *CSV) Add(r *Record) {
	if c.LeavesOut(r.Type) {
		return
	}
	var row []string
	var more []Field
	var put func(f Field)
	put = func(f Field) {
		if f.Kind == Counters {
			for _, item := range f.Items {
				if f.Name != CountersField {
					item.Name = f.Name + "." + item.Name
				}
				put(item)
			}
			return
		}
		at, ok := c.column(f.Name)
		if !ok {
			more = append(more, f)
			return
		}
		row = append(row, make([]string, max(at+1-len(row), 0))...)
		if row[at] = f.String(); f.Kind == String {
			row[at] = inert(f.Text)
		}
	}
	if c.only == "" {
		put(Text("type", r.Type))
	}
	for _, f := range r.Fields {
		put(f)
	}
	if more != nil {
		put(Field{moreColumn, Value{Kind: Object, Items: more}})
	}
	c.rows = append(c.rows, row)
}

// inert keeps a spreadsheet from taking text for a formula.
func inert(text string) string {
	text = Printable(text, false)
	if trimmed := strings.TrimSpace(text); trimmed != "" && strings.IndexByte("=+-@", trimmed[0]) >= 0 {
		return "'" + text
	}
	return text
}

// Flush writes the rows so far. Last says that no more will come.
func (c *CSV) Flush(to io.Writer, last bool) error {
	if len(c.rows) == 0 && (c.only == "" || c.fixed) {
		return nil
	}
	w := csv.NewWriter(to)
	if !c.fixed {
		if !last && c.only == "" {
			for _, name := range []string{"kind", "counter", "value", "message", moreColumn} {
				c.column(name)
			}
		}
		c.fixed = true
		header := make([]string, len(c.columns))
		for i, name := range c.columns {
			header[i] = inert(name)
		}
		c.rows = append([][]string{header}, c.rows...)
	}
	for _, row := range c.rows {
		if err := w.Write(append(row, make([]string, len(c.columns)-len(row))...)); err != nil {
			return err
		}
	}
	c.rows = nil
	w.Flush()
	return w.Error()
}
