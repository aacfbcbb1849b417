package engine

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
)

// Interrupt is the cause of a context that a signal ended.
type Interrupt syscall.Signal

func (i Interrupt) Error() string {
	return "stopped by a signal (" + syscall.Signal(i).String() + ") before the end"
}

type interceptKey struct{}

type interceptor = atomic.Pointer[func(syscall.Signal) bool]

// WithSignals gives a context that SIGINT, SIGTERM, SIGHUP and SIGQUIT end, and turns SIGPIPE into a write error.
func WithSignals(ctx context.Context) (_ context.Context, release func()) {
	intercept := new(interceptor)
	ctx, stop := context.WithCancelCause(context.WithValue(ctx, interceptKey{}, intercept))
	signals := make(chan os.Signal, 8)
	for _, s := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE} {
		if s != syscall.SIGHUP || !signal.Ignored(s) { // nohup must keep working
			signal.Notify(signals, s)
		}
	}
	go func() {
		for received := range signals {
			s := received.(syscall.Signal)
			if take := intercept.Load(); s != syscall.SIGPIPE && (take == nil || !(*take)(s)) {
				stop(Interrupt(s))
			}
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		stop(nil)
	}
}

// Intercept offers signals to take, which reports whether it has dealt with one, until restore is called.
// It gets those that end the context, and any more that are named.
func Intercept(ctx context.Context, take func(syscall.Signal) bool, more ...os.Signal) (restore func()) {
	intercept, ok := ctx.Value(interceptKey{}).(*interceptor)
	if !ok {
		return func() {}
	}
	previous := intercept.Swap(&take)
	extra := make(chan os.Signal, 8)
	for _, s := range more {
		signal.Notify(extra, s)
	}
	go func() {
		for s := range extra {
			take(s.(syscall.Signal))
		}
	}()
	return func() {
		signal.Stop(extra)
		close(extra)
		intercept.Store(previous)
	}
}
