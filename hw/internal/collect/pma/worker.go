package pma

import (
	"errors"
	"slices"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// mostLosses is how many ports in a row may lose an optional query before the agent's other ports are spared it.
const mostLosses = 2

// worker takes one port after another through the steps of a plan. It has one request, so that a MAD costs no allocation.
type worker struct {
	*visit
	request mad.Request
	proof   fabric.Proof

	entry   *reading.Entry
	inFull  *reading.Entry // the one that it reads again, with its narrow counters
	step    int
	replies []mad.Message // by step
	applies stepMask      // the steps that the port has, answered or not
	failed  stepMask
	time    time.Time

	// Method values are made once, since each is an allocation.
	onCapabilities, onCondition, onReply func(*mad.Packet, error)
}

func (v *visit) newWorker() *worker {
	if n := len(v.idle); n > 0 {
		w := v.idle[n-1]
		v.idle = v.idle[:n-1]
		w.visit = v
		return w
	}
	w := &worker{visit: v}
	w.proof = fabric.Proof{Client: v.reader.client, Shortcut: &v.sweep.RoutesByLID, Done: w.proved}
	w.onCapabilities, w.onCondition, w.onReply = w.gotCapabilities, w.gotCondition, w.gotReply
	return w
}

func (w *worker) release() { w.idle = append(w.idle, w) }

func (w *worker) submit(done func(*mad.Packet, error)) {
	w.request.Done = done
	w.reader.client.Submit(&w.request)
}

// read starts on a port, or on the all-port sum.
func (w *worker) read(e *reading.Entry) {
	restart(e, w.plan.caps)
	w.entry, w.step = e, 0
	w.applies, w.failed, w.time = 0, 0, time.Time{}
	w.replies = slices.Grow(w.replies[:0], len(w.plan.steps))[:len(w.plan.steps)]
	w.advance()
}

// advance submits the next query that the port needs, or else finishes the port.
func (w *worker) advance() {
	for ; w.step < len(w.plan.steps); w.step++ {
		if w.tryStep(&w.plan.steps[w.step]) {
			return
		}
	}
	w.finish()
}

// tryStep reports whether it has submitted a query. If not, the step is settled.
func (w *worker) tryStep(s *step) (submitted bool) {
	if w.step == narrowStep && w.skipsNarrow() {
		w.applies |= 1 << narrowStep
		return false
	}
	if s.essential {
		w.ask(s.Query, w.onReply)
		return true
	}
	if w.entry == w.sum {
		return false
	}
	applies, mustAsk := true, false
	if s.applies != nil {
		applies, mustAsk = s.applies.decide(w.entry.Port, w.plan.caps)
	}
	memory := w.remember(w.step)
	switch {
	case !applies && !mustAsk:
		return false
	case memory.losses >= mostLosses:
		w.miss(memory.lost)
		return false
	case memory.reply != nil:
		w.keep(memory.reply, w.reader.client.Now())
		return false
	case mustAsk:
		w.ask(reading.Query{Attribute: s.applies.ask}, w.onCondition)
	default:
		w.ask(s.Query, w.onReply)
	}
	return true
}

func (w *worker) ask(q reading.Query, done func(*mad.Packet, error)) {
	target := reading.Target{Agent: w.agent, LID: w.agent.LID(), Number: attr.AllPorts}
	if w.entry != w.sum {
		target.Number = w.entry.Port.Number
	}
	w.reader.prepare(&w.request, target, q)
	w.submit(done)
}

func (w *worker) gotCondition(reply *mad.Packet, err error) {
	s := &w.plan.steps[w.step]
	if mad.Unsupported(err) {
		reply, err = new(mad.Packet), nil
	}
	if err != nil {
		w.lose(s.applies.ask, err)
	} else if s.applies.answer(reply.Message.Data()) {
		w.ask(s.Query, w.onReply)
		return
	}
	w.step++
	w.advance()
}

func (w *worker) gotReply(reply *mad.Packet, err error) {
	s := &w.plan.steps[w.step]
	patient := w.patience.Keep(err)
	w.heard = w.heard || err == nil
	if err == nil && (reply.Message.AllOnes() || s.Attribute.AllOnes(reply.Message[s.DataStart():])) {
		err = errAllOnes
	}
	switch {
	case err == nil:
		w.giveUp = nil
		w.keep(&reply.Message, reply.Time)
		if !s.essential {
			w.learn(s, reply.Message)
		}
	case s.mayLack && mad.Unsupported(err):
	case s.essential:
		w.entry.Err = w.describe(s.Attribute, err)
		if !patient {
			w.giveUp = w.entry.Err
		}
		w.moveOn()
		return
	default:
		w.lose(s.Attribute, err)
	}
	w.step++
	w.advance()
}

// keep stores the reply to the present step. A sample has the time of its traffic counters, which rates depend on most.
func (w *worker) keep(reply *mad.Message, at time.Time) {
	w.replies[w.step] = *reply
	w.applies |= 1 << w.step
	if w.plan.steps[w.step].essential || w.time.IsZero() {
		w.time = at
	}
}

// learn notes what the reply to an optional step means for the agent's other ports.
func (w *worker) learn(s *step, reply mad.Message) {
	memory := w.remember(w.step)
	memory.losses = 0
	if describesNode(s.Attribute) {
		memory.reply = new(reply)
	}
}

// lose takes the failure of an optional query.
func (w *worker) lose(a *attr.Attribute, err error) {
	memory := w.remember(w.step)
	memory.lost = explain(a, err)
	if errors.Is(err, mad.ErrLost) {
		memory.losses++
	}
	w.miss(memory.lost)
}

func (w *worker) miss(err error) {
	w.applies |= 1 << w.step
	w.failed |= 1 << w.step
	w.entry.Missed = append(w.entry.Missed, reading.Miss{Set: w.plan.steps[w.step].set.Name, Err: err})
}

// finish decodes the replies. A port of which everything failed is unread.
func (w *worker) finish() {
	e := w.entry
	if w.failed != 0 && w.failed == w.applies {
		e.Err, e.Missed = e.Missed[0].Err, nil
		w.moveOn()
		return
	}
	if w.missesNarrow() {
		w.inFull = e
		w.read(e)
		return
	}
	if w.time.IsZero() {
		w.time = w.reader.client.Now()
	}
	e.Sample.Time = w.time
	if w.series != nil && w.plan.narrowReads != nil {
		w.completeNarrow()
	}
	w.plan.decoderFor(w.applies).decode(&e.Sample, w.replies, w.failed)
	w.moveOn()
}

func (w *worker) moveOn() {
	if w.entry != w.sum {
		w.readNext()
		return
	}
	if w.sum.Err == nil {
		w.useSum()
	}
	w.readPorts()
}
