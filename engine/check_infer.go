package engine

import (
	"slices"
	"strings"

	"github.com/yuin/gopher-lua/ast"
)

// This file works out the shapes of a script's values. Wherever there is doubt it gives the zero shape, about which
// the checker has nothing to say.

// argumentsName is the Name of the shape of main's first parameter.
const argumentsName = "(arguments)"

func argumentsShape(h Header) shape {
	arguments := shape{Name: argumentsName, Type: "table", Fields: []Param{}}
	for _, f := range h.Flags {
		field := shape{Name: f.key(), Type: "any"}
		if f.kind() == "port" {
			field.Type = "Port"
		} else if f.kind() == "choice" {
			field.Type, field.Enum = "string", &Enum{Values: f.Choices}
		}
		if f.Repeated {
			field.Type += "[]"
		}
		// Several options may share a key.
		if i := slices.Index(keys(arguments.Fields), field.Name); i >= 0 {
			arguments.Fields[i] = shape{Name: field.Name, Type: "any"}
		} else {
			arguments.Fields = append(arguments.Fields, field)
		}
	}
	return arguments
}

// shapeOf gives the shape of an expression's first value.
func (c *checker) shapeOf(expr ast.Expr) shape {
	known, isKnown := c.shapes[expr]
	if !isKnown {
		c.shapes[expr] = shape{} // a value may depend on itself, as in port = port.peer
		known = c.infer(expr)
		c.shapes[expr] = known
	}
	return known
}

func (c *checker) infer(expr ast.Expr) shape {
	switch e := expr.(type) {
	case *ast.NilExpr:
		return shape{Type: "nil"}
	case *ast.IdentExpr:
		var shapes []shape
		for _, source := range c.variables[e].sources {
			shapes = append(shapes, c.shapeFrom(source))
		}
		return c.common(shapes...)
	case *ast.AttrGetExpr:
		return c.shapeOfField(e)
	case *ast.FuncCallExpr:
		return shapeAt(c.results(e), 0)
	case *ast.LogicalOpExpr:
		if e.Operator == "and" {
			return c.shapeOf(e.Rhs)
		}
		return c.common(c.shapeOf(e.Lhs), c.shapeOf(e.Rhs))
	}
	return shape{}
}

func shapeAt(shapes []shape, position int) shape {
	if position < len(shapes) {
		return shapes[position]
	}
	return shape{}
}

// common gives the shape on which all agree, apart from those that are nil.
func (c *checker) common(shapes ...shape) shape {
	shapes = slices.DeleteFunc(shapes, func(s shape) bool { return s.Type == "nil" })
	first := shapeAt(shapes, 0)
	for _, other := range shapes[min(1, len(shapes)):] {
		a, b := c.types.single(first), c.types.single(other)
		if a.Type == "" || a.Type != b.Type || a.Enum != b.Enum || !slices.Equal(keys(a.Fields), keys(b.Fields)) {
			return shape{}
		}
	}
	return first
}

func (c *checker) shapeOfField(e *ast.AttrGetExpr) shape {
	object := c.shapeOf(e.Object)
	if _, isIndex := e.Key.(*ast.NumberExpr); isIndex {
		return c.types.item(object)
	}
	name := constantText(e.Key)
	if isChangeable := c.types.objects[c.types.single(object).Type] == nil; isChangeable && c.assigned[name] {
		return shape{}
	}
	field, _ := c.types.field(object, name)
	return field
}

func (c *checker) shapeFrom(source valueSource) shape {
	last := len(source.values) - 1
	switch {
	case source.function != nil:
		return c.shapeOfParameter(source.function, source.position)
	case last < 0:
		return shape{}
	case source.isLoop:
		return shapeAt(c.yields(source.values[0]), source.position)
	case source.position <= last:
		return c.shapeOf(source.values[source.position])
	}
	if call, isCall := source.values[last].(*ast.FuncCallExpr); isCall {
		return shapeAt(c.results(call), source.position-last)
	}
	return shape{}
}

func (c *checker) shapeOfParameter(function *ast.FunctionExpr, position int) shape {
	if given := shapeAt(c.parameters[function], position); given.Type != "" {
		return given
	}
	// Otherwise the comment above the function may say.
	for line := function.Line() - 2; line >= 0 && line < len(c.lines); line-- {
		text := strings.TrimSpace(c.lines[line])
		if !strings.HasPrefix(text, "---") {
			break
		}
		tag := annotation.FindStringSubmatch(text)
		if tag != nil && tag[1] == "param" && strings.TrimSuffix(tag[2], "?") == function.ParList.Names[position] {
			return c.unlessOwnType(tag[3])
		}
	}
	return shape{}
}

// unlessOwnType gives no shape for a type that the script declares itself, since that may only share a name with ours.
func (c *checker) unlessOwnType(luaType string) shape {
	for name := range strings.SplitSeq(luaType, "|") {
		if c.ownTypes[strings.TrimRight(name, "[]?")] {
			return shape{}
		}
	}
	return shape{Type: luaType}
}

// yields gives the shapes of the variables of a loop.
func (c *checker) yields(iterator ast.Expr) []shape {
	call, isCall := iterator.(*ast.FuncCallExpr)
	if isCall && len(call.Args) == 1 && slices.Contains([]string{"ipairs", "pairs"}, c.builtIn(call.Func)) {
		return []shape{{}, c.types.item(c.shapeOf(call.Args[0]))}
	}
	return c.shapeOf(iterator).Yields
}

func (c *checker) results(call *ast.FuncCallExpr) []shape {
	if c.builtIn(call.Func) == "assert" && len(call.Args) > 0 {
		return []shape{c.shapeOf(call.Args[0])}
	}
	if _, callee := c.callee(call); callee != nil {
		return callee.Results
	}
	return nil
}

// callee gives the declaration of what a call calls, or nil.
func (c *checker) callee(call *ast.FuncCallExpr) (name string, declared *Func) {
	if call.Method != "" {
		if t := c.types.typeOf(c.shapeOf(call.Receiver)); t != nil {
			return t.Name + ":" + call.Method, findFunc(t.Methods, call.Method)
		}
	} else if member, ok := call.Func.(*ast.AttrGetExpr); ok {
		if m := c.module(member.Object); m != nil {
			return m.prefix() + constantText(member.Key), findFunc(m.Funcs, constantText(member.Key))
		}
	}
	return "", nil
}

// module gives the module or the bundled library that an expression stands for, or nil.
func (c *checker) module(expr ast.Expr) *Module {
	expr = c.definition(expr)
	candidates, name := c.it.engine.Modules, c.builtIn(expr)
	if library := c.required(expr); library != "" {
		candidates, name = c.types.libraries, library
	}
	for _, m := range slices.Backward(candidates) { // a later one replaces an earlier
		if m.Name == name {
			return m
		}
	}
	return nil
}

// required gives the name in a call of require, or "".
func (o *outline) required(expr ast.Expr) string {
	if call, ok := expr.(*ast.FuncCallExpr); ok && o.builtIn(call.Func) == "require" && len(call.Args) == 1 {
		return constantText(call.Args[0])
	}
	return ""
}
