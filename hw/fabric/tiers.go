package fabric

import (
	"cmp"
	"fmt"
	"slices"
)

// Tiers gives each switch its level: 1 for a leaf, 2 for a spine, and so on. Other nodes have 0.
type Tiers map[*Node]int

// LeafTier is the lowest tier of a switch.
const LeafTier = 1

// Role says where a port's cable leads.
type Role string

// The roles. A port with no cable has "".
const (
	Up       Role = "up"       // from a switch to one of a higher tier
	Down     Role = "down"     // to a switch of a lower tier
	Across   Role = "across"   // to its own tier
	ToHost   Role = "host"     // from a switch to an adapter or a router
	Adapter  Role = "adapter"  // from an adapter or a router
	Internal Role = "internal" // between a switch and its aggregation node
)

// Role gives the role of a port.
func (t Tiers) Role(p *Port) Role {
	if p == nil || p.Peer == nil {
		return ""
	}
	own, far := t[p.Node], t[p.Peer.Node]
	switch {
	case p.Node.IsAggregator(), p.Peer.Node.IsAggregator():
		return Internal
	case p.Node.Type != Switch:
		return Adapter
	case far == own:
		return Across
	case far > own:
		return Up
	case far < LeafTier:
		return ToHost
	}
	return Down
}

// vertex is a switch, while its tier is worked out.
type vertex struct {
	node       *Node
	number     int
	neighbours []*vertex // each once
	cables     int       // to other switches
	hosts      int

	isOdd      bool // it is an odd number of hops from the first switch of its part
	tier       int
	isMirrored bool    // it was reached from above, as a leaf with no hosts is
	joinedTo   *vertex // leads to the one switch that stands for its pod
}

// Tiers works out the tiers from the cables. The hosts show only which end of the tree is the bottom, so a few more or
// fewer change nothing. Where the shape is no tree, every switch is a leaf.
func (f *Fabric) Tiers() Tiers {
	tiers := Tiers{}
	for _, part := range connectedParts(f.vertices()) {
		leaves := plainLeaves(part)
		if !isTree(part, leaves) {
			leaves = part
		}
		climb(leaves)
		for _, v := range part {
			tiers[v.node] = v.tier
		}
	}
	return tiers
}

func (f *Fabric) vertices() (all []*vertex) {
	byNode := map[*Node]*vertex{}
	for _, n := range f.Nodes {
		if n.Type == Switch {
			byNode[n] = &vertex{node: n, number: len(all)}
			all = append(all, byNode[n])
		}
	}
	for _, v := range all {
		for _, p := range v.node.Ports {
			switch {
			case p == nil || p.Peer == nil || p.Peer.Node == v.node || p.Peer.Node.IsAggregator():
			case p.Peer.Node.Type == Switch:
				v.neighbours = append(v.neighbours, byNode[p.Peer.Node])
			default:
				v.hosts++
			}
		}
		v.cables = len(v.neighbours)
		slices.SortFunc(v.neighbours, func(a, b *vertex) int { return a.number - b.number })
		v.neighbours = slices.Compact(v.neighbours)
	}
	return all
}

// connectedParts groups the switches that cables join. Each plane of an XDR fabric is such a part.
func connectedParts(all []*vertex) (parts [][]*vertex) {
	isPlaced := make([]bool, len(all))
	for _, first := range all {
		if isPlaced[first.number] {
			continue
		}
		part := []*vertex{first}
		isPlaced[first.number] = true
		for i := 0; i < len(part); i++ {
			for _, next := range part[i].neighbours {
				if !isPlaced[next.number] {
					isPlaced[next.number], next.isOdd = true, !part[i].isOdd
					part = append(part, next)
				}
			}
		}
		parts = append(parts, part)
	}
	return parts
}

// plainLeaves gives the switches that have too many hosts to be anything else.
func plainLeaves(part []*vertex) []*vertex {
	const manyHosts = 4
	share := hostsAmongTwins(part)
	usual := usualShare(part, share)
	isLeaf := map[*vertex]bool{}
	for _, v := range part {
		isLeaf[v] = 2*share[v] > usual || v.hosts >= manyHosts && 2*v.hosts > v.cables
	}

	// Storage may fill a spine. It still lies on the other side from most of the hosts.
	leavesAreOdd, hasSides := sideOfHosts(part)
	return slices.DeleteFunc(slices.Clone(part), func(v *vertex) bool {
		isAboveLeaf := hasSides && v.isOdd != leavesAreOdd && slices.ContainsFunc(v.neighbours, func(n *vertex) bool { return isLeaf[n] })
		return !isLeaf[v] || isAboveLeaf
	})
}

// hostsAmongTwins shares the hosts out among the switches that have the same neighbours, since those are of one tier.
func hostsAmongTwins(part []*vertex) map[*vertex]float64 {
	twins := map[string][]*vertex{}
	for _, v := range part {
		var wiring []byte
		for _, n := range v.neighbours {
			wiring = fmt.Append(wiring, n.number, " ")
		}
		twins[string(wiring)] = append(twins[string(wiring)], v)
	}
	share := make(map[*vertex]float64, len(part))
	for _, alike := range twins {
		mean := float64(countHosts(alike)) / float64(len(alike))
		for _, v := range alike {
			share[v] = mean
		}
	}
	return share
}

// usualShare gives the share of the switch that the median host is on.
func usualShare(part []*vertex, share map[*vertex]float64) float64 {
	left := countHosts(part) / 2
	for _, v := range slices.SortedFunc(slices.Values(part), func(a, b *vertex) int { return cmp.Compare(share[b], share[a]) }) {
		if left -= v.hosts; left < 0 {
			return share[v]
		}
	}
	return 0
}

func countHosts(switches []*vertex) (count int) {
	for _, v := range switches {
		count += v.hosts
	}
	return count
}

// sideOfHosts says on which side most hosts are, if every cable joins an odd switch to an even one, as in a tree.
func sideOfHosts(part []*vertex) (isOdd, isClear bool) {
	hosts := map[bool]int{}
	for _, v := range part {
		if slices.ContainsFunc(v.neighbours, func(n *vertex) bool { return n.isOdd == v.isOdd }) {
			return false, false
		}
		hosts[v.isOdd] += v.hosts
	}
	isOdd = hosts[true] > hosts[false]
	return isOdd, hosts[isOdd] >= 2*hosts[!isOdd]
}

// isTree is false for two switches, a ring or a mesh, where the leaves are mostly cabled to each other.
func isTree(part, leaves []*vertex) bool {
	isLeaf := map[*vertex]bool{}
	for _, v := range leaves {
		isLeaf[v] = true
	}
	across, up := 0, 0
	for _, v := range leaves {
		for _, n := range v.neighbours {
			if isLeaf[n] {
				across++
			} else {
				up++
			}
		}
	}
	return len(part) > 2 && up > across/2 // a cable across is seen from both ends
}

// climb gives the switches their tiers, one hop from the leaves at a time.
func climb(leaves []*vertex) {
	for _, v := range leaves {
		v.tier = LeafTier
	}
	isReached := map[*vertex]bool{}
	for level := leaves; len(level) > 0; {
		var next []*vertex
		for _, v := range level {
			for _, n := range v.neighbours {
				if n.tier == 0 && !isReached[n] {
					isReached[n] = true
					next = append(next, n)
				}
			}
		}
		place(next)
		level = next
	}
}

// place gives their tiers to the switches that are one hop beyond those that have one.
func place(level []*vertex) {
	nearer := make([][]*vertex, len(level))
	hasOneAbove := map[*vertex]bool{}
	for i, v := range level {
		nearer[i] = slices.DeleteFunc(slices.Clone(v.neighbours), func(n *vertex) bool { return n.tier == 0 })
		v.isMirrored = v.mirrors(nearer[i])
	}
	for i, v := range level {
		// Where links are down, a leaf with no hosts may be more like another of those than like any leaf that has some.
		v.isMirrored = v.isMirrored || slices.ContainsFunc(nearer[i][0].neighbours, v.isLikeMirrored)
		for _, n := range nearer[i] {
			hasOneAbove[n] = hasOneAbove[n] || !v.isMirrored
		}
	}

	for i, v := range level {
		// A core that is down to one cable looks like a leaf, but it lies among other cores.
		if len(v.neighbours) == 1 && hasOneAbove[nearer[i][0]] && !v.hasPortsOfLower(nearer[i]) {
			v.isMirrored = false
		}
	}
	for i, v := range level {
		lowest := slices.MinFunc(nearer[i], func(a, b *vertex) int { return a.tier - b.tier })
		v.tier = lowest.tier + 1
		if v.isMirrored {
			v.tier = lowest.tier - 1
		}
		for _, n := range nearer[i] {
			if own, other := v.pod(), n.pod(); own != other {
				own.joinedTo = other
			}
		}
	}
}

// mirrors reports whether v lies below the neighbours by which it was reached, as a leaf or a pod with no hosts does.
func (v *vertex) mirrors(nearer []*vertex) bool {
	switch {
	case slices.ContainsFunc(nearer, func(n *vertex) bool { return n.tier == LeafTier }):
		return false
	case !slices.ContainsFunc(nearer, func(n *vertex) bool { return !n.isMirrored }):
		return true
	case v.hasPortsOfLower(nearer):
		return true
	case slices.ContainsFunc(nearer, func(n *vertex) bool { return n.pod() != nearer[0].pod() }):
		return false // it joins pods, which is what a higher tier is for
	}

	// Some switch below must have most of the same neighbours. A leaf has none but those.
	wanted := len(nearer)
	if nearer[0].tier == LeafTier+1 {
		wanted = len(v.neighbours)
	}
	shared := map[*vertex]int{}
	for _, n := range nearer {
		for _, lower := range n.neighbours {
			if lower.isBelow(n) {
				if shared[lower]++; 2*shared[lower] > wanted {
					return true
				}
			}
		}
	}
	return false
}

// isLikeMirrored reports whether another switch of v's level is mirrored, and has all of v's neighbours.
func (v *vertex) isLikeMirrored(other *vertex) bool {
	lacks := func(n *vertex) bool { return !slices.Contains(other.neighbours, n) }
	return other.tier == 0 && other.isMirrored && !slices.ContainsFunc(v.neighbours, lacks)
}

func (v *vertex) isBelow(other *vertex) bool { return v.tier >= LeafTier && v.tier < other.tier }

// hasPortsOfLower reports whether each of v's cables to some neighbours leads where the same port of a lower switch does.
func (v *vertex) hasPortsOfLower(nearer []*vertex) bool {
	if len(nearer) == 1 && len(v.neighbours) > 1 {
		return false // that may be chance
	}
	for _, n := range nearer {
		for _, p := range v.node.Ports {
			isAlike := func(lower *vertex) bool {
				return lower.isBelow(n) && len(lower.node.Ports) == len(v.node.Ports) && lower.node.Ports[p.Number].leadsTo(n.node)
			}
			if p.leadsTo(n.node) && !slices.ContainsFunc(n.neighbours, isAlike) {
				return false
			}
		}
	}
	return true
}

func (p *Port) leadsTo(n *Node) bool { return p != nil && p.Peer != nil && p.Peer.Node == n }

// pod gives one switch for all those that the tiers so far join.
func (v *vertex) pod() *vertex {
	if v.joinedTo == nil {
		return v
	}
	v.joinedTo = v.joinedTo.pod()
	return v.joinedTo
}
