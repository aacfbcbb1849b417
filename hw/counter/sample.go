// Package counter holds exact counter readings and the arithmetic on them, whatever their source.
package counter

import (
	"errors"
	"math"
	"time"
)

// State says how far a value can be trusted.
type State uint8

// The states of a value. Saturated and Reset leave only a lower bound.
const (
	OK State = iota
	Absent
	Saturated
	Reset
)

func (s State) String() string { return [...]string{"ok", "absent", "saturated", "reset"}[s] }

// Kind says what the values of a sample measure.
type Kind uint8

// A Total counts since the last reset, a Delta between two readings, and a Rate is a Delta per second.
const (
	Total Kind = iota
	Delta
	Rate
)

func (k Kind) String() string { return [...]string{"total", "delta", "rate"}[k] }

// Info describes a counter to people.
type Info struct {
	Name, Unit, Meaning, Advice string
}

// Words is the unit of the data counters.
const Words = "4-byte words"

// Field is one value of a Layout.
type Field struct {
	Name    string
	Bits    uint8 // 0 when the device lacks the field
	Hex     uint8 // digits when the field prints in hexadecimal
	Setting bool  // not a counter: it neither saturates nor has a delta
}

// Max is the value at which the field sticks.
func (f Field) Max() uint64 { return math.MaxUint64 >> (64 - f.Bits) }

// Layout names the values of many samples.
type Layout struct {
	Fields []Field
	index  map[string]int
}

// NewLayout indexes fields by name.
func NewLayout(fields []Field) *Layout {
	l := &Layout{Fields: fields, index: make(map[string]int, len(fields))}
	for i, f := range fields {
		l.index[f.Name] = i
	}
	return l
}

// Index finds a field, or returns -1.
func (l *Layout) Index(name string) int {
	if i, ok := l.index[name]; ok {
		return i
	}
	return -1
}

// Sample is one reading of a set of counters, or the difference between two readings.
type Sample struct {
	Layout *Layout
	Time   time.Time
	Values []uint64 // counts, also in a Rate
	Kind   Kind
	Span   time.Duration // of a Delta or Rate
	states []State       // nil while every state follows from the layout
}

// State reports on value i; a negative i is a field that the layout lacks.
func (s *Sample) State(i int) State {
	if i < 0 {
		return Absent
	}
	f := s.Layout.Fields[i]
	switch {
	case f.Bits == 0:
		return Absent
	case s.states != nil:
		return s.states[i]
	case s.Kind == Total && !f.Setting && s.Values[i] == f.Max():
		return Saturated
	}
	return OK
}

// Known reports whether value i can be given as a number. A stuck total can: it is what the device holds.
func (s *Sample) Known(i int) bool {
	state := s.State(i)
	return state == OK || state == Saturated && s.Kind == Total
}

// Float gives value i, or its lower bound when the state is not OK.
func (s *Sample) Float(i int) float64 {
	if s.Kind == Rate && !s.Layout.Fields[i].Setting {
		return float64(s.Values[i]) / s.Span.Seconds()
	}
	return float64(s.Values[i])
}

func (s *Sample) mark(i int, state State) {
	if s.states == nil {
		states := make([]State, len(s.Values))
		for j := range states {
			states[j] = s.State(j)
		}
		s.states = states
	}
	s.states[i] = state
}

// ErrOrder is returned by Since when no time lies between the readings.
var ErrOrder = errors.New("the second reading is not later than the first")

// Since gives what was counted after an earlier total. The result uses values, which must be as long as s.Values.
func (s *Sample) Since(before *Sample, values []uint64) (Sample, error) {
	d := Sample{Layout: s.Layout, Time: s.Time, Values: values, Kind: Delta, Span: s.Time.Sub(before.Time)}
	if d.Span <= 0 {
		return d, ErrOrder
	}
	for i, f := range s.Layout.Fields {
		j := i
		if before.Layout != s.Layout {
			j = before.Layout.Index(f.Name)
		}
		now := s.State(i)
		switch then := before.State(j); {
		case now == Absent:
			if f.Bits != 0 {
				d.mark(i, Absent)
			}
		case f.Setting:
			values[i] = s.Values[i]
		case then == Absent:
			d.mark(i, Absent)
		case s.Values[i] < before.Values[j]:
			values[i] = s.Values[i]
			d.mark(i, Reset)
		case then == Saturated:
			d.mark(i, Saturated)
		default:
			values[i] = s.Values[i] - before.Values[j]
			if now == Saturated {
				d.mark(i, Saturated)
			}
		}
	}
	return d, nil
}

// PerSecond views a delta as a rate.
func (s *Sample) PerSecond() Sample {
	rate := *s
	rate.Kind = Rate
	return rate
}
