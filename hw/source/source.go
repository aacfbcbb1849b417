// Package source gives topologies and readings, whether they come from a fabric that answers or from a file.
package source

import (
	"context"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/route"
)

// Kind names a sort of source.
type Kind string

// The kinds of source.
const (
	Hardware Kind = "hardware"
	Ibsim    Kind = "ibsim"
	Scenario Kind = "scenario"
	Topology Kind = "topology"
	Snapshot Kind = "snapshot"
	Dump     Kind = "dump"
)

// Traits say what a source can do, so that nobody need ask which kind it is.
type Traits struct {
	Kind  Kind
	Title string // where the data comes from, as a heading
	// Counters is false if it has a topology alone.
	Counters bool
	// Live means that a later reading shows a later moment.
	Live bool
	// LinkLimits means that it says which widths and speeds each port allows, and not only the active ones.
	LinkLimits bool
	// Simulated means that it is a simulator, or a file saved from one.
	Simulated bool
}

const simulatedTitle = "Simulated, not hardware"

var traits = map[Kind]Traits{
	Hardware: {Kind: Hardware, Title: "Read from hardware", Counters: true, Live: true, LinkLimits: true},
	Ibsim:    {Kind: Ibsim, Title: simulatedTitle, Counters: true, Live: true, LinkLimits: true, Simulated: true},
	Scenario: {Kind: Scenario, Title: simulatedTitle, Counters: true, Live: true, LinkLimits: true, Simulated: true},
	Topology: {Kind: Topology, Title: "From a saved topology"},
	Snapshot: {Kind: Snapshot, Title: "From a snapshot", Counters: true, LinkLimits: true},
	Dump:     {Kind: Dump, Title: "From an ibdiagnet dump", Counters: true, LinkLimits: true},
}

// Discovery says how to find the topology.
type Discovery struct {
	Anew    bool // never give one that has been kept
	Patient bool // try again if there are more problems than last time
}

// Search says how to look for one port.
type Search struct {
	Linked bool // also learn the other ports of its node, and their peers
	// BySA asks the SA before the node, which an M_Key or an SMP firewall may keep silent. It gives no PortInfo.
	BySA  bool
	Names map[uint64]string
}

// Located is the result of looking for one port.
type Located struct {
	Fabric *fabric.Fabric // what was found on the way; may be nil
	Whole  bool           // Fabric is the whole subnet, and not only the port's surroundings
	Port   *fabric.Port
}

// Source is a subnet that can be read. One goroutine uses it at a time.
//
// A result named failure concerns one port or address. A result named err means that the context has ended or the source
// itself has failed; the next call opens it again.
type Source interface {
	Traits() Traits
	// Earlier gives the first of two readings that the source holds, or nil.
	Earlier() *reading.Reading

	Discover(ctx context.Context, how Discovery) (*fabric.Fabric, error)
	// Locate finds one port.
	Locate(ctx context.Context, a fabric.Address, how Search) (found Located, failure, err error)
	// Prepare makes the ports of a saved topology ready to be read.
	Prepare(ctx context.Context, f *fabric.Fabric) error
	Recheck(ctx context.Context, ports []*fabric.Port) (same bool, err error)
	// Verify is as fabric.Verify.
	Verify(ctx context.Context, ports []*fabric.Port, thorough bool) (same bool, err error)

	// Routes gives the routes of one of its topologies, or of a saved one.
	Routes(f *fabric.Fabric) *route.Routes
	// Trace finds the two ends of a route, and the nodes between them.
	Trace(ctx context.Context, from, to fabric.Address, both bool, names map[uint64]string) (found Traced, failure, err error)

	Sweep(ctx context.Context, ports []*fabric.Port, options reading.SweepOptions) (*reading.Sweep, error)
	// Read discovers the fabric and sweeps all its ports, or those of its shard.
	Read(ctx context.Context, options reading.SweepOptions) (*reading.Reading, error)
	// Again reads the ports of an earlier reading once more, or gives nil if their topology no longer holds.
	// Follow says that more readings will follow, so that the questions about it can be spread over them.
	Again(ctx context.Context, earlier *reading.Reading, options reading.SweepOptions, follow bool) (*reading.Sweep, error)
	// Follow is Read for a series of readings: it keeps the topology while that holds.
	Follow(ctx context.Context, options reading.SweepOptions) (Followed, error)
	Query(ctx context.Context, t reading.Target, q reading.Query) (reply reading.Reply, failure, err error)
	Capabilities(ctx context.Context, t reading.Target) (caps attr.Capabilities, failure, err error)

	// WithResets gives the right to clear counters for the length of one call. Outside it, whatever would clear one
	// fails with ErrNoRight.
	WithResets(do func())
	Reset(ctx context.Context, targets []reading.Target, s attr.Selection) (failures []error, err error)

	// Local opens the local port, and describes it.
	Local() (mad.LocalPort, error)
	// Manager asks the SA about the local port, and gives the SA's LID.
	Manager(ctx context.Context) (lid uint16, failure, err error)
	// Records gives the SA's records that match a query, or a failure if that table is not whole.
	Records(ctx context.Context, q attr.RecordQuery) (records [][]byte, failure, err error)
	Stats() mad.Stats
	// TakeNotices gives, once, what the user should know about how the fabric was reached.
	TakeNotices() []string

	Access() Access
	// SetAccess changes how the fabric is reached, apart from what the user has set.
	SetAccess(Access)
	// BeginTurn prepares a server's source for its next script. Rounds count from 1.
	BeginTurn(round int)
	// Successor gives a source of the same fabric with nothing open, for when a stuck script still holds this one.
	Successor() Source
	Close()
	// Release gives back what would outlive the process. Unlike Close, it is safe while another goroutine is at work.
	Release()
}
