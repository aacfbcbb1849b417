package bindings

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

func jsonModule() *engine.Module {
	return &engine.Module{
		Name: "json", Summary: "Encodes and decodes JSON, keeping the order of fields.",
		Funcs: []engine.Func{{
			Name: "encode", Summary: "Encodes a value. Samples stay exact, and an empty table is a list.",
			Params:  params{p("value", "any", ""), p("options?", "table", "", p("indent?", "string", "lay it out on several lines"))},
			Results: params{p("text", "string", "")}, Example: `print(json.encode { host = "gpu001", ports = { 1, 2 } })`,
			Run: func(c call) results {
				text := record.AppendJSON(nil, c.Value(c.Arg(1)))
				if o := c.Options(2); o.Has("indent") {
					var indented bytes.Buffer
					c.Check(json.Indent(&indented, text, "", o.Text("indent")))
					text = indented.Bytes()
				}
				return ret(str(string(text)))
			},
		}, {
			Name: "decode", Summary: "Decodes a value. null becomes nil, and a whole number above 2^53 becomes a string, so that no digit is lost.",
			Params: params{p("text", "string", "")}, Results: params{p("value", "any", ""), p("why?", "string", "why it is not JSON")},
			Example: `print(json.decode('{"ports": [1, 2]}').ports[2])`,
			Run: func(c call) results {
				value, err := decodeJSON(c, []byte(strings.TrimPrefix(c.Text(1), "\ufeff")))
				if err != nil {
					return ret(lua.LNil, str("not JSON: "+err.Error()))
				}
				return ret(value)
			},
		}},
	}
}

func decodeJSON(c call, text []byte) (lua.LValue, error) {
	// This also bounds the nesting.
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decodeValue(c, decoder), nil
}

// decodeValue reads from text that is known to be valid.
func decodeValue(c call, decoder *json.Decoder) lua.LValue {
	token, _ := decoder.Token()
	switch token := token.(type) {
	case bool:
		return lua.LBool(token)
	case string:
		return str(token)
	case json.Number:
		n, _ := token.Float64()
		if math.Abs(n) >= 1<<53 && !strings.ContainsAny(token.String(), ".eE") {
			return str(token.String())
		}
		return num(n)
	case json.Delim:
		t := c.L.CreateTable(0, 0)
		for i := 1; decoder.More(); i++ {
			key := num(i)
			if token == '{' {
				key = decodeValue(c, decoder)
			}
			t.RawSet(key, decodeValue(c, decoder))
		}
		_, _ = decoder.Token()
		return t
	}
	return lua.LNil
}
