// Package subnet declares the Lua module fabric, with its types Fabric, Node and Port.
package subnet

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/hostlist"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/source"
	lua "github.com/yuin/gopher-lua"
)

type binding struct{ *session.Session }

// Module declares fabric.
func Module(s *session.Session) *engine.Module {
	b := binding{s}
	return &engine.Module{
		Name:    "fabric",
		Summary: "Finds the nodes, ports and cables of the subnet.",
		Types:   []*engine.Type{fabricType(s), nodeType, portType},
		Names:   b.nodeNames(),
		FlagTypes: []engine.FlagType{
			{Name: "hostlist", Placeholder: "HOSTLIST", Parse: parseHostlistFlag},
			{Name: "port", Placeholder: "NODE/PORT", Parse: b.parsePortFlag},
		},
		Funcs: []engine.Func{{
			Name: "discover",
			Summary: "Walks the fabric by directed route. It needs no subnet manager. " +
				"What it cannot reach becomes `unchecked` records.",
			Params: bind.Params{engine.P("options?", "table", "",
				engine.P("anew?", "boolean", "under `serve`, do not use the topology that it keeps"),
				engine.P("patient?", "boolean", "try once more if there are more problems than in the last discovery"))},
			Results: bind.Params{engine.P("fabric", "Fabric", "")},
			Example: `print(#fabric.discover():nodes() .. " nodes")`,
			Run:     b.discover,
		}, {
			Name: "load",
			Summary: "Reads a saved topology: ibnetdiscover's text or cache, a snapshot, or an ibdiagnet dump. " +
				"A sweep of its ports checks that each LID still has the same owner.",
			Params:  bind.Params{engine.P("file", "string", "")},
			Results: bind.Params{engine.P("fabric", "Fabric", "")},
			Trusted: true,
			Example: "fabric.discover():save_cache(\"fabric.cache\")\nprint(fabric.load(\"fabric.cache\"))",
			Run:     b.load,
		}, {
			Name:    "locate",
			Summary: "Finds one port, without walking the whole fabric where it can. With no address it gives the local port.",
			Params: bind.Params{
				engine.P("address?", "string|integer", AddressForms),
				engine.P("options?", "table", "",
					engine.P("linked?", "boolean", "also learn the node's other ports and their peers"),
					engine.P("by_sa?", "boolean", "ask the SA first, which needs no SMP but gives no state or rate")),
			},
			Results: bind.Params{foundPort, bind.Failure},
			Example: `print(fabric.locate("leaf01/3", { linked = true }).peer)`,
			Run:     b.locate,
		}, whereFunc, {
			Name:    "configure",
			Summary: "Sets how the fabric is reached. What the user set with global options stays as it is.",
			Params:  bind.Params{accessOptions},
			Example: `fabric.configure { timeout = 2 }`,
			Run:     b.configure,
		}, {
			Name:    "manager",
			Summary: "Tests that the subnet manager answers, by asking its SA about the local port.",
			Results: bind.Params{engine.P("lid", "integer|nil", "the subnet manager's LID"), bind.Failure},
			Example: `print(fabric.manager())`,
			Run:     b.manager,
		}, {
			Name:    "device",
			Summary: "Opens the local port, and names it.",
			Results: bind.Params{
				engine.P("device", "string", "such as mlx5_0"), engine.P("port", "integer", ""), engine.P("lid", "integer", ""),
			},
			Example: `print(fabric.device())`,
			Run:     b.device,
		}, {
			Name:    "source",
			Summary: "Names the kind of source that the script is reading. To decide what to do, use `fabric.traits`.",
			Results: bind.Params{engine.P("kind", "string", "hardware, ibsim, scenario, topology, snapshot or dump").Of(sourceKinds)},
			Example: `print(fabric.source())`,
			Run:     b.kind,
		}, {
			Name:    "traits",
			Summary: "Says what the source can do.",
			Results: bind.Params{engine.P("traits", "table", "",
				engine.P("title", "string", "where the data comes from, as a heading"),
				engine.P("counters", "boolean", "it has counters, and not only a topology"),
				engine.P("live", "boolean", "a later reading shows a later moment"),
				engine.P("link_limits", "boolean", "it says which widths and speeds each port allows"),
				engine.P("simulated", "boolean", "it is a simulator, or a file saved from one"),
				engine.P("restarts", "boolean", "it starts anew with each command, as a scenario does outside a test"))},
			Example: `print(fabric.traits().live)`,
			Run:     b.traits,
		}, {
			Name:    "stats",
			Summary: "Counts the MADs that this process has sent.",
			Results: bind.Params{engine.P("counts", "table", "sent, sets, timeouts, busy, redirects, dropped and failed")},
			Example: "fabric.discover()\nprint(fabric.stats().sent)",
			Run:     b.stats,
		}, {
			Name:    "hostlist",
			Summary: "Expands a Slurm hostlist.",
			Params:  bind.Params{engine.P("text", "string", "")},
			Results: bind.Params{engine.P("hosts", "string[]", "")},
			Example: `print(#fabric.hostlist("gpu[001-064]"))`,
			Run:     expandHostlist,
		}, {
			Name:    "fold",
			Summary: "Folds names into a Slurm hostlist, sorted and each once.",
			Params:  bind.Params{engine.P("hosts", "string[]", "")},
			Results: bind.Params{engine.P("hostlist", "string", "")},
			Example: `print(fabric.fold { "gpu002", "gpu001", "gpu007" })`,
			Run: func(c engine.Call) bind.Results {
				return engine.Return(bind.String(hostlist.Fold(engine.Strings(c.Arg(1)))))
			},
		}, {
			Name:    "gbps",
			Summary: "Gives the data rate of a link. A speed alone means four lanes.",
			Params:  bind.Params{engine.P("rate", "string", `such as "4xHDR", "NDR" or "200"`)},
			Results: bind.Params{engine.P("gbps", "number", "Gb/s in each direction")},
			Example: `print(fabric.gbps("2xNDR"))`,
			Run:     gbps,
		}},
	}
}

func parseHostlistFlag(text string) (func(engine.Call) lua.LValue, error) {
	hosts, err := hostlist.Expand(text)
	return func(c engine.Call) lua.LValue { return engine.List(c, hosts, bind.String) }, err
}

func (b binding) parsePortFlag(text string) (func(engine.Call) lua.LValue, error) {
	address, err := fabric.ParseAddress(text)
	return func(c engine.Call) lua.LValue {
		port, err := locate(c, b.Session, address, source.Search{Linked: true})
		c.Reject(err)
		return c.Wrap(port)
	}, err
}

func (b binding) discover(c engine.Call) bind.Results {
	b.Names(c) // a wrong file is better said before the work than after
	c.Progress("discovering the fabric")
	how := source.Discovery{Anew: c.Options(1).Flag("anew"), Patient: c.Options(1).Flag("patient")}
	found, err := b.Source().Discover(c.Context(), how)
	c.Progress("")
	b.Conclude(c, err)
	handOver := New
	if c.IsServed() && !how.Anew {
		handOver = Kept
	}
	f := handOver(c, b.Session, found)
	f.ReportProblems(c)
	return engine.Return(c.Wrap(f))
}

// Open reads a file that holds a topology, and warns of what is odd about it.
func Open(c engine.Call, path string) (*reading.Reading, error) {
	c.Uses(path, engine.Reading)
	content, err := source.OpenReading(path)
	if err != nil {
		return nil, err
	}
	c.Loads(content.Path)
	for _, warning := range content.Warnings {
		c.Warn(warning)
	}
	return content.Reading, nil
}

func (b binding) load(c engine.Call) bind.Results {
	saved, err := Open(c, c.Text(1))
	c.Reject(err)
	return engine.Return(c.Wrap(New(c, b.Session, saved.Fabric)))
}

func (b binding) locate(c engine.Call) bind.Results {
	const localPort = "0"
	address := ParseAddress(c, cmp.Or(c.Text(1), localPort))
	how := source.Search{Linked: c.Options(2).Flag("linked"), BySA: c.Options(2).Flag("by_sa")}
	port, err := locate(c, b.Session, address, how)
	if err != nil {
		return Fail(c, nil, err)
	}
	if c.Arg(1) == lua.LNil {
		port = port.Owner.Port(port.Port) // on a switch, port 0 itself is the local port
	}
	return engine.Return(c.Wrap(port))
}

func (b binding) manager(c engine.Call) bind.Results {
	lid, failure, err := b.Source().Manager(c.Context())
	b.Conclude(c, err)
	if failure != nil {
		return Fail(c, nil, failure)
	}
	return engine.Return(bind.Number(lid))
}

func (b binding) device(c engine.Call) bind.Results {
	local, err := b.Source().Local()
	b.Conclude(c, err)
	return engine.Return(bind.String(local.Device), bind.Number(local.Number), bind.Number(local.LID))
}

func (b binding) kind(engine.Call) bind.Results {
	return engine.Return(bind.String(string(b.Source().Traits().Kind)))
}

func (b binding) traits(c engine.Call) bind.Results {
	traits := b.Source().Traits()
	return engine.Return(bind.Table(c,
		bind.Named("title", bind.String(traits.Title)),
		bind.Named("counters", lua.LBool(traits.Counters)),
		bind.Named("live", lua.LBool(traits.Live)),
		bind.Named("link_limits", lua.LBool(traits.LinkLimits)),
		bind.Named("simulated", lua.LBool(traits.Simulated)),
		bind.Named("restarts", lua.LBool(traits.Kind == source.Scenario && !b.Testing())),
	))
}

func (b binding) stats(c engine.Call) bind.Results {
	stats := b.Source().Stats()
	return engine.Return(bind.Table(c,
		bind.Named("sent", bind.Number(stats.Sent)),
		bind.Named("sets", bind.Number(stats.Sets)),
		bind.Named("timeouts", bind.Number(stats.Timeouts)),
		bind.Named("busy", bind.Number(stats.Busy)),
		bind.Named("redirects", bind.Number(stats.Redirects)),
		bind.Named("dropped", bind.Number(stats.Dropped)),
		bind.Named("failed", bind.Number(stats.Failed)),
	))
}

// hostNames reads a hostlist, or a list of names.
func hostNames(c engine.Call, v lua.LValue) []string {
	text, isText := v.(lua.LString)
	if !isText {
		return engine.Strings(v)
	}
	hosts, err := hostlist.Expand(string(text))
	c.Reject(err)
	return hosts
}

func expandHostlist(c engine.Call) bind.Results {
	return engine.Return(engine.List(c, hostNames(c, c.Arg(1)), bind.String))
}

func gbps(c engine.Call) bind.Results {
	withoutUnit := strings.TrimRight(c.Text(1), "GgBbps/ec ")
	if number, err := strconv.ParseFloat(withoutUnit, 64); err == nil && number > 0 {
		return engine.Return(bind.Number(number))
	}
	lanes, speed, err := bind.Rate(c.Text(1))
	c.Reject(err)
	return engine.Return(bind.Number(float64(lanes) * speed.LaneBits() / 1e9))
}

var sourceKinds = &engine.Enum{
	Name:   "SourceKind",
	Values: bind.Names(source.Hardware, source.Ibsim, source.Scenario, source.Topology, source.Snapshot, source.Dump),
}
