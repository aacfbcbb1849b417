package reading

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
)

// Entry is one port's row of a sweep: a sample with the fields of every set, or the reason why there is none.
type Entry struct {
	Port   *fabric.Port
	Sample counter.Sample
	Caps   attr.Capabilities
	Err    error
	Missed []Miss // the sets whose values are Failed, although the rest was read
}

// Miss is the failure to read one set of a port.
type Miss struct {
	Set string
	Err error
}

// Sweep is one reading of many ports and other owners, or the difference between two.
type Sweep struct {
	Entries []Entry
	Rows    []Row
	Nodes   []*fabric.Node                   // those that collectors are to read rows of
	Links   []*HostLink                      // with or without rows
	Sums    map[*fabric.Node]*counter.Sample // the switches' own all-port sums, if asked for
	Moved   bool                             // a LID was not where the topology had it
	// RoutesByLID means that SMPs were seen to get through by LID, which halves those that confirm an agent.
	RoutesByLID bool
	Rereads     int    // how many sweeps before it had its topology, which was verified for each but the first
	File        string // what kind of file it was loaded from, if any

	asked   []*SetList // a port's counter must be in each of these; a stored sweep has none
	rowSets []*Set     // the other sets that were asked for
	byIndex []int32    // entries by Port.Index, for the ports that were swept
	byKey   map[fabric.Key]int
	byOwner map[OwnerKey][]int
}

// SweepOptions adjust a sweep.
type SweepOptions struct {
	Sets *SetList
	// Sums reads each switch's all-port sum first, and skips its external ports if that is zero.
	Sums bool
	// Patient asks once more, and waits longer, where there was no answer.
	Patient bool
	// ModuleAge is how old a module's data may be before they are read again.
	ModuleAge time.Duration
	// Turns, in a series, lets what only adds up be read of each quiet node in just one of this many readings.
	Turns int
	// Series is set by the source for such a reading, unless it is the first of its topology.
	Series *Series
	// NoHardware asks no switch for its hardware registers. A file still gives the rows that it has.
	NoHardware bool
	// Register, if it has a name, is the only one that is wanted of the set of raw registers.
	Register RegisterName
}

// RegisterName says which hardware register is meant.
type RegisterName struct {
	Name  string
	Index int
}

// NewSweep makes a sweep in which the ports have nothing yet, for collectors to fill. It has entries only if
// some set belongs to ports.
func NewSweep(ports []*fabric.Port, list *SetList, now time.Time) *Sweep {
	sweep := &Sweep{rowSets: list.rowSets()}
	if len(sweep.rowSets) > 0 {
		sweep.Nodes = nodesOf(ports)
	}
	if len(sweep.rowSets) < len(list.sets) {
		sweep.Entries, sweep.asked = list.NewEntries(ports, now), []*SetList{list}
	}
	return sweep
}

// NewEntries makes an entry for each port, with room for its values, all of which are absent.
func (l *SetList) NewEntries(ports []*fabric.Port, now time.Time) []Entry {
	entries := make([]Entry, len(ports))
	room := make([]uint64, len(ports)*l.Width())
	for i, p := range ports {
		entries[i].Port = p
		entries[i].Sample = counter.Sample{Layout: l.blank, Time: now, Values: take(&room, l.Width())}
	}
	return entries
}

// take cuts n values off a block that many samples share.
func take(room *[]uint64, n int) []uint64 {
	values := (*room)[:n:n]
	*room = (*room)[n:]
	return values
}

// Asked reports whether the sweep asked for a field. A stored one has all that anyone can ask of it.
func (s *Sweep) Asked(name string) bool { return s.AskedOfPorts(name) || s.AskedOfRows(name) }

// AskedOfPorts is Asked for the ports' samples alone.
func (s *Sweep) AskedOfPorts(name string) bool {
	if len(s.asked) == 0 {
		return s.IsStored() || len(s.Entries) > 0
	}
	for _, list := range s.asked {
		if i := list.index(name); i < 0 || !list.slots[i].asked {
			return false
		}
	}
	return true
}

// IsStored reports whether the sweep was loaded from a file, so that nobody chose its sets.
func (s *Sweep) IsStored() bool { return len(s.asked) == 0 && len(s.rowSets) == 0 }

// AskedSet reports whether the sweep asked for a set.
func (s *Sweep) AskedSet(name string) bool {
	if s.IsStored() || slices.ContainsFunc(s.rowSets, func(set *Set) bool { return set.Name == name }) {
		return true
	}
	lacks := func(list *SetList) bool { return !list.hasNamed(name) }
	return len(s.asked) > 0 && !slices.ContainsFunc(s.asked, lacks)
}

// Count gives the number of ports that were read.
func (s *Sweep) Count() (read int) {
	for i := range s.Entries {
		if s.Entries[i].Err == nil {
			read++
		}
	}
	return read
}

// Time gives when the last port or row was read, or the zero time.
func (s *Sweep) Time() (last time.Time) {
	for i := range s.Entries {
		if e := &s.Entries[i]; e.Err == nil && e.Sample.Time.After(last) {
			last = e.Sample.Time
		}
	}
	for i := range s.Rows {
		if row := &s.Rows[i]; row.Err == nil && row.Sample.Time.After(last) {
			last = row.Sample.Time
		}
	}
	return last
}

// Find gives the place of a port's entry, or -1. The port may come from another topology.
func (s *Sweep) Find(port *fabric.Port) int {
	if s.byIndex == nil {
		size := 0
		for i := range s.Entries {
			size = max(size, s.Entries[i].Port.Index+1)
		}
		s.byIndex = make([]int32, size)
		for i := range s.Entries {
			s.byIndex[s.Entries[i].Port.Index] = int32(i)
		}
	}
	if port.Index < len(s.byIndex) && s.Entries[s.byIndex[port.Index]].Port == port {
		return int(s.byIndex[port.Index])
	}
	return s.findKey(port.Key())
}

func (s *Sweep) findKey(key fabric.Key) int {
	if s.byKey == nil {
		s.byKey = keyed(s.Entries)
	}
	if i, found := s.byKey[key]; found {
		return i
	}
	return -1
}

func keyed(entries []Entry) map[fabric.Key]int {
	places := make(map[fabric.Key]int, len(entries))
	for i := range entries {
		places[entries[i].Port.Key()] = i
	}
	return places
}

// Only gives the entries at some places and the rows of some owners, as a sweep of their own.
func (s *Sweep) Only(places []int, owners []Owner) *Sweep {
	part := &Sweep{Entries: make([]Entry, len(places)), Sums: s.Sums, Rereads: s.Rereads, File: s.File, asked: s.asked, rowSets: s.rowSets}
	for i, place := range places {
		part.Entries[i] = s.Entries[place]
	}
	part.Links = s.linksOf(owners)
	for _, owner := range owners {
		for _, i := range s.RowsOf(owner) {
			part.Rows = append(part.Rows, s.Rows[i])
		}
	}
	return part
}

// Merge gives the ports and rows of both sweeps, with the other's new ones last. What both have read keeps its later sample.
func (s *Sweep) Merge(other *Sweep) *Sweep {
	merged := &Sweep{Entries: slices.Clone(s.Entries), asked: slices.Concat(s.asked, other.asked)}
	merged.rowSets = slices.Clone(s.rowSets)
	for _, set := range other.rowSets {
		if !slices.Contains(merged.rowSets, set) {
			merged.rowSets = append(merged.rowSets, set)
		}
	}
	merged.Links, merged.Rows = mergeRows(s, other)
	for _, e := range other.Entries {
		i := s.Find(e.Port)
		if i < 0 {
			merged.Entries = append(merged.Entries, e)
			continue
		}
		own := &merged.Entries[i]
		if e.Err == nil && (own.Err != nil || e.Sample.Time.After(own.Sample.Time)) {
			e.Port = own.Port
			*own = e
		}
	}
	return merged
}

// fastestLink is 12 lanes of XDR, in bits each second.
const fastestLink = 2400e9

// Capacity gives the most bits that a port can have carried each second between two readings of it.
func Capacity(now, then *fabric.Port) float64 {
	capacity := max(now.BitsPerSecond(), then.BitsPerSecond())
	if capacity == 0 || now.Number == 0 {
		return fastestLink
	}
	return capacity
}

// errUnpaired marks a port or a row that is in only one of two sweeps.
var errUnpaired = WithKind("unpaired", errors.New("it is in only one of the two readings"))

// placesIn gives a function that finds in an earlier sweep the port at some place. Those of a series need no index.
func placesIn(before, now *Sweep) func(i int, port *fabric.Port) (int, bool) {
	isSame := len(before.Entries) == len(now.Entries)
	for i := 0; isSame && i < len(now.Entries); i++ {
		isSame = now.Entries[i].Port == before.Entries[i].Port
	}
	if isSame {
		return func(i int, _ *fabric.Port) (int, bool) { return i, true }
	}
	places := keyed(before.Entries)
	return func(_ int, port *fabric.Port) (int, bool) {
		j, found := places[port.Key()]
		return j, found
	}
}

// Since gives the deltas from an earlier sweep, matching ports by GUID and number. Ports that only the earlier one has come last.
func (s *Sweep) Since(before *Sweep) (*Sweep, error) {
	deltas := &Sweep{Entries: make([]Entry, len(s.Entries)), asked: slices.Concat(s.asked, before.asked)}
	deltas.Links, deltas.Rows, deltas.rowSets = s.Links, s.rowsSince(before), sharedRowSets(s, before)
	size := 0
	for i := range s.Entries {
		size += len(s.Entries[i].Sample.Values)
	}
	room := make([]uint64, size)

	earlier := placesIn(before, s)
	paired := make([]bool, len(before.Entries))
	for i := range s.Entries {
		now, delta := &s.Entries[i], &deltas.Entries[i]
		*delta = Entry{Port: now.Port, Caps: now.Caps, Err: now.Err}
		j, found := earlier(i, now.Port)
		if !found {
			delta.Err = cmp.Or(now.Err, errUnpaired)
			continue
		}
		paired[j] = true
		then := &before.Entries[j]
		if delta.Err = cmp.Or(now.Err, then.Err); delta.Err != nil {
			continue
		}
		sample, err := now.Sample.Since(&then.Sample, take(&room, len(now.Sample.Values)))
		if err != nil {
			return nil, err
		}
		sample.LimitTo(Capacity(now.Port, then.Port))
		sample.AllowForNoBits(now.Port)
		delta.Sample, delta.Missed = sample, slices.Concat(now.Missed, then.Missed)
	}

	for j := range before.Entries {
		port := before.Entries[j].Port
		if paired[j] {
			continue
		}
		if place, _ := earlier(j, port); place == j {
			deltas.Entries = append(deltas.Entries, Entry{Port: port, Err: errUnpaired})
		}
	}
	return deltas, nil
}
