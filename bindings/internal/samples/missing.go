package samples

import (
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

// What follows from a missing value depends on why it is missing:
//
//   - Nobody asked for it. Using it is a mistake in the script, and raises.
//   - The device or the file does not have it. A comparison says so once, and the status changes only if it judged nothing.
//   - It is stuck, was reset, is impossible or could not be read. Unless the script asks why, that is reported as unchecked.

// cell identifies one value of one reading. A delta and its rate share theirs.
type cell *uint64

// doubt is a missing value that a script has read.
type doubt struct {
	cell    cell
	cause   cause
	subject engine.Object
}

type cause struct {
	counter string
	state   counter.State
}

// ledger keeps the missing values of one run.
type ledger struct {
	doubts    []doubt
	noted     map[cell]bool
	explained map[cell]bool

	lacking     []string // counters that a comparison passed over since the last report
	lackingSaid map[string]bool
	// A script that compares sample by sample has judged nothing until one of them has a counter.
	unjudged  []string
	hasJudged bool

	// The value that the script last got as nil.
	nilIn      *Sample
	nilCounter string
}

// LastNil explains that value, for an error that comes of using it.
func (l *ledger) LastNil() string {
	s := l.nilIn
	if s == nil {
		return ""
	}
	state := s.State(s.Layout.Index(l.nilCounter))
	why := cause{l.nilCounter, state}.String()
	if state == counter.Absent {
		why = "the device or the file does not have " + l.nilCounter
	}
	if s.Subject != nil {
		why = fmt.Sprintf("at %v, %s", s.Subject, why)
	}
	return fmt.Sprintf("The last counter read as nil: %s. Test it first, as in `if sample.%s then`, or use sample:at_least.", why, l.nilCounter)
}

func ledgerOf(c engine.Call) *ledger {
	return c.Ledger(newLedger).(*ledger)
}

func newLedger() engine.Ledger {
	return &ledger{noted: map[cell]bool{}, explained: map[cell]bool{}, lackingSaid: map[string]bool{}}
}

// NeedAsked raises for a counter that the sample was not asked to have, which would otherwise pass every test.
func (s *Sample) NeedAsked(c engine.Call, name string, i int) {
	if !s.Asked(i) {
		c.Raise("this sample did not read %s: see the options of pma.read, or use pma.query", name)
	}
}

func (s *Sample) readMissing(c engine.Call, name string, i int) {
	s.NeedAsked(c, name, i)
	s.Doubt(c, i)
	l := ledgerOf(c)
	l.nilIn, l.nilCounter = s, name
}

// Doubt notes that a script has used value i, if that is in doubt.
func (s *Sample) Doubt(c engine.Call, i int) {
	state := s.State(i)
	if !state.Doubtful() || state == counter.Failed && s.FailureSaid {
		return
	}
	l, value := ledgerOf(c), cell(&s.Values[i])
	if !l.noted[value] {
		l.noted[value] = true
		l.doubts = append(l.doubts, doubt{value, cause{s.Layout.Fields[i].Name, state}, s.Subject})
	}
}

// explain notes that the script has learnt the state of value i, which leaves it to the script what follows.
func (s *Sample) explain(c engine.Call, i int) {
	if s.State(i).Doubtful() {
		ledgerOf(c).explained[&s.Values[i]] = true
	}
}

// NoteLacking notes that a comparison passed over a counter which some device or file does not have.
func NoteLacking(c engine.Call, name string) {
	l := ledgerOf(c)
	if !l.lackingSaid[name] {
		l.lackingSaid[name] = true
		l.lacking = append(l.lacking, name)
	}
}

// noteCompared notes one comparison of a single sample.
func (l *ledger) noteCompared(t *Threshold, state counter.State) {
	if state != counter.Absent {
		l.hasJudged = true
	} else if !t.optional && !slices.Contains(l.unjudged, t.Name) {
		l.unjudged = append(l.unjudged, t.Name)
	}
}

// forgetLacking leaves some counters out of the next coverage record, since more has been said of them.
func (l *ledger) forgetLacking(names []string) {
	l.lacking = slices.DeleteFunc(l.lacking, func(name string) bool { return slices.Contains(names, name) })
}

// Report emits one record for each cause, listing its ports.
func (l *ledger) Report(c engine.Call) {
	var causes []cause
	subjects := map[cause][]engine.Object{}
	for _, d := range l.doubts {
		if l.explained[d.cell] {
			continue
		}
		if subjects[d.cause] == nil {
			causes = append(causes, d.cause)
		}
		subjects[d.cause] = append(subjects[d.cause], d.subject)
	}
	unjudged := l.unjudged
	if l.hasJudged {
		unjudged = nil
	}
	l.forgetLacking(unjudged)
	lacking := l.lacking
	l.doubts, l.lacking, l.unjudged = nil, nil, nil
	clear(l.noted)
	clear(l.explained)

	for _, why := range causes {
		reportDoubt(c, why, subjects[why])
	}
	if len(lacking) > 0 {
		reportLacking(c, lacking)
	}
	if unjudged != nil {
		reportUnjudged(c, noneHas(unjudged))
	}
}

func (why cause) String() string {
	switch why.state {
	case counter.Saturated:
		return why.counter + " is stuck at its maximum"
	case counter.Reset:
		return why.counter + " was reset between the readings"
	case counter.Wrapped:
		return why.counter + " has 32 bits and may have wrapped"
	case counter.Impossible:
		return why.counter + " gave an impossible value"
	}
	return why.counter + " could not be read"
}

func reportDoubt(c engine.Call, why cause, subjects []engine.Object) {
	subjects = slices.DeleteFunc(subjects, func(subject engine.Object) bool { return subject == nil })
	places := engine.List(c, subjects, func(subject engine.Object) lua.LValue { return c.Wrap(subject) })
	message := why.String() + ", so its value is not known"

	fields := bind.Table(c, bind.Named("kind", bind.String(why.state.String())))
	if len(subjects) == 1 {
		fields.RawSetString(fieldFor(subjects[0]), c.Wrap(subjects[0]))
	} else if len(subjects) > 1 {
		message = fmt.Sprintf("%v on %d ports, so its value is not known: %s", why, len(subjects), labels(subjects))
	}
	fields.RawSetString("counter", bind.String(why.counter))
	fields.RawSetString("places", places)
	fields.RawSetString("message", bind.String(message))
	c.Emit(record.Unchecked, fields)
}

// fieldFor gives a subject's name in a record.
func fieldFor(subject engine.Object) string {
	if subject.TypeName() == "Node" {
		return "node"
	}
	return "port"
}

func labels(subjects []engine.Object) string {
	names := make([]string, len(subjects))
	for i, subject := range subjects {
		names[i] = subject.String()
		if labelled, isShorter := subject.(interface{ Label() string }); isShorter {
			names[i] = labelled.Label()
		}
	}
	return bind.Some(names)
}

func noneHas(counters []string) string { return "no port that was read has " + bind.Some(counters) }

func reportUnjudged(c engine.Call, why string) {
	c.Emit(record.Unchecked, bind.Table(c,
		bind.Named("kind", bind.String("nothing-judged")),
		bind.Named("message", bind.String(why+", so nothing was judged")),
	))
}

func reportLacking(c engine.Call, counters []string) {
	message := "not every port has " + bind.Some(counters) + ", so the result covers only those that do"
	c.Emit("coverage", bind.Table(c,
		bind.Named("lacking", engine.List(c, counters, bind.String)),
		bind.Named("message", bind.String(message)),
		bind.Named("text", lua.LFalse),
	))
	if c.Settings().Format == "text" {
		c.Warn(message)
	}
}
