package fabric

import (
	"fmt"
	"strings"
)

// noteDuplicate adds one problem for all the nodes that share a GUID, at the first of them.
func (f *Fabric) noteDuplicate(n *Node) {
	same := f.WithGUID(n.GUID)
	if !n.Duplicate || same[0] != n {
		return
	}
	var places []string
	for _, other := range same {
		places = append(places, "at "+other.Entry().Place())
	}
	message := fmt.Sprintf("%d nodes have this GUID: %s", len(same), strings.Join(places, " and "))
	f.Problems = append(f.Problems, Problem{"duplicate-guid", n, nil, message})
}

// InferProblems works out what discovery must have missed, for a file that holds its result but not its problems.
func (f *Fabric) InferProblems() {
	for _, n := range f.Nodes {
		for _, p := range n.Ports {
			if p != nil && p.Number != 0 && p.LinkUp() && p.Peer == nil {
				const message = "the link was up, but the file does not hold the node beyond it"
				f.Problems = append(f.Problems, Problem{"unreachable", n, p, message})
			}
		}
		if n.Incomplete {
			const message = "it was found, but not all of it was read, so links may be missing"
			f.Problems = append(f.Problems, Problem{"incomplete", n, nil, message})
		}
		f.noteDuplicate(n)
	}
	f.noteLocalLinks()
	f.noteMissingPlanes()
}

const localPortDown = "the local port is down, so nothing beyond it was seen: check its cable"
