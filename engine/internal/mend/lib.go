package mend

import lua "github.com/yuin/gopher-lua"

// library lists functions in the order that pairs will give them.
type library []libraryFunction

type libraryFunction struct {
	name string
	call lua.LGFunction
}

func (lib library) addTo(L *lua.LState, table *lua.LTable) *lua.LTable {
	for _, function := range lib {
		table.RawSetString(function.name, L.NewFunction(function.call))
	}
	return table
}

func (in *interpreter) register(L *lua.LState, name string, lib library) *lua.LTable {
	table := lib.addTo(L, L.CreateTable(0, len(lib)))
	L.G.Global.RawSetString(name, table)
	in.loaded.RawSetString(name, table)
	return table
}

// openLibraries opens what a sandbox allows, and then the rest if there is no sandbox.
func (in *interpreter) openLibraries(L *lua.LState) {
	in.openBase(L)
	in.openCoroutine(L)
	in.openPackage(L)
	in.openString(L)
	in.openTable(L)
	in.openMath(L)
	osTable := in.register(L, "os", library{
		{"clock", osClock}, {"date", in.osDate}, {"difftime", osDiffTime}, {"time", in.osTime},
	})
	if in.Sandbox {
		in.register(L, "io", library{{"write", func(L *lua.LState) int {
			raiseIfFailed(L, writeArguments(L, in.Stdout, 1))
			return push(L, lua.LTrue)
		}}})
		return
	}
	in.openSystem(L, osTable)
	in.openIO(L)
	in.openEnvironments(L)
	in.openDebug(L)
}
