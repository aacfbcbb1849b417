package pma

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
)

// Row holds what one port has of a set that no performance agent gives. A field that is not put in is absent.
type Row struct {
	set     *Set
	present uint64 // a bit for each of the set's fields
	cells   []rowCell
}

type rowCell struct {
	field int
	value uint64
	text  string
}

// NewRow makes an empty row of one of the PHYSets.
func (s *Set) NewRow() *Row { return &Row{set: s} }

func (s *Set) hasRows() bool { return s.places != nil }

func (r *Row) put(name string, value uint64, text string) {
	field, known := r.set.places[name]
	if !known {
		panic("the set " + r.set.Name + " has no field " + name)
	}
	r.present |= 1 << field
	r.cells = append(r.cells, rowCell{field, value, text})
}

// Count puts in a counter or a code.
func (r *Row) Count(name string, value uint64) { r.put(name, value, "") }

// Gauge puts in a measurement.
func (r *Row) Gauge(name string, value float64) { r.put(name, math.Float64bits(value), "") }

// Text puts in some text, unless it is empty. It comes from a module's memory, so what cannot be printed is blanked.
func (r *Row) Text(name, text string) {
	if text != "" {
		r.put(name, 0, strings.Map(printable, text))
	}
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return ' '
}

// Clone gives a copy that can take further fields.
func (r *Row) Clone() *Row { return &Row{r.set, r.present, slices.Clone(r.cells)} }

// RowSets lists those of the sets that are filled in by rows.
func (l *SetList) RowSets() []*Set {
	return slices.DeleteFunc(slices.Clone(l.sets), func(s *Set) bool { return !s.hasRows() })
}

// widening is a layout that has gained some fields of a set.
type widening struct {
	base    *counter.Layout
	set     *Set
	present uint64
}

// widen gives a sample the layout in which some more fields of a set are present, and the place of the set's first.
func (l *SetList) widen(sample *counter.Sample, set *Set, present uint64) (first int) {
	first = sample.Layout.Index(set.members[0][0].field.Name)
	key := widening{sample.Layout, set, present}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.widened[key] == nil {
		fields := slices.Clone(key.base.Fields)
		for i, m := range set.members {
			if present>>i&1 == 1 {
				fields[first+i].Bits = m[0].bits()
			}
		}
		l.widened[key] = counter.NewLayout(fields)
		l.widened[key].Chosen = key.base.Chosen
	}
	sample.Layout = l.widened[key]
	return first
}

// Fill stores a row in an entry of a sweep of these sets.
func (l *SetList) Fill(e *Entry, row *Row) {
	first := l.widen(&e.Sample, row.set, row.present)
	for _, cell := range row.cells {
		e.Sample.Values[first+cell.field] = cell.value
		if cell.text != "" {
			e.Sample.SetText(first+cell.field, cell.text)
		}
	}
}

// Lose marks a set of an entry as failed.
func (l *SetList) Lose(e *Entry, set *Set, why error) {
	first := l.widen(&e.Sample, set, math.MaxUint64)
	for i := range set.members {
		e.Sample.Mark(first+i, counter.Failed)
	}
	e.Missed = append(e.Missed, Miss{Set: set.Name, Err: why})
}

// NeedsAgent reports whether any of the sets comes from a performance agent.
func (l *SetList) NeedsAgent() bool { return len(l.RowSets()) < len(l.sets) }

// blankSweep gives each port a sample in which everything is absent, for rows to fill.
func (r *Reader) blankSweep(ports []*fabric.Port, list *SetList) *Sweep {
	sweep := newSweep(ports, list)
	layout, now := list.layout(func(form) bool { return false }), r.client.Now()
	for i := range sweep.Entries {
		sweep.Entries[i].Sample.Layout, sweep.Entries[i].Sample.Time = layout, now
	}
	return sweep
}
