package samples

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

const (
	wordName = iota
	wordValue
	wordScaled
)

var counterWords = []string{wordName: "name", wordValue: "value", wordScaled: "scaled"}

// ParseTemplate reads the template of one counter, as Sample:format takes it.
func ParseTemplate(text string) bind.Template { return bind.ParseTemplate(nil, text, counterWords) }

func format(c engine.Call) bind.Results {
	s, filter := self(c), c.Options(3)
	template := ParseTemplate(c.Text(2))
	nonzero := filter.Flag("nonzero")
	var text []byte
	for _, i := range s.chosen(c, filter) {
		if s.State(i) != counter.Absent && (!nonzero || s.Values[i] != 0) {
			text = s.AppendTemplate(text, template, i)
		}
	}
	return engine.Return(bind.String(string(text)))
}

// chosen gives the places of the counters that the filter of `format` names.
func (s *Sample) chosen(c engine.Call, filter engine.Table) (places []int) {
	if limits, isTable := filter.Get("over").(*lua.LTable); isTable {
		for _, t := range s.thresholds(c, counter.Above, limits, engine.Table{}) {
			if s.Compare(t.Index, t.side, t.limit) == counter.Beyond {
				places = append(places, t.Index)
			}
		}
		return places
	}
	if filter.Has("counters") {
		for _, name := range engine.Strings(filter.Get("counters")) {
			places = append(places, IndexOf(c, s.Layout, name))
		}
		return places
	}
	for i := range s.Values {
		if !s.Layout.Fields[i].Text {
			places = append(places, i)
		}
	}
	return places
}

// AppendTemplate fills in a template for value i.
func (s *Sample) AppendTemplate(b []byte, template bind.Template, i int) []byte {
	f := &s.Layout.Fields[i]
	for _, part := range template {
		b = append(b, part.Text...)
		switch {
		case part.Word == bind.NoWord:
		case part.Word == wordName:
			b = append(b, f.Name...)
		case part.Word == wordScaled && s.Known(i) && f.Plain() && !f.Text:
			b = appendScaled(b, s.wholeValue(i), describeField(f).Bytes())
		default:
			b = s.appendValue(b, i)
		}
	}
	return b
}

func (s *Sample) wholeValue(i int) uint64 {
	if s.Kind == counter.Rate {
		return uint64(s.Float(i))
	}
	return s.Values[i]
}

func (s *Sample) appendValue(b []byte, i int) []byte {
	switch f := &s.Layout.Fields[i]; {
	case !s.Held(i):
		return append(b, s.State(i).String()...)
	case f.Text:
		return append(b, s.Text(i)...)
	case f.Hex != 0:
		return fmt.Appendf(b, "0x%0*x", int(f.Hex), s.Values[i])
	case f.Real && math.Abs(s.Float(i)) < 0.001:
		return strconv.AppendFloat(b, s.Float(i), 'g', 3, 64) // three decimals would make a bit error rate 0
	case s.Kind == counter.Rate || !f.Plain():
		return strconv.AppendFloat(b, math.Round(s.Float(i)*1000)/1000, 'f', -1, 64)
	}
	return strconv.AppendUint(b, s.Values[i], 10)
}

// appendScaled rounds as ibqueryerrors does, in single precision, so that the drop-in's text matches.
// BytesEach is 0 unless the value counts data.
func appendScaled(b []byte, value uint64, bytesEach float64) []byte {
	power := max(bits.Len64(value)-1, 0) / 10
	scaled := float32(value) / float32(uint64(1)<<(10*power))
	if bytesEach > 0 {
		scaled *= float32(bytesEach)
	}
	if scaled > 1024 {
		scaled /= 1024
		power++
	}

	thousandths := uint64(math.RoundToEven(float64(scaled) * 1000))
	b = strconv.AppendUint(b, thousandths/1000, 10)
	b = append(b, '.', '0'+byte(thousandths/100%10), '0'+byte(thousandths/10%10), '0'+byte(thousandths%10))
	if power > 0 {
		b = append(b, "KMGTPE"[power-1])
	}
	if bytesEach > 0 {
		b = append(b, 'B')
	}
	return b
}

var siPrefixes = []string{"", "k", "M", "G", "T", "P", "E"}

// Data writes data counter i in bytes with an SI prefix, or else its state.
func (s *Sample) Data(i int) string {
	if !s.Known(i) {
		return s.stateName(i)
	}
	bytes := s.Float(i) * describeField(&s.Layout.Fields[i]).Bytes()
	prefix := 0
	// From 999.5 on, three digits would round up to 1000.
	for bytes >= 999.5 && prefix < len(siPrefixes)-1 {
		bytes /= 1000
		prefix++
	}
	return fmt.Sprintf("%.3g %sB%s", bytes, siPrefixes[prefix], s.perSecond())
}

func (s *Sample) perSecond() string {
	if s.Kind == counter.Rate {
		return "/s"
	}
	return ""
}

// Cells gives the values that it has, for a table. One that is not known says why. The gauges come first, so that a
// narrow terminal shows the bit error rates rather than the counts behind them.
func (s *Sample) Cells() []record.Field {
	var gauges, counters []record.Field
	for i := range s.Layout.Fields {
		switch {
		case s.State(i) == counter.Absent:
		case s.Layout.Fields[i].Setting:
			gauges = append(gauges, s.cell(i))
		default:
			counters = append(counters, s.cell(i))
		}
	}
	return append(gauges, counters...)
}

func (s *Sample) cell(i int) record.Field {
	cell := s.recordField(i)
	switch f := &s.Layout.Fields[i]; {
	case s.State(i) != counter.OK:
		cell.Value = record.Value{Text: s.stateName(i)}
	case f.Hex != 0:
		cell = record.Text(f.Name, string(s.appendValue(nil, i)))
	}
	return cell
}

// View lists every value, for the REPL.
func (s *Sample) View(width int) string {
	var grid engine.Grid
	for i := range s.Layout.Fields {
		if s.State(i) == counter.Absent {
			continue
		}
		value := s.cell(i)
		if s.Held(i) && s.State(i) != counter.OK {
			value = record.Integer("", s.Values[i]) // its state stands beside it
		}
		value.Name = "value"
		grid.Add(record.Text("counter", s.Layout.Fields[i].Name), value, record.Text("unit", s.unit(i)))
	}
	if grid.Rows == 0 {
		return s.String()
	}
	return s.String() + "\n" + grid.Text(width)
}

// Printed is what print shows.
func (s *Sample) Printed() string { return s.View(0) }

func (s *Sample) unit(i int) string {
	f := &s.Layout.Fields[i]
	info := describeField(f)
	if s.Held(i) && !s.Known(i) {
		return s.stateName(i)
	}
	if !s.Known(i) || f.Setting {
		return f.Unit
	}
	var words []string
	if info.Bytes() > 0 {
		words = append(words, info.Unit+s.perSecond()+" ("+s.Data(i)+")")
	} else if info.Unit != "" {
		words = append(words, info.Unit+s.perSecond())
	}
	if s.State(i) == counter.Saturated {
		words = append(words, "saturated")
	}
	return strings.Join(words, ", ")
}
