package collect

import (
	"context"

	"github.com/ibtally/ibtally/hw/internal/collect/managers"
	"github.com/ibtally/ibtally/hw/reading"
)

func init() { register(func() Collector { return new(managerCollector) }) }

// managerCollector asks the subnet managers for their state, and keeps up to date what they have set in the topology.
type managerCollector struct{ reader managers.Reader }

func (*managerCollector) Sets() []*reading.Set {
	return []*reading.Set{reading.Managers, reading.Settings}
}

func (c *managerCollector) Collect(ctx context.Context, job Job) error {
	return c.reader.Fill(ctx, job.Client, job.Sweep, job.Options.Sets)
}
