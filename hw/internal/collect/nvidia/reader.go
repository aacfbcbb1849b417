package nvidia

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

const (
	vendorID = 0x0002c9

	// scouts is how many nodes are asked first, to learn whether the fabric answers at all.
	scouts = 8
	// A scout's attempts together stay below 2 s.
	scoutTimeout  = 500 * time.Millisecond
	scoutAttempts = 3

	// How long a silent node, and a fabric that does not answer, are left alone.
	nodeRest   = time.Minute
	fabricRest = 10 * time.Minute
)

// Reader remembers what is slow to learn about each node. It outlives the clients that it is used with.
type Reader struct {
	keys     map[uint64]uint64 // VS keys, by port GUID
	keysRead time.Time

	nodes       map[fabric.Key]*memory // by agent
	laneMaps    map[string]*laneMap
	hasAnswered bool      // some node has given a register
	restUntil   time.Time // the fabric is left alone until then
	restCause   error     // nil if only old chips were asked, so that only those are left alone
}

// memory is what is known of one agent. It holds until the node restarts.
type memory struct {
	ports       int
	uptime      uint64
	withheld    error     // why it did not answer when it was last asked
	silentUntil time.Time // it is left alone until then

	locals   map[uint8]uint16 // the chip's own number of each port that has been found
	scanned  uint16           // the last of those numbers that has been looked at
	rescanAt time.Time        // when to look again, if the switch has refused them all
	lanes    map[place]*laneMap
	modules  map[place]keptModule
	labels   map[place]string
}

type keptModule struct {
	values *reading.Values
	read   time.Time
}

func newMemory(n *fabric.Node) *memory {
	return &memory{ports: n.NumPorts(), locals: map[uint8]uint16{}, lanes: map[place]*laneMap{}, modules: map[place]keptModule{},
		labels: map[place]string{}}
}

func (r *Reader) memoryOf(agent *fabric.Port) *memory {
	if r.nodes == nil {
		r.nodes = map[fabric.Key]*memory{}
	}
	if known := r.nodes[agent.Key()]; known == nil || known.ports != agent.Node.NumPorts() {
		r.nodes[agent.Key()] = newMemory(agent.Node)
	}
	return r.nodes[agent.Key()]
}

// round is one sweep's visits.
type round struct {
	*Reader
	client  *mad.Client
	levels  mad.Levels
	options reading.SweepOptions
	sweep   *reading.Sweep
	sets    []*reading.Set // of ports
	rowSets []*reading.Set // of switches

	isCarried []bool // by entry; nil outside a series

	visits         []*visit
	started, ended int
	stops          map[*visit]func() // of the visits that are waiting for a reply
	open           bool              // the scouts have succeeded, so every visit may start
}

// Fill reads some sets of a sweep's ports and switches. It fails only if the context ends or the transport breaks.
func (r *Reader) Fill(ctx context.Context, client *mad.Client, levels mad.Levels, sweep *reading.Sweep, sets []*reading.Set, options reading.SweepOptions) error {
	s := &round{Reader: r, client: client, levels: levels, options: options, sweep: sweep, open: r.hasAnswered}
	for _, set := range sets {
		if set.Of == reading.Ports {
			s.sets = append(s.sets, set)
		} else if !options.NoHardware {
			s.rowSets = append(s.rowSets, set)
		}
	}
	s.stops = map[*visit]func(){}
	defer s.abandon()
	s.carry()
	s.plan(sweep)
	if client.Now().Before(r.restUntil) {
		s.rest()
	}
	if err := levels.LearnLevels(ctx, s.lids()); err != nil {
		return err
	}
	s.startMore()
	if err := client.Run(ctx); err != nil {
		return err
	}
	if s.open {
		return nil
	}

	if first := s.visits[:s.started]; noneAnswers(first) {
		cause := causeOf(first)
		// A few nodes, as of one job, say little about the others.
		if len(first) > scouts/2 {
			r.restUntil, r.restCause = client.Now().Add(fabricRest), cause
		}
		for _, v := range first {
			v.store()
		}
		for _, v := range s.visits[s.started:] {
			v.skip(cause)
		}
		return nil
	}
	s.proceed()
	return client.Run(ctx)
}

// rest settles the visits to a fabric that is being left alone, without a request.
func (s *round) rest() {
	if s.restCause == nil {
		s.visits = slices.DeleteFunc(s.visits, func(v *visit) bool { return !mustAnswer(v.agent.Node) })
		return
	}
	for _, v := range s.visits {
		v.skip(s.restCause)
	}
	s.visits = nil
}

// abandon ends the visits that a stopped sweep has left waiting.
func (s *round) abandon() {
	for _, stop := range s.stops {
		stop()
	}
}

// plan makes a visit for each agent that may have registers.
func (s *round) plan(sweep *reading.Sweep) {
	byAgent := map[*fabric.Port]*visit{}
	visitTo := func(agent *fabric.Port) *visit {
		if byAgent[agent] == nil {
			byAgent[agent] = &visit{round: s, agent: agent}
			s.visits = append(s.visits, byAgent[agent])
		}
		return byAgent[agent]
	}

	for i := range sweep.Entries {
		if e := &sweep.Entries[i]; e.Err == nil && mayHaveRegisters(e.Port.Node) && s.needsVisit(e) {
			v := visitTo(e.Port.Agent())
			v.entries = append(v.entries, e)
		}
	}
	for _, n := range sweep.Nodes {
		if len(s.rowSets) > 0 && n.Type == fabric.Switch && mayHaveRegisters(n) {
			visitTo(n.Ports[0])
		}
	}
	s.order()
}

func mayHaveRegisters(n *fabric.Node) bool { return n.VendorID == vendorID && !n.IsAggregator() }

func (s *round) lids() (lids []uint16) {
	for _, v := range s.visits {
		if mad.ValidLID(v.agent.LID()) {
			lids = append(lids, v.agent.LID())
		}
	}
	return lids
}

// order starts with a few nodes of each model, as scouts, and goes on with those that take longest.
func (s *round) order() {
	seen := map[uint16]int{}
	for _, v := range s.visits {
		v.rank = min(seen[v.agent.Node.DeviceID], scouts/2)
		seen[v.agent.Node.DeviceID]++
		if !mustAnswer(v.agent.Node) {
			v.rank += scouts // its silence says nothing about the newer chips
		}
	}
	slices.SortStableFunc(s.visits, func(a, b *visit) int {
		return cmp.Or(a.rank-b.rank, len(b.entries)-len(a.entries))
	})
}

func (s *round) startMore() {
	for s.started < len(s.visits) && s.started-s.ended < s.client.Config().PMAWindow && (s.open || s.started < scouts) {
		s.started++
		s.visits[s.started-1].start()
	}
}

// proceed lets every visit start, and stores what the scouts that have ended were holding back.
func (s *round) proceed() {
	if s.open {
		return
	}
	s.open = true
	for _, v := range s.visits[:s.started] {
		if v.ended {
			v.store()
		}
	}
	s.startMore()
}

// noneAnswers reports whether the scouts met only silence and refusal. A node with old firmware does answer.
func noneAnswers(first []*visit) bool {
	answered := func(v *visit) bool { return v.greeted }
	withheld := func(v *visit) bool { return v.memory.withheld != nil }
	return !slices.ContainsFunc(first, answered) && slices.ContainsFunc(first, withheld)
}

// causeOf says why the scouts that should have answered did not, or gives nil if they were all too old.
func causeOf(first []*visit) error {
	for _, v := range first {
		if mustAnswer(v.agent.Node) && v.memory.withheld != nil {
			return v.memory.withheld
		}
	}
	return nil
}
