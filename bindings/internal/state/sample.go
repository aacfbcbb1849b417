package state

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

func digits(name string, n uint64) record.Field { return record.Text(name, strconv.FormatUint(n, 10)) }

func encodeSample(s *samples.Sample) record.Value {
	counters := record.Value{Kind: record.List}
	for i := range s.Layout.Fields {
		counters.Items = append(counters.Items, record.Field{Value: encodeCounter(s.Sample, i)})
	}
	fields := []record.Field{
		record.Text("time", s.Time.UTC().Format(time.RFC3339Nano)),
		{Name: "counters", Value: counters},
	}
	if owner := s.Identity(); owner != nil {
		identity := object(record.Text("sort", owner.Sort), record.Text("key", owner.Key), record.Text("name", owner.Name))
		fields = append(fields, record.Field{Name: "owner", Value: identity})
	}
	return object(fields...)
}

// encodeCounter writes a name, a width and a value, and anything else only where it applies.
func encodeCounter(s *counter.Sample, i int) record.Value {
	f := s.Layout.Fields[i]
	if s.State(i) == counter.Absent {
		f.Bits = 0
	}
	fields := []record.Field{record.Text("name", f.Name), record.Integer("bits", uint64(f.Bits)), digits("value", s.Values[i])}
	if f.Hex != 0 || f.Setting {
		fields = append(fields, record.Integer("hex", uint64(f.Hex)), record.Flag("setting", f.Setting))
	}
	if !f.Plain() {
		fields = append(fields, record.Flag("signed", f.Signed), record.Float("scale", f.Scale))
	}
	if f.Real {
		fields = append(fields, record.Flag("real", true))
	}
	if f.Text {
		fields = append(fields, record.Text("text", s.Text(i)))
	}
	if f.NarrowBits != 0 {
		wide, narrow, _ := s.Widths(i)
		fields = append(fields, record.Integer("narrow_bits", uint64(f.NarrowBits)), digits("wide", wide), digits("narrow", narrow))
	}
	if s.State(i) == counter.Failed {
		fields = append(fields, record.Flag("failed", true))
	}
	if !s.Asked(i) {
		fields = append(fields, record.Flag("unasked", true))
	}
	return object(fields...)
}

// tableOf gives a table with no fields for any other value.
func tableOf(v lua.LValue) engine.Table {
	table, _ := v.(*lua.LTable)
	return engine.Table{LTable: table}
}

func decodeSample(stored engine.Table) (*samples.Sample, error) {
	read, err := time.Parse(time.RFC3339Nano, stored.Text("time"))
	if err != nil || stored.Get("counters").Type() != lua.LTTable {
		return nil, errors.New("a sample lacks its time or its counters")
	}
	counters := engine.Items(stored.Get("counters"))
	fields := make([]counter.Field, len(counters))
	for i, item := range counters {
		fields[i] = decodeField(tableOf(item))
	}

	values := &counter.Sample{Layout: counter.NewLayout(fields), Time: read, Values: make([]uint64, len(fields))}
	for i, item := range counters {
		if !decodeValue(values, i, tableOf(item)) {
			return nil, fmt.Errorf("the counter %q lacks a value that fits its width", fields[i].Name)
		}
	}
	sample := &samples.Sample{Sample: values}
	if stored.Has("owner") {
		owner := tableOf(stored.Get("owner"))
		sample.Owner = &samples.Identity{Sort: owner.Text("sort"), Key: owner.Text("key"), Name: owner.Text("name"), Saved: true}
	}
	return sample, nil
}

func decodeField(stored engine.Table) counter.Field {
	return counter.Field{
		Name:       stored.Text("name"),
		Bits:       uint8(stored.Number("bits", 0)),
		NarrowBits: uint8(stored.Number("narrow_bits", 0)),
		Hex:        uint8(stored.Number("hex", 0)),
		Setting:    stored.Flag("setting"),
		Signed:     stored.Flag("signed"),
		Real:       stored.Flag("real"),
		Scale:      stored.Number("scale", 0),
		Text:       stored.Has("text"),
		Unasked:    stored.Flag("unasked"),
	}
}

// decodeValue stores value i, and reports whether it is sound.
func decodeValue(s *counter.Sample, i int, stored engine.Table) bool {
	f := &s.Layout.Fields[i]
	value, sound := fitting(stored, "value", "bits")
	s.Values[i] = value
	if f.NarrowBits != 0 {
		wide, wideFits := fitting(stored, "wide", "bits")
		narrow, narrowFits := fitting(stored, "narrow", "narrow_bits")
		s.SetWidths(i, wide, narrow)
		sound = sound && wideFits && narrowFits
	}
	if f.Text {
		s.SetText(i, stored.Text("text"))
	}
	if stored.Flag("failed") {
		s.Mark(i, counter.Failed)
	}
	return sound && f.Name != ""
}

// fitting reads a value, and reports whether it fits a width. The width of an absent counter is 0, and anything fits it.
func fitting(stored engine.Table, valueName, widthName string) (value uint64, fits bool) {
	value, err := strconv.ParseUint(stored.Text(valueName), 10, 64)
	bits := stored.Number(widthName, -1)
	if err != nil || bits < 0 || bits > 64 {
		return 0, false
	}
	return value, bits == 0 || value>>uint8(bits) == 0
}
