package history

import (
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/snapshot"
	lua "github.com/yuin/gopher-lua"
)

// decodedName stands where a reading from a file has that file's name.
const decodedName = "the stored reading"

func (b binding) byteFuncs() []engine.Func {
	const example = sweepAll + "print(history.decode(history.encode(sweep)).sweep)"
	return []engine.Func{{
		Name:    "encode",
		Summary: "Gives the bytes of a snapshot, to keep in a database.",
		Params:  bind.Params{engine.P("what", "Sweep|Fabric", "a sweep as for `save`, or a topology alone")},
		Results: bind.Params{engine.P("bytes", "string", "")},
		Example: example,
		Run:     b.encode,
	}, {
		Name:    "decode",
		Summary: "Reads what `encode` gave. A topology alone has no sweep and no time.",
		Params:  bind.Params{engine.P("bytes", "string", ""), loadOptions},
		Results: loadResults,
		Example: example,
		Run:     b.decode,
	}}
}

func (b binding) encode(c engine.Call) bind.Results {
	var taken *snapshot.Snapshot
	if topology, isTopology := engine.As[*subnet.Fabric](c.Arg(1)); isTopology {
		taken = &snapshot.Snapshot{
			Time:      b.Clock().Now(),
			Source:    b.Name(),
			Simulated: b.Source().Traits().Simulated,
			Fabric:    topology.Fabric,
			Sweep:     &reading.Sweep{},
		}
	} else {
		taken = b.snapshot(c, c.Arg(1), engine.Table{})
	}
	var bytes strings.Builder
	c.Check(taken.Write(&bytes, false))
	return engine.Return(bind.String(bytes.String()))
}

func (b binding) decode(c engine.Call) bind.Results {
	saved, err := snapshot.Parse(decodedName, []byte(c.Text(1)))
	if err != nil {
		return engine.Return(lua.LNil, bind.String(err.Error()))
	}
	stored := &reading.Reading{Fabric: saved.Fabric}
	if len(saved.Sweep.Entries) > 0 {
		stored.Time, stored.Sweep = saved.Time, saved.Sweep
	}
	retime(stored, c.Options(2))
	return engine.Return(b.convert(c, decodedName, stored))
}
