package collect

import (
	"context"

	"github.com/ibtally/ibtally/hw/reading"
)

// pmaCollector reads the standard counters, and any other attribute.
type pmaCollector struct{}

func (pmaCollector) Sets() []*reading.Set { return reading.StandardSets }

func (pmaCollector) Collect(ctx context.Context, job Job) error {
	return job.PMA.Fill(ctx, job.Sweep, job.Options)
}
