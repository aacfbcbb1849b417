package route_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/wiretap"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/route"
	"github.com/ibtally/ibtally/hw/sim"
)

// tree has two hosts on ports 1 and 2 of each leaf, and spine01 and spine02 on ports 3 and 4. Port N of a spine leads to
// leaf N. Each switch's last port has no cable. The tests send from gpu001.
var tree = sim.Tree{Pods: 1, Leaves: 3, Spines: 2, Hosts: 2, Spare: 1, Lanes: 4, Speed: fabric.HDR}

// gpu006 has LMC 1, and so two LIDs. They are the highest, and alone in the second block of a table.
const (
	baseLID = 64
	topLID  = 65
)

// table is a switch's exit port for each LID that it forwards.
type table map[uint16]uint8

// routedTables sends to the first host of a leaf by spine01, and to the second by spine02. Only gpu006's upper LID differs.
func routedTables() map[string]table {
	// LIDs: the spines 1 and 2; leaf01 3, with hosts 4 and 5; leaf02 6, with 7 and 8; leaf03 9, with 10 and 64.
	return map[string]table{
		"spine01": {1: 0, 3: 1, 4: 1, 5: 1, 6: 2, 7: 2, 8: 2, 9: 3, 10: 3, baseLID: 3, topLID: 3},
		"spine02": {2: 0, 3: 1, 4: 1, 5: 1, 6: 2, 7: 2, 8: 2, 9: 3, 10: 3, baseLID: 3, topLID: 3},
		"leaf01":  {1: 3, 2: 4, 3: 0, 4: 1, 5: 2, 6: 3, 7: 3, 8: 4, 9: 3, 10: 3, baseLID: 4, topLID: 3},
		"leaf02":  {1: 3, 2: 4, 3: 3, 4: 3, 5: 4, 6: 0, 7: 1, 8: 2, 9: 3, 10: 3, baseLID: 4, topLID: 3},
		"leaf03":  {1: 3, 2: 4, 3: 3, 4: 3, 5: 4, 6: 3, 7: 3, 8: 4, 9: 0, 10: 1, baseLID: 2, topLID: 2},
	}
}

// bytes gives the exit ports of the first LIDs, as LinearForwardingTable has them.
func (t table) bytes(count int) []byte {
	exits := bytes.Repeat([]byte{255}, count)
	for lid, exit := range t {
		if int(lid) < count {
			exits[lid] = exit
		}
	}
	return exits
}

// rig is a simulated tree whose switches answer with a test's tables, and not with the simulator's.
type rig struct {
	*wiretap.Tap
	t      *testing.T
	tables map[string]table
	fabric *fabric.Fabric
	// beforeBlock, if set, runs before a switch answers with a block. It gives false to lose the answer.
	beforeBlock func(name string) bool
}

func newRig(t *testing.T) *rig {
	r := &rig{Tap: wiretap.New(t, tree), t: t, tables: routedTables()}
	r.Sim.SetLID(r.simulated("gpu006"), baseLID, 1)()
	r.fabric = r.Discover()
	r.Edit = r.answer
	return r
}

func (r *rig) answer(reply *mad.Packet) bool {
	const linearForwardingTable, blockSize = 0x0019, 64
	m := &reply.Message
	if m.Attribute() != linearForwardingTable {
		return true
	}
	name := fabric.Follow(r.Sim.Origin(), m.Route()).Node.Name
	if r.beforeBlock != nil && !r.beforeBlock(name) {
		return false
	}
	first := int(m.Modifier()) * blockSize
	copy(m.Data(), r.tables[name].bytes(first + blockSize)[first:])
	return true
}

func (r *rig) simulated(address string) *fabric.Port { return r.Port(r.Sim.Fabric, address) }

func (r *rig) port(address string) *fabric.Port { return r.Port(r.fabric, address) }

func (r *rig) ports(addresses ...string) (ports []*fabric.Port) {
	for _, address := range addresses {
		ports = append(ports, r.port(address))
	}
	return ports
}

// change alters the simulated fabric, and discovers it again. The tables stay as they were.
func (r *rig) change(changes ...sim.Change) {
	sim.Together(changes...)()
	r.fabric = r.Discover()
}

func (r *rig) use(_ context.Context, work func(*mad.Client) error) error { return work(r.Client) }

// live gives routes that read the tables from the switches.
func (r *rig) live() *route.Routes { return route.Live(r.fabric, r.use) }

// stored gives routes that have the tables as from a file.
func (r *rig) stored() *route.Routes {
	for name, entries := range r.tables {
		r.port(name).Node.Forwarding = entries.bytes(topLID + 1)
	}
	return route.Stored(r.fabric)
}

// shortest gives routes that have no tables.
func (r *rig) shortest() *route.Routes { return route.Stored(r.fabric) }

// answered ends the test unless a question got its whole answer.
func (r *rig) answered(failure, err error) {
	r.t.Helper()
	r.Must(err)
	r.Must(failure)
}

func (r *rig) expect(what, got, want string) {
	r.t.Helper()
	if got != want {
		r.t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

// nameOf writes a host as gpu001, and a switch's port as leaf01/3.
func nameOf(p *fabric.Port) string {
	if p.Node.Type != fabric.Switch {
		return p.Node.Host()
	}
	return fmt.Sprint(p.Node.Name, "/", p.Number)
}

func namesOf(ports []*fabric.Port) (names []string) {
	for _, p := range ports {
		names = append(names, nameOf(p))
	}
	return names
}

// sorted writes ports whose order means nothing.
func sorted(ports []*fabric.Port) string {
	return strings.Join(slices.Sorted(slices.Values(namesOf(ports))), " ")
}

// written gives a path as its hops, its outcome, and where it ends.
func written(path route.Path) string {
	if path.Outcome == "" {
		return "unknown"
	}
	words := append(namesOf(path.Hops), string(path.Outcome), nameOf(path.Last))
	return strings.Join(words, " ")
}
