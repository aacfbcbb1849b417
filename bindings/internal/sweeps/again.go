package sweeps

import (
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/source"
	lua "github.com/yuin/gopher-lua"
)

func (b binding) againMethod() engine.Func {
	return engine.Func{
		Name: "again",
		Summary: "Reads the same ports again, patiently, unless their topology no longer holds. " +
			"It always reads the set errors, which shows the links to ask about.",
		Params: bind.Params{engine.P("options?", "table", "", setsOption, phyOptionalOption, moduleAgeOption,
			engine.P("follow?", "boolean", "more readings will follow: spread the questions about the quiet links over twenty "+
				"of them, and report the topology's problems each time"))},
		Results: bind.Params{engine.P("sweep", "Sweep|nil", "nil, with nothing reported, if it is time to discover again")},
		Example: sweepAll + "clock.sleep(1)\nprint((sweep:again() or pma.sweep(\"all\")):since(sweep))",
		Run:     onSweep(b.again),
	}
}

func (b binding) again(c engine.Call, w *Sweep) lua.LValue {
	samples.NeedKind(c, w.Kind, counter.Total)
	if len(w.Links) > 0 {
		c.Raise("a host has no topology to hold: read its links again with rdma.sweep")
	}
	given := c.Options(2)
	options, follow := sweepOptions(c, given), given.Flag("follow")
	if len(w.Ports) == 0 {
		return lua.LNil
	}
	topology := w.Topology(c)
	topology.Prepare(c, b.Session)

	c.Progress(fmt.Sprintf("reading %d ports", len(w.Ports)))
	options, restore := withoutPHY(c, options)
	var sweep *reading.Sweep
	b.ask(c, options.Sets.Clears() != "", func(from source.Source) (err error) {
		sweep, err = from.Again(c.Context(), &reading.Reading{Fabric: topology.Fabric, Sweep: w.Sweep}, options, follow)
		return err
	})
	c.Progress("")
	if sweep == nil {
		return lua.LNil
	}

	if follow {
		topology.ReportProblems(c)
	}
	later := newSweep(restore(sweep), w.Ports)
	later.Report(c, given)
	return c.Wrap(later)
}

// Topology gives the one topology of a sweep that has ports.
func (w *Sweep) Topology(c engine.Call) *subnet.Fabric {
	first := w.Ports[0].Owner
	if slices.ContainsFunc(w.Ports, func(port *subnet.Port) bool { return port.Owner.Fabric != first.Fabric }) {
		c.Raise("the sweep's ports come from more than one discovery")
	}
	return first
}

// follow takes the next of a series of readings of the whole fabric.
func (b binding) follow(c engine.Call, options reading.SweepOptions, given engine.Table) *Sweep {
	if options.Sums {
		c.Raise("sums cannot go with follow, which needs each port's own counters")
	}
	options.Turns = int(lua.LVAsNumber(given.Get("turns")))
	b.Names(c) // a wrong file is better said before the work than after
	c.Progress("reading the fabric")
	options, restore := withoutPHY(c, options)
	var taken source.Followed
	b.ask(c, options.Sets.Clears() != "", func(from source.Source) (err error) {
		taken, err = from.Follow(c.Context(), options)
		return err
	})
	c.Progress("")

	w := Of(subnet.Kept(c, b.Session, taken.Fabric), restore(taken.Sweep))
	w.cost = &taken.Cost
	w.fabric.ReportProblems(c)
	w.Report(c, given)
	return w
}

func sweepCost(c engine.Call, w *Sweep) lua.LValue {
	if w.cost == nil {
		return lua.LNil
	}
	return bind.Table(c,
		bind.Named("started", bind.Time(w.cost.Started)),
		bind.Named("finished", bind.Time(w.cost.Finished)),
		bind.Named("discovery_seconds", bind.Number(w.cost.Discovery.Seconds())),
		bind.Named("mads", bind.Number(w.cost.MADs)),
		bind.Named("timeouts", bind.Number(w.cost.Timeouts)),
		bind.Named("failures", bind.Number(w.cost.Failures)),
	)
}
