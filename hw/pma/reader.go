// Package pma declares the sets of counters that ports have, and reads and resets them through the ports' agents.
package pma

import (
	"context"
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/attr"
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
	errAllOnes      = errors.New("every counter in its reply is all ones, which cannot be true")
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

// guidAt gives a target's port GUID, or 0. That of a bare LID is known if it came with its service level.
func (r *Reader) guidAt(t Target) uint64 {
	if t.Agent != nil {
		return t.Agent.GUID
	}
	if paths, knows := r.Levels.(interface{ GUID(lid uint16) uint64 }); knows {
		return paths.GUID(t.LID)
	}
	return 0
}

func (r *Reader) request(request *mad.Request, t Target, method uint8, a *attr.Attribute) *mad.Request {
	request.General(mad.Address{LID: t.LID, SL: r.Levels.Level(t.LID), GUID: r.guidAt(t)}, a.Class, method, a.ID, 0)
	if a.Class == attr.ClassPMA && a.ID != attr.ClassPortInfo.ID {
		attr.PortSelect.Put(request.Message.Data(), uint64(t.Number))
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
	reply, failure, err := r.client.Do(ctx, r.request(new(mad.Request), t, mad.Get, attr.ClassPortInfo))
	if failure != nil || err != nil {
		return 0, explain(attr.ClassPortInfo, failure), err
	}
	r.caps[t.key()] = attr.GetCapabilities(reply.Message.Data())
	return r.caps[t.key()], nil, nil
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
	}{{mad.ErrLost, "timeout"}, {mad.ErrOutOfTime, "timeout"},
		{mad.ErrBusy, "busy"}, {mad.ErrRedirects, "redirect"}, {errNoLID, "no-lid"}, {errDuplicateLID, "duplicate-lid"},
		{fabric.ErrMoved, "moved"}, {fabric.ErrNotFound, "not-found"}, {errUnpaired, "unpaired"},
		{errAllOnes, "impossible"}, {errUnreliable, "unreliable"}} {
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
