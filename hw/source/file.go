package source

import (
	"context"
	"fmt"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/pma"
	"github.com/ibtally/ibtally/hw/sim"
)

// FromFile makes a source of a file that holds a reading. It also gives a simulator that replays the file, for tools
// that can only send MADs.
func FromFile(content *Content, config Config) (Source, *sim.Sim) {
	reading := content.Reading
	config.Kind = content.Kind
	if reading.Sweep == nil {
		config.Sim = sim.FromTopology(config.Clock, reading.Fabric)
	} else {
		config.Sim = sim.FromReading(config.Clock, reading.Fabric, reading.Sweep)
	}
	// ibnetdiscover's files do not say what it missed, or in which order it went, so they are walked again.
	if content.Kind == Topology {
		return NewLive(config), config.Sim
	}
	if content.withoutProblems {
		reading.Fabric.InferProblems()
	}
	if reading.Fabric.Origin != nil {
		reading.Fabric.RouteFrom(reading.Fabric.Origin)
	}
	return &file{NewLive(config), reading, content.simulated}, config.Sim
}

// file is a source that gives a stored reading as it is. What it cannot look up, it asks of the replay.
type file struct {
	*Live
	reading   *Reading
	simulated bool
}

func (f *file) Successor() Source { return &file{NewLive(f.config), f.reading, f.simulated} }

func (f *file) Traits() Traits {
	traits := f.Live.Traits()
	traits.Counters = f.reading.Sweep != nil
	if f.simulated {
		traits.Simulated = true
		traits.Title = simulatedTitle + ". " + traits.Title
	}
	return traits
}

func (f *file) Earlier() *Reading { return f.reading.Earlier }

func (f *file) Discover(context.Context) (*fabric.Fabric, error) { return f.reading.Fabric, nil }

func (f *file) DiscoverAnew(ctx context.Context) (*fabric.Fabric, error) { return f.Discover(ctx) }

func (f *file) Locate(ctx context.Context, a fabric.Address, how Search) (Located, error, error) {
	return locateInWhole(ctx, f, a, how.Names)
}

func (f *file) Prepare(ctx context.Context, other *fabric.Fabric) error {
	if other == f.reading.Fabric {
		return nil
	}
	return f.Live.Prepare(ctx, other)
}

func (f *file) Sweep(ctx context.Context, ports []*fabric.Port, options pma.SweepOptions) (*pma.Sweep, error) {
	if f.reading.Sweep == nil {
		return f.Live.Sweep(ctx, ports, options)
	}
	return f.reading.Sweep.Replay(ports, options), nil
}

func (f *file) Read(ctx context.Context, options pma.SweepOptions) (*Reading, error) {
	return readInTurn(ctx, f, f.config.Shard, options)
}

func (f *file) Query(ctx context.Context, t pma.Target, q pma.Query) (reading pma.Reading, failure, err error) {
	a := q.Attribute
	if f.reading.Sweep == nil || a.Class == attr.ClassSMP || a == attr.ClassPortInfo {
		return f.Live.Query(ctx, t, q)
	}
	ports, failure := f.portsOf(t)
	if failure != nil {
		return reading, failure, nil
	}
	if a == attr.ExtendedSpeeds {
		// The FEC counters that a sweep stores are in this attribute's other layout.
		if reading, failure = f.reading.Sweep.Answer(attr.ExtendedSpeedsRSFEC, ports); failure == nil {
			return reading, nil, nil
		}
	}
	reading, failure = f.reading.Sweep.Answer(a, ports)
	return reading, failure, nil
}

func (f *file) Capabilities(ctx context.Context, t pma.Target) (caps attr.Capabilities, failure, err error) {
	if f.reading.Sweep == nil {
		return f.Live.Capabilities(ctx, t)
	}
	t.Number = attr.AllPorts
	ports, failure := f.portsOf(t)
	for _, port := range ports {
		var stored *pma.Entry
		if stored, failure = f.reading.Sweep.Stored(port); failure == nil {
			return stored.Caps, nil, nil
		}
	}
	return 0, failure, nil
}

// portsOf gives the ports that a query is about: one, or all that its agent answers for.
func (f *file) portsOf(t pma.Target) ([]*fabric.Port, error) {
	agent := t.Agent
	if agent == nil {
		address, err := fabric.ParseAddress(fmt.Sprint(t.LID))
		if err == nil {
			agent, err = f.reading.Fabric.Find(address)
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
