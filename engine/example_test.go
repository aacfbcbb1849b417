package engine_test

import (
	"context"
	"fmt"

	"github.com/ibtally/ibtally/bindings"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

// Another program runs the engine with one module of its own beside ibtally's general ones.
// For the fabric and host modules too, use bindings.NewSession().Modules() instead.
func Example() {
	celsius := map[string]float64{"A1": 24, "A2": 41}
	racks := &engine.Module{Name: "racks", Summary: "Reads the machine room's sensors.", Funcs: []engine.Func{{
		Name:    "temperature",
		Summary: "Gives a rack's inlet temperature.",
		Params:  []engine.Param{engine.P("rack", "string", "its name")},
		Results: []engine.Param{engine.P("celsius", "number|nil", ""), engine.P("err?", "Error", "")},
		Run: func(c engine.Call) []lua.LValue {
			if reading, ok := celsius[c.Text(1)]; ok {
				return engine.Return(lua.LNumber(reading))
			}
			return c.Fail(&engine.Error{Kind: "not-found", Message: "no sensor in " + c.Text(1)})
		},
	}}}

	e := &engine.Engine{Modules: append(bindings.General(), racks)}
	script, err := e.Load("heat.lua", []byte(`
		for _, rack in ipairs { "A1", "A2", "A3" } do
		  local celsius = racks.temperature(rack)
		  if celsius and celsius > 35 then out.finding { kind = "hot", rack = rack, value = celsius } end
		end`))
	if err != nil {
		fmt.Println(err)
		return
	}
	result := e.Run(context.Background(), script, nil, engine.Options{Format: "json", Source: "sensors"})
	fmt.Println("status", result.Status)
	// Output:
	// {"type":"finding","kind":"hot","rack":"A2","value":41}
	// {"type":"unchecked","kind":"not-found","message":"no sensor in A3"}
	// {"type":"summary","script":"heat","source":"sensors","status":1,"findings":1,"unchecked":1}
	// status 1
}
