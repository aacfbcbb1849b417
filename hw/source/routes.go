package source

import (
	"context"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/route"
)

// Traced is a route's two ends, in a topology that has at least the nodes on the way.
type Traced struct {
	Routes   *route.Routes
	From, To *fabric.Port
	Whole    bool // the topology is the whole subnet
}

func (l *Live) withClient(ctx context.Context, work func(*mad.Client) error) error {
	return l.use(ctx, func() error { return work(l.client) })
}

// Routes gives the routes of a topology. Only one that has just been discovered or rechecked has tables to read.
func (l *Live) Routes(f *fabric.Fabric) *route.Routes {
	if f.Saved && !f.Rechecked || !l.Traits().Live {
		return route.Stored(f)
	}
	routes := route.Live(f, l.withClient)
	routes.ManagerLID = l.access.SALID
	return routes
}

// lidOf gives 0 for an address that only a discovery can find.
func (l *Live) lidOf(ctx context.Context, a fabric.Address) (lid uint16, err error) {
	switch {
	case !l.Traits().Live || l.client.Local().NoSMP:
	case a.Kind == fabric.ByLID:
		lid = a.LID
	case a.Kind == fabric.ByGUID:
		var failure error
		if lid, failure, err = l.sa.LID(ctx, a.GUID); failure != nil {
			lid = 0
		}
	}
	return lid, err
}

// reach follows the tables from a port to an address. It gives no agent if they do not lead to it.
func (l *Live) reach(ctx context.Context, trace *route.Trace, from *fabric.Port, a fabric.Address) (*fabric.Port, error) {
	lid, err := l.lidOf(ctx, a)
	if lid == 0 || err != nil {
		return nil, err
	}
	path, _, err := trace.Follow(ctx, from, lid)
	if path.Outcome != route.Arrives || a.Kind == fabric.ByGUID && path.Last.GUID != a.GUID {
		return nil, err
	}
	isOtherPort := a.Port >= 0 && path.Last.Node.Type != fabric.Switch && a.Port != int(path.Last.Number)
	if isOtherPort {
		return nil, err
	}
	return path.Last, err
}

// reachFromHere starts a trace at the local port, and follows the tables to an address.
func (l *Live) reachFromHere(ctx context.Context, a fabric.Address) (trace *route.Trace, agent *fabric.Port, err error) {
	if !l.Traits().Live || a.Kind != fabric.ByLID && a.Kind != fabric.ByGUID {
		return nil, nil, nil
	}
	trace, failure, err := route.NewTrace(ctx, l.client, l.discovery(), l.withClient)
	if failure != nil || err != nil {
		return nil, nil, err
	}
	agent, err = l.reach(ctx, trace, trace.Fabric.Origin, a)
	return trace, agent, err
}

// Trace finds the nodes on the route between two addresses, and if both is set on the way back. It discovers the
// fabric only for a name, or when the tables do not lead there.
func (l *Live) Trace(ctx context.Context, from, to fabric.Address, both bool, names map[uint64]string) (found Traced, failure, err error) {
	err = l.use(ctx, func() (err error) {
		var trace *route.Trace
		if trace, found.From, err = l.reachFromHere(ctx, from); found.From == nil {
			return err
		}
		if found.To, err = l.reach(ctx, trace, found.From, to); found.To == nil {
			return err
		}
		found.Routes = trace.Routes
		if both {
			_, _, err = trace.Follow(ctx, found.To, found.From.LID()) // asking for this route will give its failure
		}
		return err
	})
	if found.Routes != nil || err != nil {
		return found, nil, err
	}
	return traceInWhole(ctx, l, from, to, names)
}

func (f *file) Trace(ctx context.Context, from, to fabric.Address, _ bool, names map[uint64]string) (Traced, error, error) {
	return traceInWhole(ctx, f, from, to, names)
}

func traceInWhole(ctx context.Context, s Source, from, to fabric.Address, names map[uint64]string) (found Traced, failure, err error) {
	start, failure, err := locateInWhole(ctx, s, from, names)
	if err != nil {
		return found, nil, err
	}
	found = Traced{Routes: s.Routes(start.Fabric), From: start.Port, Whole: true}
	if failure == nil {
		found.To, failure = start.Fabric.Find(to)
	}
	return found, failure, nil
}
