package engine

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/engine/internal/mend"
	lua "github.com/yuin/gopher-lua"
)

func funcNames(funcs []Func) (names []string) {
	for _, f := range funcs {
		names = append(names, f.Name)
	}
	return names
}

func (t *Type) members() []string {
	names := funcNames(t.Methods)
	for _, f := range t.Fields {
		names = append(names, f.Name)
	}
	return names
}

func (it *Interpreter) install(m *Module) {
	if m.Excuser != nil {
		it.excuser = m.Excuser
	}
	table := it.state.CreateTable(0, len(m.Funcs))
	for i := range m.Funcs {
		table.RawSetString(m.Funcs[i].Name, it.bind(m.Name+"."+m.Funcs[i].Name, &m.Funcs[i], nil))
	}
	meta := it.state.CreateTable(0, 1)
	meta.RawSetString("__index", it.state.NewFunction(func(L *lua.LState) int {
		name := L.Get(2).String()
		L.RaiseError("%s has no function %q%s", m.Name, name, Suggest(name, funcNames(m.Funcs)))
		return 0
	}))
	table.Metatable, it.topics[table] = meta, m.Name
	it.state.SetGlobal(m.Name, table)
}

// Define adds one global function.
func (it *Interpreter) Define(f Func) { it.state.SetGlobal(f.Name, it.bind(f.Name, &f, nil)) }

func (it *Interpreter) bind(name string, f *Func, owner *Type) *lua.LFunction {
	fn := it.state.NewFunction(func(L *lua.LState) int {
		c, first := Call{L, it, name}, 1
		if f.Trusted && it.options.Sandbox {
			c.Raise("not available in the sandbox")
		}
		if owner != nil {
			if first++; !fits(L.Get(1), owner.Name) {
				c.Raise("call it with a colon, as in %s:%s(...)", strings.ToLower(owner.Name), f.Name)
			}
		}
		c.checkArguments(f.Params, first)
		return push(L, f.Run(c))
	})
	it.topics[fn] = name
	return fn
}

func (c Call) checkArguments(params []Param, first int) {
	n := first
	for _, p := range params {
		for ; p.Name == "..." && n < c.L.GetTop(); n++ {
			c.checkValue(p, c.L.Get(n))
		}
		c.checkValue(p, c.L.Get(n))
		n++
	}
	for ; n <= c.L.GetTop(); n++ {
		// An Error comes along when a call's results are passed straight on; it is reported in any case.
		if extra := c.L.Get(n); extra != lua.LNil && !fits(extra, "Error") {
			c.Raise("takes %d arguments, and got %d", len(params), n-first+1)
		}
	}
}

func (c Call) checkValue(p Param, v lua.LValue) {
	if v == lua.LNil && (p.optional() || p.Type == "any") {
		return
	}
	if !fits(v, p.Type) {
		if e, failed := As[*Error](c.L.Get(c.L.GetTop())); failed && v == lua.LNil {
			c.L.Error(c.Wrap(e), 0)
		}
		c.Raise("%s must be %s, not %s", p.key(), strings.ReplaceAll(p.Type, "|", " or "), describe(v))
	}
	table, isTable := v.(*lua.LTable)
	if !isTable || p.Fields == nil {
		return
	}
	for key, _ := table.Next(lua.LNil); key != lua.LNil; key, _ = table.Next(key) {
		if !slices.ContainsFunc(p.Fields, func(f Param) bool { return f.key() == key.String() }) {
			c.Raise("%s has no field %q%s", p.key(), key.String(), Suggest(key.String(), keys(p.Fields)))
		}
	}
	for _, field := range p.Fields {
		c.checkValue(field, table.RawGetString(field.key()))
	}
}

func keys(params []Param) (names []string) {
	for _, p := range params {
		names = append(names, p.key())
	}
	return names
}

func describe(v lua.LValue) string {
	if object, ok := As[Object](v); ok {
		return object.TypeName()
	}
	switch v.Type() {
	case lua.LTString:
		return "a string"
	case lua.LTNumber:
		return "the number " + Table{}.text(v)
	case lua.LTTable:
		if items := Items(v); len(items) > 0 && items[0].Type() != lua.LTTable {
			return "a list that starts with " + describe(items[0])
		}
	}
	return v.Type().String()
}

func fits(v lua.LValue, luaType string) bool {
	for alternative := range strings.SplitSeq(luaType, "|") {
		if fitsOne(v, alternative) {
			return true
		}
	}
	return false
}

func fitsOne(v lua.LValue, luaType string) bool {
	if element, isList := strings.CutSuffix(luaType, "[]"); isList {
		table, ok := v.(*lua.LTable)
		if ok && table.Len() == 0 {
			key, _ := table.Next(lua.LNil)
			return key == lua.LNil
		}
		for i := 1; ok && i <= table.Len(); i++ {
			ok = fitsOne(table.RawGetInt(i), element)
		}
		return ok
	}
	if object, ok := As[Object](v); ok {
		return luaType == object.TypeName() || luaType == "any"
	}
	if n, ok := v.(lua.LNumber); ok && luaType == "integer" {
		return float64(n) == math.Trunc(float64(n)) && math.Abs(float64(n)) <= 1<<53
	}
	return luaType == "any" || luaType == v.Type().String()
}

// Unique, embedded in an Object, makes it the same Lua value every time, so that it can be compared and used as a key.
type Unique struct{ data lua.LUserData }

func (u *Unique) unique() *Unique { return u }

// Wrap hands an object to Lua.
func (it *Interpreter) Wrap(object Object) lua.LValue {
	if keyed, isKeyed := object.(keyedObject); isKeyed {
		return it.wrapKeyed(keyed)
	}
	var data *lua.LUserData
	if holder, ok := object.(interface{ unique() *Unique }); !ok {
		data = new(lua.LUserData)
	} else if data = &holder.unique().data; data.Value != nil {
		return data
	}
	data.Value, data.Metatable = object, it.metatableOf(object)
	return data
}

func (it *Interpreter) metatableOf(object Object) *lua.LTable {
	meta := it.metatables[object.TypeName()]
	if meta == nil {
		t := it.engine.typeNamed(object.TypeName())
		if t == nil {
			panic(fmt.Sprintf("no module declares the type %s", object.TypeName()))
		}
		meta = it.metatable(t)
		it.metatables[t.Name] = meta
	}
	return meta
}

func (it *Interpreter) metatable(t *Type) *lua.LTable {
	type member struct {
		field  *Field
		method lua.LValue
	}
	members := map[string]member{}
	for i := range t.Fields {
		members[t.Fields[i].Name] = member{field: &t.Fields[i]}
	}
	for i := range t.Methods {
		members[t.Methods[i].Name] = member{method: it.bind(t.Name+":"+t.Methods[i].Name, &t.Methods[i], t)}
	}
	meta := it.state.CreateTable(0, 5)
	define := func(event string, run func(c Call) lua.LValue) {
		meta.RawSetString(event, it.state.NewFunction(func(L *lua.LState) int {
			L.Push(run(Call{L: L, Interpreter: it}))
			return 1
		}))
	}
	define("__index", func(c Call) lua.LValue {
		self, _ := As[Object](c.Arg(1))
		key := c.Arg(2).String()
		if m, ok := members[key]; ok && m.field != nil {
			return m.field.Get(c, self)
		} else if ok {
			return m.method
		}
		candidates := []string(nil)
		if t.Index != nil {
			if v, ok := t.Index(c, self, key); ok {
				return v
			}
			candidates = t.Keys(self)
		}
		c.Raise("a %s has no field %q%s", t.Name, key, Suggest(key, append(candidates, t.members()...)))
		return nil
	})
	define("__newindex", func(c Call) lua.LValue {
		c.Raise("a %s cannot be changed: keep your own data in a table, with the %[1]s as the key", t.Name)
		return nil
	})
	define("__tostring", func(c Call) lua.LValue {
		self, _ := As[Object](c.Arg(1))
		return lua.LString(self.String())
	})
	define("__concat", func(c Call) lua.LValue {
		if c.Arg(1) == lua.LNil || c.Arg(2) == lua.LNil {
			c.Raise("attempt to concatenate a nil value")
		}
		return lua.LString(c.ToString(c.Arg(1)) + c.ToString(c.Arg(2)))
	})
	define(mend.Printed, func(c Call) lua.LValue {
		self, _ := As[Object](c.Arg(1))
		if long, isLonger := self.(printable); isLonger {
			return lua.LString(long.Printed())
		}
		return lua.LString(self.String())
	})
	meta.RawSetString(mend.WalkHint, lua.LString(t.walkHint()))
	meta.RawSetString("__metatable", lua.LString(t.Name))
	return meta
}

var loopStart = regexp.MustCompile(`for [\w, ]+ in `)

// walkHint is the error for pairs, ipairs or for on an object. The names come from the example of its each.
func (t *Type) walkHint() string {
	for _, method := range t.Methods {
		if loop := loopStart.FindString(method.Example); method.Name == "each" && loop != "" {
			return fmt.Sprintf("a %s is not a table: write `%s%s:each() do`", t.Name, loop, strings.ToLower(t.Name))
		}
	}
	return fmt.Sprintf("a %s is not a table: `ibtally help %[1]s` lists its fields and methods", t.Name)
}
