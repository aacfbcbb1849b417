package route

import (
	"context"
	"errors"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// Crossed is a cable that some traffic can cross, and why.
type Crossed struct {
	Link     *fabric.Port
	Shortest bool // it is on a shortest path
	ByTable  bool // the tables send the traffic over it
}

// group is those of some hosts' ports that are on one leaf.
type group struct {
	leaf  int32
	ports []*fabric.Port
	only  string // the host, if they all belong to one
}

// talksTo is false if both groups are of one host, which does not send to itself over the fabric.
func (a *group) talksTo(b *group) bool {
	isAlone := a == b && len(a.ports) == 1
	return !isAlone && (a.only == "" || a.only != b.only)
}

// hostOf gives "" for an adapter whose host is not known.
func hostOf(p *fabric.Port) string { return fabric.HostKey(p.Node.Host()) }

func (g *graph) groupByLeaf(ports []*fabric.Port) (groups []*group) {
	byLeaf := map[int32]*group{}
	for _, p := range ports {
		leaf := g.home(p)
		if leaf < 0 || p.Node.Type == fabric.Switch {
			continue
		}
		host := hostOf(p)
		if byLeaf[leaf] == nil {
			byLeaf[leaf] = &group{leaf: leaf, only: host}
			groups = append(groups, byLeaf[leaf])
		}
		own := byLeaf[leaf]
		own.ports = append(own.ports, p)
		if own.only != host {
			own.only = ""
		}
	}
	return groups
}

// leavesThatTalkTo lists where traffic to one group comes from, which can be its own leaf.
func leavesThatTalkTo(goal *group, groups []*group) (leaves []int32) {
	for _, other := range groups {
		if other.talksTo(goal) {
			leaves = append(leaves, other.leaf)
		}
	}
	return leaves
}

// lidsOf lists the LIDs that a port answers to.
func lidsOf(p *fabric.Port) (lids []uint16) {
	for offset := range uint16(1) << p.LMC() {
		if mad.ValidLID(p.LID()) {
			lids = append(lids, p.LID()+offset)
		}
	}
	return lids
}

// tracker follows one LID at a time from many switches. Routes to one LID merge, so no switch is visited twice.
type tracker struct {
	*Routes
	*graph
	seen  []int32 // the round in which each switch was last visited
	round int32
}

func (r *Routes) newTracker() *tracker {
	return &tracker{Routes: r, graph: r.switches(), seen: make([]int32, len(r.switches().nodes))}
}

// track visits each port by which a LID leaves a switch, on its way from some switches.
func (t *tracker) track(starts []int32, lid uint16, visit func(exit *fabric.Port)) {
	t.round++
	for _, here := range starts {
		for t.seen[here] != t.round {
			t.seen[here] = t.round
			exit := t.exitPort(t.nodes[here], lid)
			if exit == nil {
				break
			}
			visit(exit)
			if exit.Peer.Node.Type != fabric.Switch {
				break
			}
			here = t.number[exit.Peer.Node]
		}
	}
}

// exitPort gives nil unless the table is known, and names a port that has a cable.
func (r *Routes) exitPort(n *fabric.Node, lid uint16) *fabric.Port {
	number, known := r.exit(n, lid)
	if !known || number == 0 || int(number) > n.NumPorts() || n.Ports[number].Peer == nil {
		return nil
	}
	return n.Ports[number]
}

// Links gives the cables between switches that traffic among some adapters' ports can cross. Its work grows with the
// ports times the switches, and not with the pairs. After a failure, the shortest paths are still all there.
func (r *Routes) Links(ctx context.Context, ports []*fabric.Port, withTables bool) (links []Crossed, failure, err error) {
	g := r.switches()
	groups := g.groupByLeaf(ports)
	shortest, byTable := make([]bool, r.Fabric.PortCount()), make([]bool, r.Fabric.PortCount())
	for _, goal := range groups {
		g.descend(leavesThatTalkTo(goal, groups), goal.leaf, func(exit *fabric.Port) { shortest[exit.Index] = true })
	}

	if withTables && r.HasTables() {
		t := r.newTracker()
		failure, err = r.answer(ctx, func() {
			clear(byTable)
			for _, goal := range groups {
				starts := leavesThatTalkTo(goal, groups)
				for _, p := range goal.ports {
					for _, lid := range lidsOf(p) {
						t.track(starts, lid, func(exit *fabric.Port) { byTable[exit.Index] = true })
					}
				}
			}
		})
	}
	if errors.Is(failure, ErrChanging) {
		clear(byTable)
	}

	for _, exits := range g.exits {
		for _, p := range exits {
			crossed := Crossed{p, shortest[p.Index] || shortest[p.Peer.Index], byTable[p.Index] || byTable[p.Peer.Index]}
			if p.Link() == p && (crossed.Shortest || crossed.ByTable) {
				links = append(links, crossed)
			}
		}
	}
	return links, failure, err
}
