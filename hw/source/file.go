package source

import (
	"context"
	"fmt"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/sim"
)

// FromFile makes a source of a file that holds a reading. It also gives a simulator that replays the file, for tools
// that can only send MADs.
func FromFile(content *Content, config Config) (Source, *sim.Sim) {
	stored := content.Reading
	config.Kind = content.Kind
	if stored.Sweep == nil {
		config.Sim = sim.FromTopology(config.Clock, stored.Fabric)
	} else {
		config.Sim = sim.FromReading(config.Clock, stored.Fabric, stored.Sweep)
	}
	// ibnetdiscover's files do not say what it missed, or in which order it went, so they are walked again.
	if content.Kind == Topology {
		return NewLive(config), config.Sim
	}
	if content.withoutProblems {
		stored.Fabric.InferProblems()
	}
	if stored.Fabric.Origin != nil {
		stored.Fabric.RouteFrom(stored.Fabric.Origin)
	}
	return &file{NewLive(config), stored, content.uncounted, content.simulated}, config.Sim
}

// file is a source that gives a stored reading as it is. What it cannot look up, it asks of the replay.
type file struct {
	*Live
	stored    *reading.Reading
	uncounted *reading.Sweep // what a dump without counters holds instead
	simulated bool
}

func (f *file) Successor() Source {
	return &file{NewLive(f.config), f.stored, f.uncounted, f.simulated}
}

func (f *file) Traits() Traits {
	traits := f.Live.Traits()
	traits.Counters = f.stored.Sweep != nil
	if f.simulated {
		traits.Simulated = true
		traits.Title = simulatedTitle + ". " + traits.Title
	}
	return traits
}

func (f *file) Earlier() *reading.Reading { return f.stored.Earlier }

func (f *file) Discover(context.Context, Discovery) (*fabric.Fabric, error) {
	return f.stored.Fabric, nil
}

func (f *file) Locate(ctx context.Context, a fabric.Address, how Search) (Located, error, error) {
	return locateInWhole(ctx, f, a, how.Names)
}

func (f *file) Prepare(ctx context.Context, other *fabric.Fabric) error {
	if other == f.stored.Fabric {
		return nil
	}
	return f.Live.Prepare(ctx, other)
}

func (f *file) Sweep(ctx context.Context, ports []*fabric.Port, options reading.SweepOptions) (*reading.Sweep, error) {
	if f.stored.Sweep == nil {
		return f.sweepWithoutCounters(ctx, ports, options)
	}
	return f.stored.Sweep.Replay(ports, options), nil
}

// sweepWithoutCounters gives what the file does hold. If counters are asked for, every port fails for want of them.
func (f *file) sweepWithoutCounters(ctx context.Context, ports []*fabric.Port, options reading.SweepOptions) (*reading.Sweep, error) {
	if f.uncounted == nil {
		return f.Live.Sweep(ctx, ports, options)
	}
	held := f.uncounted.Replay(ports, options)
	if !options.Sets.NeedsAgent() {
		return held, nil
	}
	sweep, err := f.Live.Sweep(ctx, ports, options)
	if err == nil {
		sweep.Rows = held.Rows
	}
	return sweep, err
}

func (f *file) Read(ctx context.Context, options reading.SweepOptions) (*reading.Reading, error) {
	return readInTurn(ctx, f, f.config.Shard, options)
}

func (f *file) Again(ctx context.Context, earlier *reading.Reading, options reading.SweepOptions, _ bool) (*reading.Sweep, error) {
	if earlier.Fabric != f.stored.Fabric {
		return nil, nil
	}
	return f.Sweep(ctx, portsOf(earlier.Sweep), options)
}

func (f *file) Follow(ctx context.Context, options reading.SweepOptions) (Followed, error) {
	now := f.config.Clock.Now()
	taken, err := f.Read(ctx, options)
	return Followed{taken, Cost{Started: now, Finished: now}}, err
}

func (f *file) Query(ctx context.Context, t reading.Target, q reading.Query) (reply reading.Reply, failure, err error) {
	a := q.Attribute
	if f.stored.Sweep == nil || a.Class == attr.ClassSMP || a == attr.ClassPortInfo {
		return f.Live.Query(ctx, t, q)
	}
	ports, failure := f.portsOf(t)
	if failure != nil {
		return reply, failure, nil
	}
	if a == attr.ExtendedSpeeds {
		// The FEC counters that a sweep stores are in this attribute's other layout.
		if reply, failure = f.stored.Sweep.Answer(attr.ExtendedSpeedsRSFEC, ports); failure == nil {
			return reply, nil, nil
		}
	}
	reply, failure = f.stored.Sweep.Answer(a, ports)
	return reply, failure, nil
}

func (f *file) Capabilities(ctx context.Context, t reading.Target) (caps attr.Capabilities, failure, err error) {
	if f.stored.Sweep == nil {
		return f.Live.Capabilities(ctx, t)
	}
	t.Number = attr.AllPorts
	ports, failure := f.portsOf(t)
	for _, port := range ports {
		var stored *reading.Entry
		if stored, failure = f.stored.Sweep.Stored(port); failure == nil {
			return stored.Caps, nil, nil
		}
	}
	return 0, failure, nil
}

// portsOf gives the ports that a query is about: one, or all that its agent answers for.
func (f *file) portsOf(t reading.Target) ([]*fabric.Port, error) {
	agent := t.Agent
	if agent == nil {
		address, err := fabric.ParseAddress(fmt.Sprint(t.LID))
		if err == nil {
			agent, err = f.stored.Fabric.Find(address)
		}
		if err != nil {
			return nil, err
		}
	}
	if t.Number == attr.AllPorts && agent.Node.Type == fabric.Switch {
		return agent.Node.CountedPorts(), nil
	}
	if t.Number == attr.AllPorts {
		return []*fabric.Port{agent}, nil
	}
	port, err := agent.Node.Port(int(t.Number))
	if err != nil {
		return nil, err
	}
	return []*fabric.Port{port}, nil
}
