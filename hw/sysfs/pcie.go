package sysfs

import (
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// PCIe is the speed of each lane, in GT/s, and their number. What is not known is 0.
type PCIe struct {
	Speed float64
	Width int
}

// Capacity orders links by what they carry.
func (p PCIe) Capacity() float64 { return p.Speed * float64(p.Width) }

// Hop is one PCIe link on the way from an adapter to the processor.
type Hop struct {
	Address string // of its lower end; "" for the adapter's own
	Now     PCIe
	// Allowed is what both its ends can do, or the lower one if the other is not known.
	Allowed PCIe
}

// pcie reads the files of a function that start with "current" or "max".
func (t Tree) pcie(dir, prefix string) (link PCIe) {
	speed, _, _ := strings.Cut(t.Text(dir, prefix+"_link_speed"), " ")
	link.Speed, _ = strconv.ParseFloat(speed, 64) // "Unknown" leaves it 0
	link.Width, _ = strconv.Atoi(t.Text(dir, prefix+"_link_width"))
	if link.Width < 1 || link.Width > 32 || !(link.Speed > 0 && link.Speed < 1000) {
		return PCIe{} // a function with no link of its own reads as all ones
	}
	return link
}

// followed gives the path that a symbolic link leads to, or the path itself.
func (t Tree) followed(name string) string {
	target, err := fs.ReadLink(t.FS, name)
	if resolved := path.Join(path.Dir(name), target); err == nil && fs.ValidPath(resolved) {
		return resolved
	}
	return name
}

// functionDir gives the folder of a device's PCI function. The folders above it are the bridges on its way.
func (t Tree) functionDir(device string) string {
	return t.followed(path.Join(t.followed(path.Join(t.devicesDir(), device)), "device"))
}

// hops lists the links from a device upwards. Each joins a function to the port above it. The next starts one folder
// higher, since no cable joins the two sides of a PCIe switch.
func (t Tree) hops(device string) (hops []Hop) {
	for lower := t.functionDir(device); ; lower = path.Dir(path.Dir(lower)) {
		hop := Hop{Now: t.pcie(lower, "current"), Allowed: t.pcie(lower, "max")}
		if hop.Now == (PCIe{}) || hop.Allowed == (PCIe{}) || lower == "." {
			return hops
		}
		if upper := t.pcie(path.Dir(lower), "max"); upper != (PCIe{}) {
			hop.Allowed = PCIe{min(hop.Allowed.Speed, upper.Speed), min(hop.Allowed.Width, upper.Width)}
		}
		if hops != nil {
			hop.Address = path.Base(lower)
		}
		hops = append(hops, hop)
	}
}
