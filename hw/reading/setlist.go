package reading

import (
	"fmt"
	"slices"
	"sync"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
)

// maxSets keeps the queries of one port few enough to number them in a mask.
const maxSets = 48

// SetList is the sets that one sweep reads. Each port's sample has a slot for every field of the standard sets, asked
// for or not, and then for those of the ports' other sets.
type SetList struct {
	sets  []*Set
	slots []slot
	blank *counter.Layout // of a port that has none of the fields

	mutex   sync.Mutex
	layouts map[string]*counter.Layout // by which forms a port has
	stored  map[*counter.Layout]*counter.Layout
	widened map[widening]*counter.Layout
}

// slot is one place in a sample.
type slot struct {
	set   *Set
	forms Member
	asked bool
}

func (s *slot) name() string { return s.forms[0].Field.Name }

// Choose lists sets for a sweep. It fails if two different fields have one name.
func Choose(sets ...*Set) (*SetList, error) {
	l := &SetList{
		layouts: map[string]*counter.Layout{},
		widened: map[widening]*counter.Layout{},
		stored:  map[*counter.Layout]*counter.Layout{},
	}
	for _, set := range StandardSets {
		for _, m := range set.Members {
			l.slots = append(l.slots, slot{set: set, forms: m, asked: slices.Contains(sets, set)})
		}
	}
	for _, set := range sets {
		if l.Has(set) {
			continue
		}
		if len(l.sets) == maxSets {
			return nil, fmt.Errorf("a sweep reads at most %d sets", maxSets)
		}
		l.sets = append(l.sets, set)
		if set.Of != Ports || slices.Contains(StandardSets, set) {
			continue
		}
		for _, m := range set.Members {
			if err := l.add(set, m); err != nil {
				return nil, err
			}
		}
	}
	l.blank = l.Layout(func(Form) bool { return false })
	return l, nil
}

// MustChoose is Choose for sets that are known to share no name.
func MustChoose(sets ...*Set) *SetList {
	list, err := Choose(sets...)
	if err != nil {
		panic(err)
	}
	return list
}

// Sets gives the sets in the order in which they were chosen. The caller must not change the slice.
func (l *SetList) Sets() []*Set { return l.sets }

// Equals reports whether two lists have the same sets in the same order.
func (l *SetList) Equals(other *SetList) bool {
	return slices.EqualFunc(l.sets, other.sets, (*Set).sameAs)
}

// Has reports whether a set is among them.
func (l *SetList) Has(set *Set) bool { return slices.ContainsFunc(l.sets, set.sameAs) }

func (l *SetList) hasNamed(name string) bool {
	return slices.ContainsFunc(l.sets, func(set *Set) bool { return set.Name == name })
}

// rowSets lists those that do not belong to ports.
func (l *SetList) rowSets() []*Set {
	return slices.DeleteFunc(slices.Clone(l.sets), func(set *Set) bool { return set.Of == Ports })
}

// NeedsAgent reports whether any of the sets is read by plain queries.
func (l *SetList) NeedsAgent() bool { return slices.ContainsFunc(l.sets, (*Set).FromAttributes) }

func (l *SetList) add(set *Set, m Member) error {
	i := l.index(m[0].Field.Name)
	switch {
	case i < 0:
		l.slots = append(l.slots, slot{set: set, forms: m, asked: true})
	case !l.slots[i].asked:
		l.slots[i] = slot{set: set, forms: m, asked: true}
	case isStandardCounter(m[0]) && isStandardCounter(l.slots[i].forms[0]):
		// Standard counters of one name count the same thing, so the later attribute is one more place to find it.
		l.slots[i].forms = slices.Concat(l.slots[i].forms, m)
	default:
		return fmt.Errorf("%s and %s both have a field %s: sweep them apart", l.slots[i].set.Name, set.Name, m[0].Field.Name)
	}
	return nil
}

func isStandardCounter(f Form) bool {
	return f.Field.Counter && slices.Contains(attr.All, f.Query.Attribute)
}

func (l *SetList) index(name string) int {
	return slices.IndexFunc(l.slots, func(s slot) bool { return s.name() == name })
}

// Clears names a set whose query clears counters, or gives "".
func (l *SetList) Clears() string {
	for _, s := range l.slots {
		if s.asked && s.forms[0].Query.Clears {
			return s.set.Name
		}
	}
	return ""
}

// Pick is Set.Pick for value i of a port's sample.
func (l *SetList) Pick(i int, has func(Form) bool) (widest, narrow *Form) {
	s := &l.slots[i]
	if !s.asked {
		return nil, nil
	}
	return s.set.Pick(s.forms, has)
}

// Width is the number of values in a port's sample.
func (l *SetList) Width() int { return len(l.slots) }

// Layout describes the samples of ports that have some of the forms. Ports that are alike share one.
func (l *SetList) Layout(has func(Form) bool) *counter.Layout {
	key := make([]byte, 0, 2*len(l.slots))
	for i := range l.slots {
		widest, narrow := l.Pick(i, has)
		key = append(key, widest.bits(), narrow.bits())
	}

	l.mutex.Lock()
	defer l.mutex.Unlock()
	if known := l.layouts[string(key)]; known != nil {
		return known
	}
	fields := make([]counter.Field, len(l.slots))
	for i, s := range l.slots {
		fields[i] = s.forms[0].Field.Describe()
		fields[i].Bits, fields[i].NarrowBits = key[2*i], key[2*i+1]
		fields[i].Set, fields[i].Unasked = s.set.Name, !s.asked
	}
	layout := counter.NewLayout(fields)
	layout.Chosen = true
	l.layouts[string(key)] = layout
	return layout
}

// bits gives a form's width in a layout, and 0 for nil.
func (f *Form) bits() uint8 {
	if f == nil {
		return 0
	}
	return uint8(min(f.Field.Bits, 64))
}
