package record

import (
	"encoding/binary"
	"iter"
	"math"
)

// family is the series of one name. They are packed, since a large fabric has millions, and most values are small.
type family struct {
	help string
	// packed has for each series the step from the last one's labels, and then its value.
	packed []byte
	last   LabelSet
	// changed has the values that are no longer those in packed.
	changed map[LabelSet]float64

	has, hasThisRound bitSet
}

type bitSet []uint64

// add reports whether the set was there before.
func (b *bitSet) add(id LabelSet) (wasThere bool) {
	word, bit := int(id/64), uint64(1)<<(id%64)
	if word >= len(*b) {
		*b = append(*b, make([]uint64, word+1-len(*b))...)
	}
	wasThere = (*b)[word]&bit != 0
	(*b)[word] |= bit
	return wasThere
}

// A whole number is packed as one more than itself. Any other follows this mark.
const floatMark = 0

func (f *family) put(labels LabelSet, value float64) {
	if f.has.add(labels) {
		f.change(labels, value)
		return
	}
	f.packed, f.last = binary.AppendVarint(f.packed, int64(labels-f.last)), labels
	if whole := uint64(value); value >= 0 && value < 1<<53 && float64(whole) == value {
		f.packed = binary.AppendUvarint(f.packed, whole+1)
	} else {
		f.packed = binary.LittleEndian.AppendUint64(append(f.packed, floatMark), math.Float64bits(value))
	}
}

func (f *family) change(labels LabelSet, value float64) {
	if f.changed == nil {
		f.changed = map[LabelSet]float64{}
	}
	f.changed[labels] = value
}

// count adds one to a series, and reports whether this round had counted it before.
func (f *family) count(labels LabelSet) (repeated bool) {
	if repeated = f.hasThisRound.add(labels); repeated {
		f.change(labels, max(f.changed[labels], 1)+1)
	} else {
		f.put(labels, 1)
	}
	return repeated
}

// all yields the series in the order in which they first came.
func (f *family) all() iter.Seq2[LabelSet, float64] {
	return func(yield func(LabelSet, float64) bool) {
		var labels LabelSet
		for rest := f.packed; len(rest) > 0; {
			step, stepSize := binary.Varint(rest)
			whole, size := binary.Uvarint(rest[stepSize:])
			labels, rest = labels+LabelSet(step), rest[stepSize+size:]
			value := float64(whole - 1)
			if whole == floatMark {
				value, rest = math.Float64frombits(binary.LittleEndian.Uint64(rest)), rest[8:]
			}
			if later, isChanged := f.changed[labels]; isChanged {
				value = later
			}
			if !yield(labels, value) {
				return
			}
		}
	}
}
