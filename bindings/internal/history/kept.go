package history

import (
	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/bindings/internal/sweeps"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
	lua "github.com/yuin/gopher-lua"
)

// shelf holds readings from one round of `serve` to the next, each of which has a new interpreter.
type shelf struct {
	*session.Session
	readings map[string]reading.Reading

	// Within one run, readings of one topology must give the same objects for its ports.
	run    *engine.Interpreter
	owners map[*fabric.Fabric]*subnet.Fabric
}

func (s *shelf) funcs() []engine.Func {
	name := engine.P("name", "string", "shared by all the scripts of the process")
	const example = sweepAll + "history.keep(\"mine\", sweep)\nprint(history.recall(\"mine\").sweep)"
	return []engine.Func{{
		Name:    "keep",
		Summary: "Keeps a sweep and its topology in memory, for the next round of `serve`.",
		Params:  bind.Params{name, engine.P("sweep", "Sweep", "totals, of one discovery")},
		Example: example,
		Run:     s.keep,
	}, {
		Name:    "recall",
		Summary: "Gives what `keep` has kept.",
		Params:  bind.Params{name},
		Results: bind.Params{engine.P("reading", "table|nil", "`fabric`, `ports`, `sweep` and `time`")},
		Example: example,
		Run:     s.recall,
	}}
}

// enter forgets the objects of earlier runs, and of topologies that nothing on the shelf has.
func (s *shelf) enter(c engine.Call) {
	before := s.owners
	s.owners = map[*fabric.Fabric]*subnet.Fabric{}
	for _, kept := range s.readings {
		if owner := before[kept.Fabric]; owner != nil && s.run == c.Interpreter {
			s.owners[kept.Fabric] = owner
		}
	}
	s.run = c.Interpreter
}

func (s *shelf) keep(c engine.Call) bind.Results {
	w := bind.Object[*sweeps.Sweep](c.Arg(2))
	samples.NeedKind(c, w.Kind, counter.Total)
	if len(w.Ports) == 0 {
		delete(s.readings, c.Text(1))
		return nil
	}
	owner := w.Topology(c)
	s.readings[c.Text(1)] = reading.Reading{Time: timeOf(s.Session, w), Fabric: owner.Fabric, Sweep: w.Sweep}
	s.enter(c)
	s.owners[owner.Fabric] = owner
	return nil
}

func (s *shelf) recall(c engine.Call) bind.Results {
	kept, isKept := s.readings[c.Text(1)]
	if !isKept {
		return engine.Return(lua.LNil)
	}
	s.enter(c)
	if s.owners[kept.Fabric] == nil {
		s.owners[kept.Fabric] = subnet.New(c, s.Session, kept.Fabric)
	}
	owner := s.owners[kept.Fabric]
	w := sweeps.Of(owner, kept.Sweep)
	return engine.Return(bind.Table(c,
		bind.Named("fabric", c.Wrap(owner)),
		bind.Named("ports", owner.WrapPorts(c, subnet.Bare(w.Ports))),
		bind.Named("sweep", c.Wrap(w)),
		bind.Named("time", bind.Time(kept.Time)),
	))
}
