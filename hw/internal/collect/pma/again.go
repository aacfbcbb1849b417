package pma

import (
	"context"
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// The second try is for a slow agent as much as for a lost reply, so it waits longer.
const (
	patientTimeouts = 3
	patientAttempts = 2
)

// errUnreliable marks a port that was not read, although its agent is not silent.
var errUnreliable = reading.WithKind("unreliable", errors.New("its agent answers only some queries"))

// askAgain gives the ports that got no answer a second try, if the options ask for that.
func (s *schedule) askAgain(ctx context.Context) error {
	r, sweep := s.reader, s.sweep
	var places []int
	var ports []*fabric.Port
	for i := range sweep.Entries {
		e := &sweep.Entries[i]
		if s.patient && (errors.Is(e.Err, mad.ErrLost) || errors.Is(e.Err, mad.ErrBusy)) {
			places, ports = append(places, i), append(ports, e.Port)
			delete(r.caps, keyOf(reading.At(e.Port))) // asking for them again shows whether the agent answers at all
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
	second := r.newSchedule(reading.NewSweep(ports, s.list, r.client.Now()), reading.SweepOptions{Sets: s.list})
	if err := second.run(ctx); err != nil {
		return err
	}

	sweep.Moved = sweep.Moved || second.sweep.Moved
	for i, place := range places {
		e := second.sweep.Entries[i]
		agent := e.Port.Agent()
		if errors.Is(e.Err, mad.ErrLost) && (s.heardFrom[agent] || second.heardFrom[agent]) {
			e.Err = fmt.Errorf("%w at LID %d", errUnreliable, agent.LID())
		}
		sweep.Entries[place] = e
	}
	return nil
}
