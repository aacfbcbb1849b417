// Package term declares the Lua module for colour, keys and the whole screen.
package term

import (
	"maps"
	"math"
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// Module declares term. Each module has a screen of its own.
func Module() *engine.Module {
	s := new(screen)
	return &engine.Module{
		Name: "term",
		Summary: "Colour, keys and the whole screen, when the text output goes to a terminal. " +
			"The terminal is put back however the script ends.",
		Funcs: append([]engine.Func{{
			Name:    "size",
			Summary: "Gives the terminal's size, or nil if the output is not text on a terminal.",
			Results: bind.Params{engine.P("columns", "integer|nil", ""), engine.P("rows", "integer|nil", "")},
			Example: `print(term.size() or "no terminal")`,
			Run:     size,
		}, {
			Name:    "style",
			Summary: "Marks text up, unless the output is no terminal or `NO_COLOR` is set.",
			Params: bind.Params{
				engine.P("text", "string", ""),
				engine.P("style", "string", "bold, dim, reverse, red, green or yellow").Of(styles),
			},
			Results: bind.Params{engine.P("text", "string", "")},
			Example: `out.text(term.style("Findings", "bold"))`,
			Run:     style,
		}, {
			Name:    "wrap",
			Summary: "Breaks text at spaces, and never inside a word.",
			Params: bind.Params{
				engine.P("text", "string", ""),
				engine.P("width", "integer", ""),
				engine.P("indent?", "integer", "the spaces before each line but the first"),
				engine.P("whole?", "string[]", "phrases to keep on one line, such as names with a space"),
			},
			Results: bind.Params{engine.P("text", "string", "")},
			Example: `print(term.wrap("reseat both ends of the cable", 16))`,
			Run:     wrap,
		}, {
			Name:    "width",
			Summary: "Counts the columns that text takes on a terminal.",
			Params:  bind.Params{engine.P("text", "string", "with no style")},
			Results: bind.Params{engine.P("columns", "integer", "")},
			Example: `print(term.width("Zürich"))`,
			Run:     func(c engine.Call) bind.Results { return engine.Return(bind.Number(engine.Width(c.Text(1)))) },
		}, {
			Name:    "fit",
			Summary: "Pads a name to some columns. One that is too long has an ellipsis for its middle, and keeps its number and port.",
			Params:  bind.Params{engine.P("name", "string", ""), engine.P("columns", "integer", "")},
			Results: bind.Params{engine.P("text", "string", "")},
			Example: `print(term.fit("gpu001.cluster.example mlx5_0/1", 20))`,
			Run:     fit,
		}, {
			Name:    "cut",
			Summary: "Gives the longest start of a text that fits in some columns. It adds nothing.",
			Params:  bind.Params{engine.P("text", "string", "with no style"), engine.P("columns", "integer", "")},
			Results: bind.Params{engine.P("start", "string", "")},
			Example: `print(term.cut("Zürich-leaf01", 6))`,
			Run:     cut,
		}, {
			Name:    "open",
			Summary: "Takes over the screen and the keyboard.",
			Results: bind.Params{engine.P("opened", "boolean", "false unless both input and output are a terminal")},
			Example: "if term.open() then\n  term.draw { \"press a key\" }\n  term.key(5)\nend",
			Run:     s.open,
		}, {
			Name:    "draw",
			Summary: "Replaces what the open screen shows. What does not fit is cut off.",
			Params:  bind.Params{engine.P("lines", "string[]", "")},
			Example: `if term.open() then term.draw { "first line", "second line" } end`,
			Run:     s.draw,
		}, {
			Name:    "key",
			Summary: "Waits for a key on the open screen.",
			Params:  bind.Params{engine.P("timeout", "number", "seconds")},
			Results: bind.Params{
				engine.P("key", "string|nil",
					"a character, or enter, escape, backspace, up, down, left, right or resize; nil after the timeout"),
			},
			Example: `if term.open() then print(term.key(0.5)) end`,
			Run:     s.key,
		}, {
			Name:    "ask_secret",
			Summary: "Asks for a line without showing what is typed. Without a terminal it reads standard input.",
			Params:  bind.Params{engine.P("prompt", "string", "")},
			Results: bind.Params{engine.P("line", "string", "")},
			Trusted: true,
			Example: `if term.size() then fabric.configure { m_key = term.ask_secret("M_Key: ") } end`,
			Run:     askSecret,
		}}, plots...),
	}
}

func size(c engine.Call) bind.Results {
	terminal := c.Terminal()
	if terminal == nil {
		return engine.Return(lua.LNil)
	}
	window := measure(terminal)
	return engine.Return(bind.Number(window.columns), bind.Number(window.rows))
}

func style(c engine.Call) bind.Results {
	name := c.Text(2)
	code, known := record.Styles[name]
	if !known {
		names := slices.Sorted(maps.Keys(record.Styles))
		c.Raise("unknown style %q%s", name, engine.Suggest(name, names))
	}
	if !c.Colour() {
		return engine.Return(c.Arg(1))
	}
	return engine.Return(bind.String(code + c.Text(1) + record.Styles["plain"]))
}

func wrap(c engine.Call) bind.Results {
	const maxIndent = 1000
	width := int(c.Number(2))
	indent := min(max(int(c.Number(3)), 0), maxIndent)
	return engine.Return(bind.String(engine.Wrap(c.Text(1), width, indent, engine.Strings(c.Arg(4))...)))
}

func fit(c engine.Call) bind.Results {
	const maxColumns = 1000
	columns := int(min(max(c.Number(2), 1), maxColumns))
	return engine.Return(bind.String(engine.Fit(c.Text(1), columns)))
}

func cut(c engine.Call) bind.Results {
	columns := int(min(max(c.Number(2), 0), math.MaxInt32))
	return engine.Return(bind.String(engine.Cut(c.Text(1), columns)))
}

var styles = &engine.Enum{Name: "TextStyle", Values: slices.Sorted(maps.Keys(record.Styles))}
