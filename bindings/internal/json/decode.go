package json

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

// Decode converts JSON to a Lua value. It goes token by token, because a Go map would lose the order of fields.
func Decode(c engine.Call, text []byte) (lua.LValue, error) {
	// Checking the whole text first also bounds the nesting.
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decodeValue(c, decoder), nil
}

// decodeValue reads from text that is known to be valid, so no token can fail.
func decodeValue(c engine.Call, decoder *json.Decoder) lua.LValue {
	token, _ := decoder.Token()
	switch token := token.(type) {
	case bool:
		return lua.LBool(token)
	case string:
		return bind.String(token)
	case json.Number:
		return convertNumber(token)
	case json.Delim:
		return decodeTable(c, decoder, token == '{')
	}
	return lua.LNil
}

// decodeTable reads the rest of an object or array that has been opened.
func decodeTable(c engine.Call, decoder *json.Decoder, isObject bool) lua.LValue {
	table := c.L.CreateTable(0, 0)
	for i := 1; decoder.More(); i++ {
		key := bind.Number(i)
		if isObject {
			key = decodeValue(c, decoder)
		}
		table.RawSet(key, decodeValue(c, decoder))
	}
	_, _ = decoder.Token() // the closing bracket
	return table
}

// convertNumber leaves a whole number as text if a Lua number might round it.
func convertNumber(number json.Number) lua.LValue {
	n, _ := number.Float64() // one that is out of range becomes an infinity
	whole := !strings.ContainsAny(number.String(), ".eE")
	if whole && math.Abs(n) >= 1<<53 {
		return bind.String(number.String())
	}
	return bind.Number(n)
}
