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
)

// Metrics gathers Prometheus series, and refuses those that would spoil a scrape. The zero value is ready.
type Metrics struct {
	labelTable
	families map[string]*family
	stamp    string   // follows each counter's value
	reasons  []string // why things were not checked, which no label can hold
	doubts   int      // how many things were not, acknowledged or not
}

var (
	metricName = regexp.MustCompile(`^[a-zA-Z_:][a-zA-Z0-9_:]*$`)
	helpText   = strings.NewReplacer(`\`, `\\`, "\n", `\n`)
)

func (m *Metrics) family(name, help string) (*family, error) {
	if f := m.families[name]; f != nil {
		return f, nil
	}
	if !metricName.MatchString(name) {
		return nil, fmt.Errorf("%q cannot be a Prometheus metric name: use letters, digits and _, and start with a letter", name)
	}
	if m.families == nil {
		m.families = map[string]*family{}
	}
	m.families[name] = &family{help: help}
	return m.families[name], nil
}

// Set adds one series. A name that ends in _total is a counter, and any other a gauge.
func (m *Metrics) Set(name, help string, labels LabelSet, value float64) error {
	f, err := m.family(name, help)
	if err != nil {
		return err
	}
	if f.hasThisRound.add(labels) {
		return fmt.Errorf("the series %s%s is emitted twice: add a text field or label that tells the two apart", name, m.text(labels))
	}
	f.put(labels, value)
	return nil
}

// NextRound lets later values replace the ones so far, as when a script has waited and read again.
func (m *Metrics) NextRound() {
	for _, f := range m.families {
		f.hasThisRound = nil
	}
}

// Seal lets go of what only adding needs. Nothing may be added afterwards.
func (m *Metrics) Seal() {
	m.labelNumbers, m.setsByHash = nil, nil
	for _, f := range m.families {
		f.has, f.hasThisRound = nil, nil
	}
}

// Merge adds the series of another set.
func (m *Metrics) Merge(other *Metrics) error {
	own := make([]LabelSet, len(other.ends))
	for id := range own {
		own[id] = m.adopt(&other.labelTable, LabelSet(id))
	}
	for name, f := range other.families {
		for labels, value := range f.all() {
			if err := m.Set(name, f.help, own[labels], value); err != nil {
				return err
			}
		}
	}
	return nil
}

// labelsOf gives the labels of a metric's series.
func (m *Metrics) labelsOf(name string) map[string]bool {
	texts := map[string]bool{}
	if f := m.families[name]; f != nil {
		for labels := range f.all() {
			texts[m.text(labels)] = true
		}
	}
	return texts
}

// Clash names a series that both sets have, if there is one.
func (m *Metrics) Clash(other *Metrics) (series string, found bool) {
	for _, name := range m.Names() {
		if other.families[name] == nil {
			continue
		}
		theirs := other.labelsOf(name)
		for labels := range m.families[name].all() {
			if theirs[m.text(labels)] {
				return name + m.text(labels), true
			}
		}
	}
	return "", false
}

// Only copies the metrics whose names start with a prefix.
func (m *Metrics) Only(prefix string) *Metrics {
	part := new(Metrics)
	for name := range m.families {
		if strings.HasPrefix(name, prefix) {
			part.copyFamily(m, name, nil)
		}
	}
	return part
}

// Without copies the series that another set does not have.
func (m *Metrics) Without(other *Metrics) *Metrics {
	part := new(Metrics)
	for name := range m.families {
		part.copyFamily(m, name, other.labelsOf(name))
	}
	return part
}

func (m *Metrics) copyFamily(from *Metrics, name string, except map[string]bool) {
	f := from.families[name]
	for labels, value := range f.all() {
		if !except[from.text(labels)] {
			_ = m.Set(name, f.help, m.adopt(&from.labelTable, labels), value) // it has been accepted once
		}
	}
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
	for labels, value := range f.all() {
		line := m.appendText(append(w.AvailableBuffer(), name...), labels)
		line = appendNumber(append(line, ' '), value)
		if stamped {
			line = append(line, m.stamp...)
		}
		_, _ = w.Write(append(line, '\n')) // Flush reports it
	}
}
