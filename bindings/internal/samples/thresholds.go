package samples

import (
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

// What `over` is, for a sample and for a sweep.
var (
	OverSummary = "Iterates over the counters that are strictly above their thresholds. " +
		"One that is saturated, was reset or could not be read counts if even its lower bound is above, " +
		"and is otherwise reported as `unchecked`. Those that a device lacks are named once, in a `coverage` record."
	OverParams = bind.Params{
		engine.P("thresholds", "table", "counter names and limits; give a limit above 2^53 as a string").ByTerm(),
		engine.P("options?", "table", "",
			engine.P("optional?", "string[]", "counters that some devices are expected to lack, which need no mention")),
	}
)

// Threshold is a limit on one counter.
type Threshold struct {
	Name     string
	Index    int // in the layout that Thresholds.For was given, or -1
	limit    counter.Limit
	optional bool
}

// Thresholds is a list of limits.
type Thresholds []Threshold

// ReadThresholds reads a table of counter names and limits, and the options of `over`.
func ReadThresholds(c engine.Call, limits *lua.LTable, options engine.Table) (list Thresholds) {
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
		list = append(list, Threshold{Name: name, limit: limit, optional: slices.Contains(optional, name)})
	}
	return list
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
func (s *Sample) thresholds(c engine.Call, limits *lua.LTable, options engine.Table) Thresholds {
	list := ReadThresholds(c, limits, options).For(s.Layout)
	for _, t := range list {
		s.NeedAsked(c, t.Name, IndexOf(c, s.Layout, t.Name))
	}
	return list
}

// Exceeds compares one counter, and reports it if that cannot be decided.
func (s *Sample) Exceeds(c engine.Call, t *Threshold) bool {
	switch state := s.State(t.Index); state {
	case counter.OK:
		return s.Compare(t.Index, t.limit) == counter.Over
	case counter.Absent:
		if !t.optional {
			NoteLacking(c, t.Name)
		}
		return false
	case counter.Saturated, counter.Reset:
		s.explain(c, t.Index)
		if s.Compare(t.Index, t.limit) == counter.Over {
			return true
		}
		s.reportUndecided(c, t.Name, state)
		return false
	}
	s.Doubt(c, t.Index)
	return s.Compare(t.Index, t.limit) == counter.Over
}

func (s *Sample) reportUndecided(c engine.Call, name string, state counter.State) {
	message := name + " is saturated, so it may be over its threshold"
	if state == counter.Reset {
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

func over(c engine.Call) bind.Results {
	s := self(c)
	// All is decided now, so that a loop that ends early cannot hide an unchecked counter.
	var hits Thresholds
	for _, t := range s.thresholds(c, c.Options(2).LTable, c.Options(3)) {
		if s.Exceeds(c, &t) {
			hits = append(hits, t)
		}
	}
	return engine.Return(c.Iterator(func(engine.Call) bind.Results {
		if len(hits) == 0 {
			return nil
		}
		hit := hits[0]
		hits = hits[1:]
		return engine.Return(bind.String(hit.Name), bind.Number(s.Float(hit.Index)))
	}))
}
