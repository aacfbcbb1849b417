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
}

// Adapter describes a link's hardware. What cannot be read is left zero.
func (h *Host) Adapter(l Link) Adapter {
	// Reading a device's product data is slow, so only one with the rate of those functions is asked.
	const nvswitchGbps = 100
	mayManage := l.InfiniBand() && l.Gigabits() == nvswitchGbps
	return Adapter{
		Adapter:         h.Sysfs.Adapter(l.Device),
		ManagesNVSwitch: mayManage && h.Sysfs.ManagesNVSwitch(l.Device),
		SendsSMPs:       l.SendsSMPs(),
		NetdevEnabled:   slices.ContainsFunc(h.Netdevs(l), h.Sysfs.IsEnabled),
	}
}
