// Package routes declares the Lua module routes, and the type Routes.
package routes

import (
	"cmp"
	"errors"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/route"
	lua "github.com/yuin/gopher-lua"
)

// Routes is a route.Routes as a script holds it.
type Routes struct {
	engine.Unique
	*route.Routes
	owner   *subnet.Fabric
	session *session.Session
}

// TypeName is "Routes".
func (*Routes) TypeName() string { return "Routes" }

func (r *Routes) String() string {
	if r.HasTables() {
		return "routes by forwarding tables and shortest paths"
	}
	return "routes by shortest paths"
}

type binding struct{ *session.Session }

// Module declares routes.
func Module(s *session.Session) *engine.Module {
	b := binding{s}
	return &engine.Module{
		Name: "routes",
		Summary: "Says which way traffic takes: by the switches' forwarding tables, and by all shortest paths, " +
			"any of which adaptive routing may use.",
		Types: []*engine.Type{routesType(), outageType},
		Funcs: []engine.Func{{
			Name:    "of",
			Summary: "Gives the routes of a topology. On a live fabric, the forwarding tables are read as they are needed, if the topology was just discovered or has passed `Fabric:recheck`. A file has tables only if it is from `snapshot --routes`.",
			Params:  bind.Params{engine.P("fabric", "Fabric", "")},
			Results: bind.Params{engine.P("routes", "Routes", "")},
			Example: `print(routes.of(fabric.discover()))`,
			Run:     b.of,
		}, {
			Name:    "trace",
			Summary: "Gives the route between two addresses. Given LIDs or GUIDs, it finds only the nodes on the way.",
			Params: bind.Params{
				engine.P("from", "string|integer", subnet.AddressForms),
				engine.P("to", "string|integer", ""),
				engine.P("options?", "table", "", engine.P("both?", "boolean", "also give the way back, as the route's `back`")),
			},
			Results: bind.Params{routeResult, bind.Failure},
			Example: `for _, hop in ipairs(routes.trace("gpu001", "gpu040").hops) do print(hop.label, hop.peer.label) end`,
			Run:     b.trace,
		}},
	}
}

func (b binding) of(c engine.Call) bind.Results {
	owner := bind.Object[*subnet.Fabric](c.Arg(1))
	return engine.Return(c.Wrap(&Routes{Routes: b.Source().Routes(owner.Fabric), owner: owner, session: b.Session}))
}

func (b binding) trace(c engine.Call) bind.Results {
	from, to := subnet.ParseAddress(c, c.ToString(c.Arg(1))), subnet.ParseAddress(c, c.ToString(c.Arg(2)))
	both := c.Options(3).Flag("both")
	found, failure, err := b.Source().Trace(c.Context(), from, to, both, b.Names(c))
	b.Conclude(c, err)
	r := &Routes{Routes: found.Routes, owner: subnet.New(c, b.Session, found.Routes.Fabric), session: b.Session}
	if found.From == nil {
		found.From, failure = r.owner.FindFurther(c, b.Session, from, failure)
		if failure == nil {
			found.To, failure = r.Fabric.Find(to)
		}
	}
	if found.From != nil && found.To == nil {
		found.To, failure = r.owner.FindFurther(c, b.Session, to, failure)
	}
	if errors.Is(failure, fabric.ErrNotFound) {
		r.owner.ReportProblems(c)
		return subnet.Fail(c, nil, failure)
	}
	c.Reject(failure) // an address fits several ports

	out, failure := r.path(c, found.From, found.To, to.LID)
	if failure == nil && both {
		var back *lua.LTable
		back, failure = r.path(c, found.To, found.From, from.LID)
		out.RawSetString("back", back)
	}
	return orFailure(c, out, failure)
}

func failureOf(failure error) *engine.Error {
	return &engine.Error{Kind: "no-routes", Message: failure.Error()}
}

func orFailure(c engine.Call, value lua.LValue, failure error) bind.Results {
	if failure != nil {
		return c.Fail(failureOf(failure))
	}
	return engine.Return(value)
}

// conclude reports a failure that leaves a part of the answer.
func (r *Routes) conclude(c engine.Call, failure, err error) {
	r.session.Conclude(c, err)
	if failure != nil && c.Once(failure.Error()) {
		c.Report(failureOf(failure))
	}
}

// path converts a route. A LID of 0 stands for the port's first.
func (r *Routes) path(c engine.Call, from, to *fabric.Port, lid uint16) (_ *lua.LTable, failure error) {
	path, failure, err := r.Between(c.Context(), from, to, cmp.Or(lid, to.LID()))
	r.session.Conclude(c, err)
	return r.describe(c, from, to, path), failure
}

func (r *Routes) describe(c engine.Call, from, to *fabric.Port, path route.Path) *lua.LTable {
	return bind.Table(c,
		bind.Named("from", r.owner.WrapPort(c, from.Agent())),
		bind.Named("to", r.owner.WrapPort(c, to.Agent())),
		bind.Named("hops", r.owner.WrapPorts(c, path.Hops)),
		bind.Named("by_table", lua.LBool(path.ByTable)),
		bind.Named("outcome", bind.String(string(path.Outcome))),
		bind.Named("last", r.owner.WrapPort(c, path.Last)),
		bind.Named("why", bind.Optional(path.Why)),
	)
}
