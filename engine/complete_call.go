package engine

import (
	"regexp"
	"slices"
	"strings"
)

var (
	luaToken = regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[.:]?[A-Za-z_]\w*(?:\.\w+)*|[=~<>]=|\S`)
	luaName  = regexp.MustCompile(`^[.:]?[A-Za-z_]`)
)

// opening is a bracket that a line has not closed yet.
type opening struct {
	bracket string
	callee  string // the name before it, such as pma.sweep or :ports
	place   int    // of the argument that it has come to
	key     string // in a table, the field that is being given a value
}

// openBrackets follows a line to its end, and gives its last token too.
func openBrackets(line string) (open []opening, last string) {
	for _, token := range luaToken.FindAllString(line, -1) {
		top := len(open) - 1
		switch {
		case token == "(" || token == "{" || token == "[":
			open = append(open, opening{bracket: token, callee: calleeIn(last)})
		case top < 0:
		case token == ")" || token == "}" || token == "]":
			open = open[:top]
		case token == "," || token == ";":
			open[top].place++
			open[top].key = ""
		case token == "=":
			open[top].key = last
		}
		last = token
	}
	return open, last
}

func calleeIn(token string) string {
	keywords := []string{"and", "or", "not", "in", "return"}
	if !luaName.MatchString(token) || slices.Contains(keywords, token) {
		return ""
	}
	return token
}

// paramsOf gives what the functions of a name take at some place. A method may be any type's.
func (e *Engine) paramsOf(callee string, place int) (params []Param) {
	add := func(prefix string, funcs []Func) {
		for _, f := range funcs {
			if prefix+f.Name == callee && place < len(f.Params) {
				params = append(params, f.Params[place])
			}
		}
	}
	for _, m := range e.Modules {
		add(m.Name+".", m.Funcs)
		for _, t := range m.Types {
			add(":", t.Methods)
		}
	}
	return params
}

// paramsAt gives the declarations of the value that some open brackets have come to.
func (e *Engine) paramsAt(open []opening) []Param {
	if len(open) == 0 {
		return nil
	}
	inner := open[len(open)-1]
	if inner.bracket == "(" {
		return e.paramsOf(inner.callee, inner.place)
	}
	tables := e.tablesAt(open)
	if inner.key == "" {
		return tables // an item of a list is declared with the list
	}
	return slices.DeleteFunc(fieldsOf(tables), func(field Param) bool { return field.key() != inner.key })
}

// tablesAt gives the declarations of the innermost bracket, if that is a table.
func (e *Engine) tablesAt(open []opening) []Param {
	switch top := len(open) - 1; {
	case top < 0 || open[top].bracket != "{":
		return nil
	case open[top].callee != "":
		return e.paramsOf(open[top].callee, 0)
	default:
		return e.paramsAt(open[:top])
	}
}

func fieldsOf(tables []Param) (fields []Param) {
	for _, table := range tables {
		fields = slices.Concat(fields, table.Fields, table.Usual)
	}
	return fields
}

// optionsAfter lists the fields that can follow a line, if it ends where a declared table's next key goes.
func (e *Engine) optionsAfter(line string) (names []string) {
	open, last := openBrackets(line)
	if !strings.Contains("{,;", last) {
		return nil
	}
	tables := e.tablesAt(open)
	if slices.ContainsFunc(tables, func(p Param) bool { return p.KeyedByTerms }) {
		names = e.termNames()
	}
	return append(names, keys(fieldsOf(tables))...)
}

// choicesAfter lists what a string can hold that starts after a line, if its declaration says.
func (e *Engine) choicesAfter(line string) (choices []string) {
	open, last := openBrackets(line)
	params := e.paramsAt(open)
	if callee := calleeIn(last); callee != "" {
		params = e.paramsOf(callee, 0)
	}
	for _, p := range params {
		if p.Enum != nil {
			choices = append(choices, p.Enum.Values...)
		}
	}
	return choices
}
