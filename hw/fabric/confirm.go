package fabric

import (
	"context"
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/mad"
)

// ErrMoved means that an agent's LID now reaches another port.
var ErrMoved = errors.New("its LID now belongs to another port")

// Confirm finds out which LID an agent has now, using r. A PMA reply does not say who sent it, so this is what ties
// counters to a GUID. It asks at the end of the agent's route, and only if another node is there, or none, by LID.
func Confirm(client *mad.Client, r *mad.Request, agent *Port, done func(lid uint16, err error)) {
	ask := func(r *mad.Request, then func(data []byte, err error)) {
		r.Done = func(reply *mad.Packet, err error) {
			if err != nil {
				then(nil, err)
			} else {
				then(reply.Message.Data(), nil)
			}
		}
		client.Submit(r)
	}
	byLID := func() {
		ask(r.Routed(agent.LID(), attr.NodeInfo.ID, 0), func(info []byte, err error) {
			switch {
			case err != nil:
				done(0, fmt.Errorf("cannot confirm that LID %d is still this port's: %w", agent.LID(), err))
			case !agent.isDescribedBy(info):
				done(0, fmt.Errorf("%w (LID %d is 0x%016x)", ErrMoved, agent.LID(), nodeGUID.Get(info)))
			default:
				done(agent.LID(), nil)
			}
		})
	}
	if agent.vouched {
		done(agent.LID(), nil)
		return
	} else if !agent.Routed {
		byLID()
		return
	}
	ask(agent.Ask(r, attr.PortInfo, agent.Number), func(data []byte, err error) {
		if err != nil {
			byLID()
			return
		}
		lid := uint16(portLID.Get(data))
		ask(agent.Ask(r, attr.NodeInfo, 0), func(info []byte, err error) {
			if err != nil || !agent.isDescribedBy(info) {
				byLID()
				return
			}
			done(lid, nil)
		})
	})
}

func (p *Port) isDescribedBy(info []byte) bool {
	return nodeGUID.Get(info) == p.Node.GUID && (p.Node.Type == Switch || nodeArrival.Get(info) == uint64(p.Number))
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

// FindSharedLIDs notes the agents whose LIDs overlap, for SharesLIDWith.
func (f *Fabric) FindSharedLIDs() {
	owners := make(map[uint16]*Port, len(f.Nodes))
	for _, n := range f.Nodes {
		for _, agent := range n.Agents() {
			if agent.twin = nil; !mad.ValidLID(agent.LID()) {
				continue
			}
			for offset := range uint16(1) << agent.LMC() {
				if other := owners[agent.LID()+offset]; other != nil {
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
	if twin == nil {
		return nil
	}
	if lmc := max(p.LMC(), twin.LMC()); p.LID()>>lmc != twin.LID()>>lmc {
		return nil
	}
	return twin
}

// FromNodeRecord makes a fabric of the one node that the SA describes, for a local port that cannot send SMPs.
func FromNodeRecord(info []byte, lid uint16) (*Fabric, *Port, error) {
	if err := checkNodeInfo(info); err != nil {
		return nil, nil, err
	}
	d := discovery{Fabric: &Fabric{}}
	agent := d.place(d.AddFromInfo(info), info).Agent()
	agent.SetLID(lid, 0)
	agent.vouched = true
	return d.Fabric, agent, nil
}

// Recheck reports whether each port's cable still leads where the fabric says, and reads the port's PortInfo again.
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
			return true
		})
		if p.Node.Type == Switch && p.Peer != nil {
			ask(new(mad.Request).Directed(agent.Route.Through(p.Number), attr.NodeInfo.ID, 0), p.Peer.isDescribedBy)
		}
	}
	err = client.Run(ctx)
	return same, err
}
