package routes

import (
	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/route"
	lua "github.com/yuin/gopher-lua"
)

// Outage is a route.Outage as a script holds it.
type Outage struct {
	engine.Unique
	*route.Outage
	routes *Routes
}

// TypeName is "Outage".
func (*Outage) TypeName() string { return "Outage" }

func (*Outage) String() string { return "cables that can be out of service together" }

var outageMethod = engine.Func{
	Name:    "outage",
	Summary: "Makes an empty Outage, which works out what can be out of service at the same time.",
	Results: bind.Params{engine.P("outage", "Outage", "")},
	Example: setUp + `print(ways:outage())`,
	Run: onRoutes(func(c engine.Call, r *Routes) bind.Results {
		return engine.Return(c.Wrap(&Outage{Outage: r.NewOutage(), routes: r}))
	}),
}

var (
	switchLink = engine.P("port", "Port", "either end of a cable between switches")
	lossResult = engine.P("loss", "table|nil", "nil if nothing is lost; or else the Nodes `from` and `to` that it would part, "+
		"and if no path at all would be left, `cut_off`: the adapters' Ports on the side of `from`, which is the smaller")
)

var outageType = &engine.Type{
	Name: "Outage",
	Summary: "A set of cables between switches that can all be out of service at once, on top of those that are down already. " +
		"It only calculates, and disables nothing.",
	Methods: []engine.Func{{
		Name: "take",
		Summary: "Adds a cable, unless a switch would be cut off, or two would lose their last path that leads up and then down. " +
			"Such paths are kept among the leaves and the switches that have a host or a subnet manager.",
		Params:  bind.Params{switchLink},
		Results: bind.Params{lossResult},
		Example: setUp + `print(ways:outage():take((found:find("leaf01/17"))) == nil)`,
		Run:     onLink((*route.Outage).Take),
	}, {
		Name:    "loss",
		Summary: "Says what `take` would, and does not add the cable.",
		Params:  bind.Params{switchLink},
		Results: bind.Params{lossResult},
		Example: setUp + `print(ways:outage():loss((found:find("leaf01/17"))) == nil)`,
		Run:     onLink((*route.Outage).Loss),
	}, {
		Name:    "reaches",
		Summary: "Lists the switches to which a path from a port would still lead up and then down.",
		Params:  bind.Params{engine.P("from", "Port", "")},
		Results: bind.Params{engine.P("switches", "Node[]", "")},
		Example: setUp + `print(#ways:outage():reaches((found:find("gpu001"))))`,
		Run:     reaches,
	}},
}

func onLink(method func(*route.Outage, *fabric.Port) *route.Loss) func(engine.Call) bind.Results {
	return func(c engine.Call) bind.Results {
		o := bind.Object[*Outage](c.Arg(1))
		link := o.routes.cabled(c)
		if link.Node.Type != fabric.Switch || link.Peer.Node.Type != fabric.Switch {
			c.Raise("the cable of %v does not join two switches", link)
		}
		return engine.Return(describeLoss(c, o.routes.owner, method(o.Outage, link)))
	}
}

func describeLoss(c engine.Call, owner *subnet.Fabric, loss *route.Loss) lua.LValue {
	if loss == nil {
		return lua.LNil
	}
	result := bind.Table(c, bind.Named("from", c.Wrap(owner.Node(loss.From))), bind.Named("to", c.Wrap(owner.Node(loss.To))))
	if loss.Splits {
		result.RawSetString("cut_off", owner.WrapPorts(c, loss.CutOff))
	}
	return result
}

func reaches(c engine.Call) bind.Results {
	o := bind.Object[*Outage](c.Arg(1))
	switches := o.Reaches(o.routes.own(c, bind.Object[*subnet.Port](c.Arg(2))))
	return engine.Return(engine.List(c, switches, func(n *fabric.Node) lua.LValue { return c.Wrap(o.routes.owner.Node(n)) }))
}
