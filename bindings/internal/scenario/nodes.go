package scenario

import (
	"cmp"
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/sim"
)

// nodeEvents happen to whole nodes and to their addresses.
var nodeEvents = []event{reboot, powerOff, silence, mishandle, setLID, setGUID}

var reboot = event{
	name:    "reboot",
	summary: "Restarts a node: its links drop for a moment, and its counters start again.",
	options: bind.Params{nodeOption},
	example: `node = "gpu003", at = 2`,
	change: func(c call, s *sim.Sim) sim.Change {
		return s.Reboot(c.node("node"))
	},
}

var powerOff = event{
	name:    "power_off",
	summary: "Takes down all of a node's links.",
	options: bind.Params{nodeOption},
	example: `node = "leaf02", at = 2`,
	change: func(c call, s *sim.Sim) sim.Change {
		return s.PowerOff(c.node("node"))
	},
}

var mishandle = event{
	name:    "mishandle",
	summary: "Makes a node fail every query for one attribute.",
	options: bind.Params{
		nodeOption,
		engine.P("attribute", "string", "a standard attribute"),
		engine.P("status?", "integer", "the MAD status that it answers with; by default it does not answer"),
		engine.P("all_ones?", "boolean", "it answers with nothing but ones instead"),
	},
	example: `node = "leaf02", attribute = "PortExtendedSpeedsCounters"`,
	change:  mishandleAttribute,
}

func mishandleAttribute(c call, s *sim.Sim) sim.Change {
	name := c.text("attribute")
	a := cmp.Or(attr.Find(attr.ClassPMA, name), attr.Find(attr.ClassSMP, name))
	if a == nil {
		c.Raise("unknown attribute %q%s", name, engine.Suggest(name, attr.Names(attr.ClassPMA)))
	}
	if c.options.Flag("all_ones") {
		return s.Mishandle(c.node("node"), a, sim.AllOnes)
	}
	return s.Mishandle(c.node("node"), a, mad.Status(c.integer("status", 0, 1, 0x7fff)))
}

var silence = event{
	name:    "silence",
	summary: "Makes a node ignore queries. It still forwards traffic.",
	options: bind.Params{nodeOption, engine.P("agent?", "string", "pma (the default), smp or all")},
	example: `node = "leaf02"`,
	change:  silenceAgents,
}

func silenceAgents(c call, s *sim.Sim) sim.Change {
	agent := cmp.Or(c.text("agent"), "pma")
	if !slices.Contains([]string{"pma", "smp", "all"}, agent) {
		c.Raise("agent must be pma, smp or all, not %q", agent)
	}
	pma := agent == "pma" || agent == "all"
	smp := agent == "smp" || agent == "all"
	return s.Silence(c.node("node"), pma, smp)
}

var setLID = event{
	name:    "set_lid",
	summary: "Gives a port another LID, which may be one in use. XDR ports of one adapter that share a LID become its planes.",
	options: bind.Params{
		portOption,
		engine.P("lid?", "integer", ""),
		engine.P("like?", "string", "take this port's present LID instead"),
		engine.P("lmc?", "integer", "it answers to 2^lmc LIDs; 0 by default"),
	},
	example: `port = "gpu003", lid = 200`,
	change:  changeLID,
}

func changeLID(c call, s *sim.Sim) sim.Change {
	lid := uint16(c.integer("lid", 0, 0, 0xffff))
	if c.options.Has("like") {
		lid = c.port("like").LID()
	}
	port := c.port("port")
	lmc := uint8(c.integer("lmc", 0, 0, 7))
	return s.SetLID(port, lid, lmc)
}

var setGUID = event{
	name:    "set_guid",
	summary: "Gives a node another GUID, which may be one in use.",
	options: bind.Params{
		nodeOption,
		engine.P("guid?", "string", ""),
		engine.P("like?", "string", "take this node's GUID instead"),
		engine.P("port_only?", "boolean", "change the port GUID, and leave the node GUID"),
	},
	example: `node = "gpu003", like = "gpu004"`,
	change:  changeGUID,
}

func changeGUID(c call, s *sim.Sim) sim.Change {
	target := c.node("node")
	if c.options.Flag("port_only") && c.options.Has("like") {
		return s.SetPortGUID(c.portAt(c.text("node")), c.portAt(c.text("like")).GUID)
	}
	if c.options.Flag("port_only") {
		return s.SetPortGUID(c.portAt(c.text("node")), c.guid("guid"))
	}
	if c.options.Has("like") {
		return s.SetGUID(target, c.node("like").GUID)
	}
	return s.SetGUID(target, c.guid("guid"))
}
