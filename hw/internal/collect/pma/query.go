package pma

import (
	"context"
	"fmt"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// describesNode reports whether an attribute is the same for every port of an agent.
func describesNode(a *attr.Attribute) bool {
	return a == attr.NodeInfo || a == attr.NodeDescription || a == attr.SwitchInfo || a == attr.SMInfo || a == attr.ClassPortInfo
}

// prepare makes a request of a query. Nothing but the port's number goes into its payload.
func (r *Reader) prepare(request *mad.Request, t reading.Target, q reading.Query) *mad.Request {
	a := q.Attribute
	if a.Class != attr.ClassSMP {
		r.request(request, t, mad.Get, a)
		request.Message.SetVendor(q.Modifier, q.OUI)
		return request
	}
	if t.Agent == nil {
		request.Routed(t.LID, a.ID, 0)
	} else {
		t.Agent.Ask(request, a, 0)
	}
	request.Message.SetVendor(q.SMPModifier(t), 0)
	return request
}

// Query reads one attribute of one port. PortExtendedSpeedsCounters comes in the layout that the port's FEC mode calls for.
func (r *Reader) Query(ctx context.Context, t reading.Target, q reading.Query) (answer reading.Reply, failure, err error) {
	if q.Attribute.Class == attr.ClassSMP {
		return r.get(ctx, t, q, 0)
	}
	caps, failure, err := r.Capabilities(ctx, t)
	if failure != nil || err != nil {
		return answer, failure, err
	}
	if reading.HasTwoLayouts(q.Attribute) {
		asked := q.Attribute
		q.Attribute, failure, err = r.speedsLayout(ctx, t, caps, asked)
		if failure != nil || err != nil {
			return answer, failure, err
		}
		if asked == attr.ExtendedSpeedsRSFEC && q.Attribute != asked {
			return answer, reading.UnsupportedError{Attribute: asked.Name}, nil
		}
	}
	answer, failure, err = r.get(ctx, t, q, caps)
	if failure != nil || err != nil || t.Agent == nil {
		return answer, failure, err
	}
	failure, err = r.confirm(ctx, t)
	if failure != nil || err != nil {
		return reading.Reply{}, explain(q.Attribute, failure), err
	}
	return answer, nil, nil
}

func (r *Reader) get(ctx context.Context, t reading.Target, q reading.Query, caps attr.Capabilities) (answer reading.Reply, failure, err error) {
	reply, failure, err := r.client.Do(ctx, r.prepare(new(mad.Request), t, q))
	if failure != nil || err != nil {
		return answer, explain(q.Attribute, failure), err
	}
	if q.Attribute.Class == attr.ClassPMA && reply.Message.AllOnes() {
		return answer, explain(q.Attribute, errAllOnes), nil
	}
	return reading.NewReply(q.Attribute, reply.Message[q.DataStart():], caps, reply.Time), nil, nil
}

// confirm checks that the LID which has just answered is still the target's alone.
func (r *Reader) confirm(ctx context.Context, t reading.Target) (failure, err error) {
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

func (r *Reader) speedsLayout(ctx context.Context, t reading.Target, caps attr.Capabilities, asked *attr.Attribute) (a *attr.Attribute, failure, err error) {
	if !caps.Has(attr.RSFEC) {
		return attr.ExtendedSpeeds, nil, nil
	}
	reply, failure, err := r.client.Do(ctx, r.prepare(new(mad.Request), t, reading.Query{Attribute: attr.PortInfoExtended}))
	if mad.Unsupported(failure) {
		return attr.ExtendedSpeeds, nil, err
	}
	if asked == attr.ExtendedSpeedsRSFEC && failure == nil && inLowLatencyMode(reply.Message.Data()) {
		return asked, nil, err
	}
	return layoutForFEC(reply.Message.Data()), explain(attr.PortInfoExtended, failure), err
}
