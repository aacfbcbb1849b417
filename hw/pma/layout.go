package pma

import (
	"sync"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
)

// Groups chooses what a sweep reads.
type Groups uint8

// The groups of counters.
const (
	Errors  Groups = 1 << iota // and PortXmitWait
	Traffic                    // data and packets
	FEC                        // costs two more MADs a port
)

// Width is the number of values in a port's sample: attr.PortCounters, then attr.FECCounters.
var Width = len(attr.PortCounters) + len(attr.FECCounters)

// plan says where a port with some capabilities keeps its best counters.
type plan struct {
	layout, withFEC *counter.Layout
	attributes      []*attr.Attribute
	fields          [][]*attr.Field // for each attribute, by place in the sample; nil where it is not the source
}

type planKey struct {
	caps   attr.Capabilities
	groups Groups
}

var plans sync.Map

func planFor(caps attr.Capabilities, groups Groups) *plan {
	key := planKey{caps & (attr.ExtendedAll | attr.ExtendedData | attr.XmitWait | attr.QP1Dropped | attr.ExtendedErrors), groups &^ FEC}
	if known, ok := plans.Load(key); ok {
		return known.(*plan)
	}
	p := new(plan)
	fields := make([]counter.Field, 0, Width)
	sources := map[*attr.Attribute][]*attr.Field{}
	for i, c := range attr.PortCounters {
		a, source := attr.Narrow, c.Narrow
		if caps.Extended() && caps.Has(c.Wide.Needs) {
			a, source = attr.Wide, c.Wide
		}
		fields = append(fields, counter.Field{Name: c.Name})
		if wanted := c.Traffic && groups&Traffic != 0 || !c.Traffic && groups&Errors != 0; wanted && source != nil && caps.Has(source.Needs) {
			if sources[a] == nil {
				sources[a] = make([]*attr.Field, len(attr.PortCounters))
				p.attributes, p.fields = append(p.attributes, a), append(p.fields, sources[a])
			}
			sources[a][i], fields[i].Bits = source, uint8(source.Bits)
		}
	}
	withFEC := append(make([]counter.Field, 0, Width), fields...)
	for _, f := range attr.FECCounters {
		fields, withFEC = append(fields, counter.Field{Name: f.Name}), append(withFEC, counter.Field{Name: f.Name, Bits: uint8(f.Bits)})
	}
	p.layout, p.withFEC = counter.NewLayout(fields), counter.NewLayout(withFEC)
	known, _ := plans.LoadOrStore(key, p)
	return known.(*plan)
}

// Layout gives the layout of a full reading of a port with these capabilities.
func Layout(caps attr.Capabilities, fec bool) *counter.Layout {
	if fec {
		return planFor(caps, Errors|Traffic).withFEC
	}
	return planFor(caps, Errors|Traffic).layout
}
