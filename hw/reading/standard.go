package reading

import (
	"slices"
	"sync"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
)

// The standard sets. To sweep one more counter, declare it in attr.PortCounters or name it here.
var (
	Errors = &Set{Name: "errors", Required: true, bothWidths: true, Members: slices.Concat(
		portCounters(false),
	)}
	Traffic = &Set{Name: "traffic", Required: true, Members: slices.Concat(
		portCounters(true),
	)}
	FEC = &Set{Name: "fec", Members: slices.Concat(
		fieldsOf("PortExtendedSpeedsCountersRSFEC", "PortFECCorrectableBlockCtr", "PortFECUncorrectableBlockCtr", "PortFECCorrectedSymbolCtr"),
	)}

	// StandardSets have a place in every port's sample.
	StandardSets = []*Set{Errors, Traffic, FEC}
)

// portCounters gives the traffic counters of PortCounters and PortCountersExtended, or the others.
func portCounters(traffic bool) (members []Member) {
	for _, c := range attr.PortCounters {
		if c.Traffic != traffic {
			continue
		}
		forms := Member{{Query{Attribute: attr.Wide}, c.Wide}, {Query{Attribute: attr.Narrow}, c.Narrow}}
		members = append(members, slices.DeleteFunc(forms, func(f Form) bool { return f.Field == nil }))
	}
	return members
}

// fieldsOf gives some fields of a standard attribute.
func fieldsOf(attribute string, names ...string) (members []Member) {
	a := attr.Find(attr.ClassPMA, attribute)
	for _, name := range names {
		members = append(members, Member{{Query{Attribute: a}, a.Field(name)}})
	}
	return members
}

var standardList = sync.OnceValue(func() *SetList { return MustChoose(Errors, Traffic) })

var standardListWithFEC = sync.OnceValue(func() *SetList { return MustChoose(Errors, Traffic, FEC) })

// StandardLayout gives the layout of a port's errors and traffic, and perhaps FEC, at an agent with these capabilities.
func StandardLayout(caps attr.Capabilities, fec bool) *counter.Layout {
	list := standardList()
	if fec {
		list = standardListWithFEC()
	}
	return list.Layout(func(f Form) bool { return f.OfferedBy(caps) })
}
