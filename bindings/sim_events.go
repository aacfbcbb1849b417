package bindings

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/sim"
	lua "github.com/yuin/gopher-lua"
)

// event declares a sim function whose change can be put off, and undone later.
func (s *Session) event(name, summary, arguments string, change func(call, engine.Table) sim.Change, fields ...engine.Param) engine.Func {
	fields = append(fields, p("at?", "number|string", ""), p("lasting?", "number|string", ""))
	return setting(name, summary, smallTree+"sim."+name+" { "+arguments+" }", func(c call, o engine.Table) {
		s.lab(c).Schedule(duration(c, o.Get("at")), duration(c, o.Get("lasting")), change(c, o))
	}, fields...)
}

// cabled finds a port that a fault needs to have a cable.
func (s *Session) cabled(c call, o engine.Table, key string) *fabric.Port {
	port := s.simPort(c, o.Text(key))
	if port.Peer == nil {
		c.Raise("%v has no cable: name one that has, as in \"leaf01/3\"", port)
	}
	return port
}

// eachCounter makes one change for each entry of the "counters" option.
func (s *Session) eachCounter(c call, o engine.Table, change func(*fabric.Port, string, lua.LValue) (sim.Change, error)) sim.Change {
	port, counters := s.simPort(c, o.Text("port")), o.Get("counters").(*lua.LTable)
	var changes []sim.Change
	for key, v := counters.Next(lua.LNil); key != lua.LNil; key, v = counters.Next(key) {
		indexOf(c, fullLayout, key.String())
		one, err := change(port, key.String(), v)
		c.Check(err)
		changes = append(changes, one)
	}
	return sim.Together(changes...)
}

func (s *Session) simEvents() []engine.Func {
	port, node := p("port", "string", ""), p("node", "string", "")
	onPort := func(change func(*sim.Sim, *fabric.Port) sim.Change) func(call, engine.Table) sim.Change {
		return func(c call, o engine.Table) sim.Change { return change(s.lab(c), s.cabled(c, o, "port")) }
	}
	onNode := func(change func(*sim.Sim, *fabric.Node) sim.Change) func(call, engine.Table) sim.Change {
		return func(c call, o engine.Table) sim.Change { return change(s.lab(c), s.simPort(c, o.Text("node")).Node) }
	}
	return []engine.Func{
		s.event("bad_cable", "Damages what a port receives. Like every function below, it takes `at` (a delay; none by default) and `lasting` (for ever by default).",
			`port = "leaf01/3", ber = 1e-9, at = "2s"`, func(c call, o engine.Table) sim.Change {
				return s.sim.BadCable(s.cabled(c, o, "port"), share(c, o, "ber", 1e-9))
			}, port, p("ber?", "number", "the bit error rate; 1e-9")),
		s.event("flap", "Drops a link again and again.", `port = "leaf01/3", every = "2s"`, func(c call, o engine.Table) sim.Change {
			return s.sim.Flap(s.cabled(c, o, "port"), cmp.Or(duration(c, o.Get("every")), 2*time.Second))
		}, port, p("every?", "number|string", "2s")),
		s.event("degrade", "Retrains a link below what its ends allow.", `port = "leaf01/3", rate = "1xEDR"`, func(c call, o engine.Table) sim.Change {
			lanes, speed := rateOption(c, o)
			return s.sim.Degrade(s.cabled(c, o, "port"), lanes, speed)
		}, port, p("rate", "string", "")),
		s.event("congest", "Makes several hosts flood one.", `port = "gpu003", senders = 6`, func(c call, o engine.Table) sim.Change {
			return s.sim.Congest(s.cabled(c, o, "port"), within(c, o, "senders", 6, 1, 1000))
		}, port, p("senders?", "integer", "6")),
		s.event("flow", "Sends from one host to another at a steady rate.", `from = "gpu001", to = "gpu005", bytes_per_second = 1e9`, func(c call, o engine.Table) sim.Change {
			return s.sim.Flow(s.cabled(c, o, "from"), s.cabled(c, o, "to"), max(o.Number("bytes_per_second", 0), 0))
		}, p("from", "string", ""), p("to", "string", ""), p("bytes_per_second", "number", "")),
		s.event("wrong_partition", "Makes the switch refuse some of a host's packets.", `port = "gpu003"`, onPort((*sim.Sim).WrongPartition), port),
		s.event("stuck_in_initialize", "Keeps the subnet manager from bringing a link up.", `port = "gpu003"`, onPort((*sim.Sim).LeaveInitializing), port),
		s.event("unplug", "Takes a cable out.", `port = "leaf01/3", at = 2, lasting = 10`, onPort((*sim.Sim).Unplug), port),
		s.event("swap_cables", "Exchanges the far ends of two cables.", `port = "leaf01/2", with = "leaf01/3"`, func(c call, o engine.Table) sim.Change {
			return s.sim.SwapCables(s.cabled(c, o, "port"), s.cabled(c, o, "with"))
		}, port, p("with", "string", "")),
		s.event("reboot", "Restarts a node: its links drop for a moment, and its counters start again.", `node = "gpu003", at = 2`, onNode((*sim.Sim).Reboot), node),
		s.event("power_off", "Takes down all of a node's links.", `node = "leaf02", at = 2`, onNode((*sim.Sim).PowerOff), node),
		s.event("silence", "Makes a node ignore queries. It still forwards traffic.", `node = "leaf02"`, func(c call, o engine.Table) sim.Change {
			agent := cmp.Or(o.Text("agent"), "pma")
			if !slices.Contains([]string{"pma", "smp", "all"}, agent) {
				c.Raise("agent must be pma, smp or all, not %q", agent)
			}
			return s.sim.Silence(s.simPort(c, o.Text("node")).Node, agent != "smp", agent != "pma")
		}, node, p("agent?", "string", "pma (the default), smp or all")),
		s.event("set_lid", "Gives a port another LID, which may be one in use.", `port = "gpu003", lid = 200`, func(c call, o engine.Table) sim.Change {
			lid := uint16(within(c, o, "lid", 0, 0, 0xffff))
			if o.Has("like") {
				lid = s.simPort(c, o.Text("like")).LID()
			}
			return s.sim.SetLID(s.simPort(c, o.Text("port")), lid, uint8(within(c, o, "lmc", 0, 0, 7)))
		}, port, p("lid?", "integer", ""), p("like?", "string", "take this port's present LID instead"), p("lmc?", "integer", "0")),
		s.event("set_guid", "Gives a node another GUID, which may be one in use.", `node = "gpu003", like = "gpu004"`, func(c call, o engine.Table) sim.Change {
			n := s.simPort(c, o.Text("node")).Node
			if o.Has("like") {
				return s.sim.SetGUID(n, s.simPort(c, o.Text("like")).Node.GUID)
			}
			return s.sim.SetGUID(n, exact(c, "guid", o.Get("guid")))
		}, node, p("guid?", "string", ""), p("like?", "string", "take this node's GUID instead")),
		s.event("set_counters", "Sets counters of any attribute. Each sticks at its own width.", `port = "leaf01/3", counters = { SymbolErrorCounter = 65535 }`,
			func(c call, o engine.Table) sim.Change {
				return s.eachCounter(c, o, func(port *fabric.Port, name string, v lua.LValue) (sim.Change, error) {
					return s.sim.SetCounter(port, name, exact(c, name, v))
				})
			}, port, p("counters", "table", "names and values; a string above 2^53")),
		s.event("rise", "Makes counters rise at steady rates.", `port = "leaf01/3", counters = { PortRcvErrors = 12.5 }`, func(c call, o engine.Table) sim.Change {
			return s.eachCounter(c, o, func(port *fabric.Port, name string, v lua.LValue) (sim.Change, error) {
				if n, ok := v.(lua.LNumber); !ok || !(n >= 0 && n < 1e18) {
					c.Raise("the rate of %s must be a number of 0 or more", name)
				}
				return s.sim.Rise(port, name, float64(lua.LVAsNumber(v)))
			})
		}, port, p("counters", "table", "names and counts each second")),
		s.event("clear", "Zeroes a port's counters, as another tool would.", `port = "leaf01/3", at = 2`, func(c call, o engine.Table) sim.Change {
			return s.sim.Clear(s.simPort(c, o.Text("port")))
		}, port),
		s.event("stop_manager", "Silences the subnet manager. The routes stay.", `at = 0`, func(call, engine.Table) sim.Change { return s.sim.StopManager() }),
		s.event("mads", "Sets what happens to management packets. Apart from the first two, each option is a share from 0 to 1.", `latency = "200us", loss = 0.05`,
			func(c call, o engine.Table) sim.Change {
				return s.sim.SetWire(sim.Wire{Latency: duration(c, o.Get("latency")), SL: uint8(within(c, o, "service_level", 0, 0, 15)),
					Loss: share(c, o, "loss", 0), Busy: share(c, o, "busy", 0), Duplicate: share(c, o, "duplicate", 0), Late: share(c, o, "late", 0),
					Truncate: share(c, o, "truncate", 0), Garbage: share(c, o, "garbage", 0)})
			}, p("latency?", "number|string", "for each answer"), p("service_level?", "integer", "the only SL that carries PMA queries, as the SA will tell"),
			p("loss?", "number", ""), p("busy?", "number", ""), p("duplicate?", "number", ""), p("late?", "number", ""), p("truncate?", "number", ""), p("garbage?", "number", "")),
	}
}
