package collect

import (
	"context"
	"slices"

	"github.com/ibtally/ibtally/hw/internal/collect/nvidia"
	"github.com/ibtally/ibtally/hw/reading"
)

func init() { register(func() Collector { return new(nvidiaCollector) }) }

// nvidiaCollector reads the physical layer of NVIDIA's switches and adapters, and the switches' hardware.
type nvidiaCollector struct{ reader nvidia.Reader }

func (*nvidiaCollector) Sets() []*reading.Set {
	return slices.Concat(nvidia.PHYSets, nvidia.HardwareSets)
}

func (c *nvidiaCollector) Collect(ctx context.Context, job Job) error {
	if job.NoRegisters {
		return nil
	}
	if err := c.reader.ReadKeys(job.VSKeys, job.Hardware, job.Client.Now()); err != nil {
		return err
	}
	return c.reader.Fill(ctx, job.Client, job.PMA.Levels, job.Sweep, job.Sets, job.Options)
}
