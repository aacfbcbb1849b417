package fabric

import (
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/hw/mad"
)

// A multi-plane adapter spreads one logical port over several cables, each to a switch chip of its own. Discovery sees
// them as ports of one node that have the same port GUID and the same LID.

// IsPlaneWith reports whether two ports are planes of one logical port. A plane that is down may have no LID.
func (p *Port) IsPlaneWith(other *Port) bool {
	if other == nil || other == p || other.Node != p.Node || p.Node.Type == Switch {
		return false
	}
	lidsAgree := p.LID() == other.LID() || !mad.ValidLID(p.LID()) || !mad.ValidLID(other.LID())
	return p.GUID == other.GUID && p.GUID != 0 && lidsAgree
}

// Planes lists the planes of p's logical port, with p among them, or gives nil for an ordinary port.
func (p *Port) Planes() []*Port {
	if p.Node.Type == Switch || !slices.ContainsFunc(p.Node.Ports, p.IsPlaneWith) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Node.Ports), func(other *Port) bool { return !p.SendsThrough(other) })
}

// SendsThrough reports whether a packet from the adapter port p can leave by exit.
func (p *Port) SendsThrough(exit *Port) bool { return exit == p || p.IsPlaneWith(exit) }

// IsCutOff reports whether p is an adapter's port that reaches nothing, since it is down on every plane.
func (p *Port) IsCutOff() bool {
	return p.Known && p.Node.Type != Switch && !p.LinkUp() && !slices.ContainsFunc(p.Planes(), (*Port).LinkUp)
}

// adapterModel is what adapters with the same number of planes have in common.
type adapterModel struct {
	deviceID uint16
	ports    int
}

func (n *Node) model() adapterModel { return adapterModel{n.DeviceID, n.NumPorts()} }

// planesSeen counts the planes of an adapter's first cabled port that lead somewhere.
func (n *Node) planesSeen() (seen int) {
	entry := n.Entry()
	for _, p := range n.Ports {
		if p != nil && p.Peer != nil && entry.SendsThrough(p) {
			seen++
		}
	}
	return seen
}

// noteLocalLinks adds a problem for the local port, or for each of its planes, that is down.
func (f *Fabric) noteLocalLinks() {
	origin := f.Origin
	if origin == nil {
		return
	}
	if origin.IsCutOff() {
		f.Problems = append(f.Problems, Problem{"unreachable", origin.Node, origin, localPortDown})
		return
	}
	planes := origin.Planes()
	for i, plane := range planes {
		if plane.Known && !plane.LinkUp() {
			const format = "plane %d of %d of the local port is down, so what only it leads to was not seen: check its cable"
			f.Problems = append(f.Problems, Problem{"unreachable", plane.Node, plane, fmt.Sprintf(format, i+1, len(planes))})
		}
	}
}

// noteMissingPlanes adds a problem for each adapter that shows fewer planes than another of its model.
func (f *Fabric) noteMissingPlanes() {
	most := map[adapterModel]int{}
	var adapters []*Node
	for _, n := range f.Nodes {
		if n.Type == CA && n.NumPorts() > 1 {
			adapters = append(adapters, n)
			most[n.model()] = max(most[n.model()], n.planesSeen())
		}
	}
	for _, n := range adapters {
		isLocal := f.Origin != nil && f.Origin.Node == n
		if seen, all := n.planesSeen(), most[n.model()]; seen < all && all > 1 && !isLocal {
			const format = "only %d of its %d planes were seen, so the others were not read: check their cables"
			f.Problems = append(f.Problems, Problem{"unreachable", n, nil, fmt.Sprintf(format, seen, all)})
		}
	}
}
