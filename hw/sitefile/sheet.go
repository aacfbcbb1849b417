package sitefile

import (
	"encoding/csv"
	"io"
	"math"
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

// Sheet is one table. That of a CSV file has no name.
type Sheet struct {
	Name string
	Rows []Row // those that are not empty
}

// ReadSheets reads a CSV file, which gives one sheet, or a workbook, which gives those that are neither hidden nor empty.
func ReadSheets(file string) ([]Sheet, error) {
	data, err := Read(file)
	if err == nil {
		data, err = Unpack(file, data, math.MaxInt)
	}
	if err != nil {
		return nil, err
	}
	return parseSheets(file, data)
}

func parseSheets(file string, data []byte) ([]Sheet, error) {
	if IsWorkbook(data) {
		return parseWorkbook(file, data)
	}
	if err := NameUnread(file, data); err != nil {
		return nil, err
	}
	text, err := Decode(file, data)
	if err != nil {
		return nil, err
	}
	if !utf8.ValidString(text) {
		text, _ = charmap.Windows1252.NewDecoder().String(text) // every byte has a meaning there
	}

	// Which separator Excel writes depends on the locale.
	var best []Row
	bestScore, openQuote := -1, 0
	for _, separator := range ",;\t" {
		rows, line := splitRows(text, separator)
		if score := evenCells(rows); score > bestScore {
			best, bestScore, openQuote = rows, score, line
		}
	}
	if openQuote > 0 {
		return nil, Errorf(file, openQuote, "a cell runs on into the next rows: add its closing quote, or delete the opening one")
	}
	return []Sheet{{Rows: best}}, nil
}

func newRowReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

// splitRows also gives the line of the first quote that has swallowed other rows, or 0.
func splitRows(text string, separator rune) (rows []Row, openQuote int) {
	reader := newRowReader(text, separator)
	reader.LazyQuotes = true // people write 19" for inches
	for {
		start := reader.InputOffset()
		cells, err := reader.Read()
		if err == io.EOF { // with lazy quotes there is no other error
			return rows, openQuote
		}
		line, _ := reader.FieldPos(0)
		row := trimmedRow(line, cells)
		if openQuote == 0 && swallowsRows(row, text[start:reader.InputOffset()], separator) {
			openQuote = line
		}
		if row.Filled() > 0 && !strings.HasPrefix(cells[0], "sep=") {
			rows = append(rows, row)
		}
	}
}

func trimmedRow(line int, cells []string) Row {
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return Row{line, cells}
}

const (
	// mostBreaks is more line breaks than a person puts into one cell.
	mostBreaks = 4
	// fewestSeparators is what a row of a cabling plan has at least.
	fewestSeparators = 3
)

// swallowsRows tells a quote that was left open from a cell of several lines. A stray quote in a later row may have closed it.
func swallowsRows(row Row, source string, separator rune) bool {
	isBroken := func(cell string) bool { return strings.Contains(cell, "\n") }
	if !slices.ContainsFunc(row.Cells, isBroken) {
		return false
	}
	if _, err := newRowReader(source, separator).Read(); err != nil {
		return true
	}
	// Between two stray quotes in one column lie as many separators as a whole row has.
	ofARow := max(len(row.Cells)-1, fewestSeparators)
	return slices.ContainsFunc(row.Cells, func(cell string) bool {
		hasRowInside := slices.ContainsFunc(strings.Split(cell, "\n"), func(line string) bool { return looksLikeRow(line, separator) })
		isRowLong := strings.Count(cell, string(separator)) >= ofARow
		return isBroken(cell) && (hasRowInside || isRowLong || strings.Count(cell, "\n") > mostBreaks)
	})
}

// looksLikeRow tells a row from prose, which has a space after its commas.
func looksLikeRow(line string, separator rune) bool {
	mark := string(separator)
	return strings.Count(line, mark)-strings.Count(line, mark+" ") >= fewestSeparators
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
