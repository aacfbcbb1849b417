package record

import (
	"fmt"
	"hash/maphash"
	"slices"
)

// Include makes the series of another set count as these. That set must not change any more, so rounds can share it.
func (m *Metrics) Include(part *Metrics) { m.parts = append(m.parts, part) }

// holders gives the set itself and its parts, if they have a metric.
func (m *Metrics) holders(name string) []*Metrics {
	return slices.DeleteFunc(slices.Concat([]*Metrics{m}, m.parts), func(one *Metrics) bool { return one.families[name] == nil })
}

// eachSeries yields the labels of a metric's series as text, which is valid until the next.
func (m *Metrics) eachSeries(name string, visit func(labels []byte, value float64)) {
	var text []byte
	for _, holder := range m.holders(name) {
		for labels, value := range holder.families[name].all() {
			text = holder.appendText(text[:0], labels)
			visit(text, value)
		}
	}
}

// CheckParts refuses a series that is in more than one part. Set has seen to those within each.
func (m *Metrics) CheckParts() (err error) {
	var hashes []uint64
	for _, name := range m.Names() {
		if len(m.holders(name)) < 2 {
			continue
		}
		hashes = hashes[:0]
		m.eachSeries(name, func(labels []byte, _ float64) { hashes = append(hashes, maphash.Bytes(hashSeed, labels)) })
		if slices.Sort(hashes); len(slices.Compact(hashes)) == len(hashes) {
			continue
		}
		seen := map[string]bool{}
		m.eachSeries(name, func(labels []byte, _ float64) {
			if seen[string(labels)] {
				err = emittedTwice(name + string(labels))
			}
			seen[string(labels)] = true
		})
	}
	return err
}

func emittedTwice(series string) error {
	return fmt.Errorf("the series %s is emitted twice: add a text field or label that tells the two apart", series)
}
