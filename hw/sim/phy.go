package sim

import (
	"math"
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
)

// PHYAgent is how a node treats requests of NVIDIA's class.
type PHYAgent uint8

// The sorts of agent.
const (
	PHYAnswers PHYAgent = iota
	PHYOld              // it gives GeneralInfo, which announces no registers
	PHYRefuses
	PHYSilent
	PHYBusy
	PHYShort    // its replies to requests for registers are cut short
	PHYGarbage  // they are all ones
	PHYFrozen   // its counters never move
	PHYWholeDBm // it ignores the request for microwatts
)

// PHYModel is the part of a node that NVIDIA's class reaches.
type PHYModel struct {
	Agent    PHYAgent
	Key      uint64 // if not 0, a request with another is dropped
	Firmware [3]uint32

	booted time.Duration // since the scenario began; below 0 in an old fabric
	chip   *chip
	cages  map[int]*Module
	space  map[uint32]uint32 // its configuration space

	chassis Chassis
}

const phyLanes = 4

// The things that a port's PHY counts, after the raw errors of each lane.
const (
	lineBits = phyLanes + iota
	effectiveBits
	symbolBits
	phyQuantities
)

// failedBlockBits is how many bits are wrong in a block that FEC cannot repair.
const failedBlockBits = 16

type phyRates [phyQuantities]float64

// phyPort is one port's physical layer.
type phyPort struct {
	totals  phyRates // as of since, without the bursts
	rates   phyRates // each second
	since   time.Duration
	cleared time.Duration
	past    time.Duration // how long it had counted when the fabric grew old, unless it was cleared since

	burstsAtClear [burstKinds]uint64

	hadCable   bool
	downReason uint8
	status     uint16 // while it is down, if not for want of a signal
	faults     []*phyFault
	overlays   map[pageKey][]byte
}

// phyFault is what a planted fault adds to a port's bit error rates, and takes from its light.
type phyFault struct {
	raw       [phyLanes]float64
	effective float64
	rxLoss    [phyLanes]float64 // dB
	txLoss    [phyLanes]float64
}

func (s *Sim) phy(p *fabric.Port) *phyPort { return &s.port(p).phy }

// PHY gives a node's vendor agent, to read or change.
func (s *Sim) PHY(n *fabric.Node) *PHYModel { return &s.node(n).phy }

// ChangePHY edits a node's vendor agent, and can put it back.
func (s *Sim) ChangePHY(n *fabric.Node, edit func(*PHYModel)) Change {
	return func() func() {
		model := s.PHY(n)
		before := *model
		edit(model)
		return func() { model.Agent, model.Key, model.Firmware = before.Agent, before.Key, before.Firmware }
	}
}

func (state *phyPort) steadyTotals(now time.Duration) (totals phyRates) {
	for i := range totals {
		totals[i] = state.totals[i] + state.rates[i]*(now-state.since).Seconds()
	}
	return totals
}

// phyTotals gives what a port's PHY has counted since it was cleared. It has seen the same bursts as the standard counters.
func (s *Sim) phyTotals(p *fabric.Port) phyRates {
	state := s.port(p)
	totals := state.phy.steadyTotals(s.now)
	for kind := range burstKinds {
		count := state.burstsSoFar(kind, s.span(p)) - state.phy.burstsAtClear[kind]
		totals[effectiveBits] += float64(count * burstCounts[kind][uncorrectableBlocks] * failedBlockBits)
		totals[symbolBits] += float64(count * burstCounts[kind][symbolErrors])
	}
	return totals
}

// quantile is a point of a spread: this share of the ports is at or below this rate.
type quantile struct{ share, rate float64 }

// These follow a real fabric of 30,458 ports. Half of its ports have no effective errors.
var (
	rawSpread = []quantile{{0, 1e-11}, {0.1, 3e-10}, {0.5, 4e-9}, {0.9, 3e-8}, {0.99, 1e-7},
		{1 - 70.0/30458, 1e-6}, {0.999, 7e-6}, {1 - 19.0/30458, 1e-5}, {1, 5e-4}}
	effectiveSpread = []quantile{{0.4965, 1e-17}, {0.5, 5e-17}, {0.9, 1e-15}, {0.99, 1e-14},
		{1 - 59.0/30458, 1e-13}, {0.999, 1e-12}, {1 - 12.0/30458, 1e-11}, {1, 5e-8}}
)

func rateAt(spread []quantile, share float64) float64 {
	if share < spread[0].share {
		return 0
	}
	i := 1
	for i < len(spread)-1 && share > spread[i].share {
		i++
	}
	low, high := spread[i-1], spread[i]
	return low.rate * math.Pow(high.rate/low.rate, (share-low.share)/(high.share-low.share))
}

// ShowWorstLinks adds the worst links of the real spread, which deserve a finding although nobody planted them.
func (s *Sim) ShowWorstLinks(show bool) { s.worstLinks, s.staleRates = show, true }

// ordinaryRates gives a port its place in the real spread. The places are evenly spaced, so that even a small fabric has
// the right number of bad ones. In the real one, 4 of the 19 ports that are worst before FEC are among the 12 worst after it.
// That fabric is NDR. At other speeds the spread is scaled, so that healthy links stay under a tenth of the error levels.
func (s *Sim) ordinaryRates(p *fabric.Port) (raw, effective float64) {
	const golden, healthyShare, shift = 0.6180339887498949, 0.997, 15.0 / 30458
	_, share := math.Modf(float64(p.Index)*golden + s.spreadStart)
	_, shareAfterFEC := math.Modf(share + shift)
	if !s.worstLinks {
		share, shareAfterFEC = share*healthyShare, shareAfterFEC*healthyShare
	}
	raw, effective = rateAt(rawSpread, share), rateAt(effectiveSpread, shareAfterFEC)
	switch {
	case p.Speed() < fabric.EDR:
		return 0, 0
	case p.Speed() == fabric.EDR:
		return raw * 1e-7, effective * 1e-2 // NVIDIA's error levels go down to 1e-12 and 1e-13
	case p.Speed() == fabric.HDR:
		return raw * 1e-2, effective * 1e-2 // and here to 1e-7 and 1e-13
	case s.isCopper(p):
		return raw / 10, effective
	}
	return raw, effective
}

func lineRate(p *fabric.Port) float64 {
	const withFEC = 1.0625
	return p.BitsPerSecond() * withFEC
}

// refreshPHY works out a port's PHY rates. Counted holds what faults add to its standard counters, and gains the
// blocks that fail steadily.
func (s *Sim) refreshPHY(p *fabric.Port, counted *rates) (inBursts burstRates) {
	state := s.phy(p)
	var next phyRates
	if p.Peer != nil && p.LinkUp() {
		next, inBursts = s.healthyPHYRates(p)
		s.addPHYFaults(p, counted, &next, &inBursts)
		state.hadCable = true
	}
	state.totals, state.since, state.rates = state.steadyTotals(s.now), s.now, next
	return inBursts
}

func (s *Sim) healthyPHYRates(p *fabric.Port) (steady phyRates, inBursts burstRates) {
	bits := lineRate(p)
	raw, effective := s.ordinaryRates(p)
	steady[lineBits] = bits
	weather := s.weatherFactor(p)
	steady.addRaw(p, raw*weather*bits)
	inBursts[resentBurst] = effective * weather * bits / resentBurstBits
	inBursts[leakedBurst] = s.backgroundSymbolRate(p) * bits / leakedBurstBits
	return steady, inBursts
}

func (s *Sim) addPHYFaults(p *fabric.Port, counted *rates, steady *phyRates, inBursts *burstRates) {
	const shortWindow = 5 * time.Second
	bits, lanes := lineRate(p)*s.weatherFactor(p), phyLanesOf(p)
	for _, fault := range s.phy(p).faults {
		for lane := range lanes {
			steady[lane] += fault.raw[lane] * bits / float64(lanes)
		}
		// A fault that spoils a block in every short window is kept steady, so that each of them shows it.
		wrongBits := fault.effective * bits
		if wrongBits*shortWindow.Seconds() >= failedBlockBits {
			counted[uncorrectableBlocks] += float32(wrongBits / failedBlockBits)
		} else {
			inBursts[resentBurst] += wrongBits / resentBurstBits
		}
	}
	symbols := float64(counted[symbolErrors])
	steady[symbolBits] = symbols
	steady[effectiveBits] = float64(counted[uncorrectableBlocks])*failedBlockBits + symbols
	steady.addRaw(p, float64(counted[correctedSymbols])+symbols)
}

func phyLanesOf(p *fabric.Port) int { return min(max(p.Lanes(), 1), phyLanes) }

// addRaw shares raw errors among a port's lanes, a little unevenly.
func (r *phyRates) addRaw(p *fabric.Port, perSecond float64) {
	var weights [phyLanes]float64
	sum := 0.0
	for lane := range phyLanesOf(p) {
		weights[lane] = 0.5 + scatter(p, 100+lane)
		sum += weights[lane]
	}
	for lane, weight := range weights {
		r[lane] += perSecond * weight / sum
	}
}

// writePHYPast gives a port's PHY the totals of a link that has been healthy, in place of any earlier past.
func (s *Sim) writePHYPast(p *fabric.Port) {
	if p.Peer == nil || !p.LinkUp() {
		return
	}
	state := s.settle(p)
	seconds := state.phy.past.Seconds()
	steady, inBursts := s.healthyPHYRates(p)
	for i, rate := range steady {
		state.phy.totals[i] = rate * seconds
	}
	for kind, rate := range inBursts {
		series := &state.bursts[kind]
		before := series.happened
		*series = bursts{key: series.key}
		series.advance(rate * seconds)
		state.phy.burstsAtClear[kind] = 0
		state.recount(kind, before, series.happened)
	}
}

// recount puts one number of past bursts in place of another, in the standard counters.
func (state *portState) recount(kind int, before, after uint64) {
	if before == after {
		return
	}
	for quantity, each := range burstCounts[kind] {
		state.totals[quantity] -= min(each*before, state.totals[quantity])
		state.totals[quantity] += each * after
	}
}

// revisePHYPast lets a scenario choose the worst links, modules and speeds after the age, as long as no time has passed.
func (s *Sim) revisePHYPast(p *fabric.Port) {
	if s.phy(p).past > 0 && s.now == s.agedAt {
		s.writePHYPast(p)
	}
}

func (s *Sim) plant(p *fabric.Port, fault phyFault) Change {
	return func() func() {
		planted := new(fault)
		s.phy(p).faults, s.staleRates = append(s.phy(p).faults, planted), true
		return func() { *planted, s.staleRates = phyFault{}, true }
	}
}

// DegradingLink raises the bit error rates of what p receives. FEC and retransmission still hide every error.
func (s *Sim) DegradingLink(p *fabric.Port, raw, effective float64) Change {
	return s.plant(p, phyFault{raw: [phyLanes]float64{raw, raw, raw, raw}, effective: effective})
}

// DimLane takes light from one lane of what p receives: on the way, or else at the far end's laser.
func (s *Sim) DimLane(p *fabric.Port, lane int, loss float64, atLaser bool) Change {
	var near, far phyFault
	near.rxLoss[lane] = loss
	near.raw[lane] = min(1e-8*math.Pow(10, loss/2), 1e-3)
	if atLaser {
		far.txLoss[lane] = loss
	}
	return Together(s.plant(p, near), s.plant(p.Peer, far))
}

// HotModule heats a port's module. From 70 degrees on, that harms every port of it.
func (s *Sim) HotModule(p *fabric.Port, celsius float64) Change {
	changes := []Change{func() func() {
		module := s.Module(p)
		before := module.Celsius
		module.Celsius = celsius
		return func() { module.Celsius = before }
	}}
	raw := min(1e-7*math.Pow(10, (celsius-70)/celsiusPerDecade), 1e-3)
	for _, other := range s.cageMates(p) {
		if celsius > 70 {
			changes = append(changes, s.DegradingLink(other, raw, 0))
		}
	}
	return Together(changes...)
}

func (s *Sim) clearPHY(p *fabric.Port) {
	state := s.phy(p)
	state.totals, state.since = phyRates{}, s.now
	state.cleared, state.past = s.now, 0
	for kind := range burstKinds {
		state.burstsAtClear[kind] = s.port(p).burstsSoFar(kind, s.span(p))
	}
}

// ClearPHY zeroes a port's PHY counters, as mlxlink does.
func (s *Sim) ClearPHY(p *fabric.Port) Change {
	return func() func() {
		s.refresh()
		s.clearPHY(p)
		return nil
	}
}

// BlameDrop says why a link goes down, as the end p sees it. If status is not 0, it says why the link stays down.
func (s *Sim) BlameDrop(p *fabric.Port, reason uint8, status uint16) Change {
	peer := p.Peer
	return func() func() {
		const remoteFault = 20
		s.phy(p).downReason, s.phy(p).status = reason, status
		if peer != nil {
			s.phy(peer).downReason = remoteFault
		}
		return func() { s.phy(p).status = 0 } // the reason is history, and the status is not
	}
}
