package localhost

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/bindings/internal/sweeps"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/collect"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/rdma"
	"github.com/ibtally/ibtally/hw/reading"
	lua "github.com/yuin/gopher-lua"
)

var (
	packedHosts = engine.P("hosts", "table", "by name, each with `boot_id` and `links`; "+
		"a link has `state`, `rate`, `firmware` and `samples`")

	packFunc = engine.Func{
		Name: "pack",
		Summary: "Turns a sweep of hosts' links into what `state.save` takes. " +
			"It leaves out the rows that failed, and of the set adapter all but the firmware.",
		Params:  bind.Params{engine.P("sweep", "Sweep", "totals")},
		Results: bind.Params{packedHosts},
		Example: sweepHost + `state.save("host.json", { hosts = rdma.pack(sweep) })`,
		Run:     pack,
	}
	unpackFunc = engine.Func{
		Name:    "unpack",
		Summary: "Undoes `pack`, for any number of hosts. It raises for damaged data.",
		Params:  bind.Params{packedHosts},
		Results: bind.Params{engine.P("sweep", "Sweep", "")},
		Example: sweepHost + `print(rdma.unpack(rdma.pack(sweep)).links[1].state)`,
		Run:     unpack,
	}
)

// netPrefix starts the key of a network device's sample. Any other sample has the name of its set.
const netPrefix = "net "

func pack(c engine.Call) bind.Results {
	w := bind.Object[*sweeps.Sweep](c.Arg(1))
	samples.NeedKind(c, w.Kind, counter.Total)
	if len(w.Entries) > 0 {
		c.Raise("only a sweep of hosts' links can be packed: save one of ports with history.save")
	}

	hosts := c.L.NewTable()
	linksOf := map[string]*lua.LTable{}
	for _, link := range w.Links {
		if linksOf[link.Host] == nil {
			linksOf[link.Host] = c.L.NewTable()
			hosts.RawSetString(link.Host, bind.Table(c,
				bind.Named("boot_id", bind.Optional(link.BootID)),
				bind.Named("links", linksOf[link.Host]),
			))
		}
		linksOf[link.Host].RawSetString(link.Name(), packLink(c, w, link))
	}
	return engine.Return(hosts)
}

func packLink(c engine.Call, w *sweeps.Sweep, link *reading.HostLink) *lua.LTable {
	var firmware string
	packed := c.L.NewTable()
	for _, i := range w.RowsOf(reading.Owner{Link: link}) {
		switch row := &w.Rows[i]; {
		case row.Err != nil:
		case row.Set == collect.Adapter.Name:
			firmware = row.Sample.Text(row.Sample.Layout.Index("firmware"))
		case row.Set == collect.NetCounters.Name:
			packed.RawSetString(netPrefix+row.Part, c.Wrap(w.RowSample(i)))
		default:
			packed.RawSetString(strings.TrimSpace(row.Set+" "+row.Part), c.Wrap(w.RowSample(i)))
		}
	}
	return bind.Table(c,
		bind.Named("state", stateName(link.State)),
		bind.Named("rate", bind.Optional(link.Rate)),
		bind.Named("firmware", bind.Optional(firmware)),
		bind.Named("samples", packed),
	)
}

// unpacker gathers the links of packed hosts.
type unpacker struct {
	sweep  *reading.Sweep
	owners []sweeps.Owner
}

func unpack(c engine.Call) bind.Results {
	u := unpacker{sweep: reading.NewHostSweep(nil, collect.SetsOf(reading.HostLinks))}
	c.Check(eachNamed(c.Arg(1), "the hosts", u.addHost))
	return engine.Return(c.Wrap(sweeps.OfLinks(u.owners, u.sweep)))
}

// eachNamed visits the items of a table whose keys are names, in the order of those.
func eachNamed(v lua.LValue, what string, visit func(name string, item lua.LValue) error) error {
	table, isTable := v.(*lua.LTable)
	if !isTable {
		return fmt.Errorf("%s are missing", what)
	}
	var names []string
	for key, _ := table.Next(lua.LNil); key != lua.LNil; key, _ = table.Next(key) {
		if key.Type() != lua.LTString {
			return fmt.Errorf("%s have no names", what)
		}
		names = append(names, key.String())
	}
	slices.Sort(names)
	for _, name := range names {
		if err := visit(name, table.RawGetString(name)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// withTexts gives a table, if each of some fields is text or missing.
func withTexts(v lua.LValue, fields ...string) (engine.Table, error) {
	table, isTable := v.(*lua.LTable)
	if !isTable {
		return engine.Table{}, errors.New("it is not a table")
	}
	for _, field := range fields {
		if value := table.RawGetString(field); value != lua.LNil && value.Type() != lua.LTString {
			return engine.Table{}, fmt.Errorf("its %s is not text", field)
		}
	}
	return engine.Table{LTable: table}, nil
}

func (u *unpacker) addHost(name string, v lua.LValue) error {
	host, err := withTexts(v, "boot_id")
	if err != nil {
		return err
	}
	return eachNamed(host.Get("links"), "its links", func(linkName string, item lua.LValue) error {
		link := &hostLink{HostLink: reading.HostLink{Host: name, BootID: host.Text("boot_id")}, isStored: true}
		return u.addLink(link, linkName, item)
	})
}

func (u *unpacker) addLink(link *hostLink, name string, v lua.LValue) error {
	packed, err := withTexts(v, "state", "rate", "firmware")
	if err != nil {
		return err
	}
	link.Device, link.Number, err = rdma.SplitName(name)
	if err != nil || link.Number < 0 || link.Name() != name {
		return errors.New("that is not the name of a link")
	}
	link.State, link.Rate = stateNumber(packed.Text("state")), packed.Text("rate")
	u.owners, u.sweep.Links = append(u.owners, link), append(u.sweep.Links, &link.HostLink)

	var read time.Time
	err = eachNamed(packed.Get("samples"), "its samples", func(key string, item lua.LValue) error {
		sample, isSample := engine.As[*samples.Sample](item)
		if !isSample || sample.Kind != counter.Total {
			return errors.New("it is not a sample of totals")
		}
		set, part, _ := strings.Cut(key, " ")
		if strings.HasPrefix(key, netPrefix) {
			set = collect.NetCounters.Name
		}
		u.sweep.Rows = append(u.sweep.Rows, reading.Row{Owner: link.RowOwner(), Set: set, Part: part, Sample: *sample.Sample})
		read = cmp.Or(read, sample.Time)
		return nil
	})

	adapter := collect.Adapter.NewValues()
	adapter.Text("firmware", packed.Text("firmware"))
	u.sweep.AddRow(link.RowOwner(), "", adapter, read)
	return err
}

// stateNumber undoes stateName. It gives 0, which is unknown, for any other text.
func stateNumber(name string) int {
	const highest = 15 // of the field's four bits
	for state := 1; state <= highest; state++ {
		if fabric.StateName(state) == name {
			return state
		}
	}
	return 0
}
