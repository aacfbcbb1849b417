// Package sysfs reads a host's RDMA devices, ports and counters from /sys.
package sysfs

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

const devicesDir = "class/infiniband"

// Tree is a directory that stands for /sys.
type Tree struct {
	fs.FS
}

// Text reads a small file, or gives "" if it cannot be read.
func (t Tree) Text(elements ...string) string {
	data, err := fs.ReadFile(t.FS, path.Join(elements...))
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(data))
}

// List names a directory's entries in natural order, so that mlx5_2 comes before mlx5_10.
func (t Tree) List(dir string) ([]string, error) {
	entries, err := fs.ReadDir(t, dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	stem := func(name string) string { return strings.TrimRight(name, "0123456789") }
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(stem(a), stem(b)), len(a)-len(b), cmp.Compare(a, b)) })
	return names, err
}

// devicesDir also accepts a copy of /sys/class/infiniband alone, which is how sites often save it.
func (t Tree) devicesDir() string {
	if _, err := fs.Stat(t, "class"); err != nil {
		if ports, _ := fs.Glob(t, "*/ports"); len(ports) > 0 {
			return "."
		}
	}
	return devicesDir
}

// Devices names the RDMA devices without opening any.
func (t Tree) Devices() []string {
	dir := t.devicesDir()
	names, _ := t.List(dir)
	if dir == "." {
		names = slices.DeleteFunc(names, func(name string) bool { _, err := fs.Stat(t, path.Join(name, "ports")); return err != nil })
	}
	return names
}

// Port is the state of one port of a device.
type Port struct {
	Device          string
	Number          int
	State           int // 1 Down to 4 Active; 0 if unreadable
	PhysicalState   int // 5 is LinkUp; 0 if unreadable
	LinkLayer, Rate string
	LID, SMLID      uint16
	SMSL            uint8
	CapabilityMask  uint32
	GID             [16]byte
}

// InfiniBand reports whether the port carries InfiniBand rather than Ethernet.
func (p Port) InfiniBand() bool { return p.LinkLayer == "InfiniBand" }

// GUID gives the port GUID, or 0 if it is unreadable.
func (p Port) GUID() uint64 { return binary.BigEndian.Uint64(p.GID[8:]) }

// SendsSMPs is false for a port whose subnet management is disabled, such as the main half of a multi-plane adapter.
func (p Port) SendsSMPs() bool {
	const managementDisabled = 0x400
	return p.InfiniBand() && p.CapabilityMask&managementDisabled == 0
}

// Gigabits gives the number at the start of Rate, or 0 if there is none.
func (p Port) Gigabits() float64 {
	number, _, _ := strings.Cut(p.Rate, " Gb/s")
	if n, err := strconv.ParseFloat(number, 64); err == nil && n > 0 && n < 1e9 {
		return n
	}
	return 0
}

// Name is "DEVICE/PORT".
func (p Port) Name() string { return p.Device + "/" + strconv.Itoa(p.Number) }

// NodeType gives a device's type: 1 to 3 are InfiniBand's, and 0 means unreadable.
func (t Tree) NodeType(device string) int {
	return code(t.Text(t.devicesDir(), device, "node_type"), nil)
}

// ManagesNVSwitch reports whether a device is the function through which a host manages its NVSwitches. Its subnet lies
// inside the host. Only root can read the product data that says so.
func (t Tree) ManagesNVSwitch(device string) bool {
	return strings.Contains(t.Text(t.devicesDir(), device, "device/vpd"), "SMDL=SW_MNG")
}

// Ports reads the ports of a device. A file that cannot be read leaves its field zero.
func (t Tree) Ports(device string) ([]Port, error) {
	dir := path.Join(t.devicesDir(), device, "ports")
	names, err := t.List(dir)
	var ports []Port
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil {
			ports = append(ports, t.port(device, number, path.Join(dir, name)))
		}
	}
	return ports, err
}

func (t Tree) port(device string, number int, dir string) Port {
	integer := func(file string) uint64 {
		n, _ := strconv.ParseUint(t.Text(dir, file), 0, 32)
		return n
	}
	p := Port{
		Device: device, Number: number, LinkLayer: t.Text(dir, "link_layer"), Rate: t.Text(dir, "rate"),
		State:         code(t.Text(dir, "state"), []string{"down", "init", "armed", "active"}),
		PhysicalState: code(t.Text(dir, "phys_state"), []string{"sleep", "polling", "disabled", "portconfigurationtraining", "linkup"}),
		LID:           uint16(integer("lid")), SMLID: uint16(integer("sm_lid")), SMSL: uint8(integer("sm_sl")),
		CapabilityMask: uint32(integer("cap_mask")),
	}
	if p.LinkLayer == "" || p.LinkLayer == "IB" {
		p.LinkLayer = "InfiniBand"
	}
	gid, _ := hex.DecodeString(strings.ReplaceAll(t.Text(dir, "gids/0"), ":", ""))
	copy(p.GID[:], gid)
	return p
}

// code reads "4: ACTIVE", or the bare name whose place in names is its number.
func code(text string, names []string) int {
	number, _, _ := strings.Cut(text, ":")
	if n, err := strconv.Atoi(number); err == nil {
		return n
	}
	return 1 + slices.Index(names, strings.ToLower(strings.ReplaceAll(text, "_", "")))
}
