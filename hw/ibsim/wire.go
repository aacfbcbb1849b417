// Package ibsim speaks the socket protocol of the ibsim simulator, as a client and as a server.
package ibsim

import (
	"encoding/binary"
	"fmt"

	"github.com/ibtally/ibtally/hw/mad"
	"golang.org/x/sys/unix"
)

const (
	controlSize  = 80
	controlMagic = 0xdeadbeef
	dataSize     = 288
	madOffset    = 32
	nodeNameSize = 32
)

// Our server signs its vendor information, after the bytes that ibsim's clients read.
const (
	signature       = "ibtally"
	signatureOffset = 32
)

// Control message types.
const (
	controlError = iota
	controlConnect
	controlDisconnect
	controlGetPort
	controlGetVendor
	controlGetGID
	controlGetGUID
	controlGetNodeInfo
	controlGetPortInfo
	controlSetIsSM
	controlGetPKeys
)

// control is a control message, in host byte order.
type control struct {
	Magic, Slot, Type, Length uint32
	Data                      [64]byte
}

func (c *control) bytes() []byte {
	b, _ := binary.Append(nil, binary.NativeEndian, c) // cannot fail: the size is fixed
	return b
}

func parseControl(b []byte) (c control, ok bool) {
	_, err := binary.Decode(b, binary.NativeEndian, &c)
	return c, err == nil && len(b) == controlSize && c.Magic == controlMagic
}

// socketName is an abstract address; ibsim counts the final NUL as part of it.
func socketName(base, role string, number ...uint32) string {
	name := "@" + base + ":" + role
	for _, n := range number {
		name += fmt.Sprint(n)
	}
	return name + "\x00"
}

// datagram is one data message: an envelope, then the MAD.
type datagram [dataSize]byte

func (d *datagram) encode(p *mad.Packet, to, from mad.Address) {
	clear(d[:madOffset])
	binary.BigEndian.PutUint16(d[0:], to.LID)
	binary.BigEndian.PutUint16(d[4:], from.LID)
	binary.BigEndian.PutUint32(d[8:], to.QP)
	binary.BigEndian.PutUint32(d[12:], from.QP)
	if p.Err != nil {
		binary.BigEndian.PutUint32(d[16:], uint32(unix.ETIMEDOUT))
	}
	binary.BigEndian.PutUint64(d[24:], mad.Size)
	copy(d[madOffset:], p.Message[:])
}

// decode fills p, addressed from its sender, and gives the destination.
func (d *datagram) decode(p *mad.Packet) (to mad.Address) {
	*p = mad.Packet{
		Address: mad.Address{LID: binary.BigEndian.Uint16(d[4:]), QP: binary.BigEndian.Uint32(d[12:])},
		Length:  int(min(binary.BigEndian.Uint64(d[24:]), mad.Size)),
	}
	copy(p.Message[:], d[madOffset:madOffset+p.Length])
	if binary.BigEndian.Uint32(d[16:]) != 0 {
		p.Err = mad.ErrLost
	}
	return mad.Address{LID: binary.BigEndian.Uint16(d[0:]), QP: binary.BigEndian.Uint32(d[8:])}
}
