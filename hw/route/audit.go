package route

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/hw/fabric"
)

// Audit is the verdict on the routes among all adapters.
type Audit struct {
	Switches, Adapters int
	// LeftOut has the adapters' ports that have a link, and are not Active or have no LID.
	LeftOut []*fabric.Port
	Faults  []Fault
	// Gaps are the pairs of switches with no route between their adapters, where up-down routing gives none.
	Gaps []Gap
	// CreditLoops has one loop of each tangle. With Undecided, they are loops only if routing uses a single lane.
	CreditLoops []CreditLoop
	// Undecided says why the lanes are not known, where the verdict depends on them.
	Undecided error
	// ByLanes means that only the virtual lanes keep the routes from a credit loop.
	ByLanes bool
	Uplinks []Uplinks
}

// Gap is a pair of switches, of which one has no route to the other's adapters.
type Gap struct {
	From, To *fabric.Node
	// OfLeaves is false if one is a spine or a core with a few hosts, which up-down routing is expected to leave out.
	OfLeaves bool
}

// Uplinks says how many adapters' LIDs are routed over each uplink of a switch.
type Uplinks struct {
	Switch *fabric.Node
	Ports  []*fabric.Port
	Routes []int // beside Ports
}

// auditor is one call of Audit.
type auditor struct {
	*faultSearch
	passed []int32 // the round in which each switch was last passed by followAll
}

// Audit checks the whole subnet's tables. Its work grows with the LIDs times the switches, and not with the pairs of
// adapters. After a failure it still has the faults that are certain, unless the tables kept changing.
func (r *Routes) Audit(ctx context.Context, progress func(status string)) (audit *Audit, failure, err error) {
	if !r.HasTables() {
		return nil, errors.New("the source has no forwarding tables: take the snapshot with --routes"), nil
	}
	g := r.switches()
	defer r.showProgress(progress)()
	_, unread, err := r.Tables(ctx, g.nodes, true)
	if err != nil || errors.Is(unread, ErrChanging) {
		return nil, unread, err
	}

	progress("following the routes")
	linked := r.linkedAdapters()
	serving := inService(linked)
	a := &auditor{faultSearch: &faultSearch{tracker: r.newTracker()}, passed: make([]int32, len(g.nodes))}
	a.groups, a.endings = a.groupByLeaf(serving), make([]ending, len(g.nodes))
	if failure, err = r.answer(ctx, a.survey); err != nil || errors.Is(failure, ErrChanging) {
		return nil, failure, err
	}
	if failure == nil {
		failure = unread
	}

	audit = &Audit{Switches: len(g.nodes), Adapters: len(serving), LeftOut: without(linked, serving)}
	if a.anyFails {
		audit.Faults, audit.Gaps = a.gather(), a.gaps()
	}
	waits, loads := a.followAll()
	audit.Uplinks = a.uplinks(loads)

	progress("looking for credit loops")
	return audit, failure, a.judgeCredits(ctx, waits, audit, progress)
}

// showProgress tells of the blocks that are read, until stop is called.
func (r *Routes) showProgress(progress func(string)) (stop func()) {
	const blocksAtOnce = 500
	count := 0
	r.onBlock = func() {
		if count%blocksAtOnce == 0 {
			progress(fmt.Sprintf("reading the tables of %d switches twice: %d blocks so far", len(r.switches().nodes), count))
		}
		count++
	}
	return func() { r.onBlock = nil }
}

func (r *Routes) linkedAdapters() []*fabric.Port { return slices.Concat(r.switches().hosts...) }

func without(all, some []*fabric.Port) []*fabric.Port {
	isListed := map[*fabric.Port]bool{}
	for _, p := range some {
		isListed[p] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(p *fabric.Port) bool { return isListed[p] })
}

// gaps lists what gather passes over, with each pair of switches once.
func (a *auditor) gaps() (gaps []Gap) {
	listed := map[[2]int]bool{}
	a.eachRoute(func(from, goal int, _ destination, end ending) {
		pair := [2]int{min(from, goal), max(from, goal)}
		if !end.hasNoEntry || listed[pair] || a.expectsRoute(from, goal) {
			return
		}
		listed[pair] = true
		first, second := a.groups[from].leaf, a.groups[goal].leaf
		gaps = append(gaps, Gap{a.nodes[first], a.nodes[second], a.isLeaf(first) && a.isLeaf(second)})
	})
	return gaps
}

// eachFlow visits the routes that arrive, with one sender standing for all those on its switch.
func (a *auditor) eachFlow(visit func(flow)) {
	a.eachRoute(func(from, goal int, to destination, end ending) {
		if end.outcome == Arrives && end.at == a.groups[goal].leaf && from != goal {
			visit(flow{a.groups[from].ports[0], to.lid})
		}
	})
}

// followAll gives which port waits for which, as if there were one lane, and how many LIDs leave by each port.
func (a *auditor) followAll() (waits *dependencies, loads []int) {
	waits, loads = newDependencies(), make([]int, a.Fabric.PortCount())
	a.eachFlow(func(f flow) {
		var last *fabric.Port
		for here := f.from.Peer.Node; here.Type == fabric.Switch; here = last.Peer.Node {
			exit := a.exitPort(here, f.to)
			if last != nil && exit.Peer.Node.Type == fabric.Switch {
				waits.add(Channel{Port: last}, Channel{Port: exit}, f)
			}
			// Routes to one LID merge, so the rest of this one has been seen.
			if a.passed[a.number[here]] == a.round {
				return
			}
			a.passed[a.number[here]] = a.round
			loads[exit.Index]++
			last = exit
		}
	})
	return waits, loads
}

func (a *auditor) uplinks(loads []int) (all []Uplinks) {
	for n, exits := range a.exits {
		own := Uplinks{Switch: a.nodes[n]}
		for i, exit := range exits {
			if a.slope(int32(n), a.next[n][i]) == up {
				own.Ports, own.Routes = append(own.Ports, exit), append(own.Routes, loads[exit.Index])
			}
		}
		if len(own.Ports) > 0 {
			all = append(all, own)
		}
	}
	return all
}
