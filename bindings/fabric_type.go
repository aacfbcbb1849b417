package bindings

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/topofile"
	lua "github.com/yuin/gopher-lua"
)

// fabricObject owns one object for each node and port, so that scripts can use them as table keys.
type fabricObject struct {
	engine.Unique
	*fabric.Fabric
	ports         []portObject // by Port.Index
	nodes         map[*fabric.Node]*nodeObject
	shard, shards int
	attached      bool
}

func (s *Session) newFabric(c call, f *fabric.Fabric) *fabricObject {
	f.Rename(s.nameMap(c))
	return &fabricObject{Fabric: f, ports: make([]portObject, f.PortCount()), nodes: map[*fabric.Node]*nodeObject{}, shard: s.config.Shard, shards: s.config.Shards}
}

func (*fabricObject) TypeName() string { return "Fabric" }

func (f *fabricObject) String() string {
	var counts [4]int
	ends := 0
	for _, n := range f.Nodes {
		counts[n.Type]++
		for _, port := range n.Ports {
			if port != nil && port.Peer != nil {
				ends++
			}
		}
	}
	return fmt.Sprintf("fabric of %d switches, %d adapters, %d routers and %d cables", counts[fabric.Switch], counts[fabric.CA], counts[fabric.Router], ends/2)
}

func (f *fabricObject) port(p *fabric.Port) *portObject {
	object := &f.ports[p.Index]
	if object.Port == nil {
		object.Port, object.owner = p, f
	}
	return object
}

func (f *fabricObject) node(n *fabric.Node) *nodeObject {
	if f.nodes[n] == nil {
		f.nodes[n] = &nodeObject{Node: n, owner: f}
	}
	return f.nodes[n]
}

func (f *fabricObject) wrapPort(c call, p *fabric.Port) lua.LValue {
	if p == nil {
		return lua.LNil
	}
	return c.Wrap(f.port(p))
}

func (f *fabricObject) wrapPorts(c call, ports []*fabric.Port) lua.LValue {
	return engine.List(c, ports, func(p *fabric.Port) lua.LValue { return c.Wrap(f.port(p)) })
}

// inShard spreads nodes evenly, although GUIDs share their low bits.
func (f *fabricObject) inShard(n *fabric.Node) bool {
	hash := (n.GUID ^ n.GUID>>32) * 0x9e3779b97f4a7c15
	return f.shards == 0 || int((hash^hash>>29)>>32)%f.shards == f.shard-1
}

func (f *fabricObject) problem(c call, problem fabric.Problem) *lua.LTable {
	subject := entry{"node", c.Wrap(f.node(problem.Node))}
	if problem.Port != nil {
		subject = entry{"port", f.wrapPort(c, problem.Port)}
	}
	return table(c, entry{"kind", str(problem.Kind)}, subject, entry{"message", str(problem.Message)})
}

func (f *fabricObject) reportProblems(c call) *fabricObject {
	for _, problem := range f.Problems {
		c.Emit(record.Unchecked, f.problem(c, problem))
	}
	return f
}

func (f *fabricObject) withSuggestion(address fabric.Address, err error) error {
	var names []string
	for _, n := range f.Nodes {
		if n.ShortName() == address.Name || n.Host() == address.Name {
			return err
		}
		names = append(names, n.ShortName(), n.Host())
	}
	return fmt.Errorf("%w%s", err, engine.Suggest(address.Name, names))
}

var nodeTypes = []string{"switch", "ca", "router"}

// selectNodes applies the filter's type and hosts. A host that matches nothing is an error, never an empty pass.
func (f *fabricObject) selectNodes(c call, filter engine.Table) (nodes []*fabric.Node) {
	kind, wanted := filter.Text("type"), map[string]bool{}
	if kind != "" && !slices.Contains(nodeTypes, kind) {
		c.Raise("type must be switch, ca or router, not %q", kind)
	}
	hosts := hostNames(c, filter.Get("hosts"))
	for _, host := range hosts {
		wanted[fabric.HostKey(host)] = false
	}
	for _, n := range f.Nodes {
		if filter.Has("hosts") {
			key := fabric.HostKey(n.Host())
			if _, named := wanted[key]; !named || n.Type != fabric.CA {
				continue
			}
			wanted[key] = true
		}
		if (kind == "" || kind == n.Type.String()) && (f.inShard(n) || filter.Flag("all_shards")) {
			nodes = append(nodes, n)
		}
	}
	if missing := slices.DeleteFunc(hosts, func(host string) bool { return wanted[fabric.HostKey(host)] }); len(missing) > 0 {
		c.Reject(fmt.Errorf("no adapter on the fabric belongs to %s: the host is down, or its node description does not start with its name (see --node-name-map)", some(missing)))
	}
	return nodes
}

// some lists the first few of many names.
func some(names []string) string {
	const shown = 8
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

func (f *fabricObject) selectPorts(c call, filter engine.Table) (ports []*fabric.Port) {
	taken := make([]bool, f.PortCount())
	for _, n := range f.selectNodes(c, filter) {
		for _, port := range n.Ports {
			if port == nil || !port.HasCounters() || filter.Flag("linked") && port.Peer == nil {
				continue
			}
			for _, end := range []*fabric.Port{port, port.Peer} {
				if end != nil && !taken[end.Index] && (end == port || filter.Has("hosts") && !filter.Has("type")) {
					taken[end.Index], ports = true, append(ports, end)
				}
			}
		}
	}
	return ports
}

// firstEnd chooses the same end of a cable in every discovery, preferring a switch.
func firstEnd(a *fabric.Port) *fabric.Port {
	b := a.Peer
	switch isSwitch := a.Node.Type == fabric.Switch; {
	case isSwitch != (b.Node.Type == fabric.Switch):
		if isSwitch {
			return a
		}
	case a.Node.GUID < b.Node.GUID, a.Node.GUID == b.Node.GUID && (a.Number < b.Number || a.Number == b.Number && a.Index < b.Index):
		return a
	}
	return b
}

func (s *Session) fabricType() *engine.Type {
	type object = *fabricObject
	hosts := p("hosts?", "string|string[]", "only the adapters of these hosts, as a hostlist or a list; a host that has none is an error")
	kind := p("type?", "string", "switch, ca or router")
	return &engine.Type{
		Name: "Fabric", Summary: "A subnet as it was discovered or saved. Its lists come nearest first.",
		Fields: []engine.Field{
			field("origin", "Port|nil", "where discovery started", func(c call, f object) lua.LValue { return f.wrapPort(c, f.Origin) }),
		},
		Methods: []engine.Func{{
			Name: "nodes", Summary: "Lists nodes.",
			Params: params{p("filter?", "table", "", kind, hosts, p("all_shards?", "boolean", "under `serve --shard`, the other shards' nodes too"))}, Results: params{p("nodes", "Node[]", "")},
			Example: `for _, node in ipairs(fabric.discover():nodes { type = "switch" }) do print(node.name) end`,
			Run: func(c call) results {
				f := self[object](c.Arg(1))
				return ret(engine.List(c, f.selectNodes(c, c.Options(2)), func(n *fabric.Node) lua.LValue { return c.Wrap(f.node(n)) }))
			},
		}, {
			Name: "ports", Summary: "Lists the ports that have counters, down ones included. With `hosts` and no `type`, it adds the switch ends of their cables.",
			Params:  params{p("filter?", "table", "", kind, hosts, p("linked?", "boolean", "only ports that have a peer"))},
			Results: params{p("ports", "Port[]", "")}, Example: `print(#fabric.discover():ports { hosts = "gpu[001-004]" })`,
			Run: func(c call) results {
				f := self[object](c.Arg(1))
				return ret(f.wrapPorts(c, f.selectPorts(c, c.Options(2))))
			},
		}, {
			Name: "links", Summary: "Lists each cable once, as the port that is its `link`.",
			Params: params{p("filter?", "table", "", hosts)}, Results: params{p("ports", "Port[]", "")},
			Example: `for _, port in ipairs(fabric.discover():links()) do print(port, port.peer) end`,
			Run: func(c call) results {
				f := self[object](c.Arg(1))
				return ret(f.wrapPorts(c, slices.DeleteFunc(f.selectPorts(c, c.Options(2)), func(p *fabric.Port) bool { return p.Peer == nil || firstEnd(p) != p })))
			},
		}, {
			Name: "find", Summary: "Looks up a port. Given a port of another discovery, it finds the one with the same node GUID and number.",
			Params: params{p("address", "string|integer|Port", addressForms)}, Results: params{p("port", "Port|nil", "port 0 of a switch, unless the address names another"), p("why?", "string", "why there is none")},
			Example: `print(fabric.discover():find("gpu001").peer)`, Run: findPort,
		}, {
			Name: "problems", Summary: "Lists what discovery could not find out. These have been reported as `unchecked` already.",
			Results: params{p("problems", "table[]", "each has `kind` (unreachable, too-far, incomplete or duplicate-guid), `message`, and `port` or `node`")},
			Example: `for _, problem in ipairs(fabric.discover():problems()) do print(problem.message) end`,
			Run: func(c call) results {
				f := self[object](c.Arg(1))
				return ret(engine.List(c, f.Problems, func(problem fabric.Problem) lua.LValue { return f.problem(c, problem) }))
			},
		}, {
			Name: "recheck", Summary: "Asks the live fabric about just these ports: refreshes their state, and tests that their cables still lead to the same place.",
			Params: params{p("ports", "Port[]", "")}, Results: params{p("unchanged", "boolean", "")},
			Example: "local found = fabric.discover()\nprint(found:recheck(found:ports { hosts = \"gpu002\" }))",
			Run: func(c call) results {
				s.attach(c, self[object](c.Arg(1)))
				_, ports := portList(c.Arg(2))
				same, err := fabric.Recheck(c.Context(), s.client, ports)
				s.survive(c, err)
				return ret(lua.LBool(same))
			},
		}, {
			Name: "save_cache", Summary: "Writes the binary cache that ibnetdiscover's `--cache` does, without any M_Key.",
			Params: params{p("file", "string", "")}, Trusted: true, Example: `fabric.discover():save_cache("fabric.cache")`,
			Run: func(c call) results {
				data, err := topofile.EncodeCache(self[object](c.Arg(1)).Fabric)
				c.Reject(err)
				c.Reject(engine.WriteAtomic(c.Text(2), func(w io.Writer) error {
					_, err := w.Write(data)
					return err
				}))
				return nil
			},
		}},
	}
}

func findPort(c call) results {
	f := self[*fabricObject](c.Arg(1))
	other, isPort := engine.As[*portObject](c.Arg(2))
	if !isPort {
		address := parseAddress(c, c.Text(2))
		port, err := f.Find(address)
		if err != nil {
			return ret(lua.LNil, str(f.withSuggestion(address, err).Error()))
		}
		return ret(f.wrapPort(c, port))
	}
	var found *fabric.Port
	for _, n := range f.WithGUID(other.Node.GUID) {
		if port, err := n.Port(int(other.Number)); err == nil && (found == nil || port.LID() == other.LID()) {
			found = port
		}
	}
	if found == nil {
		return ret(lua.LNil, str(other.String()+" is not on this fabric"))
	}
	return ret(f.wrapPort(c, found))
}

func portList(v lua.LValue) (objects []*portObject, ports []*fabric.Port) {
	items := engine.Items(v)
	objects, ports = make([]*portObject, len(items)), make([]*fabric.Port, len(items))
	for i, item := range items {
		objects[i] = self[*portObject](item)
		ports[i] = objects[i].Port
	}
	return objects, ports
}
