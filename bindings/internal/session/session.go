// Package session holds what the Lua modules share: the source that the user chose, and the host that goes with it.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/host"
	"github.com/ibtally/ibtally/hw/sim"
	"github.com/ibtally/ibtally/hw/sitefile"
	"github.com/ibtally/ibtally/hw/source"
)

// Config sets up a Session.
type Config struct {
	source.Config        // its Kind, Sim and Clock follow from the rest
	Name          string // hardware (the default), demo, ibsim or a file
	Label         string // what the site calls this fabric
	Clock         engine.Clock
	Bundled       fs.FS // holds the demo scenario
	Stderr        io.Writer
	// MaxTime and MaxMemory limit a scenario while it loads.
	MaxTime   time.Duration
	MaxMemory uint64
}

// Session is one source of counters. It outlives the scripts that use it, one at a time.
type Session struct {
	config   Config
	source   source.Source
	sim      *sim.Sim // nil unless the source runs in this process
	files    []string // that the source was loaded from
	warnings []string
	host     *host.Host // made on first use
	names    nameMap

	scenarioDir string              // what a scenario's relative paths start from
	held        map[string]*os.File // locks, by what they guard
	testing     bool
	current     *Case // of a test; its successors share it
}

// New makes a session on the host's hardware, with nothing open.
func New() *Session {
	s := &Session{config: Config{Name: string(source.Hardware), Clock: engine.RealClock{}}}
	s.useLive(source.Hardware, nil)
	return s
}

func (s *Session) sourceConfig() source.Config {
	config := s.config.Config
	config.Clock = s.config.Clock
	config.Elsewhere = s.config.Name == demoName
	config.NoSiteAccess = s.testing
	return config
}

// use replaces the source, and with it the host.
func (s *Session) use(next source.Source, simulator *sim.Sim) {
	if s.source != nil {
		s.Close()
	}
	s.source, s.sim = next, simulator
}

func (s *Session) useLive(kind source.Kind, simulator *sim.Sim) {
	config := s.sourceConfig()
	config.Kind, config.Sim = kind, simulator
	s.use(source.NewLive(config), simulator)
}

// Configure chooses the source, and loads it if it is a file. Devices open on first use.
func (s *Session) Configure(ctx context.Context, config Config) error {
	config.Clock = cmp.Or[engine.Clock](config.Clock, engine.RealClock{})
	config.Name = cmp.Or(config.Name, string(source.Hardware))
	s.config, s.files, s.warnings = config, nil, nil
	if config.Sysfs != "" && !isFolder(config.Sysfs) {
		return fmt.Errorf("--sysfs: %s is not a folder: name the one that stands for /sys", config.Sysfs)
	}
	if kind := source.Kind(config.Name); kind == source.Hardware || kind == source.Ibsim {
		s.useLive(kind, nil)
		return nil
	}

	content, err := s.open(config.Name)
	if err != nil {
		return err
	}
	s.files = []string{content.Path}
	if content.Kind == source.Scenario {
		return s.startScenario(ctx, content.Scenario)
	}
	s.use(source.FromFile(content, s.sourceConfig()))
	s.warnings = content.Warnings
	return nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (s *Session) open(name string) (*source.Content, error) {
	if name == demoName && s.config.Bundled != nil {
		text, err := fs.ReadFile(s.config.Bundled, demoFile)
		return &source.Content{Kind: source.Scenario, Scenario: text}, err
	}
	content, err := source.Open(name)
	if _, unreadable := os.Stat(name); err != nil && unreadable != nil {
		return nil, fmt.Errorf("--fabric is hardware, demo, ibsim or a file: %w", err)
	}
	return content, err
}

// Source gives the source of topologies and readings.
func (s *Session) Source() source.Source { return s.source }

// Conclude follows each use of the source: it passes the source's notices on, and stops the script if it has failed.
func (s *Session) Conclude(c engine.Call, err error) {
	for _, notice := range s.source.TakeNotices() {
		c.Warn(notice)
	}
	if _, inFile := errors.AsType[*sitefile.Error](err); inFile {
		c.Reject(err)
	}
	c.Abandon(err)
}

// Sim gives the simulator, if the source runs in this process.
func (s *Session) Sim() *sim.Sim { return s.sim }

// Name names the source as the user gave it.
func (s *Session) Name() string { return s.config.Name }

// Label is what the site calls the fabric, or "".
func (s *Session) Label() string { return s.config.Label }

// ChosenPort is the local port that the user has named. Either part may be zero.
func (s *Session) ChosenPort() (device string, port int) {
	return s.config.Access.Device, s.config.Access.Port
}

// Clock gives the clock that the source runs on.
func (s *Session) Clock() engine.Clock { return s.config.Clock }

// Shard gives the share of the fabric that its lists are narrowed to.
func (s *Session) Shard() fabric.Shard { return s.config.Shard }

// Files gives the paths that the source was loaded from.
func (s *Session) Files() []string { return s.files }

// Warnings says what is missing from the source's file, or odd about it.
func (s *Session) Warnings() []string { return s.warnings }

func (s *Session) kind() source.Kind { return s.source.Traits().Kind }

// Notice says that the source is not hardware, or is "".
func (s *Session) Notice() string {
	switch s.kind() {
	case source.Hardware:
		return ""
	case source.Ibsim:
		return "reading the ibsim simulator, not hardware"
	case source.Scenario:
		return fmt.Sprintf("reading the simulated fabric %s, not hardware", s.Name())
	}
	return fmt.Sprintf("reading the saved %s %s, not hardware", s.kind(), s.Name())
}

// Host gives the local host that goes with the source.
func (s *Session) Host() *host.Host {
	if s.host != nil {
		return s.host
	}
	config := host.Config{
		Source:   s.Name(),
		Hardware: s.kind() == source.Hardware,
		Sysfs:    s.config.Sysfs,
		Now:      s.config.Clock.Now,
	}
	if s.kind() == source.Scenario {
		config.Sim = s.sim
	}
	if s.testing && s.sim == nil {
		config.Sysfs = "" // outside test.case there is no host
	}
	s.host = host.New(config)
	return s.host
}

// Close closes the devices. The session can be used again.
func (s *Session) Close() {
	s.source.Close()
	s.ReleaseLocks()
	if s.host != nil {
		s.host.Close()
		s.host = nil
	}
}

// Successor gives a session on the same source with nothing open, as a new process would have.
func (s *Session) Successor() *Session {
	return &Session{config: s.config, source: s.source.Successor(), sim: s.sim, testing: s.testing, current: s.current}
}

// Hold keeps a lock until the session is closed. It calls open only if the session does not hold it yet.
func (s *Session) Hold(name string, open func() (*os.File, error)) error {
	if s.held[name] != nil {
		return nil
	}
	f, err := open()
	if err != nil {
		return err
	}
	if s.held == nil {
		s.held = map[string]*os.File{}
	}
	s.held[name] = f
	return nil
}

// ReleaseLocks gives up all that Hold keeps.
func (s *Session) ReleaseLocks() {
	for _, f := range s.held {
		f.Close()
	}
	s.held = nil
}
