package sim

import (
	"container/heap"
	"context"
	"errors"
	"time"

	"github.com/ibtally/ibtally/hw/mad"
)

// Wire is what happens to MADs on their way. Each float is the share of requests affected.
type Wire struct {
	SL                                 uint8         // what the SA gives for every path; if not 0, PMA queries on another level are lost
	Latency                            time.Duration // each agent answers one MAD in this time
	Loss, Busy                         float64
	Duplicate, Late, Truncate, Garbage float64
}

type delivery struct {
	due    time.Time
	order  uint64
	packet mad.Packet
}

type deliveries []*delivery

func (d deliveries) Len() int      { return len(d) }
func (d deliveries) Swap(i, j int) { d[i], d[j] = d[j], d[i] }
func (d deliveries) Less(i, j int) bool {
	return d[i].due.Before(d[j].due) || d[i].due.Equal(d[j].due) && d[i].order < d[j].order
}
func (d *deliveries) Push(x any) { *d = append(*d, x.(*delivery)) }
func (d *deliveries) Pop() any {
	last := (*d)[len(*d)-1]
	*d = (*d)[:len(*d)-1]
	return last
}

// Transport is a mad.Transport attached to the simulator's origin.
type Transport struct {
	sim       *Sim
	pending   deliveries
	spare     []*delivery
	sent      uint64
	busyUntil map[uint16]time.Time
}

// Connect attaches a client.
func (s *Sim) Connect() (*Transport, error) {
	if s.Origin() == nil {
		return nil, errors.New("the simulated fabric has no cabled node: start the scenario with sim.fat_tree{} or sim.load(FILE)")
	}
	return &Transport{sim: s, busyUntil: map[uint16]time.Time{}}, nil
}

// Local describes the origin.
func (t *Transport) Local() mad.LocalPort { return t.sim.Local(t.sim.Origin()) }

// Close does nothing.
func (t *Transport) Close() error { return nil }

func (t *Transport) chance(share float64) bool { return share > 0 && t.sim.random.Float64() < share }

// Send answers at once, and holds the reply back for as long as the Wire says.
func (t *Transport) Send(request *mad.Packet) error {
	s := t.sim
	s.Advance()
	reply := t.delivery(request)
	switch {
	case t.chance(s.Wire.Loss):
		return nil
	case t.chance(s.Wire.Busy):
		reply.packet.Length = mad.Size
		reply.packet.Message.Answer(mad.StatusBusy)
	case !s.Answer(s.Origin(), &reply.packet):
		return nil
	}
	reply.due = s.clock.Now()
	if lid := request.Address.LID; s.Wire.Latency > 0 && lid != mad.PermissiveLID {
		if t.busyUntil[lid].After(reply.due) {
			reply.due = t.busyUntil[lid]
		}
		t.busyUntil[lid] = reply.due.Add(s.Wire.Latency)
	}
	reply.due = reply.due.Add(s.Wire.Latency + s.agentDelay(request))
	t.damage(reply)
	heap.Push(&t.pending, reply)
	return nil
}

func (s *Sim) agentDelay(request *mad.Packet) time.Duration {
	if request.Message.Class() != mad.ClassPMA {
		return 0
	}
	if agent := s.owner(s.Origin(), request.Address.LID); agent != nil {
		return s.node(agent.Node).Delay
	}
	return 0
}

func (t *Transport) delivery(p *mad.Packet) *delivery {
	var d *delivery
	if n := len(t.spare); n > 0 {
		d, t.spare = t.spare[n-1], t.spare[:n-1]
	} else {
		d = new(delivery)
	}
	t.sent++
	d.order, d.packet = t.sent, *p
	return d
}

func (t *Transport) damage(reply *delivery) {
	wire, random := t.sim.Wire, t.sim.random
	if t.chance(wire.Garbage) {
		// It has the right TID, so only the rest of the header gives it away.
		junk := t.delivery(&reply.packet)
		for i := 16; i < mad.Size; i++ {
			junk.packet.Message[i] = byte(random.Uint32())
		}
		junk.packet.Message[16] = ^reply.packet.Message[16]
		junk.due, junk.order = reply.due, 0
		heap.Push(&t.pending, junk)
	}
	if t.chance(wire.Duplicate) {
		again := t.delivery(&reply.packet)
		again.due = reply.due.Add(time.Duration(random.Int64N(int64(reply.packet.Timeout) + 1)))
		heap.Push(&t.pending, again)
	}
	if t.chance(wire.Late) {
		reply.due = reply.due.Add(time.Duration(random.Int64N(2*int64(reply.packet.Timeout) + 1)))
	}
	if t.chance(wire.Truncate) {
		reply.packet.Length, reply.packet.Table = random.IntN(mad.Size), nil
		clear(reply.packet.Message[reply.packet.Length:])
	}
}

// Receive waits on the simulator's clock.
func (t *Transport) Receive(p *mad.Packet, wait time.Duration) (bool, error) {
	got := false
	if len(t.pending) > 0 {
		if until := t.pending[0].due.Sub(t.sim.clock.Now()); until <= wait {
			wait, got = until, true
		}
	}
	if wait > 0 {
		if err := t.sim.clock.Sleep(context.Background(), wait); err != nil {
			return false, err
		}
	}
	if got {
		d := heap.Pop(&t.pending).(*delivery)
		*p, t.spare = d.packet, append(t.spare, d)
	}
	return got, nil
}
