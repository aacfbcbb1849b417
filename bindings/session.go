package bindings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/host"
	"github.com/ibtally/ibtally/hw/ibsim"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/pma"
	"github.com/ibtally/ibtally/hw/sa"
	"github.com/ibtally/ibtally/hw/sim"
	"github.com/ibtally/ibtally/hw/sitefile"
	"github.com/ibtally/ibtally/hw/snapshot"
	"github.com/ibtally/ibtally/hw/sysfs"
	"github.com/ibtally/ibtally/hw/topofile"
	"github.com/ibtally/ibtally/hw/umad"
)

// The kinds of source.
const (
	sourceHardware = "hardware"
	sourceIbsim    = "ibsim"
	sourceScenario = "scenario"
	sourceTopology = "topology"
	sourceSnapshot = "snapshot"
)

// Access says how to reach the fabric. Zero fields take their defaults.
type Access struct {
	Device      string
	Port        int
	MAD         mad.Config
	Level       *uint8 // a fixed service level, instead of the SA's
	SALID       uint16
	NoFDR10     bool
	NodeNameMap string
}

// Config sets up a Session.
type Config struct {
	Fabric  string // hardware (the default), demo, ibsim or a file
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

// Session is one source of counters. It outlives the scripts that use it, one at a time.
type Session struct {
	config Config
	kind   string
	sim    *sim.Sim
	access Access

	client    *mad.Client
	simulator atomic.Pointer[ibsim.Client]
	sa        *sa.Client
	reader    *pma.Reader
	names     map[uint64]string
	earlier   mad.Stats // of the clients that have been closed
	kept      keptFabric
	host      *host.Host

	scenarioDir string // what a scenario's relative paths start from
	tests       *testRun
}

// NewSession makes a session on the host's hardware, with nothing open.
func NewSession() *Session {
	return &Session{kind: sourceHardware, config: Config{Clock: engine.RealClock{}}}
}

// Configure chooses the source, and loads it if it is a file. Devices open on first use.
func (s *Session) Configure(ctx context.Context, config Config) error {
	config.Clock, config.Fabric = cmp.Or[engine.Clock](config.Clock, engine.RealClock{}), cmp.Or(config.Fabric, sourceHardware)
	s.closeHost()
	s.config, s.access, s.kind = config, config.Access, config.Fabric
	if info, err := os.Stat(config.Sysfs); config.Sysfs != "" && (err != nil || !info.IsDir()) {
		return fmt.Errorf("--sysfs: %s is not a folder: name the one that stands for /sys", config.Sysfs)
	}
	if s.kind == sourceHardware || s.kind == sourceIbsim {
		return nil
	}
	data, err := s.readSource(config.Fabric)
	if err != nil {
		return fmt.Errorf("--fabric is hardware, demo, ibsim or a file: %w", err)
	}
	switch {
	case isScenario(config.Fabric, data):
		s.kind, s.sim = sourceScenario, sim.New(config.Clock)
		if err = s.runScenario(ctx, config.Fabric, data); err == nil {
			_, err = s.sim.Connect()
			s.sim.Advance()
			s.sim.Begin()
		}
	case snapshot.Is(data):
		var saved *snapshot.Snapshot
		if saved, err = snapshot.Parse(config.Fabric, data); err == nil {
			s.kind, s.sim = sourceSnapshot, sim.FromReading(config.Clock, saved.Fabric, saved.Sweep)
		}
	default:
		var saved *fabric.Fabric
		if saved, err = topofile.Parse(config.Fabric, data); err == nil {
			s.kind, s.sim = sourceTopology, sim.FromTopology(config.Clock, saved)
		}
	}
	return err
}

func (s *Session) readSource(name string) ([]byte, error) {
	if name == "demo" && s.config.Bundled != nil {
		return fs.ReadFile(s.config.Bundled, "scenarios/demo.lua")
	}
	return sitefile.Read(name)
}

var callsSim = regexp.MustCompile(`(?m)^\s*(local \w+ = )?sim\.\w+`)

func isScenario(name string, data []byte) bool {
	return strings.HasSuffix(strings.ToLower(name), ".lua") || callsSim.Match(data[:min(len(data), 4096)])
}

// Source names the source as the user gave it.
func (s *Session) Source() string { return cmp.Or(s.config.Fabric, sourceHardware) }

// Notice says that the source is not hardware, or is "".
func (s *Session) Notice() string {
	switch s.kind {
	case sourceHardware:
		return ""
	case sourceIbsim:
		return "reading the ibsim simulator, not hardware"
	case sourceScenario:
		return "reading the simulated fabric " + s.Source() + ", not hardware"
	}
	return "reading the saved " + s.kind + " " + s.Source() + ", not hardware"
}

// Simulated reports whether the source runs in this process, on the session's clock.
func (s *Session) Simulated() bool { return s.sim != nil }

// Attach serves one ibsim client from a simulated source.
func (s *Session) Attach(node string) (ibsim.Attachment, error) { return s.sim.Attach(node) }

// IbsimName gives the name under which ibsim's sockets are found.
func IbsimName() string { return cmp.Or(os.Getenv("IBSIM_SOCKNAME"), "sim") }

// SystemPath gives the path of a file under /etc, or under IBTALLY_ETC if that is set.
func SystemPath(relative string) string {
	return sitefile.SystemPath(relative)
}

func (s *Session) sysfs() sysfs.Tree { return sysfs.Tree{FS: os.DirFS(cmp.Or(s.config.Sysfs, "/sys"))} }

func (s *Session) openTransport() (mad.Transport, error) {
	if s.kind == sourceHardware {
		return umad.Open(s.sysfs(), umad.Options{Device: s.access.Device, Port: s.access.Port})
	}
	var transport mad.Transport
	var err error
	if s.sim != nil {
		transport, err = s.sim.Connect()
	} else if s.kind != sourceIbsim {
		err = errors.New("there is no fabric outside test.case")
	} else {
		var client *ibsim.Client
		client, err = ibsim.Dial(IbsimName(), os.Getenv("SIM_HOST"))
		s.simulator.Store(client)
		transport = client
	}
	if err != nil {
		return nil, err
	}
	local := transport.Local()
	if device, port := s.access.Device, s.access.Port; device != "" && device != local.Device && device != "ibsim0" || port != 0 && port != max(int(local.Number), 1) {
		transport.Close()
		return nil, fmt.Errorf("no local port matches the device and port asked for: the simulator has %s/%d", local.Device, max(local.Number, 1))
	}
	return transport, nil
}

// mads gives the client, opening the device if need be.
func (s *Session) mads(c call) *mad.Client {
	if s.client == nil {
		transport, err := s.openTransport()
		c.Abandon(err)
		s.client = mad.NewClient(transport, s.config.Clock, s.access.MAD)
		s.reader = pma.NewReader(s.client, nil)
		s.forgetRoutes()
	}
	return s.client
}

// forgetRoutes makes the next sweep ask the SA afresh.
func (s *Session) forgetRoutes() {
	s.sa = sa.New(s.client, s.access.SALID)
	if s.reader.Levels = s.sa; s.access.Level != nil {
		s.reader.Levels = pma.FixedLevel(*s.access.Level)
	}
}

func (s *Session) pma(c call) *pma.Reader {
	s.mads(c)
	return s.reader
}

// survive stops the script if the transport has failed, and closes it so that the next use opens it again.
func (s *Session) survive(c call, err error) {
	if err != nil && c.Context().Err() == nil {
		s.Close()
	}
	c.Abandon(err)
}

// stats counts the MADs of the whole session.
func (s *Session) stats() mad.Stats {
	total := s.earlier
	if s.client != nil {
		now := s.client.Stats()
		total = mad.Stats{Sent: total.Sent + now.Sent, Sets: total.Sets + now.Sets, Timeouts: total.Timeouts + now.Timeouts, Busy: total.Busy + now.Busy,
			Redirects: total.Redirects + now.Redirects, Dropped: total.Dropped + now.Dropped, Failed: total.Failed + now.Failed}
	}
	return total
}

// Close closes the device. The session can be used again.
func (s *Session) Close() {
	s.closeHost()
	if s.client != nil {
		s.earlier = s.stats()
		s.simulator.Store(nil)
		s.client.Close()
		s.client, s.kept = nil, keptFabric{}
	}
}

// Release gives back what would outlive the process. Unlike Close, it is safe while a script still runs.
func (s *Session) Release() {
	if client := s.simulator.Load(); client != nil {
		_ = client.Release() // the process is ending
	}
}

// nameMap reads the node name map once.
func (s *Session) nameMap(c call) map[uint64]string {
	if s.names != nil {
		return s.names
	}
	path := cmp.Or(s.access.NodeNameMap, SystemPath("rdma/ib-node-name-map"))
	if _, err := os.Stat(path); s.access.NodeNameMap == "" && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	data, err := sitefile.Read(path)
	c.Reject(err)
	names, warnings, err := sitefile.ParseNameMap(path, data)
	c.Reject(err)
	const shown = 10
	for _, warning := range warnings[:min(len(warnings), shown)] {
		c.Warn(warning.Error())
	}
	if len(warnings) > shown {
		c.Warn(fmt.Sprintf("%s: %d more lines skipped", path, len(warnings)-shown))
	}
	s.names = names
	return names
}
