package sim

import (
	"math"
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
)

// No source says how a real link follows its temperature, so both are assumptions, and harsh ones.
const (
	celsiusPerDecade = 5    // this much warmer, ten times as many bits arrive wrong
	dBPerCelsius     = 0.05 // of the light
)

// hourly calls a function now and then once an hour, with the time since now, until the change is undone.
func (s *Sim) hourly(step func(elapsed time.Duration), undo func()) Change {
	return func() func() {
		start, ended := s.now, false
		var tick func()
		tick = func() {
			if !ended {
				step(s.now - start)
				s.staleRates = true
				s.at(s.now+time.Hour, tick)
			}
		}
		tick()
		return func() {
			undo()
			ended, s.staleRates = true, true
		}
	}
}

// Weather makes every module warmer and cooler in the course of each day, by up to some degrees. The days differ too.
func (s *Sim) Weather(swing float64) Change {
	return s.hourly(func(elapsed time.Duration) {
		day, phase := math.Modf(elapsed.Hours() / 24)
		today := uniform(math.Float64bits(s.spreadStart)+uint64(day)) - 0.5
		s.warmth = swing * (0.75*math.Sin(2*math.Pi*phase) + 0.5*today)
	}, func() { s.warmth = 0 })
}

// warmthAt gives how many degrees warmer than usual a port is. Some racks feel the weather more than others.
func (s *Sim) warmthAt(p *fabric.Port) float64 {
	if s.warmth == 0 {
		return 0
	}
	return s.warmth * (0.5 + 0.5*scatter(p.Node.Entry(), 97))
}

func (s *Sim) weatherFactor(p *fabric.Port) float64 {
	return math.Pow(10, s.warmthAt(p)/celsiusPerDecade)
}

// Drift is how a link gets steadily worse.
type Drift struct {
	Raw, Effective float64       // the rates that it reaches
	Loss           float64       // the dB that every lane has lost by then
	Over           time.Duration // how long that takes; it then stays so
}

// Drifting makes what p receives worse by the same factor every hour.
func (s *Sim) Drifting(p *fabric.Port, drift Drift) Change {
	fault := new(phyFault)
	s.phy(p).faults = append(s.phy(p).faults, fault)
	return s.hourly(func(elapsed time.Duration) {
		progress := min(elapsed.Seconds()/drift.Over.Seconds(), 1)
		raw, effective := s.ordinaryRates(p)
		for lane := range phyLanes {
			fault.raw[lane] = addedOnTheWay(raw, drift.Raw, progress)
			fault.rxLoss[lane] = drift.Loss * progress
		}
		fault.effective = addedOnTheWay(effective, drift.Effective, progress)
	}, func() { *fault = phyFault{} })
}

// addedOnTheWay gives what a rate has gained, some of the way to a higher one.
func addedOnTheWay(from, to, progress float64) float64 {
	const lowest = 1e-17 // a rate of 0 cannot grow by a factor
	if to <= from {
		return 0
	}
	start := max(from, lowest)
	return start*math.Pow(to/start, progress) - from
}
