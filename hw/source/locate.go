package source

import (
	"context"
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/fabric"
)

// Locate takes the cheapest way to an address, and discovers the fabric if there is none.
func (l *Live) Locate(ctx context.Context, a fabric.Address, linked bool, names map[uint64]string) (found Located, failure, err error) {
	var agent *fabric.Port
	err = l.use(ctx, func() (err error) {
		found.Fabric, agent, err = l.readNode(ctx, a, linked)
		if errors.Is(err, fabric.ErrNoAnswer) {
			failure, err = fmt.Errorf("%s %w", a, err), nil
		}
		return err
	})
	switch {
	case err != nil:
		return Located{}, nil, err
	case failure != nil && (a.Kind == fabric.ByRoute || l.client.Local().NoSMP):
		// Discovery would fare no better.
		return Located{}, failure, nil
	case agent == nil:
	case a.Port < 0:
		found.Port = agent
		return found, nil, nil
	case agent.Node.Type == fabric.Switch || a.Port == int(agent.Number):
		// An adapter's other port has a LID of its own, perhaps on another subnet, so only discovery finds that.
		found.Port, failure = agent.Node.Port(a.Port)
		return found, failure, nil
	}
	return locateInWhole(ctx, l, a, names)
}

func locateInWhole(ctx context.Context, from Source, a fabric.Address, names map[uint64]string) (found Located, failure, err error) {
	whole, err := from.Discover(ctx)
	if err != nil {
		return found, nil, err
	}
	whole.Rename(names)
	port, failure := whole.Find(a)
	return Located{Fabric: whole, Whole: true, Port: port}, failure, nil
}

// readNode reads the node at an address without a discovery. It gives no agent if that cannot be done.
func (l *Live) readNode(ctx context.Context, a fabric.Address, linked bool) (*fabric.Fabric, *fabric.Port, error) {
	local := l.client.Local()
	switch {
	case a.Kind == fabric.ByRoute && local.NoSMP && a.Route == "":
		return l.readLID(ctx, local.LID)
	case a.Kind == fabric.ByRoute:
		return fabric.ReadRoute(ctx, l.client, l.discovery(), a.Route, linked)
	case a.Kind == fabric.ByName, linked && !local.NoSMP:
		return nil, nil, nil
	case a.Kind == fabric.ByLID:
		return l.readLID(ctx, a.LID)
	}

	lid, failure, err := l.sa.LID(ctx, a.GUID)
	if failure != nil || err != nil {
		return nil, nil, err
	}
	f, agent, err := l.readLID(ctx, lid)
	if err == nil && !local.NoSMP && agent.GUID != a.GUID {
		return nil, nil, nil // the SA is out of date
	}
	return f, agent, err
}

// readLID asks the node itself, or the SA if the local port cannot send SMPs.
func (l *Live) readLID(ctx context.Context, lid uint16) (*fabric.Fabric, *fabric.Port, error) {
	if !l.client.Local().NoSMP {
		return fabric.ReadLID(ctx, l.client, l.discovery(), lid)
	}
	info, failure, err := l.sa.NodeInfo(ctx, lid)
	if err != nil {
		return nil, nil, err
	}
	if failure != nil {
		return nil, nil, fmt.Errorf("%w through the SA: %w", fabric.ErrNoAnswer, failure)
	}
	return fabric.FromNodeRecord(info, lid)
}
