// Package columns packs a value for each of many ports as JSON, so that a script need not make a table for each.
package columns

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
)

// Type declares Columns.
var Type = &engine.Type{
	Name: "Columns",
	Summary: "Values of many ports, packed for `html.data`. `tostring` gives the JSON: an object with a list for each name, " +
		"in the order of the ports. In a list, `[VALUE, N]` stands for N ports in a row with that value.",
}

// Columns is the JSON, in pieces.
type Columns struct{ Pieces []string }

// TypeName is "Columns".
func (*Columns) TypeName() string { return "Columns" }

func (c *Columns) String() string { return strings.Join(c.Pieces, "") }

// Join ends some columns, and gives them as one object.
func Join(all []*Column) *Columns {
	pieces := []string{"{"}
	for i, column := range all {
		if i > 0 {
			pieces = append(pieces, ",")
		}
		column.endRun()
		pieces = append(pieces, string(appendText(nil, column.Name))+":[")
		pieces = append(pieces, column.full...)
		pieces = append(pieces, string(bytes.TrimSuffix(column.open, []byte(","))), "]")
	}
	return &Columns{append(pieces, "}")}
}

type kind uint8

const (
	null kind = iota
	flag
	count
	measure
	text
)

// Cell is one value. The zero Cell is null.
type Cell struct {
	kind kind
	bits uint64
	text string // of a number, the reason why it is in doubt
}

// Flag makes a boolean.
func Flag(is bool) Cell {
	if is {
		return Cell{kind: flag, bits: 1}
	}
	return Cell{kind: flag}
}

// Count makes an exact number.
func Count(n uint64) Cell { return Cell{kind: count, bits: n} }

// Measure makes a number that is written with five digits.
func Measure(n float64) Cell {
	if math.IsNaN(n) || math.IsInf(n, 0) {
		return Cell{}
	}
	return Cell{kind: measure, bits: math.Float64bits(n)}
}

// Text makes a string, or null of "".
func Text(s string) Cell {
	if s == "" {
		return Cell{}
	}
	return Cell{kind: text, text: s}
}

// InDoubt makes a number the lower bound of a value that is in some state.
func (c Cell) InDoubt(state string) Cell {
	c.text = state
	return c
}

func appendText(b []byte, s string) []byte { return record.AppendJSON(b, record.Text("", s).Value) }

func (c Cell) appendTo(b []byte) []byte {
	if c.kind == text {
		return appendText(b, c.text)
	} else if c.text != "" {
		b = appendText(append(b, `{"state":`...), c.text)
		b = c.InDoubt("").appendTo(append(b, `,"least":`...))
		return append(b, '}')
	}

	switch c.kind {
	case flag:
		return strconv.AppendBool(b, c.bits == 1)
	case count:
		return strconv.AppendUint(b, c.bits, 10)
	case measure:
		return strconv.AppendFloat(b, math.Float64frombits(c.bits), 'g', 5, 64)
	default:
		return append(b, "null"...)
	}
}

// pieceSize bounds the buffer of a column, which would otherwise be copied each time that it grows.
const pieceSize = 32 << 10

// Column is one list, while it is being written.
type Column struct {
	Name string

	last    Cell
	repeats int
	full    []string
	open    []byte
}

// Add appends a value.
func (c *Column) Add(cell Cell) {
	if cell != c.last {
		c.endRun()
		c.last = cell
	}
	c.repeats++
}

func (c *Column) endRun() {
	if c.repeats == 0 {
		return
	}
	if len(c.open) >= pieceSize {
		c.full, c.open = append(c.full, string(c.open)), c.open[:0]
	}
	if c.repeats == 1 {
		c.open = append(c.last.appendTo(c.open), ',')
	} else {
		c.open = append(c.last.appendTo(append(c.open, '[')), ',')
		c.open = append(strconv.AppendInt(c.open, int64(c.repeats), 10), "],"...)
	}
	c.repeats = 0
}
