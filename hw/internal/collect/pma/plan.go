package pma

import (
	"cmp"
	"slices"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// plan is the queries that read a list of sets from each port of an agent with some capabilities.
type plan struct {
	list     *reading.SetList
	caps     attr.Capabilities
	steps    []step
	decoders map[stepMask]*decoder

	narrowReads []narrowRead // nil if a sum cannot stand for them
}

// step is one query.
type step struct {
	reading.Query
	set     *reading.Set // the first that needs it
	applies *condition   // nil for every port
	// essential means that its loss leaves the port unread.
	essential bool
	// mayLack means that a device which does not support it is still read in full.
	mayLack bool
}

// stepMask has a bit for each step of a plan.
type stepMask uint64

func (m stepMask) has(step int) bool { return m>>step&1 == 1 }

func newPlan(list *reading.SetList, caps attr.Capabilities) *plan {
	p := &plan{list: list, caps: caps, decoders: map[stepMask]*decoder{}}
	offered := func(f reading.Form) bool { return f.OfferedBy(caps) }
	for _, set := range list.Sets() {
		for _, m := range set.Members {
			widest, narrow := set.Pick(m, offered)
			p.need(set, widest, false)
			p.need(set, narrow, true)
		}
	}
	slices.SortStableFunc(p.steps, func(a, b step) int { return cmp.Compare(a.turn(), b.turn()) })
	p.narrowReads = p.findNarrowReads()
	return p
}

// turn orders the steps. The narrow form comes before the wide one, so that a wide counter that works is never below it.
func (s step) turn() int {
	switch s.Attribute {
	case attr.Narrow:
		return 0
	case attr.Wide:
		return 1
	}
	return 2
}

// need adds the step that reads a form, unless that is nil.
func (p *plan) need(set *reading.Set, f *reading.Form, isSecond bool) {
	if f == nil {
		return
	}
	i := p.stepOf(*f)
	if i < 0 {
		i = len(p.steps)
		p.steps = append(p.steps, step{Query: f.Query, set: set, applies: conditions[f.Query.Attribute], mayLack: true})
	}
	mandatory := f.Query.Attribute == attr.Narrow || f.Query.Attribute == attr.Wide
	if set.Required && mandatory {
		p.steps[i].essential = true
		p.steps[i].mayLack = p.steps[i].mayLack && isSecond
	}
}

func (p *plan) stepOf(f reading.Form) int {
	return slices.IndexFunc(p.steps, func(s step) bool { return s.Query == f.Query })
}

// decoder turns the replies of a port that has some of a plan's steps into a sample.
type decoder struct {
	layout *counter.Layout
	reads  []read
}

// read says where one value of a sample comes from.
type read struct {
	slot           int
	widest, narrow source // narrow's field is nil if there is one form
}

type source struct {
	field       *attr.Field
	step, start int
}

func (s source) data(replies []mad.Message) []byte { return replies[s.step][s.start:] }

func (p *plan) sourceOf(f *reading.Form) source {
	if f == nil {
		return source{}
	}
	return source{field: f.Field, step: p.stepOf(*f), start: f.Query.DataStart()}
}

// decoderFor gives the decoder for a port to which these steps apply.
func (p *plan) decoderFor(steps stepMask) *decoder {
	if known := p.decoders[steps]; known != nil {
		return known
	}

	has := func(f reading.Form) bool {
		step := p.stepOf(f)
		return step >= 0 && steps.has(step) && f.OfferedBy(p.caps)
	}
	d := &decoder{layout: p.list.Layout(has)}
	for i := range p.list.Width() {
		if widest, narrow := p.list.Pick(i, has); widest != nil {
			d.reads = append(d.reads, read{i, p.sourceOf(widest), p.sourceOf(narrow)})
		}
	}
	p.decoders[steps] = d
	return d
}

// decode fills a sample from the reply to each step. The values of the failed steps are marked.
func (d *decoder) decode(sample *counter.Sample, replies []mad.Message, failed stepMask) {
	sample.Layout = d.layout
	for _, r := range d.reads {
		switch {
		case failed.has(r.widest.step):
			sample.Mark(r.slot, counter.Failed)
		case r.narrow.field == nil:
			r.widest.field.Store(sample, r.slot, r.widest.data(replies))
		default:
			wide := r.widest.field.Get(r.widest.data(replies))
			narrow := r.narrow.field.Get(r.narrow.data(replies))
			sample.SetWidths(r.slot, wide, narrow)
		}
	}
}
