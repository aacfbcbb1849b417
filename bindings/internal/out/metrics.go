package out

import (
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/bindings/internal/sweeps"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

// export is how one counter of a layout becomes a series.
type export struct {
	place      int
	name, help string
	factor     float64
}

func exportsOf(c engine.Call, names engine.Table, layout *counter.Layout) (exports []export) {
	for key, metric := names.Next(lua.LNil); key != lua.LNil; key, metric = names.Next(key) {
		info, _ := samples.Describe(key.String())
		exports = append(exports, export{samples.IndexOf(c, layout, key.String()), metric.String(), info.Meaning, max(info.Bytes(), 1)})
	}
	return exports
}

func appendSeries(c engine.Call, series []engine.Series, exports []export, sample *samples.Sample) []engine.Series {
	for _, e := range exports {
		switch sample.State(e.place) {
		case counter.OK:
			series = append(series, engine.Series{Name: e.name, Help: e.help, Value: sample.Float(e.place) * e.factor})
		case counter.Failed, counter.Impossible:
			sample.Doubt(c, e.place)
		}
	}
	return series
}

func emitMetrics(c engine.Call) {
	if sweep, isSweep := engine.As[*sweeps.Sweep](c.Arg(2)); isSweep {
		emitSweepMetrics(c, sweep)
		return
	}
	sample := bind.Object[*samples.Sample](c.Arg(2))
	c.EmitSeries(c.Options(3), appendSeries(c, nil, exportsOf(c, c.Options(1), sample.Layout), sample)...)
}

func emitSweepMetrics(c engine.Call, sweep *sweeps.Sweep) {
	shared := c.LabelFields(c.Options(3))
	exports := map[*counter.Layout][]export{}
	var series []engine.Series
	for i := range sweep.Entries {
		if sweep.Entries[i].Err != nil {
			continue
		}
		sample, port := sweep.Sample(i), sweep.Entries[i].Port
		if exports[sample.Layout] == nil {
			exports[sample.Layout] = exportsOf(c, c.Options(1), sample.Layout)
		}
		series = appendSeries(c, series[:0], exports[sample.Layout], sample)
		own := []record.Field{record.Text("guid", bind.GUID(port.GUID)), record.Integer("port", uint64(port.Number))}
		c.EmitLabelled(slices.Concat(own, shared), series...)
	}
}
