package sysfs

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

const netDir = "class/net"

// PCIe is the speed of each lane, in GT/s, and their number. What is not known is 0.
type PCIe struct {
	Speed float64
	Width int
}

// Adapter is what sysfs says about the hardware behind a device.
type Adapter struct {
	Firmware, Board string
	Virtual         bool // it is a virtual function
	PCIe, BestPCIe  PCIe
}

// Adapter reads a device's files.
func (t Tree) Adapter(device string) Adapter {
	dir := path.Join(t.devicesDir(), device)
	pcie := func(prefix string) (link PCIe) {
		speed, _, _ := strings.Cut(t.Text(dir, "device", prefix+"_link_speed"), " ")
		link.Speed, _ = strconv.ParseFloat(speed, 64) // "Unknown" leaves it 0
		link.Width, _ = strconv.Atoi(t.Text(dir, "device", prefix+"_link_width"))
		if link.Width > 32 || !(link.Speed > 0 && link.Speed < 1000) {
			return PCIe{} // a function with no link of its own reads as all ones
		}
		return link
	}
	files, _ := t.List(path.Join(dir, "device"))
	return Adapter{
		Firmware: t.Text(dir, "fw_ver"),
		Board:    t.Text(dir, "board_id"),
		Virtual:  slices.Contains(files, "physfn"),
		PCIe:     pcie("current"),
		BestPCIe: pcie("max"),
	}
}

// Netdev names the network device of an Ethernet port, or gives "".
func (t Tree) Netdev(p Port) string {
	dir := path.Join(t.devicesDir(), p.Device)
	if name := t.Text(dir, "ports", strconv.Itoa(p.Number), "gid_attrs/ndevs/0"); name != "" {
		return name
	}
	// A port that is down has no GID.
	names, _ := t.List(path.Join(dir, "device/net"))
	for _, name := range names {
		if len(names) == 1 || t.Text(dir, "device/net", name, "dev_port") == strconv.Itoa(p.Number-1) {
			return name
		}
	}
	return t.Text(dir, "parent") // of a software device
}

// PhysicalNetdevs lists the network devices with cables that lie below one, through any VLANs and bonds.
// The one RDMA device of a bonded adapter may be listed with a member, and stands for the whole bond.
func (t Tree) PhysicalNetdevs(device, netdev string) []string {
	if _, err := fs.Stat(t, path.Join(netDir, netdev, "master/bonding")); err == nil && strings.Contains(device, "bond") {
		return strings.Fields(t.Text(netDir, netdev, "master/bonding/slaves"))
	}
	return t.lowest(netdev, 0)
}

func (t Tree) lowest(netdev string, depth int) (lowest []string) {
	const deepest = 8 // the kernel's own limit
	files, _ := t.List(path.Join(netDir, netdev))
	for _, file := range files {
		if lower, isLower := strings.CutPrefix(file, "lower_"); isLower && depth < deepest {
			lowest = append(lowest, t.lowest(lower, depth+1)...)
		}
	}
	if lowest == nil {
		return []string{netdev}
	}
	return lowest
}

// IsEnabled reports whether somebody has set a network device up, whether or not it has a link.
func (t Tree) IsEnabled(netdev string) bool {
	flags, _ := strconv.ParseUint(t.Text(netDir, netdev, "flags"), 0, 32)
	return flags&1 != 0
}
