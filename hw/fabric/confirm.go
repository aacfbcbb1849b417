package fabric

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/mad"
)

// ErrMoved means that an agent's LID now reaches another port.
var ErrMoved = errors.New("its LID now belongs to another port")

// Proof finds out which LID an agent has now. A PMA reply does not say who sent it, so this is what ties counters to a GUID.
// It can be used again once Done has been called.
type Proof struct {
	Client *mad.Client
	// Shortcut, while it is true, lets one SMP routed by LID replace two directed ones. Proof clears it if those go unanswered.
	Shortcut *bool
	Done     func(lid uint16, err error)
	// Dispensable lets it fail without a query in a mass outage.
	Dispensable bool

	request mad.Request
	agent   *Port
	lid     uint16 // what the end of the route said
	final   bool   // the route has been tried
}

// Start submits the first query.
func (p *Proof) Start(agent *Port) {
	p.agent, p.final, p.request.Done = agent, !agent.Routed, p.answered
	switch {
	case agent.vouched:
		p.Done(agent.LID(), nil)
	case p.final || p.Shortcut != nil && *p.Shortcut && mad.ValidLID(agent.LID()):
		p.askByLID()
	default:
		p.askByRoute(attr.PortInfo, agent.Number)
	}
}

func (p *Proof) askByLID() {
	if p.request.Attempts = 1; p.final {
		p.request.Attempts = 0
	}
	p.request.Routed(p.agent.LID(), attr.NodeInfo.ID, 0)
	p.submit()
}

func (p *Proof) askByRoute(a *attr.Attribute, modifier uint8) {
	p.request.Attempts = 0
	p.agent.Ask(&p.request, a, modifier)
	p.submit()
}

func (p *Proof) submit() {
	p.request.Callee, p.request.Dispensable = p.agent.Callee(), p.Dispensable
	p.Client.Submit(&p.request)
}

func (p *Proof) answered(reply *mad.Packet, err error) {
	asked, agent := &p.request.Message, p.agent
	byLID, isInfo := asked.Class() == mad.ClassSMP, asked.Attribute() == attr.NodeInfo.ID
	same := err == nil && isInfo && agent.answersWith(reply.Message.Data())
	switch {
	case byLID && same:
		p.Done(agent.LID(), nil)
	case byLID && !p.final:
		if err != nil {
			*p.Shortcut = false
		}
		p.askByRoute(attr.PortInfo, agent.Number)
	case byLID && err != nil:
		p.Done(0, fmt.Errorf("cannot confirm that LID %d is still this port's: %w", agent.LID(), err))
	case byLID:
		p.Done(0, fmt.Errorf("%w (LID %d is 0x%016x)", ErrMoved, agent.LID(), nodeGUID.Get(reply.Message.Data())))
	case same:
		p.Done(p.lid, nil)
	case err == nil && !isInfo:
		p.lid = uint16(portLID.Get(reply.Message.Data()))
		p.askByRoute(attr.NodeInfo, 0)
	default:
		// The route leads elsewhere now, or nowhere, but the LID may still be right.
		p.final = true
		p.askByLID()
	}
}

func (p *Port) isDescribedBy(info []byte) bool {
	return nodeGUID.Get(info) == p.Node.GUID && (p.Node.Type == Switch || nodeArrival.Get(info) == uint64(p.Number))
}

// answersWith is isDescribedBy for a query that any plane of p may have got.
func (p *Port) answersWith(info []byte) bool {
	if p.isDescribedBy(info) {
		return true
	}
	arrival, _ := p.Node.Port(int(nodeArrival.Get(info)))
	return nodeGUID.Get(info) == p.Node.GUID && p.IsPlaneWith(arrival)
}

// Attach gives a saved fabric directed routes from the local port, if that port is in it.
func (f *Fabric) Attach(ctx context.Context, client *mad.Client) error {
	f.FindSharedLIDs()
	reply, failure, err := client.Do(ctx, new(mad.Request).Directed("", attr.NodeInfo.ID, 0))
	if failure != nil || err != nil {
		return err
	}
	info := reply.Message.Data()
	for _, n := range f.WithGUID(nodeGUID.Get(info)) {
		if sameShape(n, info) && checkNodeInfo(info) == nil && n.Ports[nodeArrival.Get(info)] != nil {
			f.RouteFrom(n.Ports[nodeArrival.Get(info)])
		}
	}
	return nil
}

// AttachOnce is Attach for a saved fabric that has not been attached yet, and otherwise does nothing.
func (f *Fabric) AttachOnce(ctx context.Context, client *mad.Client) error {
	if !f.Saved || f.attached {
		return nil
	}
	err := f.Attach(ctx, client)
	f.attached = err == nil
	return err
}

// FindSharedLIDs notes the agents whose LIDs overlap, for SharesLIDWith.
func (f *Fabric) FindSharedLIDs() {
	owners := make(map[uint16]*Port, len(f.Nodes))
	for _, n := range f.Nodes {
		for _, agent := range n.Agents() {
			if agent.twin = nil; !mad.ValidLID(agent.LID()) {
				continue
			}
			for offset := range uint16(1) << agent.LMC() {
				if other := owners[agent.LID()+offset]; other != nil && !agent.IsPlaneWith(other) {
					agent.twin, other.twin = other, agent
				}
				owners[agent.LID()+offset] = agent
			}
		}
	}
}

// SharesLIDWith gives another agent that answers to p's LID, or nil.
func (p *Port) SharesLIDWith() *Port {
	twin := p.Agent().twin
	for _, plane := range p.Planes() {
		twin = cmp.Or(twin, plane.twin)
	}
	if twin == nil {
		return nil
	}
	if lmc := max(p.LMC(), twin.LMC()); p.LID()>>lmc != twin.LID()>>lmc {
		return nil
	}
	return twin
}

// FromNodeRecord makes a fabric of the one node that the SA describes, for those who cannot send it SMPs.
func FromNodeRecord(info []byte, lid uint16) (*Fabric, *Port, error) {
	if err := checkNodeInfo(info); err != nil {
		return nil, nil, err
	}
	d := discovery{Fabric: &Fabric{Partial: true}}
	agent := d.place(d.AddFromInfo(info), info).Agent()
	agent.SetLID(lid, 0)
	agent.vouched = true
	return d.Fabric, agent, nil
}

// Recheck reports whether each port's cable still leads where the fabric says, and whether each port without one still
// has no link. It reads the port's PortInfo again.
func Recheck(ctx context.Context, client *mad.Client, ports []*Port) (same bool, err error) {
	same = true
	ask := func(r *mad.Request, fits func(data []byte) bool) {
		r.Done = func(reply *mad.Packet, err error) { same = err == nil && fits(reply.Message.Data()) && same }
		client.Submit(r)
	}
	for _, p := range ports {
		agent := p.Agent()
		if !agent.Routed || len(agent.Route) >= mad.MaxHops {
			same = false
			break
		}
		ask(agent.Ask(new(mad.Request), attr.PortInfo, p.Number), func(data []byte) bool {
			p.SetInfo(data)
			hasNewLink := p.Number != 0 && p.Peer == nil && p.LinkUp()
			return !hasNewLink
		})
		if p.Node.Type == Switch && p.Peer != nil {
			ask(new(mad.Request).Directed(agent.Route.Through(p.Number), attr.NodeInfo.ID, 0), p.Peer.isDescribedBy)
		}
	}
	err = client.Run(ctx)
	return same, err
}
