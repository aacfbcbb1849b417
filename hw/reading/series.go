package reading

import (
	"math"

	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
)

// Series lets a sweep take from the one before it what need not be read each time.
type Series struct {
	// Earlier has the same ports in the same order, and with Turns the same sets.
	Earlier *Sweep
	// Due is the share of the nodes whose turn it is to be read in full.
	Due fabric.Shard
}

// Waits is the one error counter that rises on a healthy port.
const Waits = "PortXmitWait"

// routineCounters count packets that arrived whole, or waited, so they say nothing about a cable's signal.
var routineCounters = []string{Waits, "VL15Dropped", "QP1Dropped", "PortRcvSwitchRelayErrors"}

// Stirred marks the entries of a new sweep whose cables have done anything but carry traffic, at either end.
func (s *Series) Stirred(sweep *Sweep) []bool {
	layout := standardList().blank // the standard counters have the same places in every sample
	packets := layout.Index("PortXmitPkts")
	isRoutine := make([]bool, len(Errors.Members))
	for _, name := range routineCounters {
		isRoutine[layout.Index(name)] = true
	}
	stirred := make([]bool, len(sweep.Entries))
	for i := range sweep.Entries {
		now, then := &sweep.Entries[i], &s.Earlier.Entries[i]
		isQuiet := now.Err == nil && then.Err == nil && now.Sample.Values[packets] >= then.Sample.Values[packets]
		for slot := 0; isQuiet && slot < len(Errors.Members); slot++ {
			isQuiet = isRoutine[slot] || now.Sample.Values[slot] == then.Sample.Values[slot]
		}
		if isQuiet {
			continue
		}
		stirred[i] = true
		if peer := now.Port.Peer; peer != nil && sweep.Find(peer) >= 0 {
			stirred[sweep.Find(peer)] = true
		}
	}
	return stirred
}

// Carry gives an entry the values of a set that an earlier one of the same list has. The gauge that is named counts
// seconds, and moves on by the time between the two.
func (l *SetList) Carry(e, earlier *Entry, set *Set, gauge string) {
	from := &earlier.Sample
	first := from.Layout.Index(set.Members[0][0].Field.Name)
	var present uint64
	for i := range set.Members {
		if from.State(first+i) != counter.Absent {
			present |= 1 << i
		}
	}
	if present == 0 {
		return
	}

	l.widen(&e.Sample, set, present)
	copy(e.Sample.Values[first:first+len(set.Members)], from.Values[first:])
	if i := set.places[gauge]; present>>i&1 == 1 {
		seconds := from.Float(first+i) + e.Sample.Time.Sub(from.Time).Seconds()
		e.Sample.Values[first+i] = math.Float64bits(seconds)
	}
}
