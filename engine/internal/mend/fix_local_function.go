package mend

import "github.com/yuin/gopher-lua/ast"

// mendLocalFunction keeps f out of scope inside `local f = function() end`,
// which gopher-lua compiles as `local function f`. Its parser records a last
// line only for the latter, and a surplus value turns the special case off.
func mendLocalFunction(s *ast.LocalAssignStmt) {
	if len(s.Names) != 1 || len(s.Exprs) != 1 || s.LastLine() != 0 {
		return
	}
	if _, ok := s.Exprs[0].(*ast.FunctionExpr); ok {
		s.Exprs = append(s.Exprs, at(s, &ast.NilExpr{}))
	}
}
