package routes

import (
	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/route"
	lua "github.com/yuin/gopher-lua"
)

const setUp = "local found = fabric.discover()\nlocal ways = routes.of(found)\n"

var (
	routeResult = engine.P("route", "table|nil", "`from` and `to` are its ends, and `hops` the Ports by which it leaves each node. "+
		"`by_table` is false if it is only one of the shortest paths. `outcome` is arrives, dead-end or loop. "+
		"`last` is the Port where it ends, and `why` says why it ends there")
	cabledParam  = engine.P("port", "Port", "one that has a cable")
	shortestOnly = engine.P("shortest_only?", "boolean", "use the shortest paths, and read no forwarding table")
)

func routesType() *engine.Type {
	return &engine.Type{
		Name: "Routes",
		Summary: "The routes of one topology at one moment. It reads only the blocks that a question needs, reads each twice " +
			"to see that it is not changing, and then keeps it. A table that cannot be read is `unchecked`.",
		Fields: []engine.Field{
			bind.Field("has_tables", "boolean", "false if only shortest paths are known",
				func(_ engine.Call, r *Routes) lua.LValue { return lua.LBool(r.HasTables()) }),
		},
		Methods: []engine.Func{{
			Name:    "between",
			Summary: "Gives the route from one port to another.",
			Params:  bind.Params{engine.P("from", "Port", ""), engine.P("to", "Port", "")},
			Results: bind.Params{routeResult, bind.Failure},
			Example: setUp + `print(#ways:between(found:find("gpu001"), (found:find("gpu040"))).hops)`,
			Run:     onRoutes(between),
		}, {
			Name:    "links",
			Summary: "Lists the cables between switches that traffic among some hosts can cross.",
			Params: bind.Params{
				engine.P("ports", "Port[]|Node[]", "the hosts' adapters; ports of switches are ignored"),
				engine.P("options?", "table", "", shortestOnly),
			},
			Results: bind.Params{engine.P("links", "table[]",
				"each has the Port `link`, `shortest` if it is on a shortest path, and `by_table` if the tables use it")},
			Example: setUp + `print(#ways:links(found:ports { hosts = "gpu[001-032]" }))`,
			Run:     onRoutes(links),
		}, {
			Name: "faults",
			Summary: "Lists the routes among some hosts that do not arrive, with one entry for each switch and outcome. " +
				"It passes over ports that are not Active, and switches that up-down routing gives no route between. " +
				"It needs no table that `links` does not, and without tables it finds nothing.",
			Params: bind.Params{engine.P("ports", "Port[]|Node[]", "the hosts' adapters; ports of switches are ignored")},
			Results: bind.Params{engine.P("faults", "table[]", "each is one such route, as `between` gives it, with the Node `switch` "+
				"at which they end or loop, and the adapters' Ports that it affects as `senders` and `receivers`")},
			Example: setUp + `print(#ways:faults(found:ports { hosts = "gpu[001-032]" }))`,
			Run:     onRoutes(faults),
		}, {
			Name:    "crossing",
			Summary: "Lists the adapters' ports whose traffic leaves by a port. Ask about its peer for the other direction.",
			Params: bind.Params{cabledParam, engine.P("options?", "table", "", shortestOnly,
				engine.P("among?", "Port[]", "follow the tables only from these senders, which spares the other leaves' tables"))},
			Results: bind.Params{engine.P("traffic", "table",
				"`senders` and `receivers` by shortest paths; and where the tables are known, `table_senders` and `table_receivers`")},
			Example: setUp + `print(#ways:crossing((found:find("leaf01/17"))).table_receivers)`,
			Run:     onRoutes(crossing),
		}, {
			Name:    "onward",
			Summary: "Lists the ports at which a packet can arrive later, once it has arrived at a port.",
			Params:  bind.Params{cabledParam, engine.P("options?", "table", "", shortestOnly)},
			Results: bind.Params{engine.P("ports", "Port[]", "")},
			Example: setUp + `print(#ways:onward((found:find("leaf01/17"))))`,
			Run:     onRoutes(onward),
		}, {
			Name:    "impact",
			Summary: "Says what depends on a cable, by shortest paths.",
			Params:  bind.Params{cabledParam},
			Results: bind.Params{engine.P("impact", "table", "`behind` lists the adapters' ports below the cable, "+
				"and `cut_off` those that would lose the fabric without it. A cable between switches also has `lower`, "+
				"its end that is nearer to the hosts, and `uplinks`, the number of cables that lead up from that switch")},
			Example: setUp + `print(ways:impact((found:find("leaf01/17"))).uplinks)`,
			Run:     onRoutes(impact),
		}, {
			Name:    "tables",
			Summary: "Reads whole tables.",
			Params: bind.Params{
				engine.P("switches", "Node[]", ""),
				engine.P("options?", "table", "", engine.P("once?", "boolean", "do not read them again, although they may be changing")),
			},
			Results: bind.Params{engine.P("tables", "table",
				"by Node, a string whose byte LID + 1 is the exit port: 0 for the switch itself, and 255 for none")},
			Example: setUp + "local leaf = found:find(\"leaf01\").node\nprint(ways:tables({ leaf })[leaf]:byte(found:find(\"gpu040\").lid + 1))",
			Run:     onRoutes(tables),
		}, outageMethod, auditMethod},
	}
}

func onRoutes(method func(engine.Call, *Routes) bind.Results) func(engine.Call) bind.Results {
	return func(c engine.Call) bind.Results { return method(c, bind.Object[*Routes](c.Arg(1))) }
}

// own raises for a port of another topology.
func (r *Routes) own(c engine.Call, p *subnet.Port) *fabric.Port {
	if p.Owner.Fabric != r.Fabric {
		c.Raise("%v is from another discovery than these routes: look it up with Fabric:find", p)
	}
	return p.Port
}

func (r *Routes) ownList(c engine.Call, list lua.LValue) []*fabric.Port {
	ports := []*fabric.Port{}
	for _, p := range subnet.PortList(list) {
		ports = append(ports, r.own(c, p))
	}
	return ports
}

// cabled reads argument 2.
func (r *Routes) cabled(c engine.Call) *fabric.Port {
	p := r.own(c, bind.Object[*subnet.Port](c.Arg(2)))
	if p.Peer == nil {
		c.Raise("%v has no cable: test its peer first", p)
	}
	return p
}

func between(c engine.Call, r *Routes) bind.Results {
	from, to := r.own(c, bind.Object[*subnet.Port](c.Arg(2))), r.own(c, bind.Object[*subnet.Port](c.Arg(3)))
	path, failure := r.path(c, from, to, 0)
	return orFailure(c, path, failure)
}

func links(c engine.Call, r *Routes) bind.Results {
	found, failure, err := r.Links(c.Context(), r.ownList(c, c.Arg(2)), !c.Options(3).Flag("shortest_only"))
	r.conclude(c, failure, err)
	return engine.Return(engine.List(c, found, func(crossed route.Crossed) lua.LValue {
		return bind.Table(c,
			bind.Named("link", r.owner.WrapPort(c, crossed.Link)),
			bind.Named("shortest", lua.LBool(crossed.Shortest)),
			bind.Named("by_table", lua.LBool(crossed.ByTable)),
		)
	}))
}

func faults(c engine.Call, r *Routes) bind.Results {
	found, failure, err := r.Faults(c.Context(), r.ownList(c, c.Arg(2)))
	r.conclude(c, failure, err)
	return engine.Return(r.describeFaults(c, found))
}

func (r *Routes) describeFaults(c engine.Call, found []route.Fault) lua.LValue {
	return engine.List(c, found, func(fault route.Fault) lua.LValue {
		entry := r.describe(c, fault.From, fault.To, fault.Path)
		entry.RawSetString("switch", c.Wrap(r.owner.Node(fault.Switch)))
		entry.RawSetString("senders", r.owner.WrapPorts(c, fault.Senders))
		entry.RawSetString("receivers", r.owner.WrapPorts(c, fault.Receivers))
		return entry
	})
}

func crossing(c engine.Call, r *Routes) bind.Results {
	exit, options := r.cabled(c), c.Options(3)
	result := bind.Table(c)
	put := func(prefix string, traffic route.Traffic) {
		result.RawSetString(prefix+"senders", r.owner.WrapPorts(c, traffic.Senders))
		result.RawSetString(prefix+"receivers", r.owner.WrapPorts(c, traffic.Receivers))
	}
	put("", r.Crossing(exit))
	if options.Flag("shortest_only") || !r.HasTables() {
		return engine.Return(result)
	}

	var among []*fabric.Port
	if options.Has("among") {
		among = r.ownList(c, options.Get("among"))
	}
	traffic, failure, err := r.CrossingByTable(c.Context(), exit, among)
	r.conclude(c, failure, err)
	if failure == nil {
		put("table_", traffic)
	}
	return engine.Return(result)
}

func onward(c engine.Call, r *Routes) bind.Results {
	ports, failure, err := r.Onward(c.Context(), r.cabled(c), !c.Options(3).Flag("shortest_only"))
	r.conclude(c, failure, err)
	return engine.Return(r.owner.WrapPorts(c, ports))
}

func impact(c engine.Call, r *Routes) bind.Results {
	found := r.Impact(r.cabled(c))
	return engine.Return(bind.Table(c,
		bind.Named("behind", r.owner.WrapPorts(c, found.Behind)),
		bind.Named("cut_off", r.owner.WrapPorts(c, found.CutOff)),
		bind.Named("lower", r.owner.WrapPort(c, found.Lower)),
		bind.Named("uplinks", bind.Nonzero(found.Uplinks)),
	))
}

func tables(c engine.Call, r *Routes) bind.Results {
	var switches []*fabric.Node
	for _, p := range r.ownList(c, c.Arg(2)) {
		isNew := len(switches) == 0 || switches[len(switches)-1] != p.Node
		if isNew && p.Node.Type == fabric.Switch {
			switches = append(switches, p.Node)
		}
	}
	found := r.read(c, switches, !c.Options(3).Flag("once"))
	result := bind.Table(c)
	for _, n := range switches {
		if table, isKnown := found[n]; isKnown {
			result.RawSet(c.Wrap(r.owner.Node(n)), lua.LString(table))
		}
	}
	return engine.Return(result)
}

func (r *Routes) read(c engine.Call, switches []*fabric.Node, confirmed bool) map[*fabric.Node][]byte {
	found, failure, err := r.Tables(c.Context(), switches, confirmed)
	r.conclude(c, failure, err)
	return found
}

// All reads the table of every switch, for a snapshot of a topology.
func (r *Routes) All(c engine.Call, of *fabric.Fabric) map[*fabric.Node][]byte {
	if of != r.Fabric {
		c.Raise("the routes and the sweep come from different discoveries")
	}
	switches, _ := of.SelectNodes(fabric.Filter{Type: fabric.Switch}) // only a filter of hosts can fail
	return r.read(c, switches, true)
}
