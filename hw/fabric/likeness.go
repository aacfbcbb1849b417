package fabric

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
