package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/ibtally/ibtally/engine/internal/mend"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// stuckAfter is how long a stopped script gets to come back from a read or write that cannot be interrupted.
const stuckAfter = 2 * time.Second

var errDismissed = errors.New("the server has no more rounds for the script")

// Resident is a script that runs round after round. One that calls EndRound stays alive until the next round.
// One that has ended, in whatever way, gets a new interpreter.
type Resident struct {
	engine *Engine
	script *Script
	args   *Arguments

	it      *Interpreter // nil unless the script is alive
	stop    context.CancelCauseFunc
	ended   chan Result
	waiting chan Result     // the script has ended a round, and waits for the next
	next    chan Options    // of that next round
	errands chan func(Call) // for the script to do while it waits
	limits  Options         // of the last round, which hold for those too
}

// Resident prepares a script for its rounds. Args may be nil.
func (e *Engine) Resident(s *Script, args *Arguments) *Resident {
	return &Resident{engine: e, script: s, args: args}
}

// Round runs the script to its end, or to the end of a round. The context and the streams must be the same each time.
func (r *Resident) Round(ctx context.Context, o Options) Result {
	// The limits are applied here, so that they hold for each round, and also end a script that is stuck.
	limited, release := withLimits(ctx, o)
	defer release()
	r.limits = Options{MaxTime: o.MaxTime, MaxMemory: o.MaxMemory}
	o.MaxTime = 0

	if r.it != nil {
		r.next <- o
	} else if err := r.start(ctx, o); err != nil {
		fmt.Fprintf(cmp.Or[io.Writer](o.Stderr, os.Stderr), "%s: %v\n", cmp.Or(o.Program, "ibtally"), err)
		return Result{Status: StatusWrong, Err: err}
	}

	select {
	case result := <-r.waiting:
		return result
	case result := <-r.ended:
		r.forget()
		return result
	case <-limited.Done():
		return r.end(context.Cause(limited))
	}
}

// Stop ends a script that waits for its next round.
func (r *Resident) Stop() {
	if r.it != nil {
		r.end(errDismissed)
	}
}

func (r *Resident) start(ctx context.Context, o Options) (err error) {
	s := r.script
	o.Format = cmp.Or(o.Format, s.Header.Format)
	o.ReportToStderr = o.ReportToStderr || s.Header.ReportsToStderr
	o.OutputOptional = o.OutputOptional || s.Header.OutputOptional
	if r.args == nil {
		if r.args, err = r.engine.Parse(s.Header, nil, nil); err != nil {
			return err
		}
	}
	it, err := r.engine.start(o, r.engine.beside(s.folder))
	if err != nil {
		return err
	}
	it.name, it.resident = s.Name, r
	it.resets = it.resets || s.Header.Resets
	it.sources[s.File] = s.Source
	it.options.MaxMemory = 0

	ended := make(chan Result, 1)
	r.it, r.ended = it, ended
	r.waiting, r.next, r.errands = make(chan Result, 1), make(chan Options, 1), make(chan func(Call))
	ctx, r.stop = context.WithCancelCause(ctx)
	go func() {
		result := it.finish(it.protect(ctx, func(c Call) { c.runScript(s, r.args) }))
		if err := it.Close(); err != nil && result.Err == nil {
			it.Warn(err.Error())
			result.Status, result.Err = StatusWrong, err
		}
		ended <- result
	}()
	return nil
}

func (r *Resident) forget() {
	r.stop(nil)
	r.it = nil
}

// end stops the script, and gives it up if it does not come back.
func (r *Resident) end(why error) Result {
	defer r.forget()
	r.stop(why)
	select {
	case result := <-r.ended:
		return result
	case <-time.After(stuckAfter):
	}

	it := r.it
	it.cleanUp()
	_ = it.out.close() // the run has failed already
	status, message := classify(why)
	fmt.Fprintf(it.options.Stderr, "%s: %s\n", it.options.Program, cmp.Or(message, why.Error()))
	return Result{Status: status, Err: why, Stuck: true}
}

// IsServed reports whether the script runs in the rounds of a server.
func (it *Interpreter) IsServed() bool { return it.options.Round > 0 }

// Attempt calls a Lua function. If the source of data fails in it, that is reported and returned. Any other error ends the script.
func (c Call) Attempt(work lua.LValue, args ...lua.LValue) (failure error) {
	_, err := mend.Call(c.L, work, args...)
	if cause, isFailure := raised(err); isFailure && cause.Kind != KindInput {
		c.Report(cause)
		return err
	}
	if err != nil {
		c.stop(err)
		c.Check(context.Cause(c.ctx))
	}
	return nil
}

// EndRound gives the server what the script has reported in this round, and waits for the next.
// A status other than 0 replaces the one that the records call for.
func (c Call) EndRound(status int, failure error) {
	c.reportPending()
	result := Result{Status: cmp.Or(status, c.Status()), Findings: c.findings, Unchecked: c.unchecked, Err: failure, Concluded: true}
	c.Check(c.summarize(result, true))

	mend.ForgetEnded(c.L)

	// The round's series are the server's from here on.
	c.beginRound(new(record.Metrics))
	rounds, errands := c.resident.next, c.resident.errands
	c.resident.waiting <- result
	for {
		c.Check(context.Cause(c.ctx))
		select {
		case next := <-rounds:
			c.options.Round = next.Round
			c.beginRound(next.Metrics)
			return
		case errand := <-errands:
			errand(c)
		case <-c.ctx.Done():
		}
	}
}

func (it *Interpreter) beginRound(metrics *record.Metrics) {
	metrics.Common = it.options.Labels
	it.options.Metrics, it.out.metrics = metrics, metrics
	it.findings, it.excused, it.unchecked, it.excusedUnchecked = 0, 0, 0, 0
	it.failing, it.summary = false, nil
	clear(it.said)
}
