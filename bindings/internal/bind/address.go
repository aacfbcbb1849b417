package bind

import (
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
)

// NearestName gives the words that suggest the right spelling, if a node's name is close to a name and none has it.
func NearestName(f *fabric.Fabric, name string) (suggestion string, isExact bool) {
	var names []string
	labels := f.Labels()
	for _, n := range f.Nodes {
		if n.ShortName() == name || n.Host() == name {
			return "", true
		}
		names = append(names, labels[n], n.Host())
	}
	return engine.Suggest(name, names), false
}
