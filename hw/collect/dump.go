package collect

import (
	"context"

	"github.com/ibtally/ibtally/hw/reading"
)

func init() { register(func() Collector { return dumpCollector{} }) }

// dumpCollector declares the sets that only an ibdiagnet dump has, so that a check can ask any source for them.
type dumpCollector struct{}

func (dumpCollector) Sets() []*reading.Set {
	return []*reading.Set{reading.DumpErrors}
}

// Collect leaves them absent. A dump's rows are made when its file is read.
func (dumpCollector) Collect(context.Context, Job) error { return nil }
