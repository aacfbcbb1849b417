package collect

import (
	"slices"
	"sync"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/reading"
)

// Sets lists what the collectors declare. Several may fill one set, each for its own vendor's nodes.
func Sets() []*reading.Set { return declared() }

var declared = sync.OnceValue(func() (sets []*reading.Set) {
	for _, collector := range New() {
		for _, set := range collector.Sets() {
			if !slices.Contains(sets, set) {
				sets = append(sets, set)
			}
		}
	}
	return sets
})

// SetsOf lists the sets of one sort of owner.
func SetsOf(sort reading.Sort) []*reading.Set {
	return slices.DeleteFunc(slices.Clone(Sets()), func(set *reading.Set) bool { return set.Of != sort })
}

// FindSet gives a collector's set, or the set of a standard attribute, or nil.
func FindSet(name string) *reading.Set {
	for _, set := range Sets() {
		if set.Name == name {
			return set
		}
	}
	for _, a := range attr.All {
		if a.Name == name {
			return reading.SetOf(reading.Query{Attribute: a})
		}
	}
	return nil
}

// SetNames lists the sets that are not named after an attribute.
func SetNames() (names []string) {
	for _, set := range Sets() {
		names = append(names, set.Name)
	}
	return names
}

// SetHolding names the first of the subnet's sets that has a field, or else the first attribute that has it, or gives "".
func SetHolding(field string) string {
	for _, set := range Sets() {
		if set.Of != reading.HostLinks && set.Has(field) {
			return set.Name
		}
	}
	for _, a := range attr.All {
		if a.Field(field) != nil {
			return a.Name
		}
	}
	return ""
}
