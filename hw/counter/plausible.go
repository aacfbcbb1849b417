package counter

import (
	"math"
	"time"
)

// nearlyFull is where the impossible totals of a 64-bit counter start. None but ReceivedBits gets there by counting: the data
// of an 800 Gb/s link would need 23 years. Devices do show such values, when a count has gone below zero.
const nearlyFull = 1<<64 - 1<<32

const (
	// shortestPacketBits is a packet with headers and checksums alone.
	shortestPacketBits = 26 * 8
	// A reply leaves some time after its counters were read, so a full link can seem to carry a little more.
	tolerance = 1.05
	skew      = 5 * time.Millisecond
)

// mostCounts gives the most that a field can count while a link carries some bits.
func (f *Field) mostCounts(bits float64) float64 {
	switch f.Unit {
	case Words:
		return bits / 32
	case "packets":
		return bits / shortestPacketBits
	case LineBits, Codewords, Milliseconds:
		return math.Inf(1)
	}
	return bits
}

// countsTraffic reports whether a field rises in normal use, so that it could come round to zero.
func (f *Field) countsTraffic() bool { return f.Unit == Words || f.Set == "traffic" }

// LimitTo marks the values of a delta that a link of some capacity cannot have counted, and those that may be short
// by a wrap. Counters should stick instead of wrapping, and not all do.
func (s *Sample) LimitTo(bitsPerSecond float64) {
	bits := bitsPerSecond * (s.Span + skew).Seconds() * tolerance
	for i, value := range s.Values {
		f := &s.Layout.Fields[i]
		// What a script has declared need not count anything on this link.
		if value == 0 || f.Setting || f.Declared {
			continue
		}
		most := f.mostCounts(bits)
		switch {
		case float64(value) > most:
			s.Values[i] = 0
			s.Mark(i, Impossible)
		case f.Bits == 32 && f.countsTraffic() && float64(value)+1<<32 <= most && s.state(i) == OK:
			s.Mark(i, Wrapped)
		}
	}
}
