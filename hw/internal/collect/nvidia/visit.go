package nvidia

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// visit is a sweep's work at one agent. It runs as a coroutine that waits for each reply, so a node never has two
// requests at once.
type visit struct {
	*round
	agent   *fabric.Port
	entries []*reading.Entry
	rank    int

	memory  *memory
	info    generalInfo
	results []result
	greeted bool  // it has answered GeneralInfo
	silence error // once set, nothing more is asked
	ended   bool

	request mad.Request
	wait    func(struct{}) bool
	reply   *mad.Packet
	failure error
}

// result is one set of one port, or one row of the node: its values, or why there are none.
type result struct {
	entry  *reading.Entry // nil for a row
	part   string
	set    *reading.Set
	values *reading.Values
	err    error
	time   time.Time
}

var errAbandoned = errors.New("the sweep was stopped")

func (v *visit) start() {
	resume, stop := iter.Pull(func(wait func(struct{}) bool) {
		v.wait = wait
		v.readAll(v.greet())
	})
	v.stops[v] = stop
	proceed := func() {
		if _, waiting := resume(); !waiting {
			delete(v.stops, v)
			v.confirm()
		}
	}
	v.request.Done = func(reply *mad.Packet, err error) {
		v.reply, v.failure = reply, err
		if err == nil && reply.Message.Attribute() == attributeRegister {
			v.hasAnswered = true
			v.proceed()
		}
		proceed()
	}
	proceed()
}

func (v *visit) target() agent {
	lid := v.agent.LID()
	return agent{address: mad.Address{LID: lid, SL: v.levels.Level(lid), GUID: v.agent.GUID}, key: v.keys[v.agent.GUID]}
}

// exchange sends the prepared request, and gives its reply, which is valid until the next.
func (v *visit) exchange() (*mad.Message, error) {
	if v.silence != nil {
		return nil, v.silence
	}
	v.request.Attempts, v.request.Patience = 0, 0
	if config := v.client.Config(); !v.open {
		v.request.Attempts, v.request.Patience = min(config.Attempts, scoutAttempts), min(config.Timeout, scoutTimeout)
	}
	v.client.Submit(&v.request)
	if !v.wait(struct{}{}) {
		v.silence = errAbandoned
		return nil, v.silence
	}
	if v.failure == nil {
		return &v.reply.Message, nil
	}

	if _, isStatus := errors.AsType[mad.Status](v.failure); isStatus {
		return nil, v.failure
	}
	// Whatever a wrong key or an overloaded agent does to one request, it does to the next.
	v.silence = fmt.Errorf("%w, for the PHY data at LID %d", v.failure, v.agent.LID())
	if errors.Is(v.failure, mad.ErrLost) {
		v.silence = errSilent
		v.memory.withheld, v.memory.silentUntil = errSilent, v.client.Now().Add(nodeRest)
	}
	return nil, v.silence
}

// get reads one page of a register.
func (v *visit) get(p *page, at place) ([]byte, error) {
	v.target().askPage(&v.request, p, at)
	reply, err := v.exchange()
	if err == nil {
		err = p.check(reply[registerAt:], at)
	}
	switch {
	case err == nil:
		return reply[registerAt:], nil
	case v.silence != nil:
		return nil, err
	case p.isAnnounced && mad.Unsupported(err):
		return nil, errRefused
	}
	return nil, fmt.Errorf("%s: %w", p.name, err)
}

// greet reads GeneralInfo, which says whether the node has registers and whether it has restarted.
func (v *visit) greet() error {
	v.memory = v.memoryOf(v.agent)
	switch {
	case !mad.ValidLID(v.agent.LID()):
		return errors.New("it has no LID: is a subnet manager running?")
	case v.agent.SharesLIDWith() != nil:
		return errors.New("another port has the same LID, so their data cannot be told apart")
	case v.client.Now().Before(v.memory.silentUntil):
		return errSilent
	}

	v.target().askGeneralInfo(&v.request)
	reply, err := v.exchange()
	if _, refused := errors.AsType[mad.Status](err); refused {
		v.memory.withheld = errRefused
		return errRefused
	}
	if err != nil {
		return err
	}
	v.greeted, v.memory.withheld = true, nil
	if reply.AllOnes() {
		return garbled("GeneralInfo: its reply is all ones")
	}
	v.info = decodeGeneralInfo(reply[generalInfoAt:])
	if v.info.uptime < v.memory.uptime {
		*v.memory = *newMemory(v.agent.Node)
	}
	v.memory.uptime = v.info.uptime
	return nil
}

// skip ends a visit that is not made, because the fabric gives no answers.
func (v *visit) skip(cause error) {
	if cause = cmp.Or(v.memoryOf(v.agent).withheld, cause); cause != nil {
		v.readAll(cause)
		v.store()
	}
}

// readAll reads every set, unless the greeting has failed.
func (v *visit) readAll(greeting error) {
	if reading.KindOf(greeting) == reading.NoPHY && !mustAnswer(v.agent.Node) {
		return
	}
	for _, set := range v.sets {
		var shared *result // of a set that describes the node
		for _, e := range v.entries {
			r := result{entry: e, set: set, err: greeting}
			switch {
			case !appliesTo(set, e.Port), v.hasCarried(e, set):
				continue
			case greeting != nil:
			case shared != nil:
				r.values, r.err = shared.values, shared.err
			case describesNode(set):
				r.values, r.err = v.readNode(set)
				shared = &r
			default:
				r.values, r.err = v.readPort(set, e.Port)
			}
			r.time = v.client.Now()
			v.results = append(v.results, r)
		}
	}
	if v.agent.Node.Type == fabric.Switch {
		v.readHardware(greeting)
	}
}

// confirm checks that the LID was this agent's all along, since a reply does not say who sent it.
func (v *visit) confirm() {
	if !slices.ContainsFunc(v.results, func(r result) bool { return r.values != nil }) {
		v.end()
		return
	}
	proof := &fabric.Proof{Client: v.client, Shortcut: &v.sweep.RoutesByLID, Done: func(lid uint16, err error) {
		if err == nil && lid != v.agent.LID() {
			err = fabric.ErrMoved
		}
		if err != nil {
			delete(v.nodes, v.agent.Key())
			for i := range v.results {
				v.results[i].values, v.results[i].err = nil, err
			}
		} else if !v.needsRegisters() {
			v.proceed()
		}
		v.end()
	}}
	proof.Start(v.agent)
}

// needsRegisters is false for a sweep that GeneralInfo alone can answer.
func (s *round) needsRegisters() bool {
	return slices.ContainsFunc(s.sets, func(set *reading.Set) bool { return set != PHYUptime && set != PHYNode })
}

func (v *visit) end() {
	v.ended = true
	v.round.ended++
	if v.open {
		v.store()
	}
	v.startMore()
}

// store puts the results into the sweep. What a device says that it lacks is absent.
func (v *visit) store() {
	for _, r := range v.results {
		if r.entry == nil {
			v.storeRow(r)
			continue
		}
		switch {
		case r.err != nil && !lacks(r.err):
			v.options.Sets.Lose(r.entry, r.set, r.err)
		case r.values != nil:
			v.options.Sets.Fill(r.entry, r.values)
		}
		if r.set == v.sets[0] && !v.options.Sets.NeedsAgent() {
			r.entry.Sample.Time = r.time
		}
	}
	v.results = nil
}
