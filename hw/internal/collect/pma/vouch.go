package pma

import (
	"slices"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// In a series, one query can stand for the narrow counters of all a switch's ports. If their sum is not stuck, and is
// just what the last reading's add up to, none of them has moved. On an old switch some sums are stuck, or always move.
// Such a counter is left to its wide form where that is seen to count it, and a port on which that moves is read in full.

// narrowStep is the first, if a plan has it.
const narrowStep = 0

// narrowRead is one value that the narrow query gives.
type narrowRead struct {
	slot  int
	field *attr.Field
	wide  source // its field is nil if there is no other form
}

func (r *narrowRead) of(e *reading.Entry) uint64 { return e.Sample.As(r.slot, r.field.Bits) }

func (r *narrowRead) most() uint64 { return 1<<r.field.Bits - 1 }

func (r *narrowRead) isWideWaits() bool { return r.wide.field != nil && r.field.Name == reading.Waits }

// findNarrowReads gives nil for a plan that needs the narrow query for its traffic.
func (p *plan) findNarrowReads() (reads []narrowRead) {
	if len(p.steps) == 0 || p.steps[narrowStep].Attribute != attr.Narrow || !p.caps.Extended() {
		return nil
	}
	for _, r := range p.decoderFor(^stepMask(0)).reads {
		if r.narrow.field != nil {
			reads = append(reads, narrowRead{r.slot, r.narrow.field, r.widest})
		} else if r.widest.step == narrowStep {
			reads = append(reads, narrowRead{slot: r.slot, field: r.widest.field})
		}
	}
	return reads
}

func (v *visit) earlier(e *reading.Entry) *reading.Entry {
	sweep := v.series.Earlier
	return &sweep.Entries[sweep.Find(e.Port)]
}

// mayVouch reports whether it is worth asking for the sum.
func (v *visit) mayVouch() bool {
	if v.series == nil || v.plan.narrowReads == nil || v.agent.Node.Type != fabric.Switch || v.series.Due.Has(v.agent.Node) {
		return false
	}
	wasUnread := func(e *reading.Entry) bool { return v.earlier(e).Err != nil || v.earlier(e).Caps != v.plan.caps }
	return v.plan.caps.Has(attr.AllPortSelect) && !slices.ContainsFunc(v.entries, wasUnread)
}

func (w *worker) askForSum() {
	target := reading.Target{Agent: w.agent, LID: w.agent.LID(), Number: attr.AllPorts}
	w.reader.prepare(&w.request, target, w.plan.steps[narrowStep].Query)
	w.submit(w.gotSum)
}

func (w *worker) gotSum(reply *mad.Packet, err error) {
	w.isVouched, w.leftToWide = err == nil, nil
	for i := 0; w.isVouched && i < len(w.plan.narrowReads); i++ {
		r := &w.plan.narrowReads[i]
		sum := r.field.Get(reply.Message.Data())
		external, own := w.earlierSums(r)
		isUnmoved := sum < r.most() && (sum == external || sum == external+own) // port 0 may or may not be in the sum
		wasCleared := sum < min(external, r.most())
		switch {
		case r.isWideWaits():
			w.isVouched = isUnmoved || w.countsWide(r)
		case !isUnmoved:
			w.isVouched = !wasCleared && w.countsWide(r)
			w.leftToWide = append(w.leftToWide, r)
		}
	}
	w.readPorts()
}

// earlierSums adds up the last reading's narrow counts, of the external ports and of port 0.
func (v *visit) earlierSums(r *narrowRead) (external, own uint64) {
	for _, e := range v.entries {
		if e.Port.Number == 0 {
			own = r.of(v.earlier(e))
		} else {
			external += r.of(v.earlier(e))
		}
	}
	return external, own
}

// countsWide reports whether the switch has counted something in the wide form, and has missed nothing there.
func (v *visit) countsWide(r *narrowRead) (counts bool) {
	for _, e := range v.entries {
		sample := &v.earlier(e).Sample
		wide, narrow, _ := sample.Widths(r.slot)
		if r.wide.field == nil || wide < narrow || sample.State(r.slot) != counter.OK {
			return false
		}
		counts = counts || wide > 0
	}
	return counts
}

// missesNarrow reports whether the present port's wide counters show that its narrow ones must be asked after all.
func (w *worker) missesNarrow() bool {
	return w.skipsNarrow() && slices.ContainsFunc(w.leftToWide, func(r *narrowRead) bool {
		if !w.applies.has(r.wide.step) {
			return true
		}
		then, narrow, _ := w.earlier(w.entry).Sample.Widths(r.slot)
		now := r.wide.field.Get(r.wide.data(w.replies))
		return now < then || now > then && narrow < r.most()
	})
}

// skipsNarrow reports whether the sum stands for the present port's narrow counters.
func (w *worker) skipsNarrow() bool {
	return w.isVouched && w.entry.Port.Number != 0 && w.entry != w.inFull
}

// completeNarrow fills in the narrow reply that was not asked for. In any reading of a series it also raises the narrow
// waits to the wide ones, or a clear of them that was not seen in its own round would pass for a new one.
func (w *worker) completeNarrow() {
	data := w.replies[narrowStep].Data()
	for i := range w.plan.narrowReads {
		r := &w.plan.narrowReads[i]
		if w.skipsNarrow() {
			r.field.Put(data, r.of(w.earlier(w.entry)))
		}
		if r.isWideWaits() && w.applies.has(r.wide.step) {
			wide := r.wide.field.Get(r.wide.data(w.replies))
			if w.skipsNarrow() && wide > 0 || wide > r.field.Get(data) {
				r.field.Put(data, min(wide, r.most()))
			}
		}
	}
}
