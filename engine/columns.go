package engine

import (
	"strings"

	"github.com/ibtally/ibtally/engine/record"
	"github.com/mattn/go-runewidth"
)

// Columns lays rows of equal length out two spaces apart, by the width that their cells take on a terminal.
func Columns(rows [][]string, indent string) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], runewidth.StringWidth(cell))
		}
	}

	var text strings.Builder
	for _, row := range rows {
		line := indent
		for i, cell := range row {
			line += runewidth.FillRight(cell, widths[i]) + "  "
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return text.String()
}

// progressLine makes a status fit one line of a terminal, since a line that wraps cannot be erased.
func progressLine(status string) string {
	const width = 70
	line := strings.ReplaceAll(record.Printable(status, false), "\n", " ")
	return runewidth.Truncate(line, width, "")
}
