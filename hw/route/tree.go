package route

import (
	"cmp"

	"github.com/ibtally/ibtally/hw/fabric"
)

// tier gives a switch's tier.
func (g *graph) tier(n int32) int {
	if g.tiers == nil {
		tiers := g.fabric.Tiers()
		g.tiers = make([]int, len(g.nodes))
		for i, node := range g.nodes {
			g.tiers[i] = tiers[node]
		}
	}
	return g.tiers[n]
}

func (g *graph) isLeaf(n int32) bool { return g.tier(n) == fabric.LeafTier }

// The ways in which a hop can change the tier.
const up, across, down = 1, 0, -1

// slope says which of those a hop is.
func (g *graph) slope(from, to int32) int { return cmp.Compare(g.tier(to), g.tier(from)) }

// joins reports whether every way of routing gives two switches a route. Up-down and fat-tree routing never go down and
// then up again, so cables alone do not promise one.
func (g *graph) joins(a, b int32) bool {
	if g.joined[a] == nil {
		g.joined[a] = g.upAndDownFrom(a)
	}
	return g.joined[a][b]
}

// upAndDownFrom marks a switch, its neighbours, and for a leaf the other leaves that lie up and then down from it.
func (g *graph) upAndDownFrom(start int32) []bool {
	joined := make([]bool, len(g.nodes))
	if g.isLeaf(start) {
		for _, n := range g.spread(g.spread([]int32{start}, up, nil), down, nil) {
			joined[n] = g.isLeaf(n)
		}
	}
	joined[start] = true
	for _, neighbour := range g.next[start] {
		joined[neighbour] = true
	}
	return joined
}

// spread adds to some switches all that they lead to, by hops of one slope. IsOut, by Port.Index, may be nil.
func (g *graph) spread(reached []int32, slope int, isOut []bool) []int32 {
	seen := make([]bool, len(g.nodes))
	for _, n := range reached {
		seen[n] = true
	}
	for i := 0; i < len(reached); i++ {
		here := reached[i]
		for j, next := range g.next[here] {
			if !seen[next] && g.slope(here, next) == slope && (isOut == nil || !isOut[g.exits[here][j].Index]) {
				seen[next] = true
				reached = append(reached, next)
			}
		}
	}
	return reached
}
