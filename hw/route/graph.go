package route

import (
	"math"

	"github.com/ibtally/ibtally/hw/fabric"
)

const unreached = math.MaxUint8

// graph is the switches and the cables between them, by number, which is what makes a search quick.
type graph struct {
	fabric *fabric.Fabric
	nodes  []*fabric.Node
	number map[*fabric.Node]int32
	exits  [][]*fabric.Port
	next   [][]int32        // beside exits
	hosts  [][]*fabric.Port // the adapters' ports on each switch
	leaves []int32          // the switches that have any
	hops   [][]uint8        // from each switch, once searched
	tiers  []int            // once asked for
	joined [][]bool         // from each switch, once searched
}

func (r *Routes) switches() *graph {
	if r.graph == nil {
		r.graph = newGraph(r.Fabric)
	}
	return r.graph
}

func newGraph(f *fabric.Fabric) *graph {
	g := &graph{fabric: f, number: map[*fabric.Node]int32{}}
	for _, n := range f.Nodes {
		if n.Type == fabric.Switch {
			g.number[n] = int32(len(g.nodes))
			g.nodes = append(g.nodes, n)
		}
	}
	count := len(g.nodes)
	g.exits, g.hosts = make([][]*fabric.Port, count), make([][]*fabric.Port, count)
	g.next, g.hops, g.joined = make([][]int32, count), make([][]uint8, count), make([][]bool, count)

	for i, n := range g.nodes {
		for _, p := range n.Ports {
			switch {
			case p == nil || p.Peer == nil || p.Peer.Node.IsAggregator():
			case p.Peer.Node.Type == fabric.Switch:
				g.exits[i] = append(g.exits[i], p)
				g.next[i] = append(g.next[i], g.number[p.Peer.Node])
			default:
				g.hosts[i] = append(g.hosts[i], p.Peer)
			}
		}
		if len(g.hosts[i]) > 0 {
			g.leaves = append(g.leaves, int32(i))
		}
	}
	return g
}

// home gives the number of a port's switch, or of the one that it is cabled to, or -1.
func (g *graph) home(p *fabric.Port) int32 {
	if p.Node.Type != fabric.Switch {
		p = p.Peer
	}
	if p == nil || p.Node.Type != fabric.Switch {
		return -1
	}
	return g.number[p.Node]
}

// search gives each switch's hops from one. IsOut marks by Port.Index the cables to leave out, and may be nil.
func (g *graph) search(isOut []bool, start int32) []uint8 {
	hops := make([]uint8, len(g.nodes))
	for i := range hops {
		hops[i] = unreached
	}
	queue := append(make([]int32, 0, len(hops)), start)
	hops[start] = 0
	for ; len(queue) > 0; queue = queue[1:] {
		here := queue[0]
		for i, next := range g.next[here] {
			if hops[next] != unreached || hops[here] == unreached-1 {
				continue
			}
			if isOut == nil || !isOut[g.exits[here][i].Index] {
				hops[next], queue = hops[here]+1, append(queue, next)
			}
		}
	}
	return hops
}

func (g *graph) hopsFrom(start int32) []uint8 {
	if g.hops[start] == nil {
		g.hops[start] = g.search(nil, start)
	}
	return g.hops[start]
}

// descend visits each cable of every shortest path from some switches to one, in the direction of travel.
func (g *graph) descend(starts []int32, goal int32, visit func(exit *fabric.Port)) {
	hops := g.hopsFrom(goal)
	seen := make([]bool, len(g.nodes))
	queue := make([]int32, 0, len(g.nodes))
	add := func(n int32) {
		if !seen[n] && hops[n] != unreached {
			seen[n], queue = true, append(queue, n)
		}
	}
	for _, start := range starts {
		add(start)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		here := queue[0]
		for i, next := range g.next[here] {
			if hops[next]+1 == hops[here] && hops[next] != unreached {
				visit(g.exits[here][i])
				add(next)
			}
		}
	}
}

// sides gives the leaves at which the shortest paths through a cable start and end, as it leads from a to b.
func (g *graph) sides(a, b int32) (near, far []int32) {
	fromA, fromB := g.hopsFrom(a), g.hopsFrom(b)
	for _, leaf := range g.leaves {
		if fromA[leaf] < fromB[leaf] {
			near = append(near, leaf)
		} else if fromB[leaf] < fromA[leaf] {
			far = append(far, leaf)
		}
	}
	if len(near) > len(far) {
		far, near = g.sides(b, a) // so that the searches below start from the fewer
		return near, far
	}

	isStart, isEnd := map[int32]bool{}, make([]bool, len(g.nodes))
	for _, start := range near {
		hops := g.hopsFrom(start)
		crosses := false
		for _, end := range far {
			if int(hops[end]) == int(fromA[start])+1+int(fromB[end]) {
				crosses, isEnd[end] = true, true
			}
		}
		isStart[start] = crosses
	}
	near, far = near[:0], far[:0]
	for _, leaf := range g.leaves {
		if isStart[leaf] {
			near = append(near, leaf)
		} else if isEnd[leaf] {
			far = append(far, leaf)
		}
	}
	return near, far
}

func (g *graph) hostsOn(leaves []int32) (ports []*fabric.Port) {
	for _, leaf := range leaves {
		ports = append(ports, g.hosts[leaf]...)
	}
	return ports
}

func (g *graph) countHosts(leaves []int32) (count int) {
	for _, leaf := range leaves {
		count += len(g.hosts[leaf])
	}
	return count
}
