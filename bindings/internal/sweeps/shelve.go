package sweeps

import (
	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

var shelveMethod = engine.Func{
	Name:    "shelve",
	Summary: "Packs a sweep into a quarter of its memory, for one that is kept long and seldom used.",
	Results: bind.Params{engine.P("open", "function", "gives the sweep back, each time that it is called")},
	Example: sweepAll + "local open = sweep:shelve()\nclock.sleep(1)\nprint(pma.sweep(ports):since(open()))",
	Run:     onSweep(shelve),
}

func shelve(c engine.Call, w *Sweep) lua.LValue {
	shelved, rest := w.Shelve(), *w
	rest.Sweep = nil
	return c.Iterator(func(c engine.Call) bind.Results {
		opened := rest
		opened.Sweep = shelved.Open()
		return engine.Return(c.Wrap(&opened))
	})
}
