package sweeps

import (
	"fmt"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

func (b binding) measureFunc() engine.Func {
	return engine.Func{
		Name:    "measure",
		Summary: "Sweeps some ports, waits, sweeps them again, and gives what they counted in between.",
		Params: bind.Params{
			portsParam,
			engine.P("window", "number|string", `how long to wait: seconds, or a string such as "5s"`),
			sweepParam,
		},
		Results: bind.Params{engine.P("deltas", "Sweep", "")},
		Example: `for port, counter, rise in pma.measure("all", "1s"):over { PortRcvErrors = 0 } do print(port, counter, rise) end`,
		Run:     b.measure,
	}
}

func (b binding) measure(c engine.Call) bind.Results {
	window, given := bind.Duration(c, c.Arg(2)), c.Options(3)
	if window <= 0 {
		c.Raise(`the window must be above 0, as in "5s"`)
	}
	if !b.live() {
		samples.CheckOrder(c, counter.ErrOrder, false)
	}

	before := b.take(c, given)
	c.Pause(false)
	c.Progress(fmt.Sprintf("waiting %v for the second reading", window))
	c.Check(c.Settings().Clock.Sleep(c.Context(), window))
	after := b.take(c, given)
	return engine.Return(c.Wrap(b.subtract(c, after, before, given.Get("report") != lua.LFalse)))
}
