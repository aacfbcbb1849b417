// Package text declares the Lua module strings.
package text

import (
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
)

// Module declares strings.
func Module() *engine.Module {
	text := engine.P("text", "string", "")
	return &engine.Module{
		Name:    "strings",
		Summary: "Splits and trims text, which Lua's own `string` does not.",
		Funcs: []engine.Func{{
			Name:    "split",
			Summary: "Splits text at each separator, and keeps empty parts. With no separator it gives the words.",
			Params:  bind.Params{text, engine.P("separator?", "string", "plain text, and not a pattern")},
			Results: bind.Params{engine.P("parts", "string[]", "")},
			Example: `print(strings.split("gpu001|idle", "|")[2], #strings.split(" two  words "))`,
			Run:     split,
		}, {
			Name:    "trim",
			Summary: "Removes white space from both ends.",
			Params:  bind.Params{text},
			Results: bind.Params{engine.P("trimmed", "string", "")},
			Example: `print(strings.trim("  gpu001\n"))`,
			Run:     func(c engine.Call) bind.Results { return engine.Return(bind.String(strings.TrimSpace(c.Text(1)))) },
		}},
	}
}

func split(c engine.Call) bind.Results {
	text, separator := c.Text(1), c.Text(2)
	if separator == "" {
		return engine.Return(engine.List(c, strings.Fields(text), bind.String))
	}
	return engine.Return(engine.List(c, strings.Split(text, separator), bind.String))
}
