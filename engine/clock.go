package engine

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Clock is the time that scripts go by.
type Clock interface {
	Now() time.Time
	// Sleep returns the context's cause if that ends first.
	Sleep(context.Context, time.Duration) error
}

// RealClock is the system's clock.
type RealClock struct{}

// Now reads the system's clock.
func (RealClock) Now() time.Time { return time.Now() }

// Sleep waits.
func (RealClock) Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// VirtualClock moves only when something sleeps, and then at once.
type VirtualClock struct {
	mutex sync.Mutex
	now   time.Time
}

// NewVirtualClock starts at the given time.
func NewVirtualClock(start time.Time) *VirtualClock { return &VirtualClock{now: start} }

// Now gives the start plus all that has been slept.
func (c *VirtualClock) Now() time.Time {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.now
}

// Set puts the clock at any time, as an operator can.
func (c *VirtualClock) Set(now time.Time) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.now = now
}

// Sleep moves the clock on.
func (c *VirtualClock) Sleep(ctx context.Context, d time.Duration) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.now = c.now.Add(max(d, 0))
	return context.Cause(ctx)
}

const longestSeconds = 100 * 365 * 86400

var (
	durationPart = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) *([a-z]+) *`)
	unitSeconds  = map[string]float64{"us": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60,
		"h": 3600, "hour": 3600, "d": 86400, "day": 86400, "w": 7 * 86400, "week": 7 * 86400}
)

// Seconds converts a number of seconds, refusing what is negative or absurd.
func Seconds(n float64) (time.Duration, error) {
	if !(n >= 0 && n <= longestSeconds) {
		return 0, fmt.Errorf("%v is not a duration: it must be from 0 seconds to 100 years", n)
	}
	return time.Duration(math.Round(n * float64(time.Second))), nil
}

// ParseDuration reads a number of seconds, or a form such as 500ms, 10s, 1h30m or "2 days".
func ParseDuration(text string) (time.Duration, error) {
	if n, err := strconv.ParseFloat(text, 64); err == nil {
		return Seconds(n)
	}
	total := 0.0
	for rest := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), " ago"); ; {
		part, unit := durationPart.FindStringSubmatch(rest), 0.0
		if part != nil {
			if unit = unitSeconds[part[2]]; unit == 0 {
				unit = unitSeconds[strings.TrimSuffix(part[2], "s")]
			}
		}
		if unit == 0 {
			return 0, fmt.Errorf("%q is not a duration, such as 500ms, 10s, 5m, 2h or 7d", text)
		}
		n, _ := strconv.ParseFloat(part[1], 64) // the pattern admits only numbers
		if total, rest = total+n*unit, rest[len(part[0]):]; rest == "" {
			return Seconds(total)
		}
	}
}
