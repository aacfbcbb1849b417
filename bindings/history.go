package bindings

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/pma"
	"github.com/ibtally/ibtally/hw/sitefile"
	"github.com/ibtally/ibtally/hw/snapshot"
	"github.com/ibtally/ibtally/hw/topofile"
	lua "github.com/yuin/gopher-lua"
)

const sweepForSnapshot = "local sweep = pma.sweep(fabric.discover():ports())\n"

func (s *Session) historyModule() *engine.Module {
	return &engine.Module{
		Name: "history", Summary: "Saves and loads snapshots: a topology with one exact reading of its counters. A history is a folder of them.",
		Funcs: []engine.Func{{
			Name: "save", Summary: "Writes a snapshot, whole or not at all.",
			Params: params{p("file", "string", ""), p("sweep", "Sweep", "totals of errors and traffic, from one discovery"),
				p("options?", "table", "", p("swept_only?", "boolean", "leave out the nodes that the sweep did not touch"))},
			Trusted: true, Example: sweepForSnapshot + `history.save("now.snap", sweep)`,
			Run: func(c call) results {
				taken := s.snapshotOf(c)
				c.Reject(engine.WriteAtomic(c.Text(1), func(w io.Writer) error { return taken.Write(w, c.Options(3).Flag("swept_only")) }))
				return nil
			},
		}, {
			Name: "add", Summary: "Writes a snapshot into a history, and thins the older ones to one an hour, and after two days to one a day.",
			Params: params{p("folder", "string", ""), p("sweep", "Sweep", ""),
				p("options?", "table", "", p("keep?", "string|integer", `an age such as "30d", or a number of snapshots, beyond which all are deleted`))},
			Results: params{p("file", "string", ""), p("deleted", "integer", "")},
			Trusted: true, Example: sweepForSnapshot + `print(history.add("snapshots", sweep, { keep = "30d" }))`, Run: s.addToHistory,
		}, {
			Name: "load", Summary: "Reads a snapshot, or a saved topology, which has no sweep and no time. A damaged file is never half read.",
			Params:  params{p("file", "string", "")},
			Results: params{p("reading", "table|nil", "`fabric`, `sweep`, `time` and `file`"), p("why?", "string", "why it cannot be read")},
			Trusted: true, Example: sweepForSnapshot + "history.save(\"now.snap\", sweep)\nprint(history.load(\"now.snap\").sweep)",
			Run: func(c call) results {
				reading, err := s.loadReading(c, c.Text(1))
				if err != nil {
					return ret(lua.LNil, str(err.Error()))
				}
				return ret(reading)
			},
		}, {
			Name: "list", Summary: "Lists a history's snapshots, oldest first.",
			Params:  params{p("folder", "string", ""), p("since?", "number", "start with the last one taken at or before this time")},
			Results: params{p("snapshots", "table[]", "each has `file` and `time`")},
			Trusted: true, Example: sweepForSnapshot + "history.add(\"snapshots\", sweep)\nprint(history.list(\"snapshots\", clock.now() - 3600)[1].file)",
			Run: func(c call) results {
				list, err := snapshot.List(c.Text(1))
				c.Reject(err)
				for len(list) > 1 && list[1].Time.UnixMilli() <= int64(c.Number(2)*1000) {
					list = list[1:]
				}
				return ret(engine.List(c, list, func(s snapshot.Stored) lua.LValue {
					return table(c, entry{"file", str(s.Path)}, entry{"time", seconds(s.Time)})
				}))
			},
		}},
	}
}

// snapshotOf takes the sweep in argument 2.
func (s *Session) snapshotOf(c call) *snapshot.Snapshot {
	w := self[*sweepObject](c.Arg(2))
	needKind(c, w.kind, counter.Total)
	if len(w.ports) == 0 || w.groups&pma.Errors == 0 || w.groups&pma.Traffic == 0 {
		c.Raise("a snapshot needs a sweep of at least one port, with errors and traffic")
	}
	taken := &snapshot.Snapshot{Time: w.lastRead(), Source: s.Source(), Fabric: w.ports[0].owner.Fabric, Sweep: w.Sweep}
	for i := range w.Entries {
		if w.ports[i].owner.Fabric != taken.Fabric {
			c.Raise("the sweep's ports come from more than one discovery")
		}
	}
	if taken.Time.IsZero() {
		taken.Time = s.config.Clock.Now()
	}
	return taken
}

func parseKeep(text string) (keep snapshot.Keep, err error) {
	if text == "" {
		return keep, nil
	} else if _, notNumber := strconv.ParseFloat(text, 64); notNumber != nil {
		keep.Age, err = engine.ParseDuration(text)
	} else {
		keep.Count, err = strconv.Atoi(text)
	}
	if err != nil || keep.Count <= 0 && keep.Age <= 0 {
		return keep, fmt.Errorf("keep must be an age such as 30d, or a number of snapshots, not %q", text)
	}
	return keep, nil
}

func (s *Session) addToHistory(c call) results {
	keep, err := parseKeep(c.Options(3).Text("keep"))
	c.Reject(err)
	taken, dir := s.snapshotOf(c), c.Text(1)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		c.Reject(fmt.Errorf("cannot make the history %s (%w): check the path and its permissions", dir, errors.Unwrap(err)))
	}
	file := snapshot.NewPath(dir, taken.Time)
	c.Reject(engine.WriteAtomic(file, func(w io.Writer) error { return taken.Write(w, false) }))
	deleted, err := snapshot.Thin(dir, taken.Time.Add(time.Millisecond), keep)
	c.Reject(err)
	return ret(str(file), num(deleted))
}

func (s *Session) loadReading(c call, file string) (lua.LValue, error) {
	data, err := sitefile.Read(file)
	if err != nil {
		return nil, err
	}
	if !snapshot.Is(data) {
		f, err := topofile.Parse(file, data)
		if err != nil {
			return nil, err
		}
		return table(c, entry{"file", str(file)}, entry{"fabric", c.Wrap(s.newFabric(c, f))}), nil
	}
	saved, err := snapshot.Parse(file, data)
	if err != nil {
		return nil, err
	}
	f, w := s.newFabric(c, saved.Fabric), &sweepObject{Sweep: saved.Sweep, groups: pma.Errors | pma.Traffic | pma.FEC}
	for i := range w.Entries {
		w.ports = append(w.ports, f.port(w.Entries[i].Port))
	}
	return table(c, entry{"file", str(file)}, entry{"fabric", c.Wrap(f)}, entry{"sweep", c.Wrap(w)}, entry{"time", seconds(saved.Time)}), nil
}
