package counter

import (
	"testing"
	"time"
)

const stuck = 65535

// both is a reading of a counter that is kept in 64 bits and in 16.
func both(wide, narrow uint64, second int64) *Sample {
	s := &Sample{Layout: NewLayout([]Field{{Name: "x", Bits: 64, NarrowBits: 16}}), Values: []uint64{0}, Time: time.Unix(second, 0)}
	s.SetWidths(0, wide, narrow)
	return s
}

func TestTheTotalIsTheGreaterForm(t *testing.T) {
	for _, c := range []struct {
		wide, narrow uint64
		want         cell
	}{
		{0, 21000, cell{21000, OK}},
		{900, 3, cell{900, OK}},
		{0, stuck, cell{stuck, Saturated}},
		{stuck - 1, stuck, cell{stuck, Saturated}},
		{stuck, stuck, cell{stuck, OK}},
		{1200000, stuck, cell{1200000, OK}},
	} {
		if got := both(c.wide, c.narrow, 0).cell(0); got != c.want {
			t.Errorf("%d and %d: got %v, want %v", c.wide, c.narrow, got, c.want)
		}
	}
}

func TestARiseInEitherFormCounts(t *testing.T) {
	for name, c := range map[string]struct {
		before, after *Sample
		want          cell
	}{
		"the wide form is dead":                {both(0, 3100, 1), both(0, 3500, 2), cell{400, OK}},
		"the lesser form rises":                {both(5000, 10, 1), both(5000, 17, 2), cell{7, OK}},
		"the narrow form is dead":              {both(10, 0, 1), both(25, 0, 2), cell{15, OK}},
		"the wide form goes on alone":          {both(100, 100, 1), both(70100, stuck, 2), cell{70000, OK}},
		"only the narrow form was cleared":     {both(50000, 50000, 1), both(50020, 5, 2), cell{20, OK}},
		"the only form that counts is cleared": {both(0, 50000, 1), both(0, 5, 2), cell{5, Reset}},
		"the wide form was cleared":            {both(90, 90, 1), both(2, 95, 2), cell{5, Reset}},
		"the wide form was garbage":            {both(1e15, 12, 1), both(12, 12, 2), cell{0, Reset}},
		"stuck above a dead wide form":         {both(0, stuck, 1), both(0, stuck, 2), cell{0, Saturated}},
		"stuck above a cleared wide form":      {both(3, stuck, 1), both(12, stuck, 2), cell{9, Saturated}},
		"it fills beside a dead wide form":     {both(0, 0, 1), both(0, stuck, 2), cell{stuck, Saturated}},
		"an old total is no rise":              {reading(64, 0, 1), both(0, 21000, 2), cell{0, Failed}},
		"nor is its loss a reset":              {both(0, 21000, 1), reading(64, 0, 2), cell{0, Failed}},
		"an old wide form that counts":         {reading(64, 800, 1), both(900, 3, 2), cell{100, OK}},
		"an old narrow form":                   {reading(16, 20000, 1), both(0, 21000, 2), cell{1000, OK}},
	} {
		delta, err := c.after.Since(c.before, make([]uint64, 1))
		if got := delta.cell(0); err != nil || got != c.want {
			t.Errorf("%s: got %v (%v), want %v", name, got, err, c.want)
		}
	}
}

func TestWhatWasNotReadHasNoRise(t *testing.T) {
	failed := func(second int64) *Sample {
		s := reading(16, 0, second)
		s.Mark(0, Failed)
		return s
	}
	other := &Sample{Layout: NewLayout(nil), Time: time.Unix(1, 0)}
	other.Layout.Chosen = true
	for _, c := range []struct {
		before, after *Sample
		want          State
	}{
		{failed(1), reading(16, 9, 2), Failed},
		{reading(16, 9, 1), failed(2), Failed},
		{reading(0, 0, 1), reading(16, 65535, 2), Absent},
		{other, reading(16, 9, 2), unasked},
	} {
		delta, _ := c.after.Since(c.before, make([]uint64, 1))
		if got := delta.cell(0); got != (cell{0, c.want}) {
			t.Errorf("got %d in state %d, want state %d", got.value, got.state, c.want)
		}
	}
}

func TestAnEventBetweenTheTwoAnswersCountsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		readings [][2]uint64 // wide and narrow
		want     uint64
	}{
		"one event":                {[][2]uint64{{0, 0}, {1, 0}, {1, 1}}, 1},
		"at every reading":         {[][2]uint64{{4, 4}, {6, 5}, {9, 6}, {10, 9}, {10, 10}}, 6},
		"the wide form is dead":    {[][2]uint64{{0, 4}, {0, 4}, {0, 5}}, 1},
		"it fills the narrow form": {[][2]uint64{{65000, 65000}, {70000, 65000}, {70000, stuck}}, 5000},
		"the narrow form is stuck": {[][2]uint64{{70000, stuck}, {70001, stuck}, {70001, stuck}}, 1},
	} {
		var sum uint64
		for i := 1; i < len(c.readings); i++ {
			now, then := c.readings[i], c.readings[i-1]
			delta, _ := both(now[0], now[1], 2).Since(both(then[0], then[1], 1), make([]uint64, 1))
			if !delta.Known(0) {
				t.Errorf("%s: delta %d is %v", name, i, delta.State(0))
			}
			sum += delta.Values[0]
		}
		if sum != c.want {
			t.Errorf("%s: the deltas add up to %d, want %d", name, sum, c.want)
		}
	}
}
