package term

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
)

const (
	usualWidth    = 80
	narrowestPlot = 20
	widestPlot    = 1000
	barGap        = "  "
)

func bars(c engine.Call) bind.Results {
	return engine.Return(bind.String(seriesOf(c).draw(c)))
}

// draw writes the labels and the numbers as a table, with a bar after each row.
func (s series) draw(c engine.Call) string {
	numbers := s.numbers(c)
	if len(numbers) == 0 {
		return "no values"
	}
	for i, n := range numbers {
		if math.IsNaN(n) {
			s.values.Cells[i] = record.Value{}
		}
	}
	width := bind.Within(c, c.Options(2), "width", cmp.Or(c.TerminalWidth(), usualWidth), narrowestPlot, widestPlot)
	grid := engine.Grid{Columns: append(slices.Clone(s.labels), s.values), Rows: len(numbers)}
	lines := strings.Split(grid.Text(width*3/4), "\n")

	rows, used := lines[1:len(numbers)+1], 0
	for _, row := range rows {
		used = max(used, engine.Width(row))
	}
	low, high := rangeOf(numbers)
	low, high = min(low, 0), max(high, 0)
	perUnit := float64(max(width-used-len(barGap)-1, 1)) / (high - low)
	for i, n := range numbers {
		if n != 0 && !math.IsNaN(n) {
			rows[i] = engine.Pad(rows[i], used) + barGap + bar(-low*perUnit, n*perUnit)
		}
	}
	if lines[0] == "" {
		lines = lines[1:] // plain numbers have no headings
	}
	return strings.Join(lines, "\n")
}

// bar draws a length from the column of 0: to the left if it is negative. The shortest is still seen.
func bar(origin, length float64) string {
	const full = "█"
	eighths := []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}
	start := int(math.Ceil(origin))
	if length < 0 {
		cells := min(max(int(math.Round(-length)), 1), start)
		return strings.Repeat(" ", start-cells) + strings.Repeat(full, cells)
	}
	steps := max(int(math.Round(length*float64(len(eighths)))), 1)
	return strings.Repeat(" ", start) + strings.Repeat(full, steps/len(eighths)) + eighths[steps%len(eighths)]
}
