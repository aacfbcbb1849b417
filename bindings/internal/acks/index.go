package acks

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
)

// index finds the few acknowledgements that can be about a record, however many there are.
type index struct {
	byPlace   map[string][]*ack // by what placeKeys gives
	faults    map[kindAt][]grant
	unchecked map[kindAt][]grant
}

type kindAt struct{ kind, end string }

// grant is an acknowledgement, and the fault in its list that a record is compared with, if it has a list.
type grant struct {
	*ack
	listed *sighting
}

func newIndex(acks []*ack) *index {
	x := &index{byPlace: map[string][]*ack{}, faults: map[kindAt][]grant{}, unchecked: map[kindAt][]grant{}}
	for _, a := range acks {
		if a.listsFaults() {
			enter(x.faults, a, a.Faults)
			enter(x.unchecked, a, a.Unchecked)
			continue
		}
		for _, key := range slices.Concat(a.Ends, []string{addressKey(a.address)}) {
			x.byPlace[key] = append(x.byPlace[key], a)
		}
	}
	return x
}

func enter(grants map[kindAt][]grant, a *ack, list []sighting) {
	for i, listed := range list {
		for _, e := range listed.ends() {
			at := kindAt{listed.Kind, e.key}
			grants[at] = append(grants[at], grant{a, &list[i]})
		}
	}
}

// stem is what all the ways to write a node's or a host's name have in common.
func stem(name string) string {
	word, _, _ := strings.Cut(strings.TrimSpace(name), " ")
	return strings.ToLower(withoutDomain(word))
}

func addressKey(address fabric.Address) string {
	key := stem(address.Name)
	if address.Kind == fabric.ByGUID {
		key = fmt.Sprintf("0x%016x", address.GUID)
	}
	if address.Port < 0 {
		return key
	}
	return withPort(key, &address.Port)
}

// placeKeys gives the key of each address that may name a record's subject, or the far end of its cable.
func placeKeys(s subject) (keys []string) {
	add := func(key string) {
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	for prefix, port := range map[string]*int{"": s.Port, "peer_": s.PeerPort} {
		get := func(name string) string { return s.record.Get(prefix + name).String() }
		node := fabric.Node{Type: fabric.CA}
		node.Describe(get("node"))
		names := []string{get("node_guid"), get("port_guid"), get("adapter_guid"), get("name"), get("host"), node.Name, node.ShortName()}
		for _, name := range names {
			if name != "" {
				add(stem(name))
				add(withPort(stem(name), port))
			}
		}
	}
	return keys
}

// atPlace gives the acknowledgements of a record's place that list no faults.
func (x *index) atPlace(s subject) (found []*ack) {
	if len(x.byPlace) == 0 {
		return nil
	}
	for _, key := range placeKeys(s) {
		for _, a := range x.byPlace[key] {
			if !slices.Contains(found, a) && a.isAt(s) {
				found = append(found, a)
			}
		}
	}
	slices.SortFunc(found, func(a, b *ack) int { return a.line - b.line })
	return found
}

func listedAt(grants map[kindAt][]grant, kind string, s subject) (found []grant) {
	for _, e := range s.ends() {
		found = append(found, grants[kindAt{kind, e.key}]...)
	}
	return found
}

// grants gives all that were given for a finding, whether or not they still cover it. Windows of maintenance come first.
func (x *index) grants(s subject) []grant {
	var windows, others []grant
	for _, a := range x.atPlace(s) {
		switch {
		case !a.admits(s.Kind):
		case a.From.IsZero():
			others = append(others, grant{ack: a})
		default:
			windows = append(windows, grant{ack: a})
		}
	}
	for _, g := range listedAt(x.faults, s.Kind, s) {
		if s.Key == "" || g.listed.part() == s.part() {
			others = append(others, g)
		}
	}
	return append(windows, others...)
}

// ending is why an acknowledgement no longer covers a finding.
type ending struct{ reason, why string }

// endingFor is nil while the acknowledgement has not ended for a finding.
func (g grant) endingFor(s subject, now time.Time) *ending {
	growth := g.growthTo(s)
	if g.listed != nil {
		growth = g.listed.growthTo(s.sighting)
	}
	switch {
	case !g.TakenBack.IsZero():
		return &ending{"taken-back", "it was taken back"}
	case g.hasEnded(now):
		return &ending{"expired", "its time was up"}
	case g.listed != nil && !g.listed.hasPartsOf(s.sighting):
		return &ending{"replaced", "the fault is now in another cable, module or adapter"}
	case growth != "":
		return &ending{"outgrown", "the fault has outgrown it: " + growth}
	case g.From.IsZero() && s.isAfter("outgrown", g.Time):
		return &ending{"outgrown", "the fault outgrew it at " + s.localTime("outgrown")}
	}
	return nil
}

func (x *index) covering(s subject, now time.Time) *ack {
	for _, g := range x.grants(s) {
		if g.isInForce(now) && g.endingFor(s, now) == nil {
			return g.ack
		}
	}
	return nil
}

// lastEnded gives, for a finding that nothing covers, the acknowledgement that would have lasted longest.
func (x *index) lastEnded(s subject, now time.Time) (last *ack, why *ending) {
	if x.covering(s, now) != nil {
		return nil, nil
	}
	for _, g := range x.grants(s) {
		if ended := g.endingFor(s, now); ended != nil && (last == nil || g.end().After(last.end())) {
			last, why = g.ack, ended
		}
	}
	return last, why
}

// coveringUnchecked gives the acknowledgement of one place of an unchecked record.
func (x *index) coveringUnchecked(s subject, explainedBy string, now time.Time) *ack {
	for _, a := range x.atPlace(s) {
		if a.isInForce(now) && (a.admits(s.Kind) || a.Kind != "" && a.Kind == explainedBy) {
			return a
		}
	}
	for _, g := range listedAt(x.unchecked, s.Kind, s) {
		if g.isInForce(now) && g.listed.hasPartsOf(s.sighting) && !differ(g.listed.Counter, s.Counter) {
			return g.ack
		}
	}
	for _, g := range listedAt(x.faults, explainedBy, s) {
		if g.isInForce(now) && g.listed.hasPartsOf(s.sighting) {
			return g.ack
		}
	}
	return nil
}
