// Package engine runs Lua scripts: it finds and loads them, parses their command lines, checks their calls against
// declared modules, and writes what they report. It knows nothing of InfiniBand.
package engine

import (
	"strings"

	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// Module is a global table of functions. Argument checks, help, completion, the reference and editor stubs all come from it.
type Module struct {
	Name, Summary string
	Funcs         []Func
	Types         []*Type
	// Only restricts the module to interpreters started with that Options.Role, such as "test".
	Only []string
	// FlagTypes adds types that script headers can give their arguments.
	FlagTypes []FlagType
	// Terms lists names that scripts use as data, such as counters, for help, completion and spelling checks.
	Terms func() []Term
	// Names lists what the source calls its things, such as nodes, for completion inside a string.
	Names func(Call) []string
	// CompleteQuery lists the words, such as tables and columns, that can come next in a REPL line of SQL. It gets the line
	// up to the cursor. Those that do not fit the word begun there are dropped.
	CompleteQuery func(c Call, line string) []string
	// Excuser, which one module at most may have, sees every finding and unchecked record before it is reported.
	Excuser Excuser
}

// Term is a name with an explanation.
type Term struct {
	Name, Help string
	// Field says that objects with an Index may have a field of this name.
	Field bool
}

// Func declares a function or method.
type Func struct {
	Name, Summary   string
	Params, Results []Param
	Example         string // a complete program
	// Trusted functions reach files, processes or the environment, so the sandbox takes them away.
	Trusted bool
	// DeclaresTerms says that each `name` in its arguments becomes a Term of the script's own.
	DeclaresTerms bool
	// Run gets arguments that fit Params. In a method, argument 1 is the object.
	Run func(Call) []lua.LValue
}

// Param declares a parameter, a result or a field of an options table.
type Param struct {
	// Name ends in "?" if the value is optional. The name "..." takes any number of values.
	Name string
	// Type is in LuaLS notation: string, integer, number, boolean, table, function, any, a Type's name, T[] or A|B.
	Type    string
	Summary string
	Fields  []Param // if set, a table may hold these keys and no others

	// The rest is for `check` and the stubs. It does not decide what a call accepts.
	Enum         *Enum
	Usual        []Param // the keys that mean something, in a table that may hold any others
	KeyedByTerms bool    // a table's keys are Terms
	Yields       []Param // what an iterator gives in each round
}

// P is short for a Param literal.
func P(name, luaType, summary string, fields ...Param) Param {
	return Param{Name: name, Type: luaType, Summary: summary, Fields: fields}
}

// Yielding says what an iterator gives in each round.
func (p Param) Yielding(values ...Param) Param {
	p.Yields = values
	return p
}

// ByTerm says that a table's keys are Terms.
func (p Param) ByTerm() Param {
	p.KeyedByTerms = true
	return p
}

func (p Param) key() string    { return strings.TrimSuffix(p.Name, "?") }
func (p Param) optional() bool { return strings.HasSuffix(p.Name, "?") || p.Name == "..." }

// Type declares a kind of object.
type Type struct {
	Name, Summary string
	Fields        []Field
	Methods       []Func
	// Index, if set, gives the fields that vary from one object to the next, and Keys lists them.
	Index func(c Call, self Object, key string) (lua.LValue, bool)
	Keys  func(self Object) []string
	// OtherKeys, if set, lists what Index may know beside the Terms, so that `check` takes none of it for a slip.
	OtherKeys func() []string
}

// Field declares a read-only field of a Type.
type Field struct {
	Name, Type, Summary string
	Get                 func(c Call, self Object) lua.LValue
	Enum                *Enum
}

func (f Field) param() Param { return P(f.Name, f.Type, f.Summary).Of(f.Enum) }

// Object is a Go value that scripts hold.
type Object interface {
	// TypeName names its Type.
	TypeName() string
	// String is what tostring gives: one line.
	String() string
}

// Recordable is an Object that can be put in a record, where it becomes one or more fields.
type Recordable interface {
	Fields(name string) []record.Field
}

// Viewable is an Object with a longer form for the REPL. The width is the terminal's, or 0.
type Viewable interface {
	View(width int) string
}

// FlagType is a type of command-line value.
type FlagType struct {
	Name, Placeholder string
	// Parse checks the text before the script starts, and gives a function that makes the Lua value once it has.
	Parse func(text string) (func(Call) lua.LValue, error)
}

// Suggest gives `; did you mean "x"?` if one of the candidates is close to name, and otherwise "".
func Suggest(name string, candidates []string) string {
	if best := nearest(name, candidates, max(len(name)/3, 1)); best != "" {
		return `; did you mean "` + best + `"?`
	}
	for _, candidate := range candidates {
		if len(name) >= 4 && strings.Contains(fold(candidate), strings.TrimSuffix(fold(name), "s")) {
			return `; did you mean "` + candidate + `"?`
		}
	}
	return ""
}

func fold(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func nearest(name string, candidates []string, limit int) (best string) {
	if len(name) > 100 {
		return ""
	}
	name = fold(name)
	for _, candidate := range candidates {
		if d := distance(name, fold(candidate)); d <= limit {
			best, limit = candidate, d-1
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	before, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		before, previous, row = previous, row, before
		row[0] = i + 1
		for j := range len(b) {
			change := previous[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
