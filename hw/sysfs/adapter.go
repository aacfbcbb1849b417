package sysfs

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

const netDir = "class/net"

// Adapter is what sysfs says about the hardware behind a device.
type Adapter struct {
	Firmware, Board string
	Virtual         bool // it is a virtual function
	PCIe, BestPCIe  PCIe // of the card
	Hops            []Hop
}

// Adapter reads a device's files.
func (t Tree) Adapter(device string) Adapter {
	dir := path.Join(t.devicesDir(), device)
	files, _ := t.List(path.Join(dir, "device"))
	return Adapter{
		Firmware: t.Text(dir, "fw_ver"),
		Board:    t.Text(dir, "board_id"),
		Virtual:  slices.Contains(files, "physfn"),
		PCIe:     t.pcie(path.Join(dir, "device"), "current"),
		BestPCIe: t.pcie(path.Join(dir, "device"), "max"),
		Hops:     t.hops(device),
	}
}

// Netdev names the network device of an Ethernet port, or gives "".
func (t Tree) Netdev(p Port) string {
	dir := path.Join(t.devicesDir(), p.Device)
	if name := t.Text(dir, "ports", strconv.Itoa(p.Number), "gid_attrs/ndevs/0"); name != "" {
		return name
	}
	if own := t.ownNetdevs(p); own != nil { // a port that is down has no GID
		return own[0]
	}
	return t.Text(dir, "parent") // of a software device
}

// ownNetdevs lists the network devices that a port's function has for it.
func (t Tree) ownNetdevs(p Port) []string {
	dir := path.Join(t.devicesDir(), p.Device, "device/net")
	names, _ := t.List(dir)
	if len(names) == 1 {
		return names
	}
	var own []string
	for _, name := range names {
		if t.Text(dir, name, "dev_port") == strconv.Itoa(p.Number-1) {
			own = append(own, name)
		}
	}
	return own
}

// HasIPoIB reports whether somebody has set up an IP interface on an InfiniBand port, or on one of its partitions.
func (t Tree) HasIPoIB(p Port) bool {
	return p.InfiniBand() && slices.ContainsFunc(t.ownNetdevs(p), t.IsEnabled)
}

// IsDeadMember reports whether a network device belongs to a bond, and has no link.
func (t Tree) IsDeadMember(netdev string) bool {
	status := t.Text(netDir, netdev, "bonding_slave/mii_status")
	return status != "" && status != "up" || status == "up" && t.Text(netDir, netdev, "carrier") == "0"
}

// IsOmniPath reports whether a device is Omni-Path's, which calls its link layer InfiniBand too.
func (t Tree) IsOmniPath(device string) bool {
	driver := t.followed(path.Join(t.functionDir(device), "driver"))
	return path.Base(driver) == "hfi1" || strings.HasPrefix(device, "hfi1") || strings.HasPrefix(device, "opa")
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
