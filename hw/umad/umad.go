// Package umad carries MADs over Linux's /dev/infiniband/umadN devices.
package umad

import (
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
	port := chosen.general
	t := &Transport{in: make([]byte, headerSize+mad.Size), local: mad.LocalPort{
		Device: port.Device, Number: uint8(port.Number), GID: port.GID, LID: port.LID, SMLID: port.SMLID, SMSL: port.SMSL, NoSMP: chosen.smp == nil,
	}}
	if t.general, err = t.open(tree, port); err == nil && chosen.smp != nil {
		if t.smp = t.general; chosen.smp.Device != port.Device {
			t.smp, err = t.open(tree, *chosen.smp)
		}
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Transport) open(tree sysfs.Tree, port sysfs.Port) (*device, error) {
	path, err := deviceFile(tree, port)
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
	d := t.general
	if p.Message.IsSMP() {
		d = t.smp
	}
	if d == nil {
		t.refuse(p, fmt.Errorf("%s cannot send subnet management packets; on a multi-plane adapter, add an SMI device with `rdma dev add NAME type SMI parent %[1]s`", t.local.Device))
		return nil
	}
	agent, err := d.agent(&p.Message)
	if err == nil {
		encode(&t.out, agent, p)
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Write(d.fd, t.out[:])
		}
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
