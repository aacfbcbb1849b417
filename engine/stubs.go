package engine

import (
	"fmt"
	"strings"
)

func stubType(p Param) string {
	if p.Type == "table|Sweep" {
		return "table<string, any>|Sweep" // or else every table is checked as a Sweep
	}
	if p.Yields != nil {
		var values []string
		for _, value := range p.Yields {
			luaType := stubType(value)
			if strings.Contains(strings.TrimSuffix(luaType, "|nil"), "|") {
				luaType += "|any" // the script knows which it gets, and should need no cast to say so
			}
			values = append(values, luaType)
		}
		return "(fun(): " + strings.Join(values, ", ") + ")"
	}
	if p.Enum != nil {
		return strings.NewReplacer("string", p.Enum.Name, "table", "("+p.Enum.Name+"|any)[]").Replace(p.Type)
	}
	if p.Fields == nil {
		return p.Type
	}
	var fields []string
	for _, f := range p.Fields {
		fields = append(fields, f.Name+": "+stubType(f))
	}
	return "{ " + strings.Join(fields, ", ") + " }" + strings.TrimPrefix(p.Type, "table")
}

// Stubs writes the declarations for the Lua language server.
func (e *Engine) Stubs() string {
	var page strings.Builder
	page.WriteString("---@meta\n-- Editor stubs, written by `ibtally help stubs`.\n\n---Describes the script and its arguments.\n---@param header table\nfunction script(header) end\n")
	for _, enum := range e.enums() {
		// With string among them, a value that a script computes fits too.
		fmt.Fprintf(&page, "\n---@alias %s string|\"%s\"\n", enum.Name, strings.Join(enum.Values, `"|"`))
	}
	funcs := func(prefix string, list []Func) {
		for _, f := range list {
			fmt.Fprintf(&page, "\n---%s\n", f.Summary)
			for _, p := range f.Params {
				page.WriteString(strings.TrimSpace(fmt.Sprintf("---@param %s %s %s", p.Name, stubType(p), p.Summary)) + "\n")
			}
			for _, r := range f.Results {
				fmt.Fprintf(&page, "---@return %s%s %s\n", stubType(r), strings.TrimPrefix(r.Name, r.key()), r.key())
			}
			fmt.Fprintf(&page, "function %s%s(%s) end\n", prefix, f.Name, strings.Join(keys(f.Params), ", "))
		}
	}
	for _, m := range e.Modules {
		fmt.Fprintf(&page, "\n---%s\n%s = {}\n", m.Summary, m.Name)
		funcs(m.Name+".", m.Funcs)
		for _, t := range m.Types {
			fmt.Fprintf(&page, "\n---%s\n---@class %s\n", t.Summary, t.Name)
			for _, f := range t.Fields {
				page.WriteString(strings.TrimSpace(fmt.Sprintf("---@field %s %s %s", f.Name, stubType(f.param()), f.Summary)) + "\n")
			}
			if t.Index != nil {
				for _, term := range e.terms() {
					if term.Field {
						fmt.Fprintf(&page, "---@field %s number?\n", term.Name)
					}
				}
			}
			if len(t.Methods) > 0 {
				fmt.Fprintf(&page, "local %s = {}\n", t.Name)
			}
			funcs(t.Name+":", t.Methods)
		}
	}
	return page.String()
}
