// Package counter holds exact counter readings and the arithmetic on them, whatever their source.
package counter

import (
	"slices"
	"time"
)

// State says how far a value can be trusted.
type State uint8

// The states of a value. Those after Absent leave only a lower bound, which may be 0.
const (
	OK         State = iota
	Absent           // the device or the file does not have it
	Saturated        // it is stuck at its maximum
	Reset            // it fell between two readings
	Wrapped          // it is narrow, and may have come round to zero between two readings
	Impossible       // no device can have counted that
	Failed           // it is there, and could not be read

	// unasked shows as Absent, and Sample.Asked tells the two apart.
	unasked State = 255
)

var stateNames = [...]string{"ok", "absent", "saturated", "reset", "wrapped", "impossible", "failed"}

func (s State) String() string { return stateNames[s] }

// StateNames lists what String gives.
func StateNames() []string { return slices.Clone(stateNames[:]) }

// ParseState reads what String writes.
func ParseState(name string) (State, bool) {
	for state, known := range stateNames {
		if name == known {
			return State(state), true
		}
	}
	return OK, false
}

// Doubtful reports whether the state hides a value that exists, so that nothing may be concluded from its absence.
func (s State) Doubtful() bool { return s > Absent }

// Kind says what the values of a sample measure.
type Kind uint8

// A Total counts since the last reset, a Delta between two readings, and a Rate is a Delta per second.
const (
	Total Kind = iota
	Delta
	Rate
)

func (k Kind) String() string { return [...]string{"total", "delta", "rate"}[k] }

// Sample is one reading of a set of counters, or the difference between two readings.
type Sample struct {
	Layout *Layout
	Time   time.Time
	Values []uint64 // counts, also in a Rate
	Kind   Kind
	Span   time.Duration // of a Delta or Rate
	states []State       // nil while every state follows from the layout and the values
	rare   *rare
}

// rare is what few samples have.
type rare struct {
	apart []widths
	texts map[int]string
}

func (s *Sample) makeRare() *rare {
	if s.rare == nil {
		s.rare = new(rare)
	}
	return s.rare
}

// State reports on value i; a negative i is a field that the layout lacks.
func (s *Sample) State(i int) State {
	if state := s.state(i); state != unasked {
		return state
	}
	return Absent
}

// Asked reports whether value i was asked for. One that was not is Absent, although the device may well have it.
func (s *Sample) Asked(i int) bool { return s.state(i) != unasked }

func (s *Sample) state(i int) State {
	if i < 0 && s.Layout.Chosen {
		return unasked
	}
	if i < 0 {
		return Absent
	}
	if s.states != nil && s.states[i] != OK {
		return s.states[i]
	}
	f := &s.Layout.Fields[i]
	switch {
	case f.Unasked:
		return unasked
	case f.Bits == 0:
		return Absent
	case s.Kind != Total || f.Setting:
		return OK
	case s.Values[i] == allOnes(f.Bits), s.rare != nil && s.onlyNarrowCounts(i):
		return Saturated
	case s.Values[i] >= nearlyFull && f.Name != ReceivedBits:
		return Impossible
	}
	return OK
}

// IsPlain reports whether it is a total that its layout, time and values describe in full.
func (s *Sample) IsPlain() bool { return s.Kind == Total && s.states == nil && s.rare == nil }

// Mark gives value i a state that does not follow from its value.
func (s *Sample) Mark(i int, state State) {
	if s.states == nil {
		s.states = make([]State, len(s.Values))
	}
	s.states[i] = state
}

// Known reports whether value i can be given as a number. A stuck total can: it is what the device holds.
func (s *Sample) Known(i int) bool {
	state := s.state(i)
	return state == OK || state == Saturated && s.Kind == Total
}

// Held reports whether total i is what the device holds, although that may be impossible.
func (s *Sample) Held(i int) bool {
	return s.Known(i) || s.Kind == Total && s.state(i) == Impossible
}

// bound gives counter i, or its lower bound. Of an impossible total, only the narrow form can be believed.
func (s *Sample) bound(i int) uint64 {
	if s.Values[i] < nearlyFull || s.state(i) != Impossible {
		return s.Values[i]
	}
	if _, narrow, apart := s.Widths(i); apart {
		return narrow
	}
	return 0
}

// Float gives value i, or its lower bound when the state is not OK.
func (s *Sample) Float(i int) float64 {
	f := &s.Layout.Fields[i]
	switch {
	case f.Setting:
		return f.convert(s.Values[i])
	case s.Kind == Rate:
		return float64(s.bound(i)) / s.Span.Seconds()
	}
	return float64(s.bound(i))
}

// Text gives the value of a text field.
func (s *Sample) Text(i int) string {
	if s.rare == nil {
		return ""
	}
	return s.rare.texts[i]
}

// SetText stores the value of a text field.
func (s *Sample) SetText(i int, text string) {
	rare := s.makeRare()
	if rare.texts == nil {
		rare.texts = map[int]string{}
	}
	rare.texts[i] = text
}

// PerSecond views a delta as a rate.
func (s *Sample) PerSecond() Sample {
	rate := *s
	rate.Kind = Rate
	return rate
}

// Copy stores value j of another total as value i, with its state and both its widths.
func (s *Sample) Copy(i int, from *Sample, j int) {
	s.Values[i] = from.Values[j]
	if wide, narrow, apart := from.Widths(j); apart {
		s.SetWidths(i, wide, narrow)
	}
	if from.Layout.Fields[j].Text {
		s.SetText(i, from.Text(j))
	}
	if state := from.State(j); state != s.State(i) {
		s.Mark(i, state)
	}
}
