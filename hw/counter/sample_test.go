package counter

import (
	"math"
	"testing"
	"time"
)

func reading(bits uint8, value uint64, second int64) *Sample {
	return &Sample{Layout: NewLayout([]Field{{Name: "x", Bits: bits}}), Values: []uint64{value}, Time: time.Unix(second, 0)}
}

func TestDeltasAndVerdicts(t *testing.T) {
	for _, c := range []struct {
		bits          uint8
		before, after uint64
		state         State
		bound         uint64
		overTen       Verdict
	}{
		{16, 5, 15, OK, 10, Within},
		{16, 5, 16, OK, 11, Beyond},
		{64, 1<<53 + 1, 1<<53 + 12, OK, 11, Beyond},
		{16, 65535, 65535, Saturated, 0, Undecided},
		{16, 65530, 65535, Saturated, 5, Undecided},
		{16, 0, 65535, Saturated, 65535, Beyond},
		{4, 15, 3, Reset, 3, Undecided},
		{16, 900, 50, Reset, 50, Beyond},
		{0, 0, 0, Absent, 0, Within},
	} {
		d, err := reading(c.bits, c.after, 2).Since(reading(c.bits, c.before, 1), make([]uint64, 1))
		if err != nil || d.State(0) != c.state || d.Values[0] != c.bound || d.Compare(0, Above, newLimit(10)) != c.overTen || d.Known(0) != (c.state == OK) {
			t.Errorf("%+v: %v %d %v %v", c, d.State(0), d.Values[0], d.Compare(0, Above, newLimit(10)), err)
		}
	}
}

func TestLimitsAreExact(t *testing.T) {
	limit, _ := ParseLimit("9007199254740993")
	if reading(64, 1<<53+1, 0).Compare(0, Above, limit) != Within || reading(64, 1<<53+2, 0).Compare(0, Above, limit) != Beyond {
		t.Error("a limit above 2^53 was rounded")
	}
	if reading(4, 15, 0).Compare(0, Above, newLimit(15)) != Undecided {
		t.Error("a stuck counter cannot be within a limit that it cannot pass")
	}
}

func TestSumsStick(t *testing.T) {
	narrow, wide := Sum([]*Sample{reading(8, 200, 0), reading(8, 100, 0)}), Sum([]*Sample{reading(64, math.MaxUint64-1, 0), reading(64, 7, 0)})
	if narrow.Values[0] != 255 || narrow.State(0) != Saturated || wide.Values[0] != math.MaxUint64 {
		t.Errorf("%d (%v), %d", narrow.Values[0], narrow.State(0), wide.Values[0])
	}
}

func TestLowerLimits(t *testing.T) {
	for _, c := range []struct {
		bits  uint8
		value uint64
		limit string
		want  Verdict
	}{
		{64, 2, "3", Beyond},
		{64, 3, "3", Within},
		{64, 2, "2.5", Beyond},
		{64, 3, "2.5", Within},
		{64, 1 << 53, "9007199254740993", Beyond},
		{64, 1<<53 + 1, "9007199254740993", Within},
		{4, 15, "15", Within},
		{4, 15, "16", Undecided},
	} {
		limit, _ := ParseLimit(c.limit)
		if got := reading(c.bits, c.value, 0).Compare(0, Below, limit); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
