// Package json declares the Lua module that encodes and decodes JSON.
package json

import (
	"bytes"
	"encoding/json"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/charset"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// Module declares json.
func Module() *engine.Module {
	return &engine.Module{
		Name:    "json",
		Summary: "Encodes and decodes JSON, keeping the order of fields.",
		Funcs: []engine.Func{{
			Name:    "encode",
			Summary: "Encodes a value. Samples stay exact, and an empty table is a list.",
			Params: bind.Params{
				engine.P("value", "any", ""),
				engine.P("options?", "table", "", engine.P("indent?", "string", "lay it out on several lines")),
			},
			Results: bind.Params{engine.P("text", "string", "")},
			Example: `print(json.encode { host = "gpu001", ports = { 1, 2 } })`,
			Run:     encode,
		}, {
			Name: "decode",
			Summary: "Decodes a value. null becomes nil, and a whole number above 2^53 becomes a string, " +
				"so that no digit is lost.",
			Params: bind.Params{engine.P("text", "string", "")},
			Results: bind.Params{
				engine.P("value", "any", ""),
				engine.P("why?", "string", "why it is not JSON"),
			},
			Example: `print(json.decode('{"ports": [1, 2]}').ports[2])`,
			Run:     decode,
		}},
	}
}

func encode(c engine.Call) bind.Results {
	text := record.AppendJSON(nil, c.Value(c.Arg(1)))
	options := c.Options(2)
	if options.Has("indent") {
		var indented bytes.Buffer
		c.Check(json.Indent(&indented, text, "", options.Text("indent")))
		text = indented.Bytes()
	}
	return engine.Return(bind.String(string(text)))
}

func decode(c engine.Call) bind.Results {
	value, err := Decode(c, charset.ToUTF8([]byte(c.Text(1))))
	if err != nil {
		return engine.Return(lua.LNil, bind.String("not JSON: "+err.Error()))
	}
	return engine.Return(value)
}
