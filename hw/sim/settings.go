package sim

import (
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// What OpenSM sets by default, as the fields' codes.
const (
	mtu4096          = 5
	eightLanes       = 4
	lifeToSwitch     = 18
	lifeToAdapter    = 16
	lifeInSwitch     = 18
	defaultPartition = 0xffff
)

var (
	portCaps       = attr.PortInfo.Field("CapMask")
	portMTU        = attr.PortInfo.Field("NeighborMTU")
	portMTUCap     = attr.PortInfo.Field("MtuCap")
	portLanes      = attr.PortInfo.Field("OperVLs")
	portHeadLife   = attr.PortInfo.Field("HoqLife")
	switchLifetime = attr.SwitchInfo.Field("LifeTime")
)

// putDefault keeps what a loaded topology says.
func putDefault(f *attr.Field, data []byte, value uint64) {
	if f.Get(data) == 0 {
		f.Put(data, value)
	}
}

// putSettings adds what a manager has set to a PortInfo.
func (s *Sim) putSettings(data []byte, p *fabric.Port) {
	portManager.Put(data, uint64(s.masterPort().LID()))
	portPrefix.Put(data, subnetPrefix)
	caps := portCaps.Get(data) &^ attr.IsSM
	if s.managerAt(p) != nil {
		caps |= attr.IsSM
	}
	portCaps.Put(data, caps)
	if p.Peer == nil {
		return
	}

	putDefault(portMTUCap, data, mtu4096)
	putDefault(portMTU, data, mtu4096)
	putDefault(portLanes, data, eightLanes)
	switch {
	case p.Node.Type != fabric.Switch:
	case p.Peer.Node.Type == fabric.Switch:
		putDefault(portHeadLife, data, lifeToSwitch)
	default:
		putDefault(portHeadLife, data, lifeToAdapter)
	}
}

// answerManagement reports whether there is a reply.
func (s *Sim) answerManagement(at *fabric.Port, m *mad.Message) bool {
	const lanes, lowBlock, lastBlock = 8, 1, 4
	data, status := m.Data(), mad.Status(0)
	switch m.Attribute() {
	case attr.SMInfo.ID:
		return s.answerSMInfo(at.Agent(), m)
	case attr.PKeyTable.ID:
		if block := uint16(m.Modifier()); block == 0 {
			attr.PKeyTable.Fields[0].Put(data, defaultPartition)
		}
	case attr.SLToVLTable.ID:
		for level, f := range attr.SLToVLTable.Fields {
			f.Put(data, uint64(level%lanes))
		}
	case attr.VLArbitrationTable.ID:
		block := m.Modifier() >> 16
		if block < lowBlock || block > lastBlock {
			status = mad.StatusBadValue
		}
		for lane := 0; block == lowBlock && lane < lanes; lane++ {
			data[2*lane], data[2*lane+1] = byte(lane), 1 // every lane has the same weight
		}
	}
	m.Answer(status)
	return true
}
