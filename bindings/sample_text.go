package bindings

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/counter"
	lua "github.com/yuin/gopher-lua"
)

func formatSample(c call) results {
	var parts [4]templatePart
	var buffer [512]byte
	s, form, filter := self[*sampleObject](c.Arg(1)), parseTemplate(parts[:0], c.Text(2), counterWords), c.Options(3)
	text, nonzero := buffer[:0], filter.Flag("nonzero")
	add := func(i int) {
		if s.State(i) != counter.Absent && (!nonzero || s.Values[i] != 0) {
			text = s.appendTemplate(text, form, i)
		}
	}
	if limits, ok := filter.Get("over").(*lua.LTable); ok {
		for _, t := range thresholds(c, s.Layout, limits) {
			if s.Compare(t.index, t.limit) == counter.Over {
				add(t.index)
			}
		}
	} else if filter.Has("counters") {
		for _, name := range engine.Strings(filter.Get("counters")) {
			add(indexOf(c, s.Layout, name))
		}
	} else {
		for i := range s.Values {
			add(i)
		}
	}
	return ret(str(string(text)))
}

const (
	wordName = iota
	wordValue
	wordScaled
)

var counterWords = []string{wordName: "name", wordValue: "value", wordScaled: "scaled"}

func (s *sampleObject) appendTemplate(b []byte, t template, i int) []byte {
	for _, part := range t {
		switch b = append(b, part.text...); {
		case part.word == wordName:
			b = append(b, s.Layout.Fields[i].Name...)
		case part.word == wordScaled && s.Known(i):
			b = appendScaled(b, s.wholeValue(i), countsWords(s.Layout.Fields[i].Name))
		case part.word >= 0:
			b = s.appendValue(b, i)
		}
	}
	return b
}

// countsWords spares the catalogue for the traffic counters, which are most of what a large sweep prints.
func countsWords(name string) bool {
	return name == "PortXmitData" || name == "PortRcvData" || !strings.HasSuffix(name, "Pkts") && catalogue()[name].Unit == counter.Words
}

func (s *sampleObject) wholeValue(i int) uint64 {
	if s.Kind == counter.Rate {
		return uint64(s.Float(i))
	}
	return s.Values[i]
}

func (s *sampleObject) appendValue(b []byte, i int) []byte {
	switch f := s.Layout.Fields[i]; {
	case !s.Known(i):
		return append(b, s.State(i).String()...)
	case f.Hex != 0:
		return fmt.Appendf(b, "0x%0*x", int(f.Hex), s.Values[i])
	case s.Kind == counter.Rate:
		return strconv.AppendFloat(b, math.Round(s.Float(i)*1000)/1000, 'f', -1, 64)
	}
	return strconv.AppendUint(b, s.Values[i], 10)
}

// appendScaled rounds as ibqueryerrors does, in single precision, so that the drop-in's text matches.
func appendScaled(b []byte, value uint64, words bool) []byte {
	power := max(bits.Len64(value)-1, 0) / 10
	scaled := float32(value) / float32(uint64(1)<<(10*power))
	if words {
		if scaled *= 4; scaled > 1024 {
			scaled, power = scaled/1024, power+1
		}
	}
	thousandths := uint64(math.RoundToEven(float64(scaled) * 1000))
	b = strconv.AppendUint(b, thousandths/1000, 10)
	b = append(b, '.', '0'+byte(thousandths/100%10), '0'+byte(thousandths/10%10), '0'+byte(thousandths%10))
	if power > 0 {
		b = append(b, "KMGTPE"[power-1])
	}
	if words {
		b = append(b, 'B')
	}
	return b
}

// decimal writes a quantity with an SI prefix.
func decimal(n float64, unit string) string {
	prefix := 0
	for ; n >= 999.5 && prefix < 6; prefix++ {
		n /= 1000
	}
	return strings.TrimSpace(fmt.Sprintf("%.3g %s%s", n, strings.TrimSpace(" kMGTPE"[prefix:prefix+1]), unit))
}

func (s *sampleObject) perSecond() string {
	if s.Kind == counter.Rate {
		return "/s"
	}
	return ""
}

func (s *sampleObject) View() string {
	var rows [][]string
	for i, f := range s.Layout.Fields {
		if s.State(i) == counter.Absent {
			continue
		}
		unit := ""
		if info, known := catalogue()[f.Name]; known && s.Known(i) && !f.Setting {
			if unit = info.Unit + s.perSecond(); info.Unit == counter.Words {
				unit += " (" + decimal(4*s.Float(i), "B"+s.perSecond()) + ")"
			}
		}
		if s.Known(i) && s.State(i) == counter.Saturated {
			unit += ", saturated"
		}
		rows = append(rows, []string{f.Name, string(s.appendValue(nil, i)), unit})
	}
	for _, text := range s.texts {
		rows = append(rows, []string{text.key, strconv.Quote(text.value.String()), ""})
	}
	if rows == nil {
		return s.String()
	}
	return s.String() + "\n" + columns(rows, len(rows)-1)
}
