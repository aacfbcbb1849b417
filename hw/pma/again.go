package pma

import (
	"context"
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// The second try is for a slow agent as much as for a lost reply, so it waits longer.
const (
	patientTimeouts = 3
	patientAttempts = 2
)

// errUnreliable marks a port that was not read, although its agent is not silent.
var errUnreliable = errors.New("its agent answers only some queries")

// askAgain gives the ports that got no answer a second try, if the options ask for that.
func (r *Reader) askAgain(ctx context.Context, sweep *Sweep, options SweepOptions) error {
	var places []int
	var ports []*fabric.Port
	for i := range sweep.Entries {
		e := &sweep.Entries[i]
		if options.Patient && (errors.Is(e.Err, mad.ErrLost) || errors.Is(e.Err, mad.ErrBusy)) {
			places, ports = append(places, i), append(ports, e.Port)
			delete(r.caps, At(e.Port).key()) // asking for them again shows whether the agent answers at all
		}
	}
	if ports == nil {
		return nil
	}

	usual := r.client.Config()
	defer r.client.Configure(usual)
	patient := usual
	patient.Timeout *= patientTimeouts
	patient.Attempts = min(usual.Attempts, patientAttempts)
	r.client.Configure(patient)
	second, err := r.Sweep(ctx, ports, SweepOptions{Sets: options.list()})
	if err != nil {
		return err
	}

	sweep.Moved = sweep.Moved || second.Moved
	for i, place := range places {
		e := second.Entries[i]
		agent := e.Port.Agent()
		if errors.Is(e.Err, mad.ErrLost) && (sweep.heard[agent] || second.heard[agent]) {
			e.Err = fmt.Errorf("%w at LID %d", errUnreliable, agent.LID())
		}
		sweep.Entries[place] = e
	}
	return nil
}

// noteHeard remembers an agent that has left a port unread although it answered something.
func (v *visit) noteHeard() {
	if v.sweep.heard == nil {
		v.sweep.heard = map[*fabric.Port]bool{}
	}
	v.sweep.heard[v.agent] = true
}
