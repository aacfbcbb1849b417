package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/collect/pma"
	"github.com/ibtally/ibtally/hw/internal/sa"
	"github.com/ibtally/ibtally/hw/internal/testclock"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

type lab struct {
	*Sim
	t      testing.TB
	clock  *testclock.Clock
	random *rand.Rand
	client *mad.Client
	ports  []*fabric.Port
}

func newLab(t testing.TB, seed uint64) *lab {
	clock := new(testclock.Clock)
	l := &lab{Sim: New(clock), t: t, clock: clock, random: rand.New(rand.NewPCG(seed, 1))}
	l.Seed(seed)
	return l
}

func (l *lab) must(err error) {
	if l.t.Helper(); err != nil {
		l.t.Fatal(err)
	}
}

func (l *lab) add(kind fabric.NodeType, ports int) *fabric.Node {
	n, err := l.AddNode(kind, fmt.Sprint("n", len(l.Fabric.Nodes)), ports, 0)
	l.must(err)
	return n
}

func (l *lab) join(a, b *fabric.Node) {
	l.must(l.Cable([2]*fabric.Node{a, b}, [2]int{}, 4, fabric.HDR))
}

func (l *lab) chain(length int) (switches []*fabric.Node) {
	last := l.add(fabric.CA, 1)
	for range length {
		switches = append(switches, l.add(fabric.Switch, 4))
		l.join(last, switches[len(switches)-1])
		last = switches[len(switches)-1]
	}
	return switches
}

func (l *lab) connect() {
	transport, err := l.Connect()
	l.must(err)
	l.client = mad.NewClient(transport, l.clock, mad.Config{})
	for _, n := range l.Fabric.Nodes {
		l.ports = append(l.ports, portsOf(n)...)
	}
}

func portsOf(n *fabric.Node) []*fabric.Port {
	return slices.DeleteFunc(slices.Clone(n.Ports), func(p *fabric.Port) bool { return p == nil })
}

var shapes = []func(*lab){
	func(l *lab) {
		// One in ten is large enough for a sweep to confirm LIDs by the shortcut.
		l.must(l.AddTree(Tree{Pods: 1 + l.random.IntN(2), Leaves: 3, Spines: 2, Hosts: 3 + 70*(l.random.IntN(10)/9), Lanes: 4, Speed: fabric.HDR}))
	},
	func(l *lab) { // a torus
		var grid [4][3]*fabric.Node
		for x := range 12 {
			grid[x/3][x%3] = l.add(fabric.Switch, 6)
			l.join(l.add(fabric.CA, 1), grid[x/3][x%3])
		}
		for x := range 12 {
			l.join(grid[x/3][x%3], grid[(x/3+1)%4][x%3])
			l.join(grid[x/3][x%3], grid[x/3][(x+1)%3])
		}
	},
	func(l *lab) { // loops, parallel cables, cables from a switch to itself, and adapters with several ports
		var switches []*fabric.Node
		for i := range 6 {
			switches = append(switches, l.add(fabric.Switch, 40))
			l.join(switches[i], switches[l.random.IntN(max(i, 1))])
		}
		for range 8 {
			l.join(switches[l.random.IntN(6)], switches[l.random.IntN(6)])
			for adapter, cables := l.add(fabric.CA, 4), 1+l.random.IntN(3); cables > 0; cables-- {
				l.join(adapter, switches[l.random.IntN(6)])
			}
		}
	},
	func(l *lab) { l.join(l.add(fabric.CA, 2), l.add(fabric.CA, 1)) },
	func(l *lab) { l.chain(61 + l.random.IntN(5)) },
}

// Every port holds values that no other port has, so a reading under the wrong name cannot pass.
func signature(p *fabric.Port, field int) uint64 { return uint64(p.Index+1)<<5 | uint64(field) }

func (l *lab) sign() {
	for _, p := range l.ports {
		for i := range attr.PortCounters {
			l.port(p).totals[i] = signature(p, i)
		}
	}
	for _, n := range l.Fabric.Nodes {
		l.Model(n).Caps &^= []attr.Capabilities{0, attr.ExtendedErrors, attr.ExtendedErrors | attr.ExtendedAll, attr.AllPortSelect | attr.XmitWait}[l.random.IntN(4)]
	}
}

func (l *lab) misbehave() {
	share := func(most float64) float64 { return max(most*(2*l.random.Float64()-1), 0) }
	l.Wire = Wire{Latency: time.Millisecond, Loss: share(0.3), Busy: share(0.6), Duplicate: share(0.3), Late: share(0.2), Truncate: share(0.1), Garbage: share(0.3)}
	cabled := slices.DeleteFunc(slices.Clone(l.ports), func(p *fabric.Port) bool { return p.Peer == nil })
	for _, choice := range l.random.Perm(6)[:l.random.IntN(4)] {
		a, b := cabled[l.random.IntN(len(cabled))], cabled[l.random.IntN(len(cabled))]
		var change Change
		switch choice {
		case 0:
			change = l.Unplug(a)
		case 1:
			change = l.SwapCables(a, b)
		case 2:
			change = Together(l.SetLID(a, b.LID(), 0), l.SetLID(b, a.LID(), 0))
		case 3:
			change = l.Silence(a.Node, true, l.random.IntN(2) == 0)
		case 4:
			l.Model(a.Node).Redirects = []int{1, 1000}[l.random.IntN(2)]
			continue
		default:
			change, _ = l.Rise(a, "PortRcvPkts", 1000)
		}
		l.Schedule(time.Duration(l.random.Int64N(1<<(20+l.random.IntN(14)))), 0, change)
	}
}

func (l *lab) checkValues(sweep *reading.Sweep) (read int) {
	for _, e := range sweep.Entries {
		if e.Err != nil {
			continue
		}
		read++
		truth := l.Fabric.WithGUID(e.Port.Node.GUID)[0].Ports[e.Port.Number]
		for i, f := range e.Sample.Layout.Fields {
			if e.Sample.State(i) == counter.Absent {
				continue
			}
			low, high := min(signature(truth, i), f.Max()), min(l.Counter(truth, attr.PortCounters[i].Wide), f.Max())
			if got := e.Sample.Values[i]; got < low || got > high {
				l.t.Errorf("%v: %s is %d, and truly from %d to %d", e.Port, f.Name, got, low, high)
			}
		}
	}
	return read
}

// reachable lists the agents within the hop limit.
func (l *lab) reachable() map[fabric.Key]bool {
	agents := map[fabric.Key]bool{}
	l.Fabric.Walk(l.Origin(), func(agent *fabric.Port, route mad.Route) {
		if len(route) <= mad.MaxHops {
			agents[agent.Key()] = true
		}
	})
	return agents
}

// Every value is that port's true value, whatever was not read is named, the run ends, and no Set is sent.
func TestNoWrongAnswerUnderFaults(t *testing.T) {
	read, all := 0, 0
	for seed := range uint64(1500) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			l, calm := newLab(t, seed), seed%10 < 5 && seed < 100
			shapes[seed%5](l)
			l.connect()
			if l.sign(); !calm {
				l.misbehave()
			}
			before, cables := l.reachable(), l.cables()
			reader := pma.NewReader(l.client, sa.New(l.client, 0))
			options := reading.SweepOptions{Sets: reading.MustChoose(reading.Errors, reading.Traffic), Sums: seed%2 == 0}
			var found *fabric.Fabric
			var sweep *reading.Sweep
			var err error
			if seed%3 == 0 {
				found, sweep, err = reader.DiscoverAndSweep(t.Context(), fabric.Options{}, options)
			} else {
				found, err = fabric.Discover(t.Context(), l.client, fabric.Options{})
			}
			if err != nil && !calm {
				return // the local port itself did not answer, which is said
			}
			l.must(err)
			var ports []*fabric.Port
			for _, n := range found.Nodes {
				ports = append(ports, portsOf(n)...)
				for _, agent := range n.Agents() {
					delete(before, fabric.Key{GUID: n.GUID, Number: agent.Number})
				}
			}
			// A cable that moves during discovery can hide a node from both its old and its new place.
			if len(before) > 0 && len(found.Problems) == 0 && slices.Equal(cables, l.cables()) || calm && len(before) > 0 {
				t.Errorf("%d agents were missed, with the problems %v", len(before), found.Problems)
			}
			if sweep == nil {
				sweep = reading.NewSweep(ports, options.Sets, l.clock.Now())
				l.must(reader.Fill(t.Context(), sweep, options))
			}
			good := l.checkValues(sweep)
			if read, all = read+good, all+len(ports); calm && good < len(ports) || l.client.Stats().Sets != 0 {
				t.Errorf("%d of %d ports read, %+v", good, len(ports), l.client.Stats())
			}
		})
	}
	if read < all*3/4 {
		t.Errorf("only %d of %d ports were read, so the test shows little", read, all)
	}
}

func (l *lab) cables() (peers []*fabric.Port) {
	for _, p := range l.ports {
		peers = append(peers, p.Peer)
	}
	return peers
}

func TestWhatLiesBeyondTheHopLimitIsNamed(t *testing.T) {
	l := newLab(t, 1)
	l.chain(70)
	l.connect()
	found, err := fabric.Discover(t.Context(), l.client, fabric.Options{})
	if l.must(err); len(found.Nodes) != 64 || len(found.Problems) != 1 || found.Problems[0].Kind != "too-far" {
		t.Errorf("%d nodes, and %v", len(found.Nodes), found.Problems)
	}
}

// BenchmarkSilentSwitches gives the simulated seconds that silent switches add on 12,000 ports at 200 us a MAD.
func BenchmarkSilentSwitches(b *testing.B) {
	measure := func(silent int, smp bool) (discovery, sweep float64) {
		l := newLab(b, 1)
		l.must(l.AddTree(Tree{Pods: 20, Leaves: 10, Spines: 10, Hosts: 10, Lanes: 4, Speed: fabric.HDR}))
		l.Wire.Latency = 200 * time.Microsecond
		for i := range silent {
			l.Silence(l.Named(fmt.Sprintf("spine%02d", 15+i*5)), !smp, smp)()
		}
		l.connect()
		found, err := fabric.Discover(b.Context(), l.client, fabric.Options{})
		l.must(err)
		discovered := l.clock.Elapsed
		var ports []*fabric.Port
		for _, n := range found.Nodes {
			ports = append(ports, portsOf(n)...)
		}
		options := reading.SweepOptions{Sets: reading.MustChoose(reading.Errors)}
		empty := reading.NewSweep(ports, options.Sets, l.clock.Now())
		l.must(pma.NewReader(l.client, mad.FixedLevel(0)).Fill(b.Context(), empty, options))
		return discovered.Seconds(), (l.clock.Elapsed - discovered).Seconds()
	}
	for b.Loop() {
		discovery, sweep := measure(0, false)
		_, slowSweep := measure(20, false)
		slowDiscovery, _ := measure(1, true)
		b.ReportMetric(slowSweep-sweep, "s/20-silent-PMAs")
		b.ReportMetric(slowDiscovery-discovery, "s/1-silent-SMA")
	}
}

// Two leaves share a GUID, and their uplinks are on different port numbers, so no port is claimed twice.
func TestATwinSwitchIsFoundWhereverItsUplinksAre(t *testing.T) {
	for _, first := range [][2]int{{1, 5}, {5, 1}, {9, 5}, {1, 9}, {3, 5}, {5, 5}} {
		l := newLab(t, 1)
		top, leaves := l.add(fabric.Switch, 8), []*fabric.Node{l.add(fabric.Switch, 12), l.add(fabric.Switch, 12)}
		l.join(l.add(fabric.CA, 1), top)
		for i := range 4 {
			spine := l.add(fabric.Switch, 4)
			l.join(top, spine)
			for j, leaf := range leaves {
				l.must(l.Cable([2]*fabric.Node{spine, leaf}, [2]int{0, first[j] + i}, 4, fabric.HDR))
			}
		}
		for i := range 16 {
			l.join(l.add(fabric.CA, 1), leaves[i%2])
		}
		l.SetGUID(leaves[1], leaves[0].GUID)()
		l.connect()
		found, err := fabric.Discover(t.Context(), l.client, fabric.Options{})
		if l.must(err); len(found.Nodes) != len(l.Fabric.Nodes) || len(found.Problems) != 1 || found.Problems[0].Kind != "duplicate-guid" {
			t.Errorf("uplinks from %v: %d of %d nodes, and %v", first, len(found.Nodes), len(l.Fabric.Nodes), found.Problems)
		}
	}
}
