package sweeps

import (
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
	lua "github.com/yuin/gopher-lua"
)

// withheldPHY gathers the ports whose nodes gave no PHY data. One missing key silences them all, so each cause makes
// one record, however many nodes and sets it costs.
type withheldPHY []*withheldGroup

type withheldGroup struct {
	cause  string
	places []*subnet.Port
}

func (w *withheldPHY) add(port *subnet.Port, err error) {
	i := slices.IndexFunc(*w, func(group *withheldGroup) bool { return group.cause == err.Error() })
	if i < 0 {
		*w = append(*w, &withheldGroup{err.Error(), []*subnet.Port{port}})
		return
	}
	if group := (*w)[i]; group.places[len(group.places)-1] != port {
		group.places = append(group.places, port)
	}
}

func (w *withheldPHY) report(c engine.Call) {
	for _, group := range *w {
		c.Emit(record.Unchecked, bind.Table(c,
			bind.Named("kind", bind.String(reading.NoPHY)),
			bind.Named("message", bind.String(fmt.Sprintf("%s gave no PHY data: %s", bind.Some(group.nodes()), group.cause))),
			bind.Named("places", engine.List(c, group.places, func(port *subnet.Port) lua.LValue { return c.Wrap(port) })),
		))
	}
}

// nodes names the group's nodes, each once.
func (g *withheldGroup) nodes() (labels []string) {
	listed := map[*fabric.Node]bool{}
	for _, port := range g.places {
		if !listed[port.Node] {
			listed[port.Node] = true
			labels = append(labels, port.Owner.Node(port.Node).Label())
		}
	}
	return labels
}
