package sweeps

import (
	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/columns"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

var columnsMethod = engine.Func{
	Name: "columns",
	Summary: "Packs some counters of many ports for a page. A value is null if the sweep does not have it, and " +
		"`{state, least}` if it is in doubt. The column `seconds` has the time that each sample covers: " +
		"0 for a total, and null for a port that was not read.",
	Params:  bind.Params{engine.P("ports", "Port[]", ""), engine.P("counters", "string[]", "")},
	Results: bind.Params{engine.P("columns", "Columns", "")},
	Example: sweepAll + `print(sweep:columns(ports, { "LinkDownedCounter" }))`,
	Run:     onSweep(packColumns),
}

func packColumns(c engine.Call, w *Sweep) lua.LValue {
	names := engine.Strings(c.Arg(3))
	counters := make([]*columns.Column, len(names))
	for i, name := range names {
		if _, known := samples.Describe(name); !known {
			w.needAsked(c, name)
		}
		counters[i] = &columns.Column{Name: name}
	}
	places := forEachLayout(func(layout *counter.Layout) []int {
		found := make([]int, len(names))
		for i, name := range names {
			found[i] = layout.Index(name)
		}
		return found
	})

	seconds := &columns.Column{Name: "seconds"}
	for _, port := range subnet.EachPort(c.Options(2)) {
		entry := w.Find(port.Port)
		if entry < 0 || w.Entries[entry].Err != nil {
			seconds.Add(columns.Cell{})
			for _, column := range counters {
				column.Add(columns.Cell{})
			}
			continue
		}
		sample := w.Entries[entry].Sample
		if w.Kind == counter.Rate {
			sample = sample.PerSecond()
		}
		seconds.Add(columns.Measure(sample.Span.Seconds()))
		for i, place := range places.get(sample.Layout) {
			counters[i].Add(cellOf(&sample, place))
		}
	}
	return c.Wrap(columns.Join(append(counters, seconds)))
}

func cellOf(sample *counter.Sample, i int) columns.Cell {
	state := sample.State(i)
	if state == counter.Absent {
		return columns.Cell{}
	}
	switch field := &sample.Layout.Fields[i]; {
	case field.Text:
		return columns.Text(sample.Text(i))
	case state != counter.OK && field.Plain() && sample.Kind != counter.Rate:
		return columns.Count(uint64(sample.Float(i))).InDoubt(state.String())
	case state != counter.OK:
		return columns.Measure(sample.Float(i)).InDoubt(state.String())
	case field.Plain() && sample.Kind != counter.Rate:
		return columns.Count(sample.Values[i])
	default:
		return columns.Measure(sample.Float(i))
	}
}
