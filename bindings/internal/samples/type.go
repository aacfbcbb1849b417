package samples

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

const (
	readOne = "local sample = pma.read(\"gpu001\")\n"
	readTwo = "local before = pma.read(\"gpu001\")\nclock.sleep(1)\n"
)

var counterParam = bind.Params{engine.P("counter", "string", "")}

var counterColumns = []string{"counter", "value"}

// The variables of a loop over counters.
var (
	LoopCounter = engine.P("counter", "string", "")
	LoopValue   = engine.P("value", "number", "")
)

// Type declares Sample. Live says whether the source can give a later reading.
func Type(live func() bool) *engine.Type {
	return &engine.Type{
		Name: "Sample",
		Summary: "One reading of a set of counters, or the difference between two. Each counter is a field under its " +
			"standard name: a number, rounded above 2^53, or nil if it is not known. The sample itself is exact, also in " +
			"a record. Using a counter that was not asked for raises. Reading one as nil because it is in doubt " +
			"(stuck, reset, wrapped, impossible or failed) is reported as `unchecked`, unless the script asks why with `state` or `names`.",
		Index:     index,
		OtherKeys: attributeFields,
		Keys:      func(o engine.Object) []string { return FieldNames(o.(*Sample).Layout) },
		Fields: []engine.Field{
			bind.Field("time", "number", "when it was read, in seconds since 1970",
				func(_ engine.Call, s *Sample) lua.LValue { return bind.Time(s.Time) }),
			bind.Field("kind", "string", "total, delta or rate",
				func(_ engine.Call, s *Sample) lua.LValue { return bind.String(s.Kind.String()) }).Of(bind.SampleKinds),
			bind.Field("seconds", "number", "the measured time that a delta or rate covers",
				func(_ engine.Call, s *Sample) lua.LValue { return bind.Number(s.Span.Seconds()) }),
			bind.Field("attribute", "string|nil", "the attribute that a query read",
				func(_ engine.Call, s *Sample) lua.LValue { return bind.Optional(s.Attribute) }),
		},
		Methods: []engine.Func{{
			Name:    "since",
			Summary: "Subtracts an earlier sample of the same port, link or endpoint. The result's bit error rates are those of the time between the two.",
			Params:  bind.Params{engine.P("earlier", "Sample", "")},
			Results: bind.Params{engine.P("delta", "Sample", "")},
			Example: readTwo + `print(pma.read("gpu001"):since(before).PortXmitPkts)`,
			Run:     func(c engine.Call) bind.Results { return since(c, live()) },
		}, {
			Name:    "per_second",
			Summary: "Divides a delta by its measured time.",
			Results: bind.Params{engine.P("rate", "Sample", "")},
			Example: readTwo + `print(pma.read("gpu001"):since(before):per_second().PortXmitPkts .. " packets/s")`,
			Run:     perSecond,
		}, {
			Name: "over",
			Summary: "Iterates over the counters that are strictly above their thresholds. " +
				"A counter in doubt is given if even its lower bound is above, and is otherwise reported as `unchecked`. " +
				"Counters that the device lacks are named once, in a `coverage` record. If nothing at all could be compared, that is `unchecked`.",
			Params:  OverParams,
			Results: bind.Params{engine.P("iterator", "function", "gives the counter and its value").Yielding(LoopCounter, LoopValue)},
			Example: readOne + `for counter, value in sample:over { PortXmitPkts = 0 } do print(counter, value) end`,
			Run:     beyond(counter.Above),
		}, {
			Name: "under",
			Summary: "Iterates over the counters and gauges that are strictly below their thresholds. " +
				"A value in doubt is reported as `unchecked`, unless even its lower bound is high enough.",
			Params:  OverParams,
			Results: bind.Params{engine.P("iterator", "function", "gives the counter and its value").Yielding(LoopCounter, LoopValue)},
			Example: `for gauge, dbm in phy.read("leaf01/17"):under { rx_power_lane0 = -6 } do print(gauge, dbm) end`,
			Run:     beyond(counter.Below),
		}, {
			Name:    "each",
			Summary: "Iterates over the sample's counters, in the device's order.",
			Results: bind.Params{engine.P("iterator", "function", "gives the counter and its value, which is nil if it is not known").
				Yielding(LoopCounter, engine.P("value", "any", ""))},
			Example: readOne + `for counter, value in sample:each() do print(counter, value) end`,
			Run:     each,
		}, {
			Name:    "state",
			Summary: "Says whether a counter is known, and if not, why. Once you have asked, ibtally no longer reports that counter as `unchecked` for you.",
			Params:  counterParam,
			Results: bind.Params{engine.P("state", "string",
				"ok; absent; unasked; saturated (stuck at its maximum); impossible; failed (it could not be read); "+
					"or, in a delta, reset or wrapped (a 32-bit traffic counter that may have)").Of(bind.CounterStates)},
			Example: readOne + `print(sample:state("PortXmitWait"))`,
			Run:     ofCounter(state),
		}, {
			Name:    "bytes",
			Summary: "Gives a data counter in bytes, or nil if it is not known.",
			Params:  counterParam,
			Results: bind.Params{engine.P("bytes", "number|nil", "")},
			Example: readOne + `print(sample:bytes("PortXmitData"))`,
			Run:     ofCounter(inBytes),
		}, {
			Name:    "exact",
			Summary: "Gives a counter as a string of digits, with no rounding. It also gives a total that is impossible.",
			Params:  counterParam,
			Results: bind.Params{engine.P("digits", "string|nil", "")},
			Example: readOne + `print(sample:exact("PortXmitData"))`,
			Run:     ofCounter(exact),
		}, {
			Name:    "at_least",
			Summary: "Gives a counter's value, or its lower bound if it is saturated or was reset. An absent counter gives 0.",
			Params:  counterParam,
			Results: bind.Params{engine.P("bound", "number", "")},
			Example: readOne + `print(sample:at_least("SymbolErrorCounter"))`,
			Run:     ofCounter(atLeast),
		}, {
			Name:    "bits",
			Summary: "Says how many bits wide a counter is. If the device keeps it in two widths, this is the wider.",
			Params:  counterParam,
			Results: bind.Params{engine.P("bits", "integer|nil", "")},
			Example: readOne + `print(sample:bits("SymbolErrorCounter"))`,
			Run:     ofCounter(width),
		}, {
			Name:    "names",
			Summary: "Lists the names of the sample's counters, in the device's order.",
			Params:  bind.Params{engine.P("state?", "string", "only those in this state; absent includes failed").Of(bind.CounterStates)},
			Results: bind.Params{engine.P("names", "string[]", "")},
			Example: readOne + `print(table.concat(sample:names("saturated"), " "))`,
			Run:     names,
		}, {
			Name:    "plus",
			Summary: "Adds another sample, with no rounding. A sum of totals stops at the counter's maximum, as the device's would.",
			Params:  bind.Params{engine.P("other", "Sample", "")},
			Results: bind.Params{engine.P("sum", "Sample", "")},
			Example: readOne + `print(sample:plus(pma.read("gpu002")):exact("PortXmitData"))`,
			Run:     plus,
		}, {
			Name:    "format",
			Summary: "Fills in a template once for each counter, and joins the results.",
			Params: bind.Params{
				engine.P("template", "string",
					"text with {name}, {value} (exact; hexadecimal for a mask) and {scaled} (in powers of 1024, data as bytes)"),
				engine.P("filter?", "table", "",
					engine.P("counters?", "string[]", "only these, in this order"),
					engine.P("over?", "table", "only those above these thresholds").ByTerm(),
					engine.P("nonzero?", "boolean", "only those above 0")),
			},
			Results: bind.Params{engine.P("text", "string", "")},
			Example: readOne + `print(sample:format("{name}={value} ", { nonzero = true }))`,
			Run:     format,
		}},
	}
}

func self(c engine.Call) *Sample { return bind.Object[*Sample](c.Arg(1)) }

func index(c engine.Call, o engine.Object, name string) (lua.LValue, bool) {
	s := o.(*Sample)
	i := s.Layout.Index(name)
	if i < 0 {
		if _, known := Describe(name); !known {
			return nil, false
		}
	}
	return s.value(c, name, i), true
}

// NeedKind raises unless a sample or a sweep is of one of some kinds.
func NeedKind(c engine.Call, got counter.Kind, wanted ...counter.Kind) {
	if !slices.Contains(wanted, got) {
		c.Raise("this works on %ss, not on %ss: the order is later:since(earlier):per_second()", wanted[0], got)
	}
}

// CheckOrder explains two readings that have no time between them.
func CheckOrder(c engine.Call, err error, live bool) {
	if errors.Is(err, counter.ErrOrder) && !live {
		c.Reject(errors.New("this needs two readings, and a file gives one: give an earlier snapshot with --since"))
	}
	if err != nil {
		c.Raise("%v: write later:since(earlier), with a clock.sleep between the two", err)
	}
}

func since(c engine.Call, live bool) bind.Results {
	now, before := self(c), bind.Object[*Sample](c.Arg(2))
	NeedKind(c, max(now.Kind, before.Kind), counter.Total)
	ours, theirs := now.Identity(), before.Identity()
	differ := ours != nil && theirs != nil && ours.Sort == theirs.Sort && ours.Key != theirs.Key
	if differ && !theirs.Saved {
		c.Raise("the readings are of different %ss: %s and %s", ours.Sort, ours.Name, theirs.Name)
	}

	values, err := now.Since(before.Sample, make([]uint64, len(now.Values)))
	CheckOrder(c, err, live)
	if port, isPort := now.Subject.(OnLink); isPort && now.Owner == nil {
		values.LimitTo(port.CapacitySince(before.Subject))
		values.AllowForNoBits(port)
	}
	delta := now.derive(values)
	delta.FailureSaid = now.FailureSaid || before.FailureSaid
	if differ {
		// Raising would keep the script from ever saving a reading of the new hardware.
		message := fmt.Sprintf("the saved reading is of %s, and not of %s", theirs.Name, ours.Name)
		c.Report(&engine.Error{Kind: "unpaired", Message: message})
		delta.failAll()
	}
	return engine.Return(c.Wrap(delta))
}

func (s *Sample) failAll() {
	s.FailureSaid = true
	for i := range s.Values {
		if s.State(i) != counter.Absent {
			s.Values[i] = 0
			s.Mark(i, counter.Failed)
		}
	}
}

func perSecond(c engine.Call) bind.Results {
	delta := self(c)
	NeedKind(c, delta.Kind, counter.Delta)
	return engine.Return(c.Wrap(delta.derive(delta.PerSecond())))
}

// ofCounter makes a method whose argument names a counter. Its index is -1 if the layout lacks it.
func ofCounter(run func(c engine.Call, s *Sample, name string, i int) lua.LValue) func(engine.Call) bind.Results {
	return func(c engine.Call) bind.Results {
		s, name := self(c), c.Text(2)
		return engine.Return(run(c, s, name, IndexOf(c, s.Layout, name)))
	}
}

func (s *Sample) stateName(i int) string {
	if !s.Asked(i) {
		return "unasked"
	}
	return s.State(i).String()
}

func state(c engine.Call, s *Sample, _ string, i int) lua.LValue {
	s.explain(c, i)
	return bind.String(s.stateName(i))
}

func inBytes(c engine.Call, s *Sample, name string, i int) lua.LValue {
	info, _ := Describe(name)
	if i >= 0 {
		info = describeField(&s.Layout.Fields[i])
	}
	if info.Bytes() == 0 {
		c.Raise("%s does not count data", name)
	}
	if !s.Known(i) {
		s.readMissing(c, name, i)
		return lua.LNil
	}
	return bind.Number(s.Float(i) * info.Bytes())
}

func exact(c engine.Call, s *Sample, name string, i int) lua.LValue {
	switch {
	case !s.Held(i) || s.Layout.Fields[i].Text:
		return s.value(c, name, i)
	case !s.Known(i):
		s.Doubt(c, i)
	case s.Kind == counter.Rate || !s.Layout.Fields[i].Plain():
		return bind.String(strconv.FormatFloat(s.Float(i), 'f', -1, 64))
	}
	return bind.String(strconv.FormatUint(s.Values[i], 10))
}

func atLeast(c engine.Call, s *Sample, name string, i int) lua.LValue {
	switch s.State(i) {
	case counter.Absent:
		s.NeedAsked(c, name, i)
		return bind.Number(0)
	case counter.Failed, counter.Impossible:
		s.Doubt(c, i)
	}
	return bind.Number(s.Float(i))
}

func width(_ engine.Call, s *Sample, _ string, i int) lua.LValue {
	if s.State(i) == counter.Absent {
		return lua.LNil
	}
	return bind.Nonzero(s.Layout.Fields[i].Bits)
}

func names(c engine.Call) bind.Results {
	s, wanted := self(c), c.Text(2)
	if _, isState := counter.ParseState(wanted); !isState && wanted != "" && wanted != "unasked" {
		c.Raise("state must be ok, absent, unasked, saturated, reset, wrapped, impossible or failed, not %q", wanted)
	}
	list := c.L.CreateTable(0, 0)
	for i := range s.Layout.Fields {
		if !s.isIn(i, wanted) {
			continue
		}
		if wanted != "" {
			s.explain(c, i)
		}
		list.Append(bind.String(s.Layout.Fields[i].Name))
	}
	return engine.Return(list)
}

func each(c engine.Call) bind.Results {
	s, i := self(c), -1
	return engine.Return(c.RowIterator(counterColumns, func(c engine.Call) bind.Results {
		for i++; i < len(s.Layout.Fields); i++ {
			if name := s.Layout.Fields[i].Name; s.isIn(i, "") {
				return engine.Return(bind.String(name), s.value(c, name, i))
			}
		}
		return nil
	}))
}

func (s *Sample) isIn(i int, wanted string) bool {
	state := s.State(i)
	switch {
	case wanted == "":
		return state != counter.Absent && !s.Layout.Fields[i].Text
	case wanted == "absent" && state == counter.Failed:
		return true // scripts have long looked for a host's unreadable counters here
	}
	return wanted == s.stateName(i)
}

func plus(c engine.Call) bind.Results {
	a, b := self(c), bind.Object[*Sample](c.Arg(2))
	NeedKind(c, a.Kind, counter.Total, counter.Delta)
	NeedKind(c, b.Kind, a.Kind)
	sum := counter.Sum([]*counter.Sample{a.Sample, b.Sample})
	return engine.Return(c.Wrap(&Sample{Sample: &sum, Attribute: a.Attribute}))
}
