package mend

import (
	"errors"
	"io"
	"os"
	"strings"
	"syscall"

	lua "github.com/yuin/gopher-lua"
)

// openSystem adds the functions that reach outside the process, apart from io.
func (in *interpreter) openSystem(L *lua.LState, osTable *lua.LTable) {
	library{
		{"execute", in.execute},
		{"exit", in.exit},
		{"getenv", getEnvironmentVariable},
		{"remove", func(L *lua.LState) int {
			path := checkString(L, 1)
			in.UsesFile(L, path, true)
			return pushOutcome(L, os.Remove(path), path)
		}},
		{"rename", func(L *lua.LState) int {
			from, to := checkString(L, 1), checkString(L, 2)
			in.UsesFile(L, from, true)
			in.UsesFile(L, to, true)
			return pushOutcome(L, os.Rename(from, to), from)
		}},
		{"setlocale", setLocale},
		{"tmpname", in.temporaryName},
	}.addTo(L, osTable)
	library{{"dofile", in.doFile}, {"loadfile", in.loadFile}}.addTo(L, L.G.Global)
}

// pushOutcome returns true, or nil, a message and an error number.
func pushOutcome(L *lua.LState, err error, path string) int {
	if err == nil {
		return push(L, lua.LTrue)
	}
	message, number := systemMessage(err)
	if path != "" {
		message = path + ": " + message
	}
	return push(L, lua.LNil, lua.LString(message), lua.LNumber(number))
}

// systemMessage words an error as C's strerror does, which scripts match on.
func systemMessage(err error) (string, syscall.Errno) {
	var number syscall.Errno
	if !errors.As(err, &number) {
		return err.Error(), 0
	}
	message := number.Error()
	return strings.ToUpper(message[:1]) + message[1:], number
}

func (in *interpreter) exit(L *lua.LState) int {
	status := 0
	if success, ok := L.Get(1).(lua.LBool); !ok {
		status = optionalInt(L, 1, 0)
	} else if !success {
		status = 1
	}
	if in.Exit != nil {
		in.Exit(status)
	}
	L.RaiseError("os.exit(%d)", status)
	return 0
}

func getEnvironmentVariable(L *lua.LState) int {
	if value, ok := os.LookupEnv(checkString(L, 1)); ok {
		return pushString(L, value)
	}
	return push(L, lua.LNil)
}

func setLocale(L *lua.LState) int {
	switch optionalString(L, 1, "") {
	case "", "C", "POSIX":
		return pushString(L, "C")
	}
	return push(L, lua.LNil)
}

func (in *interpreter) temporaryName(L *lua.LState) int {
	file, err := os.CreateTemp(in.TemporaryFolder(L), "lua_")
	raiseIfFailed(L, err)
	raiseIfFailed(L, file.Close())
	return pushString(L, file.Name())
}

// compileFile loads the file named by argument 1, or standard input.
func (in *interpreter) compileFile(L *lua.LState) (*lua.LFunction, error) {
	name, reader := "stdin", in.Stdin
	if L.Get(1) != lua.LNil {
		name = checkString(L, 1)
		in.UsesFile(L, name, false)
		file, err := os.Open(name)
		if err != nil {
			return nil, fileError("cannot open", name, err)
		}
		defer file.Close()
		reader = file
	}
	source, err := io.ReadAll(io.LimitReader(reader, maxSourceBytes+1))
	if err != nil {
		return nil, fileError("cannot read", name, err)
	}
	return Load(L, source, name)
}

func fileError(action, name string, err error) error {
	message, _ := systemMessage(err)
	return errors.New(action + " " + name + ": " + message)
}

func (in *interpreter) loadFile(L *lua.LState) int {
	function, err := in.compileFile(L)
	if err != nil {
		return push(L, lua.LNil, lua.LString(err.Error()))
	}
	return push(L, function)
}

func (in *interpreter) doFile(L *lua.LState) int {
	function, err := in.compileFile(L)
	if err != nil {
		return in.throw(L, lua.LString(err.Error()))
	}
	L.SetTop(0)
	L.Push(function)
	return callArguments(L)
}
