package query

import (
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/bindings/internal/sweeps"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	lua "github.com/yuin/gopher-lua"
)

// contents is what has been read for a table.
type contents struct {
	items         []lua.LValue
	totals, delta sampleSource // either may be nil
}

// sampleSource has the samples of a table's items.
type sampleSource interface {
	// field gives a function that finds one field of a row. Port is the row's, or the far end of its cable, or nil.
	field(name string) func(row int, port *fabric.Port) place
}

// place is where a value is. It has no sample if nothing was read.
type place struct {
	sample *counter.Sample
	index  int
	// whole gives the sample with its subject, which only a value in doubt needs.
	whole func(at int) *samples.Sample
	at    int
}

func contentsOf(c engine.Call, given lua.LValue) contents {
	fields, isTable := given.(*lua.LTable)
	if !isTable {
		c.Raise("a table's load must give a table with items")
	}
	return contents{
		items:  engine.Items(fields.RawGetString("items")),
		totals: sourceOf(fields.RawGetString("totals")),
		delta:  sourceOf(fields.RawGetString("delta")),
	}
}

func sourceOf(given lua.LValue) sampleSource {
	if sweep, isSweep := engine.As[*sweeps.Sweep](given); isSweep {
		return &sweptSamples{sweep: sweep}
	}
	if lua.LVIsFalse(given) {
		return nil
	}
	var listed listedSamples
	for _, list := range engine.Items(given) {
		var own []*samples.Sample
		for _, item := range engine.Items(list) {
			if sample, isSample := engine.As[*samples.Sample](item); isSample {
				own = append(own, sample)
			}
		}
		listed = append(listed, own)
	}
	return listed
}

// sweptSamples are those of ports.
type sweptSamples struct{ sweep *sweeps.Sweep }

func (s *sweptSamples) field(name string) func(int, *fabric.Port) place {
	var layout *counter.Layout
	index, whole := -1, s.sweep.Sample
	return func(_ int, port *fabric.Port) place {
		if port == nil {
			return place{}
		}
		at := s.sweep.Find(port)
		if at < 0 || s.sweep.Entries[at].Err != nil {
			return place{}
		}
		sample := &s.sweep.Entries[at].Sample
		if sample.Layout != layout {
			layout, index = sample.Layout, sample.Layout.Index(name)
		}
		return place{sample, index, whole, at}
	}
}

// listedSamples has some for each row. The first that has a field gives it.
type listedSamples [][]*samples.Sample

func (l listedSamples) field(name string) func(int, *fabric.Port) place {
	return func(row int, _ *fabric.Port) (found place) {
		if row >= len(l) {
			return place{}
		}
		for at, sample := range l[row] {
			found = place{sample.Sample, sample.Layout.Index(name), func(at int) *samples.Sample { return l[row][at] }, at}
			if sample.State(found.index) != counter.Absent {
				break
			}
		}
		return found
	}
}
