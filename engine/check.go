package engine

import (
	"cmp"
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

type checker struct {
	walker
	it       *Interpreter
	script   *Script
	defined  map[string]bool // the globals and fields that the script assigns
	terms    []string
	methods  []string
	problems []*mend.SyntaxError
}

// Check finds the mistakes in a script that show without running it: unknown globals, and misspelt functions, options and terms.
func (e *Engine) Check(s *Script, role string) ([]error, error) {
	it, err := e.Start(Options{Stdout: io.Discard, Role: role})
	if err != nil {
		return nil, err
	}
	defer it.Close()
	chunk, err := mend.Parse(s.Source, s.File)
	if err != nil {
		return nil, err
	}
	c := &checker{it: it, script: s, defined: map[string]bool{"arg": true}, methods: tableKeys(it.state.GetGlobal("string"))}
	c.methods = append(c.methods, "read", "write", "close", "lines", "flush", "seek", "setvbuf")
	for _, term := range e.terms() {
		c.terms = append(c.terms, term.Name)
	}
	for _, m := range e.Modules {
		for _, t := range m.Types {
			c.methods = append(c.methods, funcNames(t.Methods)...)
		}
	}
	c.expr, c.assigns = c.noteKeys, c.noteTarget
	c.block(nil, chunk)
	c.expr, c.assigns = c.checkExpr, func(ast.Expr) {}
	c.block(nil, chunk)
	if declaresLocalMain(s.Source) {
		c.report(1, "main is local, so nothing would run: write `function main(args)`")
	}
	slices.SortStableFunc(c.problems, func(a, b *mend.SyntaxError) int { return a.Line - b.Line })
	var problems []error
	if _, err := mend.Compile(it.state, chunk, s.File); err != nil {
		problems = append(problems, err)
	}
	for _, problem := range slices.CompactFunc(c.problems, func(a, b *mend.SyntaxError) bool { return *a == *b }) {
		problems = append(problems, problem)
	}
	return problems, nil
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
	c.problems = append(c.problems, &mend.SyntaxError{File: c.script.File, Line: line, Message: fmt.Sprintf(format, args...)})
}

func constantKey(key ast.Expr) string {
	if text, ok := key.(*ast.StringExpr); ok {
		return text.Value
	}
	return ""
}

func (c *checker) noteTarget(target ast.Expr) {
	if name, ok := target.(*ast.IdentExpr); ok && !c.isLocal(name.Value) {
		c.defined[name.Value] = true
	} else if field, ok := target.(*ast.AttrGetExpr); ok {
		c.defined["."+constantKey(field.Key)] = true
	}
}

func (c *checker) noteKeys(expr ast.Expr) {
	if table, ok := expr.(*ast.TableExpr); ok {
		for _, field := range table.Fields {
			if _, isFunction := field.Value.(*ast.FunctionExpr); isFunction {
				c.defined["."+constantKey(field.Key)] = true
			}
		}
	}
}

// global gives the name in an expression that reads one of the interpreter's own globals.
func (c *checker) global(expr ast.Expr) string {
	if name, ok := expr.(*ast.IdentExpr); ok && !c.isLocal(name.Value) && !c.defined[name.Value] {
		return name.Value
	}
	return ""
}

func (c *checker) checkExpr(expr ast.Expr) {
	globals := c.it.state.G.Global
	switch e := expr.(type) {
	case *ast.IdentExpr:
		if name := c.global(e); name != "" && globals.RawGetString(name) == lua.LNil {
			c.report(e.Line(), "unknown global %q%s", name, Suggest(name, append(tableKeys(globals), c.locals...)))
		}
	case *ast.AttrGetExpr:
		c.checkMember(e)
	case *ast.StringExpr:
		c.checkTerm(e)
	case *ast.FuncCallExpr:
		if e.Method != "" && !slices.Contains(c.methods, e.Method) && !c.defined["."+e.Method] {
			if meant := nearest(e.Method, c.methods, min(len(e.Method)/3, 2)); meant != "" {
				c.report(e.Line(), "unknown method %q; did you mean %q?", e.Method, meant)
			}
		}
		c.checkOptions(e)
	}
}

// checkMember looks for a function that its module does not have.
func (c *checker) checkMember(e *ast.AttrGetExpr) {
	name, key := c.global(e.Object), constantKey(e.Key)
	module, isTable := c.it.state.GetGlobal(name).(*lua.LTable)
	if !isTable || name == "_G" || key == "" {
		return
	}
	if module.RawGetString(key) != lua.LNil || c.defined["."+key] {
		return
	}
	c.report(e.Line(), "%s has no function %q%s", name, key, Suggest(key, tableKeys(module)))
}

// checkTerm looks at names, keys and strings that are very nearly a term.
func (c *checker) checkTerm(e *ast.StringExpr) {
	word := e.Value
	if len(word) < 8 || strings.ContainsAny(word, " %.") || slices.Contains(c.terms, word) || slices.Contains(c.terms, word+"0") || c.defined["."+word] {
		return
	}
	// A record's own field, such as symbol_errors, may well resemble a term written in another style.
	capital := func(name string) bool { return name[0] >= 'A' && name[0] <= 'Z' }
	alike := slices.DeleteFunc(slices.Clone(c.terms), func(term string) bool { return capital(term) != capital(word) })
	meant := nearest(word, alike, min(len(word)/6, 2))
	if meant == "" && capital(word) && len(word) >= 10 {
		stem := strings.TrimSuffix(word, "s")
		if i := slices.IndexFunc(alike, func(term string) bool { return term == stem+"Counter" || term == "Port"+word }); i >= 0 {
			meant = alike[i]
		}
	}
	if meant != "" {
		c.report(cmp.Or(e.Line(), 1), "unknown counter %q; did you mean %q?", word, meant)
	}
}

func (c *checker) checkOptions(call *ast.FuncCallExpr) {
	callee, ok := call.Func.(*ast.AttrGetExpr)
	if !ok {
		return
	}
	for _, m := range c.it.engine.Modules {
		i := slices.IndexFunc(m.Funcs, func(f Func) bool { return f.Name == constantKey(callee.Key) })
		if m.Name != c.global(callee.Object) || i < 0 {
			continue
		}
		for n, p := range m.Funcs[i].Params[:min(len(call.Args), len(m.Funcs[i].Params))] {
			table, ok := call.Args[n].(*ast.TableExpr)
			for j := 0; ok && p.Fields != nil && j < len(table.Fields); j++ {
				if key := constantKey(table.Fields[j].Key); key != "" && !slices.Contains(keys(p.Fields), key) {
					c.report(table.Fields[j].Value.Line(), "%s.%s has no option %q%s", m.Name, m.Funcs[i].Name, key, Suggest(key, keys(p.Fields)))
				}
			}
		}
	}
}
