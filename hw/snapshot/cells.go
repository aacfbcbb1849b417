package snapshot

import (
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/ibtally/ibtally/hw/counter"
)

// A sample's values are most of a file, so they are appended to its line as text, and not encoded from maps.

// shape is what the samples of one layout share in a file.
type shape struct {
	number   int
	counters []cell
	tables   []table
}

type table struct {
	opening []byte // its quoted name and a colon
	cells   []cell
}

type cell struct {
	place   int
	opening []byte
}

func opening(name string) []byte { return append(appendQuoted(nil, name), ':') }

func appendQuoted(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // it has replaced what is not UTF-8
	return b
}

func newShape(number int, layout *counter.Layout) *shape {
	s := &shape{number: number}
	var sets []string
	for i, f := range layout.Fields {
		c := cell{i, opening(f.Name)}
		switch {
		case f.Bits == 0:
			continue
		case inCounters(f.Set):
			s.counters = append(s.counters, c)
			continue
		case !slices.Contains(sets, f.Set):
			sets, s.tables = append(sets, f.Set), append(s.tables, table{opening: opening(f.Set)})
		}
		own := &s.tables[slices.Index(sets, f.Set)]
		own.cells = append(own.cells, c)
	}
	return s
}

// appendValues adds the members "counters", for a port, and "tables" to an object that is still open.
func (s *shape) appendValues(b []byte, sample *counter.Sample, ofPort bool) []byte {
	if ofPort {
		b = appendCells(append(b, `,"counters":`...), s.counters, sample)
	}
	isHeld := func(c cell) bool { return sample.Held(c.place) }
	hasTables := false
	for _, t := range s.tables {
		if !slices.ContainsFunc(t.cells, isHeld) {
			continue
		}
		if b = append(b, ','); !hasTables {
			b, hasTables = append(b, `"tables":{`...), true
		}
		b = appendCells(append(b, t.opening...), t.cells, sample)
	}
	if hasTables {
		b = append(b, '}')
	}
	return b
}

func appendCells(b []byte, cells []cell, sample *counter.Sample) []byte {
	b = append(b, '{')
	start := len(b)
	for _, c := range cells {
		if !sample.Held(c.place) {
			continue
		}
		if len(b) > start {
			b = append(b, ',')
		}
		b = appendCell(append(b, c.opening...), sample, c.place)
	}
	return append(b, '}')
}

func appendCell(b []byte, sample *counter.Sample, i int) []byte {
	switch f := &sample.Layout.Fields[i]; {
	case f.Text:
		return appendQuoted(b, sample.Text(i))
	case f.Real:
		b = strconv.AppendFloat(append(b, '"'), sample.Float(i), 'g', -1, 64)
	default:
		b = strconv.AppendUint(append(b, '"'), sample.Values[i], 10)
	}
	return append(b, '"')
}
