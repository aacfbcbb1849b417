package sim

import (
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/route"
)

// routing is the fabric as the subnet manager last saw it, from which every entry of a forwarding table follows.
// Switches go by number, which is what makes a search quick.
type routing struct {
	number     map[*fabric.Node]int32
	exits      [][]uint8
	neighbours [][]int32 // beside exits
	toward     [][]int32 // by destination, once searched: one more than each switch's hops, or 0 if there is no way
	homes      map[uint16]home
	top        uint16
}

// home is the last switch on the way to a LID, and its exit.
type home struct {
	node int32
	exit uint8
}

// tableEntry names one entry of a forwarding table.
type tableEntry struct {
	node *fabric.Node
	lid  uint16
}

func newRouting(f *fabric.Fabric) *routing {
	g := &routing{number: map[*fabric.Node]int32{}, homes: map[uint16]home{}}
	for _, n := range f.Nodes {
		if n.Type == fabric.Switch {
			g.number[n] = int32(len(g.number))
		}
	}
	count := len(g.number)
	g.exits, g.neighbours, g.toward = make([][]uint8, count), make([][]int32, count), make([][]int32, count)
	for _, n := range f.Nodes {
		if i, isSwitch := g.number[n]; isSwitch {
			g.addSwitch(i, n)
		}
	}
	return g
}

func (g *routing) addSwitch(i int32, n *fabric.Node) {
	g.addHome(n.Ports[0], home{i, 0})
	for _, p := range n.Ports {
		switch {
		case !forwards(p):
		case p.Peer.Node.Type == fabric.Switch:
			g.exits[i], g.neighbours[i] = append(g.exits[i], p.Number), append(g.neighbours[i], g.number[p.Peer.Node])
		default:
			g.addHome(p.Peer, home{i, p.Number})
		}
	}
}

func (g *routing) addHome(agent *fabric.Port, at home) {
	for offset := range uint16(1) << agent.LMC() {
		lid := agent.LID() + offset
		if _, taken := g.homes[lid]; !taken && mad.ValidLID(agent.LID()) {
			g.homes[lid], g.top = at, max(g.top, lid)
		}
	}
}

func (g *routing) hopsToward(target int32) []int32 {
	if g.toward[target] == nil {
		hops := make([]int32, len(g.exits))
		hops[target] = 1
		for queue := append(make([]int32, 0, len(hops)), target); len(queue) > 0; queue = queue[1:] {
			for _, next := range g.neighbours[queue[0]] {
				if hops[next] == 0 {
					hops[next], queue = hops[queue[0]]+1, append(queue, next)
				}
			}
		}
		g.toward[target] = hops
	}
	return g.toward[target]
}

// exit gives an entry of a switch's table: a shortest path, chosen by destination as a subnet manager does.
func (g *routing) exit(n *fabric.Node, lid uint16) uint8 {
	here, isKnown := g.number[n]
	goal, isRouted := g.homes[lid]
	if !isKnown || !isRouted {
		return route.NoRoute
	}
	if here == goal.node {
		return goal.exit
	}
	hops := g.hopsToward(goal.node)
	exits := make([]uint8, 0, 256)
	for i, next := range g.neighbours[here] {
		if hops[next] > 0 && hops[next] == hops[here]-1 {
			exits = append(exits, g.exits[here][i])
		}
	}
	if len(exits) == 0 {
		return route.NoRoute
	}
	return exits[(int(lid)+n.Ports[0].Index/7)%len(exits)]
}

// tables gives the present routing. Only a subnet manager that runs follows changes.
func (s *Sim) tables() *routing {
	if s.routing == nil || s.staleTables && s.managerStopped == 0 {
		s.routing, s.staleTables = newRouting(s.Fabric), false
	}
	return s.routing
}

func (s *Sim) exit(n *fabric.Node, lid uint16) uint8 {
	if exit, isPlanted := s.misroutes[tableEntry{n, lid}]; isPlanted {
		return exit
	}
	return s.tables().exit(n, lid)
}

func (s *Sim) putTableBlock(data []byte, n *fabric.Node, number uint32) mad.Status {
	if number > mad.MaxUnicastLID/route.BlockSize {
		return mad.StatusBadValue
	}
	for i := range route.BlockSize {
		data[i] = s.exit(n, uint16(int(number)*route.BlockSize+i))
	}
	return 0
}

// Misroute makes a switch send what is meant for a port out of another exit. Management packets still arrive.
func (s *Sim) Misroute(n *fabric.Node, to *fabric.Port, exit uint8) Change {
	return func() func() {
		if s.misroutes == nil {
			s.misroutes = map[tableEntry]uint8{}
		}
		entry := tableEntry{n, to.LID()}
		s.misroutes[entry] = exit
		s.rewired()
		return func() {
			delete(s.misroutes, entry)
			s.rewired()
		}
	}
}

// route gives the ports by which a flow leaves each node, or nil if the tables do not take it to its end.
// A black hole is an end too.
func (s *Sim) route(f *flow) (path []*fabric.Port) {
	for exit := f.from; forwards(exit) && len(path) < mad.MaxHops; {
		path = append(path, exit)
		next := exit.Peer.Node
		if exit.Peer == f.to || s.has(exit, blackHole) {
			return path
		}
		number := int(s.exit(next, f.to.LID()))
		if number > next.NumPorts() {
			break
		}
		exit = next.Ports[number]
	}
	return nil
}

func (s *Sim) routeFlows() {
	for _, f := range s.flows {
		f.path = s.route(f)
	}
}
