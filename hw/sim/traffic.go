package sim

import (
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
)

const (
	packetBytes = 2048
	// maxRoutedLeaves keeps routing linear in the size of the fabric. Hosts on other leaves talk to their neighbours.
	maxRoutedLeaves = 128
	// headroom is the share of a link that ordinary traffic settles at, at most.
	headroom = 0.9
)

// flow is a steady stream between two adapters.
type flow struct {
	from, to *fabric.Port
	demand   float64 // bytes each second
	greedy   bool    // it does not slow down to fit, so it causes congestion
	path     []*fabric.Port
	offered  float64
	rate     float64
	// bottleneck is the place in the path of the port that keeps the rate below the offer, or notHeld.
	bottleneck int
}

type traffic struct {
	obstacles map[*fabric.Port][]*obstacle
	flows     []*flow
	noise     float64
	agedAt    time.Duration // when it grew old, if it did
}

// adder adds to the rate of one of a port's quantities.
type adder func(p *fabric.Port, quantity int, perSecond float64)

// source is a cause of counts, such as a fault.
type source struct{ apply func(adder) }

func (s *Sim) emit(apply func(adder)) Change {
	return func() func() {
		cause := &source{apply}
		s.sources, s.staleRates = append(s.sources, cause), true
		return func() { cause.apply, s.staleRates = func(adder) {}, true }
	}
}

func (s *Sim) hosts() (ports []*fabric.Port) {
	for _, n := range s.Fabric.Nodes {
		for _, p := range n.Agents() {
			if n.Type == fabric.CA && p.Peer != nil {
				ports = append(ports, p)
			}
		}
	}
	return ports
}

func nominalBytes(p *fabric.Port) float64 {
	lanes, speed := p.Best(fabric.Supported, fabric.Enabled)
	return float64(lanes) * speed.LaneBits() / 8
}

// Traffic makes every host send about load times its link's capacity. Noise, from 0 to 1, varies the flows and adds
// the harmless counts of a healthy fabric. Age gives the totals of a fabric that has run that long.
func (s *Sim) Traffic(load, noise float64, age time.Duration) {
	var routed []*fabric.Port
	var local [][]*fabric.Port
	leaves := map[*fabric.Node]int{}
	for _, p := range s.hosts() {
		if _, known := leaves[p.Peer.Node]; !known {
			leaves[p.Peer.Node], local = len(local), append(local, nil)
		}
		if leaf := leaves[p.Peer.Node]; leaf < maxRoutedLeaves {
			routed = append(routed, p)
		} else {
			local[leaf] = append(local[leaf], p)
		}
	}
	for _, group := range append(local, routed) {
		const partners = 2
		for range partners {
			order := s.random.Perm(len(group))
			for i := range order {
				from, to := group[order[i]], group[order[(i+1)%len(order)]]
				if demand := load * nominalBytes(from) / partners * (1 + noise*(s.random.Float64()-0.5)); from != to {
					s.flows = append(s.flows, &flow{from: from, to: to, demand: demand})
				}
			}
		}
	}
	s.noise = noise
	s.rewired()
	s.refresh()
	if age > 0 {
		s.growOld(age)
	}
}

// Flow sends bytes from one adapter to another each second, whether or not the path has room.
func (s *Sim) Flow(from, to *fabric.Port, bytesPerSecond float64) Change {
	return func() func() {
		f := &flow{from: from, to: to, demand: bytesPerSecond, greedy: true}
		s.flows = append(s.flows, f)
		s.rewired()
		return func() { f.demand, s.staleRates = 0, true }
	}
}

// refresh works out every port's rates again, if anything has changed.
func (s *Sim) refresh() {
	if s.staleRoutes {
		s.staleRoutes = false
		s.routeFlows()
	}
	if !s.staleRates {
		return
	}
	s.staleRates = false
	next := make([]rates, s.Fabric.PortCount())
	add := func(p *fabric.Port, quantity int, perSecond float64) { next[p.Index][quantity] += float32(perSecond) }
	s.addTraffic(add)
	for _, cause := range s.sources {
		cause.apply(add)
	}
	for _, n := range s.Fabric.Nodes {
		for _, p := range n.Ports {
			if p == nil {
				continue
			}
			inBursts := s.refreshPHY(p, &next[p.Index])
			s.addBackground(p, add)
			s.setRates(p, &next[p.Index], inBursts, s.swingOf(p, next))
			s.revisePHYPast(p)
		}
	}
}

// swingOf gives both ends of a link one swing, so that each receives what the other sends.
func (s *Sim) swingOf(p *fabric.Port, all []rates) swing {
	if p.Peer == nil {
		return swing{}
	}
	taken := func(end *fabric.Port) float64 {
		return 4*float64(all[end.Index][xmitData]) + bytesPerWait(end)*float64(all[end.Index][waits])
	}
	if taken(p)+taken(p.Peer) >= 0.8*capacity(p) {
		return swing{} // it could swing above the link's capacity
	}
	return swing{depth: float32(s.noise / 5), phase: float32(min(p.Index, p.Peer.Index) % 97)}
}

// capacity gives the bytes that a port's link can now carry each second.
func capacity(p *fabric.Port) float64 { return p.BitsPerSecond() / 8 }

func (s *Sim) addTraffic(add adder) {
	s.settleOffers()
	offered := s.loadsOf(s.flows, func(f *flow) float64 { return f.offered })
	s.throttle(offered)
	s.addWaiting(offered, add)
	for _, f := range s.flows {
		for _, p := range f.path {
			addBytes(p, sending, f.rate, add)
			if !s.has(p, blackHole) {
				addBytes(p.Peer, receiving, f.rate, add)
			}
		}
		if f.path == nil && f.demand > 0 && forwards(f.from) && f.from.Peer.Node.Type == fabric.Switch {
			add(f.from.Peer, relayErrors, 2) // it keeps trying to reach a host that is gone
		}
	}
}

// Each traffic quantity of sending is followed by its like of receiving.
const (
	sending = iota
	receiving
)

func addBytes(p *fabric.Port, direction int, bytes float64, add adder) {
	const multicastShare = 1.0 / 4096
	packets := bytes / packetBytes
	add(p, xmitData+direction, bytes/4)
	add(p, xmitPackets+direction, packets)
	add(p, unicastXmit+direction, packets*(1-multicastShare))
	add(p, multicastXmit+direction, packets*multicastShare)
}
