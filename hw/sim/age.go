package sim

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
)

const day = 24 * time.Hour

// The shares of ports or nodes that show each sign of age. They follow a healthy NDR fabric of 542 ports.
const (
	shareSymbolErrors  = 0.02 // of adapters
	shareDeadWideForms = 0.5  // of adapters
	shareDropping      = 0.05 // of switch ports
	shareManyDiscards  = 1.0 / 256
)

// No source gives these.
const (
	shareRestarted = 0.3  // of switches
	shareOwnDowns  = 0.02 // of adapters that have been up for a week
)

// addBackground adds what rises steadily on a healthy link: repairs by FEC, and on a few ports dropped packets.
func (s *Sim) addBackground(p *fabric.Port, add adder) {
	if s.noise == 0 || p.Peer == nil || !p.LinkUp() {
		return
	}
	bits := p.BitsPerSecond()
	add(p, correctedSymbols, bits*1e-7*scatter(p, correctedSymbols))
	add(p, correctableBlocks, bits*0.9e-7*scatter(p, correctedSymbols))
	for _, quantity := range []int{vl15Dropped, relayErrors} {
		if p.Node.Type == fabric.Switch && scatter(p, quantity) < shareDropping {
			add(p, quantity, 0.01)
		}
	}
}

// backgroundSymbolRate gives the share of a healthy port's bits that are wrong after all repair.
func (s *Sim) backgroundSymbolRate(p *fabric.Port) float64 {
	const most = 4.5e-16 // 100 in six days at NDR, which chance seldom takes above 150
	if s.noise == 0 || p.Node.Type != fabric.CA || s.draw(p, symbolErrors) >= shareSymbolErrors {
		return 0
	}
	return most * s.draw(p, rcvErrors)
}

// life is what a node has been through before the scenario.
type life struct {
	uptime  time.Duration
	reboots float64 // of a host, in some months
}

// drawLives gives every node a life. The adapters of one host share theirs.
func (s *Sim) drawLives(age time.Duration, random *rand.Rand) map[*fabric.Node]life {
	lives := map[*fabric.Node]life{}
	hosts := map[string]life{}
	for _, n := range s.Fabric.Nodes {
		switch {
		case s.noise == 0:
			lives[n] = life{uptime: age}
		case n.Type == fabric.Switch:
			lives[n] = drawSwitchLife(age, random)
		default:
			name := cmp.Or(n.Host(), n.String())
			if _, known := hosts[name]; !known {
				hosts[name] = drawHostLife(age, random)
			}
			lives[n] = hosts[name]
		}
	}
	return lives
}

func drawSwitchLife(age time.Duration, random *rand.Rand) life {
	if random.Float64() >= shareRestarted {
		return life{uptime: age}
	}
	return life{uptime: time.Duration(float64(age) * (1 - random.Float64()/4))}
}

func drawHostLife(age time.Duration, random *rand.Rand) life {
	shortest := min(3*time.Hour, age)
	uptime := time.Duration(logUniform(random, float64(shortest), float64(age)))
	return life{uptime: min(uptime, age), reboots: logUniform(random, 4, 30)}
}

// growOld gives every node an uptime, and every port the totals of that time, which nobody has cleared.
func (s *Sim) growOld(age time.Duration) {
	random := rand.New(rand.NewPCG(s.salt, 0xa9e))
	lives := s.drawLives(age, random)
	s.agedAt = s.now
	for _, n := range s.Fabric.Nodes {
		uptime := lives[n].uptime
		s.PHY(n).booted = s.now - uptime + booting
		for _, p := range n.Ports {
			if p == nil {
				continue
			}
			s.countPast(p, uptime)
			if p.Peer != nil {
				s.countPastLinkDowns(p, lives, random)
			}
			if model := s.Model(n); p.Peer != nil && n.Type == fabric.CA && !model.Chosen {
				model.DeadWideErrors = scatter(p, overruns) < shareDeadWideForms
			}
		}
	}
}

// countPast adds what a port has counted at its present rates. Its narrow counters fill as they would have.
func (s *Sim) countPast(p *fabric.Port, uptime time.Duration) {
	state := s.settle(p)
	for quantity, rate := range state.rates {
		state.totals[quantity] += uint64(float64(rate) * uptime.Seconds())
	}
	state.totals[discards] += uint64(float64(state.rates[lostToFlaps]) * uptime.Seconds())
	s.clearPHY(p)
	state.phy.cleared, state.phy.past = s.now-uptime, uptime
	s.writePHYPast(p)
}

// countPastLinkDowns adds the link-downs that a cabled port has seen since its own node started.
func (s *Sim) countPastLinkDowns(p *fabric.Port, lives map[*fabric.Node]life, random *rand.Rand) {
	own, far := lives[p.Node], lives[p.Peer.Node]
	facesHost := p.Node.Type == fabric.Switch && p.Peer.Node.Type != fabric.Switch
	switch {
	case far.uptime >= own.uptime:
	case facesHost:
		s.countReboots(p, far, own.uptime-far.uptime, random)
	default:
		s.count(p, linkDowned, 1)
	}

	isOldAdapter := p.Node.Type == fabric.CA && own.uptime > 7*day
	if s.noise > 0 && isOldAdapter && random.Float64() < shareOwnDowns {
		downs := 1 + random.Uint64N(2)
		s.count(p, linkDowned, downs)
		s.count(p.Peer, linkDowned, downs)
	}
}

// countReboots adds what a switch port saw of its host in the time before that last started.
func (s *Sim) countReboots(p *fabric.Port, host life, watched time.Duration, random *rand.Rand) {
	// Real ports have 4 to 102 after this long or longer, and one host's rails differ by almost as much.
	const shortestReal = 16 * day
	onThisRail := logUniform(random, 1, 73) - 1
	share := min(float64(watched)/float64(shortestReal), 1)
	downs := math.Max(math.Floor((host.reboots+onThisRail)*share), 1)

	dropped := downs * logUniform(random, 1, 9)
	if random.Float64() < shareManyDiscards {
		dropped = logUniform(random, 10_000, 40_000)
	}
	s.count(p, linkDowned, uint64(downs))
	s.count(p, discards, uint64(dropped))
}
