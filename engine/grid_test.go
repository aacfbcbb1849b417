package engine

import (
	"math"
	"strings"
	"testing"

	"github.com/ibtally/ibtally/engine/record"
)

func TestGridWritesValues(t *testing.T) {
	var grid Grid
	grid.Add(record.Text("name", wideWord), record.Integer("total", math.MaxUint64), record.Float("rate", 1.23456789e-7))
	grid.Add(record.Text("name", "a\n\x1bb"), record.Float("total", 1<<53), record.Float("rate", 123456.789))
	grid.Add(record.Text("name", "c"), record.Float("rate", math.NaN()))
	want := `name                 total       rate
機房  18446744073709551615  1.235e-07
a  b      9007199254740992     123457
c                        ?          ?`
	if got := grid.Text(80); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func wideGrid() *Grid {
	grid := new(Grid)
	for row := range uint64(2) {
		grid.Add(
			record.Text("port", "storage-leaf-in-the-east-room-0123/17"),
			record.Integer("quiet", 0),
			record.Text("advice", "reseat both ends of the cable, and then clean them"),
			record.Field{Name: "missing"},
			record.Integer("total", math.MaxUint64-row),
			record.Integer("last", row))
	}
	return grid
}

func TestGridFitsATerminal(t *testing.T) {
	want := `port                   advice                                total
storag…t-room-0123/17  reseat both ends of …  18446744073709551615
storag…t-room-0123/17  reseat both ends of …  18446744073709551614
No room for: last
0 in the rows above: quiet
Not known in the rows above: missing`
	if got := wideGrid().Text(66); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestGridLosesNoColumnAndCutsNoNumberAtAnyWidth(t *testing.T) {
	grid := wideGrid()
	for width := narrowest; width < 150; width++ {
		text := grid.Text(width)
		for line := range strings.SplitSeq(text, "\n") {
			if Width(line) > width {
				t.Errorf("%q is wider than %d", line, width)
			}
		}
		for _, column := range grid.Columns {
			if !strings.Contains(text, column.Name) {
				t.Errorf("width %d loses %s:\n%s", width, column.Name, text)
			}
		}
		heading, _, _ := strings.Cut(text, "\n")
		if strings.Contains(heading, "total") != strings.Contains(text, "18446744073709551614") {
			t.Errorf("width %d cuts a number:\n%s", width, text)
		}
	}
	if whole := grid.Text(0); whole != grid.Text(150) || strings.Contains(whole, ellipsis) {
		t.Errorf("a pipe gets\n%s", whole)
	}
}
