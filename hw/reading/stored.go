package reading

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// Assemble makes a sample from a file that keeps counters field by field. Stored gives each field's value, and
// says whether it is OK, Absent from the file, or Failed.
func (l *SetList) Assemble(stored func(*attr.Attribute, *attr.Field) (uint64, counter.State)) counter.Sample {
	has := func(f Form) bool {
		if f.Query.Attribute == nil {
			return false // it is filled by name
		}
		_, state := stored(f.Query.Attribute, f.Field)
		return state != counter.Absent
	}
	sample := counter.Sample{Layout: l.storedLayout(l.Layout(has)), Values: make([]uint64, len(l.slots))}
	for i := range l.slots {
		widest, second := l.Pick(i, has)
		if widest == nil {
			continue
		}
		value, state := stored(widest.Query.Attribute, widest.Field)
		sample.Values[i] = value
		if second != nil {
			narrow, narrowState := stored(second.Query.Attribute, second.Field)
			sample.SetWidths(i, value, narrow)
			state = max(state, narrowState)
		}
		if state != counter.OK {
			sample.Values[i] = 0
			sample.Mark(i, state)
		}
	}
	return sample
}

// storedLayout gives a layout as a file has it: what the file does not hold is absent, since nobody can ask for more.
func (l *SetList) storedLayout(chosen *counter.Layout) *counter.Layout {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.stored[chosen] == nil {
		fields := slices.Clone(chosen.Fields)
		for i := range fields {
			fields[i].Unasked = false
		}
		l.stored[chosen] = counter.NewLayout(fields)
	}
	return l.stored[chosen]
}

// errNotStored marks a port that a file has no counters for.
var errNotStored = errors.New("the file does not hold this port's counters")

// Replay answers a sweep from this stored one. The ports may come from another topology.
func (s *Sweep) Replay(ports []*fabric.Port, options SweepOptions) *Sweep {
	list := options.Sets
	replayed := NewSweep(ports, list, time.Time{})
	views := views{list: list}
	for i := range replayed.Entries {
		e := &replayed.Entries[i]
		stored, err := s.Stored(e.Port)
		if err != nil {
			e.Err = err
			continue
		}
		views.fill(e, stored)
	}
	if len(replayed.rowSets) > 0 {
		replayed.Rows = s.replayRows(ports, list)
	}
	if options.Sums {
		replayed.addSums()
	}
	return replayed
}

// Stored gives a port's entry in a sweep that was loaded from a file, or else why it has no counters.
func (s *Sweep) Stored(port *fabric.Port) (*Entry, error) {
	i := s.Find(port)
	if i < 0 {
		return nil, errNotStored
	}
	if err := s.Entries[i].Err; err != nil {
		return nil, fmt.Errorf("when the %s was taken: %w", s.storedIn(), err)
	}
	return &s.Entries[i], nil
}

// Narrow shows a sweep as one of only some of its sets would have been, with the failures of those alone.
func (s *Sweep) Narrow(list *SetList) *Sweep {
	narrow := &Sweep{Rereads: s.Rereads, Moved: s.Moved, rowSets: list.rowSets()}
	narrow.Rows = slices.DeleteFunc(slices.Clone(s.Rows), func(row Row) bool { return !list.hasNamed(row.Set) })
	if len(narrow.rowSets) == len(list.sets) {
		return narrow
	}
	if len(s.asked) == 1 && len(s.asked[0].sets) == len(list.sets) {
		narrow.Entries, narrow.asked = s.Entries, s.asked
		return narrow
	}
	narrow.asked = []*SetList{list}
	if len(s.asked) == 1 && s.asked[0].hasSlotsOf(list) {
		narrow.Entries = s.entriesSharedAs(list)
	} else {
		narrow.Entries = s.entriesAs(list)
	}
	return narrow
}

func (l *SetList) hasSlotsOf(other *SetList) bool {
	return slices.EqualFunc(l.slots, other.slots, func(a, b slot) bool { return a.name() == b.name() })
}

// entriesSharedAs is entriesAs for a list with the same slots. Only a sample with a failure needs values of its own.
func (s *Sweep) entriesSharedAs(list *SetList) []Entry {
	entries, views := slices.Clone(s.Entries), views{list: list}
	for i := range entries {
		switch e, from := &entries[i], &s.Entries[i]; {
		case e.Err != nil:
		case e.Missed == nil:
			e.Sample.Layout = views.of(from.Sample.Layout).layout
		default:
			*e = list.NewEntries([]*fabric.Port{e.Port}, time.Time{})[0]
			views.fill(e, from)
		}
	}
	return entries
}

// Widen shows a new sweep as if it had also asked for some sets of ports, and no device had them.
func (s *Sweep) Widen(sets []*Set) (*Sweep, error) {
	list, err := Choose(slices.Concat(s.asked[0].sets, sets)...)
	if err != nil {
		return nil, err
	}
	wide := *s
	wide.Entries, wide.asked = s.entriesAs(list), []*SetList{list}
	return &wide, nil
}

// entriesAs copies the entries into the layout of other sets.
func (s *Sweep) entriesAs(list *SetList) []Entry {
	ports := make([]*fabric.Port, len(s.Entries))
	for i := range s.Entries {
		ports[i] = s.Entries[i].Port
	}
	entries, views := list.NewEntries(ports, time.Time{}), views{list: list}
	for i := range s.Entries {
		if entries[i].Err = s.Entries[i].Err; s.Entries[i].Err == nil {
			views.fill(&entries[i], &s.Entries[i])
		}
	}
	return entries
}

func (s *Sweep) storedIn() string { return cmp.Or(s.File, "snapshot") }

// views has a list's view of each layout that it has met.
type views struct {
	list  *SetList
	known map[*counter.Layout]*view
}

func (v *views) fill(e, from *Entry) { v.of(from.Sample.Layout).fill(e, from) }

func (v *views) of(layout *counter.Layout) *view {
	if v.known == nil {
		v.known = map[*counter.Layout]*view{}
	}
	if v.known[layout] == nil {
		v.known[layout] = v.list.viewOf(layout)
	}
	return v.known[layout]
}

// view shows stored samples of one layout as a sweep of some sets would have read them.
type view struct {
	layout *counter.Layout
	from   []int // for each slot, its place in the stored sample, or -1
}

func (l *SetList) viewOf(stored *counter.Layout) *view {
	fields := slices.Clone(l.blank.Fields)
	v := &view{from: make([]int, len(fields))}
	for i := range fields {
		v.from[i] = -1
		if j := stored.Index(fields[i].Name); j >= 0 && !fields[i].Unasked {
			set := fields[i].Set
			fields[i], v.from[i] = stored.Fields[j], j
			fields[i].Set = set
		}
	}
	v.layout = counter.NewLayout(fields)
	v.layout.Chosen = true
	return v
}

func (v *view) fill(e, stored *Entry) {
	e.Caps, e.Sample.Layout, e.Sample.Time = stored.Caps, v.layout, stored.Sample.Time
	for i, j := range v.from {
		if j >= 0 {
			e.Sample.Copy(i, &stored.Sample, j)
		}
	}
	for _, miss := range stored.Missed {
		asked := func(f counter.Field) bool { return f.Set == miss.Set && !f.Unasked }
		if slices.ContainsFunc(v.layout.Fields, asked) {
			e.Missed = append(e.Missed, miss)
		}
	}
}

// addSums gives each switch the sum that its agent would have given, if all its ports were read.
func (s *Sweep) addSums() {
	parts := map[*fabric.Node][]*counter.Sample{}
	for i := range s.Entries {
		e := &s.Entries[i]
		if e.Err == nil && e.Port.Node.Type == fabric.Switch && e.Caps.Has(attr.AllPortSelect) {
			parts[e.Port.Node] = append(parts[e.Port.Node], &e.Sample)
		}
	}
	s.Sums = map[*fabric.Node]*counter.Sample{}
	for node, samples := range parts {
		if len(samples) == len(node.CountedPorts()) {
			s.Sums[node] = new(counter.Sum(samples))
		}
	}
}

// Answer gives an attribute as the agent would have given it when this sweep was stored: of one port, or summed over
// several. The counters that were not stored are absent.
func (s *Sweep) Answer(a *attr.Attribute, ports []*fabric.Port) (Reply, error) {
	notHeld := fmt.Errorf("the %s does not hold this attribute", s.storedIn())
	var parts []*counter.Sample
	var answer Reply
	for _, port := range ports {
		e, err := s.Stored(port)
		if err != nil {
			return answer, err
		}
		if a == attr.Wide && !e.Caps.Extended() {
			return answer, UnsupportedError{a.Name}
		}
		reply, held := e.answer(a)
		if !held {
			return answer, notHeld
		}
		answer = reply
		parts = append(parts, &reply.Sample)
	}
	switch len(parts) {
	case 0:
		return answer, notHeld
	case 1:
		return answer, nil
	}
	answer.Sample = counter.Sum(parts)
	if i := answer.Layout.Index(attr.PortSelect.Name); i >= 0 {
		answer.Values[i] = attr.AllPorts
	}
	return answer, nil
}

// answer reports false if the entry has none of the attribute's counters.
func (e *Entry) answer(a *attr.Attribute) (reply Reply, held bool) {
	data := make([]byte, mad.Size)
	attr.PortSelect.Put(data, uint64(e.Port.Number))
	missing := map[string]counter.State{}
	for _, f := range a.Fields {
		if !f.Counter || !e.Caps.Has(f.Needs) {
			continue
		}
		i := e.Sample.Layout.Index(f.Name)
		if e.Sample.Held(i) {
			f.Put(data, e.Sample.As(i, f.Bits))
			held = true
		} else {
			missing[f.Name] = e.Sample.State(i)
		}
	}
	reply = NewReply(a, data, e.Caps, e.Sample.Time)
	for name, state := range missing {
		reply.Mark(reply.Layout.Index(name), state)
	}
	return reply, held
}
