package counter

import (
	"testing"
	"time"
)

func phyReading(milliseconds, bits uint64, second int64) *Sample {
	layout := NewLayout([]Field{{Name: PHYClock, Bits: 64}, {Name: ReceivedBits, Bits: 64}})
	return &Sample{Layout: layout, Values: []uint64{milliseconds, bits}, Time: time.Unix(second, 0)}
}

func TestReceivedBitsWrap(t *testing.T) {
	const old, eachSecond, almostFull = 43_400_000_000, 425_000_000_000, 1<<64 - 1000
	for name, c := range map[string]struct {
		before, after *Sample
		want          cell
	}{
		"up to the wrap":       {phyReading(old, almostFull-eachSecond, 1), phyReading(old+1000, almostFull, 2), cell{eachSecond, OK}},
		"across the wrap":      {phyReading(old, almostFull, 1), phyReading(old+1000, eachSecond-1000, 2), cell{eachSecond, OK}},
		"a clear just before":  {phyReading(old, almostFull, 1), phyReading(1000, eachSecond, 2), cell{eachSecond, Reset}},
		"a fall from far away": {phyReading(old, 1<<63, 1), phyReading(old+1000, eachSecond, 2), cell{eachSecond, Reset}},
	} {
		delta, err := c.after.Since(c.before, make([]uint64, 2))
		if got := delta.cell(1); err != nil || got != c.want {
			t.Errorf("%s: got %v (%v), want %v", name, got, err, c.want)
		}
		if !c.before.Known(1) || !c.after.Known(1) {
			t.Errorf("%s: the totals are %v and %v", name, c.before.State(1), c.after.State(1))
		}
	}
}
