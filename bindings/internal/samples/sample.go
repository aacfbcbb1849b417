// Package samples declares Sample, the one Lua type for counters of any source, and what follows when a value is missing.
package samples

import (
	"fmt"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

// Sample is a counter.Sample as a script holds it.
type Sample struct {
	*counter.Sample
	Subject   engine.Object // what was read, for unchecked records; may be nil
	Attribute string        // what a query read
	// Owner says whose counters these are, unless the Subject does.
	Owner *Identity
	// FailureSaid means that the reason for its failed values has been reported.
	FailureSaid bool
}

// Identity says whose counters a sample has, so that two owners' are never subtracted.
type Identity struct {
	Sort string // such as "port". Owners of different sorts cannot be compared, and may be the same
	Key  string
	Name string // for people
	// Saved means that it comes from an earlier run, so that the hardware may have been replaced since.
	Saved bool
}

// Identified is a Subject that knows its Identity.
type Identified interface{ Identity() *Identity }

// OnLink is a Subject that knows the most bits a second that it can have carried since an earlier reading of it.
type OnLink interface {
	counter.Link
	CapacitySince(earlier engine.Object) float64
}

// Identity says whose counters these are, or is nil.
func (s *Sample) Identity() *Identity {
	if subject, knows := s.Subject.(Identified); knows && s.Owner == nil {
		return subject.Identity()
	}
	return s.Owner
}

// TypeName is "Sample".
func (*Sample) TypeName() string { return "Sample" }

func (s *Sample) String() string {
	if s.Subject == nil {
		return fmt.Sprintf("sample of %ss", s.Kind)
	}
	return fmt.Sprintf("sample of %ss from %v", s.Kind, s.Subject)
}

// derive gives a sample with other values of the same owner.
func (s *Sample) derive(values counter.Sample) *Sample {
	derived := *s
	derived.Sample = &values
	return &derived
}

// isWide reports whether a field is a GUID or a mask, which Lua gets as a string.
func isWide(f *counter.Field) bool { return f.Hex == 16 }

// value gives field i, or nil. Reading a value that is missing has the consequences that missing.go describes.
func (s *Sample) value(c engine.Call, name string, i int) lua.LValue {
	if !s.Known(i) {
		s.readMissing(c, name, i)
		return lua.LNil
	}
	switch f := &s.Layout.Fields[i]; {
	case f.Text:
		return bind.String(s.Text(i))
	case isWide(f):
		return bind.String(bind.GUID(s.Values[i]))
	}
	return lua.LNumber(s.Float(i))
}

// Fields gives the exact values for a record, and the states of those that are in doubt.
func (s *Sample) Fields(name string) []record.Field {
	var values, states []record.Field
	for i := range s.Layout.Fields {
		f, state := &s.Layout.Fields[i], s.State(i)
		if state == counter.Absent || s.Kind != counter.Total && isSetting(f) {
			continue
		}
		value := s.recordField(i)
		if state != counter.OK {
			value.Doubt = true
			states = append(states, record.Text(f.Name, state.String()))
		}
		values = append(values, value)
	}

	fields := []record.Field{{Name: name, Value: record.Value{Kind: record.Counters, Items: values}}}
	if states != nil {
		fields = append(fields, record.Field{Name: name + "_states", Value: record.Value{Kind: record.Object, Items: states}})
	}
	return fields
}

// isSetting tells a selector or a mode from a gauge, which has a unit and belongs in the record of a delta too.
func isSetting(f *counter.Field) bool { return f.Setting && f.Unit == "" }

func (s *Sample) recordField(i int) record.Field {
	switch f := &s.Layout.Fields[i]; {
	case !s.Known(i):
		return record.Field{Name: f.Name, Value: record.Value{Kind: record.Null}}
	case f.Text:
		return record.Text(f.Name, s.Text(i))
	case isWide(f):
		return record.Text(f.Name, bind.GUID(s.Values[i]))
	case s.Kind == counter.Rate || !f.Plain():
		return record.Float(f.Name, s.Float(i))
	default:
		return record.Integer(f.Name, s.Values[i])
	}
}
