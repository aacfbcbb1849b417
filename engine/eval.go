package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/engine/internal/mend"
	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

const (
	promptName = "input"
	lastValue  = "_"
	// maxViewRows is where the REPL cuts a long list or table short.
	maxViewRows = 30
)

// parseInput reads a REPL entry as an expression if it can, and otherwise as statements.
func parseInput(input string) ([]ast.Stmt, error) {
	if isQuery(input) {
		input = queryAsLua(input)
	}
	input = strings.TrimPrefix(input, "=")
	chunk, asExpression := mend.Parse([]byte("return "+input), promptName)
	if asExpression == nil {
		return chunk, nil
	}
	chunk, err := mend.Parse([]byte(input), promptName)
	if syntax, ok := errors.AsType[*mend.SyntaxError](asExpression); ok && err != nil && syntax.Incomplete {
		return nil, asExpression
	}
	// Locals become globals, so that they outlive the line.
	for i, stmt := range chunk {
		if local, ok := stmt.(*ast.LocalAssignStmt); ok {
			assign := &ast.AssignStmt{Rhs: local.Exprs}
			if len(assign.Rhs) == 0 {
				assign.Rhs = []ast.Expr{&ast.NilExpr{}}
			}
			for _, name := range local.Names {
				assign.Lhs = append(assign.Lhs, &ast.IdentExpr{Value: name})
			}
			assign.SetLine(local.Line())
			chunk[i] = assign
		}
	}
	return chunk, err
}

// Incomplete reports whether a REPL entry needs more lines.
func Incomplete(input string) bool {
	if isQuery(input) {
		return queryGoesOn(input)
	}
	_, err := parseInput(input)
	syntax, ok := errors.AsType[*mend.SyntaxError](err)
	return ok && syntax.Incomplete
}

// Eval runs one REPL entry, prints its values or its error, and keeps the first value in the global _.
// It gives the status that the entry calls for, and whether the script asked to exit.
func (it *Interpreter) Eval(ctx context.Context, input string) (status int, exited bool) {
	it.name = promptName
	it.lastIterator, it.hasKept = nil, false
	clear(it.said)
	chunk, err := parseInput(input)
	var body *lua.LFunction
	if err == nil {
		body, err = mend.Compile(it.state, chunk, promptName)
	}
	if err == nil {
		err = it.protect(ctx, func(c Call) {
			c.L.Push(body)
			c.L.Call(0, lua.MultRet)
			c.showResults()
		})
	}
	failure, isFailure := raised(err)
	if isFailure && failure.Kind != KindInput && !failure.settled {
		it.pending, err = append(it.pending, failure), nil
	}
	err = cmp.Or(err, it.settle(), it.out.publish(false))
	if request, ok := errors.AsType[exit](err); ok {
		return cmp.Or(request.status, it.Status()), true
	} else if err == nil {
		return it.Status(), false
	}
	status, message := classify(err)
	if message != "" {
		it.Warn(it.Explain(err))
	}
	return status, message == ""
}

// showResults prints the values on the stack, and keeps the first.
func (c Call) showResults() {
	isIterator := c.L.GetTop() == 1 && c.Arg(1) == c.lastIterator
	if isIterator && c.lastNames == nil {
		c.showSteps(c.Arg(1))
		return
	}
	var views []string
	if isIterator {
		rows := c.gather(c.Arg(1), c.lastNames)
		c.L.Replace(1, rows)
		views = append(views, c.viewRows(rows))
	}
	for n := len(views) + 1; n <= c.L.GetTop(); n++ {
		views = append(views, c.view(c.Arg(n), 0))
	}
	if views == nil {
		return
	}
	if !c.hasKept {
		c.L.SetGlobal(lastValue, c.Arg(1))
	}
	separator := "\t"
	if slices.ContainsFunc(views, func(view string) bool { return strings.Contains(view, "\n") }) {
		separator = "\n"
	}
	_, _ = fmt.Fprintln(printer{c.Interpreter, false}, strings.Join(views, separator)) // publish reports a failure
}
