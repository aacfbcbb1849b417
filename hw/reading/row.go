package reading

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
)

// Row is one set of an owner that is not a port: a sample, or the reason why there is none.
type Row struct {
	Owner Owner
	Set   string
	// Part tells apart several rows of one owner and set, such as its fans. It is "" for an only row.
	Part   string
	Sample counter.Sample
	Err    error
}

type rowKey struct {
	owner     OwnerKey
	set, part string
}

func (r *Row) key() rowKey { return rowKey{r.Owner.Key(), r.Set, r.Part} }

func keyedRows(rows []Row) map[rowKey]int {
	places := make(map[rowKey]int, len(rows))
	for i := range rows {
		places[rows[i].key()] = i
	}
	return places
}

// NewHostSweep makes a sweep in which some hosts' links have no rows yet.
func NewHostSweep(links []*HostLink, sets []*Set) *Sweep { return &Sweep{Links: links, rowSets: sets} }

// AddRow adds what a collector has read. The part is "" for an owner's only row of the set.
func (s *Sweep) AddRow(owner Owner, part string, values *Values, read time.Time) {
	s.Rows = append(s.Rows, Row{Owner: owner, Set: values.set.Name, Part: part, Sample: values.sample(read)})
}

// LoseRow adds a row that is there, and could not be read.
func (s *Sweep) LoseRow(owner Owner, set *Set, part string, why error) {
	s.Rows = append(s.Rows, Row{Owner: owner, Set: set.Name, Part: part, Err: why})
}

// RowsOf gives the places of an owner's rows. It may come from another topology or file.
func (s *Sweep) RowsOf(owner Owner) []int {
	if s.byOwner == nil {
		s.byOwner = map[OwnerKey][]int{}
		for i := range s.Rows {
			key := s.Rows[i].Owner.Key()
			s.byOwner[key] = append(s.byOwner[key], i)
		}
	}
	return s.byOwner[owner.Key()]
}

// HasRowTwice reports whether two rows have the same owner, set and part.
func (s *Sweep) HasRowTwice() bool { return len(keyedRows(s.Rows)) < len(s.Rows) }

// AskedOfRows reports whether a field is in one of the sets of rows that were asked for.
func (s *Sweep) AskedOfRows(name string) bool {
	declares := func(set *Set) bool { return set.Has(name) }
	// A driver may have counters that no set declares.
	holds := func(r Row) bool { return r.Err == nil && r.Sample.Layout.Index(name) >= 0 }
	return slices.ContainsFunc(s.rowSets, declares) || slices.ContainsFunc(s.Rows, holds)
}

// coveredSets names the sets in which a missing row means something: those that were asked for, or that a file holds.
func (s *Sweep) coveredSets() map[string]bool {
	covered := map[string]bool{}
	for _, set := range s.rowSets {
		covered[set.Name] = true
	}
	for i := range s.Rows {
		covered[s.Rows[i].Set] = true
	}
	for _, set := range Statements {
		delete(covered, set.Name)
	}
	return covered
}

// replayRows gives the rows of some sets that a sweep of some ports would have. They may come from another topology.
func (s *Sweep) replayRows(ports []*fabric.Port, list *SetList) (rows []Row) {
	for _, owner := range OwnersAround(ports) {
		for _, i := range s.RowsOf(owner) {
			if row := s.Rows[i]; list.hasNamed(row.Set) {
				row.Owner = owner
				rows = append(rows, row)
			}
		}
	}
	return rows
}

// linksOf gives the sweep's own links for those of some owners that it has.
func (s *Sweep) linksOf(owners []Owner) (links []*HostLink) {
	own := keyedLinks(s.Links)
	for _, owner := range owners {
		if link := own[owner.Key()]; link != nil {
			links = append(links, link)
		}
	}
	return links
}

func keyedLinks(links []*HostLink) map[OwnerKey]*HostLink {
	keyed := make(map[OwnerKey]*HostLink, len(links))
	for _, link := range links {
		keyed[Owner{Link: link}.Key()] = link
	}
	return keyed
}

// The reasons why a row that was read twice has no delta.
var (
	errRestarted = WithKind("reset", errors.New("the host has restarted, so what rose before that is not known"))
	errNotLater  = WithKind("clock", errors.New("its second reading is not later than its first, so what rose is not known"))
)

// rowsSince gives the deltas of the sets that both sweeps cover. Rows that only the earlier one has come last.
func (s *Sweep) rowsSince(before *Sweep) (deltas []Row) {
	coveredNow, coveredThen := s.coveredSets(), before.coveredSets()
	now, then := keyedRows(s.Rows), keyedRows(before.Rows)
	for _, row := range s.Rows {
		if j, isPaired := then[row.key()]; isPaired {
			row.Sample, row.Err = row.since(&before.Rows[j])
			deltas = append(deltas, row)
		} else if coveredThen[row.Set] {
			deltas = append(deltas, row.unpaired())
		}
	}

	links := keyedLinks(s.Links)
	for _, row := range before.Rows {
		if _, isPaired := now[row.key()]; isPaired || !coveredNow[row.Set] {
			continue
		}
		row.Owner.Link = cmp.Or(links[row.Owner.Key()], row.Owner.Link)
		deltas = append(deltas, row.unpaired())
	}
	return deltas
}

func (r *Row) unpaired() Row {
	return Row{Owner: r.Owner, Set: r.Set, Part: r.Part, Err: cmp.Or(r.Err, errUnpaired)}
}

// since fails for one row alone where the times are out of order, since each host has its own clock.
func (r *Row) since(then *Row) (delta counter.Sample, err error) {
	if err := cmp.Or(r.Err, then.Err); err != nil {
		return delta, err
	}
	if r.Owner.Link != nil && r.Owner.Link.BootID != then.Owner.Link.BootID {
		return delta, errRestarted
	}
	isCounter := func(f counter.Field) bool { return !f.Setting }
	if !slices.ContainsFunc(r.Sample.Layout.Fields, isCounter) {
		delta = r.Sample
		delta.Kind = counter.Delta
		return delta, nil
	}
	if delta, err = r.Sample.Since(&then.Sample, make([]uint64, len(r.Sample.Values))); err != nil {
		return counter.Sample{}, errNotLater
	}
	return delta, nil
}

// sharedRowSets lists the sets of rows that both sweeps asked for. A stored sweep has asked for all.
func sharedRowSets(a, b *Sweep) []*Set {
	switch {
	case a.IsStored():
		return b.rowSets
	case b.IsStored():
		return a.rowSets
	}
	return slices.DeleteFunc(slices.Clone(a.rowSets), func(set *Set) bool { return !slices.Contains(b.rowSets, set) })
}

// mergeRows gives the links and rows of both sweeps. A row that both have read keeps its later sample.
func mergeRows(a, b *Sweep) ([]*HostLink, []Row) {
	links := mergeLinks(a, b)
	current := keyedLinks(links)
	var rows []Row
	places := map[rowKey]int{}
	for _, row := range slices.Concat(a.Rows, b.Rows) {
		if own := row.Owner.Link; own != nil {
			row.Owner.Link = current[row.Owner.Key()]
			if row.Owner.Link == nil || row.Owner.Link.BootID != own.BootID {
				continue
			}
		}
		i, isListed := places[row.key()]
		switch {
		case !isListed:
			places[row.key()] = len(rows)
			rows = append(rows, row)
		case row.Err == nil && (rows[i].Err != nil || row.Sample.Time.After(rows[i].Sample.Time)):
			rows[i].Sample, rows[i].Err = row.Sample, nil
		}
	}
	return links, rows
}

// mergeLinks gives each link as the later reading of its host has it. The links of a host's earlier boot are left out.
func mergeLinks(a, b *Sweep) (links []*HostLink) {
	readByA, readByB := a.hostTimes(), b.hostTimes()
	boots := map[string]string{}
	latest := keyedLinks(slices.Concat(a.Links, b.Links))
	for _, link := range slices.Concat(a.Links, b.Links) {
		boots[link.Host] = link.BootID
	}
	for _, link := range a.Links {
		if readByA[link.Host].After(readByB[link.Host]) {
			boots[link.Host] = link.BootID
			latest[Owner{Link: link}.Key()] = link
		}
	}

	for _, link := range slices.Concat(a.Links, b.Links) {
		key := Owner{Link: link}.Key()
		if chosen := latest[key]; chosen != nil && chosen.BootID == boots[link.Host] {
			links = append(links, chosen)
		}
		delete(latest, key)
	}
	return links
}

// hostTimes gives when each host was last read.
func (s *Sweep) hostTimes() map[string]time.Time {
	times := map[string]time.Time{}
	for i := range s.Rows {
		row := &s.Rows[i]
		if link := row.Owner.Link; link != nil && row.Sample.Time.After(times[link.Host]) {
			times[link.Host] = row.Sample.Time
		}
	}
	return times
}
