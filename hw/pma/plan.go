package pma

import (
	"cmp"
	"slices"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/mad"
)

// plan is the queries that read a list of sets from each port of an agent with some capabilities.
type plan struct {
	list     *SetList
	caps     attr.Capabilities
	steps    []step
	decoders map[stepMask]*decoder
}

// step is one query.
type step struct {
	Query
	set *Set // the first that needs it
	// essential means that its loss leaves the port unread.
	essential bool
	// mayLack means that a device which does not support it is still read in full.
	mayLack bool
}

// stepMask has a bit for each step of a plan.
type stepMask uint64

func (m stepMask) has(step int) bool { return m>>step&1 == 1 }

func (l *SetList) planFor(caps attr.Capabilities) *plan {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if known := l.plans[caps]; known != nil {
		return known
	}
	p := &plan{list: l, caps: caps, decoders: map[stepMask]*decoder{}}
	offered := func(f form) bool { return f.offeredBy(caps) }
	for _, set := range l.sets {
		for _, m := range set.members {
			widest, narrow := (&slot{set: set, forms: m, asked: true}).pick(offered)
			p.need(set, widest, false)
			p.need(set, narrow, true)
		}
	}
	slices.SortStableFunc(p.steps, func(a, b step) int { return cmp.Compare(a.turn(), b.turn()) })
	l.plans[caps] = p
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
func (p *plan) need(set *Set, f *form, isSecond bool) {
	if f == nil {
		return
	}
	i := p.stepOf(*f)
	if i < 0 {
		i = len(p.steps)
		p.steps = append(p.steps, step{Query: f.query, set: set, mayLack: true})
	}
	mandatory := f.query.Attribute == attr.Narrow || f.query.Attribute == attr.Wide
	if set.required && mandatory {
		p.steps[i].essential = true
		p.steps[i].mayLack = p.steps[i].mayLack && isSecond
	}
}

func (p *plan) stepOf(f form) int {
	return slices.IndexFunc(p.steps, func(s step) bool { return s.Query == f.query })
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

func (p *plan) sourceOf(f *form) source {
	if f == nil {
		return source{}
	}
	return source{field: f.field, step: p.stepOf(*f), start: f.query.start()}
}

// decoderFor gives the decoder for a port to which these steps apply.
func (p *plan) decoderFor(steps stepMask) *decoder {
	p.list.mutex.Lock()
	known := p.decoders[steps]
	p.list.mutex.Unlock()
	if known != nil {
		return known
	}

	has := func(f form) bool {
		step := p.stepOf(f)
		return step >= 0 && steps.has(step) && f.offeredBy(p.caps)
	}
	d := &decoder{layout: p.list.layout(has)}
	for i := range p.list.slots {
		if widest, narrow := p.list.slots[i].pick(has); widest != nil {
			d.reads = append(d.reads, read{i, p.sourceOf(widest), p.sourceOf(narrow)})
		}
	}

	p.list.mutex.Lock()
	defer p.list.mutex.Unlock()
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
