package bindings

import (
	"context"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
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
	failed bool
	downs  uint64
	// doubtful means that the link can have gone down without downs showing it: the counter is stuck, or it may have
	// risen between the discovery and the first sweep.
	doubtful bool
}

var (
	fullLayout   = pma.Layout(^attr.Capabilities(0), true)
	linkDownedAt = fullLayout.Index("LinkDownedCounter")
)

// observe forgets the topology if a sweep of it shows a moved LID, a link that has been down, or a node that has
// stopped or started answering.
func (k *keptFabric) observe(f *fabric.Fabric, sweep *pma.Sweep, groups pma.Groups) {
	if k.fabric != f {
		return
	}
	changed := sweep.Moved
	for i := 0; i < len(sweep.Entries) && groups&pma.Errors != 0; i++ {
		e := &sweep.Entries[i]
		before, seen := k.signs[e.Port]
		now := sign{failed: e.Err != nil, doubtful: before.doubtful || !seen}
		if !now.failed {
			now.downs = e.Sample.Values[linkDownedAt]
			now.doubtful = now.doubtful && now.downs > 0 || e.Sample.State(linkDownedAt) != counter.OK
		}
		changed = changed || seen && (before.failed != now.failed || before.downs != now.downs)
		k.signs[e.Port] = now
	}
	if changed {
		*k = keptFabric{}
	}
}

// unsettled lists the switch ports whose next change no counter would show: links that are not yet up, in any
// shard, and the doubtful ones.
func (k *keptFabric) unsettled() (ports []*fabric.Port) {
	for _, n := range k.fabric.Nodes {
		for _, port := range n.Ports {
			if port == nil {
				continue
			}
			last := k.signs[port]
			if n.Type == fabric.Switch && port.Number != 0 && port.Known && port.Agent().Routed && (last.doubtful || port.State() != fabric.StateActive) {
				ports = append(ports, port)
			}
			if last.doubtful {
				last.doubtful = false
				k.signs[port] = last
			}
		}
	}
	return ports
}

// Refresh prepares a long-lived session for its next script. It undoes the last one's fabric.configure, and forgets
// the kept topology if a link has come or gone where a sweep cannot see it.
func (s *Session) Refresh(ctx context.Context) {
	left := s.access
	s.access = s.config.Access
	if left.Device != s.access.Device || left.Port != s.access.Port || left.Level != s.access.Level || left.SALID != s.access.SALID ||
		left.NoFDR10 != s.access.NoFDR10 || left.NodeNameMap != s.access.NodeNameMap {
		s.Close()
		s.names = nil
	}
	if s.client != nil {
		s.client.Configure(s.access.MAD)
	}
	if s.kept.fabric == nil {
		return
	}
	// A node that discovery could not reach may only have been booting, and no sweep would see it answer.
	if len(s.kept.fabric.Problems) > 0 && s.config.Clock.Now().Sub(s.kept.found) >= s.config.Rediscover/10 {
		s.kept = keptFabric{}
		return
	}
	ports := s.kept.unsettled()
	states := make([]uint8, len(ports))
	for i, port := range ports {
		states[i] = uint8(port.State())
	}
	same, err := fabric.Recheck(ctx, s.client, ports)
	for i, port := range ports {
		same = same && uint8(port.State()) == states[i]
	}
	if err != nil || !same {
		s.Close() // the next use opens the device again, and says so if it cannot
	}
}

// Successor gives a session on the same source with nothing open, for when a stuck script still holds this one.
func (s *Session) Successor() *Session {
	return &Session{config: s.config, kind: s.kind, sim: s.sim, access: s.config.Access}
}
