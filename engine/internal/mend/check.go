package mend

import "github.com/yuin/gopher-lua/ast"

// maxTreeDepth bounds every recursive walk of a tree. Each elseif, and each
// operator in a chain, adds a level.
const maxTreeDepth = 2000

// checkTree refuses a tree that is too deep, and undoes the alias of goto.
func checkTree(chunk []ast.Stmt) { checkBlock(chunk, 0) }

func checkDepth(node ast.PositionHolder, depth int) {
	if depth > maxTreeDepth {
		refuse(node.Line(), "code is nested too deeply (the limit is %d levels)", maxTreeDepth)
	}
}

func restoreNames(names []string) {
	for i, name := range names {
		names[i] = restoreName(name)
	}
}

func checkBlock(block []ast.Stmt, depth int) {
	depth++
	for _, stmt := range block {
		checkDepth(stmt, depth)
		switch s := stmt.(type) {
		case *ast.AssignStmt:
			checkExprs(depth, s.Lhs...)
			checkExprs(depth, s.Rhs...)
		case *ast.LocalAssignStmt:
			restoreNames(s.Names)
			checkExprs(depth, s.Exprs...)
		case *ast.FuncCallStmt:
			checkExprs(depth, s.Expr)
		case *ast.DoBlockStmt:
			checkBlock(s.Stmts, depth)
		case *ast.WhileStmt:
			checkExprs(depth, s.Condition)
			checkBlock(s.Stmts, depth)
		case *ast.RepeatStmt:
			checkBlock(s.Stmts, depth)
			checkExprs(depth, s.Condition)
		case *ast.IfStmt:
			checkExprs(depth, s.Condition)
			checkBlock(s.Then, depth)
			checkBlock(s.Else, depth)
		case *ast.NumberForStmt:
			s.Name = restoreName(s.Name)
			checkExprs(depth, s.Init, s.Limit, s.Step)
			checkBlock(s.Stmts, depth)
		case *ast.GenericForStmt:
			restoreNames(s.Names)
			checkExprs(depth, s.Exprs...)
			checkBlock(s.Stmts, depth)
		case *ast.FuncDefStmt:
			s.Name.Method = restoreName(s.Name.Method)
			checkExprs(depth, s.Name.Func, s.Name.Receiver, s.Func)
		case *ast.ReturnStmt:
			checkExprs(depth, s.Exprs...)
		}
	}
}

func checkExprs(depth int, exprs ...ast.Expr) {
	depth++
	for _, expr := range exprs {
		if expr == nil {
			continue
		}
		checkDepth(expr, depth)
		switch e := expr.(type) {
		case *ast.IdentExpr:
			e.Value = restoreName(e.Value)
		case *ast.StringExpr:
			e.Value = restoreName(e.Value)
		case *ast.AttrGetExpr:
			checkExprs(depth, e.Object, e.Key)
		case *ast.TableExpr:
			for _, field := range e.Fields {
				checkExprs(depth, field.Key, field.Value)
			}
		case *ast.FuncCallExpr:
			e.Method = restoreName(e.Method)
			checkExprs(depth, e.Func, e.Receiver)
			checkExprs(depth, e.Args...)
		case *ast.LogicalOpExpr:
			checkExprs(depth, e.Lhs, e.Rhs)
		case *ast.RelationalOpExpr:
			checkExprs(depth, e.Lhs, e.Rhs)
		case *ast.StringConcatOpExpr:
			checkExprs(depth, e.Lhs, e.Rhs)
		case *ast.ArithmeticOpExpr:
			checkExprs(depth, e.Lhs, e.Rhs)
		case *ast.UnaryMinusOpExpr:
			checkExprs(depth, e.Expr)
		case *ast.UnaryNotOpExpr:
			checkExprs(depth, e.Expr)
		case *ast.UnaryLenOpExpr:
			checkExprs(depth, e.Expr)
		case *ast.FunctionExpr:
			restoreNames(e.ParList.Names)
			checkBlock(e.Stmts, depth)
		}
	}
}
