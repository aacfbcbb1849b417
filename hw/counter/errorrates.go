package counter

import "math"

// errorRates names the PHY's bit error rates, each with the counter of its errors. A device gives them as means since
// its last clear. In a delta they are those of the window.
var errorRates = [...]struct{ gauge, errors string }{
	{"raw_ber", "phy_corrected_bits"},
	{"effective_ber", "phy_effective_errors"},
	{"symbol_ber", "phy_symbol_errors"},
}

const (
	// Some firmware moves its counters only now and then, and its clock is not the host's.
	phySlackSeconds = 2
	phyClockDrift   = 0.02
	fastestPHY      = 4e12 // bits each second
	sameMoment      = 1e-6 // seconds, for what rounding leaves
)

// rateErrors gives a delta the bit error rates of its window, or the reason why it has none. Total is its later reading.
func (s *Sample) rateErrors(total, before *Sample) {
	seconds := s.Span.Seconds()
	if age := s.Layout.Index(PHYAge); s.State(age) == OK {
		longer := before.phyAge() - total.Float(age)
		if seconds += longer; seconds < sameMoment {
			s.forget(s.Layout.Fields[age].Set)
			return
		}
		s.Values[age] = math.Float64bits(longer)
	}

	bits, clock := s.Layout.Index(ReceivedBits), s.Layout.Index(PHYClock)
	switch {
	case s.State(bits) != OK:
		s.withholdRates(s.State(bits))
	case s.State(clock) != OK:
		s.withholdRates(s.State(clock))
	case total.Float(clock)/1000 < seconds*(1-phyClockDrift)-phySlackSeconds:
		s.withholdRates(Reset) // and the counters have passed their old values since
	case s.Values[bits] == 0, s.Float(bits) > fastestPHY*(seconds+phySlackSeconds):
		s.withholdRates(Impossible)
	default:
		s.divideErrors(s.Float(bits))
	}
}

func (s *Sample) phyAge() float64 {
	if i := s.Layout.Index(PHYAge); s.State(i) == OK {
		return s.Float(i)
	}
	return 0
}

// forget makes a set absent from a delta whose two totals hold one and the same reading of it.
func (s *Sample) forget(set string) {
	for i := range s.Layout.Fields {
		if s.Layout.Fields[i].Set == set {
			s.Values[i] = 0
			s.Mark(i, Absent)
		}
	}
}

// Link is what a delta's port was like at its end.
type Link interface {
	IsDown() bool
	BitsPerSecond() float64
}

// AllowForNoBits settles the bit error rates of a delta in which the PHY counted no bits. A link that is down has none.
// Some devices count errors and not bits, and then the link's speed gives the bits. Any other PHY is stuck.
func (s *Sample) AllowForNoBits(link Link) {
	if !s.Layout.hasErrorRates {
		return
	}
	bits, clock := s.Layout.Index(ReceivedBits), s.Layout.Index(PHYClock)
	if s.State(bits) != OK || s.Values[bits] != 0 || s.State(clock) != OK {
		return
	}
	raw, rawRate := s.Layout.Index(errorRates[0].errors), s.Layout.Index(errorRates[0].gauge)
	carried := link.BitsPerSecond() * s.Float(clock) / 1000
	switch hasErrors := s.State(raw) == OK && s.Values[raw] > 0; {
	case s.State(rawRate) == Reset:
	case hasErrors && carried > 0:
		s.divideErrors(carried)
	case !hasErrors && link.IsDown():
		s.withholdRates(Absent)
	}
}

// divideErrors works the rates out. One counter in doubt puts them all in doubt.
func (s *Sample) divideErrors(bits float64) {
	for _, rate := range errorRates {
		i := s.Layout.Index(rate.errors)
		state := s.State(i)
		if state == OK && s.Float(i) > bits {
			state = Impossible
		}
		if state.Doubtful() {
			s.withholdRates(state)
			return
		}
	}
	for _, rate := range errorRates {
		if i := s.Layout.Index(rate.errors); s.State(i) == OK {
			s.setRate(rate.gauge, s.Float(i)/bits, OK)
		} else {
			s.setRate(rate.gauge, 0, Absent)
		}
	}
}

func (s *Sample) withholdRates(why State) {
	for _, rate := range errorRates {
		s.setRate(rate.gauge, 0, why)
	}
}

func (s *Sample) setRate(gauge string, rate float64, state State) {
	i := s.Layout.Index(gauge)
	if i < 0 || !s.Asked(i) || s.Layout.Fields[i].Bits == 0 || !s.Layout.Fields[i].Real {
		return
	}
	s.Values[i] = math.Float64bits(rate)
	if state != s.State(i) {
		s.Mark(i, state)
	}
}
