package scenario

import (
	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/sim"
)

// managementEvents happen to the subnet manager and to management packets.
var managementEvents = []event{startManager, stopManager, setAttribute, misroute, mads}

var misroute = event{
	name:    "misroute",
	summary: "Changes one entry of a switch's forwarding table, which makes a detour, a loop or a dead end.",
	options: bind.Params{
		engine.P("node", "string", "the switch"),
		engine.P("to", "string", "the port whose LID it is"),
		engine.P("exit?", "integer", "by default 255, for no route"),
	},
	example: `node = "leaf01", to = "gpu002", exit = 1`,
	change: func(c call, s *sim.Sim) sim.Change {
		return s.Misroute(c.node("node"), c.port("to"), uint8(c.integer("exit", 255, 0, 255)))
	},
}

var mads = event{
	name:    "mads",
	summary: "Sets what happens to management packets. Apart from `latency` and `service_level`, each option is the share of the answers that it strikes, from 0 to 1.",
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
