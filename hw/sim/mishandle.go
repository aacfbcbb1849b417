package sim

import (
	"bytes"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

type attributeKey struct {
	smp bool
	id  uint16
}

func keyOf(m *mad.Message) attributeKey { return attributeKey{m.IsSMP(), m.Attribute()} }

// AllOnes stands for a status, in an answer that claims success and holds nothing but ones.
const AllOnes mad.Status = 0xffff

// Mishandle makes a node answer every query for one attribute with a status, or not at all if that is 0.
func (s *Sim) Mishandle(n *fabric.Node, a *attr.Attribute, status mad.Status) Change {
	key := attributeKey{a.Class == attr.ClassSMP, a.ID}
	return func() func() {
		state := s.node(n)
		if state.mishandled == nil {
			state.mishandled = map[attributeKey]mad.Status{}
		}
		state.mishandled[key] = status
		return func() { delete(state.mishandled, key) }
	}
}

func (n *nodeState) mishandles(m *mad.Message) bool {
	_, found := n.mishandled[keyOf(m)]
	return found && m.Class() != mad.ClassSA
}

// mishandle reports whether there is a reply.
func (n *nodeState) mishandle(m *mad.Message) bool {
	status := n.mishandled[keyOf(m)]
	if status == AllOnes {
		copy(m.Data(), bytes.Repeat([]byte{0xff}, mad.Size))
		m.Answer(0)
		return true
	}
	m.Answer(status)
	return status != 0
}
