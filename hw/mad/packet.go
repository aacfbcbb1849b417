// Package mad sends management datagrams over any transport, and owns windows, timeouts, retries and redirection.
package mad

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Size is the length of every MAD.
const Size = 256

// Management classes.
const (
	ClassSMP      = 0x01
	ClassSA       = 0x03
	ClassPMA      = 0x04
	ClassNVIDIA   = 0x0a
	ClassDirected = 0x81
)

// Methods. A reply has the Response bit set, and answers a Set as if it were a Get.
const (
	Get      = 0x01
	Set      = 0x02
	GetTable = 0x12
	Response = 0x80
)

// Well-known addresses and limits.
const (
	PermissiveLID = 0xffff
	MaxUnicastLID = 0xbfff
	DefaultQKey   = 0x80010000
	MaxHops       = 63
)

// ValidLID reports whether a port can be addressed by lid.
func ValidLID(lid uint16) bool { return lid != 0 && lid <= MaxUnicastLID }

// Message is the bytes of one MAD.
type Message [Size]byte

// Class gives the management class.
func (m *Message) Class() uint8 { return m[1] }

// Method gives the method, with the Response bit.
func (m *Message) Method() uint8 { return m[3] }

// IsSMP reports whether the message travels on QP 0.
func (m *Message) IsSMP() bool { return m[1] == ClassSMP || m[1] == ClassDirected }

// Status gives the status, without a directed route's direction bit.
func (m *Message) Status() Status {
	status := Status(binary.BigEndian.Uint16(m[4:]))
	if m[1] == ClassDirected {
		status &^= 0x8000
	}
	return status
}

// TID gives the half of the transaction ID that belongs to the sender.
func (m *Message) TID() uint32 { return binary.BigEndian.Uint32(m[12:]) }

// Attribute gives the attribute ID.
func (m *Message) Attribute() uint16 { return binary.BigEndian.Uint16(m[16:]) }

// Modifier gives the attribute modifier.
func (m *Message) Modifier() uint32 { return binary.BigEndian.Uint32(m[20:]) }

// Data gives the attribute's bytes.
func (m *Message) Data() []byte {
	switch {
	case m.IsSMP():
		return m[64:128]
	case m[1] == ClassSA:
		return m[56:]
	}
	return m[64:]
}

// Route gives a directed SMP's path.
func (m *Message) Route() Route { return Route(m[129 : 129+min(m[7], MaxHops)]) }

// Answer turns a request into its reply.
func (m *Message) Answer(status Status) {
	m[3] = replyMethod(m[3])
	if m[1] == ClassDirected {
		status |= 0x8000
	}
	binary.BigEndian.PutUint16(m[4:], uint16(status))
}

func replyMethod(method uint8) uint8 {
	if method == Set {
		method = Get
	}
	return method | Response
}

// Route is a directed route: the exit port of each hop, one byte each. The empty route is the local node.
type Route string

// ParseRoute reads the form "0,1,3".
func ParseRoute(text string) (Route, error) {
	parts := strings.Split(text, ",")
	if strings.TrimSpace(parts[0]) != "0" || len(parts) > MaxHops+1 {
		return "", fmt.Errorf("%q is not a directed route: it starts with 0 and has at most %d hops, as in 0,1,3", text, MaxHops)
	}
	var route Route
	for _, part := range parts[1:] {
		port, err := strconv.ParseUint(strings.TrimSpace(part), 10, 8)
		if err != nil || port == 0 || port == 255 {
			return "", fmt.Errorf("%q is not a directed route: %q is not a port from 1 to 254", text, part)
		}
		route = route.Through(uint8(port))
	}
	return route, nil
}

// Through extends the route by one hop.
func (r Route) Through(port uint8) Route { return r + Route([]byte{port}) }

func (r Route) String() string {
	text := []byte{'0'}
	for i := range len(r) {
		text = strconv.AppendUint(append(text, ','), uint64(r[i]), 10)
	}
	return string(text)
}

// Address is where a packet goes, or came from.
type Address struct {
	LID       uint16
	QP, QKey  uint32
	SL        uint8
	PKeyIndex uint16
	GID       [16]byte // if not zero, the packet carries a global route header
	GUID      uint64   // of the port at LID, if known, for a local port that can send only with such a header
}

// Packet is a MAD with its envelope.
type Packet struct {
	Address Address
	Message Message
	Timeout time.Duration // outgoing: how long the reply is awaited
	Length  int           // incoming: bytes of Message that arrived
	Table   []byte        // incoming: all records of an SA table, when the transport reassembles it
	Time    time.Time     // incoming: when it was read; the client fills it in unless the transport does
	Err     error         // incoming: this is our own request, come back undelivered; ErrLost is retried
}

// LocalPort describes the port that a transport sends from.
type LocalPort struct {
	Device     string
	Number     uint8
	GID        [16]byte
	LID, SMLID uint16
	SMSL       uint8
	NoSMP      bool // the port has no QP 0, so it cannot discover
	// Planes holds the port number of each plane, one byte each, if it is a port of a multi-plane adapter.
	Planes string
}

// Transport moves packets. One goroutine uses it at a time.
type Transport interface {
	// Send may hold the packet back until the next Receive.
	Send(*Packet) error
	// Receive waits at most wait, and reports whether it filled the packet.
	Receive(p *Packet, wait time.Duration) (bool, error)
	Local() LocalPort
	Close() error
}

// Clock is the time that deadlines and readings go by.
type Clock interface {
	Now() time.Time
	Sleep(context.Context, time.Duration) error
}

// The ways in which one request fails, apart from a Status.
var (
	ErrLost      = errors.New("no reply")
	ErrBusy      = errors.New("the device stayed busy")
	ErrRedirects = errors.New("redirected too many times")
	errReadOnly  = errors.New("resets are not allowed")
)

// Status is a reply's status field, and an error when it is not zero.
type Status uint16

// Status values.
const (
	StatusBusy        Status = 0x01
	StatusRedirect    Status = 0x02
	StatusBadClass    Status = 0x04
	StatusBadMethod   Status = 0x08
	StatusUnsupported Status = 0x0c
	StatusBadValue    Status = 0x1c
	StatusNoRecords   Status = 0x0300
	StatusManyRecords Status = 0x0400
)

func (s Status) Error() string {
	meaning, ok := map[Status]string{
		StatusBadClass: "class or version not supported", StatusBadMethod: "method not supported",
		StatusUnsupported: "not supported by the device", StatusBadValue: "the device rejects the port number or another value",
		StatusNoRecords: "no such record", StatusManyRecords: "more than one record",
	}[s]
	if !ok {
		meaning = "refused"
	}
	return fmt.Sprintf("%s (MAD status 0x%04x)", meaning, uint16(s))
}

// Unsupported reports whether err is a device saying that it lacks an attribute.
func Unsupported(err error) bool {
	return errors.Is(err, StatusUnsupported) || errors.Is(err, StatusBadClass) || errors.Is(err, StatusBadMethod)
}

// SetVendor sets the attribute modifier, and the OUI in the vendor classes that have one.
func (m *Message) SetVendor(modifier, oui uint32) {
	binary.BigEndian.PutUint32(m[20:], modifier)
	if m.HasOUI() {
		binary.BigEndian.PutUint32(m[36:], oui&0xffffff)
	}
}

// HasOUI reports whether the class is in the second vendor range, where bytes 37 to 39 name the vendor.
func (m *Message) HasOUI() bool { return m[1] >= 0x30 && m[1] <= 0x4f }
