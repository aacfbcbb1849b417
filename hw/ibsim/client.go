package ibsim

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/mad"
	"golang.org/x/sys/unix"
)

const (
	controlTimeout = 5 * time.Second
	// receiveTimeout ends a blocking read, which saves the poll before each batch.
	receiveTimeout = 20 * time.Millisecond
)

var errRefused = errors.New("refused")

// Client is a mad.Transport attached to one node of a running ibsim.
type Client struct {
	base          string
	control, data int
	slot          uint32
	local         mad.LocalPort
	out, in       *batch
	backlog       []datagram // sent while out was full
	hasRegisters  bool       // the server is ours, and answers NVIDIA's class
	withheld      []mad.Packet
	release       func() error
}

// Dial attaches to the simulator whose sockets are named after base, at the node with this ID or description, or else the first node.
func Dial(base, node string) (*Client, error) {
	if len(node) >= nodeNameSize {
		return nil, fmt.Errorf("SIM_HOST %q is longer than ibsim's %d characters: use the node's ID", node, nodeNameSize-1)
	}
	c := &Client{base: base, control: -1, data: -1, out: newBatch(), in: newBatch()}
	if err := c.connect(node); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func boundSocket(name string) (int, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return -1, err
	}
	return fd, unix.Bind(fd, &unix.SockaddrUnix{Name: name})
}

func (c *Client) connect(node string) (err error) {
	id := 1 + rand.Uint32N(math.MaxInt32)
	if c.control, err = boundSocket(socketName(c.base, "ctl", id)); err != nil {
		return fmt.Errorf("cannot make a socket for ibsim (is IBSIM_SOCKNAME too long?): %w", err)
	}
	// ibsim exits if this socket is missing when it gets the CONNECT.
	if c.data, err = boundSocket(socketName(c.base, "in", id)); err != nil {
		return fmt.Errorf("cannot make a socket for ibsim: %w", err)
	}
	if unix.Connect(c.control, &unix.SockaddrUnix{Name: socketName(c.base, "ctl")}) != nil {
		return fmt.Errorf("no ibsim is listening under the name %q: start `ibsim -s FILE` or `ibtally --fabric demo simulate`, or set IBSIM_SOCKNAME", c.base)
	}
	hello := control{Type: controlConnect, Length: 12 + nodeNameSize}
	binary.NativeEndian.PutUint32(hello.Data[:], id)
	copy(hello.Data[12:], node)
	reply, err := c.ask(hello)
	if errors.Is(err, errRefused) {
		return fmt.Errorf("ibsim refused the connection: its 10 client slots are taken (free one with X on its console), or it has no node %q (check SIM_HOST)", node)
	} else if err != nil {
		return err
	}
	c.slot = binary.NativeEndian.Uint32(reply.Data[:])
	c.release = sync.OnceValue(func() error {
		goodbye := control{Magic: controlMagic, Slot: c.slot, Type: controlDisconnect}
		_, err := unix.Write(c.control, goodbye.bytes())
		return err
	})
	if err := unix.Connect(c.data, &unix.SockaddrUnix{Name: socketName(c.base, "out", c.slot)}); err != nil {
		return c.gone(err)
	}
	timeout := unix.NsecToTimeval(int64(receiveTimeout))
	if err := errors.Join(unix.SetsockoptTimeval(c.data, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout), unix.SetNonblock(c.data, false)); err != nil {
		return fmt.Errorf("cannot set up the socket for ibsim: %w", err)
	}
	vendor, err := c.ask(control{Type: controlGetVendor})
	if err != nil {
		return err
	}
	c.hasRegisters = bytes.HasPrefix(vendor.Data[signatureOffset:], []byte(signature))
	return c.describeLocal()
}

func (c *Client) describeLocal() error {
	port, err := c.ask(control{Type: controlGetPortInfo, Length: 64})
	if err != nil {
		return err
	}
	field := func(name string) uint64 { return attr.PortInfo.Field(name).Get(port.Data[:]) }
	c.local = mad.LocalPort{Device: "ibsim0", Number: uint8(field("LocalPort")), LID: uint16(field("Lid")), SMLID: uint16(field("SMLid")), SMSL: uint8(field("SMSL"))}
	// The port GUID stays zero: ibsim's control messages give the node's instead.
	binary.BigEndian.PutUint64(c.local.GID[:], field("GidPrefix"))
	return nil
}

func (c *Client) ask(request control) (control, error) {
	request.Magic, request.Slot = controlMagic, c.slot
	if _, err := unix.Write(c.control, request.bytes()); err != nil {
		return control{}, c.gone(err)
	}
	buffer := make([]byte, controlSize+1)
	for deadline := time.Now().Add(controlTimeout); time.Now().Before(deadline); {
		poll(c.control, unix.POLLIN, time.Until(deadline))
		n, _ := unix.Read(c.control, buffer)
		if reply, ok := parseControl(buffer[:max(n, 0)]); ok && reply.Type == controlError {
			return reply, errRefused
		} else if ok {
			return reply, nil
		}
	}
	return control{}, fmt.Errorf("ibsim %q does not answer: check that it is not stopped or still loading", c.base)
}

func poll(fd int, events int16, wait time.Duration) {
	timeout := unix.NsecToTimespec(int64(max(wait, 0)))
	_, _ = unix.Ppoll([]unix.PollFd{{Fd: int32(fd), Events: events}}, &timeout, nil) // the read or write that follows reports errors
}

func (c *Client) gone(err error) error {
	return fmt.Errorf("ibsim %q has gone away (%w): start it again", c.base, err)
}

// Local describes the port that the client is attached to.
func (c *Client) Local() mad.LocalPort { return c.local }

// HasRegisters is false for ibsim itself, whose nodes have no PHY data whatever chips they claim to be.
func (c *Client) HasRegisters() bool { return c.hasRegisters }

// Send queues a packet for the next Receive. An SMP leaves at once: its window is so small that any wait is lost time.
func (c *Client) Send(p *mad.Packet) error {
	// ibsim has no agent for this class. At OpenSM's node it passes the request to OpenSM, whose ibsim library then crashes.
	if p.Message.Class() == mad.ClassNVIDIA && !c.hasRegisters {
		c.withheld = append(c.withheld, *p)
		return nil
	}
	from := mad.Address{QP: min(p.Address.QP, 1)}
	if p.Message.Class() == mad.ClassDirected {
		from.LID = mad.PermissiveLID
	}
	if len(c.backlog) > 0 || c.out.count == batchSize {
		c.backlog = append(c.backlog, datagram{})
		c.backlog[len(c.backlog)-1].encode(p, p.Address, from)
		return nil
	}
	c.out.datagrams[c.out.count].encode(p, p.Address, from)
	if c.out.count++; !p.Message.IsSMP() {
		return nil
	} else if err := c.flush(); err != nil {
		return c.gone(err)
	}
	return nil
}

// flush sends what the socket has room for. It never blocks, because ibsim stalls while its replies go unread.
func (c *Client) flush() error {
	for out := c.out; out.count > 0; {
		n, err := out.transfer(unix.SYS_SENDMMSG, c.data, out.next, out.count)
		if out.next += n; err != nil || out.next < out.count {
			return err
		}
		out.next, out.count = 0, copy(out.datagrams[:], c.backlog)
		c.backlog = c.backlog[:copy(c.backlog, c.backlog[out.count:])]
	}
	return nil
}

// Receive gives the next reply.
func (c *Client) Receive(p *mad.Packet, wait time.Duration) (bool, error) {
	if len(c.withheld) > 0 {
		*p, c.withheld = c.withheld[0], c.withheld[1:]
		p.Length, p.Err = mad.Size, mad.ErrLost // as ibsim itself gives it back from any other node
		return true, nil
	}
	if c.in.next == c.in.count {
		if err := c.refill(wait); err != nil {
			return false, c.gone(err)
		}
	}
	for in := c.in; in.next < in.count; {
		in.next++
		if in.headers[in.next-1].length == dataSize {
			in.datagrams[in.next-1].decode(p)
			return true, nil
		}
	}
	return false, nil
}

func (c *Client) refill(wait time.Duration) (err error) {
	if err := c.flush(); err != nil {
		return err
	}
	c.in.next = 0
	events := int16(unix.POLLIN)
	if c.out.count > 0 {
		events |= unix.POLLOUT
	} else if wait >= receiveTimeout {
		c.in.count, err = c.in.await(c.data)
		return err
	}
	poll(c.data, events, wait)
	c.in.count, err = c.in.transfer(unix.SYS_RECVMMSG, c.data, 0, batchSize)
	return err
}

// Release gives the client's slot back. Unlike the other methods it is safe while another goroutine uses the client.
func (c *Client) Release() error {
	if c.release == nil {
		return nil
	}
	return c.release()
}

// Close gives the slot back and closes the sockets.
func (c *Client) Close() error {
	err := c.Release()
	for _, fd := range []*int{&c.control, &c.data} {
		if *fd >= 0 {
			unix.Close(*fd)
			*fd = -1
		}
	}
	return err
}
