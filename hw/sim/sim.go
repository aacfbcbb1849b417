// Package sim is a simulated subnet that answers MAD bytes, with traffic and faults that unfold over time.
package sim

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// ErrNoCounters is the answer of a saved topology to every PMA query.
var ErrNoCounters error = noCounters{}

type noCounters struct{}

func (noCounters) Kind() string { return "no-counters" }

func (noCounters) Error() string {
	return "a saved topology has no counters: use a live fabric, a snapshot, or a scenario that loads this file"
}

// Model is how a node's performance agent behaves.
type Model struct {
	Caps attr.Capabilities
	// Basic agents have only PortCounters and PortCountersExtended.
	Basic bool
	// Redirects is how many times the agent redirects each query before it answers.
	Redirects int
	// DeadWideErrors leaves the 64-bit error counters at 0, as some real adapters do. Waits are still counted there.
	DeadWideErrors bool
	// Chosen means that a scenario has said whether they are, so that growing old does not.
	Chosen bool
	// Wraps makes the 32-bit traffic counters come round to zero, instead of sticking.
	Wraps bool
	// Step is how often the counters move, if not all the time.
	Step time.Duration
	// Delay is how long the agent takes for each answer, beside the wire's latency.
	Delay time.Duration
	// FECMode is the code that PortInfoExtended names, if not plain Reed-Solomon.
	FECMode uint8
	// ZeroPortSelect answers with PortSelect 0, as mlx5's driver does.
	ZeroPortSelect bool
}

// shown gives a count as the agent shows it, before it sticks.
func (m Model) shown(f *attr.Field, count uint64) uint64 {
	if quantity := views[f].quantity; m.Wraps && f.Bits == 32 && quantity >= xmitData && quantity <= rcvPackets {
		return count & f.Max()
	}
	return count
}

// counts reports whether the agent keeps a counter up to date.
func (m Model) counts(f *attr.Field) bool {
	dead := m.DeadWideErrors && f.Needs.Has(attr.ExtendedErrors) && !f.Needs.Has(attr.XmitWait)
	return m.Caps.Has(f.Needs) && !dead
}

// defaultModel is a recent device's agent.
var defaultModel = Model{Caps: attr.AllPortSelect | attr.ExtendedAll | attr.XmitWait | attr.QP1Dropped | attr.ExtendedErrors}

type nodeState struct {
	Model
	silentPMA, silentSMP int // the faults that silence it
	phy                  PHYModel
	mishandled           map[attributeKey]mad.Status
}

type event struct {
	at time.Duration
	do func()
}

// Sim is one simulated subnet. One goroutine uses it at a time.
type Sim struct {
	Fabric *fabric.Fabric
	Wire   Wire
	Vendor VendorCounts

	clock  mad.Clock
	start  time.Time
	now    time.Duration // since start, as of the last advance
	random *rand.Rand
	events []event
	nodes  map[*fabric.Node]*nodeState
	named  map[string]*fabric.Node
	ports  []*portState
	origin *fabric.Port // where clients attach, if the fabric does not say
	replay *replay
	bare   bool // a saved topology, to which nothing may be added

	salt           uint64  // makes what is drawn for each port depend on the seed
	spreadStart    float64 // where the ports' places in the spread of bit error rates start
	worstLinks     bool
	lastLID        uint16
	managerStopped int
	managers       managers
	planted        []*planted
	reach          map[*fabric.Port]map[uint16]*fabric.Port // by origin; nil after a change
	traffic
	host        host
	sources     []*source
	byName      map[string][]*fabric.Node
	indexed     int // how many of the nodes are in byName
	routing     *routing
	misroutes   map[tableEntry]uint8
	staleTables bool
	staleRoutes bool
	staleRates  bool
	warmth      float64 // degrees that the weather adds now
}

// New makes an empty subnet for a scenario to fill.
func New(clock mad.Clock) *Sim {
	s := &Sim{Fabric: &fabric.Fabric{}, clock: clock, start: clock.Now(), nodes: map[*fabric.Node]*nodeState{}, named: map[string]*fabric.Node{}}
	s.Seed(1)
	return s
}

// FromTopology replays a saved topology as it is: it has no counters and no subnet manager.
func FromTopology(clock mad.Clock, f *fabric.Fabric) *Sim {
	s := New(clock)
	s.Fabric, s.bare, s.managerStopped = f, true, 1
	return s
}

// Seed restarts the random choices.
func (s *Sim) Seed(seed uint64) {
	s.random = rand.New(rand.NewPCG(seed, 0x1b7a11))
	forPorts := rand.New(rand.NewPCG(seed, 0xbe4))
	s.spreadStart = forPorts.Float64()
	s.salt = forPorts.Uint64()
}

// FollowJump keeps the scenario's own time where it is, after the clock has been set forward or back.
func (s *Sim) FollowJump(by time.Duration) { s.start = s.start.Add(by) }

// Elapsed gives the time since the scenario began.
func (s *Sim) Elapsed() time.Duration { return s.clock.Now().Sub(s.start) }

// Change alters the subnet, and gives the function that undoes it, or nil.
type Change func() (undo func())

// Schedule makes a change after a delay, and undoes it after lasting, unless that is 0.
func (s *Sim) Schedule(delay, lasting time.Duration, change Change) {
	at := s.now + delay
	s.at(at, func() {
		if undo := change(); undo != nil && lasting > 0 {
			s.at(at+lasting, undo)
		}
	})
}

func (s *Sim) at(at time.Duration, do func()) {
	i, _ := slices.BinarySearchFunc(s.events, at, func(e event, at time.Duration) int {
		if e.at <= at {
			return -1
		}
		return 1
	})
	s.events = slices.Insert(s.events, i, event{at, do})
}

// Begin makes the present moment the scenario's time 0, however long it took to build.
func (s *Sim) Begin() {
	s.start = s.clock.Now().Add(-s.now)
}

// Advance brings the subnet up to the clock.
func (s *Sim) Advance() {
	until := s.Elapsed()
	for len(s.events) > 0 && s.events[0].at <= until {
		e := s.events[0]
		if s.events = s.events[1:]; e.at > s.now {
			s.refresh()
			s.now = e.at
		}
		e.do()
	}
	s.refresh()
	s.now = until
}

func (s *Sim) node(n *fabric.Node) *nodeState {
	state := s.nodes[n]
	if state == nil {
		state = &nodeState{Model: defaultModel}
		if n.Type != fabric.Switch {
			state.Caps &^= attr.AllPortSelect
		}
		s.nodes[n] = state
	}
	return state
}

// Model gives a node's agent, to read or change.
func (s *Sim) Model(n *fabric.Node) *Model { return &s.node(n).Model }

// Origin gives the port that clients attach to: the one that a saved topology names, or else the first adapter's.
func (s *Sim) Origin() *fabric.Port {
	if s.Fabric.Origin != nil || len(s.Fabric.Nodes) == 0 {
		return s.Fabric.Origin
	}
	if s.origin != nil {
		return s.origin
	}
	for _, n := range s.Fabric.Nodes {
		if entry := n.Entry(); n.Type == fabric.CA && entry != nil && entry.Peer != nil {
			s.origin = entry
			return entry
		}
	}
	if entry := s.Fabric.Nodes[0].Entry(); entry != nil {
		return entry.Agent()
	}
	return nil
}

// Local describes a port to the client that is attached there.
func (s *Sim) Local(origin *fabric.Port) mad.LocalPort {
	local := mad.LocalPort{Device: "mlx5_0", Number: origin.Number, LID: origin.LID(), GID: gid(origin)}
	for _, plane := range origin.Planes() {
		local.Planes += string([]byte{plane.Number})
	}
	if !s.bare && s.replay == nil {
		local.SMLID = s.masterPort().LID()
	}
	return local
}

// rewired notes that cables, states or LIDs have changed.
func (s *Sim) rewired() { s.reach, s.staleTables, s.staleRoutes, s.staleRates = nil, true, true, true }

// forwards reports whether LID-routed packets cross p's cable.
func forwards(p *fabric.Port) bool {
	return p != nil && p.Peer != nil && p.State() == fabric.StateActive
}

// owner gives the agent that a LID reaches from origin, or nil.
func (s *Sim) owner(origin *fabric.Port, lid uint16) *fabric.Port {
	if s.reach[origin] != nil {
		return s.reach[origin][lid]
	}
	owners, seen := map[uint16]*fabric.Port{}, map[*fabric.Port]bool{origin.Agent(): true}
	for queue := []*fabric.Port{origin.Agent()}; len(queue) > 0; queue = queue[1:] {
		agent := queue[0]
		for offset := range uint16(1) << agent.LMC() {
			if lid := agent.LID() + offset; mad.ValidLID(agent.LID()) && owners[lid] == nil {
				owners[lid] = agent
			}
		}
		for _, exit := range agent.Node.Ports {
			// A snapshot's ports did answer, whatever state the links between them were in.
			open := forwards(exit) || s.replay != nil && exit != nil && exit.Peer != nil
			if open && (agent.Node.Type == fabric.Switch || agent == origin && origin.SendsThrough(exit)) && !seen[exit.Peer.Agent()] {
				seen[exit.Peer.Agent()] = true
				queue = append(queue, exit.Peer.Agent())
			}
		}
	}
	if s.reach == nil {
		s.reach = map[*fabric.Port]map[uint16]*fabric.Port{}
	}
	s.reach[origin] = owners
	return owners[lid]
}
