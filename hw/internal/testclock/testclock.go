// Package testclock gives tests a clock that moves only when something sleeps.
package testclock

import (
	"context"
	"time"
)

// Clock is a mad.Clock. The zero value is ready.
type Clock struct{ Elapsed time.Duration }

// Now gives a fixed start plus Elapsed.
func (c *Clock) Now() time.Time { return time.Unix(1_800_000_000, 0).Add(c.Elapsed) }

// Sleep moves the clock on.
func (c *Clock) Sleep(_ context.Context, d time.Duration) error {
	c.Elapsed += d
	return nil
}
