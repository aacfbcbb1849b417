package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Reference writes the modules' declarations as Markdown. What seldom names is left to help: a function or a field, as
// in "fabric.where" and "Reading.more", or an option of any function, as in "options.turns".
func (e *Engine) Reference(seldom []string) string {
	page := &referencePage{seldom: seldom}
	for _, m := range slices.Concat(e.Modules, e.libraries()) {
		if m.isShown() {
			fmt.Fprintf(page, "\n## %s\n%s\n", m.Name, m.Summary)
		}
		if strings.HasPrefix(m.Name, bundledPrefix) && m.Funcs != nil {
			fmt.Fprintf(page, "Load it with `local %s = require %q`.\n", strings.TrimSuffix(m.prefix(), "."), m.Name)
		}
		page.writeFuncs(m.prefix(), m.Funcs)
		for _, t := range m.Types {
			fmt.Fprintf(page, "\n## %s (type)\n%s\n", t.Name, t.Summary)
			page.writeFields(t)
			page.writeFuncs(t.Name+":", t.Methods)
		}
	}
	return page.String()
}

type referencePage struct {
	strings.Builder
	seldom []string
}

func (p *referencePage) isSeldom(name string) bool {
	return slices.Contains(p.seldom, strings.TrimSuffix(name, "?"))
}

func cell(text string) string { return strings.ReplaceAll(text, "|", `\|`) }

func (p *referencePage) writeFields(t *Type) {
	if len(t.Fields) > 0 {
		p.WriteString("\n| Field | Type | Meaning |\n|---|---|---|\n")
	}
	for _, f := range t.Fields {
		if !p.isSeldom(t.Name + "." + f.Name) {
			fmt.Fprintf(p, "| `%s` | %s | %s |\n", f.Name, cell(f.Type), cell(f.Summary))
		}
	}
}

func (p *referencePage) writeFuncs(prefix string, all []Func) {
	var shown []Func
	var named []string
	for _, f := range all {
		if p.isSeldom(prefix + f.Name) {
			named = append(named, "`"+prefix+f.Name+"`")
		} else {
			shown = append(shown, p.withUsualOptions(f))
		}
	}
	if named != nil {
		fmt.Fprintf(p, "\nSeldom needed: %s.\n", strings.Join(named, ", "))
	}

	shared := sharedNotes(shown)
	if shared != nil {
		p.WriteString("\nIn several of the functions below:\n")
	}
	for _, n := range shared {
		p.WriteString(n.String())
	}
	prelude := sharedPrelude(shown)
	if prelude != "" {
		fmt.Fprintf(p, "\nWhere an example of one line needs it, this comes first:\n```lua\n%s```\n", prelude)
	}
	for _, f := range shown {
		p.writeFunc(prefix, f, shared)
		p.writeExample(f.Example, prelude)
	}
}

func (p *referencePage) withUsualOptions(f Func) Func {
	var params []Param
	for _, param := range f.Params {
		param.Fields = slices.DeleteFunc(slices.Clone(param.Fields), func(field Param) bool {
			return p.isSeldom(param.key() + "." + field.Name)
		})
		if param.Fields == nil || len(param.Fields) > 0 {
			params = append(params, param)
		}
	}
	f.Params = params
	return f
}

func (p *referencePage) writeFunc(prefix string, f Func, shared []note) {
	fmt.Fprintf(p, "\n### `%s`\n%s\n", signature(prefix, withFieldsSpeltOut(f)), f.Summary)
	for _, n := range notesOf(f) {
		// With only a name and a type, it adds nothing to the example, unless a shared note would be taken for its own.
		hasNamesake := slices.ContainsFunc(shared, func(other note) bool { return other.name == n.name })
		isNeeded := n.summary != "" || n.isField || f.Example == "" || hasNamesake
		if isNeeded && !slices.Contains(shared, n) {
			p.WriteString(n.String())
		}
	}
}

func (p *referencePage) writeExample(example, prelude string) {
	start, last := splitLastLine(example)
	switch {
	case example == "":
	case start == "" || start == prelude:
		fmt.Fprintf(p, "> `%s`\n", last)
	default:
		fmt.Fprintf(p, "```lua\n%s\n```\n", example)
	}
}

func splitLastLine(text string) (start, last string) {
	at := strings.LastIndexByte(text, '\n') + 1
	return text[:at], text[at:]
}

// sharedPrelude gives the lines that most often come before an example's last, if more than two examples have them.
func sharedPrelude(funcs []Func) (prelude string) {
	uses, most := map[string]int{}, 2
	for _, f := range funcs {
		start, last := splitLastLine(f.Example)
		if start == "" || strings.HasPrefix(last, "end") {
			continue
		}
		if uses[start]++; uses[start] > most {
			prelude, most = start, uses[start]
		}
	}
	return prelude
}

// withFieldsSpeltOut names each table among the parameters by its fields, as in "{ port, every? }".
func withFieldsSpeltOut(f Func) Func {
	f.Params = slices.Clone(f.Params)
	for i, param := range f.Params {
		var names []string
		for _, field := range param.Fields {
			names = append(names, field.Name)
		}
		if names != nil && param.Summary == "" {
			f.Params[i].Name = "{ " + strings.Join(names, ", ") + " }"
		}
	}
	return f
}

// note explains one parameter, result or field.
type note struct {
	name, luaType, summary string
	isField                bool
}

func (n note) String() string {
	return strings.TrimSuffix(fmt.Sprintf("- `%s` (%s): %s", n.name, n.luaType, n.summary), ": ") + "\n"
}

// notesOf leaves out the error among the results, which means the same everywhere.
func notesOf(f Func) (notes []note) {
	for i, p := range slices.Concat(f.Params, f.Results) {
		isParam := i < len(f.Params)
		isSpeltOut := isParam && p.Fields != nil && p.Summary == ""
		if !isSpeltOut && (isParam || p.Type != "Error") {
			notes = append(notes, note{p.key(), p.Type, p.Summary, false})
		}
		for _, field := range p.Fields {
			name := p.key() + "." + field.Name
			if isSpeltOut {
				name = field.key()
			}
			notes = append(notes, note{name, field.Type, field.Summary, true})
		}
	}
	return notes
}

// A note that only two functions have is said once if it is longer than this.
const shortNote = 40

// sharedNotes gives the notes that are better said once for some functions: of those with one name, the most frequent.
func sharedNotes(funcs []Func) (shared []note) {
	var distinct []note
	uses := map[note]int{}
	for _, f := range funcs {
		for _, n := range notesOf(f) {
			if uses[n]++; uses[n] == 1 && n.summary != "" {
				distinct = append(distinct, n)
			}
		}
	}

	slices.SortStableFunc(distinct, func(a, b note) int { return cmp.Compare(uses[b], uses[a]) })
	for _, n := range distinct {
		isRepeated := uses[n] > 2 || uses[n] == 2 && len(n.summary) > shortNote
		if isRepeated && !slices.ContainsFunc(shared, func(other note) bool { return other.name == n.name }) {
			shared = append(shared, n)
		}
	}
	return shared
}
