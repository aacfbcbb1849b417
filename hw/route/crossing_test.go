package route_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/route"
)

func flow(traffic route.Traffic) string {
	return sorted(traffic.Senders) + " -> " + sorted(traffic.Receivers)
}

func TestCrossingByShortestPaths(t *testing.T) {
	r := newRig(t)
	for exit, want := range map[string]string{
		"gpu003":    "gpu003 -> gpu001 gpu002 gpu004 gpu005 gpu006",
		"leaf02/1":  "gpu001 gpu002 gpu004 gpu005 gpu006 -> gpu003",
		"leaf02/3":  "gpu003 gpu004 -> gpu001 gpu002 gpu005 gpu006",
		"spine01/2": "gpu001 gpu002 gpu005 gpu006 -> gpu003 gpu004",
	} {
		r.expect(exit, flow(r.shortest().Crossing(r.port(exit))), want)
	}
}

func TestCrossingByTable(t *testing.T) {
	r := newRig(t)
	crossing := func(exit string, among []*fabric.Port) string {
		traffic, failure, err := r.live().CrossingByTable(t.Context(), r.port(exit), among)
		r.answered(failure, err)
		return flow(traffic)
	}
	r.expect("up, with an upper LID", crossing("leaf02/3", nil), "gpu003 gpu004 -> gpu001 gpu005 gpu006")
	r.expect("down", crossing("spine02/2", nil), "gpu001 gpu002 gpu005 gpu006 -> gpu004")
	r.expect("to a host", crossing("leaf02/1", nil), "gpu001 gpu002 gpu004 gpu005 gpu006 -> gpu003")
	r.expect("from one sender", crossing("spine02/2", r.ports("gpu005")), "gpu005 -> gpu004")

	r.tables["leaf03"][8] = 3
	r.expect("once leaf03 avoids it", crossing("spine02/2", nil), "gpu001 gpu002 -> gpu004")
}

func TestOnward(t *testing.T) {
	r := newRig(t)
	onward := func(arrival string, withTables bool) string {
		ports, failure, err := r.live().Onward(t.Context(), r.port(arrival), withTables)
		r.answered(failure, err)
		return sorted(ports)
	}
	r.expect("at a host", onward("gpu001", true), "")
	r.expect("on the way down", onward("leaf02/3", true), "gpu003 gpu004")
	r.expect("on the way up", onward("spine01/1", true), "gpu003 gpu004 gpu005 gpu006 leaf02/3 leaf03/3")

	// What is meant for gpu005 now goes down to leaf02, and up again.
	r.tables["spine01"][10], r.tables["leaf02"][10] = 2, 4
	r.expect("with a detour", onward("leaf02/3", true), "gpu003 gpu004 gpu005 leaf03/4 spine02/2")
	r.expect("without the tables", onward("leaf02/3", false), "gpu003 gpu004")
}

func TestImpact(t *testing.T) {
	r := newRig(t)
	impact := func(link string) string {
		found := r.shortest().Impact(r.port(link))
		text := fmt.Sprintf("behind [%s], cut off [%s]", sorted(found.Behind), sorted(found.CutOff))
		if found.Lower != nil {
			text += fmt.Sprintf(", %s is 1 of %d", nameOf(found.Lower), found.Uplinks)
		}
		return text
	}
	for _, end := range []string{"gpu003", "leaf02/1"} {
		r.expect(end, impact(end), "behind [gpu003], cut off [gpu003]")
	}
	for _, end := range []string{"leaf02/3", "spine01/2"} {
		r.expect(end, impact(end), "behind [gpu003 gpu004], cut off [], leaf02/3 is 1 of 2")
	}

	r.port("leaf02/4").Unplug()
	r.expect("the last uplink", impact("spine01/2"), "behind [gpu003 gpu004], cut off [gpu003 gpu004], leaf02/3 is 1 of 1")
}

// links gives the cables that some hosts use, by shortest paths and by the tables. Each is named by its end on a leaf.
func (r *rig) links(hosts ...string) (shortest, byTable string, failure error) {
	links, failure, err := r.live().Links(r.t.Context(), r.ports(hosts...), true)
	r.Must(err)
	var onShortest, inTables []*fabric.Port
	for _, crossed := range links {
		end := crossed.Link
		if isSpine := end.Node.NumPorts() == tree.Leaves+tree.Spare; isSpine {
			end = end.Peer
		}
		if crossed.Shortest {
			onShortest = append(onShortest, end)
		}
		if crossed.ByTable {
			inTables = append(inTables, end)
		}
	}
	return sorted(onShortest), sorted(inTables), failure
}

func TestLinks(t *testing.T) {
	for _, c := range []struct {
		hosts             []string
		shortest, byTable string
	}{
		{[]string{"gpu001", "gpu002"}, "", ""},
		{[]string{"gpu001", "gpu003"}, "leaf01/3 leaf01/4 leaf02/3 leaf02/4", "leaf01/3 leaf02/3"},
		{[]string{"gpu001", "gpu004"}, "leaf01/3 leaf01/4 leaf02/3 leaf02/4", "leaf01/3 leaf01/4 leaf02/3 leaf02/4"},
		// Only gpu006's upper LID is routed over spine01.
		{[]string{"gpu002", "gpu006"}, "leaf01/3 leaf01/4 leaf03/3 leaf03/4", "leaf01/3 leaf01/4 leaf03/3 leaf03/4"},
	} {
		r := newRig(t)
		shortest, byTable, failure := r.links(c.hosts...)
		r.Must(failure)
		r.expect(fmt.Sprint(c.hosts, " by shortest paths"), shortest, c.shortest)
		r.expect(fmt.Sprint(c.hosts, " by table"), byTable, c.byTable)
	}
}

func TestLinksOfUnsettledTablesAreOnlyTheShortest(t *testing.T) {
	r := newRig(t)
	r.unsettle()
	shortest, byTable, failure := r.links("gpu001", "gpu003")
	r.expect("by shortest paths", shortest, "leaf01/3 leaf01/4 leaf02/3 leaf02/4")
	r.expect("by table", byTable, "")
	if !errors.Is(failure, route.ErrChanging) {
		t.Errorf("the failure is %v", failure)
	}
}

func TestTwoAdaptersOfOneHostUseNoLinks(t *testing.T) {
	r := newRig(t)
	hosts := r.ports("gpu001", "gpu003")
	hosts[1].Node.Describe("gpu001 mlx5_1")
	links, failure, err := r.live().Links(t.Context(), hosts, true)
	r.answered(failure, err)
	if len(links) > 0 {
		t.Errorf("they use %d", len(links))
	}
}
