// Package sweeps declares the Lua modules pma and smp, and the type Sweep.
package sweeps

import (
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/bindings/internal/subnet"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/source"
)

// Sweep is a reading.Sweep as a script holds it.
type Sweep struct {
	*reading.Sweep
	Ports []*subnet.Port // beside Entries
	Kind  counter.Kind

	fabric       *subnet.Fabric          // nil if it has no ports, and was not made of a whole fabric
	owners       map[reading.Owner]Owner // of its rows and links
	cost         *source.Cost            // nil unless it was taken with follow
	failuresSaid bool
}

func newSweep(sweep *reading.Sweep, ports []*subnet.Port) *Sweep {
	w := &Sweep{Sweep: sweep, Ports: ports[:len(sweep.Entries)]} // a sweep of rows alone has no entries
	if len(ports) > 0 {
		w.fabric = ports[0].Owner
	}
	if len(sweep.Rows) > 0 {
		for _, port := range ports {
			w.addOwners(port.Owner, port.Node)
		}
	}
	return w
}

// Of hands a script a sweep of one fabric's ports.
func Of(f *subnet.Fabric, sweep *reading.Sweep) *Sweep {
	ports := make([]*subnet.Port, len(sweep.Entries))
	for i := range sweep.Entries {
		ports[i] = f.Port(sweep.Entries[i].Port)
	}
	w := &Sweep{Sweep: sweep, Ports: ports, fabric: f}
	if len(sweep.Rows) > 0 {
		w.addOwners(f, f.Nodes...)
	}
	return w
}

// with gives a sweep like w with other entries. They start with w's own, and any further ones are of the other's ports.
func (w *Sweep) with(entries *reading.Sweep, other *Sweep) *Sweep {
	ports := slices.Clone(w.Ports)
	for i := len(ports); i < len(entries.Entries); i++ {
		ports = append(ports, other.Ports[other.Find(entries.Entries[i].Port)])
	}
	return &Sweep{Sweep: entries, Ports: ports, Kind: w.Kind, fabric: w.fabric, owners: w.ownersWith(other)}
}

// TypeName is "Sweep".
func (*Sweep) TypeName() string { return "Sweep" }

func (w *Sweep) String() string {
	if len(w.Entries) == 0 && len(w.Rows) > 0 {
		return fmt.Sprintf("sweep of %ss: %d rows", w.Kind, len(w.Rows))
	}
	return fmt.Sprintf("sweep of %ss: %d of %d ports read", w.Kind, w.Count(), len(w.Entries))
}

// Sample gives the sample of entry i, which must have been read.
func (w *Sweep) Sample(i int) *samples.Sample {
	e := &w.Entries[i]
	sample := &samples.Sample{Sample: &e.Sample, Subject: w.Ports[i], FailureSaid: w.failuresSaid && e.Missed != nil}
	if w.Kind == counter.Rate {
		sample.Sample = new(e.Sample.PerSecond())
	}
	return sample
}

// needAsked raises for a counter that the sweep never asked for, which would otherwise pass every test.
func (w *Sweep) needAsked(c engine.Call, name string) {
	if w.Asked(name) && !w.IsStored() {
		return
	}
	if _, known := samples.Describe(name); !known {
		samples.CheckName(c, name, w.fieldNames()...)
	}
	if !w.Asked(name) {
		c.Raise("this sweep did not read %s: see the options of pma.sweep", name)
	}
}

func (w *Sweep) fieldNames() (names []string) {
	seen := map[*counter.Layout]bool{nil: true}
	add := func(layout *counter.Layout) {
		if !seen[layout] {
			seen[layout] = true
			names = append(names, samples.FieldNames(layout)...)
		}
	}
	for i := range w.Entries {
		add(w.Entries[i].Sample.Layout)
	}
	for i := range w.Rows {
		add(w.Rows[i].Sample.Layout)
	}
	return names
}

// byLayout remembers what has been worked out for each layout, of which a sweep has few.
type byLayout[T any] struct {
	work   func(*counter.Layout) T
	known  map[*counter.Layout]T
	last   *counter.Layout
	ofLast T
}

func forEachLayout[T any](work func(*counter.Layout) T) *byLayout[T] {
	return &byLayout[T]{work: work, known: map[*counter.Layout]T{}}
}

func (b *byLayout[T]) get(layout *counter.Layout) T {
	if layout == b.last {
		return b.ofLast
	}
	result, known := b.known[layout]
	if !known {
		result = b.work(layout)
		b.known[layout] = result
	}
	b.last, b.ofLast = layout, result
	return result
}
