package mend

import (
	"runtime"
	"testing"
	"weak"

	lua "github.com/yuin/gopher-lua"
)

func TestForgetEnded(t *testing.T) {
	L := lua.NewState(lua.Options{MinimizeStackMemory: true})
	defer L.Close()
	var made weak.Pointer[lua.LUserData]
	L.SetGlobal("make", L.NewFunction(func(L *lua.LState) int {
		value := L.NewUserData()
		made = weak.Make(value)
		L.Push(value)
		return 1
	}))
	isKept := func() bool {
		runtime.GC()
		return made.Value() != nil
	}

	err := L.DoString(`local large = make()
		local function use() return large ~= nil end
		use()`)
	if err != nil || !isKept() {
		t.Fatalf("gopher-lua no longer keeps the value, so this mend can go: %v", err)
	}
	ForgetEnded(L)
	if isKept() {
		t.Error("the value is still kept")
	}
	runtime.KeepAlive(L)
}
