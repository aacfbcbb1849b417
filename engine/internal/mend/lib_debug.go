package mend

import (
	"fmt"
	"iter"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// openDebug leaves out hooks, which gopher-lua lacks, and access to locals,
// whose scopes it records wrongly.
func (in *interpreter) openDebug(L *lua.LState) {
	in.register(L, "debug", library{
		{"getfenv", func(L *lua.LState) int { return push(L, L.GetFEnv(checkAny(L, 1))) }},
		{"getinfo", in.getInfo},
		{"getmetatable", rawMetatable},
		{"getupvalue", func(L *lua.LState) int {
			if name, value := L.GetUpvalue(checkFunction(L, 1), checkInt(L, 2)); name != "" {
				return push(L, lua.LString(name), value)
			}
			return 0
		}},
		{"setfenv", func(L *lua.LState) int { L.SetFEnv(L.Get(1), checkTable(L, 2)); return push(L, L.Get(1)) }},
		{"setmetatable", func(L *lua.LState) int { L.SetMetatable(L.Get(1), checkAny(L, 2)); return push(L, lua.LTrue) }},
		{"setupvalue", func(L *lua.LState) int {
			if name := L.SetUpvalue(checkFunction(L, 1), checkInt(L, 2), checkAny(L, 3)); name != "" {
				return pushString(L, name)
			}
			return 0
		}},
		{"traceback", in.traceback},
	})
}

func rawMetatable(L *lua.LState) int {
	switch v := checkAny(L, 1).(type) {
	case *lua.LTable:
		return push(L, v.Metatable)
	case *lua.LUserData:
		return push(L, v.Metatable)
	}
	return push(L, L.GetMetatable(L.Get(1)))
}

// chosenStack removes the optional coroutine argument, and returns the stack
// it names and the first level of that worth showing.
func (in *interpreter) chosenStack(L *lua.LState) (levels iter.Seq[level], first int) {
	if thread, ok := L.Get(1).(*lua.LState); ok {
		L.Remove(1)
		return levelsOf(thread), 0
	}
	return in.levels(), 1
}

func (in *interpreter) traceback(L *lua.LState) int {
	levels, first := in.chosenStack(L)
	var out strings.Builder
	if L.GetTop() > 0 {
		message, ok := toText(L.Get(1))
		if !ok {
			return push(L, L.Get(1))
		}
		out.WriteString(message + "\n")
	}
	out.WriteString("stack traceback:")
	const longest = 22
	for i, frame := range collectFrames(levels, optionalInt(L, 2, first)) {
		if i == longest {
			out.WriteString("\n\t...")
			break
		}
		what := frame.Function
		if what == "" {
			what = "a function"
		} else if what != "main chunk" {
			what = "function '" + what + "'"
		}
		fmt.Fprintf(&out, "\n\t%s:%d: in %s", frame.File, frame.Line, what)
	}
	return pushString(L, out.String())
}

func (in *interpreter) getInfo(L *lua.LState) int {
	levels, _ := in.chosenStack(L)
	info, line := L.CreateTable(0, 9), -1
	function, ok := L.Get(1).(*lua.LFunction)
	if !ok {
		l, found := nthLevel(levels, checkInt(L, 1))
		if !found {
			return push(L, lua.LNil)
		}
		function, line = l.function, l.CurrentLine
		if name := l.name(); name != "" {
			info.RawSetString("name", lua.LString(name))
		}
	}
	what, source, firstLine, lastLine := "C", "=[C]", -1, -1
	if proto := function.Proto; proto != nil {
		what, source, firstLine, lastLine = "Lua", "@"+proto.SourceName, proto.LineDefined, proto.LastLineDefined
		if firstLine == 0 {
			what, lastLine = "main", 0
		}
	}
	info.RawSetString("func", function)
	info.RawSetString("what", lua.LString(what))
	info.RawSetString("source", lua.LString(source))
	info.RawSetString("short_src", lua.LString(source[1:]))
	info.RawSetString("currentline", lua.LNumber(line))
	info.RawSetString("linedefined", lua.LNumber(firstLine))
	info.RawSetString("lastlinedefined", lua.LNumber(lastLine))
	info.RawSetString("nups", lua.LNumber(len(function.Upvalues)))
	return push(L, info)
}
