package fabric

import "slices"

// Likeness is all that is known of a port and of its far end, but for what names them. A large fabric has only a few.
type Likeness struct {
	near, far      endLikeness
	standsForCable bool
}

type endLikeness struct {
	info                        [64]byte
	agentCaps                   uint64
	lifetime                    int
	deviceID                    uint16
	nodeType                    NodeType
	fdr10                       FDR10
	isThere, known, isPort0     bool
	hasPlanes, hasTwin, hasCopy bool
}

// Likeness gives the same value for the ports that differ only in their names, numbers and addresses.
func (p *Port) Likeness() Likeness {
	return Likeness{near: p.endLikeness(), far: p.Peer.endLikeness(), standsForCable: p.Link() == p}
}

func (p *Port) endLikeness() endLikeness {
	if p == nil {
		return endLikeness{}
	}
	agent := p.Agent()
	end := endLikeness{
		info:      p.Info,
		agentCaps: portCaps.Get(agent.Info[:])<<16 | portCaps2.Get(agent.Info[:]),
		lifetime:  p.Node.Lifetime(),
		deviceID:  p.Node.DeviceID,
		nodeType:  p.Node.Type,
		fdr10:     p.FDR10,
		isThere:   true,
		known:     p.Known,
		isPort0:   p.Number == 0,
		hasPlanes: p.Planes() != nil,
		hasTwin:   p.SharesLIDWith() != nil,
		hasCopy:   p.Node.Duplicate,
	}
	clear(end.info[16:18]) // its LID
	clear(end.info[28:29]) // the port by which the query came
	clear(end.info[44:50]) // its counts of key violations
	return end
}

// IsSameAs reports whether another discovery has found just the same, so that what was built on this one still holds.
func (f *Fabric) IsSameAs(other *Fabric) bool {
	hasProblems := len(f.Problems)+len(other.Problems) > 0
	return !hasProblems && f.ports == other.ports && f.Origin.isAt(other.Origin) && !slices.ContainsFunc(f.Nodes, func(n *Node) bool {
		twins := other.WithGUID(n.GUID)
		return len(twins) != 1 || !n.isSameAs(twins[0])
	})
}

func (n *Node) isSameAs(other *Node) bool {
	isAlike := n.Description == other.Description && n.SystemGUID == other.SystemGUID && n.EnhancedPort0() == other.EnhancedPort0()
	return isAlike && n.tableSize() == other.tableSize() && slices.EqualFunc(n.Ports, other.Ports, (*Port).isSameAs)
}

// tableSize gives SwitchInfo's LinearFdbTop.
func (n *Node) tableSize() [2]byte { return [2]byte(n.SwitchInfo[6:8]) }

func (p *Port) isSameAs(other *Port) bool {
	if p == nil || other == nil {
		return p == other
	}
	return p.GUID == other.GUID && p.LID() == other.LID() && p.Peer.isAt(other.Peer) && p.endLikeness() == other.endLikeness()
}

func (p *Port) isAt(other *Port) bool {
	return p == other || p != nil && other != nil && p.Node.GUID == other.Node.GUID && p.Number == other.Number
}
