package bindings

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/pma"
	"github.com/ibtally/ibtally/hw/sim"
	lua "github.com/yuin/gopher-lua"
)

type sweepObject struct {
	*pma.Sweep
	ports  []*portObject // beside Entries
	kind   counter.Kind
	groups pma.Groups
	own    []int32              // entries by Port.Index, for the ports that were swept
	index  map[fabric.Key]int32 // for the ports of other discoveries
}

func (*sweepObject) TypeName() string { return "Sweep" }

func (w *sweepObject) read() (count int) {
	for i := range w.Entries {
		if w.Entries[i].Err == nil {
			count++
		}
	}
	return count
}

func (w *sweepObject) lastRead() (last time.Time) {
	for i := range w.Entries {
		if read := w.Entries[i].Sample.Time; read.After(last) {
			last = read
		}
	}
	return last
}

func (w *sweepObject) String() string {
	return fmt.Sprintf("sweep of %ss: %d of %d ports read", w.kind, w.read(), len(w.Entries))
}

func (w *sweepObject) sample(i int) *sampleObject {
	sample := &w.Entries[i].Sample
	if w.kind == counter.Rate {
		sample = new(sample.PerSecond())
	}
	return &sampleObject{Sample: sample, subject: w.ports[i]}
}

func (w *sweepObject) View() string {
	rows := [][]string{{"port", "sent", "received", "errors above 0"}}
	form := parseTemplate(nil, "{name}={value} ", counterWords)
	for i := range w.Entries[:min(len(w.Entries), engine.MaxViewRows)] {
		row := []string{label(w.ports[i].Port), "", "", ""}
		if rows = append(rows, row); w.Entries[i].Err != nil {
			row[3] = "not read: " + kindOf(w.Entries[i].Err)
			continue
		}
		s := w.sample(i)
		for column, name := range []string{"PortXmitData", "PortRcvData"} {
			at := s.Layout.Index(name)
			if row[column+1] = s.State(at).String(); s.State(at) == counter.OK {
				row[column+1] = decimal(4*s.Float(at), "B"+s.perSecond())
			}
		}
		for at, c := range attr.PortCounters {
			if s.Values[at] != 0 && !c.Traffic && c.Name != "PortXmitWait" {
				row[3] = string(s.appendTemplate([]byte(row[3]), form, at))
			}
		}
	}
	return w.String() + "\n" + columns(rows, len(w.Entries))
}

func kindOf(err error) string {
	if errors.Is(err, sim.ErrNoCounters) {
		return "no-counters"
	}
	return pma.KindOf(err)
}

// reportFailures emits one record for the ports of a node that failed in the same way.
func reportFailures(c call, ports []*portObject, failureOf func(i int) error) {
	type key struct {
		agent   *fabric.Port
		message string
	}
	var order []key
	groups := map[key][]int{}
	for i, port := range ports {
		err := failureOf(i)
		if errors.Is(err, sim.ErrNoCounters) {
			c.Report(&engine.Error{Kind: kindOf(err), Message: sim.ErrNoCounters.Error()})
			return
		} else if err != nil {
			k := key{port.Agent(), err.Error()}
			if groups[k] == nil {
				order = append(order, k)
			}
			groups[k] = append(groups[k], i)
		}
	}
	for _, k := range order {
		first, message := ports[groups[k][0]], k.message
		subject, numbers := entry{"port", c.Wrap(first)}, c.L.NewTable()
		for _, i := range groups[k] {
			numbers.Append(num(ports[i].Number))
		}
		if numbers.Len() > 1 {
			subject, message = entry{"node", c.Wrap(first.owner.node(first.Node))}, "ports "+ranges(engine.Items(numbers))+": "+message
		}
		c.Emit(record.Unchecked, table(c, entry{"kind", str(kindOf(failureOf(groups[k][0])))}, subject, entry{"ports", numbers}, entry{"message", str(message)}))
	}
}

// ranges writes 1, 2, 3, 7 as "1-3,7".
func ranges(numbers []lua.LValue) (text string) {
	at := func(i int) int { return int(lua.LVAsNumber(numbers[i])) }
	for i := range numbers {
		follows, followed := i > 0 && at(i) == at(i-1)+1, i+1 < len(numbers) && at(i+1) == at(i)+1
		if !follows {
			text += "," + strconv.Itoa(at(i))
		} else if !followed {
			text += "-" + strconv.Itoa(at(i))
		}
	}
	return text[1:]
}

// needSwept refuses a counter that the sweep never asked for, which would otherwise pass every threshold.
func (w *sweepObject) needSwept(c call, name string, index int) {
	group := pma.FEC
	if index < 0 {
		c.Raise("a sweep does not hold %s: read it with pma.query", name)
	} else if index < len(attr.PortCounters) && attr.PortCounters[index].Traffic {
		group = pma.Traffic
	} else if index < len(attr.PortCounters) {
		group = pma.Errors
	}
	if w.groups&group == 0 {
		c.Raise("this sweep did not read %s: see the options of pma.sweep", name)
	}
}

// iterate calls step for each entry, and yields whatever it gives.
func (w *sweepObject) iterate(c call, step func(c call, i int) results) results {
	next := 0
	return ret(c.Iterator(func(c call) results {
		for next < len(w.Entries) {
			next++
			if values := step(c, next-1); values != nil {
				return values
			}
		}
		return nil
	}))
}

func sweepOver(c call) results {
	w := self[*sweepObject](c.Arg(1))
	limits := c.Options(2)
	for key, _ := limits.Next(lua.LNil); key.Type() == lua.LTString; key, _ = limits.Next(key) {
		w.needSwept(c, key.String(), indexOf(c, fullLayout, key.String()))
	}
	// All is decided now, so that a loop that ends early cannot hide an unchecked port.
	type hit struct{ entry, counter int32 }
	var hits []hit
	list := thresholds(c, fullLayout, limits.LTable)
	for i := range w.Entries {
		if w.Entries[i].Err != nil {
			continue
		}
		sample := w.sample(i)
		for _, t := range list {
			if sample.exceeds(c, t) {
				hits = append(hits, hit{int32(i), int32(t.index)})
			}
		}
	}
	return ret(c.Iterator(func(c call) results {
		if len(hits) == 0 {
			return nil
		}
		i, at := int(hits[0].entry), int(hits[0].counter)
		sample := w.sample(i)
		hits = hits[1:]
		return ret(c.Wrap(w.ports[i]), str(fullLayout.Fields[at].Name), num(sample.Float(at)), c.Wrap(sample))
	}))
}

func (s *Session) sweepSince(c call) results {
	now, before := self[*sweepObject](c.Arg(1)), self[*sweepObject](c.Arg(2))
	needKind(c, max(now.kind, before.kind), counter.Total)
	deltas, err := now.Since(before.Sweep)
	s.checkOrder(c, err)
	w := &sweepObject{Sweep: deltas, ports: slices.Clone(now.ports), kind: counter.Delta, groups: now.groups & before.groups}
	for _, e := range deltas.Entries[len(now.Entries):] {
		w.ports = append(w.ports, before.ports[before.find(e.Port)])
	}
	if c.Options(3).Get("report") != lua.LFalse {
		reportFailures(c, w.ports, func(i int) error { return w.Entries[i].Err })
	}
	return ret(c.Wrap(w))
}

func (w *sweepObject) find(port *fabric.Port) int {
	if w.own == nil {
		for i := range w.Entries {
			at := w.Entries[i].Port.Index
			w.own = append(w.own, make([]int32, max(at+1-len(w.own), 0))...)
			w.own[at] = int32(i)
		}
	}
	if port.Index < len(w.own) && w.Entries[w.own[port.Index]].Port == port {
		return int(w.own[port.Index])
	}
	if w.index == nil {
		w.index = make(map[fabric.Key]int32, len(w.Entries))
		for i := range w.Entries {
			w.index[w.Entries[i].Port.Key()] = int32(i + 1)
		}
	}
	return int(w.index[port.Key()]) - 1
}

const sweepAll = "local ports = fabric.discover():ports()\nlocal sweep = pma.sweep(ports)\n"

func (s *Session) sweepType() *engine.Type {
	type object = *sweepObject
	pairs := params{p("iterator", "function", "gives a port and its sample")}
	return &engine.Type{
		Name: "Sweep", Summary: "One sample for each of many ports. The ports that could not be read have been reported as `unchecked`.",
		Fields: []engine.Field{
			field("kind", "string", "total, delta or rate", func(_ call, w object) lua.LValue { return str(w.kind.String()) }),
			field("count", "integer", "the number of ports that were read", func(_ call, w object) lua.LValue { return num(w.read()) }),
			field("time", "number|nil", "when its last port was read", func(_ call, w object) lua.LValue {
				if w.lastRead().IsZero() {
					return lua.LNil
				}
				return seconds(w.lastRead())
			}),
			field("seconds", "number", "the longest time that a delta or rate covers", func(_ call, w object) lua.LValue {
				longest := 0.0
				for i := range w.Entries {
					longest = max(longest, w.Entries[i].Sample.Span.Seconds())
				}
				return num(longest)
			}),
		},
		Methods: []engine.Func{{
			Name: "since", Summary: "Gives what each port counted after an earlier sweep. Ports are matched by GUID and number, whatever their LIDs; one that is in only one sweep is `unchecked`.",
			Params:  params{p("earlier", "Sweep", ""), p("options?", "table", "", p("report?", "boolean", "false leaves the ports without a delta to `failures`, as when looking back through a history"))},
			Results: params{p("deltas", "Sweep", "")},
			Example: sweepAll + "clock.sleep(1)\nprint(pma.sweep(ports):since(sweep))", Run: s.sweepSince,
		}, {
			Name: "per_second", Summary: "Divides each delta by its own measured time.", Results: params{p("rates", "Sweep", "")},
			Example: sweepAll + "clock.sleep(1)\nprint(pma.sweep(ports):since(sweep):per_second())",
			Run: func(c call) results {
				rates := *self[object](c.Arg(1))
				needKind(c, rates.kind, counter.Delta)
				rates.kind = counter.Rate
				return ret(c.Wrap(&rates))
			},
		}, {
			Name: "over", Summary: overSummary, Params: params{p("thresholds", "table", limitsByName)},
			Results: params{p("iterator", "function", "gives the port, the counter, its value and the port's sample")},
			Example: sweepAll + `for port, counter, value in sweep:over { SymbolErrorCounter = 100 } do print(port, counter, value) end`, Run: sweepOver,
		}, {
			Name: "each", Summary: "Iterates over the ports that were read.",
			Params:  params{p("counters?", "string[]", "only the ports where one of these is above 0, saturated or reset")},
			Results: pairs, Example: sweepAll + `for port, sample in sweep:each { "LinkDownedCounter" } do print(port, sample.LinkDownedCounter) end`,
			Run: func(c call) results {
				w := self[object](c.Arg(1))
				var indexes []int
				for _, name := range engine.Strings(c.Arg(2)) {
					indexes = append(indexes, indexOf(c, fullLayout, name))
					w.needSwept(c, name, indexes[len(indexes)-1])
				}
				return w.iterate(c, func(c call, i int) results {
					e := &w.Entries[i]
					notable := func(at int) bool { return e.Sample.Values[at] != 0 || e.Sample.State(at) > counter.Absent }
					if e.Err != nil || indexes != nil && !slices.ContainsFunc(indexes, notable) {
						return nil
					}
					return ret(c.Wrap(w.ports[i]), c.Wrap(w.sample(i)))
				})
			},
		}, {
			Name: "failures", Summary: "Iterates over the ports that were not read.", Results: params{p("iterator", "function", "gives a port and an Error")},
			Example: sweepAll + `for port, err in sweep:failures() do print(port, err.kind) end`,
			Run: func(c call) results {
				w := self[object](c.Arg(1))
				return w.iterate(c, func(c call, i int) results {
					if err := w.Entries[i].Err; err != nil {
						return ret(c.Wrap(w.ports[i]), c.Wrap((&engine.Error{Kind: kindOf(err), Message: err.Error()}).Settle()))
					}
					return nil
				})
			},
		}, {
			Name: "get", Summary: "Gives one port's sample, if it was read.", Params: params{p("port", "Port", "")}, Results: params{p("sample", "Sample|nil", "")},
			Example: sweepAll + `print(sweep:get(ports[1]).PortRcvPkts)`,
			Run: func(c call) results {
				w := self[object](c.Arg(1))
				if i := w.find(self[*portObject](c.Arg(2)).Port); i >= 0 && w.Entries[i].Err == nil {
					return ret(c.Wrap(w.sample(i)))
				}
				return ret(lua.LNil)
			},
		}, {
			Name: "only", Summary: "Narrows the sweep to some ports, which may come from another discovery.",
			Params: params{p("ports", "Port[]", "")}, Results: params{p("sweep", "Sweep", "")}, Example: sweepAll + `print(sweep:only { ports[1] })`,
			Run: func(c call) results {
				w := self[object](c.Arg(1))
				part := &sweepObject{Sweep: &pma.Sweep{Sums: w.Sums}, kind: w.kind, groups: w.groups}
				_, ports := portList(c.Arg(2))
				part.Entries = make([]pma.Entry, 0, len(ports))
				for _, port := range ports {
					if i := w.find(port); i >= 0 {
						part.Entries, part.ports = append(part.Entries, w.Entries[i]), append(part.ports, w.ports[i])
					}
				}
				return ret(c.Wrap(part))
			},
		}, {
			Name: "switch_sum", Summary: "Gives a switch's own sum over all its ports, if the sweep asked for `sums` and the switch has one.",
			Params: params{p("node", "Node", "")}, Results: params{p("sample", "Sample|nil", "")},
			Example: "local leaf = fabric.locate(\"leaf01\").node\nprint(pma.sweep(leaf:ports(), { sums = true }):switch_sum(leaf))",
			Run: func(c call) results {
				if sum := self[object](c.Arg(1)).Sums[self[*nodeObject](c.Arg(2)).Node]; sum != nil {
					return ret(c.Wrap(&sampleObject{Sample: sum}))
				}
				return ret(lua.LNil)
			},
		}},
	}
}
