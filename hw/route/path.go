package route

import (
	"context"
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// Outcome says where a route ends.
type Outcome string

// The outcomes.
const (
	Arrives Outcome = "arrives"
	DeadEnd Outcome = "dead-end"
	Loop    Outcome = "loop"
)

// Path is the way from one port to another.
type Path struct {
	Hops    []*fabric.Port // the port by which it leaves each node
	ByTable bool           // otherwise it is one of the shortest paths
	Outcome Outcome
	Last    *fabric.Port // where it ends: the agent that it reaches, or the port that leads nowhere
	Why     string       // it does not arrive

	unseen *fabric.Port // an exit beyond which the topology is not known
}

func owns(agent *fabric.Port, lid uint16) bool {
	return agent.Known && lid>>agent.LMC() == agent.LID()>>agent.LMC()
}

func isInactive(p *fabric.Port) bool { return p.Known && p.State() != fabric.StateActive }

// leadsOutOfSight reports whether the topology cannot say what becomes of traffic that leaves by a port.
func (r *Routes) leadsOutOfSight(exit *fabric.Port) bool {
	if r.Fabric.Saved && r.use != nil {
		return exit.Peer == nil || isInactive(exit) // it may have come up since the file was saved
	}
	return exit.Peer == nil && (!exit.Known || exit.LinkUp())
}

// unseenError is the failure of a route that leaves the known topology.
type unseenError struct{ exit *fabric.Port }

func (e unseenError) Error() string {
	return fmt.Sprintf("the route leaves by %v, and the node beyond that is not known", e.exit)
}

func (p *Path) end(outcome Outcome, last *fabric.Port, format string, args ...any) Path {
	p.Outcome, p.Last, p.Why = outcome, last, fmt.Sprintf(format, args...)
	return *p
}

// follow takes a LID through the tables. The path has no outcome if something on the way is not known.
func (r *Routes) follow(from *fabric.Port, lid uint16) Path {
	path := Path{ByTable: true}
	for at := from.Agent(); ; {
		exit := at
		switch isSwitch := at.Node.Type == fabric.Switch; {
		case !isSwitch && owns(at, lid):
			return path.end(Arrives, at, "")
		case !isSwitch && len(path.Hops) > 0:
			return path.end(DeadEnd, at, "the route to LID %d ends at an adapter that has LID %d", lid, at.LID())
		case slices.ContainsFunc(path.Hops, func(hop *fabric.Port) bool { return hop.Node == at.Node }):
			return path.end(Loop, at, "the route to LID %d comes back to a switch that it has passed", lid)
		case isSwitch:
			number, known := r.exit(at.Node, lid)
			switch {
			case !known:
				return path
			case number == 0 && owns(at, lid):
				return path.end(Arrives, at, "")
			case number == 0 || int(number) > at.Node.NumPorts():
				return path.end(DeadEnd, at, "the switch has no route to LID %d", lid)
			}
			exit = at.Node.Ports[number]
		}

		switch {
		case r.leadsOutOfSight(exit):
			path.unseen = exit
			return path
		case exit.Peer == nil:
			return path.end(DeadEnd, exit, "the route to LID %d leaves by a port that is down", lid)
		case isInactive(exit):
			return path.end(DeadEnd, exit, "the route to LID %d leaves by a port that is not Active", lid)
		}
		path.Hops = append(path.Hops, exit)
		at = exit.Peer.Agent()
	}
}

// Between gives the route from one port to a LID of another: by the tables, or without them by a shortest path.
func (r *Routes) Between(ctx context.Context, from, to *fabric.Port, lid uint16) (path Path, failure, err error) {
	if !r.HasTables() {
		return r.shortestPath(from, to), nil, nil
	}
	if !mad.ValidLID(lid) {
		return path.end(DeadEnd, to.Agent(), "the port has no LID, so nothing is routed to it"), nil, nil
	}
	failure, err = r.answer(ctx, func() { path = r.follow(from, lid) })
	if failure == nil && path.unseen != nil {
		failure = unseenError{path.unseen}
	}
	return path, failure, err
}

func (r *Routes) shortestPath(from, to *fabric.Port) Path {
	var path Path
	const noWay = "no cables lead from the one port to the other"
	from, to = from.Agent(), to.Agent()
	at := from
	if at != to && at.Node.Type != fabric.Switch && at.Peer != nil {
		path.Hops, at = append(path.Hops, at), at.Peer.Agent()
	}
	if at == to {
		return path.end(Arrives, to, "")
	}

	g := r.switches()
	start, goal := g.home(at), g.home(to)
	if start < 0 || goal < 0 || g.hopsFrom(goal)[start] == unreached {
		return path.end(DeadEnd, at, noWay)
	}
	hops := g.hopsFrom(goal)
	for here := start; here != goal; {
		i := slices.IndexFunc(g.next[here], func(next int32) bool { return hops[next] == hops[here]-1 })
		path.Hops, here = append(path.Hops, g.exits[here][i]), g.next[here][i]
	}
	if to.Node.Type != fabric.Switch {
		path.Hops = append(path.Hops, to.Peer)
	}
	return path.end(Arrives, to, "")
}

// Trace finds only the nodes that some routes pass, and spares a discovery. It starts at the local port.
type Trace struct {
	*Routes
	trail fabric.Trail
}

// NewTrace reads the local port. The trace can grow only while the client stays open.
func NewTrace(ctx context.Context, client *mad.Client, options fabric.Options, use Use) (t *Trace, failure, err error) {
	trail, failure, err := fabric.StartTrail(ctx, client, options)
	return &Trace{Live(trail.Fabric(), use), trail}, failure, err
}

// Follow takes a LID through the tables, from a port that has been found.
func (t *Trace) Follow(ctx context.Context, from *fabric.Port, lid uint16) (path Path, failure, err error) {
	for failure == nil && err == nil {
		err = t.supply(ctx, func() { path = t.follow(from, lid) })
		if path.unseen == nil || err != nil {
			return path, t.trouble, err
		}
		failure, err = t.trail.Cross(ctx, path.unseen)
	}
	return path, failure, err
}
