package sim

import (
	"testing"
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
)

func TestBurstsAreAsRandomAsPoissons(t *testing.T) {
	const series = 20000
	sum, quiet := 0.0, 0.0
	for i := range uint64(series) {
		b := bursts{key: uint64(uniform(i) * (1 << 63))}
		count := b.countAfter(1)
		sum += float64(count)
		if count == 0 {
			quiet++
		}
	}
	if !near(sum/series, 1, 0.03) || !near(quiet/series, 0.368, 0.05) {
		t.Errorf("with one burst expected, the mean is %v, and a share of %v has none", sum/series, quiet/series)
	}
}

func TestBurstsDoNotDependOnHowOftenTheyAreRead(t *testing.T) {
	const effective = 5e-12
	read := func(times int) float64 {
		l := newTree(t, 1, 1, fabric.NDR)
		l.Traffic(0.1, 0, 0)
		p := l.at("gpu002")
		l.DegradingLink(p, 0, effective)()
		last := 0.0
		for range times {
			l.pass(10 * day / time.Duration(times))
			bits := l.phyTotals(p)[effectiveBits]
			blocks := l.total(p, uncorrectableBlocks)
			if bits < last || int(bits)%resentBurstBits != 0 || float64(blocks*failedBlockBits) != bits {
				t.Fatalf("%v wrong bits after %v, in %d blocks", bits, last, blocks)
			}
			last = bits
			l.settle(p)
		}
		if rate := last / l.phyTotals(p)[lineBits]; !near(rate, effective, 0.02) {
			t.Errorf("the mean rate is %v", rate)
		}
		return last
	}
	if once, often := read(1), read(10000); once != often {
		t.Errorf("%v wrong bits when read once, and %v when read often", once, often)
	}
}

func TestAFastFaultShowsInEveryWindow(t *testing.T) {
	l := newTree(t, 1, 1, fabric.NDR)
	p := l.at("gpu002")
	l.DegradingLink(p, 0, 1e-11)()
	for range 100 {
		before := l.total(p, uncorrectableBlocks)
		l.pass(5 * time.Second)
		if l.total(p, uncorrectableBlocks) == before {
			t.Fatalf("no block failed in the 5 s before %v", l.now)
		}
	}
}

// meanRates gives the bit error rates that a port's PHY has seen since it was cleared.
func (l *lab) meanRates(p *fabric.Port) (raw, effective float64) {
	l.Advance()
	totals := l.phyTotals(p)
	for lane := range phyLanes {
		raw += totals[lane]
	}
	return raw / totals[lineBits], totals[effectiveBits] / totals[lineBits]
}

func TestHealthyLinksAreFarBelowTheErrorLevelsOfTheirSpeed(t *testing.T) {
	for speed, level := range map[fabric.Speed]struct{ raw, effective float64 }{
		fabric.EDR: {1e-12, 1e-13},
		fabric.HDR: {1e-7, 1e-13},
		fabric.NDR: {1e-5, 1e-11},
	} {
		l := newTree(t, 6, 100, speed)
		l.Traffic(0.1, 0, 30*day)
		for _, p := range l.cabledPorts() {
			if raw, effective := l.meanRates(p); raw > level.raw/10 || effective > level.effective/10 {
				t.Errorf("%v at %v has the rates %v and %v", p, speed, raw, effective)
			}
		}
	}
}

func TestTheWorstLinksHaveAPastAlthoughTheyAreChosenAfterTheAge(t *testing.T) {
	l := newTree(t, 7, 250, fabric.NDR)
	l.Traffic(0.1, 1, 30*day)
	l.ShowWorstLinks(true)
	ports, over := l.cabledPorts(), 0
	for _, p := range ports {
		raw, effective := l.meanRates(p)
		if raw > 1e-5 || effective > 1e-11 {
			over++
		}
		if blocks, bits := l.total(p, uncorrectableBlocks), l.phyTotals(p)[effectiveBits]; float64(blocks*failedBlockBits) != bits {
			t.Errorf("%v has %d failed blocks, and %v wrong bits", p, blocks, bits)
		}
	}
	if share := float64(over) / float64(len(ports)); !near(share, 27.0/30458, 0.4) {
		t.Errorf("%d of %d ports are over the levels", over, len(ports))
	}
}

func TestTheCountOfReceivedBitsWraps(t *testing.T) {
	l := newTree(t, 1, 1, fabric.NDR)
	l.Traffic(0.1, 0, 520*day)
	p := l.at("gpu002")
	register := make(bitString, 256)
	register.put(26, 6, 0x16)
	if status := l.readCounters(p, register); status != 0 {
		t.Fatal(status)
	}
	if got, want := float64(register.get(128, 64)), lineRate(p)*(520*day).Seconds()-1<<64; !near(got, want, 1e-9) {
		t.Errorf("got %v bits, want %v", got, want)
	}
}

// BenchmarkOldFabric ages 120,000 ports, and reads each one's PHY.
func BenchmarkOldFabric(b *testing.B) {
	l := newLab(b, 1)
	l.must(l.AddTree(Tree{Pods: 50, Leaves: 20, Spines: 20, Hosts: 20, Lanes: 4, Speed: fabric.NDR}))
	l.connect()
	l.Traffic(0.3, 1, 0)
	for b.Loop() {
		l.growOld(365 * day)
		l.pass(time.Second)
		for _, p := range l.ports {
			l.phyTotals(p)
		}
	}
}
