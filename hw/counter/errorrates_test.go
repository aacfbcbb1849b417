package counter

import (
	"math"
	"testing"
	"time"
)

var phyLayout = NewLayout([]Field{
	{Name: "raw_ber", Bits: 64, Setting: true, Real: true},
	{Name: PHYClock, Bits: 64},
	{Name: ReceivedBits, Bits: 64},
	{Name: "phy_corrected_bits", Bits: 64},
})

type phyCounts struct{ clock, bits, errors uint64 }

func (p phyCounts) at(second int64) *Sample {
	const mean = 1e-12
	return &Sample{Layout: phyLayout, Time: time.Unix(second, 0), Values: []uint64{math.Float64bits(mean), p.clock, p.bits, p.errors}}
}

// linkSpeed is a link, which is down at 0.
type linkSpeed float64

func (l linkSpeed) IsDown() bool           { return l == 0 }
func (l linkSpeed) BitsPerSecond() float64 { return float64(l) }

func TestADeltaHasTheErrorRateOfItsWindow(t *testing.T) {
	old := phyCounts{1e6, 1e14, 100}
	for name, c := range map[string]struct {
		before, after phyCounts
		link          linkSpeed
		rate          float64
		state         State
	}{
		"errors":                {old, phyCounts{1e6 + 1e4, 1e14 + 1e12, 100 + 1e6}, 1e11, 1e-6, OK},
		"none":                  {old, phyCounts{1e6 + 1e4, 1e14 + 1e12, 100}, 1e11, 0, OK},
		"the bits wrap":         {phyCounts{1e6, 1<<64 - 5e11, 0}, phyCounts{1e6 + 1e4, 5e11, 1e6}, 1e11, 1e-6, OK},
		"no bits are counted":   {phyCounts{1e6, 0, 0}, phyCounts{1e6 + 1e4, 0, 1e6}, 1e11, 1e-6, OK},
		"cleared":               {old, phyCounts{3000, 3e11, 0}, 1e11, 0, Reset},
		"cleared, and passed":   {phyCounts{1000, 1e11, 0}, phyCounts{5000, 5e11, 0}, 1e11, 0, Reset},
		"only the errors fall":  {old, phyCounts{1e6 + 1e4, 1e14 + 1e12, 3}, 1e11, 0, Reset},
		"stuck":                 {old, old, 1e11, 0, Impossible},
		"too many bits":         {old, phyCounts{1e6 + 1e4, 1e18, 100}, 1e11, 0, Impossible},
		"more errors than bits": {old, phyCounts{1e6 + 1e4, 1e14 + 1e3, 1e6}, 1e11, 0, Impossible},
		"down":                  {old, phyCounts{1e6 + 1e4, 1e14, 100}, 0, 0, Absent},
	} {
		delta, err := c.after.at(10).Since(c.before.at(0), make([]uint64, len(phyLayout.Fields)))
		delta.AllowForNoBits(c.link)
		if err != nil || delta.State(0) != c.state || delta.Float(0) != c.rate {
			t.Errorf("%s: %v and %g (%v), want %v and %g", name, delta.State(0), delta.Float(0), err, c.state, c.rate)
		}
	}
}

func TestADeltaOfMeansAloneHasNoErrorRate(t *testing.T) {
	means := NewLayout(phyLayout.Fields[:1])
	before := Sample{Layout: means, Time: time.Unix(0, 0), Values: []uint64{math.Float64bits(1e-7)}}
	after := Sample{Layout: means, Time: time.Unix(10, 0), Values: before.Values}
	if delta, _ := after.Since(&before, make([]uint64, 1)); delta.State(0) != Absent {
		t.Errorf("it is %v, and %g", delta.State(0), delta.Float(0))
	}
}
