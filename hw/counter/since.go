package counter

import "errors"

// ErrOrder is returned by Since when no time lies between the readings.
var ErrOrder = errors.New("the second reading is not later than the first")

// cell is a value with its state.
type cell struct {
	value uint64
	state State
}

func (s *Sample) cell(i int) cell {
	if i < 0 {
		return cell{state: s.state(i)}
	}
	return cell{s.Values[i], s.state(i)}
}

// counted reports whether a total was read from the device, stuck or not.
func (c cell) counted() bool { return c.state == OK || c.state == Saturated }

// rise gives what a counter counted between two totals, or a lower bound.
func rise(now, then cell) cell {
	switch {
	case !now.counted() || !then.counted():
		return cell{state: whyUncounted(now, then)}
	case now.value < then.value:
		return cell{now.value, Reset}
	case then.state == Saturated:
		return cell{0, Saturated}
	}
	return cell{now.value - then.value, now.state}
}

// whyUncounted gives the graver of the reasons why two totals cannot be subtracted.
func whyUncounted(now, then cell) State {
	switch {
	case now.counted():
		return then.state
	case then.counted():
		return now.state
	}
	return max(now.state, then.state)
}

// Since gives what was counted after an earlier total. The result uses values, which must be as long as s.Values.
func (s *Sample) Since(before *Sample, values []uint64) (Sample, error) {
	delta := Sample{Layout: s.Layout, Time: s.Time, Values: values, Kind: Delta, Span: s.Time.Sub(before.Time)}
	if delta.Span <= 0 {
		return delta, ErrOrder
	}
	if s.rare != nil && s.rare.texts != nil {
		delta.rare = &rare{texts: s.rare.texts}
	}
	for i := range s.Layout.Fields {
		j := i
		if before.Layout != s.Layout {
			j = before.Layout.Index(s.Layout.Fields[i].Name)
		}
		change := s.change(i, before, j)
		values[i] = change.value
		if change.state != delta.state(i) {
			delta.Mark(i, change.state)
		}
	}
	if delta.states != nil {
		delta.unwrapBits(before)
		delta.unwrap(before)
	}
	if s.Layout.hasErrorRates {
		delta.rateErrors(s, before)
	}
	return delta, nil
}

// unwrapBits gives the count of received bits its rise across a wrap, if a link can carry that in the time that the PHY counted.
func (s *Sample) unwrapBits(before *Sample) {
	const mostBitsPerMillisecond = 3e9 // above 12xXDR
	bits, clock := s.Layout.Index(ReceivedBits), s.Layout.Index(PHYClock)
	if s.state(bits) != Reset || s.state(clock) != OK {
		return
	}
	rise := s.Values[bits] - before.Values[before.Layout.Index(ReceivedBits)] // modulo 2^64
	if float64(rise) <= float64(s.Values[clock]+1)*mostBitsPerMillisecond {
		s.Values[bits], s.states[bits] = rise, OK
	}
}

// unwrap gives their rises to the counters that have wrapped, unless another fall shows that the device started again.
func (s *Sample) unwrap(before *Sample) {
	const full = 1 << 32
	rises := map[int]uint64{}
	for i, f := range s.Layout.Fields {
		if s.states[i] != Reset {
			continue
		}
		then := before.Values[before.Layout.Index(f.Name)]
		rises[i] = s.Values[i] + full - then
		if !f.Wraps || then >= full || rises[i] >= full/2 {
			return
		}
	}
	for i, rise := range rises {
		s.Values[i], s.states[i] = rise, OK
	}
}

// change compares value i with value j of an earlier sample.
func (s *Sample) change(i int, before *Sample, j int) cell {
	now, then := s.cell(i), before.cell(j)
	if s.Layout.Fields[i].Setting {
		return now
	}
	if now.counted() && then.counted() && (s.disagrees(i) || before.disagrees(j)) {
		later := s.forms(i)
		earlier := before.forms(j).levelled(later, before.Layout.Fields[j].NarrowBits)
		return riseOfForms(later, earlier)
	}
	change := rise(now, then)
	if change.state == Impossible && j >= 0 {
		change.value = narrowRise(s.forms(i), before.forms(j))
	}
	return change
}

func (s *Sample) disagrees(i int) bool {
	if s.rare == nil {
		return false
	}
	_, _, apart := s.Widths(i)
	return apart
}
