package bindings

import (
	"slices"
	"strings"
	"sync"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
)

// Counters describes every counter that ibtally knows by name.
var Counters = sync.OnceValue(func() []counter.Info { return slices.Concat(attr.Counters(), hostCounters()) })

var catalogue = sync.OnceValue(func() map[string]counter.Info {
	byName := map[string]counter.Info{}
	for _, info := range Counters() {
		byName[info.Name] = info
	}
	return byName
})

func counterNames() (names []string) {
	for _, info := range Counters() {
		names = append(names, info.Name)
	}
	return names
}

func counterTerms() (terms []engine.Term) {
	for _, info := range Counters() {
		terms = append(terms, engine.Term{Name: info.Name, Field: true, Help: strings.TrimSpace(info.Meaning + " It counts " + info.Unit + ". " + info.Advice)})
	}
	for _, a := range attr.All {
		terms = append(terms, engine.Term{Name: a.Name, Help: "An attribute, with the fields " + strings.Join(fieldNames(a.Layout(0)), ", ") + "."})
	}
	return terms
}

// indexOf finds a counter in a layout. It gives -1 for a known counter that the layout lacks, and raises for a misspelt one.
func indexOf(c call, layout *counter.Layout, name string) int {
	i := layout.Index(name)
	if i >= 0 {
		return i
	} else if _, known := catalogue()[name]; !known {
		c.Raise("unknown counter %q%s", name, engine.Suggest(name, append(fieldNames(layout), counterNames()...)))
	}
	return -1
}

func fieldNames(layout *counter.Layout) (names []string) {
	for _, f := range layout.Fields {
		names = append(names, f.Name)
	}
	return names
}
