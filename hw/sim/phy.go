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

	booted time.Duration // since the scenario began, if it has restarted
	fresh  bool          // it has
	chip   *chip
	cages  map[int]*Module
	space  map[uint32]uint32 // its configuration space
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
	totals  phyRates // as of since
	rates   phyRates // each second
	since   time.Duration
	cleared time.Duration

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

func (s *Sim) phyTotals(p *fabric.Port) (totals phyRates) {
	state := s.phy(p)
	for i := range totals {
		totals[i] = state.totals[i] + state.rates[i]*(s.now-state.since).Seconds()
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
		return raw * 1e-4, effective * 1e-2 // two levels of signal, and not four
	case s.isCopper(p):
		return raw / 10, effective
	}
	return raw, effective
}

func lineRate(p *fabric.Port) float64 {
	const withFEC = 1.0625
	return p.BitsPerSecond() * withFEC
}

// refreshPHY works out a port's PHY rates from its faults. Counted holds what those add to its standard counters.
func (s *Sim) refreshPHY(p *fabric.Port, counted *rates) {
	state := s.phy(p)
	var next phyRates
	if p.Peer != nil && p.LinkUp() {
		next = s.phyRatesOf(p, counted)
		state.hadCable = true
	}
	state.totals, state.since, state.rates = s.phyTotals(p), s.now, next
	if s.age > 0 {
		state.cleared -= s.age
		for i, rate := range next {
			state.totals[i] += rate * s.age.Seconds()
		}
	}
}

func (s *Sim) phyRatesOf(p *fabric.Port, counted *rates) (next phyRates) {
	bits, lanes := lineRate(p), min(max(p.Lanes(), 1), phyLanes)
	raw, effective := s.ordinaryRates(p)
	next[lineBits] = bits
	next[symbolBits] = float64(counted[symbolErrors])
	next[effectiveBits] = effective*bits + float64(counted[uncorrectableBlocks])*failedBlockBits + next[symbolBits]
	for _, fault := range s.phy(p).faults {
		next[effectiveBits] += fault.effective * bits
	}

	var weights [phyLanes]float64
	sum := 0.0
	for lane := range lanes {
		weights[lane] = 0.5 + scatter(p, 100+lane)
		sum += weights[lane]
	}
	shared := raw*bits + float64(counted[correctedSymbols]) + next[symbolBits]
	for lane := range lanes {
		next[lane] = shared * weights[lane] / sum
		for _, fault := range s.phy(p).faults {
			next[lane] += fault.raw[lane] * bits / float64(lanes)
		}
	}
	return next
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
	raw := min(1e-7*math.Pow(10, (celsius-70)/5), 1e-3)
	for _, other := range s.cageMates(p) {
		if celsius > 70 {
			changes = append(changes, s.DegradingLink(other, raw, 0))
		}
	}
	return Together(changes...)
}

func (s *Sim) clearPHY(p *fabric.Port) {
	state := s.phy(p)
	state.totals, state.since, state.cleared = phyRates{}, s.now, s.now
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
		return nil
	}
}
