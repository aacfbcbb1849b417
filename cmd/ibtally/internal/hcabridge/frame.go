package main

import (
	"encoding/binary"

	"github.com/ibtally/ibtally/hw/mad"
)

// Where things start in a frame.
const (
	destinationAt = 0
	sourceAt      = 4
	statusAt      = 16
	messageAt     = 32
)

// Where things start in its MAD.
const (
	hopPointerAt = 6
	hopCountAt   = 7
	clientAt     = 8 // the top two bytes of the transaction ID, where ibsim writes its number for the sender
)

// becomeManager is the status of the frame with which the driver says that a subnet manager has taken its port.
// Any other status but 0 says that the manager has left.
const becomeManager = 1

// frame is ibsim's envelope, and then a MAD.
type frame [messageAt + mad.Size]byte

func (f *frame) destination() uint16 { return binary.BigEndian.Uint16(f[destinationAt:]) }

func (f *frame) setSource(lid uint16) { binary.BigEndian.PutUint16(f[sourceAt:], lid) }

func (f *frame) status() uint32 { return binary.BigEndian.Uint32(f[statusAt:]) }

func (f *frame) message() *mad.Message { return (*mad.Message)(f[messageAt:]) }

func (f *frame) setHopPointer(hop uint8) { f.message()[hopPointerAt] = hop }

// arrive makes a frame of the simulator's look as it would after its last hop on a wire.
func (f *frame) arrive() {
	m := f.message()
	isReply := m.Method()&mad.Response != 0
	if isReply {
		binary.BigEndian.PutUint16(m[clientAt:], 0) // the kernel finds the sender by its own ID
	}

	switch hops := m[hopCountAt]; {
	case m.Class() != mad.ClassDirected || hops == 0:
	case isReply:
		f.setHopPointer(1)
	default:
		f.setHopPointer(hops)
	}
}
