package mad

import (
	"bytes"
	"encoding/binary"
	"time"
)

// Request is one question and what to do with the answer. It can be filled in again and resubmitted once Done has been called.
type Request struct {
	Packet
	// Done gets the reply, which is valid only during the call, or else an error.
	Done func(reply *Packet, err error)
	// Attempts and Patience, if not zero, replace the client's Attempts and Timeout.
	Attempts int
	Patience time.Duration
	// Callee is set on a request that the agent answers if it answers any. See Silences. Filling r in again clears it.
	Callee Callee
	// Dispensable lets a request with a Callee fail unsent while many agents are silent.
	Dispensable bool

	route     Route
	to        *destination
	next      *Request
	due       time.Time // in flight: the deadline; after BUSY: the end of the pause
	failures  int
	busy      int
	redirects int
}

func (r *Request) header(class, version, method uint8, attribute uint16, modifier uint32) {
	r.Packet, r.route, r.Callee = Packet{}, "", Callee{}
	m := &r.Message
	m[0], m[1], m[2], m[3] = 1, class, version, method
	binary.BigEndian.PutUint16(m[16:], attribute)
	binary.BigEndian.PutUint32(m[20:], modifier)
}

// Directed makes r an SMP Get along a directed route.
func (r *Request) Directed(route Route, attribute uint16, modifier uint32) *Request {
	r.header(ClassDirected, 1, Get, attribute, modifier)
	r.Address.LID, r.route = PermissiveLID, route
	r.Message[7] = uint8(len(route))
	binary.BigEndian.PutUint32(r.Message[32:], 0xffffffff)
	copy(r.Message[129:192], route)
	return r
}

// Routed makes r an SMP Get to a LID.
func (r *Request) Routed(lid uint16, attribute uint16, modifier uint32) *Request {
	r.header(ClassSMP, 1, Get, attribute, modifier)
	r.Address.LID = lid
	return r
}

// General makes r a request to the agent of a class that listens on QP 1.
func (r *Request) General(to Address, class, method uint8, attribute uint16, modifier uint32) *Request {
	version := uint8(1)
	if class == ClassSA {
		version = 2
	}
	r.header(class, version, method, attribute, modifier)
	to.QP, to.QKey = 1, DefaultQKey
	r.Address = to
	return r
}

// answeredBy reports whether a packet with the right TID really is r's reply.
func (r *Request) answeredBy(p *Packet) bool {
	asked, got := &r.Message, &p.Message
	if got[0] != 1 || got.Class() != asked.Class() || got.Method() != replyMethod(asked.Method()) || got.Attribute() != asked.Attribute() {
		return false
	}
	switch {
	case got.Status() != 0:
		return p.Length >= 24 && (got.Status() != StatusRedirect || p.Length >= Size)
	case got.Class() == ClassSA:
		return p.Length >= 56
	case p.Length < Size || got.Modifier() != asked.Modifier():
		return false
	case got.Class() == ClassPMA && selectsPort(got.Attribute()):
		// mlx5's driver leaves PortSelect 0 in the replies that it makes itself.
		port := got.Data()[1]
		return port == asked.Data()[1] || port == 0 || got.AllOnes()
	}
	return true
}

// AllOnes spots the reply of a failing device. The client passes it on, so that the device is not taken for a silent one.
func (m *Message) AllOnes() bool {
	data := m.Data()
	return data[0] == 0xff && bytes.Count(data, []byte{0xff}) == len(data)
}

// selectsPort reports whether a standard PMA attribute echoes PortSelect.
func selectsPort(attribute uint16) bool { return attribute >= 0x12 && attribute <= 0x37 }

// redirection reads the address in a ClassPortInfo.
func redirection(data []byte, from Address) Address {
	to := Address{
		LID:       binary.BigEndian.Uint16(data[28:]),
		QP:        binary.BigEndian.Uint32(data[32:]) & 0xffffff,
		QKey:      binary.BigEndian.Uint32(data[36:]),
		SL:        data[25] >> 4,
		PKeyIndex: from.PKeyIndex,
		GUID:      from.GUID,
	}
	if to.LID == 0 {
		to.LID = from.LID
		copy(to.GID[:], data[8:24])
	}
	return to
}
