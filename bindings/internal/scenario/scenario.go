// Package scenario declares the Lua module sim, which builds a simulated fabric and schedules its faults.
//
// Each function is a setting, which acts at once, or an event, which can be put off and undone. To add one, declare
// it in the file of its subject, and name it in that file's list. To add an option, declare it and read it there.
package scenario

import (
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/sim"
)

// The roles of interpreters that get the sim module.
const (
	RoleScenario = "scenario"
	RoleTest     = "test"
)

// Lab is what the module needs from the session.
type Lab interface {
	// Simulator gives the simulator that is being built, and raises if there is none.
	Simulator(c engine.Call) *sim.Sim
	// Load does all of sim.load.
	Load(c engine.Call, file string)
}

// Module declares sim.
func Module(lab Lab) *engine.Module {
	funcs := []engine.Func{fatTree.declare(lab), declareLoad(lab)}
	for _, s := range settings {
		funcs = append(funcs, s.declare(lab))
	}
	for _, e := range slices.Concat(linkEvents, phyEvents, nodeEvents, counterEvents, managementEvents, hostEvents) {
		funcs = append(funcs, e.declare(lab))
	}
	return &engine.Module{
		Name: "sim",
		Summary: "Builds a simulated fabric and schedules its faults, in a scenario file or a test. " +
			`Ports and nodes are given by address, such as "leaf01/3" or "gpu007".`,
		Only:  []string{RoleScenario, RoleTest},
		Funcs: funcs,
	}
}

func declareLoad(lab Lab) engine.Func {
	return engine.Func{
		Name: "load",
		Summary: "Starts from a saved topology or a snapshot's, giving new LIDs to the ports that lack one; " +
			"or from the demo fabric, with its faults.",
		Params:  bind.Params{engine.P("file", "string", `relative to the calling file, or "demo"`)},
		Example: `sim.load("demo")`,
		Run: func(c engine.Call) bind.Results {
			lab.Load(c, c.Text(1))
			return nil
		},
	}
}

// smallTree starts the examples that need a fabric.
const smallTree = "sim.fat_tree {}\n"

// setting is a function that takes one table of options, and acts at once.
type setting struct {
	name    string
	summary string
	options bind.Params
	example string
	apply   func(call)
}

func (s setting) declare(lab Lab) engine.Func {
	return engine.Func{
		Name:    s.name,
		Summary: s.summary,
		Params:  bind.Params{engine.P("options?", "table", "", s.options...)},
		Example: s.example,
		Run: func(c engine.Call) bind.Results {
			s.apply(call{Call: c, lab: lab, options: c.Options(1)})
			return nil
		},
	}
}

// event is a function whose change can be put off, and undone later.
type event struct {
	name    string
	summary string
	options bind.Params // apart from the timing
	example string      // only what stands between the braces
	change  func(call, *sim.Sim) sim.Change
}

// timing is the options that every event takes.
var timing = bind.Params{
	engine.P("at?", "number|string", "how long from now the fault starts; at once by default"),
	engine.P("lasting?", "number|string", "how long it lasts; for ever by default"),
}

func (e event) declare(lab Lab) engine.Func {
	scheduling := setting{
		name:    e.name,
		summary: e.summary,
		options: slices.Concat(e.options, timing),
		example: smallTree + "sim." + e.name + " { " + e.example + " }",
		apply:   e.schedule,
	}
	return scheduling.declare(lab)
}

func (e event) schedule(c call) {
	s := c.simulator()
	delay := c.duration("at")
	lasting := c.duration("lasting")
	s.Schedule(delay, lasting, e.change(c, s))
}
