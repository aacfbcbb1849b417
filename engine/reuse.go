package engine

import (
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

// keptSeries is what some work has reported, for as long as its version stays the same.
type keptSeries struct {
	version string
	series  *record.Metrics
}

// ReuseSeries runs work that reports metrics. Under a server, it repeats those of an earlier round instead, if that had
// the same name and version, and could check everything.
func (c Call) ReuseSeries(name, version string, work lua.LValue) {
	run := func() {
		if _, err := c.Protect(work); err != nil {
			c.RaiseAgain(err)
		}
	}
	if c.options.Round == 0 || c.out.metrics == nil || c.recording != nil {
		run()
		return
	}
	if kept, isKept := c.keptSeries[name]; isKept && kept.version == version {
		c.out.metrics.Include(kept.series)
		return
	}

	delete(c.keptSeries, name)
	series, doubts := &record.Metrics{Common: c.options.Labels}, c.out.metrics.Doubts()
	c.recording = series
	defer func() { c.recording = nil }()
	run()
	series.Seal()
	c.out.metrics.Include(series)
	if c.out.metrics.Doubts() > doubts {
		return
	}
	if c.keptSeries == nil {
		c.keptSeries = map[string]keptSeries{}
	}
	c.keptSeries[name] = keptSeries{version, series}
}
