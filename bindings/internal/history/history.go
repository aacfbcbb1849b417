// Package history declares the Lua module that saves and loads readings.
package history

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/routes"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/bindings/internal/sweeps"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/snapshot"
	"github.com/ibtally/ibtally/hw/source"
	lua "github.com/yuin/gopher-lua"
)

const sweepAll = "local sweep = pma.sweep(\"all\")\n"

var routesOption = engine.P("routes?", "Routes", "of the sweep's topology: also store every switch's forwarding table")

var (
	loadOptions = engine.P("options?", "table", "",
		engine.P("time?", "number", "treat it as taken at this time, as when the clock has been set back since"))
	loadResults = bind.Params{
		engine.P("reading", "table|nil", "`fabric`, `sweep`, `time` and `file`"),
		engine.P("why?", "string", "why it cannot be read"),
	}
)

type binding struct{ *session.Session }

// Module declares history.
func Module(s *session.Session) *engine.Module {
	b, kept := binding{s}, &shelf{Session: s, readings: map[string]reading.Reading{}}
	return &engine.Module{
		Name: "history",
		Summary: "Saves and loads snapshots: a topology with one exact reading of its counters. " +
			"A history is a folder of them.",
		Funcs: slices.Concat([]engine.Func{{
			Name:    "save",
			Summary: "Writes a snapshot, whole or not at all.",
			Params: bind.Params{
				engine.P("file", "string", ""),
				engine.P("sweep", "Sweep", "totals of errors, traffic and any other sets, from one discovery"),
				engine.P("options?", "table", "",
					engine.P("swept_only?", "boolean", "leave out the nodes that the sweep did not touch"), routesOption),
			},
			Trusted: true,
			Example: sweepAll + `history.save("now.snap", sweep)`,
			Run:     b.save,
		}, {
			Name: "add",
			Summary: "Writes a snapshot into a history, and thins the older ones to one an hour, " +
				"and after two days to one a day.",
			Params: bind.Params{
				engine.P("folder", "string", ""),
				engine.P("sweep", "Sweep", ""),
				engine.P("options?", "table", "",
					engine.P("keep?", "string|integer", `an age such as "30d", or a number of snapshots, beyond which all are deleted`),
					engine.P("keep_going?", "boolean", "a failure to write is `unchecked` and gives nil, instead of stopping the script"),
					routesOption),
			},
			Results: bind.Params{engine.P("file", "string|nil", ""), engine.P("deleted", "integer", "")},
			Trusted: true,
			Example: sweepAll + `print(history.add("snapshots", sweep, { keep = "30d" }))`,
			Run:     b.add,
		}, {
			Name: "load",
			Summary: "Reads a snapshot, an ibdiagnet dump, or a saved topology, which has no sweep and no time. " +
				"A damaged snapshot is never half read.",
			Params:  bind.Params{engine.P("file", "string", ""), loadOptions},
			Results: append(slices.Clone(loadResults), engine.P("is_sheet", "boolean|nil", "the file is a spreadsheet, which `csv` can read")),
			Trusted: true,
			Example: sweepAll + "history.save(\"now.snap\", sweep)\nprint(history.load(\"now.snap\").sweep)",
			Run:     b.load,
		}, {
			Name:    "earlier",
			Summary: "Gives the first of two readings that the source itself holds, as an ibdiagnet dump does.",
			Results: bind.Params{engine.P("reading", "table|nil",
				"as from `load`, and with a `caveat` if its time is in doubt; nil if the source has none")},
			Example: `print(history.earlier())`,
			Run:     b.earlier,
		}, {
			Name:    "list",
			Summary: "Lists a history's snapshots, oldest first.",
			Params: bind.Params{
				engine.P("folder", "string", ""),
				engine.P("since?", "number", "start with the last one taken at or before this time"),
			},
			Results: bind.Params{engine.P("snapshots", "table[]", "each has `file` and `time`")},
			Trusted: true,
			Example: sweepAll + "history.add(\"snapshots\", sweep)\nprint(history.list(\"snapshots\", clock.now() - 3600)[1].file)",
			Run:     list,
		}}, b.byteFuncs(), kept.funcs()),
	}
}

func (b binding) snapshot(c engine.Call, sweep lua.LValue, options engine.Table) *snapshot.Snapshot {
	w := bind.Object[*sweeps.Sweep](sweep)
	samples.NeedKind(c, w.Kind, counter.Total)
	if len(w.Ports) == 0 || !w.AskedSet("errors") || !w.AskedSet("traffic") {
		c.Raise("a snapshot needs a sweep of at least one port, with errors and traffic")
	}
	if len(w.Links) > 0 {
		c.Raise("a snapshot cannot hold hosts' links: save those with rdma.pack and state.save")
	}
	topology := w.Topology(c).Fabric
	var tables snapshot.Tables
	if ways, given := engine.As[*routes.Routes](options.Get("routes")); given {
		tables = ways.All(c, topology)
	}
	return &snapshot.Snapshot{
		Time:      timeOf(b.Session, w),
		Source:    b.Name(),
		Simulated: b.Source().Traits().Simulated,
		Fabric:    topology,
		Sweep:     w.Sweep,
		Tables:    &tables,
	}
}

// timeOf gives the present time for a sweep that read no port.
func timeOf(s *session.Session, w *sweeps.Sweep) time.Time {
	if taken := w.Time(); !taken.IsZero() {
		return taken
	}
	return s.Clock().Now()
}

func write(file string, taken *snapshot.Snapshot, sweptOnly bool) error {
	return engine.Store(file, engine.SnapshotFormat, func(w io.Writer) error { return taken.Write(w, sweptOnly) })
}

func (b binding) save(c engine.Call) bind.Results {
	c.Saves(c.Text(1))
	c.Reject(write(c.Text(1), b.snapshot(c, c.Arg(2), c.Options(3)), c.Options(3).Flag("swept_only")))
	return nil
}

func parseKeep(text string) (keep snapshot.Keep, err error) {
	if text == "" {
		return keep, nil
	}
	if _, notNumber := strconv.ParseFloat(text, 64); notNumber != nil {
		keep.Age, err = engine.ParseDuration(text)
	} else {
		keep.Count, err = strconv.Atoi(text)
	}
	if err != nil || keep.Count <= 0 && keep.Age <= 0 {
		return keep, fmt.Errorf("keep must be an age such as 30d, or a number of snapshots, not %q", text)
	}
	return keep, nil
}

func (b binding) add(c engine.Call) bind.Results {
	keep, err := parseKeep(c.Options(3).Text("keep"))
	c.Reject(err)
	folder, taken := c.Text(1), b.snapshot(c, c.Arg(2), c.Options(3))
	c.Uses(folder, engine.Changing)
	file, writeErr := writeInto(folder, taken)
	// Thinning may be what makes room for the next one.
	deleted, thinErr := snapshot.Thin(folder, taken.Time.Truncate(time.Millisecond), keep)

	err = cmp.Or(writeErr, thinErr)
	if !c.Options(3).Flag("keep_going") {
		c.Reject(err)
	} else if err != nil {
		c.Report(&engine.Error{Kind: "not-saved", Message: err.Error()})
	}
	return engine.Return(bind.Optional(file), bind.Number(deleted))
}

func writeInto(folder string, taken *snapshot.Snapshot) (file string, err error) {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", fmt.Errorf("cannot make the history %s (%w): check the path and its permissions", folder, errors.Unwrap(err))
	}
	file = snapshot.NewPath(folder, taken.Time)
	if err := write(file, taken, false); err != nil {
		return "", err
	}
	return file, nil
}

func (b binding) load(c engine.Call) bind.Results {
	stored, err := subnet.Open(c, c.Text(1))
	if err != nil {
		return engine.Return(lua.LNil, bind.String(err.Error()), lua.LBool(errors.Is(err, source.ErrSheet)))
	}
	retime(stored, c.Options(2))
	return engine.Return(b.convert(c, c.Text(1), stored))
}

// retime moves a reading to the time in the options, if they have one.
func retime(stored *reading.Reading, options engine.Table) {
	if !options.Has("time") || stored.Sweep == nil {
		return
	}
	shift := time.UnixMilli(int64(options.Number("time", 0) * 1000)).Sub(stored.Time)
	stored.Time = stored.Time.Add(shift)
	for i := range stored.Sweep.Entries {
		sample := &stored.Sweep.Entries[i].Sample
		sample.Time = sample.Time.Add(shift)
	}
	for i := range stored.Sweep.Rows {
		sample := &stored.Sweep.Rows[i].Sample
		sample.Time = sample.Time.Add(shift)
	}
}

func (b binding) earlier(c engine.Call) bind.Results {
	stored := b.Source().Earlier()
	if stored == nil {
		return engine.Return(lua.LNil)
	}
	return engine.Return(b.convert(c, b.Name(), stored))
}

func (b binding) convert(c engine.Call, file string, stored *reading.Reading) *lua.LTable {
	f := subnet.New(c, b.Session, stored.Fabric)
	table := bind.Table(c, bind.Named("file", bind.String(file)), bind.Named("fabric", c.Wrap(f)))
	if stored.Sweep != nil {
		table.RawSetString("sweep", c.Wrap(sweeps.Of(f, stored.Sweep)))
		table.RawSetString("time", bind.Time(stored.Time))
		table.RawSetString("caveat", bind.Optional(stored.Caveat))
	}
	return table
}

func list(c engine.Call) bind.Results {
	c.Uses(c.Text(1), engine.Reading)
	stored, err := snapshot.List(c.Text(1))
	c.Reject(err)
	since := int64(c.Number(2) * 1000)
	for len(stored) > 1 && stored[1].Time.UnixMilli() <= since {
		stored = stored[1:]
	}
	return engine.Return(engine.List(c, stored, func(s snapshot.Stored) lua.LValue {
		return bind.Table(c, bind.Named("file", bind.String(s.Path)), bind.Named("time", bind.Time(s.Time)))
	}))
}
