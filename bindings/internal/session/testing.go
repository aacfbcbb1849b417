package session

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/sim"
	"github.com/ibtally/ibtally/hw/source"
)

// testStart is when every test's clock starts.
var testStart = time.Date(2026, time.January, 5, 12, 0, 0, 0, time.UTC)

// caseClock is whichever virtual clock the session has at the moment.
type caseClock struct{ session *Session }

func (c caseClock) Now() time.Time { return c.session.Clock().Now() }

func (c caseClock) Sleep(ctx context.Context, d time.Duration) error {
	err := c.session.Clock().Sleep(ctx, d)
	if c.session.sim != nil {
		c.session.sim.Advance()
	}
	return err
}

// StartTests makes the session serve one test file, after which it cannot reach hardware. It gives the file's clock.
func (s *Session) StartTests(file string, config Config) engine.Clock {
	config.Name = "test"
	config.Clock = engine.NewVirtualClock(testStart)
	s.config, s.testing = config, true
	s.scenarioDir = filepath.Dir(file)
	s.EndCase()
	return caseClock{s}
}

// Testing reports whether the session serves a test.
func (s *Session) Testing() bool { return s.testing }

// BeginCase gives the session an empty simulated fabric, on a new clock.
func (s *Session) BeginCase() {
	s.config.Clock = engine.NewVirtualClock(testStart)
	s.current = &Case{}
	s.useLive(source.Scenario, sim.New(s.config.Clock))
}

// EndCase leaves the session with no fabric.
func (s *Session) EndCase() {
	if s.current != nil {
		os.RemoveAll(s.current.scratch)
	}
	s.current = nil
	s.useLive(source.Scenario, nil)
}

// Case is what belongs to one test.
type Case struct {
	scratch  string
	fullDisk bool
}

// FillDisk makes the test's disk full, or gives it room again. It raises outside a test.
func (s *Session) FillDisk(c engine.Call, full bool) {
	s.Simulator(c)
	s.current.fullDisk = full
}

// DiskIsFull reports whether a test has filled the disk.
func (s *Session) DiskIsFull() bool { return s.current != nil && s.current.fullDisk }

// SetClock puts the test's clock at any time. It raises outside a test.
func (s *Session) SetClock(c engine.Call, now time.Time) {
	s.Simulator(c).FollowJump(now.Sub(s.Clock().Now()))
	s.config.Clock.(*engine.VirtualClock).Set(now)
}

// Scratch gives a folder that is removed when the test ends. It raises outside a test.
func (s *Session) Scratch(c engine.Call) string {
	s.Simulator(c)
	if s.current.scratch == "" {
		dir, err := os.MkdirTemp("", "ibtally-test")
		c.Check(err)
		s.current.scratch = dir
	}
	return s.current.scratch
}
