package sweeps

import (
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/source"
	lua "github.com/yuin/gopher-lua"
)

type binding struct{ *session.Session }

func (b binding) live() bool { return b.Source().Traits().Live }

var (
	targetParam = engine.P("target", "Port|string|integer", "a port, or its address: "+subnet.AddressForms)
	portOption  = engine.P("port?", "integer", "another port of the same node; 255 means all of them. "+
		"With a LID as the target, nothing else is asked of the node")
	portsParam = engine.P("ports", "Port[]|Node[]|string", `or "all", which discovers the fabric and reads it at the same time`)
	sweepParam = engine.P("options?", "table", "", setsOption, countersOption, fecOption,
		engine.P("sums?", "boolean", "read each switch's all-port sum first, and skip its ports if that is zero"),
		engine.P("patient?", "boolean", "where there was no answer, ask once more and wait three times as long"),
		engine.P("report?", "boolean", "false leaves it to `Sweep:report` to say what could not be read"),
		engine.P("follow?", "boolean", `with "all", for one of a series: keep the topology while it holds, so that the sweeps have `+
			"the same `fabric`. Under `serve`, the scripts share one such reading in each round"),
		engine.P("turns?", "integer", "with `follow`, on more than 256 ports: read a quiet node's PHY counters in only one of this many "+
			"sweeps, and let a switch's sum stand for its narrow counters in the others. `phy_age` says how old they are, "+
			"and a delta lacks them until they have been read again"),
		phyOptionalOption, moduleAgeOption)
	sampleOrFailure = bind.Params{engine.P("sample", "Sample|nil", ""), bind.Failure}
)

// PMAModule declares pma.
func PMAModule(s *session.Session) *engine.Module {
	b := binding{s}
	return &engine.Module{
		Name:    "pma",
		Summary: "Reads port counters from the performance management agents. Nothing here but `reset` changes a counter.",
		Types:   []*engine.Type{samples.Type(b.live), b.sweepType(), attributeType},
		Terms:   samples.Terms,
		Funcs: []engine.Func{{
			Name: "read",
			Summary: "Reads one port's counters; of a switch, the address must name a port. An error counter is read in both widths where the port has them: " +
				"its total is the greater, and a rise in either counts.",
			Params:  bind.Params{targetParam, engine.P("options?", "table", "", setsOption, countersOption, fecOption)},
			Results: sampleOrFailure,
			Example: `print(pma.read("leaf01/3").SymbolErrorCounter)`,
			Run:     b.read,
		}, {
			Name: "sweep",
			Summary: "Reads many ports at once, as `read` would. Ports that fail become `unchecked` records. " +
				"The loss of a set other than errors and traffic costs only that set.",
			Params:  bind.Params{portsParam, sweepParam},
			Results: bind.Params{engine.P("sweep", "Sweep", "")},
			Example: `print(pma.sweep("all", { sets = { "errors", "PortXmitDiscardDetails" } }))`,
			Run:     b.sweep,
		}, b.measureFunc(), {
			Name:    "query",
			Summary: "Reads one attribute. PortExtendedSpeedsCounters comes in the layout that the port's FEC mode calls for.",
			Params: bind.Params{
				targetParam,
				engine.P("attribute", "string|Attribute", "a name from `pma.attributes()`, or the result of `pma.declare`").Of(bind.PMAAttributes),
				engine.P("options?", "table", "", portOption, engine.P("modifier?", "integer", "the attribute modifier")),
			},
			Results: sampleOrFailure,
			Example: `print(pma.query("leaf01/3", "PortXmitDataSL").XmtDataSL0)`,
			Run:     b.query,
		}, {
			Name:    "capabilities",
			Summary: "Says what a port's agent supports.",
			Params:  bind.Params{targetParam},
			Results: bind.Params{
				engine.P("capabilities", "table|nil", "`mask` and `mask2`, and the booleans `all_ports`, `extended`, "+
					"`extended_errors`, `xmit_wait`, `qp1_dropped` and `rs_fec`"),
				bind.Failure,
			},
			Example: `print(pma.capabilities("leaf01").extended_errors)`,
			Run:     b.capabilities,
		}, b.resetFunc(), declareFunc, {
			Name:    "attributes",
			Summary: "Lists the standard attributes, or the fields of one.",
			Params:  bind.Params{engine.P("attribute?", "string", "").Of(bind.PMAAttributes)},
			Results: bind.Params{engine.P("names", "string[]", "")},
			Example: `print(table.concat(pma.attributes("PortRcvErrorDetails"), " "))`,
			Run:     listAttributes,
		}, {
			Name:    "counters",
			Summary: "Lists the counters and gauges of a set.",
			Params:  bind.Params{engine.P("set", "string|Attribute", "one that `pma.sweep` or `rdma.sweep` takes").Of(bind.Sets)},
			Results: bind.Params{engine.P("names", "string[]", "")},
			Example: `print(table.concat(pma.counters("errors"), " "))`,
			Run:     listCounters,
		}, {
			Name:    "describe",
			Summary: "Explains a counter of any source.",
			Params:  bind.Params{engine.P("counter", "string", "")},
			Results: bind.Params{counterInfo},
			Example: `print(pma.describe("PortXmitDiscards").meaning)`,
			Run:     describe,
		}},
	}
}

// ask runs a request. One that clears counters needs the user's leave, and all output must be out before it goes.
func (b binding) ask(c engine.Call, clears bool, request func(source.Source) error) {
	from := b.Source()
	if !clears {
		b.Conclude(c, request(from))
		return
	}
	needResets(c)
	c.Publish()
	from.WithResets(func() { b.Conclude(c, request(from)) })
}

// countsForOnePort leaves out the PHY's sets, which a port 0 does not have unless they describe its node.
func countsForOnePort(set *reading.Set) bool { return set.Of == reading.Ports && !isPHY(set) }

func (b binding) readPorts(c engine.Call, ports []*subnet.Port, options reading.SweepOptions) *Sweep {
	var prepared *subnet.Fabric
	readsCounters := slices.ContainsFunc(options.Sets.Sets(), countsForOnePort)
	for _, port := range ports {
		if readsCounters {
			port.NeedOnePort(c)
		}
		if port.Owner != prepared {
			prepared = port.Owner
			prepared.Prepare(c, b.Session)
		}
	}
	options, restore := withoutPHY(c, options)
	var sweep *reading.Sweep
	b.ask(c, options.Sets.Clears() != "", func(from source.Source) (err error) {
		sweep, err = from.Sweep(c.Context(), subnet.Bare(ports), options)
		return err
	})
	return newSweep(restore(sweep), ports)
}

func (b binding) read(c engine.Call) bind.Results { return b.readOne(c, sweepOptions(c, c.Options(2))) }

func (b binding) readOne(c engine.Call, options reading.SweepOptions) bind.Results {
	for _, set := range options.Sets.Sets() {
		if set.Of != reading.Ports {
			c.Raise("the set %s does not belong to a port: read it with pma.sweep", set.Name)
		}
	}
	port, err := subnet.Resolve(c, b.Session, c.Arg(1))
	if err != nil {
		return subnet.Fail(c, nil, err)
	}
	w := b.readPorts(c, []*subnet.Port{port}, options)
	if err := w.Entries[0].Err; err != nil {
		return subnet.Fail(c, port, err)
	}
	w.Report(c, c.Options(2))
	return engine.Return(c.Wrap(w.Sample(0)))
}

func (b binding) sweep(c engine.Call) bind.Results {
	return engine.Return(c.Wrap(b.take(c, c.Options(2))))
}

// take sweeps the ports of argument 1.
func (b binding) take(c engine.Call, given engine.Table) *Sweep {
	options := sweepOptions(c, given)
	if c.Arg(1).Type() == lua.LTString {
		if c.Text(1) != "all" {
			c.Raise(`ports must be a list or "all", not %q: to read one port, use pma.read`, c.Text(1))
		}
		if given.Flag("follow") {
			return b.follow(c, options, given)
		}
		return b.readAll(c, given)
	}
	if given.Flag("follow") {
		c.Raise(`follow goes with "all": to follow some ports, use Sweep:again`)
	}

	ports := subnet.PortsToRead(c, c.Arg(1))
	c.Progress(fmt.Sprintf("reading %d ports", len(ports)))
	w := b.readPorts(c, ports, options)
	c.Progress("")
	w.Report(c, given)
	return w
}

func (b binding) readAll(c engine.Call, given engine.Table) *Sweep {
	options := sweepOptions(c, given)
	b.Names(c) // a wrong file is better said before the work than after
	c.Progress("discovering and reading the fabric")
	options, restore := withoutPHY(c, options)
	var taken *reading.Reading
	b.ask(c, options.Sets.Clears() != "", func(from source.Source) (err error) {
		taken, err = from.Read(c.Context(), options)
		return err
	})
	c.Progress("")

	w := Of(subnet.New(c, b.Session, taken.Fabric), restore(taken.Sweep))
	w.fabric.ReportProblems(c)
	w.Report(c, given)
	return w
}
