package scenario

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/sim"
)

// phyEvents happen to what NVIDIA's registers show.
var phyEvents = append([]event{phyAgent, degradingLink, drift, dimLane, hotModule, weather, module, clearPHY, setRegister},
	chassisEvents...)

// agentNames follows the order of sim.PHYAgent.
var agentNames = []string{"answers", "old", "refuses", "silent", "busy", "short", "garbage", "frozen", "whole-dbm"}

var phyAgent = event{
	name:    "phy",
	summary: "Changes how some nodes answer requests for PHY data. By default all do, with the error rates of a real fabric's healthy links.",
	options: bind.Params{
		engine.P("node?", "string", "one node; all of them by default"),
		engine.P("agent?", "string", "answers; old (firmware, but no registers); refuses; silent; busy; short (replies); "+
			"garbage; frozen (counters); or whole-dbm"),
		engine.P("key?", "string", "the VS key without which it is silent"),
		engine.P("firmware?", "string", `such as "28.39.1002"`),
		engine.P("worst_links?", "boolean", "add the worst 0.3% of the real spread to the whole fabric, some of which are findings"),
	},
	example: `node = "gpu002", agent = "old", firmware = "12.28.2006"`,
	change: func(c call, s *sim.Sim) sim.Change {
		nodes := s.Fabric.Nodes
		if c.options.Has("node") {
			nodes = []*fabric.Node{c.node("node")}
		}
		var changes []sim.Change
		edit := readAgent(c)
		for _, n := range nodes {
			changes = append(changes, s.ChangePHY(n, edit))
		}
		if c.options.Has("worst_links") {
			s.ShowWorstLinks(c.options.Flag("worst_links"))
		}
		return sim.Together(changes...)
	},
}

// readAgent gives an edit that leaves alone what the options do not mention.
func readAgent(c call) func(*sim.PHYModel) {
	agent := slices.Index(agentNames, c.choice("agent", agentNames...))
	var key uint64
	if c.options.Has("key") {
		key = c.guid("key")
	}
	var version [3]uint32
	if _, err := fmt.Sscanf(c.text("firmware"), "%d.%d.%d", &version[0], &version[1], &version[2]); err != nil && c.options.Has("firmware") {
		c.Raise(`firmware must be three numbers, as in "28.39.1002"`)
	}
	return func(model *sim.PHYModel) {
		if agent >= 0 {
			model.Agent = sim.PHYAgent(agent)
		}
		model.Key, model.Firmware = cmp.Or(key, model.Key), cmp.Or(version, model.Firmware)
	}
}

var degradingLink = event{
	name:    "degrading_link",
	summary: "Raises the bit error rates of what a port receives, while FEC and retransmission still hide every error.",
	options: bind.Params{portOption, engine.P("raw?", "number", "the bit error rate before FEC; 5e-5 by default"), engine.P("effective?", "number", "the rate after FEC; 0 by default")},
	example: `port = "leaf01/3", raw = 5e-5`,
	change: func(c call, s *sim.Sim) sim.Change {
		return s.DegradingLink(c.cabledPort("port"), c.share("raw", 5e-5), c.share("effective", 0))
	},
}

var drift = event{
	name:    "drift",
	summary: "Makes what a port receives steadily worse: its bit error rates grow by one factor each hour, or its light fades.",
	options: bind.Params{
		portOption,
		engine.P("over", "number|string", "how long it takes to get there; it then stays so"),
		engine.P("raw?", "number", "the rate before FEC that it reaches"),
		engine.P("effective?", "number", "the rate after FEC that it reaches"),
		engine.P("db?", "integer", "the light that every lane loses"),
	},
	example: `port = "leaf01/3", raw = 1e-5, over = "14d"`,
	change: func(c call, s *sim.Sim) sim.Change {
		if c.duration("over") <= 0 {
			c.Raise("over must be more than 0")
		}
		return s.Drifting(c.cabledPort("port"), sim.Drift{
			Raw:       c.share("raw", 0),
			Effective: c.share("effective", 0),
			Loss:      float64(c.integer("db", 0, 0, 30)),
			Over:      c.duration("over"),
		})
	},
}

var weather = event{
	name:    "weather",
	summary: "Makes all modules warmer and cooler in the course of each day. Five degrees more give ten times the bit errors.",
	options: bind.Params{engine.P("swing?", "integer", "the most degrees up or down; 2 by default")},
	example: `swing = 2`,
	change:  func(c call, s *sim.Sim) sim.Change { return s.Weather(float64(c.integer("swing", 2, 0, 20))) },
}

var dimLane = event{
	name:    "dim_lane",
	summary: "Takes light from one lane of what a port receives, which raises that lane's errors.",
	options: bind.Params{
		portOption,
		engine.P("lane?", "integer", "counted from 0; 0 by default"),
		engine.P("db?", "integer", "the loss in dB; 8 by default"),
		engine.P("cause?", "string", "fibre (the default), or laser for the far end's"),
	},
	example: `port = "leaf01/3", lane = 2`,
	change: func(c call, s *sim.Sim) sim.Change {
		atLaser := c.choice("cause", "fibre", "laser") == "laser"
		return s.DimLane(c.cabledPort("port"), c.integer("lane", 0, 0, 3), float64(c.integer("db", 8, 0, 40)), atLaser)
	},
}

var hotModule = event{
	name:    "hot_module",
	summary: "Heats a port's module, which from 70 degrees on raises the errors of all its ports.",
	options: bind.Params{portOption, engine.P("celsius?", "integer", "the temperature; 83 by default")},
	example: `port = "leaf01/3", celsius = 83`,
	change: func(c call, s *sim.Sim) sim.Change {
		return s.HotModule(c.cabledPort("port"), float64(c.integer("celsius", 83, 1, 127)))
	},
}

var module = event{
	name:    "module",
	summary: "Changes a port's module. By default each is optical, and two ports of an NDR switch share one.",
	options: bind.Params{
		portOption,
		engine.P("serial?", "string", ""),
		engine.P("medium?", "string", "optical or copper"),
		engine.P("speed?", "string", "the highest that it allows, such as EDR"),
	},
	example: `port = "leaf01/3", serial = "NEW0001"`,
	change: func(c call, s *sim.Sim) sim.Change {
		serial, medium := c.text("serial"), c.choice("medium", "optical", "copper")
		var fastest fabric.Speed
		if c.options.Has("speed") {
			_, fastest = c.rate("speed")
		}
		return s.ChangeModule(c.cabledPort("port"), func(m *sim.Module) {
			m.Serial, m.Fastest = cmp.Or(serial, m.Serial), cmp.Or(fastest, m.Fastest)
			m.Copper = medium == "copper" || m.Copper && medium == ""
		})
	},
}

var clearPHY = event{
	name:    "clear_phy",
	summary: "Zeroes a port's PHY counters, as mlxlink does.",
	options: bind.Params{portOption},
	example: `port = "leaf01/3", at = 2`,
	change:  func(c call, s *sim.Sim) sim.Change { return s.ClearPHY(c.cabledPort("port")) },
}

var setRegister = event{
	name:    "set_register",
	summary: "Makes a page of a port's register hold any bytes.",
	options: bind.Params{
		portOption,
		engine.P("register", "integer", "0x5008 for PPCNT, or 0x5031 for PDDR"),
		engine.P("page", "integer", ""),
		engine.P("hex", "string", "what follows the 8 bytes of the header"),
	},
	example: `port = "leaf01/3", register = 0x5031, page = 1, hex = "0000000000000402"`,
	change: func(c call, s *sim.Sim) sim.Change {
		body, err := hex.DecodeString(c.text("hex"))
		c.Check(err)
		return s.Overlay(c.cabledPort("port"), uint16(c.integer("register", 0, 1, 0xffff)), c.integer("page", 0, 0, 255), body)
	},
}
