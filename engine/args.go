package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// Use is one appearance of a flag on a command line.
type Use struct {
	Flag *Flag
	Text string
	make maker
}

// Arguments is a parsed command line.
type Arguments struct {
	Uses    []Use // of the script's flags, in order
	Globals []Use
	Words   []string // for a script with no header: everything but the global options
	Help    bool
	Version bool

	defaults []Use
}

// argParser follows GNU getopt_long. No library also gives long prefixes, detached optional values, the order of
// options, and a second set of options that match only in full.
type argParser struct {
	Arguments
	own, globals []Flag
	rest         []string
	bare         []string
}

func (p *argParser) next() string {
	word := p.rest[0]
	p.rest = p.rest[1:]
	return word
}

// take records an option, with the value attached to it or else the next word.
func (p *argParser) take(uses *[]Use, f *Flag, attached string, hasValue bool) error {
	switch {
	case !f.TakesValue() && hasValue:
		return fmt.Errorf("%s takes no value", f.name())
	case !f.TakesValue() || hasValue:
	case f.Implicit != "" && (len(p.rest) == 0 || strings.HasPrefix(p.rest[0], "-")):
		attached = f.Implicit
	case len(p.rest) == 0:
		return fmt.Errorf("%s needs a value", f.name())
	default:
		attached = p.next()
	}
	p.Version = p.Version || f.kind() == "version"
	*uses = append(*uses, Use{Flag: f, Text: attached})
	return nil
}

func (p *argParser) long(word string) error {
	name, value, hasValue := strings.Cut(word, "=")
	if f := findFlag(p.own, name); f != nil {
		return p.take(&p.Uses, f, value, hasValue)
	}
	if f := findFlag(p.globals, name); f != nil {
		return p.take(&p.Globals, f, value, hasValue)
	}
	var matches, known []string
	var match *Flag
	for i, f := range p.own {
		at := slices.IndexFunc(f.Names, func(full string) bool { return strings.HasPrefix(full, name) })
		if at >= 0 && !f.InFull {
			match, matches = &p.own[i], append(matches, f.Names[at])
		}
	}
	switch {
	case name == "--help" || match == nil && strings.HasPrefix("--help", name):
		p.Help = true
		return nil
	case len(matches) == 1:
		return p.take(&p.Uses, match, value, hasValue)
	case len(matches) > 1:
		return fmt.Errorf("%s could mean %s", name, strings.Join(matches, " or "))
	}
	for _, f := range slices.Concat(p.own, p.globals) {
		known = append(known, f.Names...)
	}
	return fmt.Errorf("unknown option %s%s", name, Suggest(name, known))
}

func (p *argParser) cluster(word string) error {
	for i, letter := range word[1:] {
		f := findFlag(p.own, "-"+string(letter))
		switch {
		case f == nil && letter == 'h':
			p.Help = true
		case f == nil:
			return fmt.Errorf("unknown option -%c", letter)
		case f.TakesValue():
			return p.take(&p.Uses, f, word[i+2:], i+2 < len(word))
		default:
			_ = p.take(&p.Uses, f, "", false) // it cannot fail without a value
		}
	}
	return nil
}

// ParseLeading takes the options that stand before the first other word. They match only in full.
func (e *Engine) ParseLeading(flags []Flag, words []string) (uses []Use, rest []string, err error) {
	p := &argParser{globals: flags, rest: words}
	for len(p.rest) > 0 && strings.HasPrefix(p.rest[0], "--") && p.rest[0] != "--" {
		if name, _, _ := strings.Cut(p.rest[0], "="); name == "--help" {
			break
		} else if err := p.long(p.next()); err != nil {
			return nil, nil, err
		} else if p.Help {
			return nil, nil, fmt.Errorf("unknown option %s", name)
		}
	}
	return p.Globals, p.rest, e.convert(p.Globals)
}

// Parse reads the words that follow a script's name. The script's own flags win over the global ones.
func (e *Engine) Parse(h Header, globals []Flag, words []string) (*Arguments, error) {
	p := &argParser{own: h.Flags, globals: globals, rest: words}
	var firstError error
	for len(p.rest) > 0 {
		word, err := p.next(), error(nil)
		name, _, _ := strings.Cut(word, "=")
		switch {
		case word == "--":
			p.bare, p.rest = append(p.bare, p.rest...), nil
		case !h.Present && findFlag(globals, name) == nil && word != "--help", len(word) < 2 || word[0] != '-':
			p.bare = append(p.bare, word)
		case word[1] == '-':
			err = p.long(word)
		default:
			err = p.cluster(word)
		}
		if firstError == nil {
			firstError = err
		}
	}
	if p.Help || p.Version {
		return &p.Arguments, nil
	} else if firstError != nil {
		return nil, firstError
	}
	if !h.Present {
		p.Words, p.bare = p.bare, nil
	}
	if err := p.placeBare(); err != nil {
		return nil, err
	}
	return &p.Arguments, errors.Join(e.convert(p.Uses), e.convert(p.defaults), e.convert(p.Globals))
}

func (p *argParser) placeBare() error {
	for i := range p.own {
		f := &p.own[i]
		for more := f.Positional(); more && len(p.bare) > 0; more = f.Repeated {
			p.Uses, p.bare = append(p.Uses, Use{Flag: f, Text: p.bare[0]}), p.bare[1:]
		}
		if slices.ContainsFunc(p.Uses, func(u Use) bool { return u.Flag.key() == f.key() }) {
			continue
		} else if f.Required {
			return fmt.Errorf("%s is missing", f.name())
		} else if f.Default != "" {
			p.defaults = append(p.defaults, Use{Flag: f, Text: f.Default})
		}
	}
	if len(p.bare) > 0 {
		return fmt.Errorf("unexpected argument %q", p.bare[0])
	}
	return nil
}

func (e *Engine) convert(uses []Use) (err error) {
	for i, use := range uses {
		if uses[i].make, err = e.parseValue(use.Flag, use.Text); err != nil {
			return fmt.Errorf("%s: %w", use.Flag.name(), err)
		}
	}
	return nil
}

// tables makes main's two parameters: the values by name, and the options in the order given.
func (a *Arguments) tables(c Call, h Header) (args, given *lua.LTable) {
	args, given = List(c, a.Words, func(word string) lua.LValue { return lua.LString(word) }), c.L.NewTable()
	var known []string
	for _, f := range h.Flags {
		if known = append(known, f.key()); f.Repeated {
			args.RawSetString(f.key(), c.L.NewTable())
		} else if f.kind() == "count" {
			args.RawSetString(f.key(), lua.LNumber(0))
		}
	}
	for i, use := range slices.Concat(a.Uses, a.defaults) {
		key, value := use.Flag.key(), use.make(c)
		switch sofar := args.RawGetString(key); {
		case use.Flag.kind() == "count":
			args.RawSetString(key, lua.LVAsNumber(sofar)+1)
		case use.Flag.Repeated && use.Flag.kind() == "list":
			for _, item := range Items(value) {
				sofar.(*lua.LTable).Append(item)
			}
		case use.Flag.Repeated:
			sofar.(*lua.LTable).Append(value)
		default:
			args.RawSetString(key, value)
		}
		if i < len(a.Uses) {
			entry := c.L.CreateTable(0, 2)
			entry.RawSetString("name", lua.LString(key))
			entry.RawSetString("value", value)
			given.Append(entry)
		}
	}
	if h.Present {
		// A misspelt argument would otherwise read as "not given".
		meta := c.L.CreateTable(0, 1)
		meta.RawSetString("__index", c.Iterator(func(c Call) []lua.LValue {
			if key, isName := c.Arg(2).(lua.LString); isName && !slices.Contains(known, string(key)) {
				c.Raise("the header declares no argument %q%s", string(key), Suggest(string(key), known))
			}
			return Return(lua.LNil)
		}))
		args.Metatable = meta
	}
	return args, given
}
