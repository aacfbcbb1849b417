package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ibtally/ibtally/engine"
)

// A read from a pipe or a hung file system cannot be interrupted. So whatever may stall runs on a goroutine of its
// own, which is left behind when the process has to end.

// lastResort is how long a command gets to end by itself after a signal. A script that is stuck is given up sooner.
const lastResort = 5 * time.Second

// ownWords is how long a load that was stopped gets to say so itself, as a scenario does with its line.
const ownWords = 200 * time.Millisecond

// recovering reports a panic as an error, since users must never see a stack trace.
func recovering(work func() error) (err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("internal error: %v; please report it, with the command line", failure)
		}
	}()
	return work()
}

// load reads one of a command's inputs, unless a signal or --max-time ends the wait.
func (a *app) load(name string, read func() error) error {
	var tooLong <-chan time.Time
	limit := cmp.Or(a.loadLimit, a.globals.duration("--max-time"))
	if limit > 0 {
		tooLong = time.After(limit)
	}
	done := make(chan error, 1)
	go func() { done <- recovering(read) }()

	var why error
	select {
	case err := <-done:
		return err
	case <-a.ctx.Done():
		why = fmt.Errorf("%w, while reading %s", context.Cause(a.ctx), name)
	case <-tooLong:
		why = fmt.Errorf("reading %s took longer than --max-time allows (%v)", name, limit)
	}
	select {
	case err := <-done:
		return cmp.Or(err, why)
	case <-time.After(ownWords):
		a.stuck = true
		return why
	}
}

// find loads a script by name or by path.
func (a *app) find(name string) (*engine.Script, error) {
	if engine.IsPath(name) {
		a.scriptFiles = append(a.scriptFiles, name)
	}
	found := make(chan *engine.Script, 1)
	err := a.load(name, func() error {
		script, err := a.engine.Find(name)
		found <- script
		return err
	})
	if err != nil {
		return nil, err
	}
	return <-found, nil
}

// finish runs a command to its end, or until some time after a signal.
func (a *app) finish(command func() int) int {
	done := make(chan int, 1)
	go func() {
		status := engine.StatusWrong
		err := recovering(func() error {
			defer a.closeSession()
			status = command()
			return nil
		})
		if err != nil {
			status = a.fail(err)
		}
		if signal, stopped := errors.AsType[engine.Interrupt](context.Cause(a.ctx)); stopped && a.stuck {
			status = 128 + int(signal)
		}
		done <- status
	}()

	select {
	case status := <-done:
		return status
	case <-a.ctx.Done():
	}
	select {
	case status := <-done:
		return status
	case <-time.After(lastResort):
		return a.fail(context.Cause(a.ctx))
	}
}

func (a *app) closeSession() {
	a.session.Release()
	if !a.stuck {
		a.session.Close()
	}
}
