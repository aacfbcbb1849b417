package counter

// A port can keep an error counter twice: in a few bits, and in 64. Neither can be trusted alone. The narrow one soon
// sticks, real adapters leave the wide one at 0, and each can be cleared without the other.

// widths holds a counter whose two forms disagree. Where they agree, the wide one says it all.
type widths struct {
	field        int
	wide, narrow uint64
}

// SetWidths stores both forms of total i, once. Its value is the greater.
func (s *Sample) SetWidths(i int, wide, narrow uint64) {
	s.Values[i] = max(wide, narrow)
	if narrow != min(wide, allOnes(s.Layout.Fields[i].NarrowBits)) {
		rare := s.makeRare()
		rare.apart = append(rare.apart, widths{i, wide, narrow})
	}
}

// Widths gives both forms of a total that has NarrowBits, and reports whether they disagree.
func (s *Sample) Widths(i int) (wide, narrow uint64, apart bool) {
	if s.rare != nil {
		for _, w := range s.rare.apart {
			if w.field == i {
				return w.wide, w.narrow, true
			}
		}
	}
	return s.Values[i], min(s.Values[i], allOnes(s.Layout.Fields[i].NarrowBits)), false
}

// As gives total i as a field of this many bits would show it.
func (s *Sample) As(i, bits int) uint64 {
	wide, narrow, _ := s.Widths(i)
	if bits == int(s.Layout.Fields[i].NarrowBits) {
		return narrow
	}
	return min(wide, allOnes(uint8(bits)))
}

// onlyNarrowCounts reports whether the narrow form is stuck while the wide one is below it.
func (s *Sample) onlyNarrowCounts(i int) bool {
	wide, narrow, apart := s.Widths(i)
	return apart && narrow == allOnes(s.Layout.Fields[i].NarrowBits) && wide < narrow
}

// forms is one total in both its widths. A form that the reading does not have is Absent.
type forms struct{ wide, narrow cell }

func (s *Sample) forms(i int) forms {
	f := &s.Layout.Fields[i]
	only, none := s.cell(i), cell{state: Absent}
	switch {
	case f.NarrowBits != 0:
		wide, narrow, _ := s.Widths(i)
		return forms{totalOf(wide, f.Bits), totalOf(narrow, f.NarrowBits)}
	case f.Bits == 64:
		return forms{only, none}
	}
	return forms{none, only}
}

func totalOf(value uint64, bits uint8) cell {
	if value == allOnes(bits) {
		return cell{value, Saturated}
	}
	return cell{value, OK}
}

// lags reports whether the narrow form has counted what the wide one has not.
func (f forms) lags() bool { return f.narrow.value > f.wide.value }

// narrowRise gives what the narrow form has surely counted, for when the wide one is of no use.
func narrowRise(now, then forms) uint64 {
	return rise(now.narrow, then.narrow).value
}

// levelled moves an earlier narrow form up to its wide one, if it has caught up since. The narrow form is asked first,
// so what happened between the two answers is in the wide one alone, and was counted then. A narrow form that
// has not caught up was cleared by itself, and has a start of its own.
func (f forms) levelled(now forms, narrowBits uint8) forms {
	if f.wide.state != OK || f.narrow.state != OK {
		return f
	}
	level := min(f.wide.value, allOnes(narrowBits))
	if f.narrow.value < level && now.narrow.value >= level {
		f.narrow = totalOf(level, narrowBits)
	}
	return f
}

// riseOfForms subtracts each form from its like, since the greater of the two need not be the same one both times.
func riseOfForms(now, then forms) cell {
	wide, narrow := rise(now.wide, then.wide), rise(now.narrow, then.narrow)
	switch {
	case wide.state == Absent:
		return narrow
	case narrow.state == Absent && now.narrow.state == Saturated && now.lags():
		return cell{wide.value, Saturated}
	case narrow.state == Absent && (now.lags() || then.lags()):
		// One reading has the wide form alone, and the other shows that this form misses errors.
		return cell{wide.value, Failed}
	case narrow.state == Absent:
		return wide
	case wide.state == Reset && narrow.state == OK && now.narrow.value >= now.wide.value:
		// The narrow form has counted all along, so the wide one's value is not all new.
		return cell{narrow.value, Reset}
	case !then.lags() && wide.value >= narrow.value:
		// The wide form has kept up, so it does not matter whether the narrow one is stuck or was cleared.
		return wide
	}
	return cell{max(wide.value, narrow.value), max(wide.state, narrow.state)}
}
