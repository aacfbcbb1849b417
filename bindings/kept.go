package bindings

import (
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/pma"
)

// keptFabric is a topology that a long-lived session reuses until it is old or is seen to change.
type keptFabric struct {
	fabric *fabric.Fabric
	found  time.Time
	signs  map[*fabric.Port]sign
}

// sign is the part of a port's reading that stays the same while its cable does.
type sign struct {
	failed          bool
	downs, received uint64
}

var (
	fullLayout      = pma.Layout(^attr.Capabilities(0), true)
	linkDownedAt    = fullLayout.Index("LinkDownedCounter")
	receivedPackets = fullLayout.Index("PortRcvPkts")
)

// observe forgets the topology if a sweep of it shows a moved LID, a link that has been down, a node that has
// stopped or started answering, or traffic on a port that had no cable.
func (k *keptFabric) observe(f *fabric.Fabric, sweep *pma.Sweep, groups pma.Groups) {
	if k.fabric != f {
		return
	}
	changed := sweep.Moved
	for i := 0; i < len(sweep.Entries) && groups&pma.Errors != 0 && groups&pma.Traffic != 0; i++ {
		e := &sweep.Entries[i]
		now := sign{failed: e.Err != nil}
		if !now.failed {
			if now.downs = e.Sample.Values[linkDownedAt]; e.Port.Peer == nil && e.Port.Number != 0 && !e.Port.LinkUp() {
				now.received = e.Sample.Values[receivedPackets]
			}
		}
		before, seen := k.signs[e.Port]
		changed, k.signs[e.Port] = changed || seen && before != now, now
	}
	if changed {
		*k = keptFabric{}
	}
}
