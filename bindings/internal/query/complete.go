package query

import (
	"regexp"
	"slices"

	"github.com/ibtally/ibtally/engine"
)

var (
	beforeTable = regexp.MustCompile(`(?i)\b(?:from|join)\s+[\w.]*$`)
	wordBegun   = regexp.MustCompile(`\w$`)
	sqlWord     = regexp.MustCompile(`[\w.]+`)
)

// complete offers tables where one must stand, and otherwise the columns of those that the line names.
func complete(c engine.Call, line string) (words []string) {
	known := catalogueOf(c)
	if beforeTable.MatchString(line) {
		return known.names()
	}

	var named []*definition
	for _, word := range sqlWord.FindAllString(line, -1) {
		if d := known.find(word); d != nil {
			named = append(named, d)
		}
	}
	// The columns are typed before their table, so any of the fabric's or the host's may be meant.
	if named == nil {
		named = slices.DeleteFunc(slices.Clone(known.tables), func(d *definition) bool { return d.database != nil })
	}
	for _, d := range named {
		for _, col := range d.columnsOf(c) {
			if wordBegun.MatchString(line) || !col.isHidden {
				words = append(words, col.name)
			}
		}
	}
	return words
}
