// Package collect knows every set, and runs the collectors that fill them. A collector is one file here, which
// registers it. One that takes more code keeps the rest under hw/internal/collect.
package collect

import (
	"context"
	"slices"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/collect/pma"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/rdma"
	"github.com/ibtally/ibtally/hw/reading"
)

// Collector fills some sets of a sweep. It lives as long as its source, so it may remember what is slow to learn.
type Collector interface {
	// Sets declares what it can fill, and gives the same sets each time.
	Sets() []*reading.Set
	// Collect fills the job's sets. What cannot be read is a failure within the sweep, and what a device does not have
	// is left out. An error means that the context has ended or the transport has broken.
	Collect(ctx context.Context, job Job) error
}

// Job is one collector's part of a sweep.
type Job struct {
	Subnet                 // zero in a sweep of the host
	Host    *rdma.Host     // nil in a sweep of the subnet
	Sets    []*reading.Set // those of its own that were asked for; never none
	Sweep   *reading.Sweep
	Options reading.SweepOptions
}

// Subnet is the way to a fabric's nodes.
type Subnet struct {
	Client *mad.Client
	// PMA makes plain queries, and knows the service level to each LID.
	PMA *pma.Reader
	// Live is false for a saved topology, whose nodes answer for their attributes alone.
	Live        bool
	Hardware    bool
	NoRegisters bool   // its nodes are simulated without NVIDIA's class
	SALID       uint16 // the SA's LID, if the user has named one
	VSKeys      string // the file of the keys for vendors' classes, if the user has named one
}

// registered makes each collector. The PMA's runs first, since the others add to its samples and pass over the ports
// that it could not read.
var registered = []func() Collector{func() Collector { return pmaCollector{} }}

// register adds a collector. Its file calls this from init.
func register(create func() Collector) { registered = append(registered, create) }

// Collectors is one of each collector. One goroutine uses it at a time.
type Collectors []Collector

// New makes collectors that remember nothing yet.
func New() Collectors {
	all := make(Collectors, len(registered))
	for i, create := range registered {
		all[i] = create()
	}
	return all
}

// Sweep reads some sets of some ports.
func (all Collectors) Sweep(ctx context.Context, subnet Subnet, ports []*fabric.Port, options reading.SweepOptions) (*reading.Sweep, error) {
	sweep := reading.NewSweep(ports, options.Sets, subnet.Client.Now())
	return sweep, all.run(ctx, Job{Subnet: subnet, Sweep: sweep, Options: options})
}

// Read discovers the fabric and sweeps all its ports. The PMA's part starts while discovery is still under way.
func (all Collectors) Read(ctx context.Context, subnet Subnet, discovery fabric.Options, options reading.SweepOptions) (*reading.Reading, error) {
	found, sweep, err := subnet.PMA.DiscoverAndSweep(ctx, discovery, options)
	if err != nil {
		return nil, err
	}
	afterPMA := all[1:]
	if err := afterPMA.run(ctx, Job{Subnet: subnet, Sweep: sweep, Options: options}); err != nil {
		return nil, err
	}
	return &reading.Reading{Time: sweep.Time(), Fabric: found, Sweep: sweep}, nil
}

// SweepHost fills a sweep of the local host's links.
func (all Collectors) SweepHost(ctx context.Context, stack *rdma.Host, sweep *reading.Sweep, sets *reading.SetList) error {
	return all.run(ctx, Job{Host: stack, Sweep: sweep, Options: reading.SweepOptions{Sets: sets}})
}

// run gives each collector its part of a job.
func (all Collectors) run(ctx context.Context, job Job) error {
	for _, collector := range all {
		job.Sets = setsOf(collector, job)
		if len(job.Sets) == 0 {
			continue
		}
		if err := collector.Collect(ctx, job); err != nil {
			return err
		}
	}
	return nil
}

// setsOf gives those of a job's sets that a collector fills. The PMA's also takes any attribute that a script names.
func setsOf(collector Collector, job Job) (sets []*reading.Set) {
	_, isPMA := collector.(pmaCollector)
	for _, set := range job.Options.Sets.Sets() {
		isQueried := isPMA && set.FromAttributes()
		isOwn := canAnswer(job, set) && slices.Contains(collector.Sets(), set)
		if isQueried || isOwn {
			sets = append(sets, set)
		}
	}
	return sets
}

// canAnswer reports whether a job has the way to a set's owners.
func canAnswer(job Job, set *reading.Set) bool {
	if set.Of == reading.HostLinks {
		return job.Host != nil
	}
	return job.Live
}
