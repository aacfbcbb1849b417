package fabric

import (
	"context"
	"fmt"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/mad"
)

// Trail finds a fabric one cable at a time, for a caller that needs only a few of its nodes.
// Its results named failure concern one port; those named err mean that the context has ended or the transport has failed.
type Trail struct{ d *discovery }

// StartTrail reads the local port.
func StartTrail(ctx context.Context, client *mad.Client, options Options) (t Trail, failure, err error) {
	t.d = &discovery{Fabric: &Fabric{Partial: true}, client: client, options: options, failed: map[*Node]error{}}
	_, failure, err = t.arrive(ctx, "")
	return t, failure, err
}

// Fabric gives what has been found so far. The ports that were not crossed are not Known.
func (t Trail) Fabric() *Fabric { return t.d.Fabric }

// Cross reads a port of a switch or the local port, and if its link is up the node beyond it.
func (t Trail) Cross(ctx context.Context, exit *Port) (failure, err error) {
	if !exit.Known {
		t.d.readPort(exit, nil)
		if failure, err = t.wait(ctx, exit.Node); failure != nil || err != nil {
			return failure, err
		}
	}
	if exit.Peer != nil || !exit.LinkUp() {
		return nil, nil
	}
	if len(exit.Agent().Route) >= mad.MaxHops {
		return fmt.Errorf("%v is too far away for a directed route", exit), nil
	}

	arrival, failure, err := t.arrive(ctx, exit.Agent().Route.Through(exit.Number))
	if failure != nil {
		return fmt.Errorf("the node beyond %v %w", exit, failure), nil
	}
	if err == nil {
		Connect(exit, arrival)
	}
	return nil, err
}

// arrive reads the node at the end of a route, and of its ports only the one that the route reaches.
func (t Trail) arrive(ctx context.Context, route mad.Route) (arrival *Port, failure, err error) {
	d := t.d
	reply, failure, err := d.client.Do(ctx, new(mad.Request).Directed(route, attr.NodeInfo.ID, 0))
	if failure == nil && err == nil {
		failure = checkNodeInfo(reply.Message.Data())
	}
	if err != nil {
		return nil, nil, err
	}
	if failure != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoAnswer, failure), nil
	}

	info := reply.Message.Data()
	known := d.WithGUID(nodeGUID.Get(info))
	isNew := len(known) == 0 || !sameShape(known[0], info)
	if isNew {
		known = []*Node{d.AddFromInfo(info)}
	}
	arrival = d.place(known[0], info)
	if d.start == nil {
		d.start, d.Origin = arrival, arrival
	}
	agent := arrival.Agent()
	if !agent.Routed {
		agent.Route, agent.Routed = route, true
	}

	if isNew {
		d.get(agent, attr.NodeDescription, nil)
	}
	if isNew && arrival.Node.Type == Switch {
		d.get(agent, attr.SwitchInfo, nil)
	}
	// Port 0 comes first, since its capabilities say how to read the others.
	for _, p := range []*Port{agent, arrival} {
		if !p.Known && failure == nil && err == nil {
			d.readPort(p, nil)
			failure, err = t.wait(ctx, p.Node)
		}
	}
	return arrival, failure, err
}

func (t Trail) wait(ctx context.Context, n *Node) (failure, err error) {
	if err := t.d.client.Run(ctx); err != nil {
		return nil, err
	}
	if failure = t.d.failed[n]; failure != nil {
		return fmt.Errorf("%w: %v: %w", ErrNoAnswer, n, failure), nil
	}
	return nil, nil
}
