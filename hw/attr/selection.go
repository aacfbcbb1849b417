package attr

import (
	"fmt"
	"slices"
)

// maxSize is the size of a MAD, which no attribute exceeds.
const maxSize = 256

// Selection says what to reset. Counters alone clears those names wherever the port keeps them;
// an Attribute alone clears all of it.
type Selection struct {
	Attribute *Attribute
	Counters  []string
	Mask      uint64 // with Attribute: the exact select bits
}

// Clearing is one Set that a selection needs.
type Clearing struct {
	Attribute *Attribute
	Mask      uint64
}

// Check rejects a selection that could clear something else than it names.
func (s Selection) Check() error {
	if s.Attribute != nil && s.Attribute.Field("CounterSelect") == nil {
		return fmt.Errorf("%s has no counters that can be reset", s.Attribute.Name)
	}
	if s.Attribute == nil && len(s.Counters) == 0 {
		return fmt.Errorf("name the counters or the attribute to reset")
	}
	if s.Attribute != nil {
		var data [maxSize]byte
		if s.Attribute.PutMask(data[:], s.Mask); s.Mask != 0 && s.Attribute.Mask(data[:]) == 0 {
			return fmt.Errorf("the mask 0x%x selects nothing in %s", s.Mask, s.Attribute.Name)
		}
	}
	for _, name := range s.Counters {
		if len(Selection{Attribute: s.Attribute, Counters: []string{name}}.Clearings(^Capabilities(0))) == 0 {
			return fmt.Errorf("%s cannot be reset by name here: reset its whole attribute", name)
		}
	}
	return nil
}

// Clearings gives the Sets that clear the selection at an agent with these capabilities.
func (s Selection) Clearings(caps Capabilities) (list []Clearing) {
	switch {
	case s.Mask != 0:
		return []Clearing{{s.Attribute, s.Mask}}
	case len(s.Counters) == 0:
		return []Clearing{{s.Attribute, s.Attribute.FullMask(caps)}}
	}
	for _, a := range All {
		if s.Attribute != nil && a != s.Attribute || s.Attribute == nil && (a == Wide && !caps.Extended() || a == ExtendedSpeedsRSFEC) {
			continue
		}
		var mask uint64
		for _, f := range a.Fields {
			if caps.Has(f.Needs) && slices.Contains(s.Counters, f.Name) {
				mask |= f.Select
			}
		}
		if mask != 0 {
			list = append(list, Clearing{a, mask})
		}
	}
	return list
}
