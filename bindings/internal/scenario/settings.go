package scenario

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/sim"
	lua "github.com/yuin/gopher-lua"
)

// settings follow fat_tree and load in the reference.
var settings = []setting{node, cable, model, traffic, seed}

// maxPorts is the most that a node can have.
const maxPorts = 254

var fatTree = setting{
	name: "fat_tree",
	summary: "Adds hosts gpu001..., switches leaf01... and spine01..., and core01... above several pods. " +
		"A leaf has its hosts on its first ports, then its spines.",
	options: bind.Params{
		engine.P("leaves?", "integer", "in each pod; 2 by default"),
		engine.P("spines?", "integer", "in each pod; 2 by default"),
		engine.P("hosts?", "integer", "on each leaf; 4 by default"),
		engine.P("pods?", "integer", "how many; 1 by default"),
		engine.P("spare?", "integer", "uncabled ports on each switch; 0 by default"),
		rateOption,
	},
	example: `sim.fat_tree { leaves = 4, spines = 2, hosts = 8, rate = "4xNDR" }`,
	apply:   addTree,
}

func addTree(c call) {
	tree := sim.Tree{
		Pods:   c.integer("pods", 1, 1, maxPorts),
		Leaves: c.integer("leaves", 2, 1, maxPorts),
		Spines: c.integer("spines", 2, 0, maxPorts),
		Hosts:  c.integer("hosts", 4, 0, maxPorts),
		Spare:  c.integer("spare", 0, 0, maxPorts),
	}
	tree.Lanes, tree.Speed = c.rate("rate")
	c.Check(c.simulator().AddTree(tree))
}

var node = setting{
	name:    "node",
	summary: "Adds one node.",
	options: bind.Params{
		engine.P("name", "string", "its description"),
		engine.P("type?", "string", "ca (the default), switch or router").Of(bind.NodeTypes),
		engine.P("ports?", "integer", "1, or 40 for a switch"),
		engine.P("guid?", "string", ""),
	},
	example: `sim.node { name = "edge01", type = "switch", ports = 8 }`,
	apply:   addNode,
}

// nodeTypes gives each type of node, and how many ports it has by default.
var nodeTypes = map[string]struct {
	kind  fabric.NodeType
	ports int
}{
	"ca":     {fabric.CA, 1},
	"switch": {fabric.Switch, 40},
	"router": {fabric.Router, 2},
}

func addNode(c call) {
	nodeType, known := nodeTypes[cmp.Or(c.text("type"), "ca")]
	if !known {
		c.Raise("type must be switch, ca or router, not %q", c.text("type"))
	}
	var guid uint64 // 0 lets the simulator choose
	if c.options.Has("guid") {
		guid = c.guid("guid")
	}
	s := c.simulator()
	ports := c.integer("ports", nodeType.ports, 1, maxPorts)
	_, err := s.AddNode(nodeType.kind, c.text("name"), ports, guid)
	c.Check(err)
}

var cable = setting{
	name:    "cable",
	summary: "Joins two nodes.",
	options: bind.Params{
		engine.P("from", "string", "a node's full name; without /PORT, its first free port"),
		engine.P("to", "string", "the other end, in the same form"),
		rateOption,
	},
	example: `sim.node { name = "edge01", type = "switch" }
sim.node { name = "login1" }
sim.cable { from = "edge01/7", to = "login1" }`,
	apply: addCable,
}

func addCable(c call) {
	from, fromPort := cableEnd(c, c.text("from"))
	to, toPort := cableEnd(c, c.text("to"))
	lanes, speed := c.rate("rate")
	c.Check(c.simulator().Cable([2]*fabric.Node{from, to}, [2]int{fromPort, toPort}, lanes, speed))
}

// cableEnd gives a node and a port number, which is 0 for the first free one.
// It tries names before addresses, because a name may hold a slash, and the node may have no cable yet.
func cableEnd(c call, text string) (*fabric.Node, int) {
	s := c.simulator()
	if named := s.Named(text); named != nil {
		return named, 0
	}
	address, err := fabric.ParseAddress(text)
	c.Check(err)
	name := strings.TrimSuffix(text, fmt.Sprint("/", address.Port))
	number := max(address.Port, 0)
	if named := s.Named(name); named != nil {
		return named, number
	}
	return c.portAt(name).Node, number
}

var model = setting{
	name: "model",
	summary: "Changes what kind of performance agent some nodes have. " +
		"By default all have 64-bit counters, and switches have AllPortSelect.",
	options: bind.Params{
		engine.P("node?", "string", "one node; all of them by default"),
		engine.P("error_bits?", "integer", "32 for the narrow error counters only, or 64"),
		engine.P("wide_errors?", "boolean", "false leaves the 64-bit error counters at 0, as many adapters do"),
		engine.P("data_bits?", "integer", "32 for no PortCountersExtended at all, or 64"),
		engine.P("all_ports?", "boolean", "it can sum all its ports, which is called AllPortSelect"),
		engine.P("xmit_wait?", "boolean", "it has PortXmitWait and QP1Dropped"),
		engine.P("fec?", "boolean", "RS-FEC counters at EDR and above"),
		engine.P("fec_mode?", "integer", "the code that such a port names: 2 by default, and 3 or 14 for low latency"),
		engine.P("wraps?", "boolean", "the 32-bit traffic counters come round to zero, instead of sticking"),
		engine.P("step?", "number|string", "the counters move only this often"),
		engine.P("delay?", "number|string", "for each answer"),
		engine.P("echo_port?", "boolean", "false answers with PortSelect 0, as mlx5's driver does"),
		engine.P("basic?", "boolean", "no optional attributes"),
		engine.P("redirects?", "integer", "redirects before each answer"),
	},
	example: smallTree + `sim.model { node = "leaf01", error_bits = 32, all_ports = false }`,
	apply:   setModels,
}

// capabilityOptions are the options of model that switch capabilities on (true or 64) and off (false or 32).
var capabilityOptions = []struct {
	name string
	bits attr.Capabilities
}{
	{"error_bits", attr.ExtendedErrors},
	{"data_bits", attr.ExtendedAll},
	{"all_ports", attr.AllPortSelect},
	{"xmit_wait", attr.XmitWait | attr.QP1Dropped},
	{"fec", attr.RSFEC},
}

func setModels(c call) {
	s := c.simulator()
	nodes := s.Fabric.Nodes
	if c.options.Has("node") {
		nodes = []*fabric.Node{c.node("node")}
	}
	for _, n := range nodes {
		setModel(c, s.Model(n))
	}
}

// setModel leaves alone what the options do not mention.
func setModel(c call, agent *sim.Model) {
	for _, option := range capabilityOptions {
		if !c.options.Has(option.name) {
			continue
		}
		switch c.options.Get(option.name) {
		case lua.LTrue, lua.LNumber(64):
			agent.Caps |= option.bits
		case lua.LFalse, lua.LNumber(32):
			agent.Caps &^= option.bits
		default:
			c.Raise("%s must be 32 or 64", option.name)
		}
	}
	// The wide error counters are part of PortCountersExtended.
	if !agent.Caps.Extended() {
		agent.Caps &^= attr.ExtendedErrors
	}
	if c.options.Has("wide_errors") {
		agent.DeadWideErrors, agent.Chosen = !c.options.Flag("wide_errors"), true
	}
	if c.options.Has("wraps") {
		agent.Wraps = c.options.Flag("wraps")
	}
	if c.options.Has("step") {
		agent.Step = c.duration("step")
	}
	if c.options.Has("delay") {
		agent.Delay = c.duration("delay")
	}
	agent.FECMode = uint8(c.integer("fec_mode", int(agent.FECMode), 2, 15))
	if c.options.Has("echo_port") {
		agent.ZeroPortSelect = !c.options.Flag("echo_port")
	}
	if c.options.Has("basic") {
		agent.Basic = c.options.Flag("basic")
	}
	agent.Redirects = c.integer("redirects", agent.Redirects, 0, 1000)
}

var traffic = setting{
	name:    "traffic",
	summary: "Makes every host send to two others.",
	options: bind.Params{
		engine.P("load?", "number", "share of each host's link; 0.3 by default"),
		engine.P("noise?", "number", "0 for steady, even rates and no stray counts; 1 by default"),
		engine.P("age?", "number|string", "start with the uptimes and totals of a fabric that has run this long. "+
			"With noise, its hosts and a few switches have restarted since. Without an age, every node has only just started"),
	},
	example: smallTree + `sim.traffic { load = 0.4, age = "90d" }`,
	apply: func(c call) {
		c.simulator().Traffic(c.share("load", 0.3), c.share("noise", 1), c.duration("age"))
	},
}

var seed = setting{
	name:    "seed",
	summary: "Chooses other random traffic and losses.",
	options: bind.Params{engine.P("value", "integer", "")},
	example: "sim.seed { value = 7 }\n" + smallTree,
	apply: func(c call) {
		c.simulator().Seed(uint64(c.options.Number("value", 1)))
	},
}
