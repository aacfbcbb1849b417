package engine

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/ibtally/ibtally/engine/internal/mend"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// The kinds of Error that the engine gives a meaning to.
const (
	KindInput       = "input"
	KindUnavailable = "unavailable"
)

// Error is a failure that a script can examine.
type Error struct {
	Kind, Message string
	Subject       Object // what failed; may be nil
	SubjectField  string // the subject's name in a record
	settled       bool
}

// TypeName is "Error".
func (*Error) TypeName() string { return "Error" }

func (e *Error) String() string {
	if e.Subject != nil {
		return e.Subject.String() + ": " + e.Message
	}
	return e.Message
}

// Fields gives the error as text.
func (e *Error) Fields(name string) []record.Field {
	return []record.Field{record.Text(name, e.String())}
}

// ErrorType declares Error, for a module to list among its Types.
var ErrorType = &Type{
	Name:    "Error",
	Summary: "Why something could not be read. It becomes an `unchecked` record by itself, unless the script dismisses it.",
	Fields: []Field{
		{Name: "kind", Type: "string", Summary: "timeout, unreliable, busy, redirect, unsupported, refused, impossible, no-lid, duplicate-lid, moved, unpaired, " +
			"not-found, no-counters, not-in-dump, damaged, full, unavailable, input or failed",
			Get: func(_ Call, e Object) lua.LValue { return lua.LString(e.(*Error).Kind) }},
		{Name: "message", Type: "string", Summary: "the cause, in words",
			Get: func(_ Call, e Object) lua.LValue { return lua.LString(e.(*Error).Message) }},
	},
	Methods: []Func{{
		Name: "dismiss", Summary: "Says that the failure was expected, so that it is not reported and leaves the exit status alone.",
		Example: "local port, err = fabric.locate(\"no-such-node\")\nif not port then err:dismiss() end",
		Run: func(c Call) []lua.LValue {
			e, _ := As[*Error](c.Arg(1))
			e.settled = true
			return nil
		},
	}},
}

// Report emits an error as an unchecked record, once.
func (c Call) Report(e *Error) {
	if e.settled {
		return
	}
	e.settled = true
	fields := c.L.CreateTable(0, 3)
	fields.RawSetString("kind", lua.LString(e.Kind))
	if e.Subject != nil {
		fields.RawSetString(e.SubjectField, c.Wrap(e.Subject))
	}
	fields.RawSetString("message", lua.LString(e.Message))
	c.Emit(record.Unchecked, fields)
}

func (c Call) reportPending() {
	pending := c.pending
	c.pending = nil
	for _, e := range pending {
		c.Report(e)
	}
	if c.ledger != nil {
		c.ledger.Report(c)
	}
}

// Ledger keeps what a script may still attend to, such as a value that it has read without asking why it is missing.
type Ledger interface {
	// Report emits what the script has not attended to. It is called whenever pending errors are reported.
	Report(Call)
}

// Ledger gives the interpreter's one ledger, which start makes on first use.
func (it *Interpreter) Ledger(start func() Ledger) Ledger {
	if it.ledger == nil {
		it.ledger = start()
	}
	return it.ledger
}

// raised gives the Error that stopped a script, if it was one.
func raised(err error) (*Error, bool) {
	if failure, ok := errors.AsType[*mend.RuntimeError](err); ok {
		return As[*Error](failure.Value)
	}
	return nil, false
}

// Explain describes a script's error with its source line and a Lua traceback.
func (it *Interpreter) Explain(err error) string {
	if e, ok := raised(err); ok {
		return e.String()
	}
	text := err.Error()
	if syntax, ok := errors.AsType[*mend.SyntaxError](err); ok {
		return text + quoteLine(it.sources[syntax.File], syntax.Line)
	}
	failure, ok := errors.AsType[*mend.RuntimeError](err)
	if !ok || len(failure.Frames) == 0 {
		return text
	}
	text, at := failure.Message, failure.Frames[0]
	blamed := func(f mend.Frame) bool { return strings.HasPrefix(text, fmt.Sprintf("%s:%d:", f.File, f.Line)) }
	for _, frame := range failure.Frames {
		if blamed(frame) {
			at = frame
		}
	}
	if !blamed(at) {
		text = fmt.Sprintf("%s:%d: %s", at.File, at.Line, text)
	}
	text += it.whyNil(text)
	if len(failure.Frames) == 1 && at.File == promptName {
		return text
	}
	text += quoteLine(it.sources[at.File], at.Line) + "\ntraceback:"
	const shown = 12
	for _, frame := range failure.Frames[:min(len(failure.Frames), shown)] {
		text += fmt.Sprintf("\n  %s:%d: in %s", frame.File, frame.Line, cmp.Or(frame.Function, "a function"))
	}
	if more := len(failure.Frames) - shown; more > 0 {
		text += fmt.Sprintf("\n  and %d more", more)
	}
	return text
}

// usesNil matches the errors of arithmetic, comparison, concatenation and formatting with nil.
var usesNil = regexp.MustCompile(`(cannot perform|attempt to (compare|concatenate|negate)|number expected, got).*\bnil\b`)

// whyNil adds to such an error which value the script last read as nil, if the ledger knows.
func (it *Interpreter) whyNil(message string) string {
	ledger, knows := it.ledger.(interface{ LastNil() string })
	if !knows || !usesNil.MatchString(message) || ledger.LastNil() == "" {
		return ""
	}
	return "\n" + ledger.LastNil()
}

// urlInSource matches a URL, and gives its scheme and its host. The rest can be a secret.
var urlInSource = regexp.MustCompile(`(https?://)(?:[^/\s"']*@)?([^/?\s"']*)[^\s"']*`)

func quoteLine(source []byte, number int) string {
	lines := strings.Split(string(mend.Decode(source)), "\n")
	if number < 1 || number > len(lines) || strings.TrimSpace(lines[number-1]) == "" {
		return ""
	}
	line := urlInSource.ReplaceAllString(strings.TrimSpace(lines[number-1]), "$1$2/...")
	return fmt.Sprintf("\n%5d | %s", number, Cut(line, 200))
}

// Settle marks an error as reported by other means.
func (e *Error) Settle() *Error {
	e.settled = true
	return e
}
