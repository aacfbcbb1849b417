// Package record holds what scripts report, and encodes it as JSON lines, CSV and Prometheus text.
package record

import (
	"math"
	"strconv"
)

// The record types that decide the exit status, and the one that Prometheus text passes through unchanged.
const (
	Finding   = "finding"
	Unchecked = "unchecked"
	Summary   = "summary"
	Metric    = "metric"
)

// CountersField holds the sample whose counters are columns under their own names.
const CountersField = "counters"

// Kind is the type of a Value.
type Kind uint8

// The kinds. Counters is an Object whose fields are the counters of one sample.
const (
	Null Kind = iota
	Bool
	Number
	Exact
	String
	List
	Object
	Counters
)

// Value is a JSON value, with exact 64-bit integers.
type Value struct {
	Kind     Kind
	Doubt    bool   // a counter that is stuck, which Prometheus must not take a rate of
	Negative bool   // an Exact below 0
	Bits     uint64 // Bool, Exact, or the bits of a Number
	Text     string
	Items    []Field // a List's have no names
}

// Field is a named value.
type Field struct {
	Name string
	Value
}

// Record is one line of machine output.
type Record struct {
	Type   string
	Fields []Field
}

// Text makes a String field.
func Text(name, text string) Field { return Field{name, Value{Kind: String, Text: text}} }

// Integer makes an Exact field.
func Integer(name string, n uint64) Field { return Field{name, Value{Kind: Exact, Bits: n}} }

// Float makes a Number field.
func Float(name string, n float64) Field {
	return Field{name, Value{Kind: Number, Bits: math.Float64bits(n)}}
}

// Flag makes a Bool field.
func Flag(name string, set bool) Field {
	if set {
		return Field{name, Value{Kind: Bool, Bits: 1}}
	}
	return Field{name, Value{Kind: Bool}}
}

// Float gives a Number, Exact or Bool as a float.
func (v Value) Float() float64 {
	if v.Kind == Number {
		return math.Float64frombits(v.Bits)
	}
	if v.Negative {
		return -float64(v.Bits)
	}
	return float64(v.Bits)
}

// IsNumeric reports whether it is a Number or an Exact.
func (v Value) IsNumeric() bool { return v.Kind == Number || v.Kind == Exact }

// Get finds a field by name; a missing one is Null.
func (r *Record) Get(name string) Value {
	for _, f := range r.Fields {
		if f.Name == name {
			return f.Value
		}
	}
	return Value{}
}

// appendNumber writes whole numbers in full.
func appendNumber(b []byte, n float64) []byte {
	if n == math.Trunc(n) && math.Abs(n) < 1<<63 {
		return strconv.AppendInt(b, int64(n), 10)
	} else if n == math.Trunc(n) && math.Abs(n) < 1e21 {
		return strconv.AppendFloat(b, n, 'f', 0, 64)
	}
	return strconv.AppendFloat(b, n, 'g', -1, 64)
}

// String gives a string as it is, nothing for Null, and JSON for the rest.
func (v Value) String() string {
	switch v.Kind {
	case String:
		return v.Text
	case Null:
		return ""
	}
	return string(AppendJSON(nil, v))
}
