package engine

import (
	"slices"
	"strings"
)

// Enum names the strings that a parameter, a result or a field can hold. `check` and the stubs use it.
type Enum struct {
	// Name is its type in the stubs, and in the annotations of libraries.
	Name   string
	Values []string
	// Others, if set, starts the further values that cannot be listed, such as unknown(7).
	Others string
}

func (e *Enum) has(value string) bool {
	return slices.Contains(e.Values, value) || e.Others != "" && strings.HasPrefix(value, e.Others)
}

// Of says that a string, or each string of a list, is one of an Enum's.
func (p Param) Of(values *Enum) Param {
	p.Enum = values
	return p
}

// Of says that the field's string is one of an Enum's.
func (f Field) Of(values *Enum) Field {
	f.Enum = values
	return f
}

// SeverityEnum declares Severities.
var SeverityEnum = &Enum{Name: "FindingSeverity", Values: Severities}

// enums lists those that the modules' declarations use, each once.
func (e *Engine) enums() (all []*Enum) {
	var visit func(params ...Param)
	visit = func(params ...Param) {
		for _, p := range params {
			if p.Enum != nil && !slices.Contains(all, p.Enum) {
				all = append(all, p.Enum)
			}
			visit(slices.Concat(p.Fields, p.Usual, p.Yields)...)
		}
	}
	for _, m := range e.Modules {
		funcs := slices.Clone(m.Funcs)
		for _, t := range m.Types {
			funcs = append(funcs, t.Methods...)
			for _, f := range t.Fields {
				visit(f.param())
			}
		}
		for _, f := range funcs {
			visit(slices.Concat(f.Params, f.Results)...)
		}
	}
	return all
}
