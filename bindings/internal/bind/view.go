package bind

import (
	"fmt"
	"strings"

	"github.com/ibtally/ibtally/engine"
)

// Columns lays rows out for the REPL, and cuts them short. Total is how many there are under the first.
func Columns(rows [][]string, total int) string {
	rows = rows[:min(len(rows), engine.MaxViewRows+1)]
	text := AllColumns(rows)
	if more := total - (len(rows) - 1); more > 0 {
		text += fmt.Sprintf("  ... %d more\n", more)
	}
	return text
}

// AllColumns lays out rows, however many there are.
func AllColumns(rows [][]string) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell))
		}
	}

	var text strings.Builder
	for _, row := range rows {
		line := ""
		for i, cell := range row {
			line += fmt.Sprintf("  %-*s", widths[i], cell)
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return text.String()
}
