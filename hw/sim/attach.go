package sim

import (
	"fmt"
	"strings"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/ibsim"
	"github.com/ibtally/ibtally/hw/mad"
)

// Attach serves an ibsim client at the node with this ID ("H-" or "S-" and its GUID) or name, or at the origin for "".
func (s *Sim) Attach(node string) (ibsim.Attachment, error) {
	s.Advance()
	at := s.Origin()
	if node != "" {
		if len(node) == 18 && strings.Index(node, "-") == 1 {
			node = "0x" + node[2:]
		}
		address, err := fabric.ParseAddress(node)
		if err == nil {
			at, err = s.Fabric.Find(address)
		}
		if err != nil {
			return ibsim.Attachment{}, err
		}
	}
	a := ibsim.Attachment{ID: fmt.Sprintf("H-%016x", at.Node.GUID), Local: s.Local(at), Answer: func(p *mad.Packet) bool {
		// ibsim's envelope has no service level.
		p.Address.SL = s.Wire.SL
		return s.Answer(at, p)
	}}
	at.PutNodeInfo(a.NodeInfo[:])
	s.putPortInfo(a.PortInfo[:], at, at)
	return a, nil
}
