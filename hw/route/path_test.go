package route_test

import (
	"testing"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/route"
)

// pathCase is a route from gpu001.
type pathCase struct {
	to    string
	lid   uint16
	plant func(r *rig)
	want  string
}

func misroute(name string, lid uint16, exit uint8) func(*rig) {
	return func(r *rig) { r.tables[name][lid] = exit }
}

var pathCases = map[string]pathCase{
	"to itself":           {to: "gpu001", lid: 4, want: "arrives gpu001"},
	"on one leaf":         {to: "gpu002", lid: 5, want: "gpu001 leaf01/2 arrives gpu002"},
	"over one spine":      {to: "gpu003", lid: 7, want: "gpu001 leaf01/3 spine01/2 leaf02/1 arrives gpu003"},
	"over the other":      {to: "gpu004", lid: 8, want: "gpu001 leaf01/4 spine02/2 leaf02/2 arrives gpu004"},
	"to a switch":         {to: "leaf02", lid: 6, want: "gpu001 leaf01/3 spine01/2 arrives leaf02/0"},
	"to the base LID":     {to: "gpu006", lid: baseLID, want: "gpu001 leaf01/4 spine02/3 leaf03/2 arrives gpu006"},
	"to the table's top":  {to: "gpu006", lid: topLID, want: "gpu001 leaf01/3 spine01/3 leaf03/2 arrives gpu006"},
	"beyond the top":      {to: "gpu006", lid: topLID + 1, plant: misroute("leaf01", topLID+1, 3), want: "gpu001 dead-end leaf01/0"},
	"to no LID":           {to: "gpu003", lid: 0, want: "dead-end gpu003"},
	"with no entry":       {to: "gpu003", lid: 7, plant: misroute("spine01", 7, 255), want: "gpu001 leaf01/3 dead-end spine01/0"},
	"into a switch":       {to: "gpu003", lid: 7, plant: misroute("spine01", 7, 0), want: "gpu001 leaf01/3 dead-end spine01/0"},
	"past the last port":  {to: "gpu003", lid: 7, plant: misroute("spine01", 7, 5), want: "gpu001 leaf01/3 dead-end spine01/0"},
	"by an uncabled port": {to: "gpu003", lid: 7, plant: misroute("spine01", 7, 4), want: "gpu001 leaf01/3 dead-end spine01/4"},
	"to another adapter":  {to: "gpu003", lid: 7, plant: misroute("leaf01", 7, 2), want: "gpu001 leaf01/2 dead-end gpu002"},
	"back to the sender":  {to: "gpu003", lid: 7, plant: misroute("leaf01", 7, 1), want: "gpu001 leaf01/1 dead-end gpu001"},
	"in a circle":         {to: "gpu003", lid: 7, plant: misroute("spine01", 7, 3), want: "gpu001 leaf01/3 spine01/3 leaf03/3 loop spine01/0"},
	"by a port that is not Active": {
		to: "gpu003", lid: 7, want: "gpu001 leaf01/3 dead-end spine01/2",
		plant: func(r *rig) { r.change(r.Sim.LeaveInitializing(r.simulated("spine01/2"))) },
	},
}

func (c pathCase) rig(t *testing.T) *rig {
	r := newRig(t)
	if c.plant != nil {
		c.plant(r)
	}
	return r
}

func TestPathsByTable(t *testing.T) {
	for name, c := range pathCases {
		t.Run(name, func(t *testing.T) {
			r := c.rig(t)
			for source, routes := range map[string]*route.Routes{"live": r.live(), "stored": r.stored()} {
				path, failure, err := routes.Between(t.Context(), r.port("gpu001"), r.port(c.to), c.lid)
				r.answered(failure, err)
				r.expect(source, written(path), c.want)
				if hasReason := path.Why != ""; hasReason == (path.Outcome == route.Arrives) {
					t.Errorf("%s: the outcome is %s, and the reason %q", source, path.Outcome, path.Why)
				}
			}
		})
	}
}

func TestATraceFindsTheSamePathsWithoutADiscovery(t *testing.T) {
	for name, c := range pathCases {
		if c.lid == 0 {
			continue // a trace is given only a LID
		}
		t.Run(name, func(t *testing.T) {
			r := c.rig(t)
			trace, failure, err := route.NewTrace(t.Context(), r.Client, fabric.Options{}, r.use)
			r.answered(failure, err)
			path, failure, err := trace.Follow(t.Context(), trace.Fabric.Origin, c.lid)
			r.answered(failure, err)
			r.expect("the path", written(path), c.want)
			if found := len(trace.Fabric.Nodes); found > len(path.Hops)+2 {
				t.Errorf("%d nodes were read for %d hops", found, len(path.Hops))
			}
		})
	}
}

func TestAPathIntoTheUnknownIsNoDeadEnd(t *testing.T) {
	r := newRig(t)
	r.change(r.Sim.Silence(r.Sim.Named("spine01"), true, true))
	path, failure, err := r.live().Between(t.Context(), r.port("gpu001"), r.port("gpu003"), 7)
	r.Must(err)
	r.expect("the path", written(path), "unknown")
	if failure == nil {
		t.Error("there is no failure")
	}
}

func TestWithoutTablesAPathIsAShortestOne(t *testing.T) {
	r := newRig(t)
	r.change(r.Sim.Unplug(r.simulated("leaf02/3")))
	between := func(from, to string) string {
		path, failure, err := r.shortest().Between(t.Context(), r.port(from), r.port(to), r.port(to).LID())
		r.answered(failure, err)
		if path.ByTable {
			t.Errorf("the path to %s claims to follow the tables", to)
		}
		return written(path)
	}
	r.expect("to itself", between("gpu001", "gpu001"), "arrives gpu001")
	r.expect("to its leaf", between("gpu001", "leaf01"), "gpu001 arrives leaf01/0")
	r.expect("on one leaf", between("gpu001", "gpu002"), "gpu001 leaf01/2 arrives gpu002")
	r.expect("round the missing cable", between("gpu001", "gpu003"), "gpu001 leaf01/4 spine02/2 leaf02/1 arrives gpu003")
	r.expect("between switches", between("leaf02", "leaf03"), "leaf02/4 spine02/3 arrives leaf03/0")

	r.port("leaf02/4").Unplug()
	r.expect("to an island", between("gpu001", "gpu003"), "gpu001 dead-end leaf01/0")
}
