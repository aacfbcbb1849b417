package mend

import (
	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

const loopBoundHelper helper = helperPrefix + "loop bound"

// coerceBound lets a numeric for take strings such as "2". It costs one call
// as the loop starts, and none for a bound that is plainly a number.
func coerceBound(bound ast.Expr) ast.Expr {
	switch bound.(type) {
	case nil, *ast.NumberExpr, *ast.ArithmeticOpExpr, *ast.UnaryMinusOpExpr, *ast.UnaryLenOpExpr:
		return bound
	}
	return loopBoundHelper.call(bound, setSingle(bound, true))
}

func loopBound(L *lua.LState) int {
	if text, ok := L.Get(1).(lua.LString); ok {
		if n, ok := parseNumber(string(text)); ok {
			L.Push(lua.LNumber(n))
		}
	}
	return 1
}
