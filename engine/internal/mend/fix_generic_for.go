package mend

import (
	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

const iteratorHelper helper = helperPrefix + "iterator"

// mendGenericFor evaluates the iterator, state and control into temporaries.
// gopher-lua leaves stale values in those that are missing, and misplaces the
// result of a call inside them, as in `for x in f():lines()`.
func mendGenericFor(s *ast.GenericForStmt) ast.Stmt {
	held := at(s, &ast.LocalAssignStmt{Exprs: s.Exprs})
	s.Exprs = nil
	for i := range 3 {
		name := temporary(s, i)
		held.Names = append(held.Names, name.Value)
		s.Exprs = append(s.Exprs, name)
	}
	if callsPairs(held.Exprs[0]) {
		return doBlock(s, held, s)
	}
	check := at(s, &ast.FuncCallStmt{Expr: setSingle(iteratorHelper.call(s, temporary(s, 0)), false)})
	return doBlock(s, held, check, s)
}

// callsPairs spares the usual loops the cost of checkIterator.
func callsPairs(expr ast.Expr) bool {
	call, isCall := expr.(*ast.FuncCallExpr)
	if !isCall {
		return false
	}
	name, isNamed := call.Func.(*ast.IdentExpr)
	return isNamed && (name.Value == "ipairs" || name.Value == "pairs")
}

// checkIterator says what to write instead of a loop over something that cannot be called.
func checkIterator(L *lua.LState) int {
	iterator := L.Get(1)
	if iterator.Type() == lua.LTFunction || L.GetMetaField(iterator, "__call") != lua.LNil {
		return 0
	}
	if hint := L.GetMetaField(iterator, WalkHint); hint != lua.LNil {
		L.RaiseError("%s", hint.String())
	}
	if iterator.Type() == lua.LTTable {
		L.RaiseError("for cannot walk a table by itself: write `for _, item in ipairs(list) do`, or pairs for named fields")
	}
	return 0
}
