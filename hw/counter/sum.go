package counter

import "math"

// Sum adds totals or deltas field by field. A sum sticks where the first sample's field would.
func Sum(samples []*Sample) Sample {
	first := samples[0]
	sum := Sample{Layout: first.Layout, Time: first.Time, Kind: first.Kind, Span: first.Span}
	sum.Values = make([]uint64, len(first.Values))
	for i := range first.Layout.Fields {
		f := &first.Layout.Fields[i]
		if f.Setting {
			sum.Copy(i, first, i)
			continue
		}
		top := f.Max()
		if sum.Kind != Total {
			top = math.MaxUint64
		}
		total := add(samples, f.Name, top)
		sum.Values[i] = total.value
		if total.state != sum.state(i) {
			sum.Mark(i, total.state)
		}
	}
	return sum
}

// add sums one counter up to top. The sum has the gravest state of its parts, and is absent if any part is.
func add(samples []*Sample, name string, top uint64) (total cell) {
	for _, s := range samples {
		part := s.cell(s.Layout.Index(name))
		if part.state == Absent || part.state == unasked {
			return cell{state: part.state}
		}
		total.state = max(total.state, part.state)
		total.value += min(part.value, top-total.value)
	}
	if total.state == OK && total.value == top {
		total.state = Saturated
	}
	return total
}
