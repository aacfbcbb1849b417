package engine

import (
	"slices"

	"github.com/yuin/gopher-lua/ast"
)

// variable is one local, parameter or global of a chunk.
type variable struct {
	name     string
	isGlobal bool
	sources  []valueSource // everything that gives it a value
}

// valueSource is one place where a variable gets a value. With neither values nor a function, the value is unknown.
type valueSource struct {
	position int // of the variable, among the names that get values together
	values   []ast.Expr
	isLoop   bool              // the values are those of a generic for
	function *ast.FunctionExpr // it is a parameter of this
}

// outline is what one walk over a chunk finds.
type outline struct {
	// expressions has every one that is evaluated, outer ones first.
	expressions []ast.Expr
	variables   map[*ast.IdentExpr]*variable
	globals     map[string]*variable
	localNames  []string
	// assigned has the names of the fields that are assigned to, in any table.
	assigned map[string]bool

	inScope []*variable
}

func outlineOf(chunk []ast.Stmt) *outline {
	o := &outline{variables: map[*ast.IdentExpr]*variable{}, globals: map[string]*variable{}, assigned: map[string]bool{}}
	o.block(nil, valueSource{}, chunk)
	return o
}

func (o *outline) declare(names []string, source valueSource) {
	for i, name := range names {
		source.position = i
		o.inScope = append(o.inScope, &variable{name: name, sources: []valueSource{source}})
	}
	o.localNames = append(o.localNames, names...)
}

func (o *outline) resolve(name string) *variable {
	for _, local := range slices.Backward(o.inScope) {
		if local.name == name {
			return local
		}
	}
	if o.globals[name] == nil {
		o.globals[name] = &variable{name: name, isGlobal: true}
	}
	return o.globals[name]
}

func (o *outline) block(names []string, source valueSource, stmts []ast.Stmt, then ...ast.Expr) {
	outer := len(o.inScope)
	o.declare(names, source)
	for _, stmt := range stmts {
		o.stmt(stmt)
	}
	o.exprs(then...)
	o.inScope = o.inScope[:outer]
}

func (o *outline) plainBlock(stmts []ast.Stmt, then ...ast.Expr) {
	o.block(nil, valueSource{}, stmts, then...)
}

func (o *outline) assign(targets []ast.Expr, values ...ast.Expr) {
	for i, target := range targets {
		switch t := target.(type) {
		case *ast.IdentExpr:
			v := o.resolve(t.Value)
			v.sources = append(v.sources, valueSource{position: i, values: values})
		case *ast.AttrGetExpr:
			o.assigned[constantText(t.Key)] = true
			o.exprs(t.Object, t.Key)
		}
	}
}

func (o *outline) local(s *ast.LocalAssignStmt) {
	if len(s.Exprs) == 0 {
		o.declare(s.Names, valueSource{values: []ast.Expr{&ast.NilExpr{}}})
		return
	}
	if _, mayRecur := s.Exprs[0].(*ast.FunctionExpr); mayRecur && len(s.Names) == 1 {
		o.declare(s.Names, valueSource{values: s.Exprs})
		o.exprs(s.Exprs...)
		return
	}
	o.exprs(s.Exprs...)
	o.declare(s.Names, valueSource{values: s.Exprs})
}

func (o *outline) stmt(stmt ast.Stmt) {
	switch s := stmt.(type) {
	case *ast.AssignStmt:
		o.exprs(s.Rhs...)
		o.assign(s.Lhs, s.Rhs...)
	case *ast.LocalAssignStmt:
		o.local(s)
	case *ast.FuncCallStmt:
		o.exprs(s.Expr)
	case *ast.DoBlockStmt:
		o.plainBlock(s.Stmts)
	case *ast.WhileStmt:
		o.exprs(s.Condition)
		o.plainBlock(s.Stmts)
	case *ast.RepeatStmt:
		o.plainBlock(s.Stmts, s.Condition)
	case *ast.IfStmt:
		o.exprs(s.Condition)
		o.plainBlock(s.Then)
		o.plainBlock(s.Else)
	case *ast.NumberForStmt:
		o.exprs(s.Init, s.Limit, s.Step)
		o.block([]string{s.Name}, valueSource{}, s.Stmts)
	case *ast.GenericForStmt:
		o.exprs(s.Exprs...)
		o.block(s.Names, valueSource{values: s.Exprs, isLoop: true}, s.Stmts)
	case *ast.FuncDefStmt:
		if s.Name.Func != nil {
			o.assign([]ast.Expr{s.Name.Func}, s.Func)
			o.exprs(s.Func)
		} else {
			o.assigned[s.Name.Method] = true
			o.exprs(s.Name.Receiver)
			o.block([]string{"self"}, valueSource{}, nil, s.Func)
		}
	case *ast.ReturnStmt:
		o.exprs(s.Exprs...)
	}
}

func (o *outline) exprs(exprs ...ast.Expr) {
	for _, expr := range exprs {
		if expr == nil {
			continue
		}
		o.expressions = append(o.expressions, expr)
		switch e := expr.(type) {
		case *ast.IdentExpr:
			o.variables[e] = o.resolve(e.Value)
		case *ast.AttrGetExpr:
			o.exprs(e.Object, e.Key)
		case *ast.TableExpr:
			for _, field := range e.Fields {
				o.exprs(field.Key, field.Value)
			}
		case *ast.FuncCallExpr:
			o.exprs(e.Func, e.Receiver)
			o.exprs(e.Args...)
		case *ast.LogicalOpExpr:
			o.exprs(e.Lhs, e.Rhs)
		case *ast.RelationalOpExpr:
			o.exprs(e.Lhs, e.Rhs)
		case *ast.StringConcatOpExpr:
			o.exprs(e.Lhs, e.Rhs)
		case *ast.ArithmeticOpExpr:
			o.exprs(e.Lhs, e.Rhs)
		case *ast.UnaryMinusOpExpr:
			o.exprs(e.Expr)
		case *ast.UnaryNotOpExpr:
			o.exprs(e.Expr)
		case *ast.UnaryLenOpExpr:
			o.exprs(e.Expr)
		case *ast.FunctionExpr:
			o.block(e.ParList.Names, valueSource{function: e}, e.Stmts)
		}
	}
}

// constantText gives the text of a string constant, or "".
func constantText(expr ast.Expr) string {
	if text, ok := expr.(*ast.StringExpr); ok {
		return text.Value
	}
	return ""
}

// builtIn gives the name in an expression that reads a global which the chunk never assigns, or "".
func (o *outline) builtIn(expr ast.Expr) string {
	if name, ok := expr.(*ast.IdentExpr); ok && o.variables[name].isGlobal && o.variables[name].sources == nil {
		return name.Value
	}
	return ""
}

// only gives the one expression that the variable ever gets, or nil.
func (v *variable) only() ast.Expr {
	if v == nil || len(v.sources) != 1 {
		return nil
	}
	source := v.sources[0]
	if source.isLoop || source.position >= len(source.values) {
		return nil
	}
	return source.values[source.position]
}

// definition looks through a variable that gets only one value. Any other expression stands for itself.
func (o *outline) definition(expr ast.Expr) ast.Expr {
	if name, ok := expr.(*ast.IdentExpr); ok && o.variables[name].only() != nil {
		return o.variables[name].only()
	}
	return expr
}

// valuesUnder gives what any table constructor has under a key.
func (o *outline) valuesUnder(key string) (values []ast.Expr) {
	for _, expr := range o.expressions {
		if table, ok := expr.(*ast.TableExpr); ok {
			for _, field := range table.Fields {
				if constantText(field.Key) == key {
					values = append(values, o.definition(field.Value))
				}
			}
		}
	}
	return values
}

// constantKeys lists the names that an expression has as keys, if it is a table constructor.
func constantKeys(expr ast.Expr) (names []string) {
	if table, ok := expr.(*ast.TableExpr); ok {
		for _, field := range table.Fields {
			if name := constantText(field.Key); name != "" {
				names = append(names, name)
			}
		}
	}
	return names
}
