package route_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/route"
)

// getBlock starts a directed Get of LinearForwardingTable, as wiretap writes it. The block and the route follow.
const getBlock = "65535/0 01810101 0019 "

// toGPU003 follows a route that leads over leaf01, spine01 and leaf02.
func (r *rig) toGPU003(routes *route.Routes) (path string, failure error) {
	found, failure, err := routes.Between(r.t.Context(), r.port("gpu001"), r.port("gpu003"), 7)
	r.Must(err)
	return written(found), failure
}

func TestOnlyTheBlocksOnAPathAreReadAndThenConfirmed(t *testing.T) {
	r := newRig(t)
	routes := r.live()
	follow := func() {
		_, failure, err := routes.Between(t.Context(), r.port("gpu001"), r.port("gpu006"), baseLID)
		r.answered(failure, err)
	}
	leaf01, spine02, leaf03 := getBlock+"00000001 0,1", getBlock+"00000001 0,1,4", getBlock+"00000001 0,1,3,3"
	follow()
	r.Expect("", leaf01, spine02, leaf03, leaf01, spine02, leaf03)
	follow()
	r.Expect("")
}

func TestATableThatChangesMeanwhileIsFollowedAgain(t *testing.T) {
	r := newRig(t)
	r.beforeBlock = func(name string) bool {
		if name == "leaf02" {
			r.tables["leaf01"][7] = 4
		}
		return true
	}
	path, failure := r.toGPU003(r.live())
	r.Must(failure)
	r.expect("the path", path, "gpu001 leaf01/4 spine02/2 leaf02/1 arrives gpu003")
}

// unsettle makes leaf01 give another table at each reading.
func (r *rig) unsettle() {
	r.beforeBlock = func(name string) bool {
		if name == "leaf01" {
			r.tables[name][20]++
		}
		return true
	}
}

func TestTablesThatKeepChangingAreAFailure(t *testing.T) {
	r := newRig(t)
	r.unsettle()
	if _, failure := r.toGPU003(r.live()); !errors.Is(failure, route.ErrChanging) {
		t.Errorf("a path: %v", failure)
	}

	switches := []*fabric.Node{r.port("leaf01").Node}
	tables, failure, err := r.live().Tables(t.Context(), switches, true)
	r.Must(err)
	if len(tables) > 0 || !errors.Is(failure, route.ErrChanging) {
		t.Errorf("whole tables: %v, %v", tables, failure)
	}
}

func TestATableThatIsNotKnownIsNoDeadEnd(t *testing.T) {
	r := newRig(t)
	r.beforeBlock = func(name string) bool { return name != "spine01" }
	if path, failure := r.toGPU003(r.live()); path != "unknown" || !errors.Is(failure, mad.ErrLost) {
		t.Errorf("a silent switch: %s, %v", path, failure)
	}

	delete(r.tables, "spine01")
	if path, failure := r.toGPU003(r.stored()); path != "unknown" || failure == nil {
		t.Errorf("a file without the table: %s, %v", path, failure)
	}
}

func TestWholeTablesEndAtTheirTop(t *testing.T) {
	r := newRig(t)
	r.beforeBlock = func(name string) bool { return name != "spine01" }
	leaf, silent := r.port("leaf02").Node, r.port("spine01").Node
	for _, confirmed := range []bool{false, true} {
		tables, failure, err := r.live().Tables(t.Context(), []*fabric.Node{leaf, silent}, confirmed)
		r.Must(err)
		if want := r.tables["leaf02"].bytes(topLID + 1); !bytes.Equal(tables[leaf], want) {
			t.Errorf("leaf02 has %v", tables[leaf])
		}
		if _, isGiven := tables[silent]; isGiven || !errors.Is(failure, mad.ErrLost) {
			t.Errorf("the silent switch has %v, with the failure %v", tables[silent], failure)
		}
	}
}
