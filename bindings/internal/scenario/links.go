package scenario

import (
	"cmp"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/sim"
)

// linkEvents happen to cables and to the traffic on them.
var linkEvents = []event{
	badCable, flap, degrade, congest, slowReceiver, deadlock, blackHole, flow,
	wrongPartition, stuckInInitialize, unplug, swapCables,
}

var badCable = event{
	name:    "bad_cable",
	summary: "Damages what a port receives.",
	options: bind.Params{portOption, engine.P("ber?", "number", "the bit error rate; 1e-9 by default")},
	example: `port = "leaf01/3", ber = 1e-9, at = "2s"`,
	change: func(c call, s *sim.Sim) sim.Change {
		return s.BadCable(c.cabledPort("port"), c.share("ber", 1e-9))
	},
}

var reasonOption = engine.P("reason?", "integer", "the link-down code that the port then gives")

var flap = event{
	name:    "flap",
	summary: "Drops a link again and again: the first time one period after it starts.",
	options: bind.Params{portOption, engine.P("every?", "number|string", "the period; 2s by default"), reasonOption},
	example: `port = "leaf01/3", every = "2s"`,
	change: func(c call, s *sim.Sim) sim.Change {
		const lostAlignment = 4
		port := c.cabledPort("port")
		reason := s.BlameDrop(port, uint8(c.integer("reason", lostAlignment, 0, 255)), 0)
		return sim.Together(reason, s.Flap(port, cmp.Or(c.duration("every"), 2*time.Second)))
	},
}

var degrade = event{
	name:    "degrade",
	summary: "Retrains a link below what its ends allow.",
	options: bind.Params{portOption, engine.P("rate", "string", "")},
	example: `port = "leaf01/3", rate = "1xEDR"`,
	change: func(c call, s *sim.Sim) sim.Change {
		lanes, speed := c.rate("rate")
		return s.Degrade(c.cabledPort("port"), lanes, speed)
	},
}

var congest = event{
	name:    "congest",
	summary: "Makes several hosts flood one. Its link is then full, and the ports before it wait.",
	options: bind.Params{portOption, engine.P("senders?", "integer", "how many hosts send; 6 by default")},
	example: `port = "gpu003", senders = 6`,
	change: func(c call, s *sim.Sim) sim.Change {
		return s.Congest(c.cabledPort("port"), c.integer("senders", 6, 1, 1000))
	},
}

var slowReceiver = event{
	name: "slow_receiver",
	summary: "Makes a host take its packets slowly. If more is sent to it, its switch port waits while almost idle, " +
		"the waiting backs up, and the switch discards a few packets each second.",
	options: bind.Params{portOption, engine.P("share?", "number", "the share that it takes of what its link could carry; 0.01 by default")},
	example: `port = "gpu003", share = 0`,
	change: func(c call, s *sim.Sim) sim.Change {
		change, err := s.SlowReceiver(c.cabledPort("port"), c.share("share", 0.01))
		c.Check(err)
		return change
	},
}

var deadlock = event{
	name:    "deadlock",
	summary: "Makes a circle of switch ports wait all the time and send nothing, which stops the flows through them.",
	options: bind.Params{engine.P("ports", "string[]", "each leads to the switch of another")},
	example: `ports = { "leaf01/5", "spine01/2", "leaf02/6", "spine02/1" }`,
	change:  lockCircle,
}

func lockCircle(c call, s *sim.Sim) sim.Change {
	var circle []*fabric.Port
	for _, address := range engine.Strings(c.options.Get("ports")) {
		circle = append(circle, c.cabledPortAt(address))
	}
	if circle == nil {
		c.Raise("ports is empty: list the switch ports of a circle")
	}
	change, err := s.Deadlock(circle)
	c.Check(err)
	return change
}

var blackHole = event{
	name:    "black_hole",
	summary: "Loses all that a port sends: it counts the packets, its peer does not, and no error shows. Queries still arrive.",
	options: bind.Params{portOption},
	example: `port = "leaf01/5"`,
	change: func(c call, s *sim.Sim) sim.Change {
		return s.BlackHole(c.cabledPort("port"))
	},
}

var flow = event{
	name:    "flow",
	summary: "Sends from one host to another at a steady rate.",
	options: bind.Params{
		engine.P("from", "string", ""),
		engine.P("to", "string", ""),
		engine.P("bytes_per_second", "number", ""),
	},
	example: `from = "gpu001", to = "gpu005", bytes_per_second = 1e9`,
	change: func(c call, s *sim.Sim) sim.Change {
		bytesPerSecond := max(c.options.Number("bytes_per_second", 0), 0)
		return s.Flow(c.cabledPort("from"), c.cabledPort("to"), bytesPerSecond)
	},
}

var wrongPartition = event{
	name:    "wrong_partition",
	summary: "Makes the switch refuse some of a host's packets.",
	options: bind.Params{portOption},
	example: `port = "gpu003"`,
	change: func(c call, s *sim.Sim) sim.Change {
		return s.WrongPartition(c.cabledPort("port"))
	},
}

var stuckInInitialize = event{
	name:    "stuck_in_initialize",
	summary: "Keeps the subnet manager from bringing a link up.",
	options: bind.Params{portOption},
	example: `port = "gpu003"`,
	change: func(c call, s *sim.Sim) sim.Change {
		return s.LeaveInitializing(c.cabledPort("port"))
	},
}

var unplug = event{
	name:    "unplug",
	summary: "Takes a cable out.",
	options: bind.Params{portOption, reasonOption, engine.P("status?", "integer", "its code for why the link stays down")},
	example: `port = "leaf01/3", at = 2, lasting = 10`,
	change: func(c call, s *sim.Sim) sim.Change {
		const pulled = 23
		port := c.cabledPort("port")
		reason := s.BlameDrop(port, uint8(c.integer("reason", pulled, 0, 255)), uint16(c.integer("status", 0, 0, 0xffff)))
		return sim.Together(reason, s.Unplug(port))
	},
}

var swapCables = event{
	name:    "swap_cables",
	summary: "Exchanges the far ends of two cables.",
	options: bind.Params{portOption, engine.P("with", "string", "")},
	example: `port = "leaf01/2", with = "leaf01/3"`,
	change: func(c call, s *sim.Sim) sim.Change {
		return s.SwapCables(c.cabledPort("port"), c.cabledPort("with"))
	},
}
