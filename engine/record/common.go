package record

import "slices"

// Labels registers a set of labels, together with the common ones.
func (m *Metrics) Labels(labels []Field) (LabelSet, error) {
	for _, common := range m.Common {
		if !slices.ContainsFunc(labels, func(own Field) bool { return own.Name == common.Name }) {
			labels = append(slices.Clip(labels), common)
		}
	}
	return m.labelTable.Labels(labels)
}

// Reset forgets every series, and keeps the common labels.
func (m *Metrics) Reset() { *m = Metrics{Common: m.Common} }
