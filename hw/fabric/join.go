package fabric

import (
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/mad"
)

// maxCopies bounds how many switches with one GUID are explored, since each could be a loop seen again.
const maxCopies = 8

// eachLoose visits, in a fixed order, the ports that lead on but have no peer yet.
func (d *discovery) eachLoose(visit func(*Port, *sighting)) {
	for _, n := range d.Nodes {
		for _, p := range n.Ports {
			if p != nil && p.Peer == nil && d.seen[p.Index] != nil {
				visit(p, d.seen[p.Index])
			}
		}
	}
}

// linkFields are those of PortInfo on which the two ends of a cable between switches agree.
var linkFields = []*attr.Field{widthFields[Active], baseFields[Active], extFields[Active], portState,
	attr.PortInfo.Field("NeighborMTU"), attr.PortInfo.Field("OperVLs"), attr.PortInfo.Field("HoqLife"), attr.PortInfo.Field("VLStallCount")}

func alike(a, b *Port) bool {
	return !slices.ContainsFunc(linkFields, func(f *attr.Field) bool { return f.Get(a.Info[:]) != f.Get(b.Info[:]) })
}

// testClaims decides which cables need probing from their second end too. A claim on a port could come from another
// switch with the same GUID, so it is taken on trust only between two ports that also lead to switches, where both
// ends describe the same link, and while no claim on that switch has proved false. It reports whether it sent queries.
func (d *discovery) testClaims() (more bool) {
	for _, n := range d.Nodes {
		if n.Type != Switch {
			continue
		}
		doubted := n.Duplicate || slices.ContainsFunc(n.Ports, func(p *Port) bool {
			back, claim := d.seen[p.Index], d.claims[p.Index]
			return claim != nil && (p.Peer != nil && p.Peer != claim || back != nil && back.err == nil && !back.saw(claim))
		})
		toSwitch := func(number int) bool {
			if number < 1 || number >= len(n.Ports) {
				return false
			}
			p := n.Ports[number]
			return d.claims[p.Index] != nil || p.Peer != nil && p.Peer.Node.Type == Switch
		}
		for number, p := range n.Ports {
			claim := d.claims[p.Index]
			if claim != nil && d.seen[p.Index] == nil && d.leadsOn(p) && p.Peer == nil && (doubted || !toSwitch(number-1) || !toSwitch(number+1) || !alike(p, claim)) {
				d.probe(p)
				more = true
			}
		}
	}
	return more
}

func (s *sighting) saw(p *Port) bool {
	return nodeGUID.Get(s.info[:]) == p.Node.GUID && nodeArrival.Get(s.info[:]) == uint64(p.Number)
}

// joinSightings cables up the ports that saw a known switch, where that switch saw them too.
// Where it saw something else, even on a second look, there are two switches with one GUID.
// It reports whether it sent more queries.
func (d *discovery) joinSightings() (more bool) {
	split := map[uint64]bool{}
	d.eachLoose(func(p *Port, s *sighting) {
		if !s.probed || s.err != nil {
			return
		}
		info := s.info[:]
		guid := nodeGUID.Get(info)
		if split[guid] {
			return // its new copy has not been read yet
		} else if far := d.farEnd(p, info); far != nil {
			Connect(p, far)
			return
		}
		switch {
		case !s.rechecked:
			// A link may simply have come up, or moved, since its other end was read.
			s.rechecked, more = true, true
			d.probe(p)
			for _, n := range d.WithGUID(guid) {
				if n.Type == Switch && sameShape(n, info) {
					d.recheck(n.Ports[nodeArrival.Get(info)])
				}
			}
		case len(d.WithGUID(guid)) >= maxCopies:
			s.err = fmt.Errorf("more than %d switches have the GUID 0x%016x", maxCopies, guid)
		default:
			split[guid], more = true, true
			d.arrive(p, info)
		}
	})
	return more
}

func (d *discovery) recheck(p *Port) {
	if d.claims[p.Index] = nil; p.Peer == nil {
		d.readPort(p, nil)
	} else if d.leadsOn(p) {
		d.probe(p)
	}
}

// farEnd finds the known port that p saw, if nothing speaks against it.
func (d *discovery) farEnd(p *Port, info []byte) (unopposed *Port) {
	for _, n := range d.WithGUID(nodeGUID.Get(info)) {
		if !sameShape(n, info) {
			continue
		}
		far := n.Ports[nodeArrival.Get(info)]
		if far == nil || far.Number == 0 || far == p {
			continue
		}
		back := d.seen[far.Index]
		if back != nil && back.probed && back.err == nil {
			if back.saw(p) && (far.Peer == nil || far.Peer.Key() != p.Key() && !p.Node.Duplicate) {
				return far
			}
		} else if far.Peer == nil && (!far.Known || far.LinkUp()) {
			unopposed = far
		}
	}
	return unopposed
}

// shortenRoutes probes the ports that were too far, if the cables found since give a shorter way to them.
func (d *discovery) shortenRoutes() (more bool) {
	tooFar := false
	d.eachLoose(func(_ *Port, s *sighting) { tooFar = tooFar || !s.probed })
	if !tooFar || d.radius >= 0 {
		return false
	}
	d.RouteFrom(d.start)
	d.eachLoose(func(p *Port, s *sighting) {
		if !s.probed && p.Agent().Routed && len(p.Agent().Route) < mad.MaxHops {
			d.probe(p)
			more = true
		}
	})
	return more
}

func (d *discovery) listProblems() {
	d.eachLoose(func(p *Port, s *sighting) {
		problem := Problem{"unreachable", p.Node, p, fmt.Sprintf("the link is up, but the node beyond it cannot be read: %v", s.err)}
		if !s.probed {
			problem.Kind, problem.Message = "too-far", fmt.Sprintf("what lies beyond is more than %d hops away: run from a nearer host", mad.MaxHops)
		}
		d.Problems = append(d.Problems, problem)
	})
	for _, n := range d.Nodes {
		if err := d.failed[n]; err != nil {
			n.Incomplete = true
			d.Problems = append(d.Problems, Problem{"incomplete", n, nil, fmt.Sprintf("it was found, but a later query failed (%v), so links may be missing", err)})
		}
		d.noteDuplicate(n)
	}
}
