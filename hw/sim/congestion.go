package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
)

const (
	// fullShare is how much of its time an overloaded link sends. For the rest it waits for credits, which makes it
	// the last port that waits. No source gives the share.
	fullShare = 0.92
	// ordinaryWaiting is the most of its time that a port with room waits.
	ordinaryWaiting = 1e-4
	// headOfQueueLifetime is how long a switch keeps a packet for an adapter, by OpenSM's HoqLife of 16.
	headOfQueueLifetime = 4096 * time.Nanosecond << 16
	// notHeld is the bottleneck of a flow that has none.
	notHeld = -1
)

// obstacle is what keeps a port's packets from their way.
type obstacle struct {
	sort  obstacleSort
	share float64 // of the link's capacity that still leaves the port
}

type obstacleSort uint8

const (
	slowReceiver obstacleSort = iota
	deadlock
	blackHole
)

func (s *Sim) obstruct(p *fabric.Port, o obstacle) Change {
	return func() func() {
		if s.obstacles == nil {
			s.obstacles = map[*fabric.Port][]*obstacle{}
		}
		planted := new(o)
		s.obstacles[p] = append(s.obstacles[p], planted)
		s.staleRoutes, s.staleRates = true, true
		return func() {
			s.obstacles[p] = slices.DeleteFunc(s.obstacles[p], func(other *obstacle) bool { return other == planted })
			s.staleRoutes, s.staleRates = true, true
		}
	}
}

func (s *Sim) has(p *fabric.Port, sort obstacleSort) bool {
	return slices.ContainsFunc(s.obstacles[p], func(o *obstacle) bool { return o.sort == sort })
}

// SlowReceiver makes a host take only a share of what its link could carry. Either end of the link names it.
func (s *Sim) SlowReceiver(p *fabric.Port, share float64) (Change, error) {
	if p.Node.Type != fabric.Switch {
		p = p.Peer
	}
	if p.Peer.Node.Type == fabric.Switch {
		return nil, fmt.Errorf("%v leads to a switch, and a slow receiver is a host", p)
	}
	return s.obstruct(p, obstacle{slowReceiver, share}), nil
}

// Deadlock makes a circle of switch ports wait for each other.
func (s *Sim) Deadlock(circle []*fabric.Port) (Change, error) {
	var changes []Change
	for _, p := range circle {
		if p.Node.Type != fabric.Switch {
			return nil, fmt.Errorf("%v is not a switch's port", p)
		}
		isNext := func(other *fabric.Port) bool { return other.Node == p.Peer.Node }
		if !slices.ContainsFunc(circle, isNext) {
			return nil, fmt.Errorf("the ports are not a circle: %v leads to %v, which has none of them", p, p.Peer.Node)
		}
		changes = append(changes, s.obstruct(p, obstacle{deadlock, 0}))
	}
	return Together(changes...), nil
}

// BlackHole loses all that p sends, and nothing counts an error. Management packets still arrive.
func (s *Sim) BlackHole(p *fabric.Port) Change { return s.obstruct(p, obstacle{blackHole, 1}) }

// loadsOf adds up some flows at each port that they leave by.
func (s *Sim) loadsOf(flows []*flow, bytes func(*flow) float64) []float64 {
	loads := make([]float64, s.Fabric.PortCount())
	for _, f := range flows {
		for _, p := range f.path {
			loads[p.Index] += bytes(f)
		}
	}
	return loads
}

// settleOffers lets ordinary flows settle into the links as they were built.
func (s *Sim) settleOffers() {
	ordinary := slices.DeleteFunc(slices.Clone(s.flows), func(f *flow) bool { return f.greedy })
	loads := s.loadsOf(ordinary, func(f *flow) float64 { return f.demand })
	for _, f := range s.flows {
		scale := 1.0
		for _, p := range f.path {
			if !f.greedy && loads[p.Index] > 0 {
				scale = min(scale, headroom*nominalBytes(p)/loads[p.Index])
			}
		}
		f.offered = f.demand * scale
	}
}

// roomAt gives the bytes that leave a port each second, at most, when it is offered some.
func (s *Sim) roomAt(p *fabric.Port, offered float64) float64 {
	share := 1.0
	if offered > capacity(p) {
		share = fullShare
	}
	for _, o := range s.obstacles[p] {
		share = min(share, o.share)
	}
	return share * capacity(p)
}

// throttle gives every flow the rate that its path allows. The flows to a host that cannot take them come first:
// they fill the buffers on their way, and others get the room that is left.
func (s *Sim) throttle(offered []float64) {
	room := map[*fabric.Port]float64{} // of the ports that have too little
	var causes, victims []*flow
	for _, f := range s.flows {
		f.rate, f.bottleneck = f.offered, notHeld
		lastTight := notHeld
		for hop, p := range f.path {
			if most := s.roomAt(p, offered[p.Index]); most < offered[p.Index] {
				room[p], lastTight = most, hop
			}
		}
		switch {
		case lastTight == notHeld || f.offered == 0:
		case lastTight == len(f.path)-1:
			last := f.path[lastTight]
			f.slow(room[last]/offered[last.Index], lastTight)
			causes = append(causes, f)
		default:
			victims = append(victims, f)
		}
	}
	s.shareRoom(causes, room)
	s.shareRoom(victims, room)
}

func (f *flow) slow(scale float64, hop int) { f.rate, f.bottleneck = f.rate*scale, hop }

// shareRoom slows flows until they fit, from the tightest port on, and takes what they use from the room.
func (s *Sim) shareRoom(flows []*flow, room map[*fabric.Port]float64) {
	for len(flows) > 0 {
		tightest, scale := s.tightestPort(flows, room)
		var others []*flow
		for _, f := range flows {
			if hop := slices.Index(f.path, tightest); hop >= 0 {
				f.slow(scale, hop)
			} else if tightest != nil {
				others = append(others, f)
				continue
			}
			f.takeFrom(room)
		}
		flows = others
	}
}

// tightestPort finds the port that has room for the least share of its flows, or nil if they all fit.
func (s *Sim) tightestPort(flows []*flow, room map[*fabric.Port]float64) (tightest *fabric.Port, share float64) {
	const roundingSlack = 1e-9
	loads := s.loadsOf(flows, func(f *flow) float64 { return f.rate })
	share = 1 - roundingSlack
	for _, f := range flows {
		for _, p := range f.path {
			if left, isTight := room[p]; isTight && left < share*loads[p.Index] {
				tightest, share = p, left/loads[p.Index]
			}
		}
	}
	return tightest, share
}

func (f *flow) takeFrom(room map[*fabric.Port]float64) {
	for _, p := range f.path {
		if left, isTight := room[p]; isTight {
			room[p] = max(left-f.rate, 0)
		}
	}
}

// backlogs gives the share of its idle time in which each port has data queued. A bottleneck always has. Before it,
// that is the share of a flow which is held back.
func (s *Sim) backlogs() []float64 {
	backlogs := make([]float64, s.Fabric.PortCount())
	for _, f := range s.flows {
		if f.bottleneck == notHeld {
			continue
		}
		for _, p := range f.path[:f.bottleneck] {
			backlogs[p.Index] = max(backlogs[p.Index], 1-f.rate/f.offered)
		}
		backlogs[f.path[f.bottleneck].Index] = 1
	}
	for p := range s.obstacles {
		if s.has(p, deadlock) {
			backlogs[p.Index] = 1
		}
	}
	return backlogs
}

// bytesPerWait gives what a port could have sent in one tick of PortXmitWait, on Quantum or on the chips before it.
func bytesPerWait(p *fabric.Port) float64 {
	if p.Speed() >= fabric.HDR {
		return 8
	}
	return 32 * float64(p.Lanes())
}

// addWaiting adds the time in which ports have data and send none, and the packets that switches give up on.
func (s *Sim) addWaiting(offered []float64, add adder) {
	const discardingOverload, discardedShare = 3.75, 1e-5
	carried := s.loadsOf(s.flows, func(f *flow) float64 { return f.rate })
	backlogs := s.backlogs()
	for _, n := range s.Fabric.Nodes {
		for _, p := range n.Ports {
			if !forwards(p) || capacity(p) == 0 {
				continue
			}
			busy := min(carried[p.Index]/capacity(p), 1)
			ordinary := s.noise * ordinaryWaiting * busy * scatter(p, waits)
			lost := max(backlogs[p.Index], ordinary) * (1 - busy)
			add(p, waits, lost*capacity(p)/bytesPerWait(p))

			switch {
			case n.Type != fabric.Switch:
			case s.has(p, slowReceiver) && backlogs[p.Index] > 0:
				add(p, discards, lost/headOfQueueLifetime.Seconds())
			case offered[p.Index] > discardingOverload*capacity(p):
				add(p, discards, carried[p.Index]/packetBytes*discardedShare)
			}
		}
	}
}
