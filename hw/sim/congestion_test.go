package sim

import (
	"testing"
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
)

// shares gives how much of its time a port sends, and how much it waits.
func (l *lab) shares(p *fabric.Port) (busy, lost float64) {
	l.Advance()
	perWait := map[fabric.Speed]float64{fabric.EDR: 128, fabric.HDR: 8, fabric.NDR: 8}[p.Speed()]
	now := &l.port(p).rates
	return 4 * float64(now[xmitData]) / capacity(p), perWait * float64(now[waits]) / capacity(p)
}

// waitingHosts counts the adapters that lose over a tenth of their time, and checks that no port has more time than there is.
func (l *lab) waitingHosts() (count int) {
	for _, p := range l.cabledPorts() {
		busy, lost := l.shares(p)
		if busy+lost > 1.0001 {
			l.t.Errorf("%v sends for %v of the time, and waits for %v", p, busy, lost)
		}
		if p.Node.Type == fabric.CA && lost > 0.1 {
			count++
		}
	}
	return count
}

func TestOrdinaryTrafficLosesAlmostNoTime(t *testing.T) {
	for _, speed := range []fabric.Speed{fabric.EDR, fabric.NDR} {
		l := newTree(t, 1, 4, speed)
		l.Traffic(1, 1, 0)
		for _, p := range l.cabledPorts() {
			if _, lost := l.shares(p); lost > 1e-4 {
				t.Errorf("%v waits for %v of the time at %v", p, lost, speed)
			}
		}
	}
}

func TestACongestedLinkIsFull(t *testing.T) {
	for seed := range uint64(60) {
		l := newTree(t, seed, 4, []fabric.Speed{fabric.EDR, fabric.HDR, fabric.NDR}[seed%3])
		l.Traffic(0.3, 1, 0)
		senders := 3 + int(seed%6)
		l.Congest(l.at("gpu020"), senders)()
		if busy, lost := l.shares(l.at("gpu020").Peer); !near(busy, fullShare, 0.001) || !near(lost, 1-fullShare, 0.001) {
			t.Errorf("seed %d: it sends for %v of the time, and waits for %v", seed, busy, lost)
		}
		if waiting := l.waitingHosts(); waiting < senders {
			t.Errorf("seed %d: %d hosts wait, and %d send", seed, waiting, senders)
		}
	}
}

func TestASlowReceiversPortWaitsWhileAlmostIdle(t *testing.T) {
	for _, share := range []float64{0, 0.01} {
		l := newTree(t, 1, 4, fabric.NDR)
		l.Traffic(0.1, 0, 0)
		exit := l.at("gpu020").Peer
		change, err := l.SlowReceiver(exit.Peer, share)
		l.must(err)
		l.Schedule(0, 10*time.Second, change)
		if busy, lost := l.shares(exit); !near(busy, share, 0.001) || !near(lost, 1-share, 0.001) || l.waitingHosts() == 0 {
			t.Errorf("share %v: it sends for %v, waits for %v, and holds up %d hosts", share, busy, lost, l.waitingHosts())
		}
		l.pass(time.Minute)
		if dropped := l.total(exit, discards); dropped < 36 || dropped > 37 || l.waitingHosts() != 0 {
			t.Errorf("share %v: %d discards in 10 s, and %d hosts wait afterwards", share, dropped, l.waitingHosts())
		}
	}
}

func TestADeadlockStopsItsFlows(t *testing.T) {
	l := newTree(t, 1, 4, fabric.NDR)
	l.Traffic(0.1, 1, 0)
	circle := []*fabric.Port{l.at("leaf01/17"), l.at("spine01/2"), l.at("leaf02/18"), l.at("spine02/1")}
	if _, err := l.Deadlock(circle[:3]); err == nil {
		t.Error("an open chain was taken for a circle")
	}
	change, err := l.Deadlock(circle)
	l.must(err)
	change()
	l.pass(5 * time.Second)
	for _, p := range circle {
		if _, lost := l.shares(p); !near(lost, 1, 0.001) || l.total(p, xmitPackets) > 0 || l.total(p.Peer, rcvPackets) > 0 {
			t.Errorf("%v waits for %v of the time, and has sent %d packets", p, lost, l.total(p, xmitPackets))
		}
	}
	if l.waitingHosts() == 0 {
		t.Error("no host is held up")
	}
}

func TestABlackHoleShowsOnlyInTheTraffic(t *testing.T) {
	l := newTree(t, 1, 4, fabric.NDR)
	l.Traffic(0.1, 0, 0)
	hole := l.at("leaf01/17")
	l.Schedule(0, 5*time.Second, l.BlackHole(hole))
	l.pass(5 * time.Second)
	if l.total(hole, xmitPackets) == 0 || l.total(hole.Peer, rcvPackets) > 0 || l.total(hole, rcvPackets) == 0 {
		t.Error("it does not lose exactly one direction")
	}
	var in, out float64
	for _, p := range portsOf(hole.Peer.Node) {
		in += float64(l.total(p, rcvPackets))
		out += float64(l.total(p, xmitPackets))
	}
	if !near(out, in, 1e-5) {
		t.Errorf("the next switch received %v packets, and sent %v", in, out)
	}
	for _, p := range l.ports {
		for quantity := symbolErrors; quantity <= qp1Dropped; quantity++ {
			if got := l.total(p, quantity); got != 0 {
				t.Errorf("%v has %d of quantity %d", p, got, quantity)
			}
		}
	}
	if l.pass(time.Second); l.total(hole.Peer, rcvPackets) == 0 {
		t.Error("it does not end")
	}
}

func (l *lab) linkStatus(p *fabric.Port) int {
	register := make(bitString, 256)
	l.putStatus(p, register)
	return register.get(112, 16)
}

func TestAPortThatWasUsedDiffersFromASpareOne(t *testing.T) {
	const noSignal, noCable, tooHot = 57, 1024, 1030
	for _, age := range []time.Duration{0, 6 * day} {
		l := newTree(t, 1, 2, fabric.NDR)
		l.Traffic(0.1, 1, age)
		unplugged, bereft, spare := l.at("leaf01/3"), l.at("leaf01/18"), l.at("leaf01/22")
		l.Schedule(0, 0, l.Unplug(unplugged))
		l.Schedule(0, 0, l.PowerOff(bereft.Peer.Node))
		l.pass(time.Second)
		for _, p := range []*fabric.Port{unplugged, bereft} {
			if l.total(p, xmitData) == 0 || l.total(p, rcvPackets) == 0 || l.linkStatus(p) != noSignal {
				t.Errorf("age %v: %v has sent %d words, and has the status %d", age, p, l.total(p, xmitData), l.linkStatus(p))
			}
		}
		if l.settle(spare).totals != [quantities]uint64{} || l.linkStatus(spare) != noCable {
			t.Errorf("age %v: a spare port has %v, and the status %d", age, l.port(spare).totals, l.linkStatus(spare))
		}

		hot := l.at("leaf02/1")
		l.Schedule(0, time.Second, Together(l.BlameDrop(hot, 25, tooHot), l.Unplug(hot)))
		l.Schedule(2*time.Second, 0, l.PowerOff(hot.Peer.Node))
		if l.pass(3 * time.Second); l.linkStatus(hot) != noSignal {
			t.Errorf("age %v: an earlier fault's status %d is given again", age, l.linkStatus(hot))
		}
	}
}
