package pma

import (
	"context"
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// Entry is one port's part of a sweep: a sample, or the reason why there is none.
type Entry struct {
	Port   *fabric.Port
	Sample counter.Sample
	Caps   attr.Capabilities
	Err    error
}

// Sweep is one reading of many ports, or the difference between two.
type Sweep struct {
	Entries []Entry
	Sums    map[*fabric.Node]*counter.Sample // the switches' own all-port sums, if asked for
	Moved   bool                             // a LID was not where the topology had it
}

// SweepOptions adjust a sweep.
type SweepOptions struct {
	Groups Groups
	// Sums reads each switch's all-port sum first, and skips its external ports if that is zero.
	Sums bool
}

// NewSweep makes an empty entry for each port, with room for its values.
func NewSweep(ports []*fabric.Port) *Sweep {
	s := &Sweep{Entries: make([]Entry, len(ports))}
	values := make([]uint64, len(ports)*Width)
	for i, p := range ports {
		s.Entries[i] = Entry{Port: p, Sample: counter.Sample{Values: values[i*Width : (i+1)*Width : (i+1)*Width]}}
	}
	return s
}

// Sweep reads the best counters of every port. It fails only if the context ends or the transport breaks.
func (r *Reader) Sweep(ctx context.Context, ports []*fabric.Port, options SweepOptions) (*Sweep, error) {
	s := NewSweep(ports)
	var visits []*visit
	var lids []uint16
	byAgent := map[*fabric.Port]*visit{}
	for i, p := range ports {
		v := byAgent[p.Agent()]
		if v == nil {
			v = &visit{reader: r, sweep: s, options: options, agent: p.Agent()}
			byAgent[v.agent], visits = v, append(visits, v)
			if mad.ValidLID(p.LID()) {
				lids = append(lids, p.LID())
			}
		}
		v.entries = append(v.entries, &s.Entries[i])
	}
	if err := r.Levels.LearnLevels(ctx, lids); err != nil {
		return nil, err
	}
	shortcut, err := r.routesSMPs(ctx, ports, len(visits))
	if err != nil {
		return nil, err
	}
	// Switches take longest, so they start first. The rest start as others end, which keeps memory small.
	slices.SortStableFunc(visits, func(a, b *visit) int { return len(b.entries) - len(a.entries) })
	started := 0
	startNext := func() {
		if started < len(visits) {
			started++
			visits[started-1].start()
		}
	}
	for _, v := range visits {
		v.ended, v.shortcut = startNext, &shortcut
	}
	for range 4 * r.client.Config().PMAWindow {
		startNext()
	}
	if err := r.client.Run(ctx); err != nil {
		return nil, err
	}
	failSharedLIDs(visits)
	return s, nil
}

// routesSMPs reports whether a large sweep may confirm LIDs with SMPs that are routed by LID. XDR fabrics need not route them.
func (r *Reader) routesSMPs(ctx context.Context, ports []*fabric.Port, agents int) (bool, error) {
	const fewAgents = 200
	if agents <= fewAgents || slices.ContainsFunc(ports, func(p *fabric.Port) bool { return p.Speed() == fabric.XDR }) {
		return false, nil
	}
	trial := new(mad.Request).Routed(ports[len(ports)/2].LID(), attr.NodeInfo.ID, 0)
	trial.Attempts = 1
	_, failure, err := r.client.Do(ctx, trial)
	return failure == nil, err
}

// failSharedLIDs withdraws the readings of agents that claim one LID.
func failSharedLIDs(visits []*visit) {
	owners := make(map[uint16]*visit, len(visits))
	for _, v := range visits {
		if !v.confirmed || !mad.ValidLID(v.agent.LID()) {
			continue
		}
		if twin := v.agent.SharesLIDWith(); twin != nil {
			v.fail(fmt.Errorf("%w (LID %d, %v)", ErrDuplicateLID, v.agent.LID(), twin.Node))
		}
		if other := owners[v.agent.LID()]; other == nil {
			owners[v.agent.LID()] = v
		} else if other.agent.Key() != v.agent.Key() || v.agent.Node.Duplicate {
			v.fail(fmt.Errorf("%w (LID %d, %v)", ErrDuplicateLID, v.agent.LID(), other.agent.Node))
			other.fail(fmt.Errorf("%w (LID %d, %v)", ErrDuplicateLID, v.agent.LID(), v.agent.Node))
		}
	}
}

// ErrUnpaired marks a port that is in only one of two sweeps.
var ErrUnpaired = fmt.Errorf("it is in only one of the two readings")

// Since gives the deltas from an earlier sweep, matching ports by GUID and number. Ports that only the earlier one has come last.
func (s *Sweep) Since(before *Sweep) (*Sweep, error) {
	ports := make([]*fabric.Port, len(s.Entries))
	for i := range s.Entries {
		ports[i] = s.Entries[i].Port
	}
	earlier := make(map[fabric.Key]int, len(before.Entries))
	for i := range before.Entries {
		earlier[before.Entries[i].Port.Key()] = i
	}
	deltas, paired := NewSweep(ports), make([]bool, len(before.Entries))
	for i := range s.Entries {
		now, delta := &s.Entries[i], &deltas.Entries[i]
		j, found := earlier[now.Port.Key()]
		if found {
			paired[j] = true
		}
		switch delta.Caps = now.Caps; {
		case now.Err != nil:
			delta.Err = now.Err
		case !found:
			delta.Err = ErrUnpaired
		case before.Entries[j].Err != nil:
			delta.Err = before.Entries[j].Err
		default:
			var err error
			if delta.Sample, err = now.Sample.Since(&before.Entries[j].Sample, delta.Sample.Values); err != nil {
				return nil, err
			}
		}
	}
	for j, e := range before.Entries {
		if !paired[j] && earlier[e.Port.Key()] == j {
			deltas.Entries = append(deltas.Entries, Entry{Port: e.Port, Err: ErrUnpaired})
		}
	}
	return deltas, nil
}
