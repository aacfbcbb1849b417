package mend

import "github.com/yuin/gopher-lua/ast"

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
	return doBlock(s, held, s)
}
