package pma

import (
	"slices"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// In a series, one query can stand for the narrow counters of all a switch's ports. If their sum is not stuck, and is
// just what the last reading's add up to, none of them has moved. The waits always move, and their sum soon sticks, so
// they are left to the wide form where that is seen to count them.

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
	w.isVouched = err == nil
	for i := 0; w.isVouched && i < len(w.plan.narrowReads); i++ {
		r := &w.plan.narrowReads[i]
		w.isVouched = r.isWideWaits() && w.countsWideWaits(r) || w.addsUpTo(r, r.field.Get(reply.Message.Data()))
	}
	w.readPorts()
}

// addsUpTo allows for port 0, which may or may not be in the sum.
func (v *visit) addsUpTo(r *narrowRead, sum uint64) bool {
	var external, own uint64
	for _, e := range v.entries {
		if e.Port.Number == 0 {
			own = r.of(v.earlier(e))
		} else {
			external += r.of(v.earlier(e))
		}
	}
	return sum < r.most() && (sum == external || sum == external+own)
}

// countsWideWaits reports whether the switch has counted waits in the wide form, and has missed none there.
func (v *visit) countsWideWaits(r *narrowRead) (counts bool) {
	for _, e := range v.entries {
		wide, narrow, _ := v.earlier(e).Sample.Widths(r.slot)
		if wide < narrow {
			return false
		}
		counts = counts || wide > 0
	}
	return counts
}

// skipsNarrow reports whether the sum stands for the present port's narrow counters.
func (w *worker) skipsNarrow() bool { return w.isVouched && w.entry.Port.Number != 0 }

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
