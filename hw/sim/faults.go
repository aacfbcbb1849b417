package sim

import (
	"slices"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
)

// BadCable damages the bits that p receives. The packets that it spoils are marked bad, and counted again at every later hop.
func (s *Sim) BadCable(p *fabric.Port, bitErrorRate float64) Change {
	return s.emit(func(add adder) {
		errors := bitErrorRate * p.BitsPerSecond()
		if s.usesFEC(p) {
			add(p, uncorrectableBlocks, errors/16) // a block fails when it has about 16 bad symbols
			add(p, correctedSymbols, errors*1e4)
			add(p, correctableBlocks, errors*5e3)
		} else {
			add(p, symbolErrors, errors)
		}
		add(p, recoveries, errors/5000)
		for _, f := range s.flows {
			hop := slices.Index(f.path, p.Peer)
			if hop < 0 {
				continue
			}
			spoiled := bitErrorRate * f.rate * 8 / 16
			add(p, rcvErrors, spoiled)
			for _, later := range f.path[hop+1:] {
				add(later.Peer, remoteErrors, spoiled)
			}
		}
	})
}

func (s *Sim) usesFEC(p *fabric.Port) bool {
	if s.replay != nil {
		return s.replay.hasFEC(p)
	}
	return s.node(p.Node).Caps.Has(attr.RSFEC) && p.Speed() >= fabric.EDR
}

// Flap drops a link again and again, each time too briefly for a query to see.
func (s *Sim) Flap(p *fabric.Port, every time.Duration) Change {
	ends := []*fabric.Port{p, p.Peer}
	return s.emit(func(add adder) {
		for _, end := range ends {
			add(end, linkDowned, 1/every.Seconds())
			for _, f := range s.flows {
				if end.Node.Type == fabric.Switch && slices.Contains(f.path, end) {
					add(end, lostToFlaps, f.rate/packetBytes*1e-4/every.Seconds())
				}
			}
		}
	})
}

// WrongPartition makes the switch refuse some of what an adapter sends.
func (s *Sim) WrongPartition(p *fabric.Port) Change {
	if p.Node.Type != fabric.Switch {
		p = p.Peer
	}
	return s.emit(func(add adder) { add(p, rcvConstraint, 2+6*scatter(p, rcvConstraint)) })
}

// Congest makes several hosts send to one at full speed.
func (s *Sim) Congest(p *fabric.Port, senders int) Change {
	if p.Node.Type == fabric.Switch {
		p = p.Peer
	}
	hosts := slices.DeleteFunc(s.hosts(), func(host *fabric.Port) bool { return host.Node == p.Node })
	s.random.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	var changes []Change
	for _, host := range neighboursFirst(hosts, p.Peer.Node, senders/2)[:min(senders, len(hosts))] {
		changes = append(changes, s.Flow(host, p, min(nominalBytes(host), nominalBytes(p))/2))
	}
	return Together(changes...)
}

// neighboursFirst moves some hosts of one switch to the front. All other hosts reach that switch by one link for each
// destination, which would be the bottleneck if they alone sent.
func neighboursFirst(hosts []*fabric.Port, leaf *fabric.Node, most int) []*fabric.Port {
	var neighbours, others []*fabric.Port
	for _, host := range hosts {
		if host.Peer.Node == leaf && len(neighbours) < most {
			neighbours = append(neighbours, host)
		} else {
			others = append(others, host)
		}
	}
	return append(neighbours, others...)
}

// Together makes several changes at once.
func Together(changes ...Change) Change {
	return func() func() {
		var undos []func()
		for _, change := range changes {
			if undo := change(); undo != nil {
				undos = append(undos, undo)
			}
		}
		return func() {
			for _, undo := range slices.Backward(undos) {
				undo()
			}
		}
	}
}

// alter edits the PortInfo of some ports, and can put it back.
func (s *Sim) alter(edit func(*fabric.Port), ports ...*fabric.Port) Change {
	return func() func() {
		before := make([]fabric.Port, len(ports))
		for i, p := range ports {
			before[i] = *p
			edit(p)
		}
		s.rewired()
		return func() {
			for i, p := range ports {
				p.Info, p.FDR10 = before[i].Info, before[i].FDR10
			}
			s.rewired()
		}
	}
}

// Degrade retrains a link at a lower rate than its ends allow.
func (s *Sim) Degrade(p *fabric.Port, lanes int, speed fabric.Speed) Change {
	return Together(s.retrain(p), s.alter(func(end *fabric.Port) { end.SetRate(fabric.Active, lanes, speed) }, p, p.Peer))
}

// retrain counts a recovery at both ends, since no real link changes its rate or state without one.
// What a scenario starts with happened before the counters did.
func (s *Sim) retrain(p *fabric.Port) Change {
	ends := []*fabric.Port{p, p.Peer}
	count := func() {
		for _, end := range ends {
			if s.now > 0 {
				s.settle(end).totals[recoveries]++
			}
		}
	}
	return func() func() {
		count()
		return count
	}
}

// LeaveInitializing keeps the subnet manager from bringing a link up. An adapter on it has no LID.
func (s *Sim) LeaveInitializing(p *fabric.Port) Change {
	return Together(s.retrain(p), s.alter(func(end *fabric.Port) {
		if end.SetState(fabric.StateInitialize); end.Node.Type != fabric.Switch {
			end.SetLID(0, 0)
		}
	}, p, p.Peer))
}

// SetLID gives a port another LID, which may be one in use.
func (s *Sim) SetLID(p *fabric.Port, lid uint16, lmc uint8) Change {
	return s.alter(func(agent *fabric.Port) {
		agent.SetLID(lid, lmc)
		// XDR ports of one adapter share a LID only as its planes.
		for _, other := range agent.Node.Agents() {
			if other != agent && other.LID() == lid && agent.Speed() == fabric.XDR {
				agent.GUID = other.GUID
			}
		}
	}, p.Agent())
}

// SetGUID gives a node another GUID, which may be one in use.
func (s *Sim) SetGUID(n *fabric.Node, guid uint64) Change {
	shift := func(by uint64) {
		n.GUID += by
		for _, p := range n.Ports {
			if p != nil {
				p.GUID += by
			}
		}
	}
	return func() func() {
		by := guid - n.GUID
		shift(by)
		return func() { shift(-by) }
	}
}

// SetPortGUID gives a port, or all ports of a switch, another GUID. The node keeps its own.
func (s *Sim) SetPortGUID(p *fabric.Port, guid uint64) Change {
	set := func(guid uint64) {
		for _, other := range p.Node.Ports {
			if other != nil && other.Agent() == p.Agent() {
				other.GUID = guid
			}
		}
	}
	return func() func() {
		before := p.GUID
		set(guid)
		return func() { set(before) }
	}
}

func (s *Sim) count(p *fabric.Port, quantity int, n uint64) { s.port(p).totals[quantity] += n }

// markUsed gives some traffic to a link that has counted none, since no link becomes active without carrying any: the
// subnet manager's packets, and what it would have sent while its nodes started.
func (s *Sim) markUsed(p *fabric.Port) {
	const managementPackets, wordsEach = 100, 72
	ends := []*fabric.Port{p, p.Peer}
	hasCounted := func(end *fabric.Port) bool {
		state := s.settle(end)
		return state.totals[xmitPackets] > 0 || state.totals[rcvPackets] > 0
	}
	if !forwards(p) || slices.ContainsFunc(ends, hasCounted) {
		return
	}
	for _, end := range ends {
		for quantity := xmitData; quantity <= multicastRcv; quantity++ {
			s.count(end, quantity, uint64(float64(s.port(end).rates[quantity])*booting.Seconds()))
		}
		for _, direction := range []int{sending, receiving} {
			s.count(end, xmitData+direction, managementPackets*wordsEach)
			s.count(end, xmitPackets+direction, managementPackets)
			s.count(end, unicastXmit+direction, managementPackets)
		}
	}
}

// Unplug takes a cable out.
func (s *Sim) Unplug(p *fabric.Port) Change {
	return func() func() {
		peer := p.Peer
		if peer == nil {
			return nil
		}
		s.markUsed(p)
		undo := s.alter(func(end *fabric.Port) {
			end.SetState(fabric.StateDown)
			s.count(end, linkDowned, 1)
		}, p, peer)()
		s.phy(p).hadCable, s.phy(peer).hadCable = true, true
		p.Unplug()
		return func() {
			fabric.Connect(p, peer)
			undo()
		}
	}
}

// SwapCables exchanges the far ends of two cables.
func (s *Sim) SwapCables(a, b *fabric.Port) Change {
	var swap Change
	swap = func() func() {
		if farA, farB := a.Peer, b.Peer; farA != nil && farB != nil && farA != b && a != b {
			for _, end := range []*fabric.Port{a, b, farA, farB} {
				if s.now > 0 { // what a scenario starts with happened before the counters did
					s.count(end, linkDowned, 1)
				}
			}
			fabric.Connect(a, farB)
			fabric.Connect(b, farA)
			s.rewired()
		}
		return func() { swap() }
	}
	return swap
}

// PowerOff takes down every link of a node. Its counters start again when it comes back.
func (s *Sim) PowerOff(n *fabric.Node) Change {
	var unplugs, clears []Change
	for _, p := range n.Ports {
		if p != nil {
			unplugs = append(unplugs, s.Unplug(p))
			clears = append(clears, s.Clear(p))
		}
	}
	bootAfterwards := func() func() {
		return func() { s.boot(n) }
	}
	return Together(Together(unplugs...), Together(clears...), bootAfterwards)
}

// boot starts a node's uptime, and the clocks of its PHY with it.
func (s *Sim) boot(n *fabric.Node) {
	s.PHY(n).booted = s.now
	for _, p := range n.Ports {
		if p != nil {
			s.clearPHY(p)
		}
	}
}

// Reboot restarts a node so quickly that only the counters show it.
func (s *Sim) Reboot(n *fabric.Node) Change {
	return func() func() {
		s.PowerOff(n)()()
		return nil
	}
}

// Silence makes a node ignore PMA queries, SMPs or both. It still forwards packets.
func (s *Sim) Silence(n *fabric.Node, pma, smp bool) Change {
	shift := func(by int) {
		if pma {
			s.node(n).silentPMA += by
		}
		if smp {
			s.node(n).silentSMP += by
		}
	}
	return func() func() {
		shift(1)
		return func() { shift(-1) }
	}
}

// SetWire changes what happens to MADs.
func (s *Sim) SetWire(wire Wire) Change {
	return func() func() {
		before := s.Wire
		s.Wire = wire
		return func() { s.Wire = before }
	}
}
