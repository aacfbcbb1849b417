package mend

import "github.com/yuin/gopher-lua/ast"

// When a jump lands on an earlier jump, gopher-lua reads that one's distance as
// a label and goes astray. Only loops jump backwards, so it is enough that no
// statement begins with a jump. Constant tests and a bare break are what would.

// truthOf reports whether expr is a literal, and if so whether it counts as true.
func truthOf(expr ast.Expr) (truth, constant bool) {
	switch expr.(type) {
	case *ast.NilExpr, *ast.FalseExpr:
		return false, true
	case *ast.TrueExpr, *ast.NumberExpr, *ast.StringExpr:
		return true, true
	}
	return false, false
}

func foldLogical(e *ast.LogicalOpExpr) ast.Expr {
	truth, constant := truthOf(e.Lhs)
	switch {
	case !constant:
		return e
	case truth == (e.Operator == "or"):
		return e.Lhs
	}
	return setSingle(e.Rhs, true)
}

func foldNot(e *ast.UnaryNotOpExpr) ast.Expr {
	truth, constant := truthOf(e.Expr)
	switch {
	case !constant:
		return e
	case truth:
		return at(e, &ast.FalseExpr{})
	}
	return at(e, &ast.TrueExpr{})
}

func hideConstant(condition ast.Expr) ast.Expr {
	if truth, constant := truthOf(condition); constant {
		return opaqueCondition(condition, truth)
	}
	return condition
}

// opaqueCondition is a constant that the compiler has to test at run time.
func opaqueCondition(origin ast.PositionHolder, truth bool) ast.Expr {
	operator := "~="
	if truth {
		operator = "=="
	}
	zero := at(origin, &ast.NumberExpr{Value: "0"})
	return at(origin, &ast.RelationalOpExpr{Operator: operator, Lhs: zero, Rhs: zero})
}

// guardBreak puts a test before the break that ends an unconditional block.
func guardBreak(block []ast.Stmt) {
	for i, stmt := range block {
		if _, ok := stmt.(*ast.BreakStmt); ok {
			block[i] = at(stmt, &ast.IfStmt{Condition: opaqueCondition(stmt, true), Then: []ast.Stmt{stmt}})
		}
	}
}
