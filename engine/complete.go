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
