package pma

import (
	"slices"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
)

// Set is a declared group of fields: how they are asked for, and of which ports.
type Set struct {
	Name    string
	members []member
	// required means that a port counts as unread without this set. The loss of any other costs only itself.
	required bool
	// bothWidths reads a counter's narrow form beside its wide one.
	bothWidths bool
	applies    *condition // nil for every port
	// places indexes the fields of a set that is filled in by rows, and is nil for any other.
	places map[string]int
}

// member is one field of a set, with each place where a device may keep it, widest first.
type member []form

// form is a field in the reply to a query.
type form struct {
	query Query
	field *attr.Field
}

// offeredBy reports whether an agent with these capabilities has the field.
func (f form) offeredBy(caps attr.Capabilities) bool {
	return f.query.Attribute != nil && caps.Has(f.field.Needs) && (f.query.Attribute != attr.Wide || caps.Extended())
}

// The standard sets. To sweep one more counter, declare it in attr.PortCounters or name it here.
var (
	errorSet = &Set{Name: "errors", required: true, bothWidths: true, members: slices.Concat(
		portCounters(false),
	)}
	trafficSet = &Set{Name: "traffic", required: true, members: slices.Concat(
		portCounters(true),
	)}
	fecSet = &Set{Name: "fec", applies: withRSFEC, members: slices.Concat(
		fieldsOf("PortExtendedSpeedsCountersRSFEC", "PortFECCorrectableBlockCtr", "PortFECUncorrectableBlockCtr", "PortFECCorrectedSymbolCtr"),
	)}

	standardSets = []*Set{errorSet, trafficSet, fecSet}
	namedSets    = slices.Concat(standardSets, PHYSets)
)

// portCounters gives the traffic counters of PortCounters and PortCountersExtended, or the others.
func portCounters(traffic bool) (members []member) {
	for _, c := range attr.PortCounters {
		if c.Traffic != traffic {
			continue
		}
		forms := member{{Query{Attribute: attr.Wide}, c.Wide}, {Query{Attribute: attr.Narrow}, c.Narrow}}
		members = append(members, slices.DeleteFunc(forms, func(f form) bool { return f.field == nil }))
	}
	return members
}

// fieldsOf gives some fields of a standard attribute.
func fieldsOf(attribute string, names ...string) (members []member) {
	a := attr.Find(attr.ClassPMA, attribute)
	for _, name := range names {
		members = append(members, member{{Query{Attribute: a}, a.Field(name)}})
	}
	return members
}

// selectors say what a request is about, and hold no data.
var selectors = []string{"PortSelect", "CounterSelect", "CounterSelect2"}

// SetOf makes a set of all the fields that a query gives, named after its attribute.
func SetOf(q Query) *Set {
	set := &Set{Name: q.Attribute.Name, applies: conditions[q.Attribute]}
	for _, f := range q.Attribute.Fields {
		if !f.Secret() && !slices.Contains(selectors, f.Name) {
			set.members = append(set.members, member{{q, f}})
		}
	}
	return set
}

// FindSet gives a standard set, or the set of a standard attribute, or nil.
func FindSet(name string) *Set {
	for _, set := range namedSets {
		if set.Name == name {
			return set
		}
	}
	for _, a := range attr.All {
		if a.Name == name {
			return SetOf(Query{Attribute: a})
		}
	}
	return nil
}

// SetNames lists the sets that are not named after an attribute.
func SetNames() (names []string) {
	for _, set := range namedSets {
		names = append(names, set.Name)
	}
	return names
}

// SetHolding names the standard set that has a field, or else the first attribute that has it, or gives "".
func SetHolding(field string) string {
	for _, set := range namedSets {
		if slices.ContainsFunc(set.members, func(m member) bool { return m[0].field.Name == field }) {
			return set.Name
		}
	}
	for _, a := range attr.All {
		if a.Field(field) != nil {
			return a.Name
		}
	}
	return ""
}

// Fields describes the set's fields, in order.
func (s *Set) Fields() (infos []counter.Info) {
	for _, m := range s.members {
		info := m[0].field.Info
		info.Name = m[0].field.Name
		infos = append(infos, info)
	}
	return infos
}

// condition says which ports have a set. Where discovery cannot tell, a query does.
type condition struct {
	// decide gives the answer, or else says that the port must be asked.
	decide func(p *fabric.Port, caps attr.Capabilities) (applies, mustAsk bool)
	ask    *attr.Attribute
	// answer reads the reply. A device that lacks the attribute counts as having answered with zeros.
	answer func(data []byte) bool
}

func mayUseRSFEC(p *fabric.Port, caps attr.Capabilities) bool {
	return caps.Has(attr.RSFEC) && p.Number != 0 && p.Speed() >= fabric.FDR && p.HasInfoExtended()
}

// One attribute ID has two layouts, and the link's FEC mode says which of them the reply is in.
var (
	withRSFEC = &condition{
		decide: func(p *fabric.Port, caps attr.Capabilities) (bool, bool) { return false, mayUseRSFEC(p, caps) },
		ask:    attr.PortInfoExtended,
		answer: hasRSFECCounters,
	}
	withoutRSFEC = &condition{
		decide: func(p *fabric.Port, caps attr.Capabilities) (bool, bool) { return p.Number != 0, mayUseRSFEC(p, caps) },
		ask:    attr.PortInfoExtended,
		answer: func(info []byte) bool { return !hasRSFECCounters(info) },
	}
)

func where(applies func(*fabric.Port) bool) *condition {
	return &condition{decide: func(p *fabric.Port, _ attr.Capabilities) (bool, bool) { return applies(p), false }}
}

var conditions = map[*attr.Attribute]*condition{
	attr.ExtendedSpeedsRSFEC: withRSFEC,
	attr.ExtendedSpeeds:      withoutRSFEC,
	attr.PortInfoExtended:    where((*fabric.Port).HasInfoExtended),
	attr.SwitchInfo:          where(func(p *fabric.Port) bool { return p.Node.Type == fabric.Switch }),
}
