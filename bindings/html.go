package bindings

import (
	"html"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// markup is HTML that is safe to put in a page as it is.
type markup string

func (markup) TypeName() string { return "Markup" }
func (m markup) String() string { return string(m) }

var (
	elementName  = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9-]*$`)
	voidElements = map[string]bool{"br": true, "hr": true, "img": true, "input": true, "link": true, "meta": true}
)

func htmlModule() *engine.Module {
	markupResult := params{p("markup", "Markup", "")}
	return &engine.Module{
		Name: "html", Summary: "Builds a web page. Every string is escaped, so text from the fabric stays text.",
		Types: []*engine.Type{{Name: "Markup", Summary: "HTML that is safe to put in a page. `tostring` gives its text."}},
		Funcs: []engine.Func{{
			Name: "element", Summary: "Makes an element.",
			Params:  params{p("name", "string", ""), p("content?", "table", "named fields are attributes; the list holds text, markup and further lists")},
			Results: markupResult, Example: `print(html.element("p", { class = "note", "1 < 2" }))`, Run: element,
		}, {
			Name: "data", Summary: "Makes a script element that holds a value as JSON, for the page's own script to read.",
			Params: params{p("id", "string", ""), p("value", "any", "")}, Results: markupResult, Example: `print(html.data("ports", { 1, 2 }))`,
			Run: func(c call) results {
				return ret(c.Wrap(markup(`<script type="application/json" id="` + escape(c.Text(1)) + `">` + string(record.AppendJSON(nil, c.Value(c.Arg(2)))) + "</script>")))
			},
		}, {
			Name: "include", Summary: "Makes a style or script element from a .css or .js file, found as `require` finds a library.",
			Params: params{p("name", "string", `such as "site.page.css" for site/page.css`)}, Results: markupResult,
			Example: `print(#tostring(html.include("ibtally.report.page.css")))`,
			Run: func(c call) results {
				extension := path.Ext(c.Text(1))
				name, known := map[string]string{".css": "style", ".js": "script"}[extension]
				if !known {
					c.Raise("the name must end in .css or .js")
				}
				source, _, err := c.Engine().Resource(strings.TrimSuffix(c.Text(1), extension), extension)
				c.Check(err)
				return ret(c.Wrap(markup("<" + name + ">\n" + string(source) + "</" + name + ">")))
			},
		}, {
			Name: "save", Summary: "Writes a page, whole or not at all.", Params: params{p("file", "string", ""), p("page", "Markup", "the html element")},
			Trusted: true, Example: `html.save("page.html", html.element("html", { html.element("h1", { "Fabric" }) }))`,
			Run: func(c call) results {
				c.Reject(engine.WriteAtomic(c.Text(1), func(w io.Writer) error {
					_, err := io.WriteString(w, "<!DOCTYPE html>\n"+self[markup](c.Arg(2)).String()+"\n")
					return err
				}))
				return nil
			},
		}},
	}
}

func escape(text string) string { return html.EscapeString(record.Printable(text, false)) }

func element(c call) results {
	name, content := c.Text(1), c.Options(2)
	if !elementName.MatchString(name) || strings.EqualFold(name, "script") || strings.EqualFold(name, "style") {
		c.Raise("%q is not an element that can be escaped: for scripts and styles use html.include or html.data", name)
	}
	var text strings.Builder
	text.WriteString("<" + name)
	if content.LTable != nil {
		for key, v := content.Next(lua.LNil); key != lua.LNil; key, v = content.Next(key) {
			if key.Type() != lua.LTString || v == lua.LFalse {
				continue
			} else if !elementName.MatchString(key.String()) {
				c.Raise("%q is not an attribute's name", key.String())
			} else if attribute := strings.ToLower(key.String()); strings.HasPrefix(attribute, "on") || attribute == "srcdoc" {
				c.Raise("the attribute %s holds code, which cannot be escaped: use html.include", attribute)
			}
			text.WriteString(" " + key.String() + `="` + escape(c.ToString(v)) + `"`)
		}
	}
	if text.WriteString(">"); !voidElements[name] {
		writeChildren(c, &text, c.Arg(2), 0)
		text.WriteString("</" + name + ">")
	}
	return ret(c.Wrap(markup(text.String())))
}

func writeChildren(c call, text *strings.Builder, list lua.LValue, depth int) {
	if depth > 100 {
		c.Raise("a list contains itself")
	}
	for _, child := range engine.Items(list) {
		if safe, ok := engine.As[markup](child); ok {
			text.WriteString(string(safe))
		} else if child.Type() == lua.LTTable {
			writeChildren(c, text, child, depth+1)
		} else if !lua.LVIsFalse(child) {
			text.WriteString(escape(c.ToString(child)))
		}
	}
}
