package route

import (
	"context"
	"errors"
	"slices"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// Fault is the routes that end in the same way at one switch. Not every sender need fail to reach every receiver.
type Fault struct {
	Switch *fabric.Node // for a loop, one of the switches in it
	Traffic

	// One of the routes.
	From, To *fabric.Port
	Path     Path
}

// cause is what the routes of one fault share.
type cause struct {
	at      int32
	outcome Outcome // "" if something on the way is not known
}

// ending is where a LID ends up from some switch.
type ending struct {
	cause
	hasNoEntry bool // the last switch does not forward the LID at all
}

// Faults gives the routes among some adapters' ports that do not arrive. It reads no block that Links does not, and
// its work also grows with the ports times the switches. After a failure, it still has the faults that are certain.
func (r *Routes) Faults(ctx context.Context, ports []*fabric.Port) (faults []Fault, failure, err error) {
	if !r.HasTables() {
		return nil, nil, nil
	}
	s := &faultSearch{tracker: r.newTracker()}
	s.groups = s.groupByLeaf(inService(ports))
	s.endings = make([]ending, len(s.nodes))

	failure, err = r.answer(ctx, s.survey)
	if err != nil || errors.Is(failure, ErrChanging) || !s.anyFails {
		return nil, failure, err
	}
	return s.gather(), failure, nil
}

// inService lists, each once, the adapters' ports that the subnet manager should have made routes for.
func inService(ports []*fabric.Port) (serving []*fabric.Port) {
	listed := map[*fabric.Port]bool{}
	for _, p := range ports {
		isHost := p.Node.Type != fabric.Switch && !p.Node.IsAggregator()
		isActive := p.Known && p.State() == fabric.StateActive && p.Peer != nil && !isInactive(p.Peer)
		if isHost && isActive && mad.ValidLID(p.LID()) && !listed[p] {
			listed[p] = true
			serving = append(serving, p)
		}
	}
	return serving
}

// faultSearch is one call of Faults.
type faultSearch struct {
	*tracker
	groups  []*group
	endings []ending // of the LID of this round, for the switches that have been seen in it
	trail   []int32

	anyFails bool
	arrives  [][]bool // by the places of two groups: some route from the first to the second arrives
}

// eachRoute visits the route from each group to each LID that it sends to. The groups are given by their places.
func (s *faultSearch) eachRoute(visit func(from, goal int, to destination, end ending)) {
	for goal, receivers := range s.groups {
		for _, p := range receivers.ports {
			host := hostOf(p)
			for _, lid := range lidsOf(p) {
				s.round++
				for from, senders := range s.groups {
					isOwnHost := senders.only != "" && senders.only == host
					if senders.talksTo(receivers) && !isOwnHost {
						visit(from, goal, destination{lid, p}, s.endFrom(senders.leaf, lid))
					}
				}
			}
		}
	}
}

// survey asks for the blocks, and notes between which switches the tables do work.
func (s *faultSearch) survey() {
	s.anyFails = false
	s.arrives = make([][]bool, len(s.groups))
	for i := range s.arrives {
		s.arrives[i] = make([]bool, len(s.groups))
	}
	s.eachRoute(func(from, goal int, _ destination, end ending) {
		switch {
		case end.outcome == DeadEnd, end.outcome == Loop:
			s.anyFails = true
		case end.outcome == Arrives && end.at == s.groups[goal].leaf: // the planes of an adapter share its LID
			s.arrives[from][goal] = true
		}
	})
}

// endFrom follows this round's LID from a switch, as far as one whose ending is known.
func (s *faultSearch) endFrom(here int32, lid uint16) ending {
	var end ending
	s.trail = s.trail[:0]
	for here >= 0 && s.seen[here] != s.round {
		s.seen[here] = s.round
		s.trail = append(s.trail, here)
		here, end = s.step(here, lid)
	}

	if start := slices.Index(s.trail, here); start >= 0 {
		// Wherever a route enters a loop, it has the same cause.
		end = ending{cause: cause{slices.Min(s.trail[start:]), Loop}}
	} else if here >= 0 {
		end = s.endings[here]
	}
	for _, passed := range s.trail {
		s.endings[passed] = end
	}
	return end
}

// step gives the switch that a LID goes to next, or else -1 and how its route ends here.
func (s *faultSearch) step(here int32, lid uint16) (next int32, end ending) {
	node := s.nodes[here]
	number, known := s.exit(node, lid)
	if !known {
		return -1, ending{}
	}
	deadEnd := cause{here, DeadEnd}
	if number == 0 || int(number) > node.NumPorts() {
		return -1, ending{cause: deadEnd, hasNoEntry: number == NoRoute}
	}

	switch exit := node.Ports[number]; {
	case s.leadsOutOfSight(exit):
		s.trouble = unseenError{exit}
		return -1, ending{}
	case exit.Peer == nil || isInactive(exit):
		return -1, ending{cause: deadEnd}
	case exit.Peer.Node.Type == fabric.Switch:
		return s.number[exit.Peer.Node], ending{}
	case owns(exit.Peer, lid):
		return -1, ending{cause: cause{here, Arrives}}
	}
	return -1, ending{cause: deadEnd}
}

// gathering is a fault whose routes are still being found.
type gathering struct {
	Fault
	sends []bool // by the place of a group
}

// gather groups the routes that fail by their causes.
func (s *faultSearch) gather() (faults []Fault) {
	var found []*gathering
	byCause := map[cause]*gathering{}
	s.eachRoute(func(from, goal int, to destination, end ending) {
		if end.outcome != DeadEnd && end.outcome != Loop {
			return
		}
		if end.hasNoEntry && !s.expectsRoute(from, goal) {
			return
		}
		g := byCause[end.cause]
		if g == nil {
			g = s.begin(end.cause, s.groups[from], to)
			byCause[end.cause] = g
			found = append(found, g)
		}
		g.sends[from] = true
		if last := len(g.Receivers) - 1; last < 0 || g.Receivers[last] != to.port {
			g.Receivers = append(g.Receivers, to.port)
		}
	})

	for _, g := range found {
		for i, senders := range s.groups {
			if g.sends[i] {
				g.Senders = append(g.Senders, sendersTo(g.Receivers, senders)...)
			}
		}
		faults = append(faults, g.Fault)
	}
	return faults
}

// expectsRoute reports whether the switches of two groups should have routes to each other. Routing goes by switch,
// so one route that arrives shows that, whatever the fabric's shape.
func (s *faultSearch) expectsRoute(from, goal int) bool {
	return s.arrives[from][goal] || s.arrives[goal][from] || s.joins(s.groups[from].leaf, s.groups[goal].leaf)
}

func (s *faultSearch) begin(why cause, senders *group, to destination) *gathering {
	from := sendersTo([]*fabric.Port{to.port}, senders)[0]
	fault := Fault{Switch: s.nodes[why.at], From: from, To: to.port, Path: s.follow(from, to.lid)}
	return &gathering{fault, make([]bool, len(s.groups))}
}

// sendersTo lists those of a group's ports that have another host among some receivers.
func sendersTo(receivers []*fabric.Port, senders *group) []*fabric.Port {
	first := receivers[0]
	if slices.ContainsFunc(receivers, func(p *fabric.Port) bool { return !isSameHost(p, first) }) {
		return senders.ports
	}
	return slices.DeleteFunc(slices.Clone(senders.ports), func(p *fabric.Port) bool { return isSameHost(p, first) })
}

func isSameHost(a, b *fabric.Port) bool { return a == b || hostOf(a) != "" && hostOf(a) == hostOf(b) }
