package sim

import "github.com/ibtally/ibtally/hw/fabric"

// The shares of ports that show each sign of age. They follow two healthy NDR fabrics, of 542 ports and of 639 switches.
const (
	shareDowned        = 0.49
	shareSymbolErrors  = 0.03
	shareFailedBlocks  = 0.03
	shareDropping      = 0.05
	shareDeadWideForms = 0.5 // of adapters
)

// addBackground adds what rises on a healthy link: repairs by FEC, and on a few ports rare errors and dropped packets.
func (s *Sim) addBackground(p *fabric.Port, add adder) {
	if s.noise == 0 || p.Peer == nil || !p.LinkUp() {
		return
	}
	bits := p.BitsPerSecond()
	add(p, correctedSymbols, bits*1e-7*scatter(p, correctedSymbols))
	add(p, correctableBlocks, bits*0.9e-7*scatter(p, correctedSymbols))
	if scatter(p, symbolErrors) < shareSymbolErrors {
		add(p, symbolErrors, bits*1e-15*scatter(p, rcvErrors))
	}
	if scatter(p, uncorrectableBlocks) < shareFailedBlocks {
		add(p, uncorrectableBlocks, 1e-4)
	}
	for _, quantity := range []int{vl15Dropped, relayErrors} {
		if p.Node.Type == fabric.Switch && scatter(p, quantity) < shareDropping {
			add(p, quantity, 0.01)
		}
	}
}

// growOld gives a port the totals of its time in service, which nobody has cleared. Its narrow counters fill as they
// would have. Half of all links have been down, and dropped packets then.
func (s *Sim) growOld(p *fabric.Port) {
	if p.Peer == nil {
		return
	}
	state := s.port(p)
	for quantity, rate := range state.rates {
		state.totals[quantity] += uint64(float64(rate) * s.age.Seconds())
	}
	if scatter(p, linkDowned) < shareDowned {
		state.totals[linkDowned] += 1 + uint64(12*scatter(p, recoveries))
		state.totals[discards] += 1 + uint64(400*scatter(p, discards))
	}
	if model := &s.node(p.Node).Model; p.Node.Type == fabric.CA && !model.Chosen {
		model.DeadWideErrors = scatter(p, overruns) < shareDeadWideForms
	}
}
