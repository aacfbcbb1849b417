package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// Flag is one option or positional argument of a command line.
type Flag struct {
	Names       []string // "-w" and "--window", or one bare word for a positional argument
	Key         string   // its field in args, if not the first long name
	Type        string
	Help        string
	Default     string
	Implicit    string // the value when the option stands without one
	Placeholder string
	Choices     []string
	Required    bool
	Repeated    bool // it gives a list
	InFull      bool // it cannot be shortened
	Positive    bool
	Min, Max    *float64
}

// Positional reports whether the flag is a bare argument.
func (f *Flag) Positional() bool { return !strings.HasPrefix(f.Names[0], "-") }

// TakesValue is false for an option that is only present or absent.
func (f *Flag) TakesValue() bool {
	return f.kind() != "flag" && f.kind() != "count" && f.kind() != "version"
}

func (f *Flag) kind() string {
	switch {
	case f.Type != "":
		return f.Type
	case f.Choices != nil:
		return "choice"
	case f.Positional() || f.Default != "" && f.Default != "false" || f.Placeholder != "" || f.Required:
		return "string"
	}
	return "flag"
}

// name is the spelling used in messages.
func (f *Flag) name() string {
	if f.Positional() {
		return cmp.Or(f.Placeholder, strings.ToUpper(f.Names[0]))
	}
	return f.Names[max(slices.IndexFunc(f.Names, func(name string) bool { return strings.HasPrefix(name, "--") }), 0)]
}

func (f *Flag) key() string {
	name := f.name()
	if f.Positional() {
		name = f.Names[0]
	}
	return cmp.Or(f.Key, strings.ReplaceAll(strings.TrimLeft(name, "-"), "-", "_"))
}

func findFlag(flags []Flag, name string) *Flag {
	for i := range flags {
		if slices.Contains(flags[i].Names, name) {
			return &flags[i]
		}
	}
	return nil
}

type maker = func(Call) lua.LValue

func constant(v lua.LValue) maker { return func(Call) lua.LValue { return v } }

// ParseUint reads a 64-bit number in decimal, in hexadecimal after 0x, or in octal after 0. Its error does not repeat the text, which may be a key.
func ParseUint(text string) (uint64, error) {
	n, err := strconv.ParseUint(text, 0, 64)
	if err != nil || strings.ContainsAny(text, "_oO") || len(text) > 1 && text[1]|0x20 == 'b' {
		return 0, errors.New("expected a number of at most 64 bits, such as 15 or 0xff")
	}
	return n, nil
}

var builtinFlagTypes = []FlagType{
	{Name: "flag", Parse: func(text string) (maker, error) { return constant(lua.LBool(text != "false")), nil }},
	{Name: "count"}, {Name: "version"}, {Name: "choice"}, {Name: "integer", Placeholder: "N"}, {Name: "number", Placeholder: "NUMBER"},
	{Name: "duration", Placeholder: "DURATION"}, {Name: "string", Placeholder: "TEXT"},
	{Name: "mask", Placeholder: "MASK", Parse: func(text string) (maker, error) {
		n, err := ParseUint(text)
		return constant(lua.LString(fmt.Sprintf("0x%016x", n))), err
	}},
	{Name: "list", Placeholder: "A,B", Parse: func(text string) (maker, error) {
		items := strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
		return func(c Call) lua.LValue {
			return List(c, items, func(item string) lua.LValue { return lua.LString(strings.TrimSpace(item)) })
		}, nil
	}},
	{Name: "file", Placeholder: "FILE", Parse: func(path string) (maker, error) {
		if info, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("%s cannot be read (%w): check the path", path, errors.Unwrap(err))
		} else if info.IsDir() {
			return nil, fmt.Errorf("%s is a folder, and a file is needed", path)
		}
		return constant(lua.LString(path)), nil
	}},
	{Name: "path", Placeholder: "FILE", Parse: func(path string) (maker, error) {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("%s cannot be read (%w): check the path", path, errors.Unwrap(err))
		}
		return constant(lua.LString(path)), nil
	}},
}

func (e *Engine) flagType(name string) (found *FlagType, known []string) {
	types := slices.Clone(builtinFlagTypes)
	for _, m := range e.Modules {
		types = append(types, m.FlagTypes...)
	}
	for i := range types {
		if known = append(known, types[i].Name); types[i].Name == name {
			found = &types[i]
		}
	}
	return found, known
}

// Number reads the value of an integer, number or duration flag, the last in seconds, and checks its range.
func (f *Flag) Number(text string) (n float64, err error) {
	switch f.kind() {
	case "duration":
		d, err := ParseDuration(text)
		if n = d.Seconds(); err != nil {
			return 0, err
		}
	case "number":
		if n, err = strconv.ParseFloat(text, 64); err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return 0, fmt.Errorf("%q is not a number", text)
		}
	default:
		digits, negative := strings.CutPrefix(text, "-")
		whole, err := ParseUint(digits)
		if err != nil || whole > 1<<53 {
			return 0, fmt.Errorf("%q is not a whole number of at most 15 digits", text)
		}
		if n = float64(whole); negative {
			n = -n
		}
	}
	switch {
	case f.Positive && n <= 0:
		return 0, fmt.Errorf("must be above 0, not %s", text)
	case f.Min != nil && n < *f.Min:
		return 0, fmt.Errorf("must be at least %v, not %s", *f.Min, text)
	case f.Max != nil && n > *f.Max:
		return 0, fmt.Errorf("must be at most %v, not %s", *f.Max, text)
	}
	return n, nil
}

func (e *Engine) parseValue(f *Flag, text string) (maker, error) {
	t, _ := e.flagType(f.kind())
	switch {
	case t.Parse != nil:
		return t.Parse(text)
	case t.Name == "integer" || t.Name == "number" || t.Name == "duration":
		n, err := f.Number(text)
		return constant(lua.LNumber(n)), err
	case t.Name == "choice" && !slices.Contains(f.Choices, text):
		return nil, fmt.Errorf("%q is not one of %s%s", text, strings.Join(f.Choices, ", "), Suggest(text, f.Choices))
	}
	return constant(lua.LString(text)), nil
}

var flagName = regexp.MustCompile(`^(-[A-Za-z0-9]|(--)?[A-Za-z][\w-]*)$`)

// checkFlag finds the mistakes in one entry of a header.
func (e *Engine) checkFlag(f Flag, earlier []Flag) error {
	for _, name := range f.Names {
		if !flagName.MatchString(name) || strings.HasPrefix(name, "-") == f.Positional() || f.Positional() && len(f.Names) > 1 {
			return fmt.Errorf("%q is not a name such as -w, --window, or window for a positional argument", name)
		}
		if findFlag(earlier, name) != nil {
			return fmt.Errorf("%s is declared twice", name)
		}
	}
	if t, known := e.flagType(f.kind()); t == nil {
		return fmt.Errorf("%s has the unknown type %q%s", f.name(), f.Type, cmp.Or(Suggest(f.Type, known), ": use "+strings.Join(known, ", ")))
	}
	if f.kind() == "choice" && len(f.Choices) == 0 {
		return fmt.Errorf("%s needs choices = { ... }", f.name())
	}
	if f.Default != "" && f.kind() != "file" && f.kind() != "path" {
		if _, err := e.parseValue(&f, f.Default); err != nil {
			return fmt.Errorf("the default of %s: %w", f.name(), err)
		}
	}
	return nil
}
