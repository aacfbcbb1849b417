package sim

import (
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/pma"
)

// replay holds what a snapshot recorded, so that the simulator gives back its times and failures too.
type replay struct {
	entries map[*fabric.Port]*pma.Entry
}

// FromReading replays one sweep of a fabric.
func FromReading(clock mad.Clock, f *fabric.Fabric, sweep *pma.Sweep) *Sim {
	s := New(clock)
	s.Fabric, s.managerStopped, s.replay = f, 1, &replay{make(map[*fabric.Port]*pma.Entry, len(sweep.Entries))}
	for i := range sweep.Entries {
		e := &sweep.Entries[i]
		if s.replay.entries[e.Port] = e; e.Err == nil {
			s.node(e.Port.Node).Caps = e.Caps
			copy(s.port(e.Port).totals[:], e.Sample.Values)
		}
	}
	return s
}

func (r *replay) hasFEC(p *fabric.Port) bool {
	if r == nil {
		return false
	}
	e := r.entries[p]
	return e != nil && e.Err == nil && e.Sample.State(uncorrectableBlocks) != counter.Absent
}

// stamp gives a reply the time of the recorded reading, or reports false after giving it the recorded failure.
func (r *replay) stamp(p *mad.Packet, a *attr.Attribute, ports []*fabric.Port) bool {
	if p.Message.Method() != mad.Get {
		p.Err = errors.New("a snapshot cannot be reset")
	} else if a != attr.Narrow && a != attr.Wide && a != attr.ExtendedSpeedsRSFEC {
		p.Err = errors.New("a snapshot does not hold this attribute")
	}
	for _, port := range ports {
		switch e := r.entries[port]; {
		case p.Err != nil:
		case e == nil:
			p.Err = errors.New("the snapshot does not hold this port")
		case e.Err != nil:
			p.Err = fmt.Errorf("when the snapshot was taken: %w", e.Err)
		default:
			p.Time = e.Sample.Time
		}
	}
	return p.Err == nil
}
