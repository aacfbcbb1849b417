// Package pma reads and resets the counters of performance management agents.
package pma

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// Levels supplies the service level to each LID.
type Levels interface {
	LearnLevels(ctx context.Context, lids []uint16) error
	Level(lid uint16) uint8
	// Uniform tells done, at once or while the client runs, whether Level is right even for a LID that has not been learnt.
	Uniform(done func(uniform bool))
}

// FixedLevel uses one service level everywhere, and asks nobody.
type FixedLevel uint8

// LearnLevels does nothing.
func (FixedLevel) LearnLevels(context.Context, []uint16) error { return nil }

// Uniform is true.
func (FixedLevel) Uniform(done func(bool)) { done(true) }

// Level gives the fixed level.
func (l FixedLevel) Level(uint16) uint8 { return uint8(l) }

// Reader queries agents through one client, and remembers their capabilities.
type Reader struct {
	Levels Levels
	client *mad.Client
	caps   map[agentKey]attr.Capabilities
}

// agentKey has the GUID where it is known, so that a LID's next owner does not inherit its capabilities.
type agentKey struct {
	guid uint64
	lid  uint16
}

// NewReader makes a Reader.
func NewReader(client *mad.Client, levels Levels) *Reader {
	return &Reader{Levels: levels, client: client, caps: map[agentKey]attr.Capabilities{}}
}

// The reasons why a port has no reading, beside those of packages mad and fabric.
var (
	errNoLID        = errors.New("it has no LID: is a subnet manager running?")
	errDuplicateLID = errors.New("another port has the same LID, so their counters cannot be told apart")
)

// UnsupportedError says which attribute a device lacks.
type UnsupportedError struct{ Attribute string }

func (e UnsupportedError) Error() string { return "the device does not support " + e.Attribute }

// Target is one port to query: a known one, or a bare LID and port number.
type Target struct {
	Agent  *fabric.Port // nil for a bare LID
	LID    uint16
	Number uint8
}

// At makes a Target of a known port.
func At(p *fabric.Port) Target { return Target{p.Agent(), p.LID(), p.Number} }

func (t Target) key() agentKey {
	if t.Agent == nil {
		return agentKey{lid: t.LID}
	}
	return agentKey{t.Agent.GUID, t.LID}
}

func (r *Reader) request(request *mad.Request, lid uint16, method uint8, a *attr.Attribute, port uint8) *mad.Request {
	request.General(mad.Address{LID: lid, SL: r.Levels.Level(lid)}, a.Class, method, a.ID, 0)
	if a.Class == attr.ClassPMA && a.ID != attr.ClassPortInfo.ID {
		attr.PortSelect.Put(request.Message.Data(), uint64(port))
	}
	return request
}

func explain(a *attr.Attribute, failure error) error {
	if mad.Unsupported(failure) {
		return UnsupportedError{a.Name}
	} else if failure != nil {
		return fmt.Errorf("%s: %w", a.Name, failure)
	}
	return nil
}

// Capabilities reads an agent's ClassPortInfo, once. Failure is the agent's; err is as for mad.Client.Run.
func (r *Reader) Capabilities(ctx context.Context, t Target) (caps attr.Capabilities, failure, err error) {
	if !mad.ValidLID(t.LID) {
		return 0, errNoLID, nil
	}
	if caps, known := r.caps[t.key()]; known {
		return caps, nil, nil
	}
	if err := r.Levels.LearnLevels(ctx, []uint16{t.LID}); err != nil {
		return 0, nil, err
	}
	reply, failure, err := r.client.Do(ctx, r.request(new(mad.Request), t.LID, mad.Get, attr.ClassPortInfo, 0))
	if failure != nil || err != nil {
		return 0, explain(attr.ClassPortInfo, failure), err
	}
	r.caps[t.key()] = attr.GetCapabilities(reply.Message.Data())
	return r.caps[t.key()], nil, nil
}

// Reading is the reply to a query.
type Reading struct {
	counter.Sample
	Attribute *attr.Attribute // the layout that applied
	Data      []byte
}

// Query is a Get of one attribute.
type Query struct {
	Attribute *attr.Attribute
	Modifier  uint32
	OUI       uint32 // for the vendor classes that carry one
	Start     int    // the MAD byte from which the fields count, if not 64
}

// Query reads one attribute of one port. PortExtendedSpeedsCounters comes in the layout that the port's FEC mode calls for.
func (r *Reader) Query(ctx context.Context, t Target, q Query) (reading Reading, failure, err error) {
	caps, failure, err := r.Capabilities(ctx, t)
	if failure != nil || err != nil {
		return reading, failure, err
	}
	a := q.Attribute
	if a == attr.ExtendedSpeeds || a == attr.ExtendedSpeedsRSFEC {
		if a, failure, err = r.speedsLayout(ctx, t, caps); failure != nil || err != nil {
			return reading, failure, err
		} else if a != q.Attribute && a == attr.ExtendedSpeeds {
			return reading, UnsupportedError{q.Attribute.Name}, nil
		}
	}
	request := r.request(new(mad.Request), t.LID, mad.Get, a, t.Number)
	request.Message.SetVendor(q.Modifier, q.OUI)
	reply, failure, err := r.client.Do(ctx, request)
	if failure == nil && err == nil && t.Agent != nil {
		failure, err = r.confirm(ctx, t)
	}
	if failure != nil || err != nil {
		return reading, explain(a, failure), err
	}
	data := reply.Message[cmp.Or(q.Start, 64):]
	return Reading{counter.Sample{Layout: a.Layout(caps), Time: reply.Time, Values: a.Decode(data, caps)}, a, data}, nil, nil
}

func (r *Reader) confirm(ctx context.Context, t Target) (failure, err error) {
	proof := fabric.Proof{Client: r.client, Done: func(lid uint16, err error) {
		if failure = err; err == nil && lid != t.LID {
			failure = fmt.Errorf("%w (it moved from LID %d to %d)", fabric.ErrMoved, t.LID, lid)
		} else if err == nil && t.Agent.SharesLIDWith() != nil {
			failure = errDuplicateLID
		}
	}}
	proof.Start(t.Agent)
	err = r.client.Run(ctx)
	return failure, err
}

var fecCapable, fecMode = attr.PortInfoExtended.Field("CapMask"), attr.PortInfoExtended.Field("FECModeActive")

// layoutForFEC reads a PortInfoExtended.
func layoutForFEC(info []byte) *attr.Attribute {
	if mode := fecMode.Get(info); fecCapable.Get(info)&1 == 1 && (mode == 2 || mode == 4) {
		return attr.ExtendedSpeedsRSFEC
	}
	return attr.ExtendedSpeeds
}

func (r *Reader) speedsLayout(ctx context.Context, t Target, caps attr.Capabilities) (a *attr.Attribute, failure, err error) {
	if !caps.Has(attr.RSFEC) {
		return attr.ExtendedSpeeds, nil, nil
	}
	request := new(mad.Request).Routed(t.LID, attr.PortInfoExtended.ID, uint32(t.Number))
	if t.Agent != nil {
		t.Agent.Ask(request, attr.PortInfoExtended, t.Number)
	}
	reply, failure, err := r.client.Do(ctx, request)
	if mad.Unsupported(failure) {
		return attr.ExtendedSpeeds, nil, err
	}
	return layoutForFEC(reply.Message.Data()), explain(attr.PortInfoExtended, failure), err
}

// KindOf names the sort of a failure, for scripts and stored files.
func KindOf(err error) string {
	if named, ok := errors.AsType[interface {
		error
		Kind() string
	}](err); ok {
		return named.Kind()
	}
	for _, known := range []struct {
		err  error
		kind string
	}{{mad.ErrLost, "timeout"}, {mad.ErrBusy, "busy"}, {mad.ErrRedirects, "redirect"}, {errNoLID, "no-lid"}, {errDuplicateLID, "duplicate-lid"},
		{fabric.ErrMoved, "moved"}, {fabric.ErrNotFound, "not-found"}, {errUnpaired, "unpaired"}} {
		if errors.Is(err, known.err) {
			return known.kind
		}
	}
	if _, lacking := errors.AsType[UnsupportedError](err); lacking || mad.Unsupported(err) {
		return "unsupported"
	} else if _, refused := errors.AsType[mad.Status](err); refused {
		return "refused"
	}
	return "failed"
}
