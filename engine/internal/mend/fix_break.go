package mend

import "github.com/yuin/gopher-lua/ast"

// closeAfterBreak detaches the captured locals of the blocks that a break
// leaves; gopher-lua does so only for the loop's own block. The loop goes in a
// block with a captured local, whose end detaches everything declared after it:
//
//	do local t; if false then t = function() return t end end; LOOP end
func (r *rewriter) closeAfterBreak(loop ast.Stmt, before rewriter) ast.Stmt {
	if r.breaks == before.breaks || r.functions == before.functions {
		return loop
	}
	anchor := temporary(loop, 0)
	capture := at(loop, &ast.AssignStmt{Lhs: []ast.Expr{anchor}, Rhs: []ast.Expr{functionReturning(anchor)}})
	return doBlock(loop,
		at(loop, &ast.LocalAssignStmt{Names: []string{anchor.Value}}),
		at(loop, &ast.IfStmt{Condition: opaqueCondition(loop, false), Then: []ast.Stmt{capture}}),
		loop)
}

func functionReturning(value ast.Expr) ast.Expr {
	body := []ast.Stmt{at(value, &ast.ReturnStmt{Exprs: []ast.Expr{value}})}
	return at(value, &ast.FunctionExpr{ParList: &ast.ParList{}, Stmts: body})
}
