package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/yuin/gopher-lua/ast"
)

// This file checks the constants that a script writes where a declaration says what belongs.

// expect checks an expression against the shape that is wanted of it. Its owner is the function or the type that wants it.
func (c *checker) expect(expr ast.Expr, wanted shape, owner string) {
	if c.expecting[expr] {
		return // it is defined by itself
	}
	c.expecting[expr] = true
	defer delete(c.expecting, expr)

	switch e := c.definition(expr).(type) {
	case *ast.StringExpr:
		c.expectText(e, wanted, "cannot be")
	case *ast.TableExpr:
		c.expectTable(e, wanted, owner)
	case *ast.FunctionExpr:
		c.parameters[e] = parametersOf(wanted.Type)
	case *ast.LogicalOpExpr:
		if e.Operator == "or" { // the left of an `and` is only a condition
			c.expect(e.Lhs, wanted, owner)
		}
		c.expect(e.Rhs, wanted, owner)
	}
}

func (c *checker) expectText(text *ast.StringExpr, wanted shape, verb string) {
	if enum := c.types.enum(wanted); enum != nil && text.Value != "" && !enum.has(text.Value) {
		c.report(text.Line(), "%s %s %q%s", cmp.Or(wanted.key(), "this"), verb, text.Value, enum.hint(text.Value))
	}
	if list, meant := c.meantOwnName(wanted, text.Value); meant != "" {
		c.report(text.Line(), "%s has no %q; did you mean %q?", list, text.Value, meant)
	}
}

func (e *Enum) hint(wrong string) string {
	const mostListed = 12
	if len(e.Values) > mostListed {
		return Suggest(wrong, e.Values)
	}
	if meant := misspelt(wrong, e.Values); meant != "" {
		return fmt.Sprintf("; did you mean %q?", meant)
	}
	return ": it is one of " + strings.Join(e.Values, ", ")
}

// meantOwnName looks for a misspelling of a name that the script has chosen. See keysMark.
func (c *checker) meantOwnName(s shape, name string) (list, meant string) {
	list = c.types.keysOf[c.types.single(s).Type]
	if list == "" {
		return "", ""
	}
	var names []string
	for _, table := range c.valuesUnder(list) {
		names = append(names, constantKeys(table)...)
	}
	return list, misspelt(name, names)
}

// misspelt gives the candidate that a name is a slip for, or "". It is for lists to which others may add.
func misspelt(name string, candidates []string) string {
	if name == "" || slices.Contains(candidates, name) {
		return ""
	}
	return nearest(name, candidates, min(1+len(name)/10, 2))
}

func (c *checker) expectTable(table *ast.TableExpr, wanted shape, owner string) {
	if t := c.types.typeOf(wanted); t != nil {
		owner = t.Name
	}
	for _, field := range table.Fields {
		key, isNamed := field.Key.(*ast.StringExpr)
		if field.Key == nil {
			c.expect(field.Value, c.itemWanted(wanted), owner)
		} else if isNamed {
			c.termKeys[key] = wanted.KeyedByTerms
			c.expectField(table, key.Value, field.Value, wanted, owner)
		}
	}
}

// itemWanted gives what belongs in a list that is written where a shape is wanted.
func (c *checker) itemWanted(wanted shape) shape {
	item := shape{Name: "an item of " + wanted.key(), Type: "string", Enum: wanted.Enum}
	if wanted.Enum == nil {
		firstChoice, _, _ := strings.Cut(wanted.Type, "|fun(")
		item.Type = c.types.item(shape{Type: firstChoice}).Type
	}
	return item
}

func (c *checker) expectField(table *ast.TableExpr, name string, value ast.Expr, wanted shape, owner string) {
	if declared, isDeclared := c.types.field(wanted, name); isDeclared {
		c.expect(value, declared, owner)
		return
	}
	names := keys(c.types.fields(wanted))
	if wanted.Fields != nil {
		c.report(value.Line(), "%s has no option %q%s", owner, name, Suggest(name, names))
		return
	}
	// Any other table may have fields of the script's own.
	meant := misspelt(name, names)
	if meant == "" || slices.Contains(constantKeys(table), meant) || c.assigned[meant] {
		return
	}
	if usual, _ := c.types.field(wanted, meant); wanted.Usual == nil || !usual.optional() {
		c.report(value.Line(), "%s has no field %q; did you mean %q?", owner, name, meant)
	}
}

func (c *checker) checkComparison(e *ast.RelationalOpExpr) {
	if e.Operator != "==" && e.Operator != "~=" {
		return
	}
	for _, sides := range [][2]ast.Expr{{e.Lhs, e.Rhs}, {e.Rhs, e.Lhs}} {
		if text, isText := sides[1].(*ast.StringExpr); isText {
			c.expectText(text, c.shapeOf(sides[0]), "is never")
		}
	}
}
