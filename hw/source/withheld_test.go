package source

import (
	"testing"

	"github.com/ibtally/ibtally/hw/collect"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/sim"
)

// withheldPorts reads the PHY counters, and counts the ports whose nodes withhold them.
func (r *rig) withheldPorts() (count int) {
	options := reading.SweepOptions{Sets: reading.MustChoose(collect.FindSet("phy_errors"))}
	for _, e := range must[*reading.Reading](r.t)(r.Read(r.t.Context(), options)).Sweep.Entries {
		for _, miss := range e.Missed {
			if reading.KindOf(miss.Err) != reading.NoPHY {
				r.t.Errorf("%v: %v", e.Port, miss.Err)
			}
			count++
		}
	}
	return count
}

func TestOnlyNodesThatShouldGivePHYDataAreMissed(t *testing.T) {
	const connectX3, aggregator = 0x1003, 53001
	for name, c := range map[string]struct {
		edit func(*fabric.Node)
		want int
	}{
		"a recent chip":       {func(*fabric.Node) {}, 1},
		"an old chip":         {func(n *fabric.Node) { n.DeviceID = connectX3 }, 0},
		"an aggregation node": {func(n *fabric.Node) { n.DeviceID = aggregator }, 0},
		"another vendor":      {func(n *fabric.Node) { n.VendorID = 0x1175 }, 0},
	} {
		for _, agent := range []sim.PHYAgent{sim.PHYSilent, sim.PHYRefuses} {
			r := newRig(t, 0)
			node := r.port(hostPort).Peer.Node
			c.edit(node)
			r.sim.PHY(node).Agent = agent
			if got := r.withheldPorts(); got != c.want {
				t.Errorf("%s with agent %d: %d ports are missed", name, agent, got)
			}
		}
	}
}
