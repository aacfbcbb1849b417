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
	case s.Kind == Rate && s.Float(i) > limit.real, s.Kind != Rate && s.Values[i] > limit.whole:
		return Over
	case state != OK:
		return Undecided
	}
	return Within
}

// Sum adds totals or deltas field by field. A sum sticks where the first sample's field would.
func Sum(samples []*Sample) Sample {
	first := samples[0]
	sum := Sample{Layout: first.Layout, Time: first.Time, Kind: first.Kind, Span: first.Span,
		Values: make([]uint64, len(first.Values))}
	for i, f := range first.Layout.Fields {
		if f.Setting {
			sum.Values[i] = first.Values[i]
			continue
		}
		top, worst := f.Max(), OK
		if sum.Kind != Total {
			top = math.MaxUint64
		}
		for _, s := range samples {
			j := s.Layout.Index(f.Name)
			state := s.State(j)
			if state == Absent {
				worst = Absent
				break
			}
			worst = max(worst, state)
			sum.Values[i] += min(s.Values[j], top-sum.Values[i])
		}
		if worst == OK && sum.Values[i] == top {
			worst = Saturated
		}
		if worst != sum.State(i) {
			sum.mark(i, worst)
		}
	}
	return sum
}
