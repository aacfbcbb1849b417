package luatest

import (
	"cmp"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// maxDepth ends the comparison of tables that contain themselves.
const maxDepth = 20

func asJSON(c engine.Call, v lua.LValue) []byte { return record.AppendJSON(nil, c.Value(v)) }

func equal(c engine.Call) bind.Results {
	if !same(c.Arg(1), c.Arg(2), 0) {
		c.Raise("%s is %s, expected %s", cmp.Or(c.Text(3), "the value"), asJSON(c, c.Arg(1)), asJSON(c, c.Arg(2)))
	}
	return nil
}

func same(a, b lua.LValue, depth int) bool {
	if a == b {
		return true
	}
	first, isTable := a.(*lua.LTable)
	second, isTableToo := b.(*lua.LTable)
	if !isTable || !isTableToo || depth > maxDepth {
		return false
	}
	for key, _ := first.Next(lua.LNil); key != lua.LNil; key, _ = first.Next(key) {
		if second.RawGet(key) == lua.LNil {
			return false
		}
	}
	return covers(first, second, depth)
}

// covers reports whether whole has every field of part.
func covers(whole, part *lua.LTable, depth int) bool {
	for key, v := part.Next(lua.LNil); key != lua.LNil; key, v = part.Next(key) {
		if !same(whole.RawGet(key), v, depth+1) {
			return false
		}
	}
	return true
}

func contains(c engine.Call) bind.Results {
	part, isRecord := c.Arg(2).(*lua.LTable)
	if !isRecord {
		if c.Arg(1).Type() != lua.LTString || !strings.Contains(c.Text(1), c.Text(2)) {
			c.Raise("%q is not in %.300q", c.Text(2), c.Text(1))
		}
		return nil
	}
	items := engine.Items(c.Arg(1))
	for _, item := range items {
		if whole, isTable := item.(*lua.LTable); isTable && covers(whole, part, 0) {
			return engine.Return(item)
		}
	}
	c.Raise("none of the %d records has %s", len(items), asJSON(c, part))
	return nil
}
