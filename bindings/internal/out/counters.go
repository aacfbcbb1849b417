package out

import (
	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
)

// counters is some named numbers that a record shows as it does a sample.
type counters struct{ items []record.Field }

var countersType = &engine.Type{Name: "Counters", Summary: "What `out.counters` gives: named numbers, which a record shows like a sample."}

func (*counters) TypeName() string { return countersType.Name }

func (s *counters) String() string { return s.Fields("")[0].String() }

func (s *counters) Fields(name string) []record.Field {
	return []record.Field{{Name: name, Value: record.Value{Kind: record.Counters, Items: s.items}}}
}

func wrapCounters(c engine.Call) bind.Results {
	items := c.Value(c.Arg(1)).Items
	for i, item := range items {
		// JSON gives a number above 2^53 as text.
		if exact, err := engine.ParseUint(item.String()); item.Kind == record.String && err == nil {
			items[i] = record.Integer(item.Name, exact)
		} else if item.Kind != record.Number && item.Kind != record.Exact {
			c.Raise("the counter %q is no number", item.Name)
		}
	}
	return engine.Return(c.Wrap(&counters{items}))
}
