package reading

import (
	"slices"
	"sync"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
)

// Set is a declared group of fields, which are asked for together.
type Set struct {
	Name    string
	Of      Sort
	Members []Member
	// Required means that a port counts as unread without this set. The loss of any other costs only itself.
	Required bool
	// bothWidths reads a counter's narrow form beside its wide one.
	bothWidths bool
	// places indexes the fields of a set that its collector fills by name. It is nil for a set of attributes' fields.
	places map[string]int
	// layouts has the layouts of its rows, by the mask of the fields that they have.
	layouts sync.Map
}

// Member is one field of a set, with each place where a device may keep it, widest first.
type Member []Form

// Form is a field in the reply to a query. A field that its collector fills by name has no query.
type Form struct {
	Query Query
	Field *attr.Field
}

// OfferedBy reports whether an agent with these capabilities has the field.
func (f Form) OfferedBy(caps attr.Capabilities) bool {
	a := f.Query.Attribute
	return a != nil && caps.Has(f.Field.Needs) && (a != attr.Wide || caps.Extended())
}

// NewSet declares a set of ports whose collector fills the fields by name.
func NewSet(name string, fields ...Fields) *Set { return NewRowSet(Ports, name, fields...) }

// NewRowSet is NewSet for any sort of owner.
func NewRowSet(of Sort, name string, fields ...Fields) *Set {
	set := &Set{Name: name, Of: of, places: map[string]int{}}
	for i, f := range slices.Concat(fields...) {
		set.Members = append(set.Members, Member{{Field: f}})
		set.places[f.Name] = i
	}
	return set
}

// FromAttributes reports whether the set's fields lie in attributes, so that plain queries read it.
func (s *Set) FromAttributes() bool { return s.places == nil }

// selectors say what a request is about, and hold no data.
var selectors = []string{"PortSelect", "CounterSelect", "CounterSelect2"}

// SetOf makes a set of all the fields that a query gives, named after its attribute.
func SetOf(q Query) *Set {
	set := &Set{Name: q.Attribute.Name}
	for _, f := range q.Attribute.Fields {
		if !f.Secret() && !slices.Contains(selectors, f.Name) {
			set.Members = append(set.Members, Member{{q, f}})
		}
	}
	return set
}

// Fields describes the set's fields, in order.
func (s *Set) Fields() (infos []counter.Info) {
	for _, m := range s.Members {
		info := m[0].Field.Info
		info.Name = m[0].Field.Name
		infos = append(infos, info)
	}
	return infos
}

// Has reports whether the set declares a field.
func (s *Set) Has(field string) bool {
	return slices.ContainsFunc(s.Members, func(m Member) bool { return m[0].Field.Name == field })
}

func (s *Set) sameAs(other *Set) bool {
	return s == other || s.Name == other.Name && slices.EqualFunc(s.Members, other.Members, slices.Equal)
}

// Pick gives the forms in which a member is read, among those that a port has. Either may be nil.
func (s *Set) Pick(m Member, has func(Form) bool) (widest, narrow *Form) {
	for i := range m {
		f := &m[i]
		switch {
		case !has(*f):
		case widest == nil:
			widest = f
		case narrow == nil && s.bothWidths && f.Field.Bits < widest.Field.Bits:
			narrow = f
		}
	}
	return widest, narrow
}
