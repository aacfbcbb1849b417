package sim

import (
	"math"
	"math/rand/v2"

	"github.com/ibtally/ibtally/hw/fabric"
)

// uniform turns a key into a number from 0 to 1. Unlike a generator's, it does not depend on what was asked before.
func uniform(key uint64) float64 {
	x := key * 0x9e3779b97f4a7c15
	x = (x ^ x>>31) * 0xbf58476d1ce4e5b9
	return float64((x^x>>29)>>11) / (1 << 53)
}

func keyFor(p *fabric.Port, purpose int) uint64 { return uint64(p.Index)<<8 + uint64(purpose) + 1 }

// scatter gives a number from 0 to 1 that is fixed for a port and a purpose.
func scatter(p *fabric.Port, purpose int) float64 { return uniform(keyFor(p, purpose)) }

// draw is like scatter, and differs from seed to seed.
func (s *Sim) draw(p *fabric.Port, purpose int) float64 { return uniform(s.salt + keyFor(p, purpose)) }

// logUniform draws a number of which every order of magnitude between two bounds is as likely as any other.
func logUniform(random *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, random.Float64())
}
