package pma

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// Query is a Get of one attribute.
type Query struct {
	Attribute *attr.Attribute
	Modifier  uint32
	OUI       uint32 // for the vendor classes that carry one
	Start     int    // the MAD byte from which the fields count, if not 64
	Clears    bool   // the device clears counters when it answers, although this is a Get
}

func (q Query) start() int { return cmp.Or(q.Start, 64) }

// describesNode reports whether an attribute is the same for every port of an agent.
func describesNode(a *attr.Attribute) bool {
	return a == attr.NodeInfo || a == attr.NodeDescription || a == attr.SwitchInfo || a == attr.ClassPortInfo
}

// prepare makes a request of a query. Nothing but the port's number goes into its payload.
func (r *Reader) prepare(request *mad.Request, t Target, q Query) *mad.Request {
	a := q.Attribute
	if a.Class != attr.ClassSMP {
		r.request(request, t, mad.Get, a)
		request.Message.SetVendor(q.Modifier, q.OUI)
		return request
	}
	modifier := t.Number
	if describesNode(a) {
		modifier = 0
	}
	if t.Agent == nil {
		return request.Routed(t.LID, a.ID, uint32(modifier))
	}
	return t.Agent.Ask(request, a, modifier)
}

// Reading is the reply to a query.
type Reading struct {
	counter.Sample
	Attribute *attr.Attribute // the layout that applied
	Data      []byte
}

func hasTwoLayouts(a *attr.Attribute) bool {
	return a == attr.ExtendedSpeeds || a == attr.ExtendedSpeedsRSFEC
}

func newReading(a *attr.Attribute, data []byte, caps attr.Capabilities, at time.Time) Reading {
	reading := Reading{Sample: a.Sample(data, caps), Attribute: a, Data: data}
	reading.Time = at
	// Whoever asks for one of the two layouts may get the other, and then its counters are merely absent.
	reading.Layout.Chosen = !hasTwoLayouts(a)
	return reading
}

// Query reads one attribute of one port. PortExtendedSpeedsCounters comes in the layout that the port's FEC mode calls for.
func (r *Reader) Query(ctx context.Context, t Target, q Query) (reading Reading, failure, err error) {
	if q.Attribute.Class == attr.ClassSMP {
		return r.get(ctx, t, q, 0)
	}
	caps, failure, err := r.Capabilities(ctx, t)
	if failure != nil || err != nil {
		return reading, failure, err
	}
	if hasTwoLayouts(q.Attribute) {
		asked := q.Attribute
		q.Attribute, failure, err = r.speedsLayout(ctx, t, caps, asked)
		if failure != nil || err != nil {
			return reading, failure, err
		}
		if asked == attr.ExtendedSpeedsRSFEC && q.Attribute != asked {
			return reading, UnsupportedError{asked.Name}, nil
		}
	}
	reading, failure, err = r.get(ctx, t, q, caps)
	if failure != nil || err != nil || t.Agent == nil {
		return reading, failure, err
	}
	failure, err = r.confirm(ctx, t)
	if failure != nil || err != nil {
		return Reading{}, explain(q.Attribute, failure), err
	}
	return reading, nil, nil
}

func (r *Reader) get(ctx context.Context, t Target, q Query, caps attr.Capabilities) (reading Reading, failure, err error) {
	reply, failure, err := r.client.Do(ctx, r.prepare(new(mad.Request), t, q))
	if failure != nil || err != nil {
		return reading, explain(q.Attribute, failure), err
	}
	if q.Attribute.Class == attr.ClassPMA && reply.Message.AllOnes() {
		return reading, explain(q.Attribute, errAllOnes), nil
	}
	return newReading(q.Attribute, reply.Message[q.start():], caps, reply.Time), nil, nil
}

// confirm checks that the LID which has just answered is still the target's alone.
func (r *Reader) confirm(ctx context.Context, t Target) (failure, err error) {
	proof := fabric.Proof{Client: r.client, Done: func(lid uint16, err error) {
		switch {
		case err != nil:
			failure = err
		case lid != t.LID:
			failure = fmt.Errorf("%w (it moved from LID %d to %d)", fabric.ErrMoved, t.LID, lid)
		case t.Agent.SharesLIDWith() != nil:
			failure = errDuplicateLID
		}
	}}
	proof.Start(t.Agent)
	err = r.client.Run(ctx)
	return failure, err
}

var fecCapable, fecMode = attr.PortInfoExtended.Field("CapMask"), attr.PortInfoExtended.Field("FECModeActive")

// inLowLatencyMode reports whether a PortInfoExtended has a low-latency Reed-Solomon code active, without or with
// retransmission. Such a port has the RS-FEC counters too, although perfquery shows the other layout for it.
func inLowLatencyMode(info []byte) bool {
	mode := fecMode.Get(info)
	return fecCapable.Get(info)&1 == 1 && (mode == 3 || mode == 14)
}

func hasRSFECCounters(info []byte) bool {
	return layoutForFEC(info) == attr.ExtendedSpeedsRSFEC || inLowLatencyMode(info)
}

// layoutForFEC reads a PortInfoExtended as perfquery does.
func layoutForFEC(info []byte) *attr.Attribute {
	mode := fecMode.Get(info)
	reedSolomon := mode == 2 || mode == 4
	if fecCapable.Get(info)&1 == 1 && reedSolomon {
		return attr.ExtendedSpeedsRSFEC
	}
	return attr.ExtendedSpeeds
}

func (r *Reader) speedsLayout(ctx context.Context, t Target, caps attr.Capabilities, asked *attr.Attribute) (a *attr.Attribute, failure, err error) {
	if !caps.Has(attr.RSFEC) {
		return attr.ExtendedSpeeds, nil, nil
	}
	reply, failure, err := r.client.Do(ctx, r.prepare(new(mad.Request), t, Query{Attribute: attr.PortInfoExtended}))
	if mad.Unsupported(failure) {
		return attr.ExtendedSpeeds, nil, err
	}
	if asked == attr.ExtendedSpeedsRSFEC && failure == nil && inLowLatencyMode(reply.Message.Data()) {
		return asked, nil, err
	}
	return layoutForFEC(reply.Message.Data()), explain(attr.PortInfoExtended, failure), err
}
