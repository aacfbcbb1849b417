package record

import "slices"

// withCommon adds the common labels, and leaves the caller's list as it is if there are any.
func (m *Metrics) withCommon(labels []Field) []Field {
	for _, common := range m.Common {
		if !slices.ContainsFunc(labels, func(own Field) bool { return own.Name == common.Name }) {
			labels = append(slices.Clip(labels), common)
		}
	}
	return labels
}

// Reset forgets every series, and keeps the common labels.
func (m *Metrics) Reset() { *m = Metrics{Common: m.Common} }
