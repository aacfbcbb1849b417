package mend

import (
	"strconv"

	"github.com/yuin/gopher-lua/ast"
)

// rewriter walks a tree from the leaves up and hands each node to its mends.
// The counters let a mend tell what a subtree holds without walking it again.
type rewriter struct {
	functions, breaks int
	// varargs and literals count within the current function.
	varargs, literals int
}

func (r *rewriter) block(block []ast.Stmt) []ast.Stmt {
	for i, stmt := range block {
		block[i] = r.stmt(stmt)
	}
	return block
}

func (r *rewriter) stmt(stmt ast.Stmt) ast.Stmt {
	before := *r
	switch s := stmt.(type) {
	case *ast.AssignStmt:
		r.exprs(s.Lhs)
		r.exprs(s.Rhs)
		if pop, ok := mendPop(s); ok {
			return pop
		}
		return mendAssignment(s)
	case *ast.LocalAssignStmt:
		r.exprs(s.Exprs)
		mendLocalFunction(s)
	case *ast.FuncCallStmt:
		s.Expr = r.expr(s.Expr)
	case *ast.DoBlockStmt:
		r.block(s.Stmts)
		guardBreak(s.Stmts)
	case *ast.IfStmt:
		s.Condition = hideConstant(r.expr(s.Condition))
		r.block(s.Then)
		r.block(s.Else)
	case *ast.WhileStmt:
		s.Condition = hideConstant(r.expr(s.Condition))
		guardBreak(r.block(s.Stmts))
		return r.closeAfterBreak(s, before)
	case *ast.RepeatStmt:
		guardBreak(r.block(s.Stmts))
		s.Condition = hideConstant(r.expr(s.Condition))
		return r.closeAfterBreak(s, before)
	case *ast.NumberForStmt:
		s.Init, s.Limit, s.Step = coerceBound(r.expr(s.Init)), coerceBound(r.expr(s.Limit)), coerceBound(r.expr(s.Step))
		guardBreak(r.block(s.Stmts))
		return r.closeAfterBreak(s, before)
	case *ast.GenericForStmt:
		r.exprs(s.Exprs)
		guardBreak(r.block(s.Stmts))
		return r.closeAfterBreak(mendGenericFor(s), before)
	case *ast.FuncDefStmt:
		r.expr(s.Func)
	case *ast.ReturnStmt:
		r.exprs(s.Exprs)
	case *ast.BreakStmt:
		r.breaks++
	case *ast.GotoStmt, *ast.LabelStmt:
		refuse(s.Line(), "Lua 5.1 has no goto and no labels")
	}
	return stmt
}

func (r *rewriter) exprs(exprs []ast.Expr) {
	for i, expr := range exprs {
		exprs[i] = r.expr(expr)
	}
}

func (r *rewriter) expr(expr ast.Expr) ast.Expr {
	switch e := expr.(type) {
	case *ast.NumberExpr:
		r.literals++
		mendNumeral(e)
	case *ast.StringExpr:
		r.literals++
	case *ast.Comma3Expr:
		r.varargs++
	case *ast.AttrGetExpr:
		e.Object, e.Key = r.expr(e.Object), r.expr(e.Key)
	case *ast.TableExpr:
		before := *r
		for _, field := range e.Fields {
			field.Key, field.Value = r.expr(field.Key), r.expr(field.Value)
		}
		return r.mendConstructor(e, before)
	case *ast.FuncCallExpr:
		e.Func, e.Receiver = r.expr(e.Func), r.expr(e.Receiver)
		r.exprs(e.Args)
	case *ast.LogicalOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
		return foldLogical(e)
	case *ast.RelationalOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.StringConcatOpExpr:
		operands := concatOperands(e)
		r.exprs(operands)
		return concatCall(e, operands)
	case *ast.ArithmeticOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.UnaryMinusOpExpr:
		e.Expr = r.expr(e.Expr)
		mendNegativeZero(e)
	case *ast.UnaryNotOpExpr:
		e.Expr = r.expr(e.Expr)
		return foldNot(e)
	case *ast.UnaryLenOpExpr:
		e.Expr = r.expr(e.Expr)
	case *ast.FunctionExpr:
		var inner rewriter
		inner.block(e.Stmts)
		r.functions++
	}
	return expr
}

// at gives a new node the line of the one it stands in for.
func at[Node ast.PositionHolder](origin ast.PositionHolder, node Node) Node {
	node.SetLine(origin.Line())
	return node
}

func doBlock(origin ast.PositionHolder, stmts ...ast.Stmt) ast.Stmt {
	return at(origin, &ast.DoBlockStmt{Stmts: stmts})
}

// temporary names a local that no script can refer to.
func temporary(origin ast.PositionHolder, n int) *ast.IdentExpr {
	return at(origin, &ast.IdentExpr{Value: "(temporary " + strconv.Itoa(n) + ")"})
}

// setSingle adds or removes the parentheses that cut a call or ... to one value.
func setSingle(expr ast.Expr, single bool) ast.Expr {
	switch e := expr.(type) {
	case *ast.FuncCallExpr:
		e.AdjustRet = single
	case *ast.Comma3Expr:
		e.AdjustRet = single
	}
	return expr
}

// helper is the string constant that stands for a Go function until finishProto
// swaps the function in, so rewritten code depends on no global or upvalue.
type helper string

const helperPrefix = "\x00\xffmend helper\xff\x00"

func (h helper) call(origin ast.PositionHolder, args ...ast.Expr) ast.Expr {
	return at(origin, &ast.FuncCallExpr{Func: at(origin, &ast.StringExpr{Value: string(h)}), Args: args, AdjustRet: true})
}
