package nvidia

import (
	"slices"
	"time"

	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/reading"
)

// longestCarry is how old the PHY counters of a series may get, however slow its rounds are.
const longestCarry = 5 * time.Minute

// carry gives the quiet ports of a series their earlier PHY counters, and marks them. Those only add up, so a later
// reading loses nothing.
func (s *round) carry() {
	series := s.options.Series
	if series == nil {
		return
	}
	stirred := series.Stirred(s.sweep)
	s.isCarried = make([]bool, len(stirred))
	for i := range s.sweep.Entries {
		e, earlier := &s.sweep.Entries[i], &series.Earlier.Entries[i]
		if stirred[i] || earlier.Missed != nil || series.Due.Has(e.Port.Node) || ageBy(e, earlier) >= longestCarry {
			continue
		}
		s.isCarried[i] = true
		if slices.Contains(s.sets, PHYErrors) {
			s.options.Sets.Carry(e, earlier, PHYErrors, counter.PHYAge)
		}
		if slices.Contains(s.sets, PHYUptime) {
			s.options.Sets.Carry(e, earlier, PHYUptime, "node_uptime") // a restart would have stirred it
		}
	}
}

// ageBy gives how old an earlier entry's PHY counters are at a later one.
func ageBy(later, earlier *reading.Entry) time.Duration {
	age := later.Sample.Time.Sub(earlier.Sample.Time)
	if i := earlier.Sample.Layout.Index(counter.PHYAge); earlier.Sample.State(i) == counter.OK {
		age += time.Duration(earlier.Sample.Float(i) * float64(time.Second))
	}
	return age
}

func isCarriedSet(set *reading.Set) bool { return set == PHYErrors || set == PHYUptime }

// hasCarried reports whether an entry has a set already.
func (s *round) hasCarried(e *reading.Entry, set *reading.Set) bool {
	return s.isCarried != nil && isCarriedSet(set) && s.isCarried[s.sweep.Find(e.Port)]
}

// needsVisit reports whether an entry lacks any set.
func (s *round) needsVisit(e *reading.Entry) bool {
	return slices.ContainsFunc(s.sets, func(set *reading.Set) bool { return !s.hasCarried(e, set) })
}
