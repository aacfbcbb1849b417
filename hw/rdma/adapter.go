package rdma

import (
	"slices"

	"github.com/ibtally/ibtally/hw/sysfs"
)

// Adapter is the hardware behind a link, and what the link is used for.
type Adapter struct {
	sysfs.Adapter
	ManagesNVSwitch bool
	SendsSMPs       bool
	NetdevEnabled   bool
	DeadMembers     []string // of the bond that it uses
}

// Adapter describes a link's hardware. What cannot be read is left zero.
func (h *Host) Adapter(l Link) Adapter {
	// Reading a device's product data is slow, so only one with the rate of those functions is asked.
	const nvswitchGbps = 100
	mayManage := l.InfiniBand() && l.Gigabits() == nvswitchGbps
	netdevs := h.Netdevs(l)
	isAlive := func(netdev string) bool { return !h.Sysfs.IsDeadMember(netdev) }
	return Adapter{
		Adapter:         h.Sysfs.Adapter(l.Device),
		ManagesNVSwitch: mayManage && h.Sysfs.ManagesNVSwitch(l.Device),
		SendsSMPs:       l.SendsSMPs(),
		NetdevEnabled:   slices.ContainsFunc(netdevs, h.Sysfs.IsEnabled) || h.Sysfs.HasIPoIB(l.Port),
		DeadMembers:     slices.DeleteFunc(slices.Clone(netdevs), isAlive),
	}
}

// Slot gives what the card and its slot both allow.
func (a Adapter) Slot() sysfs.PCIe {
	if len(a.Hops) == 0 {
		return sysfs.PCIe{}
	}
	return a.Hops[0].Allowed
}

// SlowHop gives the slowest of the PCIe links that run below what their ends allow, or the zero Hop.
func (a Adapter) SlowHop() (slowest sysfs.Hop) {
	for _, hop := range a.Hops {
		isSlower := slowest == sysfs.Hop{} || hop.Now.Capacity() < slowest.Now.Capacity()
		if isSlower && hop.Now.Capacity() < hop.Allowed.Capacity() {
			slowest = hop
		}
	}
	return slowest
}
