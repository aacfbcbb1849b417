package ibdiagnet

import (
	"bufio"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/hw/sitefile"
)

// maxColumns is far above the 70 or so of the widest real section.
const maxColumns = 4096

// section is one table of the file. Its rows are split only if somebody reads them.
type section struct {
	file, name string
	start      int // the number of its START line
	lines      []numbered
	isKept     bool
	cut        bool // the file ends inside it
}

type numbered struct {
	number int
	text   string
}

// marker reads a line such as START_NODES. A spreadsheet adds empty cells to it.
func marker(line, prefix string) (name string, found bool) {
	if len(line) > 0 && line[0] != prefix[0] {
		return "", false
	}
	name, found = strings.CutPrefix(strings.TrimRight(line, ",;"), prefix)
	return name, found && !strings.ContainsAny(name, `," `)
}

// split finds the sections that have one of the wanted names, and those of errors. It also gives the one that the file
// ends in, if any.
func split(file, text string, wanted []string) (sections map[string]*section, cut *section, err error) {
	sections = map[string]*section{}
	var open *section
	for number, line := range sitefile.Lines(text) {
		starts, isStart := marker(line, "START_")
		ends, isEnd := marker(line, "END_")
		switch {
		case isStart && open != nil:
			return nil, nil, sitefile.Errorf(file, number, "a section starts inside %s, which has no END line: copy the file again", open.name)
		case isStart && sections[starts] != nil:
			const twice = "%s already starts on line %d: does the file hold two runs of ibdiagnet?"
			return nil, nil, sitefile.Errorf(file, number, twice, starts, sections[starts].start)
		case isStart:
			open = &section{file: file, name: starts, start: number}
			if slices.Contains(wanted, starts) {
				sections[starts], open.isKept = open, true
			} else if strings.HasPrefix(starts, errorsPrefix) {
				// Nothing promises that two stages of ibdiagnet use two names.
				sections[starts+" "+strconv.Itoa(number)], open.isKept = open, true
			}
		case open == nil:
		case isEnd && ends == open.name:
			open = nil
		case open.isKept && line[0] != '#' && strings.Trim(line, ",") != "":
			open.lines = append(open.lines, numbered{number, line})
		}
	}
	if open != nil {
		open.cut = true
		// The last line may have lost its end, and a number that lacks digits still looks like a number.
		if len(open.lines) > 0 && !strings.HasSuffix(text, "\n") {
			open.lines = open.lines[:len(open.lines)-1]
		}
	}
	return sections, open, nil
}

// lastLine gives the number of the last whole line.
func (s *section) lastLine() int {
	if len(s.lines) == 0 {
		return s.start
	}
	return s.lines[len(s.lines)-1].number
}

// row is one line of a section. Its errors never quote a cell, since a damaged line could put a key into any of them.
type row struct {
	*section
	line    int
	columns map[string]int
	cells   []string
	err     error
}

// columnKey is the form in which names are compared. Sections spell the same column in different ways.
func columnKey(name string) string {
	key := strings.ToLower(strings.TrimSpace(name))
	if key == "portnumber" {
		return "portnum"
	}
	return key
}

// each calls visit for every row, until one has an error. The header must name the required columns.
func (s *section) each(required []string, visit func(*row)) error {
	r := &row{section: s}
	buffer := bufio.NewReader(nil)
	width := 0
	for i, line := range s.lines {
		// One reader for each line keeps a stray quote from swallowing the lines after it.
		buffer.Reset(strings.NewReader(line.text))
		reader := csv.NewReader(buffer)
		reader.LazyQuotes, reader.TrimLeadingSpace = true, true
		r.line = line.number
		r.cells, _ = reader.Read() // with lazy quotes, every line is a record
		for len(r.cells) > width && r.cells[len(r.cells)-1] == "" {
			r.cells = r.cells[:len(r.cells)-1]
		}
		switch {
		case i == 0:
			width = len(r.cells)
			r.readHeader(required)
		case len(r.cells) != width:
			r.fail("this row of %s has %d cells, and its header %d: copy the file again", s.name, len(r.cells), width)
		default:
			visit(r)
		}
		if r.err != nil {
			return r.err
		}
	}
	return nil
}

func (r *row) readHeader(required []string) {
	if len(r.cells) > maxColumns {
		r.fail("%s has more than the limit of %d columns: is it the right file?", r.name, maxColumns)
		return
	}
	r.columns = make(map[string]int, len(r.cells))
	for i, name := range r.cells {
		r.columns[columnKey(name)] = i
	}
	for _, name := range required {
		if _, found := r.columns[columnKey(name)]; !found {
			r.fail("%s has no column %s: use the file as ibdiagnet wrote it, with commas between the cells", r.name, name)
		}
	}
}

func (r *row) fail(format string, args ...any) {
	if r.err == nil {
		r.err = sitefile.Errorf(r.file, r.line, format, args...)
	}
}

// column gives a column's place, or -1.
func (r *row) column(name string) int {
	if i, found := r.columns[columnKey(name)]; found {
		return i
	}
	return -1
}

// text gives a cell, or "" if the section lacks the column.
func (r *row) text(name string) string {
	if i := r.column(name); i >= 0 {
		return r.cells[i]
	}
	return ""
}

// notAvailable reports whether a cell holds one of ibdiagnet's words for no value.
func notAvailable(cell string) bool {
	cell = strings.TrimSpace(cell)
	return cell == "" || cell == "-1" || strings.EqualFold(cell, "N/A") || strings.EqualFold(cell, "NA")
}

// parseNumber reads decimal digits, or hexadecimal ones after 0x.
func parseNumber(cell string, bits int) (uint64, error) {
	cell = strings.TrimSpace(cell)
	if len(cell) > 2 && strings.EqualFold(cell[:2], "0x") {
		return strconv.ParseUint(cell[2:], 16, bits)
	}
	return strconv.ParseUint(cell, 10, bits)
}

// number reads a cell that must hold a number.
func (r *row) number(name string, bits int) uint64 {
	n, err := parseNumber(r.text(name), bits)
	if err != nil {
		r.fail("%s is not a whole number of %d bits: use the file as ibdiagnet wrote it", name, bits)
		return 0
	}
	return n
}

// optional reads a number, or gives 0 if there is none.
func (r *row) optional(name string, bits int) uint64 {
	if notAvailable(r.text(name)) {
		return 0
	}
	return r.number(name, bits)
}
