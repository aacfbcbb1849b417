// Package umad carries MADs over Linux's /dev/infiniband/umadN devices.
package umad

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/sysfs"
	"golang.org/x/sys/unix"
)

// maxTable is far above the 3 MiB of path records that a full subnet gives.
const maxTable = 64 << 20

// device is one open umad file.
type device struct {
	path   string
	fd     int
	agents map[uint8]uint32
}

// Transport is a mad.Transport on real hardware.
type Transport struct {
	general, smp *device
	planes       map[uint8]*device // by port number; a directed SMP leaves by the plane that its route starts with
	tree         sysfs.Tree
	notice       string
	needsGRH     bool
	polls        []unix.PollFd
	local        mad.LocalPort
	refused      []mad.Packet // requests that the kernel would not take
	out          [headerSize + mad.Size]byte
	in           []byte
	turn         int
}

// Open chooses a port in sysfs and opens it. Its errors say what to do next.
func Open(tree sysfs.Tree, options Options) (*Transport, error) {
	chosen, err := choose(tree, options)
	if err != nil {
		return nil, err
	}
	t := &Transport{in: make([]byte, headerSize+mad.Size), tree: tree, planes: map[uint8]*device{}}
	t.describe(chosen.general)
	t.local.NoSMP = chosen.smp == nil
	if len(chosen.elsewhere) > 0 {
		const format = "reading the subnet of %s; another is attached at %s, and --device chooses it"
		t.notice = fmt.Sprintf(format, chosen.general.Name(), names(chosen.elsewhere))
	}
	if err := t.openAll(chosen); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Transport) describe(port sysfs.Port) {
	t.local.Device, t.local.Number, t.local.GID = port.Device, uint8(port.Number), port.GID
	t.local.LID, t.local.SMLID, t.local.SMSL = port.LID, port.SMLID, port.SMSL
}

// RereadLocal looks up the port's LID and its subnet manager again.
func (t *Transport) RereadLocal() {
	ports, _ := t.tree.Ports(t.local.Device) // if it has gone, the next Send says so
	for _, port := range ports {
		if port.Number == int(t.local.Number) {
			t.describe(port)
		}
	}
}

// Notice says which subnet was chosen if there was more than one, or is "".
func (t *Transport) Notice() string { return t.notice }

func (t *Transport) openAll(chosen choice) (err error) {
	if t.general, err = t.open(chosen.general); err != nil || chosen.smp == nil {
		return err
	}
	t.smp = t.general
	if *chosen.smp != chosen.general {
		if t.smp, err = t.open(*chosen.smp); err != nil {
			return err
		}
	}
	for _, plane := range chosen.planes {
		t.local.Planes += string([]byte{uint8(plane.Number)})
		if plane == *chosen.smp {
			continue
		}
		if t.planes[uint8(plane.Number)], err = t.open(plane); err != nil {
			return err
		}
	}
	return nil
}

func (t *Transport) open(port sysfs.Port) (*device, error) {
	path, err := deviceFile(t.tree, port)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, openError(path, err)
	}
	t.polls = append(t.polls, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	// This must come before any agent, or the kernel uses a shorter header.
	if err := ioctl(fd, ioctlEnablePKey, nil); err != nil {
		return nil, fmt.Errorf("%s does not behave as a umad device (%w): check how /dev/infiniband was made", path, err)
	}
	return &device{path, fd, map[uint8]uint32{}}, nil
}

func openError(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("no permission to open %s: run as root, or give your group access with a udev rule", path)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is missing: check udev, or in a container pass /dev/infiniband through", path)
	}
	return fmt.Errorf("cannot open %s (%w): look in the kernel log", path, err)
}

// agent registers each class on first use.
func (d *device) agent(m *mad.Message) (uint32, error) {
	if id, ok := d.agents[m.Class()]; ok {
		return id, nil
	}
	r := registration{qp: 1, class: m.Class(), classVersion: m[2]}
	if m.IsSMP() {
		r.qp = 0
	} else if m.Class() == mad.ClassSA {
		r.rmppVersion = 1 // the kernel then reassembles tables
	}
	if m.HasOUI() {
		r.oui = [3]byte(m[37:40])
	}
	if err := ioctl(d.fd, ioctlRegisterAgent, &r); err != nil {
		return 0, err
	}
	d.agents[m.Class()] = r.id
	return r.id, nil
}

// Local describes the chosen port.
func (t *Transport) Local() mad.LocalPort { return t.local }

// Send hands one request to the kernel. A request that the kernel refuses fails alone.
func (t *Transport) Send(p *mad.Packet) error {
	d := t.deviceFor(&p.Message)
	if d == nil {
		t.refuse(p, fmt.Errorf("%s cannot send subnet management packets; on a multi-plane adapter, add an SMI device with `rdma dev add NAME type SMI parent %[1]s`", t.local.Device))
		return nil
	}
	agent, err := d.agent(&p.Message)
	if err == nil {
		err = t.post(d, agent, p)
	}
	switch {
	case errors.Is(err, unix.EIO), errors.Is(err, unix.ENODEV), errors.Is(err, unix.EPIPE):
		return t.gone(err)
	case errors.Is(err, unix.ENOMEM), errors.Is(err, unix.EAGAIN):
		// The client's deadline will bring a retry.
	case err != nil:
		t.refuse(p, fmt.Errorf("%s refused the request: %w", d.path, err))
	}
	return nil
}

func (t *Transport) deviceFor(m *mad.Message) *device {
	if !m.IsSMP() {
		return t.general
	}
	if len(t.planes) > 0 && m.Class() == mad.ClassDirected && m.Route() != "" {
		return cmp.Or(t.planes[m.Route()[0]], t.smp)
	}
	return t.smp
}

// post writes a request, with a global route header if the port turns out to need one.
func (t *Transport) post(d *device, agent uint32, p *mad.Packet) error {
	if p.Message.IsSMP() || p.Address.GID != [16]byte{} {
		return t.write(d, agent, p)
	}
	if !t.needsGRH {
		if err := t.write(d, agent, p); !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	routed, err := t.withGRH(p)
	if err != nil {
		return err
	}
	err = t.write(d, agent, routed)
	t.needsGRH = t.needsGRH || err == nil
	return err
}

func (t *Transport) write(d *device, agent uint32, p *mad.Packet) error {
	encode(&t.out, agent, p)
	for {
		if _, err := unix.Write(d.fd, t.out[:]); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func (t *Transport) refuse(p *mad.Packet, why error) {
	t.refused = append(t.refused, mad.Packet{Address: p.Address, Message: p.Message, Length: mad.Size, Err: why})
}

func (t *Transport) gone(err error) error {
	return fmt.Errorf("the device %s has gone away (%w): look in the kernel log", t.local.Device, err)
}

// Receive gives the next reply or timeout notice.
func (t *Transport) Receive(p *mad.Packet, wait time.Duration) (bool, error) {
	if len(t.refused) > 0 {
		*p, t.refused = t.refused[0], t.refused[1:]
		return true, nil
	}
	if got, err := t.readAny(p); got || err != nil {
		return got, err
	}
	timeout := unix.NsecToTimespec(int64(wait))
	if _, err := unix.Ppoll(t.polls, &timeout, nil); err != nil && !errors.Is(err, unix.EINTR) {
		return false, t.gone(err)
	}
	for _, poll := range t.polls {
		if poll.Revents&(unix.POLLERR|unix.POLLHUP|unix.POLLNVAL) != 0 {
			return false, t.gone(unix.EIO)
		}
	}
	return t.readAny(p)
}

// readAny tries the descriptors in turn, so that neither starves the other.
func (t *Transport) readAny(p *mad.Packet) (bool, error) {
	for range t.polls {
		t.turn = (t.turn + 1) % len(t.polls)
		fd := int(t.polls[t.turn].Fd)
		n, err := unix.Read(fd, t.in)
		if needed := int(binary.NativeEndian.Uint32(t.in[16:])); errors.Is(err, unix.ENOSPC) && needed <= maxTable {
			t.in = make([]byte, max(needed, len(t.in)))
			n, err = unix.Read(fd, t.in)
		}
		switch {
		case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
		case err != nil:
			return false, t.gone(err)
		case n >= headerSize:
			decode(t.in[:n], p)
			return true, nil
		}
	}
	return false, nil
}

// Close closes the descriptors, which also removes their agents.
func (t *Transport) Close() error {
	var err error
	for _, poll := range t.polls {
		err = errors.Join(err, unix.Close(int(poll.Fd)))
	}
	t.polls = nil
	return err
}
