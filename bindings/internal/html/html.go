// Package html declares the Lua module that builds web pages, in which text from the fabric can never become code.
package html

import (
	"io"
	"path"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// markup is HTML that is safe to put in a page as it is.
type markup string

func (markup) TypeName() string { return "Markup" }
func (m markup) String() string { return string(m) }

// Module declares html.
func Module() *engine.Module {
	markupResult := bind.Params{engine.P("markup", "Markup", "")}
	return &engine.Module{
		Name:    "html",
		Summary: "Builds a web page. Every string is escaped, so text from the fabric stays text.",
		Types: []*engine.Type{{
			Name:    "Markup",
			Summary: "HTML that is safe to put in a page. `tostring` gives its text.",
		}},
		Funcs: []engine.Func{{
			Name:    "element",
			Summary: "Makes an element.",
			Params: bind.Params{
				engine.P("name", "string", ""),
				engine.P("content?", "table",
					"named fields are attributes; the list holds text, markup and further lists"),
			},
			Results: markupResult,
			Example: `print(html.element("p", { class = "note", "1 < 2" }))`,
			Run:     element,
		}, {
			Name:    "data",
			Summary: "Makes a script element that holds a value as JSON, for the page's own script to read.",
			Params:  bind.Params{engine.P("id", "string", ""), engine.P("value", "any", "")},
			Results: markupResult,
			Example: `print(html.data("ports", { 1, 2 }))`,
			Run:     data,
		}, {
			Name:    "include",
			Summary: "Makes a style or script element from a .css or .js file, found as `require` finds a library.",
			Params:  bind.Params{engine.P("name", "string", `such as "site.page.css" for site/page.css`)},
			Results: markupResult,
			Example: `print(#tostring(html.include("ibtally.report.page.css")))`,
			Run:     include,
		}, {
			Name:    "save",
			Summary: "Writes a page, whole or not at all.",
			Params:  bind.Params{engine.P("file", "string", ""), engine.P("page", "Markup", "the html element")},
			Trusted: true,
			Example: `html.save("page.html", html.element("html", { html.element("h1", { "Fabric" }) }))`,
			Run:     save,
		}, {
			Name:    "publish",
			Summary: "Makes a page the one that `serve` gives at /report. Elsewhere it does nothing.",
			Params:  bind.Params{engine.P("page", "Markup|function", "the html element, or a function that gives it and is called only under `serve`")},
			Example: `html.publish(html.element("html", { html.element("h1", { "Fabric" }) }))`,
			Run:     publish,
		}},
	}
}

func data(c engine.Call) bind.Results {
	id := escape(c.Text(1))
	value := record.AppendJSON(nil, c.Value(c.Arg(2)))
	script := `<script type="application/json" id="` + id + `">` + string(value) + "</script>"
	return engine.Return(c.Wrap(markup(script)))
}

// includedAs names the element that holds each kind of file.
var includedAs = map[string]string{".css": "style", ".js": "script"}

func include(c engine.Call) bind.Results {
	name := c.Text(1)
	extension := path.Ext(name)
	tag, known := includedAs[extension]
	if !known {
		c.Raise("the name must end in .css or .js")
	}
	source, _, err := c.Engine().Resource(strings.TrimSuffix(name, extension), extension)
	c.Check(err)
	text := "<" + tag + ">\n" + string(source) + "</" + tag + ">"
	return engine.Return(c.Wrap(markup(text)))
}

func save(c engine.Call) bind.Results {
	page := bind.Object[markup](c.Arg(2))
	c.Replaces(c.Text(1))
	err := engine.WriteAtomic(c.Text(1), func(w io.Writer) error {
		_, err := io.WriteString(w, document(page))
		return err
	})
	c.Reject(err)
	return nil
}

func document(page markup) string { return "<!DOCTYPE html>\n" + page.String() + "\n" }

func publish(c engine.Call) bind.Results {
	take := c.Settings().Publish
	if take == nil {
		return nil
	}
	given := c.Arg(1)
	if given.Type() == lua.LTFunction {
		c.L.Push(given)
		c.L.Call(0, 1)
		given = c.L.Get(-1)
	}
	page, isMarkup := engine.As[markup](given)
	if !isMarkup {
		c.Raise("the function must give the page, as html.element makes it")
	}
	take([]byte(document(page)))
	return nil
}
