package source

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/testclock"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/sim"
)

// rig is a source on two leaves, each with two hosts and two uplinks.
type rig struct {
	*Live
	t     *testing.T
	sim   *sim.Sim
	clock *testclock.Clock
}

const (
	hostPort = "leaf02/1"
	uplink   = "leaf02/3"
)

var usual = reading.SweepOptions{Sets: reading.MustChoose(reading.Errors, reading.Traffic)}

func newRig(t *testing.T, keep time.Duration) *rig {
	r := &rig{t: t, clock: new(testclock.Clock)}
	r.sim = sim.New(r.clock)
	if err := r.sim.AddTree(sim.Tree{Pods: 1, Leaves: 2, Spines: 2, Hosts: 2, Lanes: 4, Speed: fabric.HDR}); err != nil {
		t.Fatal(err)
	}
	r.Live = NewLive(Config{Kind: Scenario, Sim: r.sim, Clock: r.clock, KeepTopology: keep})
	return r
}

func (r *rig) port(text string) *fabric.Port {
	return must[*fabric.Port](r.t)(r.sim.Find(must[fabric.Address](r.t)(fabric.ParseAddress(text))))
}

func (r *rig) set(port *fabric.Port, counter string, value uint64) {
	must[sim.Change](r.t)(r.sim.SetCounter(port, counter, value))()
}

// switchOff takes a link down as an operator would, so that no counter moves.
func (r *rig) switchOff(text string) { r.switchOffKeeping(text, 0) }

func (r *rig) switchOffKeeping(text string, downs uint64) {
	port := r.port(text)
	ends := []*fabric.Port{port, port.Peer}
	r.sim.Unplug(port)()
	for _, end := range ends {
		r.set(end, "LinkDownedCounter", downs)
	}
}

func (r *rig) read() *reading.Reading {
	return must[*reading.Reading](r.t)(r.Read(r.t.Context(), usual))
}

// again gives nil if the topology no longer holds.
func (r *rig) again(earlier *reading.Reading, follow bool) *reading.Reading {
	r.clock.Elapsed += time.Second
	sweep := must[*reading.Sweep](r.t)(r.Again(r.t.Context(), earlier, usual, follow))
	if sweep == nil {
		return nil
	}
	return &reading.Reading{Fabric: earlier.Fabric, Sweep: sweep}
}

// nextRound starts a round, if the source is a server's.
func (r *rig) nextRound() {
	r.clock.Elapsed += time.Second
	if r.isServed() {
		r.BeginTurn(r.round + 1)
	}
}

func (r *rig) follow(options reading.SweepOptions) Followed {
	return must[Followed](r.t)(r.Follow(r.t.Context(), options))
}

// An event prepares the fabric, and gives what then happens to it between two readings.
var events = map[string]struct {
	prepare func(r *rig) (happen func())
	holds   bool
}{
	"nothing": {func(*rig) func() { return func() {} }, true},
	"a flap that leaves all as it was": {func(r *rig) func() {
		return func() { r.sim.Unplug(r.port(uplink))()() }
	}, true},
	"a PMA falls silent": {func(r *rig) func() {
		return func() { r.sim.Silence(r.port("gpu003").Node, true, false)() }
	}, true},
	"an uplink goes": {func(r *rig) func() {
		return func() { r.sim.Unplug(r.port(uplink))() }
	}, false},
	"an uplink with stuck counters goes": {func(r *rig) func() {
		for _, end := range []*fabric.Port{r.port(uplink), r.port(uplink).Peer} {
			r.set(end, "LinkDownedCounter", math.MaxUint64)
		}
		return func() { r.switchOffKeeping(uplink, math.MaxUint64) }
	}, false},
	"a host's link is switched off": {func(r *rig) func() {
		return func() { r.switchOff(hostPort) }
	}, false},
	"a link comes": {func(r *rig) func() {
		return r.sim.Unplug(r.port(hostPort))()
	}, false},
	"a link retrains at a lower rate": {func(r *rig) func() {
		return func() {
			r.sim.Degrade(r.port(uplink), 2, fabric.HDR)()
			r.set(r.port(uplink), "LinkErrorRecoveryCounter", 1)
		}
	}, false},
	"a host is replaced": {func(r *rig) func() {
		return func() { r.sim.SetGUID(r.port("gpu003").Node, 0xabc0)() }
	}, false},
	"a LID moves": {func(r *rig) func() {
		return func() { r.sim.SetLID(r.port("gpu003"), 300, 0)() }
	}, false},
}

func TestEveryWayOfReadingAgreesWhetherATopologyHolds(t *testing.T) {
	second := func(follow bool) func(*rig, func()) bool {
		return func(r *rig, happen func()) bool {
			first := r.read()
			happen()
			return r.again(first, follow) != nil
		}
	}
	followed := func(r *rig, happen func()) bool {
		r.nextRound()
		first := r.follow(usual)
		happen()
		r.nextRound()
		return r.follow(usual).Fabric == first.Fabric
	}
	// A script that sweeps for itself learns of a change in the round after.
	ownSweeps := func(r *rig, happen func()) bool {
		r.nextRound()
		first := r.read()
		happen()
		r.nextRound()
		r.read()
		r.nextRound()
		return r.read().Fabric == first.Fabric
	}
	for way, c := range map[string]struct {
		keep  time.Duration
		holds func(r *rig, happen func()) bool
	}{
		"again":                 {0, second(false)},
		"again in a series":     {0, second(true)},
		"follow":                {0, followed},
		"follow under a server": {time.Hour, followed},
		"sweep under a server":  {time.Hour, ownSweeps},
	} {
		for name, event := range events {
			r := newRig(t, c.keep)
			if holds := c.holds(r, event.prepare(r)); holds != event.holds {
				t.Errorf("%s, when %s: holds is %v", way, name, holds)
			}
		}
	}
}

func TestALinkThatGoesWithNoCounterMovingIsSeen(t *testing.T) {
	r := newRig(t, 0)
	first := r.read()
	followed := r.follow(usual).Fabric
	r.switchOff(uplink)
	if r.again(first, false) != nil {
		t.Error("a second reading misses it")
	}

	latest, kept := first, followed
	for range slicesOfTopology {
		if latest != nil {
			latest = r.again(latest, true)
		}
		kept = r.follow(usual).Fabric
	}
	if latest != nil || kept == followed {
		t.Errorf("a series misses it: by Again %v, by Follow %v", latest != nil, kept == followed)
	}
}

func TestALinkThatChangedBeforeTheFirstSweepIsSeen(t *testing.T) {
	r := newRig(t, 0)
	found := must[*fabric.Fabric](t)(r.Discover(t.Context(), Discovery{}))
	r.sim.Degrade(r.port(hostPort), 2, fabric.HDR)()
	r.set(r.port(hostPort), "LinkDownedCounter", 1)
	sweep := must[*reading.Sweep](t)(r.Sweep(t.Context(), found.CountedPorts(), usual))
	if r.again(&reading.Reading{Fabric: found, Sweep: sweep}, false) != nil {
		t.Error("the topology holds")
	}
}

func TestASteadyRoundOfAServerCostsOnlyItsSweep(t *testing.T) {
	r := newRig(t, time.Hour)
	r.set(r.port(uplink), "LinkDownedCounter", 3)
	var last Followed
	for range 3 {
		r.nextRound()
		last = r.follow(usual)
	}
	before := r.Stats().Sent
	must[*reading.Sweep](t)(r.sweep(t.Context(), last.Fabric.CountedPorts(), usual))
	if sweep := r.Stats().Sent - before; last.Cost.MADs != sweep || last.Cost.Discovery != 0 {
		t.Errorf("a round costs %+v, and a sweep %d MADs", last.Cost, sweep)
	}
}

func TestAScriptNeverGetsOneReadingTwice(t *testing.T) {
	r := newRig(t, time.Hour)
	r.BeginTurn(1)
	first := r.follow(usual)
	r.BeginTurn(1)
	r.clock.Elapsed += time.Second
	shared, own := r.follow(usual), r.follow(usual)
	if !shared.Time.Equal(first.Time) || !own.Time.After(first.Time) {
		t.Errorf("read at %v, %v and %v", first.Time, shared.Time, own.Time)
	}
}

func TestAServerDiscoversAgainInTime(t *testing.T) {
	r := newRig(t, 3500*time.Millisecond)
	var discovered []bool
	topologies := map[*fabric.Fabric]bool{}
	for range 6 {
		r.nextRound()
		taken := r.follow(usual)
		discovered = append(discovered, r.kept.found.Equal(taken.Cost.Started))
		topologies[taken.Fabric] = true
	}
	if len(topologies) != 1 {
		t.Errorf("a fabric that did not change has had %d topologies", len(topologies))
	}
	if want := []bool{true, false, false, false, true, false}; !slices.Equal(discovered, want) {
		t.Errorf("discovered in %v", discovered)
	}
}

func TestAPatientDiscoveryTriesAgainOnlyForNewProblems(t *testing.T) {
	r := newRig(t, 0)
	cost := func(how Discovery) uint64 {
		before := r.Stats().Sent
		must[*fabric.Fabric](t)(r.Discover(t.Context(), how))
		return r.Stats().Sent - before
	}
	r.sim.Silence(r.port("gpu003").Node, false, true)()
	first, second, once := cost(Discovery{Patient: true}), cost(Discovery{Patient: true}), cost(Discovery{})
	if first != 2*once || second != once {
		t.Errorf("%d and %d MADs, where a discovery takes %d", first, second, once)
	}
}

func TestRecheckSeesALinkThatHasCome(t *testing.T) {
	r := newRig(t, 0)
	plugIn := r.sim.Unplug(r.port(hostPort))()
	found := r.read().Fabric
	down := must[*fabric.Port](t)(found.Find(must[fabric.Address](t)(fabric.ParseAddress(hostPort))))
	recheck := func() bool { return must[bool](t)(r.Recheck(t.Context(), []*fabric.Port{down})) }
	before := recheck()
	plugIn()
	if after := recheck(); !before || after {
		t.Errorf("unchanged is %v while it is down, and %v when it is up", before, after)
	}
}
