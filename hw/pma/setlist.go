package pma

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
// for or not, and then for those of the other sets.
type SetList struct {
	sets  []*Set
	slots []slot

	mutex   sync.Mutex
	plans   map[attr.Capabilities]*plan
	layouts map[string]*counter.Layout // by which forms a port has
	stored  map[*counter.Layout]*counter.Layout
	widened map[widening]*counter.Layout
}

// slot is one place in a sample.
type slot struct {
	set   *Set
	forms member
	asked bool
}

func (s *slot) name() string { return s.forms[0].field.Name }

// Choose lists sets for a sweep. It fails if two different fields have one name.
func Choose(sets ...*Set) (*SetList, error) {
	l := &SetList{
		plans:   map[attr.Capabilities]*plan{},
		layouts: map[string]*counter.Layout{},
		widened: map[widening]*counter.Layout{},
		stored:  map[*counter.Layout]*counter.Layout{},
	}
	for _, set := range standardSets {
		for _, m := range set.members {
			l.slots = append(l.slots, slot{set: set, forms: m, asked: slices.Contains(sets, set)})
		}
	}
	for _, set := range sets {
		if slices.ContainsFunc(l.sets, set.sameAs) {
			continue
		}
		if len(l.sets) == maxSets {
			return nil, fmt.Errorf("a sweep reads at most %d sets", maxSets)
		}
		l.sets = append(l.sets, set)
		if slices.Contains(standardSets, set) {
			continue
		}
		for _, m := range set.members {
			if err := l.add(set, m); err != nil {
				return nil, err
			}
		}
	}
	return l, nil
}

func (s *Set) sameAs(other *Set) bool {
	return s.Name == other.Name && slices.EqualFunc(s.members, other.members, slices.Equal)
}

func (l *SetList) add(set *Set, m member) error {
	i := l.index(m[0].field.Name)
	switch {
	case i < 0:
		l.slots = append(l.slots, slot{set: set, forms: m, asked: true})
	case !l.slots[i].asked:
		l.slots[i] = slot{set: set, forms: m, asked: true}
	case isStandardCounter(m[0]) && isStandardCounter(l.slots[i].forms[0]):
		// Standard counters of one name count the same thing, so the later attribute is one more place to find it.
		l.slots[i].forms = slices.Concat(l.slots[i].forms, m)
	default:
		return fmt.Errorf("%s and %s both have a field %s: sweep them apart", l.slots[i].set.Name, set.Name, m[0].field.Name)
	}
	return nil
}

func isStandardCounter(f form) bool {
	return f.field.Counter && slices.Contains(attr.All, f.query.Attribute)
}

func (l *SetList) index(name string) int {
	return slices.IndexFunc(l.slots, func(s slot) bool { return s.name() == name })
}

// Clears names a set whose query clears counters, or gives "".
func (l *SetList) Clears() string {
	for _, s := range l.slots {
		if s.asked && s.forms[0].query.Clears {
			return s.set.Name
		}
	}
	return ""
}

// onlyRequired reports whether the list has nothing but errors and traffic, which every agent has for every port.
func (l *SetList) onlyRequired() bool {
	return !slices.ContainsFunc(l.sets, func(s *Set) bool { return !s.required })
}

// pick gives the forms in which a slot is read, among those that a port has. Either may be nil.
func (s *slot) pick(has func(form) bool) (widest, narrow *form) {
	for i := range s.forms {
		f := &s.forms[i]
		switch {
		case !s.asked || !has(*f):
		case widest == nil:
			widest = f
		case narrow == nil && s.set.bothWidths && f.field.Bits < widest.field.Bits:
			narrow = f
		}
	}
	return widest, narrow
}

// layout describes the samples of ports that have some of the forms. Ports that are alike share one.
func (l *SetList) layout(has func(form) bool) *counter.Layout {
	key := make([]byte, 0, 2*len(l.slots))
	for i := range l.slots {
		widest, narrow := l.slots[i].pick(has)
		key = append(key, widest.bits(), narrow.bits())
	}

	l.mutex.Lock()
	defer l.mutex.Unlock()
	if known := l.layouts[string(key)]; known != nil {
		return known
	}
	fields := make([]counter.Field, len(l.slots))
	for i, s := range l.slots {
		fields[i] = s.forms[0].field.Describe()
		fields[i].Bits, fields[i].NarrowBits = key[2*i], key[2*i+1]
		fields[i].Set, fields[i].Unasked = s.set.Name, !s.asked
	}
	layout := counter.NewLayout(fields)
	layout.Chosen = true
	l.layouts[string(key)] = layout
	return layout
}

// bits gives a form's width in a layout, and 0 for nil.
func (f *form) bits() uint8 {
	if f == nil {
		return 0
	}
	return uint8(min(f.field.Bits, 64))
}

// Groups chooses among the standard sets.
type Groups uint8

// The groups of counters, in the order of the standard sets.
const (
	Errors  Groups = 1 << iota // and PortXmitWait
	Traffic                    // data and packets
	FEC                        // costs two more MADs a port
)

var groupLists = sync.OnceValue(func() (lists [2 * FEC]*SetList) {
	for groups := range lists {
		var sets []*Set
		for bit, set := range standardSets {
			if groups>>bit&1 == 1 {
				sets = append(sets, set)
			}
		}
		lists[groups], _ = Choose(sets...) // the standard sets share no name
	}
	return lists
})

func (g Groups) list() *SetList { return groupLists()[g&(Errors|Traffic|FEC)] }

// Width is the number of values in a sample of the standard sets: attr.PortCounters, then attr.FECCounters.
var Width = len(errorSet.members) + len(trafficSet.members) + len(fecSet.members)

// Layout gives the layout of a full reading of a port with these capabilities.
func Layout(caps attr.Capabilities, fec bool) *counter.Layout {
	groups := Errors | Traffic
	if fec {
		groups |= FEC
	}
	return groups.list().planFor(caps).decoderFor(^stepMask(0)).layout
}
