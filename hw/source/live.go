package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/collect"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/ibsim"
	"github.com/ibtally/ibtally/hw/internal/collect/pma"
	"github.com/ibtally/ibtally/hw/internal/sa"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/sim"
)

// Config sets up a source.
type Config struct {
	Kind Kind
	// Elsewhere says that the fabric is not the site's, so that the adapter which ibdiag.conf names is not on it.
	Elsewhere bool
	// NoSiteAccess leaves ibdiag.conf unread, as a test does.
	NoSiteAccess bool
	Sim          *sim.Sim // what answers, unless the kind is Hardware or Ibsim
	Sysfs        string   // the folder that stands for /sys
	Clock        mad.Clock
	Access       Access // as the user set it
	// KeepTopology, if set, is how long a server keeps a topology that is not seen to change.
	KeepTopology time.Duration
	Shard        fabric.Shard
}

// Live is a source that answers MADs. It opens the device on first use.
type Live struct {
	config Config
	usual  Access // the site's ibdiag.conf, and over it what the user set
	access Access

	siteErr    error // what is wrong with that file
	siteNotice string

	transport  mad.Transport
	client     *mad.Client
	ibsim      atomic.Pointer[ibsim.Client]
	sa         *sa.Client
	reader     *pma.Reader
	collectors collect.Collectors

	kept          *kept // nil if there is none
	knownProblems int   // of the last discovery
	round, turn   int   // of a server; 0 without one
	wishes        wishes
	silences      mad.Silences

	keysWritten time.Time // when the file of M_Keys was, that the client has
	learntSince time.Time // the age of sa and reader
	silentSince time.Time // zero unless the SA is silent
	notices     []string
	notified    map[string]bool

	mayReset    bool
	closedStats mad.Stats // of the clients that have been closed
}

// NewLive makes a source with nothing open.
func NewLive(config Config) *Live {
	l := &Live{config: config, collectors: collect.New(), notified: map[string]bool{}}
	l.readSiteAccess()
	l.access = l.usual
	return l
}

// Successor gives a source of the same fabric with nothing open.
func (l *Live) Successor() Source { return NewLive(l.config) }

// Traits says what the source can do.
func (l *Live) Traits() Traits { return traits[l.config.Kind] }

// Earlier is nil: a live source gives each reading when it is asked for.
func (*Live) Earlier() *reading.Reading { return nil }

func (l *Live) open() error {
	if l.client != nil {
		return nil
	}
	if l.siteErr != nil {
		return l.siteErr
	}
	l.notify(l.siteNotice)
	transport, err := l.dial()
	if err != nil {
		return err
	}
	if chosen, tells := transport.(interface{ Notice() string }); tells {
		l.notify(chosen.Notice())
	}
	l.transport, l.client = transport, mad.NewClient(transport, l.config.Clock, l.access.MAD)
	l.client.Remember(&l.silences)
	l.keysWritten = time.Time{}
	l.forgetAll()
	return nil
}

// use runs work on the open device. If the transport fails, it is closed, so that the next use opens it again.
func (l *Live) use(ctx context.Context, work func() error) error {
	if err := l.open(); err != nil {
		return err
	}
	if err := l.refreshKeys(); err != nil {
		return err
	}
	l.expire()
	err := work()
	l.noteSilence()
	if err != nil && ctx.Err() == nil {
		l.Close()
	}
	return err
}

// Close closes the device. The source can be used again.
func (l *Live) Close() {
	if l.client == nil {
		return
	}
	l.closedStats = l.Stats()
	l.ibsim.Store(nil)
	l.client.Close()
	l.client, l.kept = nil, nil
}

// Release gives back the slot that ibsim would keep for a client that leaves without a word.
func (l *Live) Release() {
	if client := l.ibsim.Load(); client != nil {
		_ = client.Release() // the process is ending
	}
}

// Stats counts the MADs of the source's whole life.
func (l *Live) Stats() mad.Stats {
	total := l.closedStats
	if l.client == nil {
		return total
	}
	now := l.client.Stats()
	total.Sent += now.Sent
	total.Sets += now.Sets
	total.Timeouts += now.Timeouts
	total.Busy += now.Busy
	total.Redirects += now.Redirects
	total.Dropped += now.Dropped
	total.Failed += now.Failed
	return total
}

// Local opens the local port, and describes it.
func (l *Live) Local() (mad.LocalPort, error) {
	if err := l.open(); err != nil {
		return mad.LocalPort{}, err
	}
	return l.client.Local(), nil
}

// Manager asks the SA about the local port, and gives the SA's LID.
func (l *Live) Manager(ctx context.Context) (lid uint16, failure, err error) {
	err = l.use(ctx, func() (err error) {
		local := l.client.Local()
		lid = cmp.Or(l.access.SALID, local.SMLID)
		l.forgetLevels()
		_, failure, err = l.sa.NodeInfo(ctx, local.LID)
		return err
	})
	if failure != nil {
		failure = fmt.Errorf("the SA at LID %d: %w", lid, failure)
	}
	return lid, failure, err
}

func (l *Live) discovery() fabric.Options { return fabric.Options{NoFDR10: l.access.NoFDR10} }

// Verify reports whether some ports are still as their topology has them.
func (l *Live) Verify(ctx context.Context, ports []*fabric.Port, thorough bool) (same bool, err error) {
	err = l.use(ctx, func() (err error) {
		same, err = fabric.Verify(ctx, l.client, ports, thorough)
		return err
	})
	return same, err
}

// Prepare gives a saved topology directed routes from the local port.
func (l *Live) Prepare(ctx context.Context, f *fabric.Fabric) error {
	return l.use(ctx, func() error { return f.AttachOnce(ctx, l.client) })
}

// Recheck reads some ports' state again, and reports whether their cables still lead to the same place.
func (l *Live) Recheck(ctx context.Context, ports []*fabric.Port) (same bool, err error) {
	err = l.use(ctx, func() (err error) {
		same, err = fabric.Recheck(ctx, l.client, ports)
		return err
	})
	return same, err
}

// ErrNoRight is the answer to a request that would clear counters outside WithResets.
var ErrNoRight = errors.New("this would clear counters, and nobody has allowed that")

// WithResets gives the right to clear counters for the length of one call.
func (l *Live) WithResets(do func()) {
	l.mayReset = true
	defer func() { l.mayReset = false }()
	do()
}

func (l *Live) checkRight(options reading.SweepOptions) error {
	if options.Sets.Clears() != "" && !l.mayReset {
		return ErrNoRight
	}
	return nil
}

// subnet gives the collectors the open device.
func (l *Live) subnet() collect.Subnet {
	simulator := l.ibsim.Load()
	return collect.Subnet{
		Client:      l.client,
		PMA:         l.reader,
		Live:        l.Traits().Live,
		Hardware:    l.config.Kind == Hardware,
		NoRegisters: simulator != nil && !simulator.HasRegisters(),
		SALID:       l.access.SALID,
		VSKeys:      l.access.VSKeys,
	}
}

// Sweep reads some sets of some ports.
func (l *Live) Sweep(ctx context.Context, ports []*fabric.Port, options reading.SweepOptions) (*reading.Sweep, error) {
	sweep, err := l.sweep(ctx, ports, options)
	if err != nil {
		return nil, err
	}
	return sweep, l.observe(ctx, sweep)
}

func (l *Live) sweep(ctx context.Context, ports []*fabric.Port, options reading.SweepOptions) (sweep *reading.Sweep, err error) {
	if err := l.checkRight(options); err != nil {
		return nil, err
	}
	err = l.use(ctx, func() (err error) {
		sweep, err = l.collectors.Sweep(ctx, l.subnet(), ports, options)
		return err
	})
	return sweep, err
}

// Read discovers and sweeps at once, unless the source keeps its topology or reads only a shard of it.
func (l *Live) Read(ctx context.Context, options reading.SweepOptions) (taken *reading.Reading, err error) {
	if l.isServed() || l.config.Shard.Of > 0 {
		return readInTurn(ctx, l, l.config.Shard, options)
	}
	if err := l.checkRight(options); err != nil {
		return nil, err
	}
	err = l.use(ctx, func() (err error) {
		taken, err = l.collectors.Read(ctx, l.subnet(), l.discovery(), options)
		return err
	})
	return taken, err
}

// readInTurn discovers, and then sweeps.
func readInTurn(ctx context.Context, from Source, shard fabric.Shard, options reading.SweepOptions) (*reading.Reading, error) {
	found, err := from.Discover(ctx, Discovery{})
	if err != nil {
		return nil, err
	}
	ports, _ := found.SelectPorts(fabric.Filter{Shard: shard}) // only a filter with hosts can fail
	sweep, err := from.Sweep(ctx, ports, options)
	if err != nil {
		return nil, err
	}
	return &reading.Reading{Time: sweep.Time(), Fabric: found, Sweep: sweep}, nil
}

// Query reads one attribute of one port.
func (l *Live) Query(ctx context.Context, t reading.Target, q reading.Query) (reply reading.Reply, failure, err error) {
	if q.Clears && !l.mayReset {
		return reply, nil, ErrNoRight
	}
	if !l.Traits().Live && q.IsBeyondTopology() {
		const elsewhere = "%s as a reply (pma.read gives it as a set, if it was swept)"
		return reply, reading.NotStored(fmt.Sprintf(elsewhere, q.Attribute.Name)), nil
	}
	err = l.use(ctx, func() (err error) {
		reply, failure, err = l.reader.Query(ctx, t, q)
		return err
	})
	return reply, failure, err
}

// Capabilities says what a port's agent supports.
func (l *Live) Capabilities(ctx context.Context, t reading.Target) (caps attr.Capabilities, failure, err error) {
	err = l.use(ctx, func() (err error) {
		caps, failure, err = l.reader.Capabilities(ctx, t)
		return err
	})
	return caps, failure, err
}

// Reset clears counters. It is the only place that lifts the client's ban on Sets.
func (l *Live) Reset(ctx context.Context, targets []reading.Target, s attr.Selection) (failures []error, err error) {
	if !l.mayReset {
		return nil, ErrNoRight
	}
	err = l.use(ctx, func() (err error) {
		usual := l.client.Config()
		defer l.client.Configure(usual)
		allowing := usual
		allowing.AllowSets = true
		l.client.Configure(allowing)
		failures, err = l.reader.Reset(ctx, targets, s)
		return err
	})
	return failures, err
}
