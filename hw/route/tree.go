package route

import "slices"

// tree ranks the switches as up-down and fat-tree routing do. Those never go down and then up again, so cables alone
// do not promise a route.
type tree struct {
	*graph
	rank   []uint8  // the hops from the nearest true leaf
	joined [][]bool // from each switch, once searched
}

func newTree(g *graph) *tree {
	// A spine or a core may have a few management hosts. A leaf has about as many hosts as uplinks, or more.
	isSpine := func(n int32) bool { return 2*len(g.hosts[n]) <= len(g.exits[n]) }
	trueLeaves := slices.DeleteFunc(slices.Clone(g.leaves), isSpine)
	return &tree{graph: g, rank: g.search(nil, trueLeaves...), joined: make([][]bool, len(g.nodes))}
}

// joins reports whether every way of routing gives two switches a route.
func (t *tree) joins(a, b int32) bool {
	if t.joined[a] == nil {
		t.joined[a] = t.upAndDownFrom(a)
	}
	return t.joined[a][b]
}

// upAndDownFrom marks a switch, its neighbours, and for a leaf the other leaves that lie up and then down from it.
func (t *tree) upAndDownFrom(start int32) []bool {
	joined := make([]bool, len(t.nodes))
	if t.rank[start] == 0 {
		const up, down = 1, -1
		for _, n := range t.spread(t.spread([]int32{start}, up), down) {
			joined[n] = t.rank[n] == 0
		}
	}
	joined[start] = true
	for _, neighbour := range t.next[start] {
		joined[neighbour] = true
	}
	return joined
}

// spread adds to some switches all that they lead to, by hops that each change the rank by the same step.
func (t *tree) spread(reached []int32, step int) []int32 {
	seen := make([]bool, len(t.nodes))
	for _, n := range reached {
		seen[n] = true
	}
	for i := 0; i < len(reached); i++ {
		for _, next := range t.next[reached[i]] {
			// A leaf with few hosts looks like a core, and no route passes through a leaf.
			mayBeLeaf := t.rank[next] > 1 && len(t.hosts[next]) > 0
			if int(t.rank[next]) == int(t.rank[reached[i]])+step && !mayBeLeaf && !seen[next] {
				seen[next] = true
				reached = append(reached, next)
			}
		}
	}
	return reached
}
