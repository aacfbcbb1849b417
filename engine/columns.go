package engine

import (
	"regexp"
	"strings"

	"github.com/ibtally/ibtally/engine/record"
	"github.com/mattn/go-runewidth"
)

// Width counts the columns that text takes on a terminal.
func Width(text string) int { return runewidth.StringWidth(text) }

// Pad adds spaces to text until it takes at least so many columns.
func Pad(text string, columns int) string { return runewidth.FillRight(text, columns) }

// Cut gives the longest start of text that fits in so many columns.
func Cut(text string, columns int) string { return runewidth.Truncate(text, columns, "") }

const ellipsis = "…"

// nameEnding matches what tells a name from those like it: its number, the end of its GUID, and its port.
var nameEnding = regexp.MustCompile(`\d*(#[[:xdigit:]]+)?(/\d+)*$`)

// Fit makes a name take exactly so many columns. One that is too long loses its middle, and its start before its end.
func Fit(name string, columns int) string {
	if width := Width(name); width > columns {
		room := max(columns-Width(ellipsis), 0)
		spare := max(room-Width(nameEnding.FindString(name)), 0)
		head := Cut(name, min(room/3, spare))
		tail := runewidth.TruncateLeft(name, width-(room-Width(head)), "")
		name = head + ellipsis + tail
	}
	return Pad(name, columns)
}

// progressLine makes a status fit one line of a terminal, since a line that wraps cannot be erased.
func progressLine(status string) string {
	const width = 70
	line := strings.ReplaceAll(record.Printable(status, false), "\n", " ")
	return Cut(line, width)
}
