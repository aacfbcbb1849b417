package source

import (
	"context"
	"slices"

	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
)

// This file decides whether a topology still holds. A link seldom changes without a counter showing it, so only the
// ports that a sweep puts in doubt are asked about.

// slicesOfTopology is the number of readings in which a series verifies every link, whatever its counters say.
const slicesOfTopology = 20

// retrainCounters move when a link goes down or recovers.
var retrainCounters = [...]string{"LinkDownedCounter", "LinkErrorRecoveryCounter"}

// mark is the part of a port's sample that stays the same while its link does.
type mark struct {
	retrains [len(retrainCounters)]uint64
	// blind means that a retrain would not show: the port was not read, or a counter is stuck.
	blind bool
	// packets falls when the node restarts, which also sets its other counters back to 0.
	packets    uint64
	hasPackets bool
	// unverified means that the link may have retrained between the discovery and this sample.
	unverified bool
}

func markOf(e *reading.Entry) (m mark) {
	if e.Err != nil {
		return mark{blind: true}
	}
	sample := &e.Sample
	for n, name := range retrainCounters {
		if i := sample.Layout.Index(name); sample.State(i) == counter.OK {
			m.retrains[n] = sample.Values[i]
		} else {
			m.blind = true
		}
	}
	if i := sample.Layout.Index("PortXmitPkts"); sample.State(i) == counter.OK {
		m.packets, m.hasPackets = sample.Values[i], true
	}
	return m
}

func (m mark) hasEverRetrained() bool { return m.retrains != mark{}.retrains }

// mayHaveChanged reports whether the link can have changed since an earlier mark.
func (m mark) mayHaveChanged(earlier mark) bool {
	restarted := m.hasPackets && earlier.hasPackets && m.packets < earlier.packets
	return m.blind || earlier.blind || restarted || m.retrains != earlier.retrains
}

// marks has the latest mark of each port of one topology that has been read.
type marks map[*fabric.Port]mark

// marksOf gives the marks of a sweep.
func marksOf(sweep *reading.Sweep) marks {
	all := make(marks, len(sweep.Entries))
	for i := range sweep.Entries {
		m := markOf(&sweep.Entries[i])
		m.unverified = sweep.Rereads == 0
		all[sweep.Entries[i].Port] = m
	}
	return all
}

// advance takes the marks of a later sweep, and adds the ports that they put in doubt.
func (all marks) advance(sweep *reading.Sweep, doubted *doubts) {
	for i := range sweep.Entries {
		port, now := sweep.Entries[i].Port, markOf(&sweep.Entries[i])
		earlier, wasRead := all[port]
		switch {
		case !wasRead:
			now.unverified = true
		case now.mayHaveChanged(earlier):
			doubted.addCable(port)
		case earlier.unverified && earlier.hasEverRetrained():
			doubted.add(port.Link(), ownState)
		}
		all[port] = now
	}
}

// depth says how much is asked about a port.
type depth uint8

const (
	ownState depth = iota + 1 // its state and rate
	farEnd                    // also who is at the other end
)

// doubts lists the ports to ask about, each once.
type doubts struct {
	ports  []*fabric.Port
	depths map[*fabric.Port]depth
}

func (d *doubts) add(port *fabric.Port, wanted depth) {
	if d.depths == nil {
		d.depths = map[*fabric.Port]depth{}
	}
	if d.depths[port] == 0 {
		d.ports = append(d.ports, port)
	}
	d.depths[port] = max(d.depths[port], wanted)
}

func (d *doubts) addCable(port *fabric.Port) {
	d.add(port, farEnd)
	if port.Peer != nil {
		d.add(port.Peer, farEnd)
	}
}

// addUnsettled adds the ports whose next change no counter would show: those that have no working link yet.
func (d *doubts) addUnsettled(ports []*fabric.Port) {
	for _, port := range ports {
		isSettled := port.Number == 0 || port.State() == fabric.StateActive && port.Peer != nil
		if !isSettled {
			d.addCable(port)
		}
	}
}

// addRedundant adds the links that can be down while both their ends still answer. A port that is switched off counts
// no LinkDowned, so nothing else would show that.
func (d *doubts) addRedundant(ports []*fabric.Port) {
	hasOtherWay := func(end *fabric.Port) bool { return end.Node.Type == fabric.Switch || end.Planes() != nil }
	for _, port := range ports {
		if port.Peer == nil || d.depths[port.Peer] != 0 {
			continue // one end will do
		}
		if hasOtherWay(port) && hasOtherWay(port.Peer) {
			d.add(port, ownState)
		}
	}
}

// addSlice adds the links whose turn it is in a series of readings.
func (d *doubts) addSlice(ports []*fabric.Port, reread int) {
	for i := reread % slicesOfTopology; i < len(ports); i += slicesOfTopology {
		if ports[i].Link() == ports[i] {
			d.add(ports[i], farEnd)
		}
	}
}

// dispel asks about the ports in doubt, and reports whether all are as their topology has them.
func (l *Live) dispel(ctx context.Context, doubted *doubts) (bool, error) {
	for _, wanted := range []depth{farEnd, ownState} {
		ports := slices.DeleteFunc(slices.Clone(doubted.ports), func(p *fabric.Port) bool { return doubted.depths[p] != wanted })
		if len(ports) == 0 {
			continue
		}
		if holds, err := l.Verify(ctx, ports, wanted == farEnd); err != nil || !holds {
			return false, err
		}
	}
	return true, nil
}

// holds reports whether a topology still holds for a later sweep, given some other doubts. It advances the marks.
func (l *Live) holds(ctx context.Context, earlier marks, sweep *reading.Sweep, doubted *doubts) (bool, error) {
	l.noteRetrains(earlier, sweep)
	if sweep.Moved {
		return false, nil
	}
	earlier.advance(sweep, doubted)
	return l.dispel(ctx, doubted)
}

// noteRetrains lets a silent node whose link has retrained, as it does in a reboot, be asked before its turn.
func (l *Live) noteRetrains(earlier marks, sweep *reading.Sweep) {
	for i := range sweep.Entries {
		entry := &sweep.Entries[i]
		if entry.Port.Peer != nil || entry.Err != nil {
			continue
		}
		if before, wasRead := earlier[entry.Port]; wasRead && before.retrains != markOf(entry).retrains {
			l.silences.LinkChanged(entry.Port.Node.GUID, entry.Port.Number)
		}
	}
}

// mayHaveHealed reports whether it is time to look again for what discovery could read only in part.
func mayHaveHealed(f *fabric.Fabric, reread int, follow bool) bool {
	isDue := !follow || reread%slicesOfTopology == 0
	return isDue && slices.ContainsFunc(f.Problems, func(p fabric.Problem) bool { return p.Kind == "incomplete" })
}

func portsOf(sweep *reading.Sweep) []*fabric.Port {
	ports := make([]*fabric.Port, len(sweep.Entries))
	for i := range sweep.Entries {
		ports[i] = sweep.Entries[i].Port
	}
	return ports
}

// withErrors adds the set that marks come from.
func withErrors(options reading.SweepOptions) (_ reading.SweepOptions, err error) {
	if !options.Sets.Has(reading.Errors) {
		options.Sets, err = reading.Choose(append([]*reading.Set{reading.Errors}, options.Sets.Sets()...)...)
	}
	return options, err
}

// Again reads the ports of an earlier reading once more, patiently. It gives nil if their topology no longer holds.
func (l *Live) Again(ctx context.Context, earlier *reading.Reading, options reading.SweepOptions, follow bool) (*reading.Sweep, error) {
	options, err := withErrors(options)
	if err != nil {
		return nil, err
	}
	if follow {
		l.beginReading()
	}
	options.Patient = true
	ports, reread := portsOf(earlier.Sweep), earlier.Sweep.Rereads+1
	if mayHaveHealed(earlier.Fabric, reread, follow) {
		return nil, nil
	}

	var doubted doubts
	doubted.addUnsettled(ports)
	if follow {
		doubted.addSlice(ports, reread)
	} else {
		doubted.addRedundant(ports)
	}
	if !follow && len(ports) > fewPorts && earlier.Sweep.AskedSet(reading.Errors.Name) && !earlier.Sweep.IsStored() {
		options.Series = &reading.Series{Earlier: earlier.Sweep, Due: fabric.NoNodes}
	}
	return l.reread(ctx, earlier.Sweep, marksOf(earlier.Sweep), &doubted, options)
}

// reread sweeps an earlier sweep's ports, and gives nil if their topology no longer holds.
func (l *Live) reread(ctx context.Context, earlier *reading.Sweep, known marks, doubted *doubts, options reading.SweepOptions) (*reading.Sweep, error) {
	if earlier.Count() == 0 {
		return nil, nil
	}
	// A node that has newly fallen silent may have gone, and waiting patiently for it would only delay the discovery.
	ports, first := portsOf(earlier), options
	first.Patient = options.Patient && earlier.Count() < len(ports)
	sweep, err := l.sweep(ctx, ports, first)
	if err != nil {
		return nil, err
	}
	if holds, err := l.holds(ctx, known, sweep, doubted); !holds {
		return nil, err
	}

	if options.Patient && !first.Patient && sweep.Count() < len(ports) {
		if sweep, err = l.sweep(ctx, ports, options); err != nil || sweep.Moved {
			return nil, err
		}
	}
	sweep.Rereads = earlier.Rereads + 1
	return sweep, nil
}
