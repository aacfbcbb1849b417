package route

import (
	"context"
	"slices"

	"github.com/ibtally/ibtally/hw/fabric"
)

// Traffic is the adapters' ports between which traffic leaves by one port. Not every sender need send to every receiver.
type Traffic struct{ Senders, Receivers []*fabric.Port }

// Crossing gives the traffic whose shortest paths leave by a port that has a cable.
func (r *Routes) Crossing(exit *fabric.Port) Traffic {
	g := r.switches()
	switch {
	case exit.Node.Type != fabric.Switch:
		return Traffic{[]*fabric.Port{exit}, g.othersOf(exit)}
	case exit.Peer.Node.Type != fabric.Switch:
		return Traffic{g.othersOf(exit.Peer), []*fabric.Port{exit.Peer}}
	}
	near, far := g.sides(g.home(exit), g.home(exit.Peer))
	return Traffic{g.hostsOn(near), g.hostsOn(far)}
}

// othersOf lists the adapters' ports that one of them can reach.
func (g *graph) othersOf(p *fabric.Port) []*fabric.Port {
	home := g.home(p)
	if home < 0 {
		return []*fabric.Port{p.Peer}
	}
	hops := g.hopsFrom(home)
	reached := slices.DeleteFunc(slices.Clone(g.leaves), func(leaf int32) bool { return hops[leaf] == unreached })
	return slices.DeleteFunc(g.hostsOn(reached), func(other *fabric.Port) bool { return other == p })
}

// destination is a LID, and the adapter's port that has it.
type destination struct {
	lid  uint16
	port *fabric.Port
}

// destinationsThrough lists the LIDs of adapters that a switch's table sends out of a port.
func (r *Routes) destinationsThrough(exit *fabric.Port) (through []destination) {
	for _, hosts := range r.switches().hosts {
		for _, p := range hosts {
			for _, lid := range lidsOf(p) {
				if r.exitPort(exit.Node, lid) == exit {
					through = append(through, destination{lid, p})
				}
			}
		}
	}
	return through
}

// CrossingByTable gives the traffic that the tables send out of a port that has a cable. It asks only about some
// senders, which spares the tables of the others' switches; nil stands for all.
func (r *Routes) CrossingByTable(ctx context.Context, exit *fabric.Port, among []*fabric.Port) (traffic Traffic, failure, err error) {
	if exit.Node.Type != fabric.Switch {
		return r.Crossing(exit), nil, nil
	}
	t := r.newTracker()
	if among == nil {
		among = t.hostsOn(t.leaves)
	}
	groups := t.groupByLeaf(among)

	failure, err = r.answer(ctx, func() {
		traffic = Traffic{}
		sends := make([]bool, len(groups))
		for _, to := range r.destinationsThrough(exit) {
			isReached := false
			for i, from := range groups {
				t.track([]int32{from.leaf}, to.lid, func(p *fabric.Port) {
					if p == exit {
						sends[i], isReached = true, true
					}
				})
			}
			if isReached && !slices.Contains(traffic.Receivers, to.port) {
				traffic.Receivers = append(traffic.Receivers, to.port)
			}
		}
		for i, from := range groups {
			if sends[i] {
				traffic.Senders = append(traffic.Senders, from.ports...)
			}
		}
	})
	traffic.Senders = slices.DeleteFunc(traffic.Senders, func(p *fabric.Port) bool { return p == exit.Peer })
	return traffic, failure, err
}

// Onward lists the ports at which a packet can arrive later, once it has arrived at a port of a switch.
// After a failure, those on shortest paths are still all there.
func (r *Routes) Onward(ctx context.Context, arrival *fabric.Port, withTables bool) (ports []*fabric.Port, failure, err error) {
	if arrival.Node.Type != fabric.Switch || arrival.Peer == nil {
		return nil, nil, nil
	}
	t := r.newTracker()
	listed := make([]bool, r.Fabric.PortCount())
	add := func(exit *fabric.Port) {
		if !listed[exit.Index] && exit != arrival {
			listed[exit.Index], ports = true, append(ports, exit.Peer)
		}
	}

	here := []int32{t.home(arrival)}
	isFromSwitch := arrival.Peer.Node.Type == fabric.Switch
	goals := t.leaves
	if isFromSwitch {
		_, goals = t.sides(t.home(arrival.Peer), here[0])
	}
	// The paths are walked backwards, which takes one search and not one for each goal.
	t.descend(goals, here[0], func(exit *fabric.Port) { add(exit.Peer) })
	for _, goal := range goals {
		for _, p := range t.hosts[goal] {
			add(p.Peer)
		}
	}
	if !withTables || !r.HasTables() || !isFromSwitch {
		return ports, nil, nil
	}

	failure, err = r.answer(ctx, func() {
		for _, to := range r.destinationsThrough(arrival.Peer) {
			t.track(here, to.lid, add)
		}
	})
	return ports, failure, err
}

// Impact is what depends on one cable.
type Impact struct {
	// Behind is the adapters' ports on its smaller side. All traffic that crosses it comes from or goes to one of them.
	Behind []*fabric.Port
	// CutOff is those that would lose their way to the rest of the fabric without it.
	CutOff []*fabric.Port
	// Lower is its end on that side, if it joins two switches. Uplinks counts the ports there with its role.
	Lower   *fabric.Port
	Uplinks int
}

// Impact says what depends on a port's cable, by shortest paths.
func (r *Routes) Impact(link *fabric.Port) Impact {
	for _, end := range []*fabric.Port{link, link.Peer} {
		if end.Node.Type != fabric.Switch {
			return Impact{Behind: []*fabric.Port{end}, CutOff: []*fabric.Port{end}}
		}
	}
	g := r.switches()
	lower, upper := g.home(link), g.home(link.Peer)
	near, far := g.sides(lower, upper)
	if slope := g.slope(lower, upper); slope == down || slope == across && g.countHosts(near) > g.countHosts(far) {
		link, lower, upper, near = link.Peer, upper, lower, far
	}
	// A shortest path from a host on a spine may lead down first, and no route does.
	near = slices.DeleteFunc(near, func(n int32) bool { return g.slope(lower, n) == up })

	impact := Impact{Behind: g.hostsOn(near), Lower: link}
	isOut := make([]bool, r.Fabric.PortCount())
	isOut[link.Index], isOut[link.Peer.Index] = true, true
	if loss := g.split(link, isOut); loss != nil {
		impact.CutOff = loss.CutOff
	}
	for _, next := range g.next[lower] {
		if g.slope(lower, next) == g.slope(lower, upper) {
			impact.Uplinks++
		}
	}
	return impact
}
