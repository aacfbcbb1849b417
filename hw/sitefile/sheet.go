package sitefile

import (
	"bytes"
	"encoding/csv"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// Row is one row of a spreadsheet, with its cells trimmed.
type Row struct {
	Line  int
	Cells []string
}

// Filled counts the cells that are not empty.
func (r Row) Filled() (count int) {
	for _, cell := range r.Cells {
		if cell != "" {
			count++
		}
	}
	return count
}

// ReadSheet reads the rows of a CSV file that are not empty. Which separator Excel writes depends on the locale.
func ReadSheet(file string) ([]Row, error) {
	data, err := Read(file)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		return nil, Errorf(file, 0, "this is a workbook: save its sheet as CSV")
	}
	text, err := Decode(file, data)
	if err != nil {
		return nil, err
	}
	if !utf8.ValidString(text) {
		text, _ = charmap.Windows1252.NewDecoder().String(text) // every byte has a meaning there
	}

	var best []Row
	bestScore := -1
	for _, separator := range ",;\t" {
		rows := splitRows(text, separator)
		if score := evenCells(rows); score > bestScore {
			best, bestScore = rows, score
		}
	}
	for _, row := range best {
		if slices.ContainsFunc(row.Cells, func(cell string) bool { return strings.Count(cell, "\n") > mostBreaks }) {
			return nil, Errorf(file, row.Line, "a cell runs on for many lines: is its closing quote missing?")
		}
	}
	return best, nil
}

// mostBreaks is more line breaks than a person puts into one cell.
const mostBreaks = 4

func splitRows(text string, separator rune) (rows []Row) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t'
	for {
		cells, err := reader.Read()
		if err == io.EOF { // with lazy quotes there is no other error
			return rows
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		line, _ := reader.FieldPos(0)
		if row := (Row{line, cells}); row.Filled() > 0 && !strings.HasPrefix(cells[0], "sep=") {
			rows = append(rows, row)
		}
	}
}

// evenCells counts the separators in the rows that have the commonest number of them.
func evenCells(rows []Row) (most int) {
	withWidth := map[int]int{}
	for _, row := range rows {
		withWidth[len(row.Cells)] += len(row.Cells) - 1
		most = max(most, withWidth[len(row.Cells)])
	}
	return most
}
