package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/ibtally/ibtally/engine/internal/mend"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// The exit statuses. A signal or a closed pipe gives 128 plus the signal's number, as in the shell.
const (
	StatusClean     = 0 // everything was checked and nothing was found
	StatusFindings  = 1 // there are findings, whether or not everything was checked
	StatusWrong     = 2 // the command line, an input file or the script is wrong
	StatusUnchecked = 3 // nothing was found, but something could not be checked
)

// Result is how a run ended.
type Result struct {
	Status              int
	Findings, Unchecked int
	// Err says why the script did not reach its end. It has been written to standard error already.
	Err error
	// Why is Err in the words that the user got. It holds nothing that the script or its children have printed.
	Why string
	// Stuck means that the script still sits in a system call, so what it was using is not safe to touch.
	Stuck bool
	// Concluded means that the script has ended a round by itself, and so has said how things stand, even if its work failed.
	Concluded bool
}

// Run runs a script to its end, and writes its summary. Args may be nil.
func (e *Engine) Run(ctx context.Context, s *Script, args *Arguments, o Options) Result {
	resident := e.Resident(s, args)
	defer resident.Stop()
	return resident.Round(ctx, o)
}

func (c Call) runScript(s *Script, args *Arguments) {
	c.noteInputs(s, args)
	chunk, err := s.chunk, error(nil)
	if s.chunk = nil; chunk == nil {
		chunk, err = mend.Parse(s.Source, s.File)
	}
	var body *lua.LFunction
	if err == nil {
		body, err = mend.Compile(c.L, chunk, s.File)
	}
	if err != nil {
		c.Reject(errors.New(c.Explain(err)))
	}
	words := List(c, args.Words, func(word string) lua.LValue { return lua.LString(word) })
	words.RawSetInt(0, lua.LString(s.File))
	c.L.SetGlobal("arg", words)
	values, given := args.tables(c, s.Header)
	c.L.Push(body)
	c.L.Call(push(c.L, Items(words)), 0)
	if main, ok := c.L.GetGlobal("main").(*lua.LFunction); ok {
		c.L.Push(main)
		c.L.Call(push(c.L, Return(values, given)), 0)
	} else if declaresLocalMain(s.Source) {
		c.Reject(fmt.Errorf("%s: main is local, so nothing ran: write `function main(args)`", s.File))
	}
}

// classify gives the status and the message for an end that is not the script's own doing.
func classify(err error) (status int, message string) {
	if signal, ok := errors.AsType[Interrupt](err); ok {
		return 128 + int(signal), err.Error()
	} else if errors.Is(err, errClosedPipe) {
		return 128 + int(syscall.SIGPIPE), ""
	}
	return StatusWrong, err.Error()
}

// settle reports the errors that a script left unreported, even though it has been stopped.
func (it *Interpreter) settle() error {
	it.cleanUp()
	defer it.Progress("")
	if len(it.pending) == 0 && it.ledger == nil {
		return nil
	}
	return it.protect(context.Background(), Call.reportPending)
}

func (it *Interpreter) finish(err error) Result {
	failure, isFailure := raised(err)
	if isFailure && failure.Kind != KindInput {
		it.excuser = nil // the script has stopped, so more went unchecked than the failure's own subject
		failure.settled = failure.settled && it.unchecked > 0
		it.pending = append(it.pending, failure)
	}
	err = cmp.Or(err, it.settle())
	result := Result{Status: it.Status(), Findings: it.findings, Unchecked: it.unchecked, Err: err}
	if err != nil {
		result.Why = it.Explain(err)
	}
	request, exited := errors.AsType[exit](err)
	complete := true
	switch {
	case err == nil, isFailure && failure.Kind != KindInput:
	case exited:
		result.Err, result.Why = nil, ""
		if request.forced || request.status != 0 {
			result.Status = request.status
		}
	default:
		var message string
		if result.Status, message = classify(err); message != "" {
			it.Warn(result.Why)
		}
		complete = false
	}
	if err := it.summarize(result, complete); err != nil && complete {
		var message string
		if result.Status, message = classify(err); message != "" {
			it.Warn(message)
		}
		result.Err = err
	}
	if it.OutputDiverted() && result.Status == StatusClean && !request.forced {
		result.Status = StatusUnchecked
	}
	return result
}

// Status gives the exit status that the records so far call for.
func (it *Interpreter) Status() int {
	switch {
	case it.failing:
		return StatusFindings
	case it.unchecked > 0:
		return StatusUnchecked
	}
	return StatusClean
}

// summarize ends the output. A run that was cut short leaves an existing output file as it was.
func (it *Interpreter) summarize(result Result, complete bool) error {
	fields := it.summary
	for _, f := range []record.Field{record.Text("script", it.name), record.Text("source", it.options.Source),
		record.Float("status", float64(result.Status)), record.Integer("findings", uint64(result.Findings)), record.Integer("unchecked", uint64(result.Unchecked))} {
		fields = setField(fields, f)
	}
	if it.excused > 0 {
		fields = setField(fields, record.Integer("acknowledged", uint64(it.excused)))
	}
	if it.excusedUnchecked > 0 {
		fields = setField(fields, record.Integer("acknowledged_unchecked", uint64(it.excusedUnchecked)))
	}
	if excused := it.excused + it.excusedUnchecked; excused > 0 && it.out.format == "text" {
		it.Warn(fmt.Sprintf("%d acknowledged; `ibtally ack --list` says by whom", excused))
	}
	if err := it.write(&record.Record{Type: record.Summary, Fields: fields}); err != nil {
		return err
	}
	if !complete && it.options.Output != "" {
		return it.out.buffer.Flush()
	}
	return it.out.publish(true)
}
