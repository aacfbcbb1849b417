package scenario

import (
	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/sim"
)

// managementEvents happen to the subnet manager and to management packets.
var managementEvents = []event{stopManager, mads}

var stopManager = event{
	name:    "stop_manager",
	summary: "Silences the subnet manager. The routes stay.",
	example: `at = 0`,
	change: func(_ call, s *sim.Sim) sim.Change {
		return s.StopManager()
	},
}

var mads = event{
	name:    "mads",
	summary: "Sets what happens to management packets. Apart from the first two, each option is a share from 0 to 1.",
	options: bind.Params{
		engine.P("latency?", "number|string", "for each answer"),
		engine.P("service_level?", "integer", "the only SL that carries PMA queries, as the SA will tell"),
		engine.P("loss?", "number", ""),
		engine.P("busy?", "number", ""),
		engine.P("duplicate?", "number", ""),
		engine.P("late?", "number", ""),
		engine.P("truncate?", "number", ""),
		engine.P("garbage?", "number", ""),
	},
	example: `latency = "200us", loss = 0.05`,
	change:  setWire,
}

func setWire(c call, s *sim.Sim) sim.Change {
	return s.SetWire(sim.Wire{
		Latency:   c.duration("latency"),
		SL:        uint8(c.integer("service_level", 0, 0, 15)),
		Loss:      c.share("loss", 0),
		Busy:      c.share("busy", 0),
		Duplicate: c.share("duplicate", 0),
		Late:      c.share("late", 0),
		Truncate:  c.share("truncate", 0),
		Garbage:   c.share("garbage", 0),
	})
}
