package reading

import (
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
)

// Fields declares one field of a set, or a series of them.
type Fields []*attr.Field

// Counter declares a count that only rises. Metric is its name in Prometheus, or "".
func Counter(name, unit, metric, meaning string) Fields {
	return Fields{{Name: name, Bits: 64, Counter: true, Info: counter.Info{Unit: unit, Metric: metric, Meaning: meaning}}}
}

// Counters declares counts that are described already.
func Counters(infos []counter.Info) (fields Fields) {
	for _, info := range infos {
		fields = append(fields, &attr.Field{Name: info.Name, Bits: 64, Counter: true, Info: info})
	}
	return fields
}

// Gauge declares a measurement.
func Gauge(name, unit, meaning string) Fields {
	return Fields{{Name: name, Bits: 64, Real: true, Info: counter.Info{Unit: unit, Meaning: meaning}}}
}

// Code declares a number that stands for a state or a mode.
func Code(name, meaning string) Fields {
	return Fields{{Name: name, Bits: 16, Info: counter.Info{Meaning: meaning}}}
}

// Text declares some text.
func Text(name, meaning string) Fields {
	return Fields{{Name: name, Bits: 64, Text: true, Info: counter.Info{Meaning: meaning}}}
}
