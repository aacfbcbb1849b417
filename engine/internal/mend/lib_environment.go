package mend

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// openEnvironments adds the functions that can reach another function's globals.
func (in *interpreter) openEnvironments(L *lua.LState) {
	library{
		{"getfenv", in.getEnvironment},
		{"module", in.module},
		{"newproxy", newProxy},
		{"setfenv", in.setEnvironment},
	}.addTo(L, L.G.Global)
	library{{"seeall", seeAll}}.addTo(L, in.loaded.RawGetString("package").(*lua.LTable))
}

// functionAt reads argument 1, which is a function or a stack level.
func (in *interpreter) functionAt(L *lua.LState) *lua.LFunction {
	if function, ok := L.Get(1).(*lua.LFunction); ok {
		return function
	}
	l, ok := in.levelAt(optionalInt(L, 1, 1))
	if !ok {
		argumentError(L, 1, "invalid level")
	}
	return l.function
}

func (in *interpreter) getEnvironment(L *lua.LState) int {
	if function := in.functionAt(L); !function.IsG {
		return push(L, function.Env)
	}
	return push(L, L.Env)
}

func (in *interpreter) setEnvironment(L *lua.LState) int {
	environment := checkTable(L, 2)
	if L.Get(1) == lua.LNumber(0) {
		L.Env = environment
		return 0
	}
	function := in.functionAt(L)
	if function.IsG {
		L.RaiseError("'setfenv' cannot change the environment of a built-in function")
	}
	function.Env = environment
	return push(L, function)
}

func (in *interpreter) module(L *lua.LState) int {
	name := checkString(L, 1)
	table, ok := in.loaded.RawGetString(name).(*lua.LTable)
	if !ok {
		if table, ok = L.FindTable(L.Env, name, 1).(*lua.LTable); !ok {
			L.RaiseError("name conflict for module '%s'", name)
		}
		in.loaded.RawSetString(name, table)
	}
	if table.RawGetString("_NAME") == lua.LNil {
		table.RawSetString("_M", table)
		table.RawSetString("_NAME", lua.LString(name))
		table.RawSetString("_PACKAGE", lua.LString(name[:strings.LastIndexByte(name, '.')+1]))
	}
	caller, ok := in.levelAt(1)
	if !ok || !caller.isScript() {
		L.RaiseError("'module' not called from a Lua function")
	}
	caller.function.Env = table
	for _, option := range arguments(L, 2) {
		callForValue(L, option, table)
	}
	return 0
}

func seeAll(L *lua.LState) int {
	table := checkTable(L, 1)
	if table.Metatable == lua.LNil {
		table.Metatable = L.CreateTable(0, 1)
	}
	L.SetField(table.Metatable, "__index", L.Env)
	return 0
}

func newProxy(L *lua.LState) int {
	proxy := L.NewUserData()
	if model, ok := L.Get(1).(*lua.LUserData); ok && model.Value == nil {
		proxy.Metatable = model.Metatable
	} else if L.Get(1) == lua.LTrue {
		proxy.Metatable = L.CreateTable(0, 1)
	} else if L.ToBool(1) {
		argumentError(L, 1, "boolean or proxy expected")
	}
	return push(L, proxy)
}
