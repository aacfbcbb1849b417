package bindings

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/pma"
	lua "github.com/yuin/gopher-lua"
)

var (
	targetParam = p("target", "Port|string|integer", "a port, or its address: "+addressForms)
	portOption  = p("port?", "integer", "another port of the same node; 255 means all of them. With a LID as the target, nothing else is asked of the node")
	groupOption = p("counters?", "string", "errors, traffic, or all (the default)")
	fecOption   = p("fec?", "boolean", "add the RS-FEC counters where a port has them")
	sweepParam  = p("options?", "table", "", groupOption, fecOption, p("sums?", "boolean", "read each switch's all-port sum first, and skip its ports if that is zero"))
)

func (s *Session) pmaModule() *engine.Module {
	return &engine.Module{
		Name: "pma", Summary: "Reads port counters from the performance management agents. Nothing here but `reset` changes a counter.",
		Types: []*engine.Type{s.sampleType(), s.sweepType(), attributeType}, Terms: counterTerms,
		Funcs: []engine.Func{{
			Name: "read", Summary: "Reads one port's error and traffic counters, each in the widest form that the port has.",
			Params: params{targetParam, p("options?", "table", "", groupOption, fecOption)}, Results: params{p("sample", "Sample|nil", ""), failure},
			Example: `print(pma.read("leaf01/3").SymbolErrorCounter)`,
			Run: func(c call) results {
				port, err := s.portArgument(c, c.Arg(1))
				if err != nil {
					return fail(c, nil, err)
				}
				w := s.sweep(c, []*portObject{port}, []*fabric.Port{port.Port}, c.Options(2))
				if err := w.Entries[0].Err; err != nil {
					return fail(c, port, err)
				}
				return ret(c.Wrap(w.sample(0)))
			},
		}, {
			Name: "sweep", Summary: "Reads many ports at once, as `read` would. Ports that fail become `unchecked` records.",
			Params:  params{p("ports", "Port[]", ""), sweepParam},
			Results: params{p("sweep", "Sweep", "")}, Example: `print(pma.sweep(fabric.discover():ports(), { counters = "errors" }))`,
			Run: func(c call) results {
				objects, ports := portList(c.Arg(1))
				c.Progress(fmt.Sprintf("reading %d ports", len(ports)))
				w := s.sweep(c, objects, ports, c.Options(2))
				c.Progress("")
				reportFailures(c, objects, func(i int) error { return w.Entries[i].Err })
				return ret(c.Wrap(w))
			},
		}, {
			Name: "sweep_fabric", Summary: "Discovers the fabric and sweeps all its ports. It is quicker than doing one after the other.",
			Params: params{sweepParam}, Results: params{p("sweep", "Sweep", ""), p("fabric", "Fabric", "")}, Example: `print(pma.sweep_fabric())`, Run: s.sweepFabric,
		}, {
			Name: "query", Summary: "Reads one attribute. PortExtendedSpeedsCounters comes in the layout that the port's FEC mode calls for.",
			Params: params{targetParam, p("attribute", "string|Attribute", "a name from `pma.attributes()`, or the result of `pma.declare`"),
				p("options?", "table", "", portOption, p("modifier?", "integer", "the attribute modifier"))},
			Results: params{p("sample", "Sample|nil", ""), failure}, Example: `print(pma.query("leaf01/3", "PortXmitDataSL").XmtDataSL0)`, Run: s.query,
		}, {
			Name: "capabilities", Summary: "Says what a port's agent supports.", Params: params{targetParam},
			Results: params{p("capabilities", "table|nil", "`mask` and `mask2`, and the booleans `all_ports`, `extended`, `extended_errors`, `xmit_wait`, `qp1_dropped` and `rs_fec`"), failure},
			Example: `print(pma.capabilities("leaf01").extended_errors)`, Run: s.capabilities,
		}, {
			Name: "reset",
			Summary: "Clears counters. It needs `resets = true` in the header, or `--allow-reset`. All output is flushed first, " +
				"and a known port must first prove that its LID is still its own.",
			Params: params{p("target", "Port|Port[]|string|integer", "one port or many"), p("counters", "string[]|nil", "cleared in every attribute that holds them"),
				p("options?", "table", "", portOption, p("attribute?", "string", "only in this attribute; with no counters, all of it"),
					p("mask?", "string", "with an attribute: CounterSelect, and CounterSelect2 above bit 15"))},
			Results: params{p("done", "boolean|nil", "failures among many ports become `unchecked` records, and give false"), failure},
			Example: "script { summary = \"Clear one counter\", resets = true }\npma.reset(\"leaf01/3\", { \"SymbolErrorCounter\" })", Run: s.reset,
		}, declareFunc, {
			Name: "attributes", Summary: "Lists the standard attributes, or the fields of one.",
			Params: params{p("attribute?", "string", "")}, Results: params{p("names", "string[]", "")},
			Example: `print(table.concat(pma.attributes("PortRcvErrorDetails"), " "))`,
			Run: func(c call) results {
				if c.Arg(1) == lua.LNil {
					return ret(engine.List(c, attr.Names(attr.ClassPMA), str))
				}
				return ret(engine.List(c, findAttribute(c, attr.ClassPMA, c.Text(1)).Fields, func(f *attr.Field) lua.LValue { return str(f.Name) }))
			},
		}, {
			Name: "describe", Summary: "Explains a counter of any source.", Params: params{p("counter", "string", "")},
			Results: params{p("info", "table|nil", "`unit`, `meaning` and perhaps `advice`; nil for a counter that ibtally does not know")},
			Example: `print(pma.describe("PortXmitDiscards").meaning)`,
			Run: func(c call) results {
				info, known := catalogue()[c.Text(1)]
				if !known {
					return ret(lua.LNil)
				}
				return ret(table(c, entry{"unit", str(info.Unit)}, entry{"meaning", str(info.Meaning)}, entry{"advice", optional(info.Advice)}))
			},
		}},
	}
}

func findAttribute(c call, class uint8, name string) *attr.Attribute {
	a := attr.Find(class, name)
	if a == nil {
		c.Raise("unknown attribute %q%s", name, engine.Suggest(name, attr.Names(class)))
	}
	return a
}

func (s *Session) portArgument(c call, v lua.LValue) (*portObject, error) {
	if port, ok := engine.As[*portObject](v); ok {
		s.attach(c, port.owner)
		return port, nil
	}
	return s.locate(c, parseAddress(c, c.ToString(v)), false)
}

func sweepOptions(c call, o engine.Table) pma.SweepOptions {
	groups, known := map[string]pma.Groups{"errors": pma.Errors, "traffic": pma.Traffic, "all": pma.Errors | pma.Traffic}[cmp.Or(o.Text("counters"), "all")]
	if !known {
		c.Raise("counters must be errors, traffic or all, not %q", o.Text("counters"))
	} else if o.Flag("fec") {
		groups |= pma.FEC
	}
	return pma.SweepOptions{Groups: groups, Sums: o.Flag("sums")}
}

// sweepFabric discovers and sweeps at once, unless the session keeps its topology or has only a shard of it.
func (s *Session) sweepFabric(c call) results {
	var f *fabricObject
	var w *sweepObject
	if s.config.Rediscover > 0 || s.config.Shards > 0 {
		f = s.discover(c)
		objects, ports := portList(f.wrapPorts(c, f.selectPorts(c, engine.Table{})))
		w = s.sweep(c, objects, ports, c.Options(1))
	} else {
		s.nameMap(c)
		options := sweepOptions(c, c.Options(1))
		c.Progress("discovering and reading the fabric")
		found, sweep, err := s.pma(c).DiscoverAndSweep(c.Context(), fabric.Options{NoFDR10: s.access.NoFDR10}, options)
		s.survive(c, err)
		f, w = s.newFabric(c, found), &sweepObject{Sweep: sweep, groups: options.Groups}
		for i := range w.Entries {
			w.ports = append(w.ports, f.port(w.Entries[i].Port))
		}
	}
	c.Progress("")
	f.reportProblems(c)
	reportFailures(c, w.ports, func(i int) error { return w.Entries[i].Err })
	return ret(c.Wrap(w), c.Wrap(f))
}

func (s *Session) sweep(c call, objects []*portObject, ports []*fabric.Port, o engine.Table) *sweepObject {
	options := sweepOptions(c, o)
	for _, port := range objects {
		s.attach(c, port.owner)
	}
	sweep, err := s.pma(c).Sweep(c.Context(), ports, options)
	if s.survive(c, err); len(objects) > 0 {
		s.kept.observe(objects[0].owner.Fabric, sweep, options.Groups)
	}
	return &sweepObject{Sweep: sweep, ports: objects, groups: options.Groups}
}

// target resolves argument 1. A LID with a port number needs no look-up, and gives no port object.
func (s *Session) target(c call, number int) (pma.Target, *portObject, error) {
	if lid, isLID := c.Arg(1).(lua.LNumber); isLID && number >= 0 {
		return pma.Target{LID: parseAddress(c, lid.String()).LID, Number: uint8(number)}, nil, nil
	}
	port, err := s.portArgument(c, c.Arg(1))
	if err != nil {
		return pma.Target{}, nil, err
	}
	if number >= 0 && number != attr.AllPorts {
		other, err := port.Node.Port(number)
		if err != nil {
			return pma.Target{}, nil, err
		}
		port = port.owner.port(other)
	}
	target := pma.At(port.Port)
	if number == attr.AllPorts {
		target.Number = attr.AllPorts
	}
	return target, port, nil
}

func failAt(c call, t pma.Target, port *portObject, err error) results {
	if port == nil && t.LID != 0 {
		err = fmt.Errorf("LID %d port %d: %w", t.LID, t.Number, err)
	}
	return fail(c, port, err)
}

func (s *Session) query(c call) results {
	var q pma.Query
	if own, ok := engine.As[*attributeObject](c.Arg(2)); ok {
		q = own.Query
	} else {
		q.Attribute = findAttribute(c, attr.ClassPMA, c.Text(2))
	}
	q.Modifier = uint32(within(c, c.Options(3), "modifier", 0, 0, 1<<32-1))
	target, port, failure := s.target(c, within(c, c.Options(3), "port", -1, 0, attr.AllPorts))
	if failure != nil {
		return fail(c, nil, failure)
	}
	reading, failure, err := s.pma(c).Query(c.Context(), target, q)
	if s.survive(c, err); failure != nil {
		return failAt(c, target, port, failure)
	}
	sample := &sampleObject{Sample: &reading.Sample, attribute: reading.Attribute.Name, texts: wideFields(reading.Attribute, reading.Data)}
	if port != nil {
		sample.subject = port
	}
	return ret(c.Wrap(sample))
}

func (s *Session) capabilities(c call) results {
	number := -1
	if c.Arg(1).Type() == lua.LTNumber {
		number = 0
	}
	target, port, failure := s.target(c, number)
	if failure != nil {
		return fail(c, nil, failure)
	}
	caps, failure, err := s.pma(c).Capabilities(c.Context(), target)
	if s.survive(c, err); failure != nil && port == nil {
		return fail(c, nil, fmt.Errorf("LID %d: %w", target.LID, failure))
	} else if failure != nil {
		return fail(c, port, failure)
	}
	has := func(name string, bits attr.Capabilities) entry { return entry{name, lua.LBool(caps&bits != 0)} }
	return ret(table(c, entry{"mask", num(caps & 0xffff)}, entry{"mask2", num(caps >> 16)}, has("all_ports", attr.AllPortSelect),
		has("extended", attr.ExtendedAll|attr.ExtendedData), has("extended_errors", attr.ExtendedErrors), has("xmit_wait", attr.XmitWait),
		has("qp1_dropped", attr.QP1Dropped), has("rs_fec", attr.RSFEC)))
}

func resetSelection(c call) pma.Selection {
	o, selection := c.Options(3), pma.Selection{Counters: engine.Strings(c.Arg(2))}
	for _, name := range selection.Counters {
		indexOf(c, fullLayout, name)
	}
	if o.Has("attribute") {
		selection.Attribute = findAttribute(c, attr.ClassPMA, o.Text("attribute"))
	}
	if c.Arg(2) != lua.LNil && len(selection.Counters) == 0 {
		c.Raise("the list of counters is empty")
	}
	if o.Has("mask") {
		if selection.Mask = exact(c, "mask", o.Get("mask")); selection.Mask == 0 || selection.Attribute == nil || selection.Counters != nil {
			c.Raise("a mask must not be 0, needs an attribute, and cannot go with a list of counters")
		}
	}
	c.Reject(selection.Check())
	return selection
}

func (s *Session) reset(c call) results {
	if !c.MayReset() {
		c.Raise("resets are not allowed here: a script needs resets = true in its header, the REPL and -e need --allow-reset, and serve and --sandbox never allow them")
	}
	selection, many := resetSelection(c), c.Arg(1).Type() == lua.LTTable
	var targets []pma.Target
	objects, _ := portList(c.Arg(1))
	for _, port := range objects {
		s.attach(c, port.owner)
		targets = append(targets, pma.At(port.Port))
	}
	if many && c.Options(3).Has("port") {
		c.Raise("the port option goes with one target")
	} else if !many {
		target, port, err := s.target(c, within(c, c.Options(3), "port", -1, 0, attr.AllPorts))
		if err != nil {
			return fail(c, nil, err)
		}
		targets, objects = []pma.Target{target}, []*portObject{port}
	}
	c.Publish()
	failures, err := withSets(s.mads(c), func() ([]error, error) { return s.reader.Reset(c.Context(), targets, selection) })
	s.survive(c, err)
	notReset := func(i int) error {
		if failures[i] == nil {
			return nil
		}
		return fmt.Errorf("not reset: %w", failures[i])
	}
	if !many && failures[0] != nil {
		return failAt(c, targets[0], objects[0], notReset(0))
	} else if many {
		reportFailures(c, objects, notReset)
	}
	return ret(lua.LBool(errors.Join(failures...) == nil))
}

// withSets lifts the client's ban on Sets for one call.
func withSets(client *mad.Client, run func() ([]error, error)) ([]error, error) {
	config := client.Config()
	defer client.Configure(config)
	config.AllowSets = true
	client.Configure(config)
	return run()
}
