package mend

import "github.com/yuin/gopher-lua/ast"

// mendAssignment keeps gopher-lua from writing to a local while the right side
// is still being evaluated, which breaks `a, b = b, a`, `x = t.a and x` and
// `p = (f(x, p))`. Values go to temporaries first.
func mendAssignment(s *ast.AssignStmt) ast.Stmt {
	if len(s.Lhs) == 1 && len(s.Rhs) == 1 && assignsSafely(s.Lhs[0], s.Rhs[0]) {
		// Without parentheses, a call or ... is evaluated clear of the target.
		setSingle(s.Rhs[0], false)
		return s
	}
	held := at(s, &ast.LocalAssignStmt{})
	newTemporary := func() ast.Expr {
		name := temporary(s, len(held.Names))
		held.Names = append(held.Names, name.Value)
		return name
	}
	for _, target := range s.Lhs {
		if field, ok := target.(*ast.AttrGetExpr); ok {
			held.Exprs = append(held.Exprs, field.Object)
			field.Object = newTemporary()
			if _, constant := truthOf(field.Key); !constant {
				held.Exprs = append(held.Exprs, field.Key)
				field.Key = newTemporary()
			}
		}
	}
	for _, expr := range held.Exprs {
		setSingle(expr, true)
	}
	held.Exprs = append(held.Exprs, s.Rhs...)
	stmts := make([]ast.Stmt, 1+len(s.Lhs))
	stmts[0] = held
	for i, target := range s.Lhs {
		// PUC stores from right to left.
		stmts[len(s.Lhs)-i] = at(s, &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{newTemporary()}})
	}
	return doBlock(s, stmts...)
}

func assignsSafely(target, value ast.Expr) bool {
	if field, ok := target.(*ast.AttrGetExpr); ok {
		// In `("s").x = 1` the constant's index would be taken for a register.
		switch field.Object.(type) {
		case *ast.IdentExpr, *ast.AttrGetExpr, *ast.FuncCallExpr:
			return true
		}
		return false
	}
	_, logical := value.(*ast.LogicalOpExpr)
	return !logical
}
