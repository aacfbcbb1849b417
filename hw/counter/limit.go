package counter

import (
	"fmt"
	"math"
	"strconv"
)

// Limit is a threshold, exact for whole numbers of any size.
type Limit struct {
	whole uint64
	real  float64
}

// IsNegative reports whether it can suit only a gauge.
func (l Limit) IsNegative() bool { return l.real < 0 }

func newLimit(n float64) Limit {
	if n >= math.MaxUint64 {
		return Limit{math.MaxUint64, n}
	}
	return Limit{uint64(max(n, 0)), n}
}

// ParseLimit reads decimal digits exactly, and any other number as a float.
func ParseLimit(text string) (Limit, error) {
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return Limit{n, float64(n)}, nil
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) {
		return Limit{}, fmt.Errorf("%q is not a number", text)
	}
	return newLimit(n), nil
}

// Side says which values a limit picks out.
type Side uint8

// The sides. A value that is equal to its limit is on neither.
const (
	Above Side = iota
	Below
)

// Verdict is the outcome of comparing a value with a limit.
type Verdict uint8

// A value is Undecided when only a lower bound is known, and that does not settle it.
const (
	Within Verdict = iota
	Beyond
	Undecided
)

// Compare tests whether value i is strictly on one side of a limit. An absent counter is Within.
func (s *Sample) Compare(i int, side Side, limit Limit) Verdict {
	state := s.State(i)
	switch {
	case state == Absent:
		return Within
	case state != OK && s.Layout.Fields[i].Setting:
		return Undecided // a gauge has no lower bound
	case side == Above && s.exceeds(i, limit):
		return Beyond
	case side == Below && !s.fallsShort(i, limit):
		return Within
	case state != OK:
		return Undecided
	case side == Below:
		return Beyond
	}
	return Within
}

func (s *Sample) fallsShort(i int, limit Limit) bool {
	if s.Kind == Rate || !s.Layout.Fields[i].Plain() {
		return s.Float(i) < limit.real
	}
	hasFraction := limit.real > float64(limit.whole)
	return s.bound(i) < limit.whole || s.bound(i) == limit.whole && hasFraction
}

func (s *Sample) exceeds(i int, limit Limit) bool {
	if s.Kind == Rate || !s.Layout.Fields[i].Plain() {
		return s.Float(i) > limit.real
	}
	return s.bound(i) > limit.whole
}
