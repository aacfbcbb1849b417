package bindings

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

// sampleObject is the one kind of sample, whatever its source.
type sampleObject struct {
	*counter.Sample
	subject   engine.Object // what was read, for unchecked records; may be nil
	attribute string
	texts     []entry // fields that are not numbers
}

func (*sampleObject) TypeName() string { return "Sample" }

func (s *sampleObject) String() string {
	if s.subject == nil {
		return "sample of " + s.Kind.String() + "s"
	}
	return fmt.Sprintf("sample of %ss from %v", s.Kind, s.subject)
}

// isWide reports whether a field is a GUID or mask, which Lua gets as a string.
func (s *sampleObject) isWide(i int) bool { return s.Layout.Fields[i].Hex == 16 }

func (s *sampleObject) value(i int) lua.LValue {
	if !s.Known(i) {
		return lua.LNil
	} else if s.isWide(i) {
		return str(guid(s.Values[i]))
	}
	return lua.LNumber(s.Float(i))
}

func (s *sampleObject) Fields(name string) []record.Field {
	var values, states []record.Field
	for i, f := range s.Layout.Fields {
		state, field := s.State(i), record.Integer(f.Name, s.Values[i])
		switch {
		case state == counter.Absent || f.Setting && s.Kind != counter.Total:
			continue
		case !s.Known(i):
			field.Kind = record.Null
		case s.isWide(i):
			field = record.Text(f.Name, guid(s.Values[i]))
		case s.Kind == counter.Rate:
			field = record.Float(f.Name, s.Float(i))
		}
		if field.Doubt = state != counter.OK; field.Doubt {
			states = append(states, record.Text(f.Name, state.String()))
		}
		values = append(values, field)
	}
	for _, text := range s.texts {
		values = append(values, record.Text(text.key, text.value.String()))
	}
	fields := []record.Field{{Name: name, Value: record.Value{Kind: record.Counters, Items: values}}}
	if states != nil {
		fields = append(fields, record.Field{Name: name + "_states", Value: record.Value{Kind: record.Object, Items: states}})
	}
	return fields
}

func (s *sampleObject) derive(sample counter.Sample) *sampleObject {
	return &sampleObject{Sample: &sample, subject: s.subject, attribute: s.attribute}
}

// threshold is a limit on one field of a layout.
type threshold struct {
	index int
	limit counter.Limit
}

// thresholds reads a table of counter names and limits, in the layout's order.
func thresholds(c call, layout *counter.Layout, limits *lua.LTable) []threshold {
	list := make([]threshold, 0, len(layout.Fields))
	for key, v := limits.Next(lua.LNil); key != lua.LNil; key, v = limits.Next(key) {
		if key.Type() != lua.LTString {
			c.Raise("thresholds need names, as in { SymbolErrorCounter = 10 }")
		}
		limit, err := counter.ParseLimit(v.String())
		if err != nil {
			c.Raise("the threshold of %s: %v", key.String(), err)
		}
		list = append(list, threshold{indexOf(c, layout, key.String()), limit})
	}
	slices.SortFunc(list, func(a, b threshold) int { return a.index - b.index })
	return list
}

// exceeds compares one counter, and reports it as unchecked if that cannot be decided.
func (s *sampleObject) exceeds(c call, t threshold) bool {
	verdict := s.Compare(t.index, t.limit)
	if verdict == counter.Undecided {
		name, state := s.Layout.Fields[t.index].Name, s.State(t.index)
		message := name + " is saturated, so it may be over its threshold"
		if state == counter.Reset {
			message = name + " was reset between the readings, so its rise is not known"
		}
		fields := table(c, entry{"kind", str(state.String())})
		if _, ok := s.subject.(engine.Recordable); ok {
			fields.RawSetString("port", c.Wrap(s.subject))
		}
		fields.RawSetString("counter", str(name))
		fields.RawSetString("message", str(message))
		c.Emit(record.Unchecked, fields)
	}
	return verdict == counter.Over
}

// checkOrder explains two readings that have no time between them.
func (s *Session) checkOrder(c call, err error) {
	if errors.Is(err, counter.ErrOrder) && s.kind == sourceSnapshot {
		c.Reject(errors.New("this needs two readings, and a snapshot holds one: give an earlier snapshot with --since"))
	} else if err != nil {
		c.Raise("%v: write later:since(earlier), with a clock.sleep between the two", err)
	}
}

func needKind(c call, got counter.Kind, wanted ...counter.Kind) {
	if !slices.Contains(wanted, got) {
		c.Raise("this works on %ss, not on %ss: the order is later:since(earlier):per_second()", wanted[0], got)
	}
}

const (
	readOne      = "local sample = pma.read(\"gpu001\")\n"
	readTwo      = "local before = pma.read(\"gpu001\")\nclock.sleep(1)\n"
	overSummary  = "Iterates over the counters that are strictly above their thresholds. One that is saturated or was reset counts if even its lower bound is above, and is otherwise reported as `unchecked`."
	limitsByName = "counter names and limits; give a limit above 2^53 as a string"
)

func (s *Session) sampleType() *engine.Type {
	type object = *sampleObject
	name := p("counter", "string", "")
	named := func(run func(sample object, i int) lua.LValue) func(call) results {
		return func(c call) results {
			sample := self[object](c.Arg(1))
			return ret(run(sample, indexOf(c, sample.Layout, c.Text(2))))
		}
	}
	return &engine.Type{
		Name: "Sample",
		Summary: "One reading of a set of counters, or the difference between two. Each counter is a field under its standard name: a number, rounded above 2^53, " +
			"or nil if it is not known. The sample itself is exact, also in a record.",
		Index: func(_ call, o engine.Object, key string) (lua.LValue, bool) {
			sample := o.(object)
			if i := sample.Layout.Index(key); i >= 0 {
				return sample.value(i), true
			} else if i := slices.IndexFunc(sample.texts, func(e entry) bool { return e.key == key }); i >= 0 {
				return sample.texts[i].value, true
			}
			_, known := catalogue()[key]
			return lua.LNil, known
		},
		Keys: func(o engine.Object) []string { return fieldNames(o.(object).Layout) },
		Fields: []engine.Field{
			field("time", "number", "when it was read, in seconds since 1970", func(_ call, s object) lua.LValue { return seconds(s.Time) }),
			field("kind", "string", "total, delta or rate", func(_ call, s object) lua.LValue { return str(s.Kind.String()) }),
			field("seconds", "number", "the measured time that a delta or rate covers", func(_ call, s object) lua.LValue { return num(s.Span.Seconds()) }),
			field("attribute", "string|nil", "the attribute that a query read", func(_ call, s object) lua.LValue { return optional(s.attribute) }),
		},
		Methods: []engine.Func{{
			Name: "since", Summary: "Gives what was counted after an earlier reading.", Params: params{p("earlier", "Sample", "")}, Results: params{p("delta", "Sample", "")},
			Example: readTwo + `print(pma.read("gpu001"):since(before).PortXmitPkts)`,
			Run: func(c call) results {
				now, before := self[object](c.Arg(1)), self[object](c.Arg(2))
				needKind(c, max(now.Kind, before.Kind), counter.Total)
				if a, ok := now.subject.(*portObject); ok {
					if b, ok := before.subject.(*portObject); ok && a.Key() != b.Key() {
						c.Raise("the readings are of different ports: %v and %v", a, b)
					}
				}
				delta, err := now.Since(before.Sample, make([]uint64, len(now.Values)))
				s.checkOrder(c, err)
				return ret(c.Wrap(now.derive(delta)))
			},
		}, {
			Name: "per_second", Summary: "Divides a delta by its measured time.", Results: params{p("rate", "Sample", "")},
			Example: readTwo + `print(pma.read("gpu001"):since(before):per_second().PortXmitData * 4 .. " bytes/s")`,
			Run: func(c call) results {
				delta := self[object](c.Arg(1))
				needKind(c, delta.Kind, counter.Delta)
				return ret(c.Wrap(delta.derive(delta.PerSecond())))
			},
		}, {
			Name: "over", Summary: overSummary, Params: params{p("thresholds", "table", limitsByName)}, Results: params{p("iterator", "function", "gives the counter and its value")},
			Example: readOne + `for counter, value in sample:over { PortXmitPkts = 0 } do print(counter, value) end`,
			Run: func(c call) results {
				sample := self[object](c.Arg(1))
				list := slices.DeleteFunc(thresholds(c, sample.Layout, c.Options(2).LTable), func(t threshold) bool { return !sample.exceeds(c, t) })
				return ret(c.Iterator(func(call) results {
					if len(list) == 0 {
						return nil
					}
					i := list[0].index
					list = list[1:]
					return ret(str(sample.Layout.Fields[i].Name), num(sample.Float(i)))
				}))
			},
		}, {
			Name: "state", Summary: "Says how far a counter can be trusted.", Params: params{name},
			Results: params{p("state", "string", "ok; absent; saturated (stuck at its maximum); or, in a delta, reset")},
			Example: readOne + `print(sample:state("PortXmitWait"))`,
			Run:     named(func(sample object, i int) lua.LValue { return str(sample.State(i).String()) }),
		}, {
			Name: "exact", Summary: "Gives all the digits of a total or delta.", Params: params{name}, Results: params{p("digits", "string|nil", "")},
			Example: readOne + `print(sample:exact("PortXmitData"))`,
			Run: named(func(sample object, i int) lua.LValue {
				if !sample.Known(i) {
					return lua.LNil
				} else if sample.Kind == counter.Rate {
					return str(strconv.FormatFloat(sample.Float(i), 'f', -1, 64))
				}
				return str(strconv.FormatUint(sample.Values[i], 10))
			}),
		}, {
			Name: "at_least", Summary: "Gives a counter's value, or its lower bound if it is saturated or was reset. An absent counter gives 0.",
			Params: params{name}, Results: params{p("bound", "number", "")}, Example: readOne + `print(sample:at_least("SymbolErrorCounter"))`,
			Run: named(func(sample object, i int) lua.LValue {
				if sample.State(i) == counter.Absent {
					return num(0)
				}
				return num(sample.Float(i))
			}),
		}, {
			Name: "bits", Summary: "Gives a counter's width on this device.", Params: params{name}, Results: params{p("bits", "integer|nil", "")},
			Example: readOne + `print(sample:bits("SymbolErrorCounter"))`,
			Run: named(func(sample object, i int) lua.LValue {
				if sample.State(i) == counter.Absent {
					return lua.LNil
				}
				return num(sample.Layout.Fields[i].Bits)
			}),
		}, {
			Name: "names", Summary: "Lists the counters that it has, in the device's order.",
			Params: params{p("state?", "string", "only those in this state")}, Results: params{p("names", "string[]", "")},
			Example: readOne + `print(table.concat(sample:names("saturated"), " "))`,
			Run: func(c call) results {
				sample, wanted, list := self[object](c.Arg(1)), c.Text(2), c.L.CreateTable(0, 0)
				if !slices.Contains([]string{"", "ok", "absent", "saturated", "reset"}, wanted) {
					c.Raise("state must be ok, absent, saturated or reset, not %q", wanted)
				}
				for i, f := range sample.Layout.Fields {
					if state := sample.State(i); wanted == "" && state != counter.Absent || wanted == state.String() {
						list.Append(str(f.Name))
					}
				}
				return ret(list)
			},
		}, {
			Name: "plus", Summary: "Adds another sample, exactly. A total sticks where the counter itself would.",
			Params: params{p("other", "Sample", "")}, Results: params{p("sum", "Sample", "")},
			Example: readOne + `print(sample:plus(pma.read("gpu002")):exact("PortXmitData"))`,
			Run: func(c call) results {
				a, b := self[object](c.Arg(1)), self[object](c.Arg(2))
				needKind(c, a.Kind, counter.Total, counter.Delta)
				needKind(c, b.Kind, a.Kind)
				return ret(c.Wrap(&sampleObject{Sample: new(counter.Sum([]*counter.Sample{a.Sample, b.Sample})), attribute: a.attribute}))
			},
		}, {
			Name: "format", Summary: "Fills in a template once for each counter, and joins the results.",
			Params: params{p("template", "string", "text with {name}, {value} (exact; hexadecimal for a mask) and {scaled} (in powers of 1024, data as bytes)"),
				p("filter?", "table", "", p("counters?", "string[]", "only these, in this order"), p("over?", "table", "only those above these thresholds"),
					p("nonzero?", "boolean", "only those above 0"))},
			Results: params{p("text", "string", "")}, Example: readOne + `print(sample:format("{name}={value} ", { nonzero = true }))`, Run: formatSample,
		}},
	}
}
