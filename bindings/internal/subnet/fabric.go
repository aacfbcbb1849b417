package subnet

import (
	"fmt"
	"io"
	"sync/atomic"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/topofile"
	lua "github.com/yuin/gopher-lua"
)

// Fabric owns one object for each node and port, so that scripts can use them as table keys.
type Fabric struct {
	engine.Unique
	*fabric.Fabric
	serial uint64 // tells it from the process's other topologies
	ports  []Port // by Port.Index
	nodes  map[*fabric.Node]*Node
	shard  fabric.Shard
	labels map[*fabric.Node]string // made on first use
	tiers  fabric.Tiers            // likewise

	modules  *modules              // read when a serial number is first looked for
	labelled map[*fabric.Node]bool // the switches that have been asked for their labels
}

var lastSerial atomic.Uint64

// New hands a topology to a script, with the site's names for its nodes.
func New(c engine.Call, s *session.Session, f *fabric.Fabric) *Fabric {
	f.Rename(s.Names(c))
	return &Fabric{Fabric: f, ports: make([]Port, f.PortCount()), nodes: map[*fabric.Node]*Node{}, shard: s.Shard(),
		labelled: map[*fabric.Node]bool{}, serial: lastSerial.Add(1)}
}

// keptKey is where an interpreter holds the object of the source's kept topology.
const keptKey = "ibtally.kept"

// Kept is New for a topology that the source keeps: a script gets the same object for as long as it does.
func Kept(c engine.Call, s *session.Session, f *fabric.Fabric) *Fabric {
	registry := c.L.G.Registry
	if known, isKnown := engine.As[*Fabric](registry.RawGetString(keptKey)); isKnown && known.Fabric == f {
		f.Rename(s.Names(c))
		known.labels = nil
		return known
	}
	made := New(c, s, f)
	registry.RawSetString(keptKey, c.Wrap(made))
	return made
}

// TypeName is "Fabric".
func (*Fabric) TypeName() string { return "Fabric" }

func (f *Fabric) String() string {
	nodes := map[fabric.NodeType]int{}
	ends := 0
	for _, n := range f.Nodes {
		nodes[n.Type]++
		for _, port := range n.Ports {
			if port != nil && port.Peer != nil {
				ends++
			}
		}
	}
	return fmt.Sprintf("fabric of %d switches, %d adapters, %d routers and %d cables",
		nodes[fabric.Switch], nodes[fabric.CA], nodes[fabric.Router], ends/2)
}

// RowOwner gives the owner of the subnet's rows.
func (*Fabric) RowOwner() reading.Owner { return reading.Owner{} }

// Port gives the object of one of its ports.
func (f *Fabric) Port(p *fabric.Port) *Port {
	object := &f.ports[p.Index]
	if object.Port == nil {
		object.Port, object.Owner = p, f
	}
	return object
}

// portAt gives the object of the port that an address has led to.
func (f *Fabric) portAt(address fabric.Address, p *fabric.Port) *Port {
	if p.Number == 0 && address.Port < 0 && p.Node.Type == fabric.Switch {
		return &Port{Port: p, Owner: f, standsForSwitch: true}
	}
	return f.Port(p)
}

// Node gives the object of one of its nodes.
func (f *Fabric) Node(n *fabric.Node) *Node {
	if f.nodes[n] == nil {
		f.nodes[n] = &Node{Node: n, owner: f}
	}
	return f.nodes[n]
}

func (f *Fabric) label(n *fabric.Node) string {
	if f.labels == nil {
		f.labels = f.Labels()
	}
	return f.labels[n]
}

// shape gives nil for a part of a fabric, which does not show its tiers.
func (f *Fabric) shape() fabric.Tiers {
	if f.tiers == nil && !f.Partial {
		f.tiers = f.Tiers()
	}
	return f.tiers
}

// WrapPort converts one of its ports, or nil.
func (f *Fabric) WrapPort(c engine.Call, p *fabric.Port) lua.LValue {
	if p == nil {
		return lua.LNil
	}
	return c.Wrap(f.Port(p))
}

// WrapPorts converts some of its ports.
func (f *Fabric) WrapPorts(c engine.Call, ports []*fabric.Port) lua.LValue {
	return engine.List(c, ports, func(p *fabric.Port) lua.LValue { return c.Wrap(f.Port(p)) })
}

func (f *Fabric) problem(c engine.Call, problem fabric.Problem) *lua.LTable {
	fields := bind.Table(c, bind.Named("kind", bind.String(problem.Kind)))
	if problem.Port != nil {
		fields.RawSetString("port", f.WrapPort(c, problem.Port))
	} else if problem.Node != nil {
		fields.RawSetString("node", c.Wrap(f.Node(problem.Node)))
	}
	fields.RawSetString("message", bind.String(problem.Message))
	return fields
}

// ReportProblems emits what discovery could not find out as unchecked records.
func (f *Fabric) ReportProblems(c engine.Call) {
	for _, problem := range f.Problems {
		c.Emit(record.Unchecked, f.problem(c, problem))
	}
}

var nodeTypes = map[string]fabric.NodeType{"": 0, "switch": fabric.Switch, "ca": fabric.CA, "router": fabric.Router}

// filter reads argument 2.
func (f *Fabric) filter(c engine.Call) fabric.Filter {
	options := c.Options(2)
	nodeType, known := nodeTypes[options.Text("type")]
	if !known {
		c.Raise("type must be switch, ca or router, not %q", options.Text("type"))
	}
	filter := fabric.Filter{Type: nodeType, Name: options.Text("name"), Linked: options.Flag("linked")}
	if options.Has("hosts") {
		filter.Hosts = append([]string{}, hostNames(c, options.Get("hosts"))...) // an empty list chooses none
	}
	if !options.Flag("all_shards") {
		filter.Shard = f.shard
	}
	return filter
}

func fabricType(s *session.Session) *engine.Type {
	hosts := engine.P("hosts?", "string|string[]",
		"only the adapters of these hosts, as a hostlist or a list. A host that is not on the fabric is an error")
	nodeType := engine.P("type?", "string", "switch, ca or router").Of(bind.NodeTypes)
	name := engine.P("name?", "string", `only the nodes of this name or host, with * and ? as wildcards, as in "leaf0*". It is an error if nothing matches`)
	return &engine.Type{
		Name:    "Fabric",
		Summary: "A subnet as it was discovered or saved. Its lists start with the nodes that are nearest to this host.",
		Fields: []engine.Field{
			bind.Field("origin", "Port|nil", "where discovery started",
				func(c engine.Call, f *Fabric) lua.LValue { return f.WrapPort(c, f.Origin) }),
			bind.Field("saved", "boolean", "it comes from a file, so the real fabric may differ",
				func(_ engine.Call, f *Fabric) lua.LValue { return lua.LBool(f.Saved) }),
		},
		Methods: []engine.Func{{
			Name:    "nodes",
			Summary: "Lists nodes.",
			Params: bind.Params{engine.P("filter?", "table", "", nodeType, name, hosts,
				engine.P("all_shards?", "boolean", "under `serve --shard`, the other shards' nodes too"))},
			Results: bind.Params{engine.P("nodes", "Node[]", "")},
			Example: `for _, node in ipairs(fabric.discover():nodes { type = "switch" }) do print(node.name) end`,
			Run:     onFabric(listNodes),
		}, {
			Name: "ports",
			Summary: "Lists the ports that have counters, down ones included. " +
				"With `hosts` and no `type`, it adds the switch ends of their cables.",
			Params: bind.Params{engine.P("filter?", "table", "", nodeType, name, hosts,
				engine.P("linked?", "boolean", "only ports that have a peer"))},
			Results: bind.Params{engine.P("ports", "Port[]", "")},
			Example: `print(#fabric.discover():ports { hosts = "gpu[001-004]" })`,
			Run:     onFabric(listPorts),
		}, {
			Name:    "links",
			Summary: "Lists one end of each cable. If you pass this list to a sweep unchanged, the sweep reads both ends.",
			Params:  bind.Params{engine.P("filter?", "table", "", name, hosts)},
			Results: bind.Params{engine.P("ports", "Port[]", "")},
			Example: `for _, port in ipairs(fabric.discover():links()) do print(port, port.peer) end`,
			Run:     onFabric(listLinks),
		}, {
			Name:    "missing_hosts",
			Summary: "Says which of the given hosts have no adapter on the fabric.",
			Params:  bind.Params{engine.P("hosts", "string|string[]", "a hostlist, or a list")},
			Results: bind.Params{engine.P("hosts", "string[]", "")},
			Example: `print(#fabric.discover():missing_hosts("gpu[001-999]"))`,
			Run:     onFabric(listMissingHosts),
		}, {
			Name:    "find",
			Summary: "Looks up a port. Given a port of another discovery, it finds the one with the same node GUID and number.",
			Params:  bind.Params{engine.P("address", "string|integer|Port", AddressForms)},
			Results: bind.Params{foundPort, engine.P("why?", "string", "why there is none")},
			Example: `print(fabric.discover():find("gpu001").peer)`,
			Run:     onFabric(binding{s}.find),
		}, {
			Name:    "digest",
			Summary: "Gives a short text that two topologies share only if they have the same nodes, names and cables.",
			Results: bind.Params{engine.P("digest", "string", "")},
			Example: `print(fabric.discover():digest())`,
			Run:     onFabric(digest),
		}, {
			Name:    "problems",
			Summary: "Lists what discovery could not find out. Those of `fabric.discover` have been reported as `unchecked`.",
			Results: bind.Params{engine.P("problems", "table[]",
				"each has `kind` (unreachable, too-far, incomplete or duplicate-guid), `message`, and mostly `port` or `node`")},
			Example: `for _, problem in ipairs(fabric.discover():problems()) do print(problem.message) end`,
			Run:     onFabric(listProblems),
		}, {
			Name: "recheck",
			Summary: "Asks the live fabric about just these ports: refreshes their state, " +
				"and tests that their cables still lead to the same place, and that none has gained a link.",
			Params:  bind.Params{engine.P("ports", "Port[]", "")},
			Results: bind.Params{engine.P("unchanged", "boolean", "")},
			Example: "local found = fabric.discover()\nprint(found:recheck(found:ports { hosts = \"gpu002\" }))",
			Run:     onFabric(binding{s}.recheck),
		}, {
			Name:    "verify",
			Summary: "Asks the live fabric whether some ports still have their state, rate and far end. It changes nothing here.",
			Params: bind.Params{engine.P("ports", "Port[]", ""),
				engine.P("options?", "table", "", engine.P("quick?", "boolean", "do not ask about the far ends"))},
			Results: bind.Params{engine.P("unchanged", "boolean", "")},
			Example: "local found = fabric.discover()\nprint(found:verify(found:ports { hosts = \"gpu002\" }))",
			Run:     onFabric(binding{s}.verify),
		}, {
			Name:    "save_cache",
			Summary: "Writes the binary cache that ibnetdiscover's `--cache` does, without any M_Key.",
			Params:  bind.Params{engine.P("file", "string", "")},
			Trusted: true,
			Example: `fabric.discover():save_cache("fabric.cache")`,
			Run:     onFabric(saveCache),
		}, countMethod, columnsMethod},
	}
}

func onFabric(method func(engine.Call, *Fabric) bind.Results) func(engine.Call) bind.Results {
	return func(c engine.Call) bind.Results { return method(c, bind.Object[*Fabric](c.Arg(1))) }
}

func listNodes(c engine.Call, f *Fabric) bind.Results {
	nodes, err := f.SelectNodes(f.filter(c))
	c.Reject(err)
	return engine.Return(engine.List(c, nodes, func(n *fabric.Node) lua.LValue { return c.Wrap(f.Node(n)) }))
}

func listPorts(c engine.Call, f *Fabric) bind.Results {
	ports, err := f.SelectPorts(f.filter(c))
	c.Reject(err)
	return engine.Return(f.WrapPorts(c, ports))
}

func listLinks(c engine.Call, f *Fabric) bind.Results {
	ports, err := f.SelectPorts(f.filter(c))
	c.Reject(err)
	chosen := make([]bool, f.PortCount())
	for _, p := range ports {
		chosen[p.Index] = true
	}
	// A name may choose only the other end of a cable. A shard's cables are those whose link it has.
	byName := c.Options(2).Has("name")
	var links []*fabric.Port
	for _, p := range ports {
		if p.Peer != nil && (p.Link() == p || byName && !chosen[p.Peer.Index]) {
			links = append(links, p.Link())
		}
	}
	list := f.WrapPorts(c, links)
	c.L.SetMetatable(list, bind.Table(c, bind.Named(cablesMark, lua.LTrue)))
	return engine.Return(list)
}

func listMissingHosts(c engine.Call, f *Fabric) bind.Results {
	return engine.Return(engine.List(c, f.MissingHosts(hostNames(c, c.Arg(2))), bind.String))
}

func (b binding) find(c engine.Call, f *Fabric) bind.Results {
	if other, isPort := engine.As[*Port](c.Arg(2)); isPort {
		same := f.Same(other.Port)
		if same == nil {
			return engine.Return(lua.LNil, bind.String(other.String()+" is not on this fabric"))
		}
		return engine.Return(f.WrapPort(c, same))
	}

	address := ParseAddress(c, c.Text(2))
	port, err := f.Find(address)
	if err != nil {
		port, err = f.FindFurther(c, b.Session, address, err)
	}
	if err != nil {
		return engine.Return(lua.LNil, bind.String(err.Error()))
	}
	return engine.Return(c.Wrap(f.portAt(address, port)))
}

func digest(_ engine.Call, f *Fabric) bind.Results {
	return engine.Return(bind.String(fmt.Sprintf("%016x", f.Digest())))
}

func listProblems(c engine.Call, f *Fabric) bind.Results {
	return engine.Return(engine.List(c, f.Problems, func(p fabric.Problem) lua.LValue { return f.problem(c, p) }))
}

func (b binding) recheck(c engine.Call, f *Fabric) bind.Results {
	f.Prepare(c, b.Session)
	same, err := b.Source().Recheck(c.Context(), Bare(PortList(c.Arg(2))))
	b.Conclude(c, err)
	f.Rechecked = same
	return engine.Return(lua.LBool(same))
}

func (b binding) verify(c engine.Call, f *Fabric) bind.Results {
	f.Prepare(c, b.Session)
	same, err := b.Source().Verify(c.Context(), Bare(PortList(c.Arg(2))), !c.Options(3).Flag("quick"))
	b.Conclude(c, err)
	return engine.Return(lua.LBool(same))
}

// Prepare makes the ports of a saved topology ready to be read.
func (f *Fabric) Prepare(c engine.Call, s *session.Session) {
	if f.Saved {
		s.Conclude(c, s.Source().Prepare(c.Context(), f.Fabric))
	}
}

func saveCache(c engine.Call, f *Fabric) bind.Results {
	data, err := topofile.EncodeCache(f.Fabric)
	c.Reject(err)
	c.Saves(c.Text(2))
	c.Reject(engine.WriteAtomic(c.Text(2), func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}))
	return nil
}
