package pma

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// fewAgents is the size up to which a sweep confirms LIDs by directed route alone.
const fewAgents = 200

// schedule is one sweep's visits to agents. Only some are under way at a time, which keeps memory small.
type schedule struct {
	reader         *Reader
	sweep          *reading.Sweep
	list           *reading.SetList
	sums, patient  bool
	series         *reading.Series // may be nil
	plans          map[attr.Capabilities]*plan
	heardFrom      map[*fabric.Port]bool // the agents that answered something, among those with unread ports
	visits         []*visit
	idle           []*worker
	started, ended int
	held           bool // no visit may start yet
}

func (r *Reader) newSchedule(sweep *reading.Sweep, options reading.SweepOptions) *schedule {
	return &schedule{
		reader:    r,
		sweep:     sweep,
		list:      options.Sets,
		sums:      options.Sums,
		patient:   options.Patient,
		series:    options.Series,
		plans:     map[attr.Capabilities]*plan{},
		heardFrom: map[*fabric.Port]bool{},
	}
}

// planFor gives the one plan that all agents with these capabilities share.
func (s *schedule) planFor(caps attr.Capabilities) *plan {
	if s.plans[caps] == nil {
		s.plans[caps] = newPlan(s.list, caps)
	}
	return s.plans[caps]
}

func (s *schedule) add(agent *fabric.Port) *visit {
	v := &visit{schedule: s, agent: agent}
	s.visits = append(s.visits, v)
	return v
}

func (s *schedule) startMore() {
	most := 4 * s.reader.client.Config().PMAWindow
	for !s.held && s.started < len(s.visits) && s.started-s.ended < most {
		next := s.visits[s.started]
		s.started++
		next.start()
	}
}

func (s *schedule) endOne() {
	s.ended++
	s.startMore()
}

// tryRoutingByLID finds out whether SMPs can be routed by LID. XDR fabrics need not allow that, so there it does not ask.
func (s *schedule) tryRoutingByLID() {
	if slices.ContainsFunc(s.visits, func(v *visit) bool { return v.agent.Speed() == fabric.XDR }) {
		return
	}
	middle := s.visits[len(s.visits)/2].agent
	trial := new(mad.Request).Routed(middle.LID(), attr.NodeInfo.ID, 0)
	trial.Attempts = 1
	trial.Done = func(_ *mad.Packet, err error) { s.sweep.RoutesByLID = err == nil }
	s.reader.client.Submit(trial)
}

// interleave spreads the switches evenly among the adapters. Each visit ends with one SMP, so adapters alone would wait for
// that window, and switches alone would leave it empty.
func interleave(visits []*visit, ports int) []*visit {
	slices.SortStableFunc(visits, func(a, b *visit) int { return len(b.entries) - len(a.entries) })
	mixed := make([]*visit, 0, len(visits))
	largest, smallest := 0, len(visits)-1
	portsTaken := 0
	for largest <= smallest {
		var next *visit
		behindAverage := portsTaken*len(visits) <= ports*len(mixed)
		if behindAverage {
			next = visits[largest]
			largest++
		} else {
			next = visits[smallest]
			smallest--
		}
		mixed = append(mixed, next)
		portsTaken += len(next.entries)
	}
	return mixed
}

// Fill reads the attributes of every port of a new sweep. It fails only if the context ends or the transport breaks.
func (r *Reader) Fill(ctx context.Context, sweep *reading.Sweep, options reading.SweepOptions) error {
	if !options.Sets.NeedsAgent() {
		return nil
	}
	return r.newSchedule(sweep, options).run(ctx)
}

func (s *schedule) run(ctx context.Context) error {
	r, entries := s.reader, s.sweep.Entries
	var lids []uint16
	byAgent := map[*fabric.Port]*visit{}
	for i := range entries {
		p := entries[i].Port
		v := byAgent[p.Agent()]
		if v == nil {
			v = s.add(p.Agent())
			byAgent[v.agent] = v
			if mad.ValidLID(p.LID()) {
				lids = append(lids, p.LID())
			}
		}
		v.entries = append(v.entries, &entries[i])
	}
	if err := r.Levels.LearnLevels(ctx, lids); err != nil {
		return err
	}
	if len(s.visits) > fewAgents {
		s.tryRoutingByLID()
	}
	s.visits = interleave(s.visits, len(entries))
	s.startMore()
	if err := r.client.Run(ctx); err != nil {
		return err
	}
	failSharedLIDs(s.visits)
	return s.askAgain(ctx)
}

// DiscoverAndSweep reads each agent as soon as discovery has found it, since the two use different windows.
// The sweep covers every port that has counters, in the fabric's order.
func (r *Reader) DiscoverAndSweep(ctx context.Context, discovery fabric.Options, options reading.SweepOptions) (*fabric.Fabric, *reading.Sweep, error) {
	s := r.newSchedule(reading.NewSweep(nil, options.Sets, r.client.Now()), options)
	s.held = true
	// Whether another set applies to a port is known only once discovery has read that port.
	if onlyRequired(s.list) {
		discovery.Found = s.found
	}
	f, err := fabric.Discover(ctx, r.client, discovery)
	if err != nil {
		return nil, nil, err
	}
	ports := f.CountedPorts()
	if s.held {
		sweep := reading.NewSweep(ports, s.list, r.client.Now())
		return f, sweep, r.Fill(ctx, sweep, options)
	}

	failSharedLIDs(s.visits)
	read := make([]*reading.Entry, f.PortCount())
	for _, v := range s.visits {
		for _, e := range v.entries {
			read[e.Port.Index] = e
		}
	}
	s.sweep.Entries = make([]reading.Entry, len(ports))
	for i, p := range ports {
		s.sweep.Entries[i] = *read[p.Index]
	}
	return f, s.sweep, s.askAgain(ctx)
}

// onlyRequired reports whether ports are asked for nothing but errors and traffic, which every agent has for every port.
func onlyRequired(list *reading.SetList) bool {
	return !slices.ContainsFunc(list.Sets(), func(set *reading.Set) bool { return !set.Required })
}

// found takes an agent from discovery. The visits wait until the service levels have proved uniform.
func (s *schedule) found(agent *fabric.Port) {
	ports := slices.DeleteFunc(agent.Node.CountedPorts(), func(p *fabric.Port) bool { return p.Agent() != agent })
	entries := s.list.NewEntries(ports, time.Time{})
	v := s.add(agent)
	v.entries = make([]*reading.Entry, len(entries))
	for i := range entries {
		v.entries[i] = &entries[i]
	}
	switch len(s.visits) {
	case 1:
		s.reader.Levels.Uniform(func(uniform bool) {
			s.held = !uniform
			s.startMore()
		})
	case fewAgents:
		s.tryRoutingByLID()
	}
	s.startMore()
}

// failSharedLIDs withdraws the readings of agents that claim one LID.
func failSharedLIDs(visits []*visit) {
	owners := make(map[uint16]*visit, len(visits))
	for _, v := range visits {
		lid := v.agent.LID()
		if !v.confirmed || !mad.ValidLID(lid) {
			continue
		}
		if twin := v.agent.SharesLIDWith(); twin != nil {
			v.failSharedLID(twin)
		}
		other := owners[lid]
		if other == nil || other.agent.IsPlaneWith(v.agent) {
			owners[lid] = v
		} else if other.agent.Key() != v.agent.Key() || v.agent.Node.Duplicate {
			v.failSharedLID(other.agent)
			other.failSharedLID(v.agent)
		}
	}
}

func (v *visit) failSharedLID(twin *fabric.Port) {
	v.fail(fmt.Errorf("%w (LID %d, %v)", errDuplicateLID, v.agent.LID(), twin.Node))
}
