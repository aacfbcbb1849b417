package subnet

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/columns"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
)

var columnsMethod = engine.Func{
	Name: "columns",
	Summary: "Packs some fields of many ports for a page. The ports may come from another discovery, " +
		"and one that this topology lacks has null. `peer` is a place in the list, from 0, and `node` is the place of the node's first port.",
	Params: bind.Params{
		engine.P("ports", "Port[]", ""),
		engine.P("fields", "string[]", strings.Join(slices.Sorted(maps.Keys(packedFields)), ", ")),
	},
	Results: bind.Params{engine.P("columns", "Columns", "")},
	Example: "local found = fabric.discover()\nprint(found:columns(found:ports(), { \"node.label\", \"number\" }))",
	Run:     onFabric(packColumns),
}

var countMethod = engine.Func{
	Name:    "count",
	Summary: "Counts what some ports belong to.",
	Params:  bind.Params{engine.P("ports", "Port[]", "")},
	Results: bind.Params{engine.P("nodes", "integer", ""), engine.P("switches", "integer", "of those"), engine.P("cables", "integer", "")},
	Example: "local found = fabric.discover()\nprint(found:count(found:ports()))",
	Run:     onFabric(countParts),
}

// listing is some ports, as one topology has them.
type listing struct {
	*Fabric
	ports  []*fabric.Port // nil for one that it lacks
	places []int32        // by Port.Index, from 1
	firsts map[*fabric.Node]int
}

// EachPort goes through a list of ports without a copy of it.
func EachPort(list engine.Table) iter.Seq2[int, *Port] {
	return func(yield func(int, *Port) bool) {
		for i := range list.Len() {
			if !yield(i, bind.Object[*Port](list.RawGetInt(i+1))) {
				return
			}
		}
	}
}

func (f *Fabric) listing(given engine.Table) *listing {
	l := &listing{Fabric: f, ports: make([]*fabric.Port, given.Len()), places: make([]int32, f.PortCount())}
	l.firsts = make(map[*fabric.Node]int, min(len(f.Nodes), given.Len()))
	for i, port := range EachPort(given) {
		own := port.Port
		if port.Owner.Fabric != f.Fabric {
			own = f.Same(own)
		}
		if own == nil {
			continue
		}
		l.ports[i] = own
		l.places[own.Index] = int32(i + 1)
		if _, isListed := l.firsts[own.Node]; !isListed {
			l.firsts[own.Node] = i
		}
	}
	return l
}

type packedField func(*listing, *fabric.Port) columns.Cell

var packedFields = map[string]packedField{
	"node":       func(l *listing, p *fabric.Port) columns.Cell { return columns.Count(uint64(l.firsts[p.Node])) },
	"node.guid":  func(_ *listing, p *fabric.Port) columns.Cell { return columns.Text(bind.GUID(p.Node.GUID)) },
	"node.label": func(l *listing, p *fabric.Port) columns.Cell { return columns.Text(l.label(p.Node)) },
	"node.name":  func(_ *listing, p *fabric.Port) columns.Cell { return columns.Text(p.Node.Name) },
	"node.type":  func(_ *listing, p *fabric.Port) columns.Cell { return columns.Text(p.Node.Type.String()) },
	"node.tier":  packTier,
	"number":     func(_ *listing, p *fabric.Port) columns.Cell { return columns.Count(uint64(p.Number)) },
	"guid":       func(_ *listing, p *fabric.Port) columns.Cell { return columns.Text(bind.GUID(p.GUID)) },
	"lid":        func(_ *listing, p *fabric.Port) columns.Cell { return columns.Count(uint64(p.LID())) },
	"cage_label": func(_ *listing, p *fabric.Port) columns.Cell { return columns.Text(p.Cage()) },
	"state":      func(_ *listing, p *fabric.Port) columns.Cell { return columns.Text(stateOf(p)) },
	"width":      packWhileUp((*fabric.Port).WidthName),
	"speed":      packWhileUp((*fabric.Port).SpeedName),
	"gbps":       packCapacity,
	"peer":       packPeer,
}

func packTier(l *listing, p *fabric.Port) columns.Cell {
	if l.shape() == nil {
		return columns.Cell{}
	}
	return columns.Count(uint64(l.shape()[p.Node]))
}

func packWhileUp(get func(*fabric.Port) string) packedField {
	return func(_ *listing, p *fabric.Port) columns.Cell {
		if p.State() <= fabric.StateDown {
			return columns.Cell{}
		}
		return columns.Text(get(p))
	}
}

func packCapacity(_ *listing, p *fabric.Port) columns.Cell {
	bits := p.BitsPerSecond()
	if bits == 0 {
		return columns.Cell{}
	}
	return columns.Measure(bits / 1e9)
}

func packPeer(l *listing, p *fabric.Port) columns.Cell {
	if p.Peer == nil || l.places[p.Peer.Index] == 0 {
		return columns.Cell{}
	}
	return columns.Count(uint64(l.places[p.Peer.Index] - 1))
}

func packColumns(c engine.Call, f *Fabric) bind.Results {
	l := f.listing(c.Options(2))
	var all []*columns.Column
	for _, name := range engine.Strings(c.Arg(3)) {
		field, known := packedFields[name]
		if !known {
			c.Raise("%q is not a field that can be packed: `help \"Fabric:columns\"` lists them", name)
		}
		all = append(all, l.pack(name, field))
	}
	return engine.Return(c.Wrap(columns.Join(all)))
}

func (l *listing) pack(name string, field packedField) *columns.Column {
	column := &columns.Column{Name: name}
	isOfNode, isOfSwitch := strings.HasPrefix(name, "node"), name == "guid"
	var cell columns.Cell
	var last *fabric.Node
	for _, port := range l.ports {
		switch {
		case port == nil:
			cell, last = columns.Cell{}, nil
		case port.Node == last && (isOfNode || isOfSwitch && last.Type == fabric.Switch):
			// It is the same as that of the port before.
		default:
			cell, last = field(l, port), port.Node
		}
		column.Add(cell)
	}
	return column
}

func countParts(c engine.Call, f *Fabric) bind.Results {
	l := f.listing(c.Options(2))
	switches, cables := 0, 0
	for node := range l.firsts {
		if node.Type == fabric.Switch {
			switches++
		}
	}
	for _, port := range l.ports {
		if port != nil && port.Peer != nil && (port.Link() == port || l.places[port.Peer.Index] == 0) {
			cables++
		}
	}
	return engine.Return(bind.Number(len(l.firsts)), bind.Number(switches), bind.Number(cables))
}
