package reading

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
)

// Shelved is a sweep of totals in a fraction of its memory, for one that waits long to be subtracted from a later one.
type Shelved struct {
	rest   Sweep // all but its entries
	ports  []*fabric.Port
	sorts  []entrySort
	start  time.Time
	packed []byte        // for each plain entry: its sort, its time from the start, and its values
	odd    map[int]Entry // the others, by place
}

type entrySort struct {
	layout *counter.Layout
	caps   attr.Capabilities
}

// Shelve packs a sweep, which stays as it is.
func (s *Sweep) Shelve() *Shelved {
	shelved := &Shelved{rest: *s, ports: make([]*fabric.Port, len(s.Entries)), start: s.Time(), odd: map[int]Entry{}}
	shelved.rest.Entries, shelved.rest.byIndex, shelved.rest.byKey = nil, nil, nil
	var packed []byte
	for i, e := range s.Entries {
		shelved.ports[i] = e.Port
		if e.Err != nil || e.Missed != nil || !e.Sample.IsPlain() {
			e.Sample.Values = slices.Clone(e.Sample.Values) // they lie in a block with all the others
			shelved.odd[i] = e
			continue
		}
		packed = binary.AppendUvarint(packed, shelved.sortOf(&e))
		packed = binary.AppendVarint(packed, int64(e.Sample.Time.Sub(shelved.start)))
		for _, value := range e.Sample.Values {
			packed = binary.AppendUvarint(packed, value)
		}
	}
	shelved.packed = slices.Clone(packed)
	return shelved
}

func (s *Shelved) sortOf(e *Entry) uint64 {
	sort := entrySort{e.Sample.Layout, e.Caps}
	if !slices.Contains(s.sorts, sort) {
		s.sorts = append(s.sorts, sort)
	}
	return uint64(slices.Index(s.sorts, sort))
}

// Open gives the sweep back.
func (s *Shelved) Open() *Sweep {
	sweep, rest := s.rest, s.packed
	next := func() uint64 {
		value, size := binary.Uvarint(rest)
		rest = rest[size:]
		return value
	}

	sweep.Entries = make([]Entry, len(s.ports))
	for i, port := range s.ports {
		if e, isOdd := s.odd[i]; isOdd {
			sweep.Entries[i] = e
			continue
		}
		sort := s.sorts[next()]
		after, size := binary.Varint(rest)
		rest = rest[size:]
		sample := counter.Sample{Layout: sort.layout, Time: s.start.Add(time.Duration(after)), Values: make([]uint64, len(sort.layout.Fields))}
		for j := range sample.Values {
			sample.Values[j] = next()
		}
		sweep.Entries[i] = Entry{Port: port, Caps: sort.caps, Sample: sample}
	}
	return &sweep
}
