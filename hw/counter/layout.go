package counter

import "math"

// Info describes a counter to people.
type Info struct {
	Name, Unit, Meaning, Advice string
	// Metric is its name in Prometheus, without prefix or "_total"; "" if it is not exported under a name of its own.
	Metric string
}

// Words is the unit of the data counters.
const Words = "4-byte words"

// The units of the physical layer. Its counters are read at another moment than a port's others, and have their own clock.
const (
	LineBits     = "bits on the line"
	Codewords    = "FEC codewords"
	Milliseconds = "milliseconds"
)

// The PHY's count of bits is the one 64-bit counter that comes round to zero: after 502 days at 425 Gb/s.
// Its clock tells that from a clear. They go by name, so that this holds for stored readings too.
const (
	ReceivedBits = "phy_received_bits"
	PHYClock     = "time_since_last_clear"
)

// PHYAge is the gauge of a total whose PHY counters may have been carried over from an earlier one.
const PHYAge = "phy_age"

// Bytes gives the bytes that one count stands for, or 0 if the counter does not count data.
func (i Info) Bytes() float64 {
	if i.Unit == Words {
		return 4
	}
	return 0
}

// Field is one value of a Layout: a counter, a gauge or text.
type Field struct {
	Name    string
	Bits    uint8 // 0 when the device lacks the field, or it was not asked for
	Hex     uint8 // digits when the field prints in hexadecimal
	Setting bool  // a gauge or text: it neither saturates nor has a delta

	// NarrowBits is the width of a second, narrower counter of the same events, if the device keeps one.
	NarrowBits uint8
	Unasked    bool    // nobody asked for its set, so nothing is known about it
	Text       bool    // its value is Sample.Text
	Signed     bool    // a gauge in two's complement
	Real       bool    // a gauge that holds the bits of a float64
	Scale      float64 // what one step of a gauge is worth; 0 means 1
	Unit       string  // what it counts or measures, if that is known
	Wraps      bool    // the device keeps 32 bits of it, and starts again at 0 when they are full
	Declared   bool    // by a script
	Set        string  // the set that it was read with, if any
}

// Max is the value at which the field sticks.
func (f Field) Max() uint64 { return allOnes(f.Bits) }

func allOnes(bits uint8) uint64 { return math.MaxUint64 >> (64 - bits) }

// Plain reports whether the field's value is its bits, read as a whole number.
func (f *Field) Plain() bool { return !f.Signed && !f.Real && f.Scale == 0 }

// convert applies a gauge's sign and scale.
func (f *Field) convert(raw uint64) float64 {
	if f.Real {
		return math.Float64frombits(raw)
	}
	value := float64(raw)
	if f.Signed {
		unused := 64 - f.Bits
		value = float64(int64(raw<<unused) >> unused)
	}
	if f.Scale != 0 {
		value *= f.Scale
	}
	return value
}

// Layout names the values of many samples.
type Layout struct {
	Fields []Field
	// Chosen means that the fields are those that were asked for, so any other counter was not. Otherwise they are
	// all that the device or the file has, and any other is absent.
	Chosen bool
	index  map[string]int

	hasErrorRates bool
}

// NewLayout indexes fields by name.
func NewLayout(fields []Field) *Layout {
	l := &Layout{Fields: fields, index: make(map[string]int, len(fields))}
	for i, f := range fields {
		l.index[f.Name] = i
	}
	for _, rate := range errorRates {
		l.hasErrorRates = l.hasErrorRates || l.Index(rate.gauge) >= 0
	}
	return l
}

// Index finds a field, or returns -1.
func (l *Layout) Index(name string) int {
	if i, ok := l.index[name]; ok {
		return i
	}
	return -1
}
