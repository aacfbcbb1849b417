package routes

import (
	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/route"
	lua "github.com/yuin/gopher-lua"
)

var auditMethod = engine.Func{
	Name: "audit",
	Summary: "Checks the routes among all adapters, by every switch's table. " +
		"It asks for service levels and SL-to-VL maps only if the routes would have a credit loop on one lane.",
	Results: bind.Params{engine.P("audit", "table|nil", "the counts `switches` and `adapters`; `is_whole`, unless some table or node is not known; "+
		"`left_out`, the adapters' Ports that are not in service; `faults`, as the method of that name gives them; "+
		"`gaps`, the pairs of switches that it passes over, each with the Nodes `from` and `to`, and `of_leaves`; "+
		"`credit_loops`, each a list of `port` and `lane`; `undecided`, why it is not known whether lanes part those loops; "+
		"`by_lanes`, if only lanes prevent one; and `uplinks`, each with the Node `switch`, its `ports`, "+
		"and beside those in `routes` the number of LIDs routed over each"), bind.Failure},
	Example: setUp + `print(#assert(ways:audit()).credit_loops)`,
	Run:     onRoutes(audit),
}

func audit(c engine.Call, r *Routes) bind.Results {
	found, failure, err := r.Audit(c.Context(), c.Progress)
	c.Progress("")
	r.session.Conclude(c, err)
	if found == nil {
		return orFailure(c, nil, failure)
	}
	r.conclude(c, failure, nil)

	undecided := ""
	if found.Undecided != nil {
		undecided = found.Undecided.Error()
	}
	return engine.Return(bind.Table(c,
		bind.Named("switches", bind.Number(found.Switches)),
		bind.Named("adapters", bind.Number(found.Adapters)),
		bind.Named("is_whole", lua.LBool(failure == nil && len(r.Fabric.Problems) == 0)),
		bind.Named("left_out", r.owner.WrapPorts(c, found.LeftOut)),
		bind.Named("faults", r.describeFaults(c, found.Faults)),
		bind.Named("gaps", engine.List(c, found.Gaps, func(gap route.Gap) lua.LValue { return r.describeGap(c, gap) })),
		bind.Named("credit_loops", engine.List(c, found.CreditLoops, func(loop route.CreditLoop) lua.LValue { return r.describeLoop(c, loop) })),
		bind.Named("undecided", bind.Optional(undecided)),
		bind.Named("by_lanes", lua.LBool(found.ByLanes)),
		bind.Named("uplinks", engine.List(c, found.Uplinks, func(up route.Uplinks) lua.LValue { return r.describeUplinks(c, up) })),
	))
}

func (r *Routes) describeGap(c engine.Call, gap route.Gap) lua.LValue {
	return bind.Table(c,
		bind.Named("from", c.Wrap(r.owner.Node(gap.From))),
		bind.Named("to", c.Wrap(r.owner.Node(gap.To))),
		bind.Named("of_leaves", lua.LBool(gap.OfLeaves)),
	)
}

func (r *Routes) describeLoop(c engine.Call, loop route.CreditLoop) lua.LValue {
	return engine.List(c, loop, func(channel route.Channel) lua.LValue {
		return bind.Table(c, bind.Named("port", r.owner.WrapPort(c, channel.Port)), bind.Named("lane", bind.Number(channel.Lane)))
	})
}

func (r *Routes) describeUplinks(c engine.Call, up route.Uplinks) lua.LValue {
	return bind.Table(c,
		bind.Named("switch", c.Wrap(r.owner.Node(up.Switch))),
		bind.Named("ports", r.owner.WrapPorts(c, up.Ports)),
		bind.Named("routes", engine.List(c, up.Routes, bind.Number[int])),
	)
}
