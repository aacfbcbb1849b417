package sweeps

import (
	"fmt"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/collect"
	"github.com/ibtally/ibtally/hw/reading"
	lua "github.com/yuin/gopher-lua"
)

const phyPrefix = "phy_"

var (
	phyOptionalOption = engine.P("phy_optional?", "boolean",
		"has no effect: PHY data that a node lacks are always absent, and those that it withholds always unchecked")
	moduleAgeOption = engine.P("module_age?", "number|string", "use a module's data again until they are this old")

	phyParam = engine.P("options?", "table", "",
		engine.P("sets?", "string[]", "any of errors, histogram, retries, link, module, uptime and node").Of(phySetNames),
		phyOptionalOption, moduleAgeOption)
)

// PHYModule declares phy.
func PHYModule(s *session.Session) *engine.Module {
	b := binding{s}
	return &engine.Module{
		Name: "phy",
		Summary: "Reads the physical layer of NVIDIA's switches and adapters: bit errors, modules and firmware. " +
			"It cannot clear or set anything. `pma.sweep` takes the same sets, with `phy_` before their names. " +
			"What a device does not have is absent. Nodes that should answer and do not are one `unchecked` record of the kind no-phy.",
		Funcs: []engine.Func{{
			Name:    "read",
			Summary: "Reads one port; by default, every set.",
			Params:  bind.Params{targetParam, phyParam},
			Results: sampleOrFailure,
			Example: `print(phy.read("leaf01/3").module_serial)`,
			Run:     b.readPHY,
		}, {
			Name:    "sweep",
			Summary: "Reads many ports, one request at a time for each node; by default, the set errors.",
			Params:  bind.Params{engine.P("ports", "Port[]|Node[]", ""), phyParam},
			Results: bind.Params{engine.P("sweep", "Sweep", "")},
			Example: `local ports = fabric.discover():ports { linked = true }
local before = phy.sweep(ports)
clock.sleep(1)
for port, rise in phy.sweep(ports):since(before):each() do
  if rise:state("phy_received_bits") == "ok" then
    print(port, rise.phy_corrected_bits / rise.phy_received_bits)
  end
end`,
			Run: b.sweepPHY,
		}, {
			Name:    "fields",
			Summary: "Lists the fields of a set. `pma.describe` explains each.",
			Params:  bind.Params{engine.P("set", "string", "").Of(phySetNames)},
			Results: bind.Params{engine.P("names", "string[]", "")},
			Example: `print(table.concat(phy.fields("module"), " "))`,
			Run:     func(c engine.Call) bind.Results { return fieldNames(c, findPHYSet(c, c.Text(1))) },
		}, b.declareRegister()},
	}
}

func isPHY(set *reading.Set) bool { return strings.HasPrefix(set.Name, phyPrefix) }

// phySets lists the sets of the physical layer, whichever collector fills them.
func phySets() (sets []*reading.Set) {
	for _, set := range collect.Sets() {
		if isPHY(set) {
			sets = append(sets, set)
		}
	}
	return sets
}

var phySetNames = func() *engine.Enum {
	names := &engine.Enum{Name: "PHYSetName"}
	for _, set := range phySets() {
		names.Values = append(names.Values, strings.TrimPrefix(set.Name, phyPrefix), set.Name)
	}
	return names
}()

func findPHYSet(c engine.Call, name string) *reading.Set {
	var known []string
	for _, set := range phySets() {
		short := strings.TrimPrefix(set.Name, phyPrefix)
		if name == short || name == set.Name {
			return set
		}
		known = append(known, short)
	}
	c.Raise("unknown set %q%s", name, engine.Suggest(name, known))
	return nil
}

func phyOptions(c engine.Call, options engine.Table, usual ...*reading.Set) reading.SweepOptions {
	var sets []*reading.Set
	for _, name := range engine.Strings(options.Get("sets")) {
		sets = append(sets, findPHYSet(c, name))
	}
	if sets == nil {
		sets = usual
	}
	list, err := reading.Choose(sets...)
	c.Check(err)
	return reading.SweepOptions{Sets: list, ModuleAge: bind.Duration(c, options.Get("module_age"))}
}

func (b binding) readPHY(c engine.Call) bind.Results {
	return b.readOne(c, phyOptions(c, c.Options(2), phySets()...))
}

func (b binding) sweepPHY(c engine.Call) bind.Results {
	ports := subnet.PortsToRead(c, c.Arg(1))
	c.Progress(fmt.Sprintf("reading the PHY data of %d ports", len(ports)))
	w := b.readPorts(c, ports, phyOptions(c, c.Options(2), findPHYSet(c, "errors")))
	c.Progress("")
	w.Report(c, c.Options(2))
	return engine.Return(c.Wrap(w))
}

// Report says what a new sweep could not read.
func (w *Sweep) Report(c engine.Call, options engine.Table) {
	if options.Get("report") != lua.LFalse {
		w.reportFailures(c)
	}
}

// noFields stands in for the sets that are left out, so that the ports have entries even if no other is asked for.
var noFields = reading.NewSet("none")

// withoutPHY takes the PHY sets out of some options, if the script has turned them off. Restore gives the sweep of those
// options the sets back, as absent.
func withoutPHY(c engine.Call, options reading.SweepOptions) (_ reading.SweepOptions, restore func(*reading.Sweep) *reading.Sweep) {
	options.NoHardware = subnet.PHYIsOff(c)
	var kept, omitted []*reading.Set
	for _, set := range options.Sets.Sets() {
		if subnet.PHYIsOff(c) && isPHY(set) {
			omitted = append(omitted, set)
		} else {
			kept = append(kept, set)
		}
	}
	if len(omitted) == 0 {
		return options, func(sweep *reading.Sweep) *reading.Sweep { return sweep }
	}

	options.Sets = reading.MustChoose(append(kept, noFields)...) // they went together before
	return options, func(sweep *reading.Sweep) *reading.Sweep {
		wide, err := sweep.Widen(omitted)
		c.Check(err)
		return wide
	}
}
