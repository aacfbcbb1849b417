package engine

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const helpWidth = 80

// Wrap breaks text into lines of at most width columns, indenting all but the first. It breaks only at spaces,
// and never inside one of the whole phrases. A word or a phrase that is too long has a line to itself.
func Wrap(text string, width, indent int, whole ...string) string {
	var out strings.Builder
	column := indent
	for i, word := range unbreakable(text, whole) {
		wordWidth := Width(word)
		if i > 0 && column+1+wordWidth > width {
			out.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		} else if i > 0 {
			out.WriteByte(' ')
			column++
		}
		out.WriteString(word)
		column += wordWidth
	}
	return out.String()
}

// unbreakable splits text at the spaces that lie inside none of some phrases.
func unbreakable(text string, phrases []string) (words []string) {
	singleSpaced := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	text = singleSpaced(text)
	isInside := make([]bool, len(text))
	for _, phrase := range phrases {
		phrase = singleSpaced(phrase)
		for start := range len(text) {
			if strings.HasPrefix(text[start:], phrase) {
				copy(isInside[start:], slices.Repeat([]bool{true}, len(phrase)))
			}
		}
	}

	start := 0
	for i := range len(text) {
		if text[i] == ' ' && !isInside[i] {
			words = append(words, text[start:i])
			start = i + 1
		}
	}
	return append(words, text[start:])
}

// HelpRow lays out a name and its explanation in two columns.
func HelpRow(name, text string) string {
	const column = 28
	left := Pad("  "+name, column)
	if Width(name) > column-4 {
		left = "  " + name + "\n" + strings.Repeat(" ", column)
	}
	return strings.TrimRight(left+Wrap(text, helpWidth, column), " \n") + "\n"
}

// Synopsis gives a flag's spellings with its value, as in "-w, --window DURATION".
func (e *Engine) Synopsis(f Flag) string {
	if f.Positional() {
		return f.name()
	}
	t, _ := e.flagType(f.kind())
	value := cmp.Or(f.Placeholder, t.Placeholder, strings.Join(f.Choices, "|"))
	if f.Implicit != "" {
		value = "[" + value + "]"
	}
	return strings.TrimSpace(strings.Join(f.Names, ", ") + " " + value)
}

// Explanation gives a flag's help with its default.
func (f *Flag) Explanation() string {
	if f.Default != "" {
		return f.Help + " (default " + f.Default + ")"
	}
	return f.Help
}

// FlagHelp lists flags, one to a row.
func (e *Engine) FlagHelp(flags []Flag) (text string) {
	for _, f := range flags {
		text += HelpRow(e.Synopsis(f), f.Explanation())
	}
	return text
}

// fitDescription wraps the paragraphs that are too wide for a terminal. One with an indented line keeps its layout.
func fitDescription(text string) string {
	paragraphs := strings.Split(text, "\n\n")
	for i, paragraph := range paragraphs {
		lines := strings.Split(paragraph, "\n")
		isWide := slices.ContainsFunc(lines, func(line string) bool { return Width(line) > helpWidth })
		isLaidOut := slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, " ") })
		if isWide && !isLaidOut {
			paragraphs[i] = Wrap(paragraph, helpWidth, 0)
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

// Usage gives a command's --help text.
func (e *Engine) Usage(command string, h Header) string {
	usage := "Usage: " + command + " [OPTIONS]"
	for _, f := range h.Flags {
		if !f.Positional() {
			continue
		}
		name := f.name()
		if f.Repeated {
			name += "..."
		}
		if !f.Required {
			name = "[" + name + "]"
		}
		usage += " " + name
	}
	sections := []string{usage, Wrap(h.Summary, helpWidth, 0), fitDescription(h.Description), strings.TrimSuffix(e.FlagHelp(h.Flags), "\n")}
	if len(h.Examples) > 0 {
		sections = append(sections, "Examples:\n  "+strings.Join(h.Examples, "\n  "))
	}
	sections = append(sections, "Global options such as --fabric and --format also apply: see `ibtally help`.")
	return strings.Join(slices.DeleteFunc(sections, func(s string) bool { return s == "" }), "\n\n") + "\n"
}

// signature writes a function as it is called.
func signature(prefix string, f Func) string {
	var params, results []string
	for _, p := range f.Params {
		params = append(params, p.Name)
	}
	for _, r := range f.Results {
		results = append(results, r.Name)
	}
	text := prefix + f.Name + "(" + strings.Join(params, ", ") + ")"
	if results != nil {
		text += " -> " + strings.Join(results, ", ")
	}
	return text
}

// eachParam visits parameters and results, with the fields of tables under their table's name.
func eachParam(f Func, visit func(name string, p Param)) {
	for _, p := range slices.Concat(f.Params, f.Results) {
		visit(p.Name, p)
		for _, field := range p.Fields {
			visit(p.key()+"."+field.Name, field)
		}
	}
}

func funcHelp(prefix string, f Func) string {
	text := signature(prefix, f) + "\n\n" + Wrap(f.Summary, helpWidth, 0) + "\n\n"
	eachParam(f, func(name string, p Param) { text += HelpRow(name, strings.TrimSuffix(p.Type+": "+p.Summary, ": ")) })
	if f.Example != "" {
		text += "\nExample:\n  " + strings.ReplaceAll(f.Example, "\n", "\n  ") + "\n"
	}
	return strings.ReplaceAll(text, "\n\n\n", "\n\n")
}

func firstSentence(text string) string {
	if at := strings.Index(text, ". "); at >= 0 {
		return text[:at+1]
	}
	return text
}

// eachTopic visits everything that help knows, with a function that writes its text.
func (e *Engine) eachTopic(visit func(name string, text func() string)) {
	group := func(name, prefix, summary string, fields []Field, funcs []Func) {
		visit(name, func() string {
			text := name + "\n\n" + Wrap(summary, helpWidth, 0) + "\n\n"
			for _, f := range fields {
				text += HelpRow(f.Name, f.Type+": "+f.Summary)
			}
			for _, f := range funcs {
				text += HelpRow(prefix+f.Name, firstSentence(f.Summary))
			}
			return text
		})
		for _, f := range funcs {
			visit(prefix+f.Name, func() string { return funcHelp(prefix, f) })
		}
	}
	for _, m := range slices.Concat(e.Modules, e.libraries()) {
		if m.isShown() {
			group(m.Name, m.prefix(), m.Summary, nil, m.Funcs)
		}
		for _, t := range m.Types {
			group(t.Name, t.Name+":", t.Summary, t.Fields, t.Methods)
		}
	}
	for _, term := range e.terms() {
		visit(term.Name, func() string { return term.Name + "\n\n" + Wrap(term.Help, helpWidth, 0) + "\n" })
	}
}

func (e *Engine) terms() (terms []Term) {
	for _, m := range e.Modules {
		if m.Terms != nil {
			terms = append(terms, m.Terms()...)
		}
	}
	return terms
}

// TopicNames lists the topics that have a page of their own.
func (e *Engine) TopicNames() (names []string) {
	if e.Topics == nil {
		return nil
	}
	files, _ := fs.Glob(e.Topics, "*"+topicSuffix) // the pattern is valid
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file, topicSuffix))
	}
	return names
}

const topicSuffix = ".txt"

const promptHelp = `help(x) explains a module, function, object, "CounterName", "script" or topic.
?x is short for it. Tab completes, _ is the last result, and Ctrl-D leaves.

  health --window 1s                       runs a script; _ has its records
  select label, state from ports limit 5   asks in SQL
  found = fabric.discover()                finds the nodes and cables
  found:ports { name = "leaf0*" }          lists some ports
  pma.read("leaf01/3")                     reads one port's counters
  pma.measure("all", "5s")                 gives what rises in 5 seconds
  _:over { SymbolErrorCounter = 0 }        picks what is above a limit
  out.table(_)                             shows every row
`

// overview is the help that fits one screen.
func (e *Engine) overview() string {
	var modules, libraries []string
	for _, m := range e.Modules {
		modules = append(modules, m.Name)
	}
	for _, library := range e.libraries() {
		if library.isShown() {
			libraries = append(libraries, library.Name)
		}
	}
	text := promptHelp
	list := func(title string, names []string) {
		const indent = 11
		if len(names) > 0 {
			text += "\n" + Pad(title, indent) + Wrap(strings.Join(names, ", "), helpWidth, indent)
		}
	}
	list("Modules:", modules)
	list("Libraries:", libraries)
	list("Topics:", e.TopicNames())
	return text
}

// Help explains a module, function, type, method, term, topic or script.
func (e *Engine) Help(topic string) (string, error) {
	var known []string
	var exact, loose func() string
	e.eachTopic(func(name string, text func() string) {
		_, method, _ := strings.Cut(name, ":")
		if known = append(known, name); name == topic {
			exact = text
		} else if loose == nil && (method == topic || strings.EqualFold(strings.ReplaceAll(name, ":", "."), strings.ReplaceAll(topic, ":", "."))) {
			loose = text
		}
	})
	known = append(known, e.TopicNames()...)
	var pages []string
	if slices.Contains(e.TopicNames(), topic) {
		page, _ := fs.ReadFile(e.Topics, topic+topicSuffix) // it is listed
		pages = append(pages, string(page))
	}
	if exact != nil {
		pages = append(pages, exact())
	}
	if pages != nil {
		return strings.Join(pages, "\n"), nil
	}
	s, err := e.Find(topic)
	if err == nil {
		return e.Usage("ibtally "+topic, s.Header), nil
	} else if loose != nil {
		return loose(), nil
	}
	for _, entry := range e.List() {
		if known = append(known, entry.Name); entry.Name == topic {
			return "", err
		}
	}
	if _, _, missing := e.findLibrary(topic); missing == nil {
		return fmt.Sprintf("%s has no stable part: `ibtally show %[1]s` prints its source.\n", topic), nil
	}
	if IsPath(topic) {
		return "", err
	}
	return "", fmt.Errorf("no help on %q%s", topic, cmp.Or(Suggest(topic, known), ": `ibtally help` lists the topics"))
}

var helpFunc = Func{
	Name:   "help",
	Params: []Param{P("topic?", "any", "")},
	Run: func(c Call) []lua.LValue {
		topic := cmp.Or(c.topics[c.Arg(1)], c.Text(1))
		if object, ok := As[Object](c.Arg(1)); ok {
			topic = object.TypeName()
		}
		if c.Arg(1) == lua.LNil {
			c.Print(c.engine.overview())
			return nil
		} else if topic == "" {
			c.Print("That is plain Lua: see the Lua 5.1 reference manual.")
			return nil
		}
		text, err := c.engine.Help(topic)
		c.Reject(err)
		c.Print(strings.TrimSuffix(text, "\n"))
		return nil
	},
}
