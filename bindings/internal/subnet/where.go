package subnet

import (
	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	lua "github.com/yuin/gopher-lua"
)

var whereFunc = engine.Func{
	Name: "where",
	Summary: "Gives the ports that pass a test of their state, rate or settings, in their order. It is fast on a large fabric, " +
		"because it tests only one of the ports that are alike at both ends.",
	Params: bind.Params{
		engine.P("ports", "Port[]", ""),
		engine.P("test", "function", "gets a port. It may look at `peer`, at `link`, and at a node's `type` and `device_id`, "+
			"but not at names, GUIDs, LIDs, roles, or numbers other than 0"),
	},
	Results: bind.Params{engine.P("ports", "Port[]", "")},
	Example: `print(#fabric.where(fabric.discover():ports(), function(port) return port.state == "Down" end))`,
	Run:     where,
}

func where(c engine.Call) bind.Results {
	ports, test := c.Options(1), c.Arg(2)
	passed := c.L.CreateTable(0, 0)
	verdicts := map[fabric.Likeness]bool{}
	var last fabric.Likeness // neighbours are mostly alike, and comparing is cheaper than hashing
	var passes, isTested bool
	for i := range ports.Len() {
		port := ports.RawGetInt(i + 1)
		if likeness := bind.Object[*Port](port).Likeness(); likeness != last {
			last = likeness
			if passes, isTested = verdicts[likeness]; !isTested {
				passes = holdsFor(c, test, port)
				verdicts[likeness] = passes
			}
		}
		if passes {
			passed.RawSetInt(passed.Len()+1, port)
		}
	}
	return engine.Return(passed)
}

func holdsFor(c engine.Call, test, port lua.LValue) bool {
	results, err := c.Protect(test, port)
	if err != nil {
		c.RaiseAgain(err)
	}
	return len(results) > 0 && lua.LVAsBool(results[0])
}
