// Package html declares the Lua module that builds web pages, in which text from the fabric can never become code.
package html

import (
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/columns"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// Module declares html.
func Module() *engine.Module {
	markupResult := bind.Params{engine.P("markup", "Markup", "")}
	return &engine.Module{
		Name:    "html",
		Summary: "Builds a web page. Every string is escaped, so text from the fabric stays text.",
		Types: []*engine.Type{{
			Name:    "Markup",
			Summary: "HTML that is safe to put in a page. `tostring` gives its text.",
		}, columns.Type},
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
			Params:  bind.Params{engine.P("id", "string", ""), engine.P("value", "any", "plain data, or Columns")},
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
		}, {
			Name: "offer",
			Summary: "Offers `serve` a page for /report, from the work of `clock.rounds`. " +
				"The function is called only if somebody asks for the page, and then once, between two rounds.",
			Params:  bind.Params{engine.P("build", "function", "gives the html element")},
			Example: `html.offer(function() return html.element("html", { "Fabric" }) end)`,
			Run:     offer,
		}},
	}
}

func data(c engine.Call) bind.Results {
	id := escape(c.Text(1))
	var script builder
	script.WriteString(`<script type="application/json" id="` + id + `">`)
	if packed, isPacked := engine.As[*columns.Columns](c.Arg(2)); isPacked {
		script.add(packed.Pieces...)
	} else {
		script.add(string(record.AppendJSON(nil, c.Value(c.Arg(2)))))
	}
	script.WriteString("</script>")
	return engine.Return(c.Wrap(script.finish()))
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
	return engine.Return(c.Wrap(&markup{[]string{text}}))
}

func save(c engine.Call) bind.Results {
	page := bind.Object[*markup](c.Arg(2))
	c.Replaces(c.Text(1))
	err := engine.WriteAtomic(c.Text(1), func(w io.Writer) error {
		_, err := document(page).WriteTo(w)
		return err
	})
	c.Reject(err)
	return nil
}

func document(page *markup) *markup {
	return &markup{slices.Concat([]string{"<!DOCTYPE html>\n"}, page.pieces, []string{"\n"})}
}

var errNoPage = errors.New("the function must give the page, as html.element makes it")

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
	page, isMarkup := engine.As[*markup](given)
	if !isMarkup {
		c.Raise("%v", errNoPage)
	}
	take([]byte(document(page).String()))
	return nil
}

func offer(c engine.Call) bind.Results {
	c.Offer(c.Arg(1), func(given lua.LValue) (io.WriterTo, error) {
		page, isMarkup := engine.As[*markup](given)
		if !isMarkup {
			return nil, errNoPage
		}
		return document(page), nil
	})
	return nil
}
