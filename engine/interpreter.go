package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/ibtally/ibtally/engine/internal/mend"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
	"golang.org/x/term"
)

// Options set up one interpreter. The zero value runs a trusted script on the process's own streams, as text.
type Options struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Format         string   // one of Formats; "" takes the script's default
	Output         string   // a file to replace instead of writing to Stdout
	Inputs         []string // files that the run depends on, which its output must not replace
	ReportToStderr bool
	// OutputOptional keeps a failure of the output from stopping the run. It then counts as something unchecked.
	OutputOptional bool
	Clock          Clock
	Program        string // starts each diagnostic
	Source         string // where the data comes from, for the summary record
	Role           string // admits the modules that are Only for it

	MaxTime     time.Duration
	MaxMemory   uint64
	Sandbox     bool
	AllowResets bool // even without resets = true in a header
	DenyResets  bool // even with it
	// FailOn, one of Severities, keeps findings of a lesser severity from changing the status.
	FailOn string

	// Round counts the rounds of a server from 1. Publish, if set, takes a page for it to serve.
	Round   int
	Publish func(page []byte)
	// Offer, if set, takes a way to have a page built later, while the script waits for its next round.
	Offer func(build func() (io.WriterTo, error))

	// Isolation is set in a test.
	Isolation Isolation

	// Observe, if set, sees every record.
	Observe func(*record.Record)
	// Metrics, if set, gets the records as series, and nothing is written.
	Metrics *record.Metrics
}

// Interpreter is one Lua state with its output. Engine.Run makes one for each script.
type Interpreter struct {
	engine     *Engine
	options    Options
	state      *lua.LState
	ctx        context.Context
	stop       context.CancelCauseFunc
	metatables map[string]*lua.LTable
	topics     map[lua.LValue]string
	sources    map[string][]byte
	inputs     []input
	name       string
	resets     bool
	resident   *Resident // nil at the REPL
	offered    func(Call) (io.WriterTo, error)

	out              *output
	views            map[string]lua.LValue
	summary          []record.Field
	checkedSeries    record.Metrics
	keptSeries       map[string]keptSeries // by name, from one round to the next
	recording        *record.Metrics
	lastType         string
	said             map[string]bool
	pending          []*Error
	ledger           Ledger
	excused          int                 // of the findings
	excuser          Excuser             // may be nil
	withheld         *lua.LTable         // takes the unchecked records during WithholdUnchecked
	excusedUnchecked int                 // not among the unchecked, on whose count alerts fire
	labels           map[string][]string // declared, by type of record
	logged           map[string]bool     // the types of record that go to a server's log
	watchers         map[string][]lua.LValue
	findings         int
	failing          bool // some finding changes the status
	unchecked        int
	progressShown    bool
	quiet            bool
	lastIterator     lua.LValue // which the REPL may show
	lastNames        []string   // of its values, if it is over rows
	hasKept          bool       // the REPL's entry has put a script's records in _

	cleanupMutex sync.Mutex
	cleanups     []func()
}

// Start makes an interpreter. Close it when done.
func (e *Engine) Start(o Options) (*Interpreter, error) { return e.start(o, e) }

// start takes the engine in whose folders require looks.
func (e *Engine) start(o Options, libraries *Engine) (*Interpreter, error) {
	o.Stdin, o.Stdout, o.Stderr = cmp.Or[io.Reader](o.Stdin, os.Stdin), cmp.Or[io.Writer](o.Stdout, os.Stdout), cmp.Or[io.Writer](o.Stderr, os.Stderr)
	o.Clock, o.Format, o.Program = cmp.Or[Clock](o.Clock, RealClock{}), cmp.Or(o.Format, "text"), cmp.Or(o.Program, "ibtally")
	out, err := newOutput(o)
	if err != nil {
		return nil, err
	}
	it := &Interpreter{engine: e, options: o, out: out, resets: o.AllowResets, metatables: map[string]*lua.LTable{},
		topics: map[lua.LValue]string{}, sources: map[string][]byte{}, views: map[string]lua.LValue{}, said: map[string]bool{}}
	child := o.Stdout
	if out.format != "text" && o.Output == "" {
		child = o.Stderr
	}
	it.state = mend.NewState(mend.Options{
		Stdout: printer{it, false}, Stderr: printer{it, true}, Stdin: o.Stdin, ChildStdout: child, Flush: it.flush,
		Now: o.Clock.Now, Sandbox: o.Sandbox, MaxString: int(o.MaxMemory / 2),
		Exit: func(status int) { it.stop(exit{status: status}) },
		Path: libraries.packagePath(), StandIn: it.shellStandIn, UsesFile: it.usesFile, TemporaryFolder: it.temporaryFolder,
		Find: func(name string) ([]byte, string, error) {
			source, file, err := libraries.findLibrary(name)
			it.sources[file] = source
			return source, file, err
		},
	})
	for _, m := range e.Modules {
		if m.Only == nil || slices.Contains(m.Only, o.Role) {
			it.install(m)
		}
	}
	it.Define(Func{Name: "script", Params: []Param{P("header", "table", "")}, Run: func(Call) []lua.LValue { return nil }})
	it.Define(helpFunc)
	return it, nil
}

// printer is print and io.write. Under a machine format, standard output holds nothing but records.
type printer struct {
	it       *Interpreter
	toStderr bool
}

func (p printer) Write(data []byte) (int, error) {
	it, text := p.it, string(data)
	it.Progress("")
	if p.toStderr || it.out.format != "text" {
		if IsTerminal(it.options.Stderr) {
			text = record.Printable(text, false)
		}
		err := it.flush()
		_, _ = io.WriteString(it.options.Stderr, text) // there is nowhere to report it
		return len(data), err
	}
	if it.out.terminal {
		text = record.Printable(text, it.out.colour)
	}
	return len(data), it.stopOn(it.out.writeString(text))
}

// stopOn ends the run if the output has failed, so that no pcall can carry on without it.
func (it *Interpreter) stopOn(err error) error {
	if err != nil {
		it.stop(err)
	}
	return err
}

func (it *Interpreter) flush() error { return it.stopOn(it.out.failure(it.out.buffer.Flush())) }

// Settings gives the options in force.
func (it *Interpreter) Settings() Options { return it.options }

// Engine gives the engine that made the interpreter.
func (it *Interpreter) Engine() *Engine { return it.engine }

// MayReset reports whether the user has allowed counters to be reset.
func (it *Interpreter) MayReset() bool {
	return it.resets && !it.options.Sandbox && !it.options.DenyResets
}

// Colour reports whether the text output shows colour.
func (it *Interpreter) Colour() bool { return it.out.colour }

// Terminal gives the terminal that the text output goes to, or nil.
func (it *Interpreter) Terminal() *os.File {
	if !it.out.terminal || it.out.format != "text" {
		return nil
	} else if it.options.ReportToStderr {
		return it.options.Stderr.(*os.File)
	}
	return it.options.Stdout.(*os.File)
}

// TerminalWidth gives the columns of that terminal, or 0. One that does not know its size has 80.
func (it *Interpreter) TerminalWidth() int {
	terminal := it.Terminal()
	if terminal == nil {
		return 0
	}
	columns, _, _ := term.GetSize(int(terminal.Fd()))
	return cmp.Or(max(columns, 0), helpWidth)
}

// Warn writes a diagnostic to standard error.
func (it *Interpreter) Warn(message string) { it.WarnAs(it.options.Program+": ", message) }

// WarnAs is Warn with another start than the program's name.
func (it *Interpreter) WarnAs(prefix, message string) {
	it.Progress("")
	_ = it.out.buffer.Flush() // only for the order of lines; the next write reports a failure
	line := record.Printable(prefix+message, false)
	fmt.Fprintln(it.options.Stderr, line)

	// Such a report stands among its diagnostics, and in a file without them it would look cleaner than it is.
	inFile := it.out.path != "" && it.out.format == "text" && !it.out.isDiverted()
	if it.options.ReportToStderr && inFile {
		_ = it.out.writeString(line + "\n") // the next flush reports a failure
	}
}

// Quiet turns Progress off while something else owns the screen.
func (it *Interpreter) Quiet(quiet bool) { it.quiet = quiet }

// Progress shows one line of status on a terminal until the next output; "" removes it.
func (it *Interpreter) Progress(status string) {
	if status == "" && !it.progressShown || it.quiet || !IsTerminal(it.options.Stderr) || os.Getenv("TERM") == "dumb" {
		return
	}
	it.progressShown = status != ""
	fmt.Fprintf(it.options.Stderr, "\r\x1b[K%s", progressLine(status))
}

// Publish makes all output so far reach its reader, or raises. A file given as Options.Output is put in place.
func (c Call) Publish() {
	c.reportPending()
	c.Check(c.stopOn(c.out.publish(false)))
}

// OutputDiverted reports whether an optional output has failed, and goes to standard error instead.
func (it *Interpreter) OutputDiverted() bool { return it.out.isDiverted() }

// Redirect sends further output to a file, as Options.Output would have.
func (c Call) Redirect(file string) {
	if c.options.Output != "" || c.options.Metrics != nil {
		c.Reject(fmt.Errorf("the output already goes elsewhere, and cannot also go to %s: name one file", file))
	}
	c.Replaces(file)
	c.Check(c.flush())
	o := c.options
	o.Output = file
	out, err := newOutput(o)
	c.Reject(err)
	c.out, c.options = out, o
}

// Include counts another run's findings and unchecked records as this one's, and gives its status.
func (it *Interpreter) Include(r Result) int {
	it.findings += r.Findings
	it.unchecked += r.Unchecked
	it.failing = it.failing || r.Findings > 0 && (it.options.FailOn == "" || r.Status == StatusFindings)
	return r.Status
}

// Pause flushes the output before a wait. A round is one whole pass of a repeating script: its output is published,
// and what it could not check will be said again.
func (c Call) Pause(endOfRound bool) {
	c.reportPending()
	c.checkedSeries = record.Metrics{}
	if endOfRound {
		c.Publish()
		clear(c.said)
	}
	if metrics := c.out.metrics; metrics != nil && endOfRound {
		*metrics = record.Metrics{}
	} else if metrics != nil {
		metrics.NextRound()
	}
	c.Check(c.flush())
}

// OnClose runs a function when the interpreter closes, or the REPL's line ends, however that happens.
func (it *Interpreter) OnClose(cleanup func()) {
	it.cleanupMutex.Lock()
	defer it.cleanupMutex.Unlock()
	it.cleanups = append(it.cleanups, cleanup)
}

func (it *Interpreter) cleanUp() {
	it.cleanupMutex.Lock()
	defer it.cleanupMutex.Unlock()
	for _, cleanup := range slices.Backward(it.cleanups) {
		cleanup()
	}
	it.cleanups = nil
}

// Close releases the interpreter. An output file that was never published is discarded.
func (it *Interpreter) Close() error {
	it.cleanUp()
	mend.Close(it.state)
	return it.out.close()
}

// exit is a script's own request to stop.
type exit struct {
	status int
	forced bool // findings and unchecked records do not replace a status of 0
}

func (exit) Error() string { return "the script has exited" }

// Exit stops the script with exactly this status.
func (c Call) Exit(status int) {
	c.stop(exit{status, true})
	c.Check(context.Cause(c.ctx))
}

// protect runs Go code that calls Lua, under the limits. If the context ended, that is the error.
func (it *Interpreter) protect(ctx context.Context, run func(Call)) error {
	ctx, release := withLimits(ctx, it.options)
	defer release()
	it.ctx, it.stop = context.WithCancelCause(ctx)
	defer it.stop(errors.New("the script has ended"))
	it.state.SetContext(it.ctx)
	_, err := mend.Call(it.state, it.state.NewFunction(func(L *lua.LState) int {
		run(Call{L: L, Interpreter: it})
		return 0
	}))
	return cmp.Or(context.Cause(it.ctx), err)
}
