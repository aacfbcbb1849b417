package reading

import (
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ibtally/ibtally/hw/counter"
)

// Values holds what a collector has found of one set. A field that is not put in is absent.
type Values struct {
	set     *Set
	present uint64 // a bit for each of the set's fields
	cells   []cell
}

type cell struct {
	field int
	value uint64
	text  string
}

// maxFields is the number of bits in Values.present.
const maxFields = 64

// NewValues makes empty values of a set that NewSet has declared.
func (s *Set) NewValues() *Values {
	if len(s.Members) > maxFields {
		panic("the set " + s.Name + " has too many fields to be filled by name")
	}
	return &Values{set: s, cells: make([]cell, 0, len(s.Members))}
}

func (v *Values) put(name string, value uint64, text string) {
	field, known := v.set.places[name]
	if !known {
		panic("the set " + v.set.Name + " has no field " + name)
	}
	v.present |= 1 << field
	v.cells = append(v.cells, cell{field, value, text})
}

// Count puts in a counter or a code.
func (v *Values) Count(name string, value uint64) { v.put(name, value, "") }

// Gauge puts in a measurement.
func (v *Values) Gauge(name string, value float64) { v.put(name, math.Float64bits(value), "") }

// Text puts in some text, unless it is empty. It comes from a device, so what cannot be printed is blanked.
func (v *Values) Text(name, text string) {
	if text != "" {
		v.put(name, 0, strings.Map(printable, text))
	}
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return ' '
}

// Clone gives a copy that can take further fields.
func (v *Values) Clone() *Values { return &Values{v.set, v.present, slices.Clone(v.cells)} }

// sample makes the sample of a row.
func (v *Values) sample(read time.Time) counter.Sample {
	sample := counter.Sample{Layout: v.set.rowLayout(v.present), Time: read, Values: make([]uint64, len(v.set.Members))}
	v.store(&sample, 0)
	return sample
}

// rowLayout describes the rows that have some of the set's fields. Rows that are alike share one.
func (s *Set) rowLayout(present uint64) *counter.Layout {
	if known, isKnown := s.layouts.Load(present); isKnown {
		return known.(*counter.Layout)
	}
	fields := make([]counter.Field, len(s.Members))
	for i, m := range s.Members {
		fields[i] = m[0].Field.Describe()
		fields[i].Set, fields[i].Bits = s.Name, 0
		if present>>i&1 == 1 {
			fields[i].Bits = m[0].bits()
		}
	}
	layout := counter.NewLayout(fields)
	s.layouts.Store(present, layout)
	return layout
}

// widening is a layout that has gained some fields of a set.
type widening struct {
	base    *counter.Layout
	set     *Set
	present uint64
}

// widen gives a sample the layout in which some more fields of a set are present, and the place of the set's first.
func (l *SetList) widen(sample *counter.Sample, set *Set, present uint64) (first int) {
	first = sample.Layout.Index(set.Members[0][0].Field.Name)
	key := widening{sample.Layout, set, present}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.widened[key] == nil {
		fields := slices.Clone(key.base.Fields)
		for i, m := range set.Members {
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

// Fill stores values in an entry of a sweep of these sets.
func (l *SetList) Fill(e *Entry, values *Values) {
	first := l.widen(&e.Sample, values.set, values.present)
	values.store(&e.Sample, first)
}

// store writes the values into a sample in which the set's fields start at first.
func (v *Values) store(sample *counter.Sample, first int) {
	for _, c := range v.cells {
		sample.Values[first+c.field] = c.value
		if c.text != "" {
			sample.SetText(first+c.field, c.text)
		}
	}
}

// Lose marks a set of an entry as failed.
func (l *SetList) Lose(e *Entry, set *Set, why error) {
	first := l.widen(&e.Sample, set, math.MaxUint64)
	for i := range set.Members {
		e.Sample.Mark(first+i, counter.Failed)
	}
	e.Missed = append(e.Missed, Miss{Set: set.Name, Err: why})
}
