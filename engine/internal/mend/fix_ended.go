package mend

import lua "github.com/yuin/gopher-lua"

// staleRegisters is more than a script's calls usually reach.
const staleRegisters = 1024

// ForgetEnded lets go of what the functions that have returned were holding. gopher-lua leaves their frames and
// registers as they were until other calls use them, which in a script that waits may be never.
func ForgetEnded(L *lua.LState) {
	top := L.GetTop()
	L.SetTop(top + staleRegisters)
	L.SetTop(top)

	// The frames of later segments have been given back already.
	depth := 0
	var descend *lua.LFunction
	descend = L.NewFunction(func(L *lua.LState) int {
		if depth++; depth < lua.FramesPerSegment {
			L.Push(descend)
			L.Call(0, 0)
		}
		return 0
	})
	L.Push(descend)
	L.Call(0, 0)
}
