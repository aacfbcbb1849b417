package localhost

import (
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/sweeps"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/collect"
	"github.com/ibtally/ibtally/hw/reading"
	lua "github.com/yuin/gopher-lua"
)

const sweepHost = "local sweep = rdma.sweep(assert(rdma.links()))\n"

func (b binding) sweepFunc() engine.Func {
	return engine.Func{
		Name: "sweep",
		Summary: "Reads many links at once, into rows that belong to them. " +
			"What fails becomes an `unchecked` record, and what the driver does not have is left out.",
		Params: bind.Params{
			engine.P("links", "HostLink[]", ""),
			engine.P("options?", "table", "",
				engine.P("sets?", "string[]", "any of adapter, port_counters, counters and net_counters, which hold what the "+
					"functions of those names give; by default, all. net_counters has a part for each network device").Of(bind.HostSets),
				engine.P("report?", "boolean", "false leaves it to `Sweep:report` to say what could not be read")),
		},
		Results: bind.Params{engine.P("sweep", "Sweep", "")},
		Example: sweepHost + `for link, sample in sweep:rows("counters") do print(link, sample.out_of_buffer) end`,
		Run:     b.sweep,
	}
}

// hostSets reads a list of names. Nil stands for all.
func hostSets(c engine.Call, names lua.LValue) (sets []*reading.Set) {
	all := collect.SetsOf(reading.HostLinks)
	if names == lua.LNil {
		return all
	}
	var known []string
	for _, set := range all {
		known = append(known, set.Name)
	}
	for _, name := range engine.Strings(names) {
		i := slices.Index(known, name)
		if i < 0 {
			c.Raise("unknown set %q%s", name, engine.Suggest(name, known))
		}
		sets = append(sets, all[i])
	}
	if sets == nil {
		c.Raise(`the list of sets is empty: write one such as { "adapter", "counters" }`)
	}
	return sets
}

func (b binding) sweep(c engine.Call) bind.Results {
	sets, err := reading.Choose(hostSets(c, c.Options(2).Get("sets"))...)
	c.Check(err)
	owners, links := b.linksToSweep(c)
	sweep := reading.NewHostSweep(links, sets.Sets())
	if len(links) > 0 {
		stack, err := b.current().RDMA()
		c.Check(err)
		c.Check(collect.New().SweepHost(c.Context(), stack, sweep, sets))
	}

	w := sweeps.OfLinks(owners, sweep)
	w.Report(c, c.Options(2))
	return engine.Return(c.Wrap(w))
}

// linksToSweep reads argument 1, and gives each link once.
func (b binding) linksToSweep(c engine.Call) (owners []sweeps.Owner, links []*reading.HostLink) {
	_, boot := b.whoAmI()
	listed := map[string]bool{}
	for _, item := range engine.Items(c.Arg(1)) {
		link := bind.Object[*hostLink](item)
		link.needLocal(c)
		if listed[link.Name()] {
			continue
		}
		listed[link.Name()] = true
		if link.BootID != boot {
			link = b.local(link.Link) // a simulated host can restart while a script runs
		}
		owners, links = append(owners, link), append(links, &link.HostLink)
	}
	return owners, links
}
