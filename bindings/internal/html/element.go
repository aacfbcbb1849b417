package html

import (
	"html"
	"regexp"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// maxDepth is how deeply lists may nest before they are taken for a cycle.
const maxDepth = 100

var (
	validName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9-]*$`)
	// voidElements have no children and no closing tag.
	voidElements = map[string]bool{"br": true, "hr": true, "img": true, "input": true, "link": true, "meta": true}
)

func escape(text string) string {
	return html.EscapeString(record.Printable(text, false))
}

func element(c engine.Call) bind.Results {
	name := c.Text(1)
	holdsCode := strings.EqualFold(name, "script") || strings.EqualFold(name, "style")
	if holdsCode || !validName.MatchString(name) {
		c.Raise("%q is not an element that can be escaped: for scripts and styles use html.include or html.data", name)
	}

	var text builder
	text.WriteString("<" + name)
	writeAttributes(c, &text, c.Options(2))
	text.WriteString(">")
	if !voidElements[name] {
		writeChildren(c, &text, c.Arg(2), 0)
		text.WriteString("</" + name + ">")
	}
	return engine.Return(c.Wrap(text.finish()))
}

// writeAttributes writes the named fields of the content, apart from those that are false.
func writeAttributes(c engine.Call, text *builder, content engine.Table) {
	if content.LTable == nil {
		return
	}
	for key, value := content.Next(lua.LNil); key != lua.LNil; key, value = content.Next(key) {
		if key.Type() != lua.LTString || value == lua.LFalse {
			continue
		}
		name := key.String()
		checkAttribute(c, name)
		text.WriteString(" " + name + `="` + escape(c.ToString(value)) + `"`)
	}
}

func checkAttribute(c engine.Call, name string) {
	if !validName.MatchString(name) {
		c.Raise("%q is not an attribute's name", name)
	}
	name = strings.ToLower(name)
	if strings.HasPrefix(name, "on") || name == "srcdoc" {
		c.Raise("the attribute %s holds code, which cannot be escaped: use html.include", name)
	}
}

// writeChildren flattens a list. It skips false, so that a script can write `condition and child`.
func writeChildren(c engine.Call, text *builder, list lua.LValue, depth int) {
	if depth > maxDepth {
		c.Raise("a list contains itself")
	}
	for _, child := range engine.Items(list) {
		safe, isMarkup := engine.As[*markup](child)
		switch {
		case isMarkup:
			text.add(safe.pieces...)
		case child.Type() == lua.LTTable:
			writeChildren(c, text, child, depth+1)
		case !lua.LVIsFalse(child):
			text.WriteString(escape(c.ToString(child)))
		}
	}
}
