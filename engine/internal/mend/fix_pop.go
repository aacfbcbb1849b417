package mend

import (
	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

// gopher-lua keeps the slot of an item set to nil, and # steps over every such
// slot, so emptying a list with `t[#t] = nil` takes quadratic time. That
// statement becomes a call which gives the slot back.

const popHelper helper = helperPrefix + "pop"

func mendPop(s *ast.AssignStmt) (replacement ast.Stmt, isPop bool) {
	if len(s.Lhs) != 1 || len(s.Rhs) != 1 {
		return nil, false
	}
	field, isField := s.Lhs[0].(*ast.AttrGetExpr)
	if _, isNil := s.Rhs[0].(*ast.NilExpr); !isField || !isNil {
		return nil, false
	}
	if _, isLength := field.Key.(*ast.UnaryLenOpExpr); !isLength {
		return nil, false
	}
	return at(s, &ast.FuncCallStmt{Expr: popHelper.call(s, field.Object, field.Key)}), true
}

func popItem(L *lua.LState) int {
	object, key := L.Get(1), L.Get(2)
	if table, ok := object.(*lua.LTable); ok {
		if length := table.Len(); length > 0 && key == lua.LNumber(length) {
			table.Remove(length)
			return 0
		}
	}
	L.SetTable(object, key, lua.LNil)
	return 0
}
