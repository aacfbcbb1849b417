package samples

import (
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

// OverParams are those of `over` and `under`, for a sample and for a sweep.
var OverParams = bind.Params{
	engine.P("thresholds", "table", "counter names and limits; give a limit above 2^53 as a string").ByTerm(),
	engine.P("options?", "table", "",
		engine.P("optional?", "string[]", "counters that some devices are expected to lack, which need no mention")),
}

// Threshold is a limit on one counter.
type Threshold struct {
	Name     string
	Index    int // in the layout that Thresholds.For was given, or -1
	limit    counter.Limit
	side     counter.Side
	optional bool
}

// Thresholds is a list of limits.
type Thresholds []Threshold

// ReadThresholds reads a table of counter names and limits, and the options of `over`.
func ReadThresholds(c engine.Call, side counter.Side, limits *lua.LTable, options engine.Table) (list Thresholds) {
	optional := engine.Strings(options.Get("optional"))
	for key, value := limits.Next(lua.LNil); key != lua.LNil; key, value = limits.Next(key) {
		if key.Type() != lua.LTString {
			c.Raise("thresholds need names, as in { SymbolErrorCounter = 10 }")
		}
		name := key.String()
		limit, err := counter.ParseLimit(value.String())
		if err != nil {
			c.Raise("the threshold of %s: %v", name, err)
		}
		list = append(list, Threshold{Name: name, limit: limit, side: side, optional: slices.Contains(optional, name)})
	}
	return list
}

// ReportUnjudged says that a comparison of some number of ports and rows has judged none.
func (list Thresholds) ReportUnjudged(c engine.Call, subjects int) {
	var names []string
	for _, t := range list {
		names = append(names, t.Name)
	}
	switch {
	case len(list) == 0:
		reportUnjudged(c, "no threshold was given")
	case subjects == 0:
		reportUnjudged(c, "the sweep has no ports to compare "+bind.Some(names)+" on")
	default:
		reportUnjudged(c, noneHas(names))
	}
	ledgerOf(c).forgetLacking(names)
}

// For finds the counters in a layout, and gives them in its order.
func (list Thresholds) For(layout *counter.Layout) Thresholds {
	placed := slices.Clone(list)
	for i := range placed {
		placed[i].Index = layout.Index(placed[i].Name)
	}
	slices.SortStableFunc(placed, func(a, b Threshold) int { return a.Index - b.Index })
	return placed
}

// thresholds reads limits for this sample, and raises for a counter that it cannot be compared on.
func (s *Sample) thresholds(c engine.Call, side counter.Side, limits *lua.LTable, options engine.Table) Thresholds {
	list := ReadThresholds(c, side, limits, options).For(s.Layout)
	for _, t := range list {
		s.NeedAsked(c, t.Name, IndexOf(c, s.Layout, t.Name))
	}
	return list
}

// IsBeyond compares one counter, and reports it if that cannot be decided.
func (s *Sample) IsBeyond(c engine.Call, t *Threshold) bool {
	state := s.State(t.Index)
	if state == counter.Absent {
		if !t.optional {
			NoteLacking(c, t.Name)
		}
		return false
	}
	if f := &s.Layout.Fields[t.Index]; f.Text {
		c.Raise("%s is text, and has no threshold", t.Name)
	} else if t.limit.IsNegative() && f.Plain() {
		c.Raise("the threshold of %s must be a number of 0 or more", t.Name)
	}

	verdict := s.Compare(t.Index, t.side, t.limit)
	switch state {
	case counter.OK:
	case counter.Saturated, counter.Reset:
		s.explain(c, t.Index)
		if verdict == counter.Undecided {
			s.reportUndecided(c, t, state)
		}
	default:
		s.Doubt(c, t.Index)
	}
	return verdict == counter.Beyond
}

func (s *Sample) reportUndecided(c engine.Call, t *Threshold, state counter.State) {
	name := t.Name
	message := name + " is saturated, so it may be over its threshold"
	switch {
	case s.Layout.Fields[t.Index].Setting, t.side == counter.Below:
		message = cause{name, state}.String() + ", so its value is not known"
	case state == counter.Reset:
		message = name + " was reset between the readings, so its rise is not known"
	}
	fields := bind.Table(c, bind.Named("kind", bind.String(state.String())))
	if _, recordable := s.Subject.(engine.Recordable); recordable {
		fields.RawSetString(fieldFor(s.Subject), c.Wrap(s.Subject))
	}
	fields.RawSetString("counter", bind.String(name))
	fields.RawSetString("message", bind.String(message))
	c.Emit(record.Unchecked, fields)
}

// beyond makes the method over, or under.
func beyond(side counter.Side) func(engine.Call) bind.Results {
	return func(c engine.Call) bind.Results {
		s := self(c)
		// All is decided now, so that a loop that ends early cannot hide an unchecked counter.
		var hits Thresholds
		for _, t := range s.thresholds(c, side, c.Options(2).LTable, c.Options(3)) {
			ledgerOf(c).noteCompared(&t, s.State(t.Index))
			if s.IsBeyond(c, &t) {
				hits = append(hits, t)
			}
		}
		return engine.Return(c.RowIterator(counterColumns, func(engine.Call) bind.Results {
			if len(hits) == 0 {
				return nil
			}
			hit := hits[0]
			hits = hits[1:]
			return engine.Return(bind.String(hit.Name), bind.Number(s.Float(hit.Index)))
		}))
	}
}
