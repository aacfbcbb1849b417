package fabric

import "github.com/ibtally/ibtally/hw/attr"

// What a subnet manager sets. Each is 0 where no manager has, or the source does not say.
var (
	portMTU        = attr.PortInfo.Field("NeighborMTU")
	portDataLanes  = attr.PortInfo.Field("OperVLs")
	portHeadLife   = attr.PortInfo.Field("HoqLife")
	portPrefix     = attr.PortInfo.Field("GidPrefix")
	portManagerLID = attr.PortInfo.Field("SMLid")
	switchLifetime = attr.SwitchInfo.Field("LifeTime")

	portCapMask = attr.PortInfo.Field("CapMask")
)

// decode gives the meaning of a code that counts from 1, or 0 for any other.
func decode(code uint64, meanings ...int) int {
	if code < 1 || code > uint64(len(meanings)) {
		return 0
	}
	return meanings[code-1]
}

// MTU gives the bytes of the largest packet that the port sends on its cable, or 0.
func (p *Port) MTU() int { return decode(portMTU.Get(p.Info[:]), 256, 512, 1024, 2048, 4096) }

// DataLanes gives the number of virtual lanes that carry data, or 0.
func (p *Port) DataLanes() int { return decode(portDataLanes.Get(p.Info[:]), 1, 2, 4, 8, 15) }

// HeadLifetime gives HoqLife's code.
func (p *Port) HeadLifetime() int { return int(portHeadLife.Get(p.Info[:])) }

// Lifetime gives the code of a switch's LifeTime.
func (n *Node) Lifetime() int { return int(switchLifetime.Get(n.SwitchInfo[:])) }

// SubnetPrefix gives GidPrefix. Only an agent has one.
func (p *Port) SubnetPrefix() uint64 { return p.ofAgent(portPrefix) }

// ManagerLID gives the LID of the manager that last set up the port. Only an agent has one.
func (p *Port) ManagerLID() uint16 { return uint16(p.ofAgent(portManagerLID)) }

// HasManager reports whether the port says that a subnet manager runs there.
func (p *Port) HasManager() bool { return p.ofAgent(portCapMask)&attr.IsSM != 0 }

// ofAgent reads a field that means nothing on a switch's outer ports.
func (p *Port) ofAgent(f *attr.Field) uint64 {
	if p != p.Agent() {
		return 0
	}
	return f.Get(p.Info[:])
}

// SetManager changes what HasManager reports.
func (p *Port) SetManager(runs bool) {
	caps := portCapMask.Get(p.Info[:]) &^ attr.IsSM
	if runs {
		caps |= attr.IsSM
	}
	portCapMask.Put(p.Info[:], caps)
}

// UpdateSettings takes what a manager sets from a later PortInfo, and reports whether any of that has changed.
func (p *Port) UpdateSettings(info []byte) (changed bool) {
	if p.Number != 0 && portState.Get(info) != StateActive {
		return false // it has yet to be set up again
	}
	p.SetManager(portCapMask.Get(info)&attr.IsSM != 0)
	return update(p.Info[:], info, portMTU, portDataLanes, portHeadLife, portPrefix, portManagerLID)
}

// UpdateLifetime is UpdateSettings for a later SwitchInfo.
func (n *Node) UpdateLifetime(info []byte) (changed bool) {
	return update(n.SwitchInfo[:], info, switchLifetime)
}

func update(known, later []byte, fields ...*attr.Field) (changed bool) {
	for _, f := range fields {
		if value := f.Get(later); value != f.Get(known) {
			f.Put(known, value)
			changed = true
		}
	}
	return changed
}
