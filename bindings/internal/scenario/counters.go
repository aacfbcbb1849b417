package scenario

import (
	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/sim"
	lua "github.com/yuin/gopher-lua"
)

// counterEvents change a port's counters directly.
var counterEvents = []event{setCounters, rise, clearCounters}

var setCounters = event{
	name:    "set_counters",
	summary: "Sets counters of any attribute. Each sticks at its own width.",
	options: bind.Params{portOption, engine.P("counters", "table", "names and values; a string above 2^53")},
	example: `port = "leaf01/3", counters = { SymbolErrorCounter = 65535 }`,
	change: func(c call, s *sim.Sim) sim.Change {
		return eachCounter(c, s, setCounter)
	},
}

func setCounter(c call, s *sim.Sim, port *fabric.Port, name string, value lua.LValue) (sim.Change, error) {
	return s.SetCounter(port, name, bind.Exact(c.Call, name, value))
}

var rise = event{
	name:    "rise",
	summary: "Makes counters rise at steady rates.",
	options: bind.Params{portOption, engine.P("counters", "table", "names and counts each second")},
	example: `port = "leaf01/3", counters = { PortRcvErrors = 12.5 }`,
	change: func(c call, s *sim.Sim) sim.Change {
		return eachCounter(c, s, riseCounter)
	},
}

func riseCounter(c call, s *sim.Sim, port *fabric.Port, name string, value lua.LValue) (sim.Change, error) {
	rate, valid := perSecond(value)
	if !valid {
		c.Raise("the rate of %s must be a number of 0 or more", name)
	}
	return s.Rise(port, name, rate)
}

var clearCounters = event{
	name:    "clear",
	summary: "Zeroes counters, as another tool would.",
	options: bind.Params{
		engine.P("port?", "string", "every port by default"),
		engine.P("set?", "string", "only errors, or only traffic"),
	},
	example: `port = "leaf01/3", at = 2`,
	change:  clearPorts,
}

func clearPorts(c call, s *sim.Sim) sim.Change {
	ports := s.Fabric.CountedPorts()
	if c.options.Has("port") {
		ports = []*fabric.Port{c.port("port")}
	}
	var changes []sim.Change
	for _, port := range ports {
		switch set := c.text("set"); set {
		case "":
			changes = append(changes, s.Clear(port))
		case "errors", "traffic":
			changes = append(changes, s.ClearSet(port, set == "traffic"))
		default:
			c.Raise("set must be errors or traffic, not %q", set)
		}
	}
	return sim.Together(changes...)
}

// counterChange makes the change to one counter.
type counterChange func(c call, s *sim.Sim, port *fabric.Port, name string, value lua.LValue) (sim.Change, error)

// eachCounter joins one change for each entry of the counters option.
func eachCounter(c call, s *sim.Sim, changeOne counterChange) sim.Change {
	port := c.port("port")
	counters := c.options.Get("counters").(*lua.LTable)
	var changes []sim.Change
	for key, value := counters.Next(lua.LNil); key != lua.LNil; key, value = counters.Next(key) {
		name := key.String()
		samples.CheckName(c.Call, name)
		change, err := changeOne(c, s, port, name, value)
		c.Check(err)
		changes = append(changes, change)
	}
	return sim.Together(changes...)
}
