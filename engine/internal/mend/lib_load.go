package mend

import (
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func loadString(L *lua.LState) int {
	source := checkString(L, 1)
	return pushLoaded(L, []byte(source), displayName(optionalString(L, 2, source)))
}

func (in *interpreter) loadPieces(L *lua.LState) int {
	reader, name := checkFunction(L, 1), optionalString(L, 2, "=(load)")
	var source []byte
	for len(source) <= maxSourceBytes {
		piece, ok := in.tryForValue(L, reader, lua.LNil)
		checkStopped(L)
		if !ok {
			return push(L, lua.LNil, piece)
		}
		text, isText := toText(piece)
		if !isText && piece != lua.LNil {
			return push(L, lua.LNil, lua.LString("reader function must return a string"))
		}
		if text == "" {
			break
		}
		source = append(source, text...)
	}
	return pushLoaded(L, source, displayName(name))
}

func pushLoaded(L *lua.LState, source []byte, name string) int {
	function, err := Load(L, source, name)
	if err != nil {
		return push(L, lua.LNil, lua.LString(err.Error()))
	}
	return push(L, function)
}

// displayName is how messages refer to a chunk that a script has named.
func displayName(name string) string {
	if strings.HasPrefix(name, "=") || strings.HasPrefix(name, "@") {
		return name[1:]
	}
	const longest = 43
	shown := name[:min(len(name), longest)]
	if end := strings.IndexAny(shown, "\r\n"); end >= 0 {
		shown = shown[:end]
	}
	if len(shown) < len(name) {
		shown += "..."
	}
	return `[string "` + shown + `"]`
}

func (in *interpreter) openPackage(L *lua.LState) {
	table := in.register(L, "package", nil)
	table.RawSetString("loaded", in.loaded)
	table.RawSetString("preload", L.CreateTable(0, 1))
	table.RawSetString("config", lua.LString("/\n;\n?\n!\n-"))
	table.RawSetString("path", lua.LString(in.Path))
	table.RawSetString("cpath", lua.LString(""))
	loading := map[string]bool{}
	L.G.Global.RawSetString("require", L.NewFunction(func(L *lua.LState) int {
		name := checkString(L, 1)
		if module := in.loaded.RawGetString(name); lua.LVAsBool(module) {
			return push(L, module)
		}
		if loading[name] {
			L.RaiseError("module '%s' requires itself, directly or through another module", name)
		}
		loading[name] = true
		defer delete(loading, name)
		if module := callForValue(L, in.findLoader(L, table, name), lua.LString(name)); module != lua.LNil {
			in.loaded.RawSetString(name, module)
		} else if in.loaded.RawGetString(name) == lua.LNil {
			in.loaded.RawSetString(name, lua.LTrue)
		}
		return push(L, in.loaded.RawGetString(name))
	}))
}

func (in *interpreter) findLoader(L *lua.LState, packageTable *lua.LTable, name string) lua.LValue {
	if loader := L.GetField(L.GetField(packageTable, "preload"), name); loader != lua.LNil {
		return loader
	}
	if in.Find == nil {
		L.RaiseError("module '%s' not found", name)
	}
	source, chunkName, err := in.Find(name)
	var loader *lua.LFunction
	if err == nil {
		loader, err = loadLibrary(L, source, chunkName)
	}
	if err != nil && source == nil && packageTable.RawGetString("path") != lua.LString(in.Path) {
		err = fmt.Errorf("%w; changing package.path has no effect", err)
	}
	if err != nil {
		in.throw(L, lua.LString(err.Error()))
	}
	return loader
}
