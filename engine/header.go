package engine

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/engine/internal/mend"
	"github.com/yuin/gopher-lua/ast"
)

// Header is what a script says about itself in script{}. It is read from the syntax tree, so no code runs.
type Header struct {
	Summary, Description string
	Examples             []string
	Flags                []Flag
	Resets               bool   // it may reset counters
	Format               string // its default output format
	ReportsToStderr      bool   // standard output belongs to a command that it runs
	OutputOptional       bool   // a failure of its output does not stop it
	Present              bool
}

// literal is a constant in a header: text, a truth value or a table of them.
type literal struct {
	text    string
	isTable bool
	list    []literal
	keys    []string
	fields  map[string]literal
	line    int
}

type headerReader struct {
	file string
	err  error
}

func (r *headerReader) fail(line int, format string, args ...any) {
	if r.err == nil {
		r.err = &mend.SyntaxError{File: r.file, Line: line, Message: "script{}: " + fmt.Sprintf(format, args...)}
	}
}

func (r *headerReader) literal(expr ast.Expr) literal {
	l := literal{line: expr.Line()}
	switch e := expr.(type) {
	case *ast.StringExpr:
		l.text = e.Value
	case *ast.NumberExpr:
		l.text = e.Value
	case *ast.TrueExpr:
		l.text = "true"
	case *ast.FalseExpr:
		l.text = "false"
	case *ast.UnaryMinusOpExpr:
		l.text = "-" + r.literal(e.Expr).text
	case *ast.StringConcatOpExpr:
		l.text = r.literal(e.Lhs).text + r.literal(e.Rhs).text
	case *ast.TableExpr:
		l.isTable, l.fields = true, map[string]literal{}
		for _, field := range e.Fields {
			if field.Key == nil {
				l.list = append(l.list, r.literal(field.Value))
				continue
			}
			key := r.literal(field.Key).text
			l.keys, l.fields[key] = append(l.keys, key), r.literal(field.Value)
		}
	default:
		r.fail(l.line, "the header is read without running the script, so it can hold only strings, numbers, true, false and tables")
	}
	return l
}

// expect checks a table's keys. Those that end in [] take a list, and those that end in ? true or false.
func (r *headerReader) expect(l literal, known ...string) {
	if !l.isTable {
		r.fail(l.line, "expected a table in braces")
	}
	for _, key := range l.keys {
		switch value := l.fields[key]; {
		case slices.Contains(known, key+"[]"):
			if !value.isTable || len(value.keys) > 0 {
				r.fail(value.line, "%s must be a list in braces", key)
			}
		case slices.Contains(known, key+"?"):
			if value.text != "true" && value.text != "false" {
				r.fail(value.line, "%s must be true or false", key)
			}
		case !slices.Contains(known, key):
			r.fail(value.line, "unknown field %q%s", key, Suggest(key, strings.Fields(strings.NewReplacer("[]", "", "?", "").Replace(strings.Join(known, " ")))))
		case value.isTable:
			r.fail(value.line, "%s must be a string or a number", key)
		}
	}
}

func (l literal) texts() (texts []string) {
	for _, item := range l.list {
		texts = append(texts, item.text)
	}
	return texts
}

func findHeader(chunk []ast.Stmt) ast.Expr {
	for _, stmt := range chunk {
		if s, ok := stmt.(*ast.FuncCallStmt); ok {
			call := s.Expr.(*ast.FuncCallExpr)
			if name, ok := call.Func.(*ast.IdentExpr); ok && name.Value == "script" && len(call.Args) == 1 {
				return call.Args[0]
			}
		}
	}
	return nil
}

func (e *Engine) readHeader(file string, chunk []ast.Stmt, mayInclude bool) (Header, error) {
	expr := findHeader(chunk)
	if expr == nil {
		return Header{}, nil
	}
	r := &headerReader{file: file}
	l := r.literal(expr)
	r.expect(l, "summary", "description", "examples[]", "args[]", "args_from", "resets?", "format", "reports_to_stderr?",
		"output_optional?")
	if len(l.list) > 0 {
		r.fail(l.list[0].line, "every entry needs a name, as in summary = \"...\"")
	}
	h := Header{Present: true, Summary: l.fields["summary"].text, Description: strings.TrimSpace(l.fields["description"].text),
		Examples: l.fields["examples"].texts(), Resets: l.fields["resets"].text == "true", Format: l.fields["format"].text,
		ReportsToStderr: l.fields["reports_to_stderr"].text == "true", OutputOptional: l.fields["output_optional"].text == "true"}
	if h.Format != "" && !slices.Contains(Formats, h.Format) {
		r.fail(l.line, "format must be one of %s", strings.Join(Formats, ", "))
	}
	for _, entry := range l.fields["args"].list {
		flag := r.flag(entry)
		if err := e.checkFlag(flag, h.Flags); err != nil {
			r.fail(entry.line, "%v", err)
		}
		h.Flags = append(h.Flags, flag)
	}
	from := l.fields["args_from"]
	for _, library := range strings.Fields(from.text) {
		if r.err != nil {
			break
		}
		shared, err := e.sharedFlags(library, mayInclude)
		if err != nil {
			r.fail(from.line, "args_from: %v", err)
		}
		h.Flags = append(h.Flags, withoutTaken(shared, h.Flags)...)
	}
	return h, r.err
}

func (e *Engine) sharedFlags(library string, allowed bool) ([]Flag, error) {
	if !allowed {
		return nil, errors.New("a library cannot take arguments from another")
	}
	source, file, err := e.findLibrary(library)
	if err != nil {
		return nil, err
	}
	chunk, err := mend.Parse(source, file)
	if err != nil {
		return nil, err
	}
	h, err := e.readHeader(file, chunk, false)
	return h.Flags, err
}

// withoutTaken lets a script's own spellings win over shared ones.
func withoutTaken(shared, own []Flag) (kept []Flag) {
	for _, flag := range shared {
		flag.Names = slices.DeleteFunc(slices.Clone(flag.Names), func(name string) bool { return findFlag(own, name) != nil })
		if len(flag.Names) > 0 {
			kept = append(kept, flag)
		}
	}
	return kept
}

func (r *headerReader) flag(l literal) Flag {
	r.expect(l, "type", "default", "help", "choices[]", "placeholder", "required?", "repeated?", "implicit",
		"min", "max", "positive?", "key", "in_full?")
	text := func(key string) string { return l.fields[key].text }
	f := Flag{Names: l.texts(), Type: text("type"), Default: text("default"), Help: text("help"), Choices: l.fields["choices"].texts(),
		Placeholder: text("placeholder"), Required: text("required") == "true", Repeated: text("repeated") == "true",
		Implicit: text("implicit"), Positive: text("positive") == "true", Key: text("key"),
		InFull: text("in_full") == "true"}
	for key, bound := range map[string]**float64{"min": &f.Min, "max": &f.Max} {
		if value, ok := l.fields[key]; ok {
			n, err := strconv.ParseFloat(value.text, 64)
			if *bound = &n; err != nil {
				r.fail(value.line, "%s must be a decimal number", key)
			}
		}
	}
	if len(f.Names) == 0 {
		r.fail(l.line, `an argument needs a name, as in { "--window", type = "duration" }`)
		f.Names = []string{"?"}
	}
	return f
}
