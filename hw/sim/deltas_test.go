package sim

import (
	"fmt"
	"testing"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/collect/pma"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

func (l *lab) sweep(reader *pma.Reader, ports []*fabric.Port) *reading.Sweep {
	options := reading.SweepOptions{Sets: reading.MustChoose(reading.Errors, reading.Traffic)}
	sweep := reading.NewSweep(ports, options.Sets, l.clock.Now())
	l.must(reader.Fill(l.t.Context(), sweep, options))
	return sweep
}

// discoverPorts gives the ports as a client sees them.
func (l *lab) discoverPorts() (ports []*fabric.Port) {
	found, err := fabric.Discover(l.t.Context(), l.client, fabric.Options{})
	l.must(err)
	for _, n := range found.Nodes {
		ports = append(ports, portsOf(n)...)
	}
	return ports
}

// tally adds up the deltas of one port's consecutive readings.
type tally struct {
	last *counter.Sample
	sums map[string]uint64
}

func (l *lab) addUp(sum *tally, e *reading.Entry) {
	if e.Err != nil {
		return
	}
	before := sum.last
	sum.last = &e.Sample
	if before == nil {
		return
	}
	delta, err := e.Sample.Since(before, make([]uint64, len(e.Sample.Values)))
	l.must(err)
	for i, f := range delta.Layout.Fields {
		if state := delta.State(i); state.Doubtful() {
			l.t.Errorf("%v: %s is %v, and nobody cleared it", e.Port, f.Name, state)
		}
		sum.sums[f.Name] += delta.Values[i]
	}
}

// Whatever happens to the MADs, no counter seems to fall, and the deltas add up to what the port counted.
func TestDeltasAddUpOnAnUnreliableWire(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			l := newLab(t, seed)
			l.must(l.AddTree(Tree{Pods: 1, Leaves: 2, Spines: 1, Hosts: 2, Lanes: 4, Speed: fabric.HDR}))
			l.connect()
			l.Traffic(0.3, 1, 0)
			ports := l.discoverPorts()
			reader := pma.NewReader(l.client, mad.FixedLevel(0))
			tallies := make([]tally, len(ports))
			for i := range tallies {
				tallies[i].sums = map[string]uint64{}
			}
			read := func() {
				sweep := l.sweep(reader, ports)
				for i := range sweep.Entries {
					l.addUp(&tallies[i], &sweep.Entries[i])
				}
			}

			read()
			const lasting = 90 * time.Second
			l.Model(l.at("gpu002").Node).DeadWideErrors = true
			l.Schedule(0, lasting, l.Flap(l.at("gpu002"), 700*time.Millisecond))
			l.Schedule(0, lasting, l.Flap(l.at("gpu003"), 170*time.Millisecond)) // its narrow counter sticks
			l.Schedule(20*time.Second, 10*time.Second, l.Congest(l.at("gpu004"), 3))
			latency := time.Duration(1+l.random.IntN(40)) * time.Millisecond
			l.Wire = Wire{Latency: latency, Loss: 0.2 * l.random.Float64(), Duplicate: 0.3, Late: 0.2 * l.random.Float64(), Busy: 0.1}
			for l.Elapsed() < lasting {
				l.pass(time.Duration(1+l.random.IntN(3000)) * time.Millisecond)
				read()
			}
			l.Wire = Wire{}
			l.pass(time.Second)
			read()

			for i, p := range ports {
				truth := l.Fabric.WithGUID(p.Node.GUID)[0].Ports[p.Number]
				for _, c := range attr.PortCounters {
					if got, want := tallies[i].sums[c.Wide.Name], l.Counter(truth, c.Wide); got != want {
						t.Errorf("%v: the deltas of %s add up to %d, and it counted %d", p, c.Wide.Name, got, want)
					}
				}
			}
		})
	}
}

// A port that seems to have sent less than its peer received looks as if it had been cleared.
func TestBothEndsOfALinkCountTheSame(t *testing.T) {
	l := newTree(t, 1, 2, fabric.HDR)
	l.Traffic(0.2, 1, 0)
	l.Flap(l.at("gpu003"), 2*time.Second)()
	l.Schedule(3*time.Second, 7*time.Second, l.BadCable(l.at("gpu003"), 1e-9))
	for range 100 {
		l.pass(300 * time.Millisecond)
		for _, p := range l.cabledPorts() {
			if sent, received := l.total(p, xmitPackets), l.total(p.Peer, rcvPackets); !near(float64(sent), float64(received), 1e-5) {
				t.Fatalf("%v has sent %d packets, of which %d arrived", p, sent, received)
			}
			if own, far := l.total(p, linkDowned), l.total(p.Peer, linkDowned); own != far {
				t.Fatalf("%v has %d link-downs, and its peer %d", p, own, far)
			}
		}
	}
}
