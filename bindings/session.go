// Package bindings declares ibtally's Lua modules. It converts between Lua and the packages under hw, and decides
// nothing. The modules themselves are in the packages under internal, one for each subject.
package bindings

import (
	"context"
	"io"
	"io/fs"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/luatest"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/bindings/internal/scenario"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/ibsim"
	"github.com/ibtally/ibtally/hw/sitefile"
	"github.com/ibtally/ibtally/hw/source"
)

// The roles of interpreters that get the sim and test modules.
const (
	RoleScenario = scenario.RoleScenario
	RoleTest     = scenario.RoleTest
)

// Access says how to reach the fabric. Zero fields take their defaults.
type Access source.Access

// Config sets up a Session.
type Config struct {
	Fabric  string // hardware (the default), demo, ibsim or a file
	Label   string // what the site calls this fabric
	Sysfs   string // the folder that stands for /sys
	Clock   engine.Clock
	Access  Access // what is set here wins over a script's fabric.configure
	Bundled fs.FS  // holds scenarios/demo.lua
	Stderr  io.Writer
	// MaxTime and MaxMemory limit a scenario while it loads.
	MaxTime   time.Duration
	MaxMemory uint64

	// Rediscover, if set, lets fabric.discover reuse a topology of at most this age that has not been seen to change.
	Rediscover time.Duration
	// Shard of Shards, counting from 1, narrows the fabric's lists to a share of its nodes.
	Shard, Shards int
}

func (c Config) internal() session.Config {
	return session.Config{
		Config: source.Config{
			Sysfs:        c.Sysfs,
			Access:       source.Access(c.Access),
			KeepTopology: c.Rediscover,
			Shard:        fabric.Shard{Number: c.Shard, Of: c.Shards},
		},
		Name:      c.Fabric,
		Label:     c.Label,
		Clock:     c.Clock,
		Bundled:   c.Bundled,
		Stderr:    c.Stderr,
		MaxTime:   c.MaxTime,
		MaxMemory: c.MaxMemory,
	}
}

// Session is one source of counters. It outlives the scripts that use it, one at a time.
type Session struct {
	inner *session.Session
	tests luatest.File
}

// NewSession makes a session on the host's hardware, with nothing open.
func NewSession() *Session { return &Session{inner: session.New()} }

// Configure chooses the source, and loads it if it is a file. Devices open on first use.
func (s *Session) Configure(ctx context.Context, config Config) error {
	return s.inner.Configure(ctx, config.internal())
}

// StartTests makes the session serve one test file, after which it cannot reach hardware. It gives the file's clock.
func (s *Session) StartTests(file string, config Config) engine.Clock {
	s.tests = luatest.File{Path: file}
	return s.inner.StartTests(file, config.internal())
}

// TestIsolation gives engine.Options.Isolation for the test file that has just been started. With always, none of its
// tests can opt out.
func (s *Session) TestIsolation(always bool) engine.Isolation {
	s.tests.AlwaysIsolated = always
	return s.tests.Isolation(s.inner)
}

// Source names the source as the user gave it.
func (s *Session) Source() string { return s.inner.Name() }

// Notice says that the source is not hardware, or is "".
func (s *Session) Notice() string { return s.inner.Notice() }

// Files gives the paths that the source was loaded from.
func (s *Session) Files() []string { return s.inner.Files() }

// Warnings says what is missing from the source's file, or odd about it.
func (s *Session) Warnings() []string { return s.inner.Warnings() }

// Simulated reports whether the source runs in this process, on the session's clock.
func (s *Session) Simulated() bool { return s.inner.Sim() != nil }

// Attach serves one ibsim client from a simulated source.
func (s *Session) Attach(node string) (ibsim.Attachment, error) { return s.inner.Sim().Attach(node) }

// BeginTurn prepares a server's session for its next script. It undoes the last one's fabric.configure.
// The scripts of one round share a reading.
func (s *Session) BeginTurn(round int) { s.inner.Source().BeginTurn(round) }

// Successor gives a session on the same source with nothing open, for when a stuck script still holds this one.
func (s *Session) Successor() *Session { return &Session{inner: s.inner.Successor()} }

// Close closes the device. The session can be used again.
func (s *Session) Close() { s.inner.Close() }

// Release gives back what would outlive the process. Unlike Close, it is safe while a script still runs.
func (s *Session) Release() {
	s.inner.Source().Release()
	s.inner.ReleaseLocks()
}

// IbsimName gives the name under which ibsim's sockets are found.
func IbsimName() string { return source.IbsimName() }

// SystemPath gives the path of a file under /etc, or under IBTALLY_ETC if that is set.
func SystemPath(relative string) string { return sitefile.SystemPath(relative) }

// Counters describes every counter that ibtally knows by name.
var Counters = samples.Counters
