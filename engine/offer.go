package engine

import (
	"context"
	"errors"
	"io"

	"github.com/ibtally/ibtally/engine/internal/mend"
	lua "github.com/yuin/gopher-lua"
)

// ErrOfferGone means that the script which offered a page has ended since.
var ErrOfferGone = errors.New("the script that makes the page has been stopped")

// Offer gives a server a Lua function that builds a page, to call between two rounds if somebody asks for the page.
// Convert takes what that function gives. Outside a server it does nothing.
func (c Call) Offer(function lua.LValue, convert func(lua.LValue) (io.WriterTo, error)) {
	if c.options.Offer == nil || c.resident == nil {
		return
	}
	// The interpreter holds the function, so that a server does not keep a script that has ended in memory.
	c.offered = func(c Call) (io.WriterTo, error) {
		results, err := mend.Call(c.L, function)
		if err != nil {
			return nil, err
		}
		return convert(append(results, lua.LNil)[0])
	}
	c.options.Offer(c.resident.buildPage)
}

// buildPage has a script that waits for its next round build a page, within the limits of a round.
func (r *Resident) buildPage() (io.WriterTo, error) {
	if r.it == nil || r.it.offered == nil {
		return nil, ErrOfferGone
	}
	limited, release := withLimits(context.Background(), r.limits)
	defer release()

	type outcome struct {
		page io.WriterTo
		err  error
	}
	done := make(chan outcome, 1)
	errands := r.errands
	errand := func(c Call) {
		page, err := c.offered(c)
		done <- outcome{page, err}
	}
	for {
		select {
		case errands <- errand:
			errands = nil
		case built := <-done:
			return built.page, built.err
		case <-r.ended:
			r.forget()
			return nil, ErrOfferGone
		case <-limited.Done():
			return nil, r.end(context.Cause(limited)).Err
		}
	}
}
