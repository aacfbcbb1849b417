package umad

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/hw/sysfs"
)

const (
	madDir      = "class/infiniband_mad"
	abiVersion  = "5"
	stateDown   = 1
	stateActive = 4
	omniPath    = "Omni-Path"
)

// Options choose the local port. The zero value takes the first active InfiniBand port that can send SMPs.
type Options struct {
	Device string
	Port   int
	// Ethernet also accepts a RoCE port, whose agents can be reached by GID only.
	Ethernet bool
}

// choice is the port for general MADs and the ports for SMPs. They differ on a multi-plane adapter.
type choice struct {
	general sysfs.Port
	smp     *sysfs.Port  // nil if there is none
	planes  []sysfs.Port // smp and its sisters, if there are any
	// elsewhere lists the ports that could have been chosen as well, and are on another subnet.
	elsewhere []sysfs.Port
}

func names(ports []sysfs.Port) string {
	var list []string
	for _, p := range ports {
		list = append(list, p.Name())
	}
	return strings.Join(list, ", ")
}

func only(ports []sysfs.Port, keep func(sysfs.Port) bool) []sysfs.Port {
	return slices.DeleteFunc(slices.Clone(ports), func(p sysfs.Port) bool { return !keep(p) })
}

func listPorts(tree sysfs.Tree) (all []sysfs.Port) {
	for _, device := range tree.Devices() {
		ports, _ := tree.Ports(device) // an unreadable device costs only itself
		for _, p := range ports {
			if tree.NodeType(device) > 3 && p.InfiniBand() {
				p.LinkLayer = "not InfiniBand"
			} else if p.InfiniBand() && tree.IsOmniPath(device) {
				p.LinkLayer = omniPath
			}
			all = append(all, p)
		}
	}
	return all
}

// candidates gives the ports that the options allow and whose link is up, best first.
func candidates(all []sysfs.Port, options Options) ([]sysfs.Port, error) {
	wanted := only(all, func(p sysfs.Port) bool {
		deviceFits := options.Device == "" || p.Device == options.Device
		return deviceFits && (options.Port == 0 || p.Number == options.Port)
	})
	if len(wanted) == 0 {
		return nil, fmt.Errorf("no local port matches the device and port asked for: this host has %s", names(all))
	}
	usable := only(wanted, func(p sysfs.Port) bool { return p.InfiniBand() || options.Ethernet })
	if len(usable) == 0 && wanted[0].LinkLayer == omniPath {
		return nil, fmt.Errorf("%s: an Omni-Path port, whose fabric ibtally cannot query: `ibtally hostcheck` works there", names(wanted))
	}
	if len(usable) == 0 {
		return nil, fmt.Errorf("%s: link layer %s (RoCE or iWARP), which has no InfiniBand fabric to query: "+
			"`ibtally rdmastat` and `ibtally hostcheck` work there", names(wanted), wanted[0].LinkLayer)
	}
	slices.SortStableFunc(usable, func(a, b sysfs.Port) int { return cmp.Compare(merit(b, all), merit(a, all)) })
	return usable, nil
}

// merit ranks a port. One that is Active reads counters, and one that sends SMPs discovers.
func merit(p sysfs.Port, all []sysfs.Port) (points int) {
	if p.State <= stateDown {
		return 0
	}
	if p.State == stateActive {
		points += 2
	}
	if pair(p, all).smp != nil {
		points++
	}
	return 1 + points
}

func choose(tree sysfs.Tree, options Options) (choice, error) {
	if len(tree.Devices()) == 0 {
		return choice{}, errors.New("this host has no RDMA device: load the adapter's driver (such as mlx5_ib), or try `--fabric demo`")
	}
	all := listPorts(tree)
	usable, err := candidates(all, options)
	if err != nil {
		return choice{}, err
	}

	// Product data is slow to read, so only the ports that matter are looked up.
	onFabric := func(p sysfs.Port) bool { return options.Device != "" || !tree.ManagesNVSwitch(p.Device) }
	best := slices.IndexFunc(usable, onFabric)
	if best < 0 {
		return choice{}, fmt.Errorf("%s only manage this host's NVSwitches: run on a host of the fabric, or name one with --device", names(usable))
	}
	if usable[best].State <= stateDown {
		down := names(only(usable, onFabric))
		return choice{}, fmt.Errorf("the link is down on %s: check the cable and the switch port, or run on another host", down)
	}

	chosen := pair(usable[best], all)
	chosen.elsewhere = only(usable[best:], func(p sysfs.Port) bool { return onAnotherSubnet(p, chosen.general) && onFabric(p) })
	return chosen, nil
}

// onAnotherSubnet goes by what sysfs shows. Two subnets can agree in all of it, and then pass for one.
func onAnotherSubnet(p, chosen sysfs.Port) bool {
	if p.State != stateActive || chosen.State != stateActive || p.GUID() == chosen.GUID() {
		return false
	}
	samePrefix := [8]byte(p.GID[:8]) == [8]byte(chosen.GID[:8])
	sameLID := p.LID == chosen.LID && p.LID != 0
	return !samePrefix || p.SMLID != chosen.SMLID || sameLID
}

// pair finds the other half of a multi-plane adapter, which has the same port GUID, and its planes.
func pair(chosen sysfs.Port, all []sysfs.Port) choice {
	sisters := only(all, func(p sysfs.Port) bool {
		return p == chosen || p.GUID() == chosen.GUID() && p.GUID() != 0 && p.InfiniBand()
	})
	isUp := func(p sysfs.Port) bool { return p.State > stateDown }

	c := choice{general: chosen}
	if chosen.SendsSMPs() {
		c.smp = &chosen
	}
	for _, p := range only(sisters, isUp) {
		switch {
		case p.Device == chosen.Device:
		case p.SendsSMPs() && c.smp == nil:
			c.smp = &p
		case !p.SendsSMPs() && c.general.SendsSMPs():
			c.general = p
		}
	}
	if c.smp == nil {
		return c
	}
	if planes := only(sisters, func(p sysfs.Port) bool { return p.Device == c.smp.Device }); len(planes) > 1 {
		c.planes = planes
	}
	return c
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
