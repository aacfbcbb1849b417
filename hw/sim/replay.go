package sim

import (
	"errors"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// replay holds what a file recorded, so that the simulator gives back its values, times and failures.
type replay struct {
	sweep *reading.Sweep
}

// FromReading replays one sweep of a fabric.
func FromReading(clock mad.Clock, f *fabric.Fabric, sweep *reading.Sweep) *Sim {
	s := New(clock)
	s.Fabric, s.managerStopped, s.replay = f, 1, &replay{sweep}
	for i := range sweep.Entries {
		if e := &sweep.Entries[i]; e.Err == nil {
			s.node(e.Port.Node).Caps = e.Caps
		}
	}
	return s
}

func (r *replay) hasFEC(p *fabric.Port) bool {
	e, err := r.sweep.Stored(p)
	return err == nil && e.Sample.State(e.Sample.Layout.Index("PortFECUncorrectableBlockCtr")) != counter.Absent
}

// answer makes a request the recorded reply, or gives it the recorded failure.
func (r *replay) answer(p *mad.Packet, a *attr.Attribute, ports []*fabric.Port) error {
	if p.Message.Method() != mad.Get {
		return errors.New("a file cannot be reset")
	}
	reply, err := r.sweep.Answer(a, ports)
	if err != nil {
		return err
	}
	for _, f := range a.Fields {
		if f.Counter {
			f.Put(p.Message.Data(), reply.Values[reply.Layout.Index(f.Name)])
		}
	}
	p.Time = reply.Time
	p.Message.Answer(0)
	return nil
}
