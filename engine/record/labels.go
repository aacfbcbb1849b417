package record

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"unicode/utf8"
)

// LabelSet stands for a set of labels in one Metrics.
type LabelSet int32

// labelTable holds each label once, and each set as its labels' numbers. A large fabric has a million sets.
type labelTable struct {
	labels []string // as name="value"
	sets   []byte   // varints
	ends   []uint32 // of each set

	// These find what is there already.
	labelNumbers map[string]uint32
	setsByHash   map[uint64]LabelSet
}

var hashSeed = maphash.MakeSeed()

func validLabel(name string) bool {
	for i, c := range name {
		if c != '_' && (c|0x20 < 'a' || c|0x20 > 'z') && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != "" && !strings.HasPrefix(name, "__")
}

// Labels registers a set of labels, which it sorts. Empty ones are left out, as Prometheus does.
func (t *labelTable) Labels(labels []Field) (LabelSet, error) {
	slices.SortFunc(labels, func(a, b Field) int { return cmp.Compare(a.Name, b.Name) })
	set, text := make([]byte, 0, 64), make([]byte, 0, 128)
	for i, label := range labels {
		if !validLabel(label.Name) || i > 0 && labels[i-1].Name == label.Name {
			return 0, fmt.Errorf("%q cannot be a Prometheus label: use letters, digits and _, and each name once", label.Name)
		}
		if value := Printable(label.String(), false); value != "" {
			text = appendLabel(text[:0], label.Name, value)
			number, known := t.labelNumbers[string(text)]
			if !known {
				number = t.addLabel(string(text))
			}
			set = binary.AppendUvarint(set, uint64(number))
		}
	}
	return t.intern(set), nil
}

func appendLabel(text []byte, name, value string) []byte {
	text = append(append(text, name...), `="`...)
	for _, r := range value {
		switch r {
		case '\\', '"':
			text = append(text, '\\', byte(r))
		case '\n':
			text = append(text, `\n`...)
		default:
			text = utf8.AppendRune(text, r)
		}
	}
	return append(text, '"')
}

func (t *labelTable) addLabel(text string) uint32 {
	if t.labelNumbers == nil {
		t.labelNumbers = map[string]uint32{}
	}
	t.labelNumbers[text] = uint32(len(t.labels))
	t.labels = append(t.labels, text)
	return uint32(len(t.labels) - 1)
}

func (t *labelTable) intern(set []byte) LabelSet {
	if t.setsByHash == nil {
		t.setsByHash = map[uint64]LabelSet{}
	}
	for hash := maphash.Bytes(hashSeed, set); ; hash++ {
		id, isTaken := t.setsByHash[hash]
		if !isTaken {
			t.setsByHash[hash] = LabelSet(len(t.ends))
			t.sets = append(t.sets, set...)
			t.ends = append(t.ends, uint32(len(t.sets)))
			return LabelSet(len(t.ends) - 1)
		} else if string(t.packed(id)) == string(set) {
			return id
		}
	}
}

func (t *labelTable) packed(id LabelSet) []byte {
	if id == 0 {
		return t.sets[:t.ends[0]]
	}
	return t.sets[t.ends[id-1]:t.ends[id]]
}

// each yields the labels of a set.
func (t *labelTable) each(id LabelSet, visit func(label string)) {
	for set := t.packed(id); len(set) > 0; {
		number, size := binary.Uvarint(set)
		set = set[size:]
		visit(t.labels[number])
	}
}

// adopt registers another table's set.
func (t *labelTable) adopt(other *labelTable, id LabelSet) LabelSet {
	set := make([]byte, 0, 64)
	other.each(id, func(label string) {
		number, known := t.labelNumbers[label]
		if !known {
			number = t.addLabel(label)
		}
		set = binary.AppendUvarint(set, uint64(number))
	})
	return t.intern(set)
}

// appendText writes a set as the exposition has it.
func (t *labelTable) appendText(text []byte, id LabelSet) []byte {
	before := byte('{')
	t.each(id, func(label string) {
		text, before = append(append(text, before), label...), ','
	})
	if before == '{' {
		return text
	}
	return append(text, '}')
}

func (t *labelTable) text(id LabelSet) string { return string(t.appendText(nil, id)) }
