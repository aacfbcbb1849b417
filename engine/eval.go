package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/engine/internal/mend"
	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

const (
	promptName = "input"
	// MaxViewRows is where the REPL cuts a long list or table short.
	MaxViewRows = 30
)

// parseInput reads a REPL entry as an expression if it can, and otherwise as statements.
func parseInput(input string) ([]ast.Stmt, error) {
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
	_, err := parseInput(input)
	syntax, ok := errors.AsType[*mend.SyntaxError](err)
	return ok && syntax.Incomplete
}

// Eval runs one REPL entry, prints its values or its error, and keeps the first value in the global _.
// It gives the status that the entry calls for, and whether the script asked to exit.
func (it *Interpreter) Eval(ctx context.Context, input string) (status int, exited bool) {
	it.name = promptName
	it.lastIterator = nil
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
			if c.L.GetTop() == 1 && c.Arg(1) == it.lastIterator {
				c.showIterator(c.Arg(1))
				return
			}
			var views []string
			for n := 1; n <= c.L.GetTop(); n++ {
				views = append(views, c.view(c.Arg(n), 0))
			}
			if views != nil {
				c.L.SetGlobal("_", c.Arg(1))
				_, _ = fmt.Fprintln(printer{it, false}, strings.Join(views, "\t")) // publish reports a failure
			}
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

var (
	pathAtEnd = regexp.MustCompile(`(?:([A-Za-z_]\w*(?:\.\w+|\[\d+\])*)?([.:]))?(\w*)$`)
	// openString matches a line that ends inside a string, and gives what is in that so far.
	openString = regexp.MustCompile(`^(?:[^"']|"[^"]*"|'[^']*')*(?:"([^"]*)|'([^']*))$`)
	pathStep   = regexp.MustCompile(`\w+`)
)

// Complete gives the words that could finish a line, and the part of the line that comes before them. It calls no Lua function.
func (it *Interpreter) Complete(line string) (head string, words []string) {
	match := pathAtEnd.FindStringSubmatch(line)
	path, separator, start := match[1], match[2], match[3]
	head = line[:len(line)-len(start)]
	var terms []string
	for _, term := range it.engine.terms() {
		terms = append(terms, term.Name)
	}
	switch quoted := openString.FindStringSubmatch(line); {
	case quoted != nil:
		start = quoted[1] + quoted[2]
		head = line[:len(line)-len(start)]
		words = append(terms, it.names()...)
	case separator == "":
		if words = tableKeys(it.state.G.Global); start != "" {
			words = append(words, terms...)
		}
	case path != "":
		_ = it.protect(context.Background(), func(c Call) { words = c.membersAt(path, separator == ":") }) // an error means no words
	default:
		// What a call returns is not known without calling it, so offer everything that fits.
		for _, m := range it.engine.Modules {
			for _, t := range m.Types {
				words = append(words, t.memberNames(separator == ":")...)
			}
		}
		if separator == "." {
			words = append(words, terms...)
		}
	}
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, start) })
	slices.Sort(words)
	return head, slices.Compact(words)
}

// names gives what the modules offer for completion inside a string.
func (it *Interpreter) names() (names []string) {
	for _, m := range it.engine.Modules {
		if m.Names != nil {
			_ = it.protect(context.Background(), func(c Call) { names = append(names, m.Names(c)...) }) // an error means none
		}
	}
	return names
}

func (t *Type) memberNames(methods bool) []string {
	if methods {
		return funcNames(t.Methods)
	}
	return t.members()[len(t.Methods):]
}

func (c Call) membersAt(path string, methods bool) []string {
	var v lua.LValue = c.L.G.Global
	for _, step := range pathStep.FindAllString(path, -1) {
		var key lua.LValue = lua.LString(step)
		if step[0] <= '9' {
			key = lua.LVAsNumber(key)
		}
		if table, ok := v.(*lua.LTable); ok {
			v = table.RawGet(key)
		} else if _, ok := As[Object](v); ok {
			v = c.L.GetTable(v, key)
		}
	}
	if object, ok := As[Object](v); ok {
		t := c.engine.typeNamed(object.TypeName())
		if t.Keys != nil && !methods {
			return append(t.memberNames(false), t.Keys(object)...)
		}
		return t.memberNames(methods)
	} else if v.Type() == lua.LTString {
		v = c.L.GetGlobal("string")
	}
	return tableKeys(v)
}
