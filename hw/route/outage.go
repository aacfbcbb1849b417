package route

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/ibtally/ibtally/hw/fabric"
)

// Outage is some cables between switches that can all be out of service at once.
type Outage struct {
	*graph
	isOut  []bool  // by Port.Index, for both ends
	ends   []int32 // the switches at which routes must start and end
	rising []int32 // all switches, the lowest tier first
	rules  []*pathRule
}

// pathRule is one sort of path. Two ends that such a path joins must keep one.
type pathRule struct {
	mayCross bool    // at its top, it may go across
	joined   endSets // with every cable that is in service now
	trial    endSets
}

// endSets has for each switch a set of ends, with one bit for each.
type endSets [][]uint64

// Loss is why a cable must stay in service.
type Loss struct {
	// From and To are two switches that would have no path between them, or none that leads up and then down.
	From, To *fabric.Node
	// Splits means that they would have none at all. CutOff then has the adapters' ports on From's side, the smaller.
	Splits bool
	CutOff []*fabric.Port
}

// NewOutage starts with the cables that carry no traffic now.
func (r *Routes) NewOutage() *Outage {
	g := r.switches()
	o := &Outage{graph: g, isOut: make([]bool, r.Fabric.PortCount())}
	hasActive, hasAcross := false, false
	for n := range int32(len(g.nodes)) {
		o.rising = append(o.rising, n)
		if g.isEnd(n) {
			o.ends = append(o.ends, n)
		}
		for i, exit := range g.exits[n] {
			o.isOut[exit.Index] = isInactive(exit) || isInactive(exit.Peer)
			hasActive = hasActive || !o.isOut[exit.Index]
			hasAcross = hasAcross || g.slope(n, g.next[n][i]) == across
		}
	}
	if !hasActive {
		clear(o.isOut) // a subnet manager has yet to come, and will use them all
	}
	slices.SortStableFunc(o.rising, func(a, b int32) int { return g.tier(a) - g.tier(b) })

	o.addRule(false)
	if hasAcross {
		o.addRule(true)
	}
	o.notePaths()
	return o
}

// isEnd is true of a leaf, and of a switch with a host, a subnet manager, or a link to something that was not seen.
func (g *graph) isEnd(n int32) bool {
	node := g.nodes[n]
	leadsOutOfSight := func(p *fabric.Port) bool { return p != nil && p.Number > 0 && p.Peer == nil && p.LinkUp() }
	isOrigin := g.fabric.Origin != nil && g.fabric.Origin.Node == node
	return g.isLeaf(n) || len(g.hosts[n]) > 0 || isOrigin || node.Ports[0].HasManager() || slices.ContainsFunc(node.Ports, leadsOutOfSight)
}

func (o *Outage) addRule(mayCross bool) {
	o.rules = append(o.rules, &pathRule{mayCross: mayCross, joined: o.newEndSets(), trial: o.newEndSets()})
}

// notePaths notes which ends are joined now.
func (o *Outage) notePaths() {
	for _, rule := range o.rules {
		o.fill(rule.joined, rule.mayCross)
	}
}

func (o *Outage) newEndSets() endSets {
	words := len(o.ends)/64 + 1
	return slices.Collect(slices.Chunk(make([]uint64, words*len(o.nodes)), words))
}

// fill gives each switch the ends that it reaches by going up, perhaps across, and then down.
func (o *Outage) fill(sets endSets, mayCross bool) {
	for _, set := range sets {
		clear(set)
	}
	for bit, n := range o.ends {
		sets[n][bit/64] = 1 << (bit % 64)
	}

	for _, n := range o.rising {
		o.gather(sets, n, down)
	}
	for hasGrown := mayCross; hasGrown; {
		hasGrown = false
		for _, n := range o.rising {
			hasGrown = o.gather(sets, n, across) || hasGrown
		}
	}
	for _, n := range slices.Backward(o.rising) {
		o.gather(sets, n, up)
	}
}

// gather adds to a switch's set those of its neighbours in one direction.
func (o *Outage) gather(sets endSets, n int32, slope int) (hasGrown bool) {
	own := sets[n]
	var added uint64
	for i, next := range o.next[n] {
		if o.slope(n, next) == slope && !o.isOut[o.exits[n][i].Index] {
			for word, others := range sets[next] {
				added |= others &^ own[word]
				own[word] |= others
			}
		}
	}
	return added != 0
}

// Take adds a cable between two switches to the outage, unless that would cost a route. Then it says which.
func (o *Outage) Take(link *fabric.Port) *Loss {
	loss := o.Loss(link)
	if loss == nil {
		o.setOut(link, true)
	}
	return loss
}

// Loss says what Take would, and does not add the cable.
func (o *Outage) Loss(link *fabric.Port) *Loss {
	wasOut := o.isOut[link.Index]
	if wasOut {
		// A link that flaps may not be Active just now. The paths that it brings back count too.
		o.setOut(link, false)
		o.notePaths()
		defer o.notePaths()
	}

	defer o.setOut(link, wasOut)
	o.setOut(link, true)
	if o.hasParallel(link) {
		return nil
	}
	if loss := o.split(link, o.isOut); loss != nil {
		return loss
	}
	return o.lostPair()
}

func (o *Outage) setOut(link *fabric.Port, isOut bool) {
	o.isOut[link.Index], o.isOut[link.Peer.Index] = isOut, isOut
}

// hasParallel reports whether a cable that stays joins the same two switches.
func (o *Outage) hasParallel(link *fabric.Port) bool {
	return slices.ContainsFunc(o.exits[o.home(link)], func(exit *fabric.Port) bool {
		return exit.Peer.Node == link.Peer.Node && !o.isOut[exit.Index]
	})
}

func (o *Outage) lostPair() *Loss {
	for _, rule := range o.rules {
		o.fill(rule.trial, rule.mayCross)
		for _, from := range o.ends {
			for word, joined := range rule.joined[from] {
				if lost := joined &^ rule.trial[from][word]; lost != 0 {
					to := o.ends[64*word+bits.TrailingZeros64(lost)]
					return &Loss{From: o.nodes[from], To: o.nodes[to]}
				}
			}
		}
	}
	return nil
}

// Reaches lists the switches to which a path from a port still leads up and then down.
func (o *Outage) Reaches(from *fabric.Port) (switches []*fabric.Node) {
	if o.home(from) < 0 {
		return nil
	}
	reached := []int32{o.home(from)}
	for _, slope := range []int{up, across, down} {
		reached = o.spread(reached, slope, o.isOut)
	}
	for _, n := range reached {
		switches = append(switches, o.nodes[n])
	}
	return switches
}

// split says whether the two ends of a cable fall apart without some cables, of which it is one.
func (g *graph) split(link *fabric.Port, isOut []bool) *Loss {
	var sides [2][]int32
	for i, end := range []*fabric.Port{link, link.Peer} {
		hops := g.search(isOut, g.home(end))
		if hops[g.home(end.Peer)] != unreached {
			return nil
		}
		sides[i] = slices.DeleteFunc(slices.Clone(g.leaves), func(leaf int32) bool { return hops[leaf] == unreached })
	}
	// Of two sides with as many hosts, the one below the cable is cut off.
	larger := cmp.Compare(g.countHosts(sides[0]), g.countHosts(sides[1]))
	if larger > 0 || larger == 0 && g.slope(g.home(link), g.home(link.Peer)) == down {
		link, sides[0] = link.Peer, sides[1]
	}
	return &Loss{From: link.Node, To: link.Peer.Node, Splits: true, CutOff: g.hostsOn(sides[0])}
}
