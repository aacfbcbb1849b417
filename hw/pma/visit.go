package pma

import (
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// visit is a sweep's work at one agent: capabilities, the all-port sum, the ports, and then proof of who answered.
type visit struct {
	*tour
	agent   *fabric.Port
	entries []*Entry

	caps      attr.Capabilities
	plan      *plan
	sum       *Entry
	todo      []*Entry
	workers   int
	patience  *mad.Patience
	giveUp    error
	followed  bool // it has already started again at a new LID
	confirmed bool
}

// worker reads ports one after another with one request, so that a MAD costs no allocation.
type worker struct {
	*visit
	request mad.Request
	entry   *Entry
	step    int // place in plan.attributes; beyond it come the two FEC steps
	proof   fabric.Proof
	// Method values are made once, since each is an allocation.
	onCapabilities, onCounters func(*mad.Packet, error)
}

func (v *visit) hire() (w *worker) {
	if n := len(v.idle); n > 0 {
		w, v.idle = v.idle[n-1], v.idle[:n-1]
	} else {
		w = &worker{proof: fabric.Proof{Client: v.reader.client, Shortcut: &v.shortcut}}
		w.onCapabilities, w.onCounters, w.proof.Done = w.gotCapabilities, w.done, w.proved
	}
	w.visit = v
	return w
}

func (w *worker) retire() { w.idle = append(w.idle, w) }

func (v *visit) fail(err error) {
	delete(v.sweep.Sums, v.agent.Node)
	for _, e := range v.entries {
		e.Err = err
	}
}

func (v *visit) start() {
	w := v.hire()
	target := At(v.agent)
	v.patience, v.giveUp, v.sum = mad.NewPatience(v.reader.client), nil, nil
	if !mad.ValidLID(target.LID) {
		if v.fail(errNoLID); !v.agent.Known {
			v.fail(errors.New("its LID could not be read during discovery"))
		}
		w.confirm()
		return
	}
	if caps, known := v.reader.caps[target.key()]; known {
		w.begin(caps)
		return
	}
	v.reader.request(&w.request, target.LID, mad.Get, attr.ClassPortInfo, 0).Done = w.onCapabilities
	v.reader.client.Submit(&w.request)
}

func (w *worker) gotCapabilities(reply *mad.Packet, err error) {
	if err != nil {
		w.fail(w.describe(attr.ClassPortInfo, err))
		w.confirm()
		return
	}
	w.begin(attr.GetCapabilities(reply.Message.Data()))
}

func (v *visit) describe(a *attr.Attribute, err error) error {
	if state := v.agent.State(); errors.Is(err, mad.ErrLost) && v.agent.Node.Type != fabric.Switch && state != fabric.StateActive {
		return fmt.Errorf("%w from LID %d: the port is in state %s, not Active", err, v.agent.LID(), fabric.StateName(state))
	} else if errors.Is(err, mad.ErrLost) {
		return fmt.Errorf("%w from the performance agent at LID %d", err, v.agent.LID())
	}
	return explain(a, err)
}

func (w *worker) begin(caps attr.Capabilities) {
	w.caps, w.plan, w.todo, w.workers = caps, planFor(caps, w.options.Groups), w.entries, 1
	w.request.Done = w.onCounters
	if w.options.Sums && caps.Has(attr.AllPortSelect) && w.agent.Node.Type == fabric.Switch {
		w.sum = &Entry{Sample: counter.Sample{Values: make([]uint64, Width)}}
		w.take(w.sum)
		return
	}
	w.fanOut()
}

func (w *worker) fanOut() {
	w.workers = max(min(len(w.todo), w.reader.client.Config().PMAWindowPerLID), 1)
	for range w.workers - 1 {
		other := w.hire()
		other.request.Done = other.onCounters
		other.next()
	}
	w.next()
}

func (w *worker) next() {
	for w.giveUp != nil && len(w.todo) > 0 {
		w.todo[0].Err, w.todo = w.giveUp, w.todo[1:]
	}
	if len(w.todo) > 0 {
		e := w.todo[0]
		w.todo = w.todo[1:]
		w.take(e)
	} else if w.workers--; w.workers == 0 {
		w.confirm()
	} else {
		w.retire()
	}
}

func (w *worker) take(e *Entry) {
	clear(e.Sample.Values)
	e.Caps, e.Err, e.Sample.Layout = w.caps, nil, w.plan.layout
	w.entry, w.step = e, 0
	w.ask()
}

func (w *worker) ask() {
	port := uint8(attr.AllPorts)
	if w.entry != w.sum {
		port = w.entry.Port.Number
	}
	switch beyond := w.step - len(w.plan.attributes); {
	case beyond < 0:
		w.reader.request(&w.request, w.agent.LID(), mad.Get, w.plan.attributes[w.step], port)
	case beyond == 0 && w.wantsFEC():
		w.agent.Ask(&w.request, attr.PortInfoExtended, port)
	case beyond == 1:
		w.reader.request(&w.request, w.agent.LID(), mad.Get, attr.ExtendedSpeedsRSFEC, port)
	default:
		w.finishEntry()
		return
	}
	w.reader.client.Submit(&w.request)
}

func (w *worker) wantsFEC() bool {
	p := w.entry.Port
	return w.options.Groups&FEC != 0 && w.caps.Has(attr.RSFEC) && p != nil && p.Number != 0 && p.Speed() >= fabric.FDR && p.HasInfoExtended()
}

func (w *worker) done(reply *mad.Packet, err error) {
	beyond := w.step - len(w.plan.attributes)
	keep := w.patience.Keep(err)
	switch {
	case beyond >= 0 && (mad.Unsupported(err) || beyond == 0 && err == nil && layoutForFEC(reply.Message.Data()) != attr.ExtendedSpeedsRSFEC):
		w.finishEntry()
		return
	case err != nil:
		a := attr.ExtendedSpeedsRSFEC
		if beyond < 0 {
			a = w.plan.attributes[w.step]
		}
		if w.entry.Err = w.describe(a, err); !keep {
			w.giveUp = w.entry.Err
		}
		w.finishEntry()
		return
	}
	w.giveUp = nil
	sample, data := &w.entry.Sample, reply.Message.Data()
	if beyond < 0 {
		sample.Time = reply.Time
		for i, field := range w.plan.fields[w.step] {
			if field != nil {
				sample.Values[i] = field.Get(data)
			}
		}
	} else if beyond == 1 {
		sample.Layout = w.plan.withFEC
		for i, field := range attr.FECCounters {
			sample.Values[len(attr.PortCounters)+i] = field.Get(data)
		}
	}
	w.step++
	w.ask()
}

func (w *worker) finishEntry() {
	if w.entry != w.sum {
		w.next()
		return
	}
	if w.sum.Err == nil {
		w.useSum()
	}
	w.fanOut()
}

// useSum settles the external ports if their sum is zero. Port 0 may lie outside the sum, so it is always read.
func (w *worker) useSum() {
	if w.sweep.Sums == nil {
		w.sweep.Sums = map[*fabric.Node]*counter.Sample{}
	}
	w.sweep.Sums[w.agent.Node] = &w.sum.Sample
	for _, value := range w.sum.Sample.Values {
		if value != 0 || w.options.Groups&FEC != 0 {
			return
		}
	}
	w.todo = nil
	for _, e := range w.entries {
		if e.Port.Number == 0 {
			w.todo = append(w.todo, e)
			continue
		}
		clear(e.Sample.Values)
		e.Caps, e.Err, e.Sample.Layout, e.Sample.Time = w.caps, nil, w.plan.layout, w.sum.Sample.Time
	}
}

// confirm checks that the LID was this agent's all along, and reads it again if it has moved.
func (w *worker) confirm() { w.proof.Start(w.agent) }

func (w *worker) proved(lid uint16, err error) {
	v := w.visit
	w.retire()
	target := At(v.agent)
	if err == nil && lid == target.LID {
		if v.confirmed = true; v.plan != nil {
			v.reader.caps[target.key()] = v.caps
		}
		v.endOne()
		return
	}
	delete(v.reader.caps, target.key())
	v.reader.client.ForgetRedirect(target.LID)
	v.sweep.Moved = v.sweep.Moved || err == nil || errors.Is(err, fabric.ErrMoved)
	switch {
	case err == nil && !v.followed:
		v.followed, v.plan = true, nil
		delete(v.sweep.Sums, v.agent.Node)
		v.agent.SetLID(lid, v.agent.LMC())
		v.start()
		return
	case err == nil:
		v.fail(fmt.Errorf("%w (its LID keeps changing)", fabric.ErrMoved))
	case errors.Is(err, fabric.ErrMoved) || v.anyRead():
		v.fail(err)
	}
	v.endOne()
}

func (v *visit) anyRead() bool {
	for _, e := range v.entries {
		if e.Err == nil {
			return true
		}
	}
	return false
}
