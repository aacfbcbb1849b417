package record

import (
	"cmp"
	"slices"
	"strings"
)

// prose changes from one run to the next, so as a label it would make endless series.
var prose = []string{"message", "advice", "evidence", "time", "first_seen", "last_seen", "error"}

const maxReasons = 10

// Reasons gives the messages of the first few unchecked records.
func (m *Metrics) Reasons() []string { return m.reasons }

// Doubts counts the unchecked records, the acknowledged ones too.
func (m *Metrics) Doubts() int { return m.doubts }

func reason(r *Record) string {
	text := cmp.Or(r.Get("message").String(), r.Get("kind").String())
	if node, port := r.Get("node").String(), r.Get("port").String(); node != "" {
		text = strings.TrimSuffix(node+"/"+port, "/") + ": " + text
	}
	return Printable(text, false)
}

// identifies reports whether a number says which thing a record is about, rather than how much.
func identifies(name string) bool {
	return slices.Contains([]string{"id", "pid", "port", "lid", "index"}, name[strings.LastIndexByte(name, '_')+1:])
}

// Add turns a script's record into series. Text fields and identifying numbers are the labels, and each other number
// is a gauge named ibtally_TYPE_FIELD. Findings and unchecked records are also counted, and the summary's TYPE is run.
func (m *Metrics) Add(script string, r *Record) error { return m.AddAs(script, r, Shape{}) }

// Shape changes which series a record becomes.
type Shape struct {
	Labels  []string // if not nil, the only fields that are labels
	Excused bool     // it is a finding or an unchecked record that has been acknowledged
}

// split sorts a record's fields into those that are labels and those that are series.
func (shape Shape) split(r *Record) (labels, numbers []Field) {
	for _, f := range r.Fields {
		switch numeric := f.IsNumeric(); {
		case shape.Labels != nil && slices.Contains(shape.Labels, f.Name) && f.Name != "script":
			labels = append(labels, f)
		case shape.Labels != nil && (f.Kind == String || identifies(f.Name)), shape.Excused && strings.HasPrefix(f.Name, "ack"):
		case slices.Contains(prose, f.Name) || f.Name == "script" || strings.HasSuffix(f.Name, "_states"):
		case f.Kind == String || numeric && identifies(f.Name):
			labels = append(labels, f)
		case numeric || f.Kind == Bool || f.Kind == Counters:
			numbers = append(numbers, f)
		}
	}
	return labels, numbers
}

// AddAs is Add with a shape.
func (m *Metrics) AddAs(script string, r *Record, shape Shape) error {
	labels, numbers := shape.split(r)
	labels = append(labels, Text("script", script))
	set, err := m.Labels(labels)
	if err != nil {
		return err
	}
	if r.Type == Unchecked {
		m.doubts++
	}
	if r.Type == Unchecked && !shape.Excused && len(m.reasons) < maxReasons {
		m.reasons = append(m.reasons, reason(r))
	}
	prefix := "ibtally_" + strings.ReplaceAll(r.Type, "-", "_")
	if r.Type == Summary {
		prefix = "ibtally_run" // to Prometheus, a summary is a type of metric
	}
	// What is acknowledged has names of its own, so that no alert fires.
	if shape.Excused && r.Type == Unchecked {
		prefix = "ibtally_acknowledged_unchecked"
	} else if shape.Excused {
		prefix = "ibtally_acknowledged"
	}
	if r.Type == Finding || r.Type == Unchecked {
		f, _ := m.family(prefix, "Number of "+r.Type+" records with these labels.") // the name is valid
		if repeated := f.count(set); repeated {
			return nil
		}
	} else if len(numbers) == 0 {
		numbers = []Field{Integer("info", 1)}
	}
	for _, f := range numbers {
		name, help := prefix+"_"+f.Name, "The "+f.Name+" field of "+r.Type+" records."
		if f.Kind != Counters {
			err = m.Set(name, help, set, f.Float())
		} else {
			err = m.addCounters(name, help, labels, f.Items)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *Metrics) addCounters(name, help string, labels, counters []Field) error {
	for _, c := range counters {
		set, err := m.Labels(append(slices.DeleteFunc(slices.Clone(labels), func(f Field) bool { return f.Name == "counter" }), Text("counter", c.Name)))
		if err == nil && (c.Doubt || c.Kind == Null) {
			err = m.Set(name+"_unknown", "1 for a counter whose value is in doubt, as when it is saturated or was reset.", set, 1)
		} else if err == nil {
			err = m.Set(name, help, set, c.Float())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
