package nvidia

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	hasAnswered bool                   // some node has given a register
	refusal     error                  // why the fabric is being left alone
	refusedAt   time.Time
}

// memory is what is known of one agent. It holds until the node restarts.
type memory struct {
	ports    int
	uptime   uint64
	silence  error
	silentAt time.Time

	locals  map[uint8]uint16 // the chip's own number of each port that has been found
	scanned uint16           // the last of those numbers that has been looked at
	lanes   map[place]*laneMap
	modules map[place]keptModule
}

type keptModule struct {
	values *reading.Values
	read   time.Time
}

func newMemory(n *fabric.Node) *memory {
	return &memory{ports: n.NumPorts(), locals: map[uint8]uint16{}, lanes: map[place]*laneMap{}, modules: map[place]keptModule{}}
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
	sets    []*reading.Set

	visits         []*visit
	started, ended int
	stops          map[*visit]func() // of the visits that are waiting for a reply
	open           bool              // the scouts have succeeded, so every visit may start
}

// Fill reads some PHY sets of a sweep's ports. It fails only if the context ends or the transport breaks.
func (r *Reader) Fill(ctx context.Context, client *mad.Client, levels mad.Levels, sweep *reading.Sweep, sets []*reading.Set, options reading.SweepOptions) error {
	if r.refusal != nil && client.Now().Sub(r.refusedAt) < fabricRest {
		sweep.NoPHY = r.refusal
		return nil
	}
	s := &round{Reader: r, client: client, levels: levels, options: options, sets: sets, open: r.hasAnswered}
	s.stops = map[*visit]func(){}
	defer s.abandon()
	if err := levels.LearnLevels(ctx, s.plan(sweep)); err != nil {
		return err
	}
	s.startMore()
	if err := client.Run(ctx); err != nil {
		return err
	}
	if s.open {
		return nil
	}

	first := s.visits[:s.started]
	if sweep.NoPHY = refusalOf(first); sweep.NoPHY != nil {
		// A few nodes, as of one job, say little about the others.
		if len(first) > scouts/2 {
			r.refusal, r.refusedAt = sweep.NoPHY, client.Now()
		}
		return nil
	}
	s.proceed()
	return client.Run(ctx)
}

// abandon ends the visits that a stopped sweep has left waiting.
func (s *round) abandon() {
	for _, stop := range s.stops {
		stop()
	}
}

// plan makes a visit for each agent that may have registers, and gives their LIDs.
func (s *round) plan(sweep *reading.Sweep) (lids []uint16) {
	byAgent := map[*fabric.Port]*visit{}
	for i := range sweep.Entries {
		e := &sweep.Entries[i]
		agent := e.Port.Agent()
		if e.Err != nil || agent.Node.VendorID != vendorID || agent.Node.IsAggregator() {
			continue
		}
		if byAgent[agent] == nil {
			byAgent[agent] = &visit{round: s, agent: agent}
			s.visits = append(s.visits, byAgent[agent])
			if mad.ValidLID(agent.LID()) {
				lids = append(lids, agent.LID())
			}
		}
		byAgent[agent].entries = append(byAgent[agent].entries, e)
	}
	s.order()
	return lids
}

// order starts with a few nodes of each model, as scouts, and goes on with those that take longest.
func (s *round) order() {
	seen := map[uint16]int{}
	for _, v := range s.visits {
		v.rank = min(seen[v.agent.Node.DeviceID], scouts/2)
		seen[v.agent.Node.DeviceID]++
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

// refusalOf says why the fabric should be left alone, or gives nil if the scouts met only nodes without registers.
func refusalOf(first []*visit) error {
	for _, v := range first {
		if errors.Is(v.trouble, mad.ErrLost) {
			return fmt.Errorf("%w to a request for PHY data, so none is read: if the subnet manager sets VS keys, "+
				"name its file with --vs-keys", mad.ErrLost)
		}
	}
	for _, v := range first {
		if _, refused := errors.AsType[mad.Status](v.trouble); refused {
			return fmt.Errorf("the first nodes that were asked for PHY data refuse, so none is read: %w", v.trouble)
		}
	}
	return nil
}
