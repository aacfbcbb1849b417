package samples

import (
	"slices"
	"strings"
	"sync"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/acm"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/collect"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/rdma"
)

// Counters describes every counter that ibtally knows by name.
var Counters = sync.OnceValue(func() []counter.Info {
	infos := slices.Concat(attr.Counters(), rdma.DriverCounters(), rdma.EthernetCounters(), acm.Counters)
	known := map[string]bool{}
	for _, info := range infos {
		known[info.Name] = true
	}
	for _, set := range collect.Sets() {
		for _, info := range set.Fields() {
			if !known[info.Name] {
				known[info.Name] = true
				infos = append(infos, info)
			}
		}
	}
	return infos
})

var catalogue = sync.OnceValue(func() map[string]counter.Info {
	byName := map[string]counter.Info{}
	for _, info := range Counters() {
		byName[info.Name] = info
	}
	return byName
})

// Describe looks a counter up by name.
func Describe(name string) (info counter.Info, known bool) {
	info, known = catalogue()[name]
	return info, known
}

// Terms lists the counters and attributes, for help, completion and spelling checks.
func Terms() (terms []engine.Term) {
	for _, info := range Counters() {
		help := info.Meaning
		if info.Unit != "" {
			help += " Its unit is " + info.Unit + "."
		}
		help = strings.TrimSpace(help + " " + info.Advice)
		terms = append(terms, engine.Term{Name: info.Name, Field: true, Help: help})
	}
	for _, a := range attr.All {
		fields := strings.Join(FieldNames(a.Layout(0)), ", ")
		terms = append(terms, engine.Term{Name: a.Name, Help: "An attribute, with the fields " + fields + "."})
	}
	return terms
}

// attributeFields lists the fields of the standard attributes, of which most are no counters.
func attributeFields() (names []string) {
	for _, a := range attr.All {
		for _, f := range a.Fields {
			names = append(names, f.Name)
		}
	}
	return names
}

// CheckName raises for a name that is neither a known counter nor one of some others.
func CheckName(c engine.Call, name string, others ...string) {
	if _, known := Describe(name); known || slices.Contains(others, name) {
		return
	}
	for _, info := range Counters() {
		others = append(others, info.Name)
	}
	c.Raise("unknown counter %q%s", name, engine.Suggest(name, others))
}

// IndexOf finds a counter in a layout. It gives -1 for a known one that the layout lacks, and raises for a misspelt one.
func IndexOf(c engine.Call, layout *counter.Layout, name string) int {
	i := layout.Index(name)
	if i < 0 {
		CheckName(c, name, FieldNames(layout)...)
	}
	return i
}

// FieldNames lists a layout's fields.
func FieldNames(layout *counter.Layout) []string {
	names := make([]string, len(layout.Fields))
	for i := range layout.Fields {
		names[i] = layout.Fields[i].Name
	}
	return names
}

// describeField gives what is known of a field, which a script may have declared itself.
func describeField(f *counter.Field) counter.Info {
	if f.Unit != "" {
		return counter.Info{Name: f.Name, Unit: f.Unit}
	}
	info, _ := Describe(f.Name)
	return info
}
