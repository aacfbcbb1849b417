package sim

import "math"

// The kinds of burst.
const (
	resentBurst = iota // FEC fails, and retransmission hides it
	leakedBurst        // wrong bits get past all repair, and hit no packet
	burstKinds
)

// No source gives the size of real bursts, so both are assumptions.
const (
	resentBurstBits = 1600
	leakedBurstBits = 5
)

// burstCounts is what one burst of each kind adds to the standard counters.
var burstCounts = [burstKinds][quantities]uint64{
	resentBurst: {uncorrectableBlocks: resentBurstBits / failedBlockBits},
	leakedBurst: {uncorrectableBlocks: 1, symbolErrors: leakedBurstBits},
}

// burstRates holds the mean number of bursts of each kind in a second.
type burstRates [burstKinds]float64

// bursts is a series of events at random times. Their number is a function of how many were to be expected by then,
// so it never falls, and reading it changes nothing.
type bursts struct {
	key      uint64  // tells this series from all others
	expected float64 // as of the port's last settling
	happened uint64  // likewise
}

// burstsInBatch is how many bursts are scattered together over the time in which that many are expected. Batches spare
// going through all earlier bursts. Within one, the counts are close to Poisson's.
const burstsInBatch = 32

// countAfter gives how many bursts there have been in all, once some more are expected.
func (b *bursts) countAfter(more float64) uint64 {
	if more == 0 {
		return b.happened
	}
	batches, progress := math.Modf((b.expected + more) / burstsInBatch)
	first := uint64(batches) * burstsInBatch
	count := first
	for i := range uint64(burstsInBatch) {
		if uniform(b.key+first+i) < progress {
			count++
		}
	}
	return count
}

// advance lets the time pass in which some more bursts are expected.
func (b *bursts) advance(more float64) {
	b.happened = b.countAfter(more)
	b.expected += more
}
