package pma

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// visit is a sweep's work at one agent: capabilities, the all-port sum, the ports, and then proof of who answered.
type visit struct {
	*schedule
	agent   *fabric.Port
	entries []*reading.Entry

	plan      *plan // nil until the capabilities are known
	sum       *reading.Entry
	todo      []*reading.Entry
	workers   int
	patience  *mad.Patience
	giveUp    error
	memory    map[int]*stepMemory // by step, for the few that need it
	followed  bool                // it has already started again at a new LID
	confirmed bool
	isVouched bool // the switch's sum stands for the narrow counters
	heard     bool // the agent has answered something

	leftToWide []*narrowRead // those for which the sum does not stand, although it is vouched
}

// stepMemory is what one port's query has shown about the agent's other ports.
type stepMemory struct {
	reply  *mad.Message // of an attribute that describes the whole node
	losses int          // in a row
	lost   error
}

func (v *visit) remember(step int) *stepMemory {
	if v.memory == nil {
		v.memory = map[int]*stepMemory{}
	}
	if v.memory[step] == nil {
		v.memory[step] = new(stepMemory)
	}
	return v.memory[step]
}

func (v *visit) fail(err error) {
	delete(v.sweep.Sums, v.agent.Node)
	for _, e := range v.entries {
		e.Err = err
	}
}

func (v *visit) start() {
	v.patience = mad.NewPatience(v.reader.client)
	v.giveUp, v.sum, v.memory, v.isVouched = nil, nil, nil, false
	w := v.newWorker()
	target := reading.At(v.agent)
	caps, known := v.reader.caps[keyOf(target)]
	switch {
	case !mad.ValidLID(target.LID) && !v.agent.Known:
		v.fail(errors.New("its LID could not be read during discovery"))
		w.confirm()
	case !mad.ValidLID(target.LID):
		v.fail(errNoLID)
		w.confirm()
	case known:
		w.begin(caps)
	default:
		v.reader.request(&w.request, target, mad.Get, attr.ClassPortInfo)
		w.request.Callee = v.agent.Callee()
		w.submit(w.onCapabilities)
	}
}

func (w *worker) gotCapabilities(reply *mad.Packet, err error) {
	if err != nil {
		w.fail(w.describe(attr.ClassPortInfo, err))
		w.confirm()
		return
	}
	w.heard = true
	w.begin(attr.GetCapabilities(reply.Message.Data()))
}

// describe words the failure of a query.
func (v *visit) describe(a *attr.Attribute, err error) error {
	state := v.agent.State()
	switch {
	case !errors.Is(err, mad.ErrLost) || a.Class != attr.ClassPMA:
		return explain(a, err)
	case v.agent.Node.Type != fabric.Switch && state != fabric.StateActive:
		return fmt.Errorf("%w from LID %d: the port is in state %s, not Active", err, v.agent.LID(), fabric.StateName(state))
	}
	return fmt.Errorf("%w from the performance agent at LID %d", err, v.agent.LID())
}

func (w *worker) begin(caps attr.Capabilities) {
	w.plan = w.planFor(caps)
	w.todo = w.entries
	hasSum := caps.Has(attr.AllPortSelect) && w.agent.Node.Type == fabric.Switch
	if w.sums && hasSum && w.plan.steps != nil {
		w.sum = &reading.Entry{Sample: counter.Sample{Values: make([]uint64, w.list.Width())}}
		w.read(w.sum)
		return
	}
	if w.mayVouch() {
		w.askForSum()
		return
	}
	w.readPorts()
}

// readPorts shares the agent's ports among as many workers as its window allows.
func (w *worker) readPorts() {
	workers := max(min(len(w.todo), w.reader.client.Config().PMAWindowPerLID), 1)
	w.workers = workers
	for range workers - 1 {
		w.newWorker().readNext()
	}
	w.readNext()
}

func (w *worker) readNext() {
	if w.giveUp != nil {
		for _, e := range w.todo {
			e.Err = w.giveUp
		}
		w.todo = nil
	}
	if len(w.todo) > 0 {
		next := w.todo[0]
		w.todo = w.todo[1:]
		w.read(next)
		return
	}
	w.workers--
	if w.workers == 0 {
		w.confirm()
	} else {
		w.release()
	}
}

// useSum settles the external ports if their sum is zero. Port 0 may lie outside the sum, so it is always read.
func (v *visit) useSum() {
	if v.sweep.Sums == nil {
		v.sweep.Sums = map[*fabric.Node]*counter.Sample{}
	}
	sum := &v.sum.Sample
	v.sweep.Sums[v.agent.Node] = sum
	anyCounted := slices.ContainsFunc(sum.Values, func(value uint64) bool { return value != 0 })
	anyLeftOut := slices.ContainsFunc(v.plan.steps, func(s step) bool { return !s.essential })
	if anyCounted || anyLeftOut {
		return
	}
	v.todo = nil
	for _, e := range v.entries {
		if e.Port.Number == 0 {
			v.todo = append(v.todo, e)
			continue
		}
		restart(e, v.plan.caps)
		e.Sample.Layout, e.Sample.Time = sum.Layout, sum.Time
	}
}

// restart forgets whatever was read at a LID that turned out to be another port's.
func restart(e *reading.Entry, caps attr.Capabilities) {
	clear(e.Sample.Values)
	*e = reading.Entry{Port: e.Port, Caps: caps, Sample: counter.Sample{Values: e.Sample.Values}}
}

// confirm checks that the LID was this agent's all along, and reads it again if it has moved.
func (w *worker) confirm() {
	// An agent that gave nothing has no counters to tie to it. If it has only moved, the check of the topology finds that.
	w.proof.Dispensable = !w.heard && !w.anyRead()
	w.proof.Start(w.agent)
}

func (w *worker) proved(lid uint16, err error) {
	v := w.visit
	w.release()
	if v.heard && slices.ContainsFunc(v.entries, func(e *reading.Entry) bool { return e.Err != nil }) {
		v.heardFrom[v.agent] = true
	}
	target := reading.At(v.agent)
	if err == nil && lid == target.LID {
		v.confirmed = true
		if v.plan != nil {
			v.reader.caps[keyOf(target)] = v.plan.caps
		}
		v.endOne()
		return
	}

	delete(v.reader.caps, keyOf(target))
	v.reader.client.ForgetRedirect(target.LID)
	moved := err == nil || errors.Is(err, fabric.ErrMoved)
	v.sweep.Moved = v.sweep.Moved || moved
	switch {
	case err == nil && !v.followed:
		v.followed, v.plan = true, nil
		delete(v.sweep.Sums, v.agent.Node)
		v.agent.SetLID(lid, v.agent.LMC())
		v.start()
		return
	case err == nil:
		v.fail(fmt.Errorf("%w (its LID keeps changing)", fabric.ErrMoved))
	case moved || v.anyRead():
		v.fail(err)
	}
	v.endOne()
}

func (v *visit) anyRead() bool {
	return slices.ContainsFunc(v.entries, func(e *reading.Entry) bool { return e.Err == nil })
}
