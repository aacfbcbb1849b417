package source

import (
	"context"
	"slices"
	"time"

	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
)

const linkDowned = "LinkDownedCounter"

// keptTopology is one that a long-lived source reuses until it is old or is seen to change.
type keptTopology struct {
	fabric *fabric.Fabric
	found  time.Time
	signs  map[*fabric.Port]sign
}

func keep(f *fabric.Fabric, found time.Time) keptTopology {
	return keptTopology{f, found, map[*fabric.Port]sign{}}
}

// sign is the part of a port's reading that stays the same while its cable does.
type sign struct {
	failed bool
	downs  uint64
	// doubtful means that the link can have gone down without downs showing it: the counter is stuck, or it may have
	// risen between the discovery and the first sweep.
	doubtful bool
}

func (k *keptTopology) holds(p *fabric.Port) bool {
	return k.fabric != nil && slices.Contains(k.fabric.WithGUID(p.Node.GUID), p.Node)
}

// observe forgets the topology if a sweep of it shows a moved LID, a link that has been down, or a node that has
// stopped or started answering.
func (k *keptTopology) observe(sweep *reading.Sweep) {
	if len(sweep.Entries) == 0 || !k.holds(sweep.Entries[0].Port) {
		return
	}
	changed := sweep.Moved
	if sweep.Asked(linkDowned) {
		for i := range sweep.Entries {
			changed = k.note(&sweep.Entries[i]) || changed
		}
	}
	if changed {
		*k = keptTopology{}
	}
}

// note keeps a port's sign, and reports whether it has changed.
func (k *keptTopology) note(e *reading.Entry) (changed bool) {
	before, seen := k.signs[e.Port]
	now := sign{failed: e.Err != nil, doubtful: before.doubtful || !seen}
	if !now.failed {
		i := e.Sample.Layout.Index(linkDowned)
		now.downs = e.Sample.Values[i]
		stuck := e.Sample.State(i) != counter.OK
		now.doubtful = stuck || now.doubtful && now.downs > 0
	}
	k.signs[e.Port] = now
	return seen && (before.failed != now.failed || before.downs != now.downs)
}

// takeUnsettled lists the switch ports whose next change no counter would show: links that are not yet up, in any
// shard, and the doubtful ones. It takes the doubts off, since the caller is about to look.
func (k *keptTopology) takeUnsettled() (ports []*fabric.Port) {
	for _, n := range k.fabric.Nodes {
		for _, port := range n.Ports {
			if port == nil {
				continue
			}
			last := k.signs[port]
			canBeAsked := n.Type == fabric.Switch && port.Number != 0 && port.Known && port.Agent().Routed
			if canBeAsked && (last.doubtful || port.State() != fabric.StateActive) {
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

// Refresh undoes the last script's SetAccess, and forgets the kept topology if a link has come or gone where a sweep
// cannot see it.
func (l *Live) Refresh(ctx context.Context) {
	if !l.access.sameView(l.usual) {
		l.Close()
	}
	l.access = l.usual
	clear(l.notified)
	if l.client != nil {
		l.client.Configure(l.access.MAD)
	}
	if l.kept.fabric == nil {
		return
	}
	// A node that discovery could not reach may only have been booting, and no sweep would see it answer.
	age := l.config.Clock.Now().Sub(l.kept.found)
	if len(l.kept.fabric.Problems) > 0 && age >= l.config.KeepTopology/10 {
		l.kept = keptTopology{}
		return
	}
	if !l.stillSettled(ctx) {
		l.Close() // the next use opens the device again, and says so if it cannot
	}
}

func (l *Live) stillSettled(ctx context.Context) bool {
	ports := l.kept.takeUnsettled()
	states := make([]int, len(ports))
	for i, port := range ports {
		states[i] = port.State()
	}
	same, err := fabric.Recheck(ctx, l.client, ports)
	for i, port := range ports {
		same = same && port.State() == states[i]
	}
	return same && err == nil
}
