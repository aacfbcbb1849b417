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
	// Common labels go on every series that has none of that name.
	Common []Field

	labelTable
	families map[string]*family
	parts    []*Metrics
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
		return emittedTwice(name + m.text(labels))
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
		f.has, f.hasThisRound, f.packed = nil, nil, slices.Clone(f.packed)
	}
}

// labelsOf gives the labels of a metric's series.
func (m *Metrics) labelsOf(name string) map[string]bool {
	texts := map[string]bool{}
	m.eachSeries(name, func(labels []byte, _ float64) { texts[string(labels)] = true })
	return texts
}

// Clash names a series that both sets have, if there is one.
func (m *Metrics) Clash(other *Metrics) (series string, found bool) {
	for _, name := range m.Names() {
		if found || len(other.holders(name)) == 0 {
			continue
		}
		theirs := other.labelsOf(name)
		m.eachSeries(name, func(labels []byte, _ float64) {
			if !found && theirs[string(labels)] {
				series, found = name+string(labels), true
			}
		})
	}
	return series, found
}

// Only copies the metrics whose names start with a prefix.
func (m *Metrics) Only(prefix string) *Metrics {
	part := new(Metrics)
	for _, name := range m.Names() {
		if strings.HasPrefix(name, prefix) {
			part.copyFamily(m, name, nil)
		}
	}
	return part
}

// Without copies the series that another set does not have.
func (m *Metrics) Without(other *Metrics) *Metrics {
	part := new(Metrics)
	for _, name := range m.Names() {
		part.copyFamily(m, name, other.labelsOf(name))
	}
	return part
}

func (m *Metrics) copyFamily(from *Metrics, name string, except map[string]bool) {
	for _, holder := range from.holders(name) {
		f := holder.families[name]
		for labels, value := range f.all() {
			if !except[holder.text(labels)] {
				_ = m.Set(name, f.help, m.adopt(&holder.labelTable, labels), value) // it has been accepted once
			}
		}
	}
}

// Names lists the metrics, sorted.
func (m *Metrics) Names() []string {
	names := slices.Collect(maps.Keys(m.families))
	for _, part := range m.parts {
		names = slices.AppendSeq(names, maps.Keys(part.families))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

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
		for _, name := range m.Names() {
			helps[name] = cmp.Or(helps[name], strings.TrimSpace(Printable(m.holders(name)[0].families[name].help, false)))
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
	m.eachSeries(name, func(labels []byte, value float64) {
		line := appendNumber(append(append(append(w.AvailableBuffer(), name...), labels...), ' '), value)
		if stamped {
			line = append(line, m.stamp...)
		}
		_, _ = w.Write(append(line, '\n')) // Flush reports it
	})
}
