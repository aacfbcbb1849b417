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

// newLimit makes a limit from a number that is not negative.
func newLimit(n float64) Limit {
	if n >= math.MaxUint64 {
		return Limit{math.MaxUint64, n}
	}
	return Limit{uint64(n), n}
}

// ParseLimit reads decimal digits exactly, and any other number as a float.
func ParseLimit(text string) (Limit, error) {
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return Limit{n, float64(n)}, nil
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !(n >= 0) {
		return Limit{}, fmt.Errorf("%q is not a number of 0 or more", text)
	}
	return newLimit(n), nil
}

// Verdict is the outcome of comparing a value with a limit.
type Verdict uint8

// A value is Undecided when only a lower bound is known and that is Within the limit.
const (
	Within Verdict = iota
	Over
	Undecided
)

// Compare tests whether value i is strictly above limit. An absent counter is Within.
func (s *Sample) Compare(i int, limit Limit) Verdict {
	state := s.State(i)
	switch {
	case state == Absent:
		return Within
	case s.exceeds(i, limit):
		return Over
	case state != OK:
		return Undecided
	}
	return Within
}

func (s *Sample) exceeds(i int, limit Limit) bool {
	if s.Kind == Rate || !s.Layout.Fields[i].Plain() {
		return s.Float(i) > limit.real
	}
	return s.bound(i) > limit.whole
}
