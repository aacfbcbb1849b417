package pma

import (
	"errors"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
)

// Entry is one port's part of a sweep: a sample, or the reason why there is none.
type Entry struct {
	Port   *fabric.Port
	Sample counter.Sample
	Caps   attr.Capabilities
	Err    error
}

// Sweep is one reading of many ports, or the difference between two.
type Sweep struct {
	Entries []Entry
	Sums    map[*fabric.Node]*counter.Sample // the switches' own all-port sums, if asked for
	Moved   bool                             // a LID was not where the topology had it
}

// SweepOptions adjust a sweep.
type SweepOptions struct {
	Groups Groups
	// Sums reads each switch's all-port sum first, and skips its external ports if that is zero.
	Sums bool
}

// newSweep makes an empty entry for each port, with room for its values.
func newSweep(ports []*fabric.Port) *Sweep {
	s := &Sweep{Entries: make([]Entry, len(ports))}
	values := make([]uint64, len(ports)*Width)
	for i, p := range ports {
		s.Entries[i] = Entry{Port: p, Sample: counter.Sample{Values: values[i*Width : (i+1)*Width : (i+1)*Width]}}
	}
	return s
}

// errUnpaired marks a port that is in only one of two sweeps.
var errUnpaired = errors.New("it is in only one of the two readings")

// Since gives the deltas from an earlier sweep, matching ports by GUID and number. Ports that only the earlier one has come last.
func (s *Sweep) Since(before *Sweep) (*Sweep, error) {
	ports := make([]*fabric.Port, len(s.Entries))
	for i := range s.Entries {
		ports[i] = s.Entries[i].Port
	}
	earlier := make(map[fabric.Key]int, len(before.Entries))
	for i := range before.Entries {
		earlier[before.Entries[i].Port.Key()] = i
	}
	deltas, paired := newSweep(ports), make([]bool, len(before.Entries))
	for i := range s.Entries {
		now, delta := &s.Entries[i], &deltas.Entries[i]
		j, found := earlier[now.Port.Key()]
		if found {
			paired[j] = true
		}
		switch delta.Caps = now.Caps; {
		case now.Err != nil:
			delta.Err = now.Err
		case !found:
			delta.Err = errUnpaired
		case before.Entries[j].Err != nil:
			delta.Err = before.Entries[j].Err
		default:
			var err error
			if delta.Sample, err = now.Sample.Since(&before.Entries[j].Sample, delta.Sample.Values); err != nil {
				return nil, err
			}
		}
	}
	for j, e := range before.Entries {
		if !paired[j] && earlier[e.Port.Key()] == j {
			deltas.Entries = append(deltas.Entries, Entry{Port: e.Port, Err: errUnpaired})
		}
	}
	return deltas, nil
}
