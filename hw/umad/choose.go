package umad

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/hw/sysfs"
)

const (
	madDir        = "class/infiniband_mad"
	abiVersion    = "5"
	capSMDisabled = 0x400
	stateDown     = 1
	stateActive   = 4
)

// Options choose the local port. The zero value takes the first active InfiniBand port.
type Options struct {
	Device string
	Port   int
	// Ethernet also accepts a RoCE port, whose agents can be reached by GID only.
	Ethernet bool
}

// choice is the port for general MADs and the port for SMPs. They differ on a multi-plane adapter.
type choice struct {
	general sysfs.Port
	smp     *sysfs.Port // nil if there is none
}

func names(ports []sysfs.Port) string {
	var list []string
	for _, p := range ports {
		list = append(list, p.Name())
	}
	return strings.Join(list, ", ")
}

func choose(tree sysfs.Tree, options Options) (choice, error) {
	devices := tree.Devices()
	if len(devices) == 0 {
		return choice{}, errors.New("this host has no RDMA device: load the adapter's driver (such as mlx5_ib), or try `--fabric demo`")
	}
	var all []sysfs.Port
	for _, device := range devices {
		ports, _ := tree.Ports(device) // an unreadable device costs only itself
		for _, p := range ports {
			if tree.NodeType(device) > 3 && p.InfiniBand() {
				p.LinkLayer = "not InfiniBand"
			}
			all = append(all, p)
		}
	}
	wanted := slices.DeleteFunc(slices.Clone(all), func(p sysfs.Port) bool {
		return options.Device != "" && p.Device != options.Device || options.Port != 0 && p.Number != options.Port
	})
	if len(wanted) == 0 {
		return choice{}, fmt.Errorf("no local port matches the device and port asked for: this host has %s", names(all))
	}
	usable := slices.DeleteFunc(slices.Clone(wanted), func(p sysfs.Port) bool { return !p.InfiniBand() && !options.Ethernet })
	if len(usable) == 0 {
		return choice{}, fmt.Errorf("%s: link layer %s (RoCE or iWARP), which has no InfiniBand fabric to query: `ibtally rdmastat` and `ibtally hostcheck` work there",
			names(wanted), wanted[0].LinkLayer)
	}
	best := slices.IndexFunc(usable, func(p sysfs.Port) bool { return p.State == stateActive })
	if best < 0 {
		best = slices.IndexFunc(usable, func(p sysfs.Port) bool { return p.State > stateDown })
	}
	if best < 0 {
		return choice{}, fmt.Errorf("the link is down on %s: check the cable and the switch port, or run on another host", names(usable))
	}
	return pair(usable[best], all), nil
}

// pair finds the other half of a multi-plane adapter, which has the same port GUID.
func pair(chosen sysfs.Port, all []sysfs.Port) choice {
	generalOnly := func(p sysfs.Port) bool { return p.CapabilityMask&capSMDisabled != 0 }
	for _, p := range all {
		if p.Device == chosen.Device || generalOnly(p) == generalOnly(chosen) || p.State <= stateDown ||
			[8]byte(p.GID[8:]) != [8]byte(chosen.GID[8:]) || [8]byte(p.GID[8:]) == [8]byte{} {
			continue
		}
		if generalOnly(chosen) {
			return choice{chosen, &p}
		}
		return choice{p, &chosen}
	}
	if generalOnly(chosen) || !chosen.InfiniBand() {
		return choice{general: chosen}
	}
	return choice{chosen, &chosen}
}

// deviceFile names the character device of a port.
func deviceFile(tree sysfs.Tree, port sysfs.Port) (string, error) {
	switch version := tree.Text(madDir, "abi_version"); version {
	case abiVersion:
	case "":
		return "", errors.New("the ib_umad kernel module is not loaded: run `modprobe ib_umad`")
	default:
		return "", fmt.Errorf("the kernel's umad interface has version %q, and ibtally needs %s: use another kernel", version, abiVersion)
	}
	entries, _ := tree.List(madDir)
	for _, name := range entries {
		// Opening issmN, the other kind of entry, would declare the port a subnet manager.
		if strings.HasPrefix(name, "umad") && tree.Text(madDir, name, "ibdev") == port.Device && tree.Text(madDir, name, "port") == strconv.Itoa(port.Number) {
			return path.Join("/dev/infiniband", name), nil
		}
	}
	return "", fmt.Errorf("%s has no umad device, so it carries no management traffic: `ibtally rdmastat` and `ibtally hostcheck` work there", port.Name())
}
