package record

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Metrics gathers Prometheus series, and refuses those that would spoil a scrape. The zero value is ready.
type Metrics struct {
	// Common labels go on every series that has none of that name.
	Common []Field

	families map[string]*family
	labels   []string // each distinct label set, as text
	labelIDs map[string]LabelSet
	round    int32
	stamp    string   // follows each counter's value
	reasons  []string // why things were not checked, which no label can hold
}

// LabelSet stands for a set of labels in one Metrics.
type LabelSet int32

type family struct {
	help   string
	series []series
	// index finds a series by its labels. Most families get ever newer label sets, and so never need one.
	index map[LabelSet]int32
}

type series struct {
	labels LabelSet
	round  int32
	value  float64
}

var (
	metricName = regexp.MustCompile(`^[a-zA-Z_:][a-zA-Z0-9_:]*$`)
	helpText   = strings.NewReplacer(`\`, `\\`, "\n", `\n`)
)

func validLabel(name string) bool {
	for i, c := range name {
		if c != '_' && (c|0x20 < 'a' || c|0x20 > 'z') && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != "" && !strings.HasPrefix(name, "__")
}

// Labels registers a set of labels, which it sorts. Empty ones are left out, as Prometheus does.
func (m *Metrics) Labels(labels []Field) (LabelSet, error) {
	labels = m.withCommon(labels)
	slices.SortFunc(labels, func(a, b Field) int { return cmp.Compare(a.Name, b.Name) })
	text := make([]byte, 0, 256)
	for i, label := range labels {
		if !validLabel(label.Name) || i > 0 && labels[i-1].Name == label.Name {
			return 0, fmt.Errorf("%q cannot be a Prometheus label: use letters, digits and _, and each name once", label.Name)
		}
		value := Printable(label.String(), false)
		if value == "" {
			continue
		}
		text = append(append(append(text, ','), label.Name...), `="`...)
		for _, r := range value {
			switch r {
			case '\\', '"':
				text = append(text, '\\', byte(r))
			case '\n':
				text = append(text, `\n`...)
			default:
				text = utf8.AppendRune(text, r)
			}
		}
		text = append(text, '"')
	}
	if len(text) > 0 {
		text[0] = '{'
		text = append(text, '}')
	}
	return m.intern(string(text)), nil
}

func (m *Metrics) intern(text string) LabelSet {
	id, known := m.labelIDs[text]
	if !known {
		if m.labelIDs == nil {
			m.labelIDs, m.families = map[string]LabelSet{}, map[string]*family{}
		}
		id = LabelSet(len(m.labels))
		m.labels, m.labelIDs[text] = append(m.labels, text), id
	}
	return id
}

func (f *family) find(labels LabelSet) *series {
	if f.index == nil {
		if len(f.series) == 0 || labels > f.series[len(f.series)-1].labels {
			return nil
		}
		f.index = make(map[LabelSet]int32, len(f.series))
		for i, s := range f.series {
			f.index[s.labels] = int32(i)
		}
	}
	if i, found := f.index[labels]; found {
		return &f.series[i]
	}
	return nil
}

// at gives a series, and whether it already has a value from this round.
func (m *Metrics) at(name, help string, labels LabelSet) (s *series, taken bool, err error) {
	f := m.families[name]
	if f == nil {
		if !metricName.MatchString(name) {
			return nil, false, fmt.Errorf("%q cannot be a Prometheus metric name: use letters, digits and _, and start with a letter", name)
		}
		f = &family{help: help}
		m.families[name] = f
	}
	if s = f.find(labels); s == nil {
		if f.index != nil {
			f.index[labels] = int32(len(f.series))
		}
		f.series = append(f.series, series{labels: labels, round: m.round - 1})
		s = &f.series[len(f.series)-1]
	}
	if taken = s.round == m.round; !taken {
		s.round, s.value = m.round, 0
	}
	return s, taken, nil
}

// Set adds one series. A name that ends in _total is a counter, and any other a gauge.
func (m *Metrics) Set(name, help string, labels LabelSet, value float64) error {
	s, taken, err := m.at(name, help, labels)
	if taken {
		return fmt.Errorf("the series %s%s is emitted twice: add a text field or label that tells the two apart", name, m.labels[labels])
	} else if err == nil {
		s.value = value
	}
	return err
}

// NextRound lets later values replace the ones so far, as when a script has waited and read again.
func (m *Metrics) NextRound() { m.round++ }

// Clash names a series that both sets have, if there is one.
func (m *Metrics) Clash(other *Metrics) (series string, found bool) {
	for _, name := range m.Names() {
		theirs := other.families[name]
		if theirs == nil {
			continue
		}
		for _, s := range m.families[name].series {
			if id, known := other.labelIDs[m.labels[s.labels]]; known && theirs.find(id) != nil {
				return name + m.labels[s.labels], true
			}
		}
	}
	return "", false
}

// Only copies the metrics whose names start with a prefix.
func (m *Metrics) Only(prefix string) *Metrics {
	return m.copyIf(func(name, _ string) bool { return strings.HasPrefix(name, prefix) })
}

// Without copies the series that another set does not have.
func (m *Metrics) Without(other *Metrics) *Metrics {
	return m.copyIf(func(name, labels string) bool {
		id, known := other.labelIDs[labels]
		return !known || other.families[name] == nil || other.families[name].find(id) == nil
	})
}

func (m *Metrics) copyIf(wanted func(name, labels string) bool) *Metrics {
	part := new(Metrics)
	for name, f := range m.families {
		for _, s := range f.series {
			if labels := m.labels[s.labels]; wanted(name, labels) {
				_ = part.Set(name, f.help, part.intern(labels), s.value) // m has accepted it
			}
		}
	}
	return part
}

// Names lists the metrics, sorted.
func (m *Metrics) Names() []string { return slices.Sorted(maps.Keys(m.families)) }

// Stamp gives the counters a time of their own, so that a rate does not depend on when they are scraped.
// Gauges get none, because Prometheus keeps a series with a time for minutes after it has gone.
func (m *Metrics) Stamp(read time.Time) { m.stamp = " " + strconv.FormatInt(read.UnixMilli(), 10) }

// Write writes the text exposition format.
func (m *Metrics) Write(to io.Writer) error { return WriteMetrics(to, m) }

// WriteMetrics writes sets that do not clash as one exposition.
func WriteMetrics(to io.Writer, sets ...*Metrics) error {
	w := bufio.NewWriterSize(to, 64<<10)
	helps := map[string]string{}
	for _, m := range sets {
		for _, reason := range m.reasons {
			fmt.Fprintf(w, "# not checked: %s\n", helpText.Replace(reason))
		}
		for name, f := range m.families {
			helps[name] = cmp.Or(helps[name], strings.TrimSpace(Printable(f.help, false)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(helps)) {
		kind, isCounter := "gauge", strings.HasSuffix(name, "_total")
		if isCounter {
			kind = "counter"
		}
		fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, helpText.Replace(cmp.Or(helps[name], "Emitted by an ibtally script.")), kind)
		for _, m := range sets {
			m.writeSeries(w, name, isCounter)
		}
	}
	return w.Flush()
}

func (m *Metrics) writeSeries(w *bufio.Writer, name string, stamped bool) {
	f := m.families[name]
	if f == nil {
		return
	}
	for _, s := range f.series {
		line := appendNumber(append(append(append(w.AvailableBuffer(), name...), m.labels[s.labels]...), ' '), s.value)
		if stamped {
			line = append(line, m.stamp...)
		}
		_, _ = w.Write(append(line, '\n')) // Flush reports it
	}
}
