package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/fabric"
)

// Locate takes the cheapest way to an address, and discovers the fabric if there is none.
func (l *Live) Locate(ctx context.Context, a fabric.Address, how Search) (found Located, failure, err error) {
	var agent *fabric.Port
	err = l.use(ctx, func() (err error) {
		found.Fabric, agent, err = l.readNode(ctx, a, how)
		if errors.Is(err, fabric.ErrNoAnswer) {
			failure, err = fmt.Errorf("%s %w", a, err), nil
		}
		return err
	})
	switch {
	case err != nil:
		return Located{}, nil, err
	case failure != nil && (a.Kind == fabric.ByRoute || how.BySA || l.client.Local().NoSMP):
		// Discovery would fare no better, or is not wanted.
		return Located{}, failure, nil
	case agent == nil:
	case a.Port < 0:
		found.Port = agent
		return found, nil, nil
	case agent.Node.Type == fabric.Switch || a.Port == int(agent.Number):
		// An adapter's other port has a LID of its own, perhaps on another subnet, so only discovery finds that.
		found.Port, failure = agent.Node.PortAt(a)
		return found, failure, nil
	}
	return locateInWhole(ctx, l, a, how.Names)
}

func locateInWhole(ctx context.Context, from Source, a fabric.Address, names map[uint64]string) (found Located, failure, err error) {
	whole, err := from.Discover(ctx, Discovery{})
	if err != nil {
		return found, nil, err
	}
	whole.Rename(names)
	port, failure := whole.Find(a)
	return Located{Fabric: whole, Whole: true, Port: port}, failure, nil
}

// readNode reads the node at an address without a discovery. It gives no agent if that cannot be done.
func (l *Live) readNode(ctx context.Context, a fabric.Address, how Search) (*fabric.Fabric, *fabric.Port, error) {
	noSMP := l.client.Local().NoSMP
	hasRecord := a.Kind == fabric.ByLID || a.Kind == fabric.ByGUID || a.Kind == fabric.ByRoute && a.Route == ""
	if hasRecord && (noSMP || how.BySA && !how.Linked) {
		f, agent, err := l.askSA(ctx, a)
		if noSMP || !errors.Is(err, fabric.ErrNoAnswer) {
			return f, agent, err
		}
	}

	switch {
	case a.Kind == fabric.ByRoute:
		return fabric.ReadRoute(ctx, l.client, l.discovery(), a.Route, how.Linked)
	case a.Kind == fabric.ByName:
		return nil, nil, nil
	case how.Linked:
		// Only a directed route leads on to the neighbours, and the tables give one.
		_, agent, err := l.reachFromHere(ctx, a)
		if agent == nil {
			return nil, nil, err
		}
		return fabric.ReadRoute(ctx, l.client, l.discovery(), agent.Route, true)
	case a.Kind == fabric.ByLID:
		return fabric.ReadLID(ctx, l.client, l.discovery(), a.LID)
	}

	lid, failure, err := l.sa.LID(ctx, a.GUID)
	if failure != nil || err != nil {
		return nil, nil, err
	}
	f, agent, err := fabric.ReadLID(ctx, l.client, l.discovery(), lid)
	if err == nil && agent.GUID != a.GUID {
		return nil, nil, nil // the SA is out of date
	}
	return f, agent, err
}

// askSA gives the SA's record of a LID, a port GUID or the local port.
func (l *Live) askSA(ctx context.Context, a fabric.Address) (f *fabric.Fabric, agent *fabric.Port, err error) {
	var failure error
	lid := cmp.Or(a.LID, l.client.Local().LID)
	if a.Kind == fabric.ByGUID {
		lid, failure, err = l.sa.LID(ctx, a.GUID)
	}
	var info []byte
	var description string
	if failure == nil && err == nil {
		info, description, failure, err = l.sa.Node(ctx, lid)
	}
	if err != nil {
		return nil, nil, err
	}
	if failure == nil {
		f, agent, failure = fabric.FromNodeRecord(info, lid)
	}
	if failure != nil {
		return nil, nil, fmt.Errorf("%w through the SA: %w", fabric.ErrNoAnswer, failure)
	}
	agent.Node.Describe(description)
	return f, agent, nil
}
