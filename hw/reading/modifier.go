package reading

import (
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
)

// SMPModifier gives the attribute modifier of an SMP query about one port. The query's own Modifier has the rest of
// it, such as a table's block.
func (q Query) SMPModifier(t Target) uint32 {
	const firstArbitrationBlock = 1 << 16
	port := uint32(t.Number)
	isAdapter := t.Agent != nil && t.Agent.Node.Type != fabric.Switch
	if q.Declared {
		if q.OfNode {
			return q.Modifier
		}
		return q.Modifier | port
	}

	switch q.Attribute.ID {
	case attr.NodeInfo.ID, attr.NodeDescription.ID, attr.SwitchInfo.ID, attr.SMInfo.ID:
		return 0
	case attr.PKeyTable.ID:
		if isAdapter {
			return q.Modifier
		}
		return port<<16 | q.Modifier
	case attr.SLToVLTable.ID:
		if isAdapter {
			return 0
		}
	case attr.VLArbitrationTable.ID:
		return max(q.Modifier, firstArbitrationBlock) | port
	}
	return q.Modifier | port
}

// IsBeyondTopology reports whether a query is an SMP that no stored topology can answer.
func (q Query) IsBeyondTopology() bool {
	return q.Declared || q.Attribute.Class == attr.ClassSMP && attr.IsManagement(q.Attribute.ID)
}
