package engine

import (
	"context"
	"regexp"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

var (
	pathAtEnd = regexp.MustCompile(`(?:([A-Za-z_]\w*(?:\.\w+|\[\d+\])*)?([.:]))?(\w*)$`)
	// openString matches a line that ends inside a string, and gives what is in that so far.
	openString = regexp.MustCompile(`^(?:[^"']|"[^"]*"|'[^']*')*(?:"([^"]*)|'([^']*))$`)
	pathStep   = regexp.MustCompile(`\w+`)
)

// Complete gives the words that could finish a line, and the part of the line that comes before them.
// In a line of Lua, it calls no Lua function.
func (it *Interpreter) Complete(line string) (head string, words []string) {
	match := pathAtEnd.FindStringSubmatch(line)
	path, separator, start := match[1], match[2], match[3]
	quoted := openString.FindStringSubmatch(line)
	if quoted != nil {
		start = quoted[1] + quoted[2]
	}
	head = line[:len(line)-len(start)]

	fits := strings.HasPrefix
	switch inQuery := isQuery(head + "x"); {
	case inQuery && quoted != nil:
		words = it.names()
	case inQuery:
		words = it.queryWords(line)
		fits = func(word, start string) bool { return strings.HasPrefix(strings.ToLower(word), strings.ToLower(start)) }
	case quoted != nil:
		words = it.stringWords(head[:len(head)-len(`"`)])
	case separator == "":
		words = it.bareWords(head, start)
	case path != "":
		_ = it.protect(context.Background(), func(c Call) { words = c.membersAt(path, separator == ":") }) // an error means no words
	default:
		words = it.engine.allMembers(separator == ":")
	}
	words = slices.DeleteFunc(words, func(word string) bool { return !fits(word, start) })
	slices.Sort(words)
	return head, slices.Compact(words)
}

func (it *Interpreter) stringWords(beforeQuote string) []string {
	if choices := it.engine.choicesAfter(beforeQuote); choices != nil {
		return choices
	}
	return append(it.engine.termNames(), it.names()...)
}

func (it *Interpreter) bareWords(head, start string) []string {
	if options := it.engine.optionsAfter(head); options != nil {
		return options
	}
	words := tableKeys(it.state.G.Global)
	if start != "" {
		words = append(words, it.engine.termNames()...)
	}
	return words
}

// allMembers serves after a call, whose result is not known without calling it.
func (e *Engine) allMembers(methods bool) (words []string) {
	for _, m := range e.Modules {
		for _, t := range m.Types {
			words = append(words, t.memberNames(methods)...)
		}
	}
	if !methods {
		words = append(words, e.termNames()...)
	}
	return words
}

func (e *Engine) termNames() (names []string) {
	for _, term := range e.terms() {
		names = append(names, term.Name)
	}
	return names
}

func (it *Interpreter) queryWords(line string) (words []string) {
	for _, m := range it.engine.Modules {
		if m.CompleteQuery != nil {
			_ = it.protect(context.Background(), func(c Call) { words = append(words, m.CompleteQuery(c, line)...) }) // an error means none
		}
	}
	return words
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
