package sim

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
)

// newTree makes a fat tree with 4 spines, and 16 hosts on each leaf.
func newTree(t testing.TB, seed uint64, leaves int, speed fabric.Speed) *lab {
	l := newLab(t, seed)
	l.must(l.AddTree(Tree{Pods: 1, Leaves: leaves, Spines: 4, Hosts: 16, Spare: 2, Lanes: 4, Speed: speed}))
	l.connect()
	return l
}

func (l *lab) at(address string) *fabric.Port {
	parsed, err := fabric.ParseAddress(address)
	l.must(err)
	p, err := l.Find(parsed)
	l.must(err)
	return p
}

func (l *lab) pass(d time.Duration) {
	l.clock.Elapsed += d
	l.Advance()
}

func (l *lab) total(p *fabric.Port, quantity int) uint64 {
	l.Advance()
	return l.port(p).total(quantity, l.span(p))
}

func (l *lab) cabledPorts() []*fabric.Port {
	return slices.DeleteFunc(slices.Clone(l.ports), func(p *fabric.Port) bool { return p.Peer == nil })
}

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance*want }

func TestWithoutNoiseAnOldFabricIsPlain(t *testing.T) {
	l := newTree(t, 1, 8, fabric.NDR)
	l.Traffic(0.3, 0, 6*day)
	for _, p := range l.ports {
		if got := l.uptime(p.Node); got != uint64((6 * day).Seconds()) {
			t.Errorf("%v has been up for %d s", p.Node, got)
		}
		for quantity := symbolErrors; quantity <= qp1Dropped; quantity++ {
			if got := l.total(p, quantity); got != 0 {
				t.Errorf("%v has %d of quantity %d", p, got, quantity)
			}
		}
	}
}

func TestUptimesAgreeWithThePHYAndTheTotals(t *testing.T) {
	for _, age := range []time.Duration{0, time.Hour, 730 * day} {
		l := newTree(t, 2, 4, fabric.NDR)
		l.Traffic(0.3, 1, age)
		l.Schedule(time.Minute, 5*time.Minute, l.PowerOff(l.at("gpu007").Node))
		l.pass(time.Hour)
		for _, p := range l.hosts() {
			uptime := float64(l.uptime(p.Node))
			if counted := (l.now - l.phy(p).cleared).Seconds(); math.Abs(counted-uptime) > 1 {
				t.Errorf("age %v: %v is up for %v s, and its PHY for %v s", age, p, uptime, counted)
			}
			if bits := l.phyTotals(p)[lineBits]; !near(bits, uptime*lineRate(p), 0.001) {
				t.Errorf("age %v: %v has received %v bits in %v s", age, p, bits, uptime)
			}
			sent := float64(l.total(p, xmitData))
			if !near(sent, uptime*float64(l.port(p).rates[xmitData]), 0.1) {
				t.Errorf("age %v: %v has sent %v words in %v s", age, p, sent, uptime)
			}
		}
	}
}

func TestLinkDownsFollowTheRealSpread(t *testing.T) {
	l := newTree(t, 3, 100, fabric.NDR)
	l.Traffic(0.1, 1, 120*day)
	var downs, dropped []uint64
	ownDowns := 0
	for _, p := range l.cabledPorts() {
		count := l.total(p, linkDowned)
		var farRestarts uint64
		if l.uptime(p.Peer.Node) < l.uptime(p.Node) {
			farRestarts = 1
		}
		switch {
		case p.Node.Type == fabric.CA && count > farRestarts+2:
			t.Errorf("the adapter %v has %d link-downs", p, count)
		case p.Node.Type == fabric.CA && count > farRestarts:
			ownDowns++
		case p.Peer.Node.Type == fabric.CA:
			downs = append(downs, count)
			dropped = append(dropped, l.total(p, discards))
		case count != farRestarts:
			t.Errorf("%v has %d link-downs for %d restarts of its peer", p, count, farRestarts)
		}
	}
	slices.Sort(downs)
	slices.Sort(dropped)
	hosts := len(downs)
	t.Logf("link-downs %d, %d, %d; discards %d, %d; %d adapters with their own",
		downs[hosts/10], downs[hosts/2], downs[hosts-1], dropped[hosts/2], dropped[hosts-1], ownDowns)
	if downs[hosts/10] < 4 || downs[hosts-1] < 80 || downs[hosts-1] > 104 {
		t.Error("the link-downs of ports that face hosts are not 4 to 102")
	}
	if !near(float64(dropped[hosts/2]), 65, 0.2) || dropped[hosts-1] < 10_000 || dropped[hosts*98/100] > 1000 {
		t.Error("the discards do not have a median of 65, and rare tens of thousands")
	}
	if ownDowns == 0 || ownDowns > hosts/50 {
		t.Error("an adapter's own link-downs are not rare")
	}
}

func TestTheRailsOfAHostShareAnUptimeAndDifferInLinkDowns(t *testing.T) {
	l := newLab(t, 4)
	leaf := l.add(fabric.Switch, 8)
	for rail := range 8 {
		adapter, err := l.AddNode(fabric.CA, fmt.Sprint("dgx01 mlx5_", rail), 1, 0)
		l.must(err)
		l.join(leaf, adapter)
	}
	l.Traffic(0.1, 1, 365*day)
	uptimes, downs := map[uint64]bool{}, map[uint64]bool{}
	for _, p := range l.hosts() {
		uptimes[l.uptime(p.Node)] = true
		downs[l.total(p.Peer, linkDowned)] = true
	}
	if len(uptimes) != 1 || len(downs) < 4 {
		t.Errorf("uptimes %v, link-downs %v", uptimes, downs)
	}
}

func TestAFewAdaptersHaveAFewSymbolErrors(t *testing.T) {
	l := newTree(t, 5, 200, fabric.NDR)
	l.Traffic(0.1, 1, 0)
	l.pass(6 * day)
	affected := 0
	for _, p := range l.cabledPorts() {
		count := l.total(p, symbolErrors)
		if count > 150 || count > 0 && p.Node.Type != fabric.CA || l.total(p, rcvErrors) > 0 {
			t.Errorf("%v has %d symbol errors and %d receive errors", p, count, l.total(p, rcvErrors))
		}
		if inPHY := l.phyTotals(p)[symbolBits]; inPHY != float64(count) {
			t.Errorf("%v has %d symbol errors, and its PHY %v", p, count, inPHY)
		}
		if count > 0 {
			affected++
		}
	}
	if share := float64(affected) / float64(len(l.hosts())); !near(share, 0.02, 0.3) {
		t.Errorf("a share of %v has symbol errors", share)
	}
}

func TestSettingSymbolErrorsLeavesThePHYAlone(t *testing.T) {
	l := newTree(t, 1, 2, fabric.NDR)
	l.Traffic(0.1, 0, 6*day)
	p := l.at("gpu005")
	before := l.phyTotals(p)
	change, err := l.SetCounter(p, "SymbolErrorCounter", 30000)
	l.must(err)
	change()
	l.rewired()
	if got := l.total(p, symbolErrors); got != 30000 || l.phyTotals(p) != before {
		t.Errorf("%d errors, and the PHY went from %v to %v", got, before, l.phyTotals(p))
	}
}
