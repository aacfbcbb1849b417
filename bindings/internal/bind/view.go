package bind

import (
	"fmt"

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
func AllColumns(rows [][]string) string { return engine.Columns(rows, "  ") }
