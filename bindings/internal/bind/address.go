package bind

import (
	"fmt"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
)

// WithSuggestion adds the right spelling to a failure to find an address, if a node's name is close.
func WithSuggestion(f *fabric.Fabric, address fabric.Address, err error) error {
	var names []string
	labels := f.Labels()
	for _, n := range f.Nodes {
		if n.ShortName() == address.Name || n.Host() == address.Name {
			return err
		}
		names = append(names, labels[n], n.Host())
	}
	return fmt.Errorf("%w%s", err, engine.Suggest(address.Name, names))
}
