package ibsim

import (
	"context"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/ibtally/ibtally/hw/mad"
	"golang.org/x/sys/unix"
)

const slots = 10

// Attachment is a simulated port that one client sends from.
type Attachment struct {
	ID                 string
	NodeInfo, PortInfo [64]byte
	Local              mad.LocalPort
	// Answer turns a request into its reply, and reports whether there is one.
	Answer func(*mad.Packet) bool
}

type seat struct {
	Attachment
	fd    int
	name  string
	batch *batch // its requests become their replies, which wait there for room in the client's socket
}

// Server lets ibsim's clients reach another simulator.
type Server struct {
	base    string
	control int
	attach  func(node string) (Attachment, error)
	seats   [slots]*seat
}

// Listen takes the socket names that begin with base. Attach finds the node that a client asks for; "" is the default one.
func Listen(base string, attach func(node string) (Attachment, error)) (*Server, error) {
	fd, err := boundSocket(socketName(base, "ctl"))
	if err != nil {
		unix.Close(fd)
		return nil, fmt.Errorf("cannot listen under the name %q (%w): stop the other simulator, or set IBSIM_SOCKNAME", base, err)
	}
	return &Server{base: base, control: fd, attach: attach}, nil
}

// Serve answers until the context ends, and then closes the sockets.
func (s *Server) Serve(ctx context.Context) {
	defer unix.Close(s.control)
	for ctx.Err() == nil {
		polls := []unix.PollFd{{Fd: int32(s.control), Events: unix.POLLIN}}
		for _, client := range s.seats {
			if client != nil && client.hasReplies() {
				polls = append(polls, unix.PollFd{Fd: int32(client.fd), Events: unix.POLLOUT})
			} else if client != nil {
				polls = append(polls, unix.PollFd{Fd: int32(client.fd), Events: unix.POLLIN})
			}
		}
		_, _ = unix.Poll(polls, 50) // an interrupted wait only ends early
		for slot, client := range s.seats {
			if client != nil && client.exchange(slot) != nil {
				s.free(slot)
			}
		}
		s.handleControl()
	}
	for slot := range s.seats {
		s.free(slot)
	}
}

func (s *Server) free(slot int) {
	if s.seats[slot] != nil {
		unix.Close(s.seats[slot].fd)
		s.seats[slot] = nil
	}
}

func (c *seat) hasReplies() bool { return c.batch.next < c.batch.count }

func (c *seat) exchange(slot int) error {
	b := c.batch
	if !c.hasReplies() {
		received, err := b.transfer(unix.SYS_RECVMMSG, c.fd, 0, batchSize)
		if err != nil {
			return err
		}
		b.next, b.count = 0, 0
		for i := range received {
			if b.headers[i].length == dataSize {
				b.datagrams[b.count] = c.answer(b.datagrams[i], slot)
				b.count++
			}
		}
	}
	if !c.hasReplies() {
		return nil
	}
	sent, err := b.transfer(unix.SYS_SENDMMSG, c.fd, b.next, b.count)
	b.next += sent
	return err
}

// answer reports a request that has no reply at once, as ibsim does: the C tools have no deadline of their own there.
func (c *seat) answer(d datagram, slot int) datagram {
	var p mad.Packet
	to := d.decode(&p)
	from := p.Address
	if from.LID == 0 {
		from.LID = c.Local.LID
	}
	binary.BigEndian.PutUint16(p.Message[8:], uint16(slot))
	request := p.Message
	if p.Address = to; !c.Answer(&p) || p.Err != nil {
		p.Message, p.Err, p.Length = request, mad.ErrLost, mad.Size
	}
	d.encode(&p, from, to)
	binary.BigEndian.PutUint64(d[24:], uint64(p.Length))
	return d
}

func (s *Server) handleControl() {
	buffer := make([]byte, controlSize+1)
	n, sender, err := unix.Recvfrom(s.control, buffer, 0)
	from, named := sender.(*unix.SockaddrUnix)
	message, ok := parseControl(buffer[:max(n, 0)])
	if err != nil || !named || !ok {
		return
	}
	if message.Type == controlConnect && !s.seat(&message) || message.Type != controlConnect && !s.describe(&message) {
		message.Type = controlError
	}
	// Recvfrom drops the name's final NUL. The client may have gone already.
	_ = unix.Sendto(s.control, message.bytes(), 0, &unix.SockaddrUnix{Name: from.Name + "\x00"})
}

func (s *Server) seat(message *control) bool {
	node, _, _ := strings.Cut(string(message.Data[12:12+nodeNameSize]), "\x00")
	attachment, err := s.attach(node)
	if err != nil {
		return false
	}
	name := socketName(s.base, "in", binary.NativeEndian.Uint32(message.Data[:]))
	for slot, client := range s.seats {
		// Connecting again fails if the client was killed, which frees its slot.
		if client != nil && client.name != name && unix.Connect(client.fd, &unix.SockaddrUnix{Name: client.name}) == nil {
			continue
		}
		s.free(slot)
		fd, err := boundSocket(socketName(s.base, "out", uint32(slot)))
		if err != nil || unix.Connect(fd, &unix.SockaddrUnix{Name: name}) != nil {
			unix.Close(fd)
			return false
		}
		s.seats[slot] = &seat{Attachment: attachment, fd: fd, name: name, batch: newBatch()}
		binary.NativeEndian.PutUint32(message.Data[:], uint32(slot))
		clear(message.Data[12:])
		copy(message.Data[12:12+nodeNameSize-1], attachment.ID)
		return true
	}
	return false
}

func (s *Server) describe(message *control) bool {
	if message.Slot >= slots || s.seats[message.Slot] == nil {
		return false
	}
	client := s.seats[message.Slot]
	message.Data = [64]byte{}
	switch message.Type {
	case controlDisconnect:
		s.free(int(message.Slot))
	case controlGetPort:
		binary.NativeEndian.PutUint16(message.Data[:], client.Local.LID)
		message.Data[2] = client.PortInfo[32] & 0x0f
	case controlGetNodeInfo:
		message.Data = client.NodeInfo
	case controlGetPortInfo:
		message.Data = client.PortInfo
	case controlGetPKeys:
		message.Data[0], message.Data[1] = 0xff, 0xff
	case controlGetVendor:
		copy(message.Data[signatureOffset:], signature)
	default:
		return false
	}
	return true
}
