package fabric

import (
	"context"
	"strings"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/mad"
)

// verifiedFields are those of PortInfo that a verdict about the topology rests on.
var verifiedFields = func() (fields []*attr.Field) {
	for _, f := range attr.PortInfo.Fields {
		isRate := strings.HasPrefix(f.Name, "LinkWidth") || strings.HasPrefix(f.Name, "LinkSpeed")
		if isRate || f == portState {
			fields = append(fields, f)
		}
	}
	return fields
}()

// isAsKnown compares a new PortInfo with the port's. One that is down goes through several physical states by itself.
func (p *Port) isAsKnown(info []byte) bool {
	now := *p
	now.SetInfo(info)
	if !p.Known || p.LinkUp() != now.LinkUp() || p == p.Agent() && portLID.Get(info) != uint64(p.LID()) {
		return false
	}
	for _, f := range verifiedFields {
		if p.LinkUp() && f.Get(info) != f.Get(p.Info[:]) {
			return false
		}
	}
	return true
}

// Verify reports whether some ports are still as the topology has them, and changes nothing in it. If thorough is set,
// it also asks who is at the far end of each switch port. What did not answer then must still not answer.
func Verify(ctx context.Context, client *mad.Client, ports []*Port, thorough bool) (same bool, err error) {
	same = true
	var askAboutNext func()
	// ask expects an answer that fits, or none if fits is nil.
	ask := func(r *mad.Request, fits func(data []byte) bool, then func()) {
		r.Done = func(reply *mad.Packet, err error) {
			asExpected := err != nil && fits == nil || err == nil && fits != nil && fits(reply.Message.Data())
			if same = same && asExpected; same {
				then()
			}
		}
		client.Submit(r)
	}
	askAboutFarEnd := func(p *Port) {
		route := p.Agent().Route.Through(p.Number)
		if p.Peer == nil {
			ask(p.askWhoIsBeyond(new(mad.Request)), nil, askAboutNext)
			return
		}
		sameName := func(data []byte) bool {
			description, _, _ := strings.Cut(string(data), "\x00")
			return description == p.Peer.Node.Description
		}
		ask(p.askWhoIsBeyond(new(mad.Request)), p.Peer.isDescribedBy, func() {
			if p.Peer.Node.Type == Switch || p.Peer.Node.Incomplete {
				askAboutNext()
				return
			}
			// A host gives its adapter a name only some time after the link is up.
			ask(new(mad.Request).Directed(route, attr.NodeDescription.ID, 0), sameName, askAboutNext)
		})
	}
	askAboutNext = func() {
		if len(ports) == 0 {
			return
		}
		p := ports[0]
		ports = ports[1:]
		if !p.Agent().Routed || len(p.Agent().Route) >= mad.MaxHops {
			same = false
			return
		}
		fits, then := p.isAsKnown, askAboutNext
		if !p.Known {
			fits = nil
		} else if thorough && p.Node.Type == Switch && p.Number != 0 && p.LinkUp() {
			then = func() { askAboutFarEnd(p) }
		}
		ask(p.Agent().Ask(new(mad.Request), attr.PortInfo, p.Number), fits, then)
	}

	// A few at a time, so that the first difference ends the work.
	for range client.Config().SMPWindow {
		askAboutNext()
	}
	err = client.Run(ctx)
	return same, err
}
