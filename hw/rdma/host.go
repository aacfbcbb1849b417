// Package rdma reads the local host's RDMA links, counters and resources from netlink, and from sysfs where netlink
// has none. It sends no request that changes anything.
package rdma

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/rdma/nldev"
	"github.com/ibtally/ibtally/hw/sysfs"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

const patience = 30 * time.Second // for a whole dump

// The failures that callers tell apart.
var (
	ErrNoDevice    = errors.New("this host has no RDMA device: load the adapter's driver (such as mlx5_ib), or try `--fabric demo`")
	ErrNoNetlink   = errors.New("RDMA netlink is not available")
	ErrGone        = errors.New("the device has gone away: look in the kernel log")
	ErrUnsupported = errors.New("the driver or kernel does not provide")
)

// Conn is the part of a netlink connection that Host uses.
type Conn interface {
	Execute(netlink.Message) ([]netlink.Message, error)
	SetDeadline(time.Time) error
	Close() error
}

// Dial connects to the running kernel.
func Dial() (Conn, error) { return netlink.Dial(nldev.Family, nil) }

// Command names a running process, or gives "" for one that has exited.
func Command(pid uint32) string {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	return strings.TrimSuffix(string(name), "\n")
}

// Host is one machine's RDMA stack. One goroutine uses it at a time.
type Host struct {
	Sysfs   sysfs.Tree
	Dial    func() (Conn, error) // nil leaves netlink alone
	Command func(pid uint32) string
	Now     func() time.Time
	// NetStats gives a network device's statistics; nil if there are none to be had.
	NetStats func(netdev string) (map[string]uint64, error)

	conn Conn
}

// Close closes the socket. The Host can be used again.
func (h *Host) Close() {
	if h.conn != nil {
		h.conn.Close()
		h.conn = nil
	}
}

// Device is one adapter, or one function of it.
type Device struct {
	Name    string
	Index   uint32
	Netlink bool // netlink listed it, so Index is valid
}

// Link is one port of a device.
type Link struct {
	sysfs.Port
	Parent Device
	Netdev string
}

type argument struct {
	kind  uint16
	value uint32
}

// ask never sets the Acknowledge flag: the ACK would stay queued and be taken for the next reply.
func (h *Host) ask(kind netlink.HeaderType, flags netlink.HeaderFlags, arguments ...argument) ([]netlink.Message, error) {
	if h.Dial == nil {
		return nil, fmt.Errorf("%w with --sysfs, and only it has this: leave the option out", ErrNoNetlink)
	} else if h.conn == nil {
		conn, err := h.Dial()
		if err != nil {
			return nil, fmt.Errorf("%w (%w): load the ib_core module, or allow netlink sockets in this container", ErrNoNetlink, err)
		}
		h.conn = conn
	}
	encoder := netlink.NewAttributeEncoder()
	for _, a := range arguments {
		encoder.Uint32(a.kind, a.value)
	}
	data, err := encoder.Encode()
	if err = errors.Join(err, h.conn.SetDeadline(time.Now().Add(patience))); err != nil {
		return nil, err
	}
	replies, err := h.conn.Execute(netlink.Message{Header: netlink.Header{Type: kind, Flags: netlink.Request | flags}, Data: data})
	if err != nil {
		h.Close() // the rest of the reply may still be queued
	} else if flags == 0 && len(replies) != 1 {
		err = fmt.Errorf("the kernel sent %d netlink replies instead of 1: try --sysfs /sys", len(replies))
	}
	return replies, err
}

// query asks about one device, and calls read with each reply. What names the thing asked for, in errors.
func (h *Host) query(d Device, what string, kind netlink.HeaderType, flags netlink.HeaderFlags, read func(*parser, attributes), arguments ...argument) error {
	if !d.Netlink {
		if _, err := h.netlinkDevices(); err != nil {
			return err
		}
		return fmt.Errorf("%w for %s, which was found in sysfs", ErrNoNetlink, d.Name)
	}
	replies, err := h.ask(kind, flags, append([]argument{{nldev.DeviceIndex, d.Index}}, arguments...)...)
	if err != nil {
		// The kernel says EINVAL both for a device that has gone and for a request that it does not know.
		if devices, listing := h.netlinkDevices(); listing == nil && !slices.Contains(devices, d) {
			return ErrGone
		} else if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EOPNOTSUPP) {
			return fmt.Errorf("%w %s", ErrUnsupported, what)
		}
		return fmt.Errorf("cannot read %s (%w): look in the kernel log", what, err)
	}
	p := &parser{time: h.Now()}
	for _, reply := range replies {
		a := p.split(reply.Data)
		if p.err == nil && a.text(nldev.DeviceName) != d.Name {
			return ErrGone
		}
		read(p, a)
	}
	return p.err
}

func (h *Host) netlinkDevices() (devices []Device, err error) {
	replies, err := h.ask(nldev.Get, netlink.Dump)
	if err != nil {
		return nil, err
	}
	var p parser
	for _, reply := range replies {
		a := p.split(reply.Data)
		devices = append(devices, Device{a.text(nldev.DeviceName), p.u32(a, nldev.DeviceIndex), true})
	}
	return devices, p.err
}

// Devices lists the devices without opening any: in the kernel's order, or from sysfs if that is asked for or netlink has none.
func (h *Host) Devices(sysfsOnly bool) (devices []Device, err error) {
	if !sysfsOnly {
		if devices, err := h.netlinkDevices(); err == nil && len(devices) > 0 {
			return devices, nil
		}
	}
	for _, name := range h.Sysfs.Devices() {
		devices = append(devices, Device{Name: name})
	}
	if devices == nil {
		return nil, ErrNoDevice
	}
	return devices, nil
}

// Links reads the ports of a device. Only sysfs has their rates and link layers.
func (h *Host) Links(d Device) (links []Link, err error) {
	ports, unreadable := h.Sysfs.Ports(d.Name)
	if d.Netlink {
		err := h.query(d, "its ports", nldev.PortGet, netlink.Dump, func(p *parser, a attributes) {
			port := sysfs.Port{Device: d.Name, Number: int(p.u32(a, nldev.Port))}
			if i := slices.IndexFunc(ports, func(other sysfs.Port) bool { return other.Number == port.Number }); i >= 0 {
				port = ports[i]
			}
			port.State, port.PhysicalState = int(p.number(a, nldev.PortState, 1)), int(p.number(a, nldev.PhysicalState, 1))
			port.LID = uint16(p.optional(a, nldev.LID, 4))
			links = append(links, Link{port, d, a.text(nldev.NetdevName)})
		})
		// A dump stops without an error at the first port that the driver cannot describe.
		if err == nil && len(links) >= max(len(ports), 1) {
			return links, nil
		}
		links = nil
	}
	for _, port := range ports {
		links = append(links, Link{Port: port, Parent: d})
	}
	switch {
	case links != nil:
		return links, nil
	case !slices.Contains(h.Sysfs.Devices(), d.Name):
		return nil, ErrGone
	case unreadable != nil:
		return nil, fmt.Errorf("cannot list its ports (%w): look in the kernel log", unreadable)
	}
	return nil, errors.New("sysfs shows no port for it: look in the kernel log")
}

func (l Link) argument() argument { return argument{nldev.Port, uint32(l.Number)} }

// Counters reads the driver's own counters of a port.
func (h *Host) Counters(l Link) (sample *counter.Sample, err error) {
	const what = "hardware counters"
	if l.Parent.Netlink {
		if err = h.query(l.Parent, what, nldev.StatGet, 0, func(p *parser, a attributes) { sample = p.sample(a) }, l.argument()); err == nil && len(sample.Values) > 0 {
			return described(sample), nil
		}
	}
	sample, fallback := h.fromSysfs(l, what, h.Sysfs.HardwareCounters)
	if fallback != nil {
		return nil, cmp.Or(err, fallback)
	}
	return described(sample), nil
}

// PortCounters reads the standard counters of a port, which only sysfs has.
func (h *Host) PortCounters(l Link) (*counter.Sample, error) {
	return h.fromSysfs(l, "standard port counters", h.Sysfs.PortCounters)
}

func (h *Host) fromSysfs(l Link, what string, read func(sysfs.Port) (*counter.Sample, error)) (*counter.Sample, error) {
	sample, err := read(l.Port)
	switch {
	case !slices.Contains(h.Sysfs.Devices(), l.Device):
		return nil, ErrGone
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w %s", ErrUnsupported, what)
	case err != nil:
		return nil, fmt.Errorf("cannot read %s (%w): look in the kernel log", what, err)
	}
	sample.Time = h.Now()
	return sample, nil
}

// SplitName reads "DEVICE" or "DEVICE/PORT". Without a port it gives -1.
func SplitName(name string) (device string, port int, err error) {
	device, number, hasPort := strings.Cut(name, "/")
	n, err := strconv.ParseUint(number, 10, 16)
	if device == "" || hasPort && err != nil {
		return "", 0, fmt.Errorf("%q is not a link: write DEVICE or DEVICE/PORT, as in mlx5_0/1", name)
	} else if !hasPort {
		return device, -1, nil
	}
	return device, int(n), nil
}
