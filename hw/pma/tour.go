package pma

import (
	"context"
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// fewAgents is the size up to which a sweep confirms LIDs by directed route alone.
const fewAgents = 200

// tour is one sweep's visits. Only some are under way at a time, which keeps memory small.
type tour struct {
	reader         *Reader
	sweep          *Sweep
	options        SweepOptions
	visits         []*visit
	idle           []*worker
	started, ended int
	shortcut       bool // see fabric.Proof
	held           bool // no visit may start yet
}

func (t *tour) add(agent *fabric.Port) *visit {
	t.visits = append(t.visits, &visit{tour: t, agent: agent})
	return t.visits[len(t.visits)-1]
}

func (t *tour) startMore() {
	for !t.held && t.started < len(t.visits) && t.started-t.ended < 4*t.reader.client.Config().PMAWindow {
		t.started++
		t.visits[t.started-1].start()
	}
}

func (t *tour) endOne() {
	t.ended++
	t.startMore()
}

// tryShortcut finds out whether SMPs can be routed by LID. XDR fabrics need not allow that, so there it does not ask.
func (t *tour) tryShortcut() {
	if slices.ContainsFunc(t.visits, func(v *visit) bool { return v.agent.Speed() == fabric.XDR }) {
		return
	}
	trial := new(mad.Request).Routed(t.visits[len(t.visits)/2].agent.LID(), attr.NodeInfo.ID, 0)
	trial.Attempts, trial.Done = 1, func(_ *mad.Packet, err error) { t.shortcut = err == nil }
	t.reader.client.Submit(trial)
}

// interleave spreads the switches evenly among the adapters. Each visit ends with one SMP, so adapters alone would wait for
// that window, and switches alone would leave it empty.
func interleave(visits []*visit, ports int) []*visit {
	slices.SortStableFunc(visits, func(a, b *visit) int { return len(b.entries) - len(a.entries) })
	mixed, taken := make([]*visit, 0, len(visits)), 0
	for rest := visits; len(rest) > 0; taken += len(mixed[len(mixed)-1].entries) {
		if taken*len(visits) <= ports*len(mixed) {
			mixed, rest = append(mixed, rest[0]), rest[1:]
		} else {
			mixed, rest = append(mixed, rest[len(rest)-1]), rest[:len(rest)-1]
		}
	}
	return mixed
}

// Sweep reads the best counters of every port. It fails only if the context ends or the transport breaks.
func (r *Reader) Sweep(ctx context.Context, ports []*fabric.Port, options SweepOptions) (*Sweep, error) {
	t := &tour{reader: r, sweep: newSweep(ports), options: options}
	var lids []uint16
	var v *visit
	byAgent := map[*fabric.Port]*visit{}
	for i, p := range ports {
		if v == nil || v.agent != p.Agent() {
			v = byAgent[p.Agent()]
		}
		if v == nil {
			v = t.add(p.Agent())
			if byAgent[v.agent] = v; mad.ValidLID(p.LID()) {
				lids = append(lids, p.LID())
			}
		}
		v.entries = append(v.entries, &t.sweep.Entries[i])
	}
	if err := r.Levels.LearnLevels(ctx, lids); err != nil {
		return nil, err
	}
	if len(t.visits) > fewAgents {
		t.tryShortcut()
	}
	t.visits = interleave(t.visits, len(ports))
	t.startMore()
	if err := r.client.Run(ctx); err != nil {
		return nil, err
	}
	failSharedLIDs(t.visits)
	return t.sweep, nil
}

// DiscoverAndSweep reads each agent as soon as discovery has found it, since the two use different windows.
// The sweep covers every port that has counters, in the fabric's order.
func (r *Reader) DiscoverAndSweep(ctx context.Context, discovery fabric.Options, options SweepOptions) (*fabric.Fabric, *Sweep, error) {
	t := &tour{reader: r, sweep: &Sweep{}, options: options, held: true}
	// Service levels that differ, and FEC modes, can be looked up only once the ports are known.
	if options.Groups&FEC == 0 {
		discovery.Found = t.found
	}
	f, err := fabric.Discover(ctx, r.client, discovery)
	if err != nil {
		return nil, nil, err
	}
	ports := make([]*fabric.Port, 0, f.PortCount())
	for _, n := range f.Nodes {
		ports = append(ports, n.CountedPorts()...)
	}
	if t.held {
		sweep, err := r.Sweep(ctx, ports, options)
		return f, sweep, err
	}
	failSharedLIDs(t.visits)
	read := make([]*Entry, f.PortCount())
	for _, v := range t.visits {
		for _, e := range v.entries {
			read[e.Port.Index] = e
		}
	}
	t.sweep.Entries = make([]Entry, len(ports))
	for i, p := range ports {
		t.sweep.Entries[i] = *read[p.Index]
	}
	return f, t.sweep, nil
}

// found takes an agent from discovery. The visits wait until the service levels have proved uniform.
func (t *tour) found(agent *fabric.Port) {
	v, part := t.add(agent), newSweep(slices.DeleteFunc(agent.Node.CountedPorts(), func(p *fabric.Port) bool { return p.Agent() != agent }))
	v.entries = make([]*Entry, len(part.Entries))
	for i := range part.Entries {
		v.entries[i] = &part.Entries[i]
	}
	switch len(t.visits) {
	case 1:
		t.reader.Levels.Uniform(func(uniform bool) {
			t.held = !uniform
			t.startMore()
		})
	case fewAgents:
		t.tryShortcut()
	}
	t.startMore()
}

// failSharedLIDs withdraws the readings of agents that claim one LID.
func failSharedLIDs(visits []*visit) {
	owners := make(map[uint16]*visit, len(visits))
	for _, v := range visits {
		if !v.confirmed || !mad.ValidLID(v.agent.LID()) {
			continue
		}
		if twin := v.agent.SharesLIDWith(); twin != nil {
			v.fail(fmt.Errorf("%w (LID %d, %v)", errDuplicateLID, v.agent.LID(), twin.Node))
		}
		if other := owners[v.agent.LID()]; other == nil {
			owners[v.agent.LID()] = v
		} else if other.agent.Key() != v.agent.Key() || v.agent.Node.Duplicate {
			v.fail(fmt.Errorf("%w (LID %d, %v)", errDuplicateLID, v.agent.LID(), other.agent.Node))
			other.fail(fmt.Errorf("%w (LID %d, %v)", errDuplicateLID, v.agent.LID(), v.agent.Node))
		}
	}
}
