package engine

import (
	"slices"

	"github.com/yuin/gopher-lua/ast"
)

// walker visits every expression of a chunk, knowing which names are local there.
type walker struct {
	locals  []string
	expr    func(ast.Expr)
	assigns func(target ast.Expr)
}

func (w *walker) isLocal(name string) bool { return slices.Contains(w.locals, name) }

func (w *walker) block(names []string, stmts []ast.Stmt, then ...ast.Expr) {
	outer := len(w.locals)
	w.locals = append(w.locals, names...)
	for _, stmt := range stmts {
		w.stmt(stmt)
	}
	w.exprs(then...)
	w.locals = w.locals[:outer]
}

func (w *walker) target(expr ast.Expr) {
	w.assigns(expr)
	if field, ok := expr.(*ast.AttrGetExpr); ok {
		w.exprs(field.Object, field.Key)
	}
}

func (w *walker) stmt(stmt ast.Stmt) {
	switch s := stmt.(type) {
	case *ast.AssignStmt:
		w.exprs(s.Rhs...)
		for _, target := range s.Lhs {
			w.target(target)
		}
	case *ast.LocalAssignStmt:
		if len(s.Exprs) == 1 && len(s.Names) == 1 {
			if _, recursive := s.Exprs[0].(*ast.FunctionExpr); recursive {
				w.locals = append(w.locals, s.Names...)
			}
		}
		w.exprs(s.Exprs...)
		w.locals = append(w.locals, s.Names...)
	case *ast.FuncCallStmt:
		w.exprs(s.Expr)
	case *ast.DoBlockStmt:
		w.block(nil, s.Stmts)
	case *ast.WhileStmt:
		w.exprs(s.Condition)
		w.block(nil, s.Stmts)
	case *ast.RepeatStmt:
		w.block(nil, s.Stmts, s.Condition)
	case *ast.IfStmt:
		w.exprs(s.Condition)
		w.block(nil, s.Then)
		w.block(nil, s.Else)
	case *ast.NumberForStmt:
		w.exprs(s.Init, s.Limit, s.Step)
		w.block([]string{s.Name}, s.Stmts)
	case *ast.GenericForStmt:
		w.exprs(s.Exprs...)
		w.block(s.Names, s.Stmts)
	case *ast.FuncDefStmt:
		if s.Name.Func != nil {
			w.target(s.Name.Func)
			w.exprs(s.Func)
		} else {
			w.target(&ast.AttrGetExpr{Object: s.Name.Receiver, Key: &ast.StringExpr{Value: s.Name.Method}})
			w.block([]string{"self"}, nil, s.Func)
		}
	case *ast.ReturnStmt:
		w.exprs(s.Exprs...)
	}
}

func (w *walker) exprs(exprs ...ast.Expr) {
	for _, expr := range exprs {
		if expr == nil {
			continue
		}
		w.expr(expr)
		switch e := expr.(type) {
		case *ast.AttrGetExpr:
			w.exprs(e.Object, e.Key)
		case *ast.TableExpr:
			for _, field := range e.Fields {
				w.exprs(field.Key, field.Value)
			}
		case *ast.FuncCallExpr:
			w.exprs(e.Func, e.Receiver)
			w.exprs(e.Args...)
		case *ast.LogicalOpExpr:
			w.exprs(e.Lhs, e.Rhs)
		case *ast.RelationalOpExpr:
			w.exprs(e.Lhs, e.Rhs)
		case *ast.StringConcatOpExpr:
			w.exprs(e.Lhs, e.Rhs)
		case *ast.ArithmeticOpExpr:
			w.exprs(e.Lhs, e.Rhs)
		case *ast.UnaryMinusOpExpr:
			w.exprs(e.Expr)
		case *ast.UnaryNotOpExpr:
			w.exprs(e.Expr)
		case *ast.UnaryLenOpExpr:
			w.exprs(e.Expr)
		case *ast.FunctionExpr:
			w.block(e.ParList.Names, e.Stmts)
		}
	}
}
