// Package pma reads and resets attributes through the ports' agents: the performance counters, and plain SMPs.
package pma

import (
	"context"
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// Reader queries agents through one client, and remembers their capabilities.
type Reader struct {
	Levels mad.Levels
	client *mad.Client
	caps   map[agentKey]attr.Capabilities
}

// agentKey has the GUID where it is known, so that a LID's next owner does not inherit its capabilities.
type agentKey struct {
	guid uint64
	lid  uint16
}

// NewReader makes a Reader.
func NewReader(client *mad.Client, levels mad.Levels) *Reader {
	return &Reader{Levels: levels, client: client, caps: map[agentKey]attr.Capabilities{}}
}

// The reasons why a port has no reading, beside those of packages mad and fabric.
var (
	errNoLID        = reading.WithKind("no-lid", errors.New("it has no LID: is a subnet manager running?"))
	errAllOnes      = reading.WithKind("impossible", errors.New("every counter in its reply is all ones, which cannot be true"))
	errDuplicateLID = reading.WithKind("duplicate-lid", errors.New("another port has the same LID, so their counters cannot be told apart"))
)

func keyOf(t reading.Target) agentKey {
	if t.Agent == nil {
		return agentKey{lid: t.LID}
	}
	return agentKey{t.Agent.GUID, t.LID}
}

// guidAt gives a target's port GUID, or 0. That of a bare LID is known if it came with its service level.
func (r *Reader) guidAt(t reading.Target) uint64 {
	if t.Agent != nil {
		return t.Agent.GUID
	}
	if paths, knows := r.Levels.(interface{ GUID(lid uint16) uint64 }); knows {
		return paths.GUID(t.LID)
	}
	return 0
}

func (r *Reader) request(request *mad.Request, t reading.Target, method uint8, a *attr.Attribute) *mad.Request {
	request.General(mad.Address{LID: t.LID, SL: r.Levels.Level(t.LID), GUID: r.guidAt(t)}, a.Class, method, a.ID, 0)
	if a.Class == attr.ClassPMA && a.ID != attr.ClassPortInfo.ID {
		attr.PortSelect.Put(request.Message.Data(), uint64(t.Number))
	}
	return request
}

func explain(a *attr.Attribute, failure error) error {
	if mad.Unsupported(failure) {
		return reading.UnsupportedError{Attribute: a.Name}
	} else if failure != nil {
		return fmt.Errorf("%s: %w", a.Name, failure)
	}
	return nil
}

// Capabilities reads an agent's ClassPortInfo, once. Failure is the agent's; err is as for mad.Client.Run.
func (r *Reader) Capabilities(ctx context.Context, t reading.Target) (caps attr.Capabilities, failure, err error) {
	if !mad.ValidLID(t.LID) {
		return 0, errNoLID, nil
	}
	if caps, known := r.caps[keyOf(t)]; known {
		return caps, nil, nil
	}
	if err := r.Levels.LearnLevels(ctx, []uint16{t.LID}); err != nil {
		return 0, nil, err
	}
	reply, failure, err := r.client.Do(ctx, r.request(new(mad.Request), t, mad.Get, attr.ClassPortInfo))
	if failure != nil || err != nil {
		return 0, explain(attr.ClassPortInfo, failure), err
	}
	r.caps[keyOf(t)] = attr.GetCapabilities(reply.Message.Data())
	return r.caps[keyOf(t)], nil, nil
}
