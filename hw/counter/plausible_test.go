package counter

import (
	"testing"
	"time"
)

func TestADeltaIsLimitedToWhatItsLinkCarries(t *testing.T) {
	const hundredGbps, wordsEachSecond = 100e9, 100e9 / 32
	words := func(bits uint8) Field { return Field{Name: "x", Bits: bits, Unit: Words} }
	for name, c := range map[string]struct {
		field   Field
		value   uint64
		seconds time.Duration
		want    cell
	}{
		"a full link":            {words(64), wordsEachSecond, 1, cell{wordsEachSecond, OK}},
		"more than it carries":   {words(64), wordsEachSecond * 1.1, 1, cell{0, Impossible}},
		"too soon to wrap":       {words(32), 1000, 1, cell{1000, OK}},
		"time enough to wrap":    {words(32), 1000, 2, cell{1000, Wrapped}},
		"errors do not wrap":     {Field{Name: "x", Bits: 32}, 1000, 2, cell{1000, OK}},
		"more errors than bits":  {Field{Name: "x", Bits: 64}, 2e11, 1, cell{0, Impossible}},
		"a script's own counter": {Field{Name: "x", Bits: 64, Declared: true}, 2e11, 1, cell{2e11, OK}},
	} {
		delta := Sample{Layout: NewLayout([]Field{c.field}), Values: []uint64{c.value}, Kind: Delta, Span: c.seconds * time.Second}
		delta.LimitTo(hundredGbps)
		if got := delta.cell(0); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestATotalBelowZeroLeavesOnlyTheNarrowForm(t *testing.T) {
	const belowZero = 1<<64 - 25
	before, after := both(belowZero, 3, 1), both(belowZero+4, 7, 2)
	if after.Known(0) || !after.Held(0) || after.Float(0) != 7 || after.Compare(0, Above, newLimit(100)) != Undecided {
		t.Errorf("the total is %v, and at least %v", after.cell(0), after.Float(0))
	}
	if delta, _ := after.Since(before, make([]uint64, 1)); delta.cell(0) != (cell{4, Impossible}) {
		t.Errorf("the delta is %v", delta.cell(0))
	}
}
