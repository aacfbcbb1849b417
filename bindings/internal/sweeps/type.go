package sweeps

import (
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

const sweepHost = "local sweep = rdma.sweep(assert(rdma.links()))\n"

func (b binding) sweepType() *engine.Type {
	return &engine.Type{
		Name: "Sweep",
		Summary: "One sample for each of many ports, and rows for the sets that belong to a node, a host's link or the subnet. " +
			"What could not be read has been reported as `unchecked`.",
		Fields: []engine.Field{
			bind.Field("kind", "string", "total, delta or rate",
				func(_ engine.Call, w *Sweep) lua.LValue { return bind.String(w.Kind.String()) }).Of(bind.SampleKinds),
			bind.Field("count", "integer", "the number of ports that were read",
				func(_ engine.Call, w *Sweep) lua.LValue { return bind.Number(w.Count()) }),
			bind.Field("failed", "integer", "the number that were not",
				func(_ engine.Call, w *Sweep) lua.LValue { return bind.Number(len(w.Entries) - w.Count()) }),
			bind.Field("time", "number|nil", "when its last port or row was read", sweepTime),
			bind.Field("seconds", "number", "the longest time that a delta or rate covers", longestSpan),
			bind.Field("moved", "boolean", "some port's LID was not the one that the topology had",
				func(_ engine.Call, w *Sweep) lua.LValue { return lua.LBool(w.Moved) }),
			bind.Field("fabric", "Fabric|nil", "the topology that its ports belong to", sweepFabric),
			bind.Field("links", "HostLink[]", "the hosts' links that it covers, whether or not they have rows", sweepLinks),
			bind.Field("cost", "table|nil", "what it took to read, if it comes from `pma.sweep` with `follow`: the times `started` "+
				"and `finished`, `discovery_seconds` (0 if the topology was kept), `mads`, `timeouts` and `failures`", sweepCost),
		},
		Methods: []engine.Func{b.againMethod(), columnsMethod, {
			Name: "since",
			Summary: "Gives what each port counted after an earlier sweep. Ports are matched by GUID and number, " +
				"whatever their LIDs; one that is in only one sweep is `unchecked`. So is such a row, " +
				"one whose host has restarted, and one that was not read later. A delta's bit error rates are those of its window.",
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
			Results: hitResults,
			Example: sweepAll +
				`for port, counter, value in sweep:over { SymbolErrorCounter = 100 } do print(port, counter, value) end`,
			Run: onSweep(beyond(counter.Above)),
		}, {
			Name:    "under",
			Summary: samples.UnderSummary,
			Params:  samples.OverParams,
			Results: hitResults,
			Example: `local sweep = phy.sweep(fabric.discover():links(), { sets = { "module" } })
for port, _, dbm in sweep:under { rx_power_lane0 = -6 } do print(port, dbm) end`,
			Run: onSweep(beyond(counter.Below)),
		}, eachMethod, shelveMethod, {
			Name:    "rows",
			Summary: "Iterates over the rows that were read. The owner of the subnet's rows is the Fabric.",
			Params:  bind.Params{engine.P("set?", "string", "only this set's").Of(bind.Sets)},
			Results: bind.Params{engine.P("iterator", "function", "gives the owner, a sample, its set, and its part if the set has parts").
				Yielding(loopOwner, loopSample, loopSet, loopPart)},
			Example: sweepHost + `for link, sample, set, part in sweep:rows() do print(link, set, part, #sample:names()) end`,
			Run:     onSweep(eachRow),
		}, {
			Name:    "row_failures",
			Summary: "Iterates over the rows that were not read, or have no delta.",
			Params:  bind.Params{engine.P("set?", "string", "only this set's").Of(bind.Sets)},
			Results: bind.Params{engine.P("iterator", "function", "gives the owner, an Error, the set and the part").
				Yielding(loopOwner, loopError, loopSet, loopPart)},
			Example: sweepHost + `for link, err, set in sweep:row_failures() do print(link, set, err.kind) end`,
			Run:     onSweep(eachRowFailure),
		}, {
			Name:    "report",
			Summary: "Reports what could not be read, of a sweep that was taken with `report = false` or comes from `history.recall`.",
			Params:  bind.Params{engine.P("options?", "table", "", phyOptionalOption)},
			Example: `pma.sweep(fabric.discover():ports(), { report = false }):report()`,
			Run: onSweep(func(c engine.Call, w *Sweep) lua.LValue {
				w.Report(c, c.Options(2))
				return lua.LNil
			}),
		}, {
			Name:    "failures",
			Summary: "Iterates over the ports that were not read.",
			Results: bind.Params{engine.P("iterator", "function", "gives a port and an Error").
				Yielding(loopPort, loopError)},
			Example: sweepAll + `for port, err in sweep:failures() do print(port, err.kind) end`,
			Run:     onSweep(eachFailure),
		}, {
			Name:    "get",
			Summary: "Gives one port's sample, or one row's, if it was read.",
			Params: bind.Params{
				engine.P("owner", "Port|Node|HostLink|Fabric", ""),
				engine.P("set?", "string", "which row, if the owner has several").Of(bind.Sets),
				engine.P("part?", "string", "which of that set's"),
			},
			Results: bind.Params{engine.P("sample", "Sample|nil", "")},
			Example: sweepAll + `print(sweep:get(ports[1]).PortRcvPkts)`,
			Run:     onSweep(get),
		}, {
			Name: "only",
			Summary: "Narrows the sweep to some ports, nodes or hosts' links, in their order. They may come from another discovery. " +
				"With ports stay the rows of their nodes and of the subnet.",
			Params:  bind.Params{engine.P("ports", "Port[]|Node[]|HostLink[]", "")},
			Results: bind.Params{engine.P("sweep", "Sweep", "")},
			Example: sweepAll + `print(sweep:only { ports[1] })`,
			Run:     onSweep(only),
		}, {
			Name: "merge",
			Summary: "Gives the ports and rows of both sweeps. What both have read keeps its later sample, " +
				"and a host that has restarted keeps only its later reading.",
			Params:  bind.Params{engine.P("other", "Sweep", "")},
			Results: bind.Params{engine.P("sweep", "Sweep", "")},
			Example: sweepAll + `print(sweep:only { ports[1] }:merge(pma.sweep { ports[2] }))`,
			Run:     onSweep(merge),
		}, {
			Name:    "having",
			Summary: "Counts the ports and other owners that have a set or a counter. That is 0 if it was not asked for, or the file does not hold it.",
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
	for i := range w.Rows {
		longest = max(longest, w.Rows[i].Sample.Span)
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
	return c.Wrap(b.subtract(c, now, bind.Object[*Sweep](c.Arg(2)), c.Options(3).Get("report") != lua.LFalse))
}

func (b binding) subtract(c engine.Call, now, before *Sweep, report bool) *Sweep {
	samples.NeedKind(c, max(now.Kind, before.Kind), counter.Total)
	entries, err := now.Since(before.Sweep)
	samples.CheckOrder(c, err, b.live())
	deltas := now.with(entries, before)
	deltas.Kind = counter.Delta
	if report {
		deltas.reportFailures(c)
	}
	return deltas
}

func perSecond(c engine.Call, deltas *Sweep) lua.LValue {
	samples.NeedKind(c, deltas.Kind, counter.Delta)
	rates := *deltas
	rates.Kind = counter.Rate
	return c.Wrap(&rates)
}

// iterate yields the port of each entry that is wanted, with what describe makes of it.
func (w *Sweep) iterate(c engine.Call, column string, wanted func(*reading.Entry) bool, describe func(i int) engine.Object) lua.LValue {
	next := 0
	return c.RowIterator([]string{"port", column}, func(c engine.Call) bind.Results {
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

func eachFailure(c engine.Call, w *Sweep) lua.LValue {
	failed := func(e *reading.Entry) bool { return e.Err != nil }
	return w.iterate(c, "error", failed, func(i int) engine.Object { return settled(w.Entries[i].Err) })
}

// settled converts a failure that needs no report.
func settled(err error) *engine.Error {
	return (&engine.Error{Kind: reading.KindOf(err), Message: err.Error()}).Settle()
}

func get(c engine.Call, w *Sweep) lua.LValue {
	if owner, hasRows := engine.As[Owner](c.Arg(2)); hasRows {
		return w.getRow(c, owner)
	}
	i := w.Find(bind.Object[*subnet.Port](c.Arg(2)).Port)
	if i < 0 || w.Entries[i].Err != nil {
		return lua.LNil
	}
	return c.Wrap(w.Sample(i))
}

func only(c engine.Call, w *Sweep) lua.LValue {
	wanted, owners := w.chosen(c, c.Arg(2))
	places := make([]int, 0, len(wanted))
	part := *w
	part.Ports = make([]*subnet.Port, 0, len(wanted))
	for _, port := range wanted {
		if i := w.Find(port.Port); i >= 0 {
			places = append(places, i)
			part.Ports = append(part.Ports, w.Ports[i])
		}
	}
	part.Sweep = w.Only(places, owners)
	return c.Wrap(&part)
}

// chosen reads a list of ports, nodes or hosts' links.
func (w *Sweep) chosen(c engine.Call, list lua.LValue) (ports []*subnet.Port, owners []reading.Owner) {
	for _, item := range engine.Items(list) {
		link, isOwner := engine.As[Owner](item)
		if !isOwner || link.RowOwner().Link == nil {
			break
		}
		owners = append(owners, link.RowOwner())
	}
	if owners != nil {
		return nil, owners
	}
	ports = subnet.PortsToRead(c, list)
	if len(w.Rows) > 0 {
		owners = reading.OwnersAround(subnet.Bare(ports))
	}
	return ports, owners
}

func merge(c engine.Call, w *Sweep) lua.LValue {
	other := bind.Object[*Sweep](c.Arg(2))
	samples.NeedKind(c, other.Kind, w.Kind)
	merged := w.with(w.Merge(other.Sweep), other)
	merged.failuresSaid = w.failuresSaid && other.failuresSaid
	return c.Wrap(merged)
}

func having(c engine.Call, w *Sweep) lua.LValue {
	if info, isCounter := samples.Describe(c.Text(2)); isCounter && collect.FindSet(info.Name) == nil {
		rowHasIt := func(row *reading.Row) bool { return has(&row.Sample, info) }
		return bind.Number(w.countPorts([]counter.Info{info}) + w.countOwners(rowHasIt))
	}
	set := findSet(c, c.Arg(2))
	if set.Of == reading.Ports {
		return bind.Number(w.countPorts(set.Fields()))
	}
	return bind.Number(w.countOwners(func(row *reading.Row) bool { return row.Set == set.Name }))
}

func has(sample *counter.Sample, field counter.Info) bool {
	return sample.State(sample.Layout.Index(field.Name)) != counter.Absent
}

func switchSum(c engine.Call, w *Sweep) lua.LValue {
	sum := w.Sums[bind.Object[*subnet.Node](c.Arg(2)).Node]
	if sum == nil {
		return lua.LNil
	}
	return c.Wrap(&samples.Sample{Sample: sum})
}
