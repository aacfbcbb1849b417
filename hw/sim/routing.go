package sim

import "github.com/ibtally/ibtally/hw/fabric"

// switchGraph is the switches and the active cables between them, by number, which is what makes a search quick.
type switchGraph struct {
	number     map[*fabric.Node]int32
	exits      [][]*fabric.Port
	neighbours [][]int32 // beside exits
	toward     [][]int32 // by destination, once searched: one more than each switch's hops, or 0 if there is no way
}

func newSwitchGraph(f *fabric.Fabric) *switchGraph {
	g := &switchGraph{number: map[*fabric.Node]int32{}}
	for _, n := range f.Nodes {
		if n.Type == fabric.Switch {
			g.number[n] = int32(len(g.number))
		}
	}
	g.exits, g.neighbours, g.toward = make([][]*fabric.Port, len(g.number)), make([][]int32, len(g.number)), make([][]int32, len(g.number))
	for n, i := range g.number {
		for _, p := range n.Ports {
			if forwards(p) && p.Peer.Node.Type == fabric.Switch {
				g.exits[i], g.neighbours[i] = append(g.exits[i], p), append(g.neighbours[i], g.number[p.Peer.Node])
			}
		}
	}
	return g
}

func (g *switchGraph) hopsToward(target int32) []int32 {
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

// route gives the ports by which a flow leaves each node: a shortest path, chosen by destination as a subnet manager does.
func (g *switchGraph) route(f *flow) []*fabric.Port {
	if !forwards(f.from) || !forwards(f.to) {
		return nil
	}
	path, last := []*fabric.Port{f.from}, f.to.Peer
	if f.from == last {
		return path
	}
	var exits []*fabric.Port
	for at := f.from.Peer.Node; at != last.Node; at = path[len(path)-1].Peer.Node {
		if at.Type != fabric.Switch || last.Node.Type != fabric.Switch {
			return nil
		}
		here, hops := g.number[at], g.hopsToward(g.number[last.Node])
		exits = exits[:0]
		for i, next := range g.neighbours[here] {
			if hops[next] > 0 && hops[next] == hops[here]-1 {
				exits = append(exits, g.exits[here][i])
			}
		}
		if len(exits) == 0 {
			return nil
		}
		path = append(path, exits[(int(f.to.LID())+at.Ports[0].Index/7)%len(exits)])
	}
	return append(path, last)
}

func (s *Sim) routeFlows() {
	if len(s.flows) == 0 {
		return
	}
	graph := newSwitchGraph(s.Fabric)
	for _, f := range s.flows {
		f.path = graph.route(f)
	}
}
