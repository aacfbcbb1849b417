package engine

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/engine/record"
)

const (
	columnGap = "  "
	// narrowest is how far text is shortened to make room. A GUID and most labels stay whole.
	narrowest   = 20
	unknownMark = "?"

	// maxExact is the greatest integer up to which a Lua number holds them all.
	maxExact = 1 << 53

	// The significant digits of a fraction.
	terminalDigits = 4
	pipeDigits     = 6
)

// Grid is values in named columns, for people to read. A Null is a value that is not known, and its Text may say why.
type Grid struct {
	Columns []*Column
	Rows    int
}

// Column has one cell for each row of its grid.
type Column struct {
	Name  string
	Cells []record.Value
}

// Column finds a column, or adds one in which nothing is known.
func (g *Grid) Column(name string) *Column {
	if i := slices.IndexFunc(g.Columns, func(c *Column) bool { return c.Name == name }); i >= 0 {
		return g.Columns[i]
	}
	g.Columns = append(g.Columns, &Column{name, make([]record.Value, g.Rows)})
	return g.Columns[len(g.Columns)-1]
}

// Add appends a row. A field with a new name starts a column.
func (g *Grid) Add(fields ...record.Field) {
	for _, column := range g.Columns {
		column.Cells = append(column.Cells, record.Value{})
	}
	g.Rows++
	for _, f := range fields {
		g.Column(f.Name).Cells[g.Rows-1] = f.Value
	}
}

// Text lays the grid out under its headings. It fits a terminal of some width, and names the columns that it has no
// room for. With a width of 0, it shortens and leaves out nothing.
func (g *Grid) Text(width int) string {
	digits := terminalDigits
	if width == 0 {
		digits = pipeDigits
	}
	shown := make([]*textColumn, len(g.Columns))
	for i, column := range g.Columns {
		shown[i] = column.text(digits)
	}
	var notes []string
	if width > 0 {
		shown, notes = fitColumns(shown, width)
	}

	lines := make([]string, g.Rows+1)
	cells := make([]string, len(shown))
	for row := range lines {
		for i, column := range shown {
			cells[i] = column.cell(row)
		}
		lines[row] = strings.TrimRight(strings.Join(cells, columnGap), " ")
	}
	return strings.Join(append(lines, notes...), "\n")
}

// textColumn is a column as it is written.
type textColumn struct {
	lines   []string // the heading, and then the cells
	width   int
	least   int // what it can be shortened to
	isRight bool
}

func (c *Column) text(digits int) *textColumn {
	column := &textColumn{lines: []string{oneLine(c.Name)}}
	numberWidth, hasText := 0, false
	for _, cell := range c.Cells {
		text := cellText(cell, digits)
		column.lines = append(column.lines, text)
		if cell.IsNumeric() {
			numberWidth = max(numberWidth, len(text))
		} else if cell.Kind != record.Null {
			hasText = true
		}
	}
	column.isRight = numberWidth > 0 && !hasText

	for i, cell := range c.Cells {
		if cell.IsNumeric() && hasText {
			column.lines[i+1] = padLeft(column.lines[i+1], numberWidth)
		}
	}
	for _, line := range column.lines {
		column.width = max(column.width, Width(line))
	}
	column.least = max(min(column.width, narrowest), numberWidth)
	return column
}

func (c *textColumn) cell(row int) string {
	text := shorten(c.lines[row], c.width)
	if c.isRight {
		return padLeft(text, c.width)
	}
	return Pad(text, c.width)
}

// isAll reports whether a column has several cells, and all of them read the same.
func (c *textColumn) isAll(text string) bool {
	cells := c.lines[1:]
	return len(cells) > 1 && !slices.ContainsFunc(cells, func(cell string) bool { return cell != text })
}

// fitColumns leaves out columns until the rest fit, and says which. Those that a note can stand for go first.
func fitColumns(columns []*textColumn, width int) (shown []*textColumn, notes []string) {
	var zero, unknown, others []string
	shown = columns
	for i := len(shown) - 1; i > 0 && leastWidth(columns) > width; i-- {
		switch column := shown[i]; {
		case column.isAll("0"):
			zero = append(zero, column.lines[0])
		case column.isAll(unknownMark):
			unknown = append(unknown, column.lines[0])
		default:
			continue
		}
		shown = slices.Concat(shown[:i], shown[i+1:])
	}
	for len(shown) > 1 && leastWidth(shown) > width {
		others = append(others, shown[len(shown)-1].lines[0])
		shown = shown[:len(shown)-1]
	}
	widen(shown, width-leastWidth(shown))

	note := func(start string, names []string) {
		if len(names) > 0 {
			slices.Reverse(names)
			notes = append(notes, Wrap(start+strings.Join(names, ", "), width, len(columnGap), names...))
		}
	}
	note("No room for: ", others)
	note("0 in the rows above: ", zero)
	note("Not known in the rows above: ", unknown)
	return shown, notes
}

func leastWidth(columns []*textColumn) int {
	width := len(columnGap) * (len(columns) - 1)
	for _, column := range columns {
		width += column.least
	}
	return width
}

// widen gives each column its least width, and shares the spare room evenly among those that want more.
func widen(columns []*textColumn, spare int) {
	wanted := make([]int, len(columns))
	for i, column := range columns {
		wanted[i], column.width = column.width, column.least
	}
	for grown := true; grown; {
		grown = false
		for i, column := range columns {
			if spare > 0 && column.width < wanted[i] {
				column.width++
				spare--
				grown = true
			}
		}
	}
}

// shorten takes the end off a sentence, and the middle out of a name.
func shorten(text string, width int) string {
	const mostSpacesInName = 2
	switch {
	case Width(text) <= width:
		return text
	case strings.Count(text, " ") > mostSpacesInName:
		return Cut(text, width-Width(ellipsis)) + ellipsis
	}
	return Fit(text, width)
}

func padLeft(text string, width int) string {
	return strings.Repeat(" ", max(width-Width(text), 0)) + text
}

var lineBreaks = strings.NewReplacer("\n", " ", "\t", " ")

func oneLine(text string) string { return lineBreaks.Replace(record.Printable(text, false)) }

// cellText writes a value on one line. A fraction is rounded to some significant digits, and a whole number never.
func cellText(v record.Value, digits int) string {
	switch {
	case v.Kind == record.Number:
		return shortNumber(v.Float(), digits)
	case v.Kind != record.Null:
		return oneLine(v.String())
	case v.Text != "":
		return v.Text
	}
	return unknownMark
}

func shortNumber(n float64, digits int) string {
	switch size := math.Abs(n); {
	case math.IsNaN(n):
		return unknownMark
	case n == 0:
		return "0"
	case size <= maxExact && (n == math.Trunc(n) || size >= math.Pow10(digits-1)):
		return strconv.FormatFloat(n, 'f', 0, 64)
	}
	return strconv.FormatFloat(n, 'g', digits, 64)
}
