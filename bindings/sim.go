package bindings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/json"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/sim"
	lua "github.com/yuin/gopher-lua"
)

// The roles of interpreters that get the sim and test modules.
const (
	RoleScenario = "scenario"
	RoleTest     = "test"
)

// runScenario builds the simulated fabric. A scenario is data that people pass around, so it always runs in the sandbox.
func (s *Session) runScenario(ctx context.Context, file string, source []byte) error {
	e := &engine.Engine{Modules: []*engine.Module{s.simModule(), json.Module()}, Bundled: s.config.Bundled}
	script, err := e.Load(file, source)
	if err != nil {
		return err
	}
	s.scenarioDir = filepath.Dir(file)
	var said strings.Builder
	result := e.Run(ctx, script, nil, engine.Options{Stdout: &said, Stderr: &said, Program: "scenario", Role: RoleScenario, Sandbox: true,
		Clock: s.config.Clock, MaxTime: s.config.MaxTime, MaxMemory: s.config.MaxMemory})
	if result.Err != nil {
		return errors.New(strings.TrimSpace(said.String()))
	}
	_, _ = io.WriteString(cmp.Or(s.config.Stderr, io.Discard), said.String()) // only its own prints
	return nil
}

// lab gives the simulator that is being built.
func (s *Session) lab(c call) *sim.Sim {
	if s.sim == nil || s.kind != sourceScenario {
		c.Raise("there is no simulated fabric here: call this inside test.case, or in a scenario file")
	}
	return s.sim
}

func (s *Session) simPort(c call, text string) *fabric.Port {
	address, err := fabric.ParseAddress(text)
	c.Check(err)
	port, err := s.lab(c).Fabric.Find(address)
	if err != nil {
		c.Check((&fabricObject{Fabric: s.sim.Fabric}).withSuggestion(address, err))
	}
	return port
}

func rateOption(c call, o engine.Table) (int, fabric.Speed) {
	lanes, speed, err := parseRate(cmp.Or(o.Text("rate"), "4xHDR"))
	c.Check(err)
	return lanes, speed
}

func share(c call, o engine.Table, name string, fallback float64) float64 {
	n := o.Number(name, fallback)
	if !(n >= 0 && n <= 1) {
		c.Raise("%s must be from 0 to 1, not %v", name, n)
	}
	return n
}

// setting declares a sim function that takes one table and acts at once.
func setting(name, summary, example string, run func(call, engine.Table), fields ...engine.Param) engine.Func {
	return engine.Func{Name: name, Summary: summary, Example: example, Params: params{p("options?", "table", "", fields...)},
		Run: func(c call) results {
			run(c, c.Options(1))
			return nil
		}}
}

const smallTree = "sim.fat_tree {}\n"

func (s *Session) simModule() *engine.Module {
	rate := p("rate?", "string", "the best that both ends allow; 4xHDR by default")
	funcs := []engine.Func{
		setting("fat_tree", "Adds hosts gpu001..., switches leaf01... and spine01..., and core01... above several pods. A leaf has its hosts on its first ports, then its spines.",
			`sim.fat_tree { leaves = 4, spines = 2, hosts = 8, rate = "4xNDR" }`, func(c call, o engine.Table) {
				t := sim.Tree{Pods: within(c, o, "pods", 1, 1, 254), Leaves: within(c, o, "leaves", 2, 1, 254), Spines: within(c, o, "spines", 2, 0, 254), Hosts: within(c, o, "hosts", 4, 0, 254)}
				t.Spare = within(c, o, "spare", 0, 0, 254)
				t.Lanes, t.Speed = rateOption(c, o)
				c.Check(s.lab(c).AddTree(t))
			}, p("leaves?", "integer", "in each pod; 2"), p("spines?", "integer", "in each pod; 2"), p("hosts?", "integer", "on each leaf; 4"), p("pods?", "integer", "1"),
			p("spare?", "integer", "uncabled ports on each switch; 0"), rate),
		{
			Name: "load", Summary: "Starts from a saved topology or a snapshot's, giving new LIDs to the ports that lack one; or from the demo fabric, with its faults.",
			Params: params{p("file", "string", `relative to the calling file, or "demo"`)}, Example: `sim.load("demo")`, Run: s.simLoad,
		},
		setting("node", "Adds one node.", `sim.node { name = "edge01", type = "switch", ports = 8 }`, func(c call, o engine.Table) {
			kind := slices.Index([]string{"ca", "switch", "router"}, cmp.Or(o.Text("type"), "ca"))
			if kind < 0 {
				c.Raise("type must be switch, ca or router, not %q", o.Text("type"))
			}
			var guid uint64
			if o.Has("guid") {
				guid = exact(c, "guid", o.Get("guid"))
			}
			_, err := s.lab(c).AddNode(fabric.NodeType(kind+1), o.Text("name"), within(c, o, "ports", []int{1, 40, 2}[kind], 1, 254), guid)
			c.Check(err)
		}, p("name", "string", "its description"), p("type?", "string", "ca (the default), switch or router"), p("ports?", "integer", "1, or 40 for a switch"), p("guid?", "string", "")),
		setting("cable", "Joins two nodes.", "sim.node { name = \"edge01\", type = \"switch\" }\nsim.node { name = \"login1\" }\nsim.cable { from = \"edge01/7\", to = \"login1\" }",
			s.simCable, p("from", "string", "a node's full name; without /PORT, its first free port"), p("to", "string", "likewise"), rate),
		setting("model", "Changes what kind of performance agent some nodes have. By default all have 64-bit counters, and switches have AllPortSelect.",
			smallTree+`sim.model { node = "leaf01", error_bits = 32, all_ports = false }`, s.simModel,
			p("node?", "string", "one node; all of them by default"), p("error_bits?", "integer", "32 for the narrow error counters only, or 64"),
			p("data_bits?", "integer", "32 for no PortCountersExtended at all, or 64"), p("all_ports?", "boolean", "AllPortSelect"),
			p("xmit_wait?", "boolean", "PortXmitWait and QP1Dropped"), p("fec?", "boolean", "RS-FEC counters at EDR and above"),
			p("basic?", "boolean", "no optional attributes"), p("redirects?", "integer", "redirects before each answer")),
		setting("traffic", "Makes every host send to two others.", smallTree+`sim.traffic { load = 0.4, age = "90d" }`, func(c call, o engine.Table) {
			s.lab(c).Traffic(share(c, o, "load", 0.3), share(c, o, "noise", 1), duration(c, o.Get("age")))
		}, p("load?", "number", "share of each host's link; 0.3"), p("noise?", "number", "0 for steady, even rates and no stray counts; 1"),
			p("age?", "number|string", "start with the totals of a fabric that has run this long")),
		setting("seed", "Chooses other random traffic and losses.", `sim.seed { value = 7 }`+"\n"+smallTree, func(c call, o engine.Table) {
			s.lab(c).Seed(uint64(o.Number("value", 1)))
		}, p("value", "integer", "")),
	}
	return &engine.Module{
		Name: "sim", Only: []string{RoleScenario, RoleTest}, Funcs: slices.Concat(funcs, s.simEvents(), s.simHostFuncs()),
		Summary: "Builds a simulated fabric and schedules its faults, in a scenario file or a test. Ports and nodes are given by address, such as \"leaf01/3\" or \"gpu007\".",
	}
}

func (s *Session) simLoad(c call) results {
	if c.Text(1) == "demo" && s.config.Bundled != nil {
		s.lab(c)
		source, err := fs.ReadFile(s.config.Bundled, "scenarios/demo.lua")
		c.Check(err)
		dir := s.scenarioDir
		c.Check(s.runScenario(c.Context(), "demo", source))
		s.scenarioDir = dir
		return nil
	}
	file := c.Text(1)
	if !filepath.IsAbs(file) {
		file = filepath.Join(s.scenarioDir, file)
	}
	f, err := loadTopology(file)
	c.Reject(err)
	c.Check(s.lab(c).Load(f))
	return nil
}

func (s *Session) simCable(c call, o engine.Table) {
	var nodes [2]*fabric.Node
	var numbers [2]int
	for i, key := range []string{"from", "to"} {
		name := o.Text(key)
		if nodes[i] = s.lab(c).Named(name); nodes[i] == nil {
			address, err := fabric.ParseAddress(name)
			c.Check(err)
			name, numbers[i] = strings.TrimSuffix(name, fmt.Sprint("/", address.Port)), max(address.Port, 0)
			if nodes[i] = s.sim.Named(name); nodes[i] == nil {
				nodes[i] = s.simPort(c, name).Node
			}
		}
	}
	lanes, speed := rateOption(c, o)
	c.Check(s.sim.Cable(nodes, numbers, lanes, speed))
}

func (s *Session) simModel(c call, o engine.Table) {
	nodes := s.lab(c).Fabric.Nodes
	if o.Has("node") {
		nodes = []*fabric.Node{s.simPort(c, o.Text("node")).Node}
	}
	for _, n := range nodes {
		model := s.sim.Model(n)
		for _, option := range []struct {
			name string
			bits attr.Capabilities
		}{{"error_bits", attr.ExtendedErrors}, {"data_bits", attr.ExtendedAll}, {"all_ports", attr.AllPortSelect}, {"xmit_wait", attr.XmitWait | attr.QP1Dropped}, {"fec", attr.RSFEC}} {
			switch o.Get(option.name) {
			case lua.LTrue, lua.LNumber(64):
				model.Caps |= option.bits
			case lua.LFalse, lua.LNumber(32):
				model.Caps &^= option.bits
			case lua.LNil:
			default:
				c.Raise("%s must be 32 or 64", option.name)
			}
		}
		if !model.Caps.Extended() {
			model.Caps &^= attr.ExtendedErrors
		}
		if o.Has("basic") {
			model.Basic = o.Flag("basic")
		}
		model.Redirects = within(c, o, "redirects", model.Redirects, 0, 1000)
	}
}
