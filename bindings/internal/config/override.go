package config

import (
	"math"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/sitefile"
	lua "github.com/yuin/gopher-lua"
)

// maxDots bounds how far a name reaches into nested tables, which may contain themselves.
const maxDots = 8

// slot is one value in a table of defaults.
type slot struct {
	name  string // as a file writes it, such as "limits.symbols"
	table *lua.LTable
	key   lua.LValue
	kind  lua.LValueType // the default's, which a setting must keep to
}

// listSlots lists the values of a table, and of the tables inside it.
func listSlots(table *lua.LTable, prefix string) []slot {
	var slots []slot
	for key, value := table.Next(lua.LNil); key != lua.LNil; key, value = table.Next(key) {
		name := prefix + key.String()
		inner, isTable := value.(*lua.LTable)
		switch {
		case !isTable || isList(inner):
			slots = append(slots, slot{name: name, table: table, key: key, kind: value.Type()})
		case strings.Count(prefix, ".") < maxDots:
			slots = append(slots, listSlots(inner, name+".")...)
		}
	}
	return slots
}

// isList is true of an empty table, and of one that an earlier file has filled with text.
func isList(table *lua.LTable) bool {
	key, _ := table.Next(lua.LNil)
	return key == lua.LNil || table.RawGetInt(1).Type() == lua.LTString
}

func override(c engine.Call) bind.Results {
	slots := listSlots(c.Options(1).LTable, "")
	file := c.Text(2)
	var known []string
	for _, s := range slots {
		known = append(known, s.name)
	}

	var changed []string
	for _, setting := range readSettings(c, file, known) {
		i := indexOfName(known, setting.Name)
		if i < 0 {
			c.Reject(unknownName(file, setting, known))
		}
		target := slots[i]
		value, expected := convert(setting.Value, target.kind)
		if value == nil {
			c.Reject(sitefile.Errorf(file, setting.Line, "%s needs %s, not %q", target.name, expected, setting.Value))
		}
		if list, collects := target.table.RawGet(target.key).(*lua.LTable); collects {
			list.Append(value)
		} else {
			target.table.RawSet(target.key, value)
		}
		changed = append(changed, target.name)
	}
	return engine.Return(engine.List(c, changed, bind.String))
}

func unknownName(file string, setting sitefile.Setting, known []string) error {
	hint := engine.Suggest(setting.Name, known)
	if hint == "" {
		hint = ": the names are " + bind.Some(known)
	}
	return sitefile.Errorf(file, setting.Line, "unknown name %q%s", setting.Name, hint)
}

// convert reads text as a value of one kind. The value is nil if the text is not what is expected.
func convert(text string, kind lua.LValueType) (value lua.LValue, expected string) {
	switch kind {
	case lua.LTBool:
		return convertBool(text), "true or false"
	case lua.LTNumber:
		return convertNumber(text), "a number of 0 or more, with no separators or units"
	}
	return bind.String(text), "text"
}

func convertBool(text string) lua.LValue {
	truth, err := strconv.ParseBool(text)
	if err != nil {
		return nil
	}
	return lua.LBool(truth)
}

func convertNumber(text string) lua.LValue {
	if whole, err := engine.ParseUint(text); err == nil {
		if whole > 1<<53 { // a Lua number would round it
			return bind.String(strconv.FormatUint(whole, 10))
		}
		return bind.Number(whole)
	}
	n, err := strconv.ParseFloat(text, 64)
	inRange := n >= 0 && n < math.MaxUint64
	if err != nil || !inRange || strings.Contains(text, "_") {
		return nil
	}
	return bind.Number(n)
}
