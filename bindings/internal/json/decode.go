package json

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

// Decode converts JSON to a Lua value. It goes token by token, because a Go map would lose the order of fields.
func Decode(c engine.Call, text []byte) (lua.LValue, error) {
	// Checking the whole text first also bounds the nesting.
	if !json.Valid(text) {
		return nil, json.Unmarshal(text, new(json.RawMessage))
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return decodeValue(c, decoder), nil
}

// decodeValue reads from text that is known to be valid, so no token can fail.
func decodeValue(c engine.Call, decoder *jsontext.Decoder) lua.LValue {
	token, _ := decoder.ReadToken()
	switch token.Kind() {
	case 't', 'f':
		return lua.LBool(token.Bool())
	case '"':
		return bind.String(token.String())
	case '0':
		return convertNumber(token.String())
	case '{', '[':
		return decodeTable(c, decoder, token.Kind() == '{')
	}
	return lua.LNil
}

// decodeTable reads the rest of an object or array that has been opened.
func decodeTable(c engine.Call, decoder *jsontext.Decoder, isObject bool) lua.LValue {
	// The table is made last, when its size is known. By default, each would get room for 32 fields.
	type entry struct{ key, value lua.LValue }
	entries := make([]entry, 0, 16)
	for i := 1; decoder.PeekKind() != '}' && decoder.PeekKind() != ']'; i++ {
		key := bind.Number(i)
		if isObject {
			key = decodeValue(c, decoder)
		}
		entries = append(entries, entry{key, decodeValue(c, decoder)})
	}
	_, _ = decoder.ReadToken() // the closing bracket

	items, fields := len(entries), 0
	if isObject {
		items, fields = 0, len(entries)
	}
	table := c.L.CreateTable(items, fields)
	for _, e := range entries {
		table.RawSet(e.key, e.value)
	}
	return table
}

// convertNumber leaves a whole number as text if a Lua number might round it.
func convertNumber(number string) lua.LValue {
	n, _ := strconv.ParseFloat(number, 64) // one that is out of range becomes an infinity
	whole := !strings.ContainsAny(number, ".eE")
	if whole && math.Abs(n) >= 1<<53 {
		return bind.String(number)
	}
	return bind.Number(n)
}
