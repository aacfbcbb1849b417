package sweeps

import (
	"slices"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/collect"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/reading"
	lua "github.com/yuin/gopher-lua"
)

const sweepAll = "local ports = fabric.discover():ports()\nlocal sweep = pma.sweep(ports)\n"

func (b binding) sweepType() *engine.Type {
	return &engine.Type{
		Name: "Sweep",
		Summary: "One sample for each of many ports. " +
			"The ports and sets that could not be read have been reported as `unchecked`.",
		Fields: []engine.Field{
			bind.Field("kind", "string", "total, delta or rate",
				func(_ engine.Call, w *Sweep) lua.LValue { return bind.String(w.Kind.String()) }),
			bind.Field("count", "integer", "the number of ports that were read",
				func(_ engine.Call, w *Sweep) lua.LValue { return bind.Number(w.Count()) }),
			bind.Field("failed", "integer", "the number that were not",
				func(_ engine.Call, w *Sweep) lua.LValue { return bind.Number(len(w.Entries) - w.Count()) }),
			bind.Field("time", "number|nil", "when its last port was read", sweepTime),
			bind.Field("seconds", "number", "the longest time that a delta or rate covers", longestSpan),
			bind.Field("moved", "boolean", "some port's LID was not the one that the topology had",
				func(_ engine.Call, w *Sweep) lua.LValue { return lua.LBool(w.Moved) }),
			bind.Field("fabric", "Fabric|nil", "the topology that its ports belong to", sweepFabric),
		},
		Methods: []engine.Func{{
			Name: "since",
			Summary: "Gives what each port counted after an earlier sweep. Ports are matched by GUID and number, " +
				"whatever their LIDs; one that is in only one sweep is `unchecked`.",
			Params: bind.Params{
				engine.P("earlier", "Sweep", ""),
				engine.P("options?", "table", "", engine.P("report?", "boolean",
					"false leaves the ports without a delta to `failures`, as when looking back through a history")),
			},
			Results: bind.Params{engine.P("deltas", "Sweep", "")},
			Example: sweepAll + "clock.sleep(1)\nprint(pma.sweep(ports):since(sweep))",
			Run:     onSweep(b.since),
		}, {
			Name:    "per_second",
			Summary: "Divides each delta by its own measured time.",
			Results: bind.Params{engine.P("rates", "Sweep", "")},
			Example: sweepAll + "clock.sleep(1)\nprint(pma.sweep(ports):since(sweep):per_second())",
			Run:     onSweep(perSecond),
		}, {
			Name:    "over",
			Summary: samples.OverSummary,
			Params:  samples.OverParams,
			Results: bind.Params{engine.P("iterator", "function", "gives the port, the counter, its value and the port's sample")},
			Example: sweepAll +
				`for port, counter, value in sweep:over { SymbolErrorCounter = 100 } do print(port, counter, value) end`,
			Run: onSweep(over),
		}, {
			Name:    "each",
			Summary: "Iterates over the ports that were read.",
			Params:  bind.Params{engine.P("counters?", "string[]", "only the ports where one of these is above 0, or in doubt")},
			Results: bind.Params{engine.P("iterator", "function", "gives a port and its sample")},
			Example: sweepAll + `for port, sample in sweep:each { "LinkDownedCounter" } do print(port, sample.LinkDownedCounter) end`,
			Run:     onSweep(each),
		}, {
			Name:    "report",
			Summary: "Reports what could not be read, of a sweep that was taken with `report = false` or comes from `history.recall`.",
			Params:  bind.Params{engine.P("options?", "table", "", phyOptionalOption)},
			Example: `pma.sweep(fabric.discover():ports(), { report = false }):report()`,
			Run: onSweep(func(c engine.Call, w *Sweep) lua.LValue {
				w.report(c, c.Options(2))
				return lua.LNil
			}),
		}, {
			Name:    "failures",
			Summary: "Iterates over the ports that were not read.",
			Results: bind.Params{engine.P("iterator", "function", "gives a port and an Error")},
			Example: sweepAll + `for port, err in sweep:failures() do print(port, err.kind) end`,
			Run:     onSweep(eachFailure),
		}, {
			Name:    "get",
			Summary: "Gives one port's sample, if it was read.",
			Params:  bind.Params{engine.P("port", "Port", "")},
			Results: bind.Params{engine.P("sample", "Sample|nil", "")},
			Example: sweepAll + `print(sweep:get(ports[1]).PortRcvPkts)`,
			Run:     onSweep(get),
		}, {
			Name:    "only",
			Summary: "Narrows the sweep to some ports or nodes, in their order. They may come from another discovery.",
			Params:  bind.Params{engine.P("ports", "Port[]|Node[]", "")},
			Results: bind.Params{engine.P("sweep", "Sweep", "")},
			Example: sweepAll + `print(sweep:only { ports[1] })`,
			Run:     onSweep(only),
		}, {
			Name:    "merge",
			Summary: "Gives the ports of both sweeps. A port that both have read keeps its later sample.",
			Params:  bind.Params{engine.P("other", "Sweep", "")},
			Results: bind.Params{engine.P("sweep", "Sweep", "")},
			Example: sweepAll + `print(sweep:only { ports[1] }:merge(pma.sweep { ports[2] }))`,
			Run:     onSweep(merge),
		}, {
			Name:    "having",
			Summary: "Counts the ports that have a set or a counter. That is 0 if it was not asked for, or the file does not hold it.",
			Params:  bind.Params{engine.P("set", "string|Attribute", "")},
			Results: bind.Params{engine.P("ports", "integer", "")},
			Example: `print(pma.sweep("all", { sets = { "fec" } }):having("fec"))`,
			Run:     onSweep(having),
		}, {
			Name:    "switch_sum",
			Summary: "Gives a switch's own sum over all its ports, if the sweep asked for `sums` and the switch has one.",
			Params:  bind.Params{engine.P("node", "Node", "")},
			Results: bind.Params{engine.P("sample", "Sample|nil", "")},
			Example: "local leaf = fabric.locate(\"leaf01\").node\nprint(pma.sweep({ leaf }, { sums = true }):switch_sum(leaf))",
			Run:     onSweep(switchSum),
		}},
	}
}

func onSweep(method func(engine.Call, *Sweep) lua.LValue) func(engine.Call) bind.Results {
	return func(c engine.Call) bind.Results { return engine.Return(method(c, bind.Object[*Sweep](c.Arg(1)))) }
}

func sweepTime(_ engine.Call, w *Sweep) lua.LValue {
	last := w.Time()
	if last.IsZero() {
		return lua.LNil
	}
	return bind.Time(last)
}

func longestSpan(_ engine.Call, w *Sweep) lua.LValue {
	var longest time.Duration
	for i := range w.Entries {
		longest = max(longest, w.Entries[i].Sample.Span)
	}
	return bind.Number(longest.Seconds())
}

func sweepFabric(c engine.Call, w *Sweep) lua.LValue {
	if w.fabric == nil {
		return lua.LNil
	}
	return c.Wrap(w.fabric)
}

func (b binding) since(c engine.Call, now *Sweep) lua.LValue {
	before := bind.Object[*Sweep](c.Arg(2))
	samples.NeedKind(c, max(now.Kind, before.Kind), counter.Total)
	entries, err := now.Since(before.Sweep)
	samples.CheckOrder(c, err, b.live())
	deltas := now.with(entries, before)
	deltas.Kind = counter.Delta
	if c.Options(3).Get("report") != lua.LFalse {
		deltas.reportFailures(c)
	}
	return c.Wrap(deltas)
}

func perSecond(c engine.Call, deltas *Sweep) lua.LValue {
	samples.NeedKind(c, deltas.Kind, counter.Delta)
	rates := *deltas
	rates.Kind = counter.Rate
	return c.Wrap(&rates)
}

func over(c engine.Call, w *Sweep) lua.LValue {
	thresholds := samples.ReadThresholds(c, c.Options(2).LTable, c.Options(3))
	for _, t := range thresholds {
		w.needAsked(c, t.Name)
	}

	// All is decided now, so that a loop that ends early cannot hide an unchecked port.
	type hit struct{ entry, field int32 }
	var hits []hit
	placed := forEachLayout(thresholds.For)
	for i := range w.Entries {
		if w.Entries[i].Err != nil {
			continue
		}
		sample := w.Sample(i)
		list := placed.get(sample.Layout)
		for j := range list {
			if sample.Exceeds(c, &list[j]) {
				hits = append(hits, hit{int32(i), int32(list[j].Index)})
			}
		}
	}

	return c.Iterator(func(c engine.Call) bind.Results {
		if len(hits) == 0 {
			return nil
		}
		entry, field := int(hits[0].entry), int(hits[0].field)
		hits = hits[1:]
		sample := w.Sample(entry)
		name := bind.String(sample.Layout.Fields[field].Name)
		return engine.Return(c.Wrap(w.Ports[entry]), name, bind.Number(sample.Float(field)), c.Wrap(sample))
	})
}

// iterate yields the port of each entry that is wanted, with what describe makes of it.
func (w *Sweep) iterate(c engine.Call, wanted func(*reading.Entry) bool, describe func(i int) engine.Object) lua.LValue {
	next := 0
	return c.Iterator(func(c engine.Call) bind.Results {
		for next < len(w.Entries) {
			i := next
			next++
			if wanted(&w.Entries[i]) {
				return engine.Return(c.Wrap(w.Ports[i]), c.Wrap(describe(i)))
			}
		}
		return nil
	})
}

func each(c engine.Call, w *Sweep) lua.LValue {
	names := engine.Strings(c.Arg(2))
	for _, name := range names {
		w.needAsked(c, name)
	}
	places := forEachLayout(func(layout *counter.Layout) (places []int) {
		for _, name := range names {
			if i := layout.Index(name); i >= 0 {
				places = append(places, i)
			}
		}
		return places
	})
	wanted := func(e *reading.Entry) bool {
		if e.Err != nil || names == nil {
			return e.Err == nil
		}
		notable := func(i int) bool { return e.Sample.Values[i] != 0 || e.Sample.State(i).Doubtful() }
		return slices.ContainsFunc(places.get(e.Sample.Layout), notable)
	}
	return w.iterate(c, wanted, func(i int) engine.Object { return w.Sample(i) })
}

func eachFailure(c engine.Call, w *Sweep) lua.LValue {
	failed := func(e *reading.Entry) bool { return e.Err != nil }
	return w.iterate(c, failed, func(i int) engine.Object {
		err := w.Entries[i].Err
		return (&engine.Error{Kind: reading.KindOf(err), Message: err.Error()}).Settle()
	})
}

func get(c engine.Call, w *Sweep) lua.LValue {
	i := w.Find(bind.Object[*subnet.Port](c.Arg(2)).Port)
	if i < 0 || w.Entries[i].Err != nil {
		return lua.LNil
	}
	return c.Wrap(w.Sample(i))
}

func only(c engine.Call, w *Sweep) lua.LValue {
	wanted := subnet.PortList(c.Arg(2))
	places := make([]int, 0, len(wanted))
	part := *w
	part.Ports = make([]*subnet.Port, 0, len(wanted))
	for _, port := range wanted {
		if i := w.Find(port.Port); i >= 0 {
			places = append(places, i)
			part.Ports = append(part.Ports, w.Ports[i])
		}
	}
	part.Sweep = w.Only(places)
	return c.Wrap(&part)
}

func merge(c engine.Call, w *Sweep) lua.LValue {
	other := bind.Object[*Sweep](c.Arg(2))
	samples.NeedKind(c, other.Kind, w.Kind)
	merged := w.with(w.Merge(other.Sweep), other)
	merged.failuresSaid = w.failuresSaid && other.failuresSaid
	return c.Wrap(merged)
}

func having(c engine.Call, w *Sweep) lua.LValue {
	var fields []counter.Info
	if info, isCounter := samples.Describe(c.Text(2)); isCounter && collect.FindSet(info.Name) == nil {
		fields = append(fields, info)
	} else {
		fields = findSet(c, c.Arg(2)).Fields()
	}
	ports := 0
	for i := range w.Entries {
		e := &w.Entries[i]
		has := func(f counter.Info) bool { return e.Sample.State(e.Sample.Layout.Index(f.Name)) != counter.Absent }
		if e.Err == nil && slices.ContainsFunc(fields, has) {
			ports++
		}
	}
	return bind.Number(ports)
}

func switchSum(c engine.Call, w *Sweep) lua.LValue {
	sum := w.Sums[bind.Object[*subnet.Node](c.Arg(2)).Node]
	if sum == nil {
		return lua.LNil
	}
	return c.Wrap(&samples.Sample{Sample: sum})
}
