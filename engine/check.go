package engine

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/engine/internal/mend"
	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

// declaresLocalMain spots a script that would otherwise exit 0 without having checked anything.
func declaresLocalMain(source []byte) bool {
	return localMain.Match(source) && len(mainUse.FindAll(source, 2)) == 1
}

var (
	localMain = regexp.MustCompile(`(?m)^local\s+function\s+main\s*\(`)
	mainUse   = regexp.MustCompile(`\bmain\s*[(,){]`)
)

// CheckOptions say what a file is for.
type CheckOptions struct {
	Role    string // as in Options
	Returns string // a class of the bundled libraries, if the file must return one
}

// checker checks one file.
type checker struct {
	*outline
	it     *Interpreter
	script *Script
	lines  []string
	types  *knownTypes

	ownTypes   map[string]bool // that its annotations declare
	ownKeys    map[string]bool // of all its table constructors
	shapes     map[ast.Expr]shape
	parameters map[*ast.FunctionExpr][]Param // of the functions that ibtally calls
	expecting  map[ast.Expr]bool

	terms            []string
	otherKeys        []string // see Type.OtherKeys
	hasComputedTerms bool
	termKeys         map[*ast.StringExpr]bool // keys that must be terms

	problems []*mend.SyntaxError
}

// Checker gives a function that finds the mistakes in a script that show without running it: unknown globals, and
// misspelt functions, options, fields, arguments, terms and values of enumerations.
func (e *Engine) Checker() func(*Script, CheckOptions) ([]error, error) {
	types := e.knownTypes()
	return func(s *Script, options CheckOptions) ([]error, error) {
		it, err := e.Start(Options{Stdout: io.Discard, Role: options.Role})
		if err != nil {
			return nil, err
		}
		defer it.Close()
		chunk, err := mend.Parse(s.Source, s.File)
		if err != nil {
			return nil, err
		}
		found := newChecker(it, types, s, chunk).run(chunk, options.Returns)

		var problems []error
		if _, err := mend.Compile(it.state, chunk, s.File); err != nil {
			problems = append(problems, err)
		}
		for _, problem := range found {
			problems = append(problems, problem)
		}
		return problems, nil
	}
}

func newChecker(it *Interpreter, types *knownTypes, s *Script, chunk []ast.Stmt) *checker {
	c := &checker{
		outline: outlineOf(chunk), it: it, script: s, types: types, lines: strings.Split(string(s.Source), "\n"),
		ownTypes: map[string]bool{}, ownKeys: map[string]bool{}, shapes: map[ast.Expr]shape{},
		parameters: map[*ast.FunctionExpr][]Param{}, expecting: map[ast.Expr]bool{}, termKeys: map[*ast.StringExpr]bool{},
	}
	for _, declared := range classLine.FindAllSubmatch(s.Source, -1) {
		c.ownTypes[string(declared[1])] = true
	}
	for _, expr := range c.expressions {
		for _, key := range constantKeys(expr) {
			c.ownKeys[key] = true
		}
	}
	c.learnTerms()
	return c
}

func (c *checker) run(chunk []ast.Stmt, returns string) []*mend.SyntaxError {
	// These two come first, since they tell what the parameters of the script's functions are.
	if main, ok := c.globals["main"].only().(*ast.FunctionExpr); ok && c.script.Header.Present {
		c.parameters[main] = []Param{argumentsShape(c.script.Header)}
	}
	for _, stmt := range chunk {
		if last, ok := stmt.(*ast.ReturnStmt); ok && len(last.Exprs) > 0 {
			c.expect(last.Exprs[0], shape{Type: returns}, returns)
		}
	}

	for _, expr := range c.expressions {
		c.checkExpr(expr)
	}
	// Only now is it known which keys must be terms.
	for _, expr := range c.expressions {
		if text, ok := expr.(*ast.StringExpr); ok {
			c.checkTerm(text)
		}
	}
	if declaresLocalMain(c.script.Source) {
		c.report(1, "main is local, so nothing would run: write `function main(args)`")
	}
	slices.SortStableFunc(c.problems, func(a, b *mend.SyntaxError) int { return a.Line - b.Line })
	return c.problems
}

func tableKeys(v lua.LValue) (names []string) {
	if table, ok := v.(*lua.LTable); ok {
		for key, _ := table.Next(lua.LNil); key != lua.LNil; key, _ = table.Next(key) {
			if name, ok := key.(lua.LString); ok {
				names = append(names, string(name))
			}
		}
	}
	return names
}

func (c *checker) report(line int, format string, args ...any) {
	problem := mend.SyntaxError{File: c.script.File, Line: line, Message: fmt.Sprintf(format, args...)}
	if !slices.ContainsFunc(c.problems, func(earlier *mend.SyntaxError) bool { return *earlier == problem }) {
		c.problems = append(c.problems, &problem)
	}
}

func (c *checker) checkExpr(expr ast.Expr) {
	switch e := expr.(type) {
	case *ast.IdentExpr:
		c.checkGlobal(e)
	case *ast.AttrGetExpr:
		c.checkModuleMember(e)
		c.checkMember(e.Line(), c.shapeOf(e.Object), constantText(e.Key), "field")
	case *ast.RelationalOpExpr:
		c.checkComparison(e)
	case *ast.FuncCallExpr:
		c.checkMethod(e)
		c.checkColon(e)
		c.checkArguments(e)
	}
}

func (c *checker) checkGlobal(e *ast.IdentExpr) {
	globals := c.it.state.G.Global
	if name := c.builtIn(e); name != "" && name != "arg" && globals.RawGetString(name) == lua.LNil {
		c.report(e.Line(), "unknown global %q%s", name, Suggest(name, append(tableKeys(globals), c.localNames...)))
	}
}

// checkModuleMember looks for a function that its module does not have.
func (c *checker) checkModuleMember(e *ast.AttrGetExpr) {
	name, key := c.builtIn(e.Object), constantText(e.Key)
	module, isTable := c.it.state.GetGlobal(name).(*lua.LTable)
	if !isTable || name == "_G" || key == "" {
		return
	}
	if module.RawGetString(key) == lua.LNil && !c.assigned[key] {
		c.report(e.Line(), "%s has no function %q%s", name, key, Suggest(key, tableKeys(module)))
	}
}

// checkMember looks for a field or a method that a value does not have.
func (c *checker) checkMember(line int, of shape, name, sort string) {
	if name == "" {
		return
	}
	members, isComplete := c.membersOf(of)
	isKnownElsewhere := c.assigned[name] || c.ownKeys[name] || slices.Contains(c.terms, name) || slices.Contains(c.otherKeys, name)
	switch {
	case slices.Contains(members, name):
	case of.Name == argumentsName:
		if !c.assigned[name] {
			c.report(line, "the header declares no argument %q%s", name, Suggest(name, members))
		}
	case isComplete:
		c.report(line, "a %s has no %s %q%s", typeName(of), sort, name, Suggest(name, members))
	case !isKnownElsewhere && misspelt(name, members) != "":
		c.report(line, "a %s has no %s %q; did you mean %q?", typeName(of), sort, name, misspelt(name, members))
	default:
		if list, meant := c.meantOwnName(of, name); meant != "" {
			c.report(line, "%s has no %q; did you mean %q?", list, name, meant)
		}
	}
}

func typeName(s shape) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(s.Type, "?"), "|nil"), "|", " or ")
}

// membersOf lists the fields and methods that a value may have, and tells whether it can have no others.
func (c *checker) membersOf(s shape) (members []string, isComplete bool) {
	alternatives := c.types.alternatives(s)
	isComplete = alternatives != nil
	for _, alternative := range alternatives {
		t := c.types.typeOf(alternative)
		if t == nil {
			return keys(s.Fields), false
		}
		members = slices.Concat(members, keys(c.types.fields(alternative)), funcNames(t.Methods))
		isComplete = isComplete && c.types.objects[t.Name] != nil && t.Index == nil
	}
	return members, isComplete
}

var fileMethods = []string{"read", "write", "close", "lines", "flush", "seek", "setvbuf"}

func (c *checker) checkMethod(call *ast.FuncCallExpr) {
	if call.Method == "" {
		return
	}
	receiver := c.shapeOf(call.Receiver)
	if t := c.types.objects[c.types.single(receiver).Type]; t != nil && findFunc(t.Methods, call.Method) == nil {
		c.report(call.Line(), "a %s has no method %q%s", t.Name, call.Method, Suggest(call.Method, funcNames(t.Methods)))
	} else if members, _ := c.membersOf(receiver); members != nil {
		c.checkMember(call.Line(), receiver, call.Method, "method")
	} else if !c.assigned[call.Method] && !c.ownKeys[call.Method] {
		c.checkMethodOfAnything(call)
	}
}

func (c *checker) checkMethodOfAnything(call *ast.FuncCallExpr) {
	methods := slices.Concat(tableKeys(c.it.state.GetGlobal("string")), fileMethods)
	for _, m := range c.it.engine.Modules {
		for _, t := range m.Types {
			methods = append(methods, funcNames(t.Methods)...)
		}
	}
	meant := nearest(call.Method, methods, min(len(call.Method)/3, 2))
	if meant == "" || slices.Contains(methods, call.Method) {
		return
	}
	for _, class := range c.types.classes {
		if findFunc(class.Methods, call.Method) != nil {
			return
		}
	}
	c.report(call.Line(), "unknown method %q; did you mean %q?", call.Method, meant)
}

// checkColon looks for a method that is called with a dot, and without its object.
func (c *checker) checkColon(call *ast.FuncCallExpr) {
	member, ok := call.Func.(*ast.AttrGetExpr)
	if !ok {
		return
	}
	t, name := c.types.objects[c.types.single(c.shapeOf(member.Object)).Type], constantText(member.Key)
	if t == nil || findFunc(t.Methods, name) == nil {
		return
	}
	if len(call.Args) == 0 || isLiteral(call.Args[0]) {
		c.report(call.Line(), "%s is a method: call it with a colon, as in %s:%[1]s(...)", name, strings.ToLower(t.Name))
	}
}

func isLiteral(expr ast.Expr) bool {
	switch expr.(type) {
	case *ast.StringExpr, *ast.NumberExpr, *ast.TableExpr:
		return true
	}
	return false
}

func (c *checker) checkArguments(call *ast.FuncCallExpr) {
	name, callee := c.callee(call)
	if callee == nil {
		return
	}
	for i, p := range callee.Params[:min(len(call.Args), len(callee.Params))] {
		c.expect(call.Args[i], p, name)
	}
}
