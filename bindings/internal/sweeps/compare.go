package sweeps

import (
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/collect"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/reading"
	lua "github.com/yuin/gopher-lua"
)

var hitResults = bind.Params{engine.P("iterator", "function",
	"gives the port, the counter, its value and the port's sample; for a row its owner comes first, and its set and part last").
	Yielding(loopOwner, samples.LoopCounter, samples.LoopValue, loopSample, loopSet, loopPart)}

// hit is a value that is beyond its threshold, in an entry or a row.
type hit struct {
	place, field int32
	isRow        bool
}

// comparison is what comparing a sweep with some thresholds has found.
type comparison struct {
	hits   []hit
	judged bool // some port or row has one of the counters
}

func (found *comparison) add(c engine.Call, sample *samples.Sample, t *samples.Threshold, place int, isRow bool) {
	found.judged = found.judged || sample.State(t.Index) != counter.Absent
	if sample.IsBeyond(c, t) {
		found.hits = append(found.hits, hit{int32(place), int32(t.Index), isRow})
	}
}

// beyond makes the method over, or under.
func beyond(side counter.Side) func(engine.Call, *Sweep) lua.LValue {
	return func(c engine.Call, w *Sweep) lua.LValue {
		thresholds := samples.ReadThresholds(c, side, c.Options(2).LTable, c.Options(3))
		for _, t := range thresholds {
			w.needAsked(c, t.Name)
		}

		// All is decided now, so that a loop that ends early cannot hide an unchecked port.
		var found comparison
		w.comparePorts(c, thresholds, &found)
		w.compareRows(c, thresholds, &found)
		if !found.judged && !w.hasOnlyReportedFailures() {
			thresholds.ReportUnjudged(c, len(w.Entries)+len(w.Rows))
		}

		columns := []string{"port", "counter", "value"}
		if slices.ContainsFunc(found.hits, func(h hit) bool { return h.isRow }) {
			columns = []string{"owner", "counter", "value", "", "set", "part"}
		}
		return c.RowIterator(columns, func(c engine.Call) bind.Results {
			if len(found.hits) == 0 {
				return nil
			}
			next := found.hits[0]
			found.hits = found.hits[1:]
			return w.describeHit(c, next)
		})
	}
}

// hasOnlyReportedFailures reports whether nothing could be read, and that has been said.
func (w *Sweep) hasOnlyReportedFailures() bool {
	hasRow := slices.ContainsFunc(w.Rows, func(row reading.Row) bool { return row.Err == nil })
	return w.failuresSaid && len(w.Entries)+len(w.Rows) > 0 && w.Count() == 0 && !hasRow
}

func (w *Sweep) comparePorts(c engine.Call, thresholds samples.Thresholds, found *comparison) {
	isOfRows := func(t samples.Threshold) bool {
		return !w.AskedOfPorts(t.Name) || w.IsStored() && w.AskedOfRows(t.Name)
	}
	placed := forEachLayout(slices.DeleteFunc(slices.Clone(thresholds), isOfRows).For)
	for i := range w.Entries {
		if w.Entries[i].Err != nil {
			continue
		}
		sample := w.Sample(i)
		list := placed.get(sample.Layout)
		for j := range list {
			found.add(c, sample, &list[j], i, false)
		}
	}
}

// compareRows compares each row with the thresholds of the counters that it has, or that its set declares.
func (w *Sweep) compareRows(c engine.Call, thresholds samples.Thresholds, found *comparison) {
	for i := range w.Rows {
		row := &w.Rows[i]
		if row.Err != nil {
			continue
		}
		sample, set := w.RowSample(i), collect.FindSet(row.Set)
		for _, t := range thresholds.For(sample.Layout) {
			if t.Index >= 0 || set != nil && set.Has(t.Name) {
				found.add(c, sample, &t, i, true)
			}
		}
	}
}

func (w *Sweep) describeHit(c engine.Call, h hit) bind.Results {
	place, field := int(h.place), int(h.field)
	describe := func(owner engine.Object, sample *samples.Sample) bind.Results {
		name := bind.String(sample.Layout.Fields[field].Name)
		return engine.Return(c.Wrap(owner), name, bind.Number(sample.Float(field)), c.Wrap(sample))
	}
	if !h.isRow {
		return describe(w.Ports[place], w.Sample(place))
	}
	row := &w.Rows[place]
	return append(describe(w.owners[row.Owner], w.RowSample(place)), bind.String(row.Set), bind.Optional(row.Part))
}
