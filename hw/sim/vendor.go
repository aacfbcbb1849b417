package sim

import (
	"cmp"
	"encoding/binary"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// bitString is a register's bytes. Offsets count from the top bit of the first.
type bitString []byte

func (b bitString) get(offset, bits int) int {
	return int((&attr.Field{Offset: offset, Bits: bits}).Get(b))
}

func (b bitString) put(offset, bits int, value uint64) {
	(&attr.Field{Offset: offset, Bits: bits}).Put(b, value)
}

func (b bitString) putText(offset, length int, text string, padding byte) {
	field := b[offset/8 : offset/8+length]
	for i := range field {
		field[i] = padding
	}
	copy(field, text)
}

// VendorCounts says what has been asked of NVIDIA's class, for tests.
type VendorCounts struct {
	Requests, Sets, Clears, LatchedReads int
}

// answerVendor answers NVIDIA's class, and reports whether there is a reply.
func (s *Sim) answerVendor(at *fabric.Port, p *mad.Packet) bool {
	const nvidia = 0x2c9
	m, model := &p.Message, s.PHY(at.Node)
	s.Vendor.Requests++
	if m.Method() == mad.Set {
		s.Vendor.Sets++
	}
	wrongKey := model.Key != 0 && binary.BigEndian.Uint64(m[24:]) != model.Key
	switch {
	case at.Node.VendorID != nvidia || model.Agent == PHYRefuses || s.bare || s.replay != nil:
		m.Answer(mad.StatusBadClass)
	case model.Agent == PHYSilent || wrongKey:
		return false
	case model.Agent == PHYBusy:
		m.Answer(mad.StatusBusy)
	case m.Attribute() == 0x0017 && m.Method() == mad.Get:
		clear(m[32:])
		s.putGeneralInfo(m[32:], at.Node)
		m.Answer(0)
	case m.Attribute() == 0x0050:
		s.answerConfigSpace(at.Node, m)
	case m.Attribute() == 0x0051 && model.Agent != PHYOld:
		s.answerRegister(at, p)
	default:
		m.Answer(mad.StatusUnsupported)
	}
	return true
}

// booting is how long a node's firmware has run when its ports start to count.
const booting = time.Second

func (s *Sim) uptime(n *fabric.Node) uint64 {
	return uint64((s.now - s.PHY(n).booted + booting).Seconds())
}

// putFirmware writes what GeneralInfo and MGIR have in the same places.
func (s *Sim) putFirmware(data bitString, n *fabric.Node) {
	c := s.chipOf(n)
	data.put(16, 16, uint64(n.DeviceID))
	data.put(224, 32, s.uptime(n))
	data.putText(384, 16, c.psid, 0)
	for i, part := range cmp.Or(s.PHY(n).Firmware, c.firmware) {
		data.put(544+32*i, 32, uint64(part))
	}
}

func (s *Sim) putGeneralInfo(data bitString, n *fabric.Node) {
	const registers = 1 << 20
	s.putFirmware(data, n)
	first, second := uint64(0x001d00e0), uint64(0x36)
	if n.Type == fabric.Switch {
		first, second = 0x0d1d01f6, 0x286
	}
	if s.PHY(n).Agent == PHYOld {
		first, second = first&^registers, 0
	}
	data.put(1024, 32, first)
	data.put(1056, 32, second)
}

// answerConfigSpace plays as much of a chip's configuration space as NVIDIA's tools need before they ask for registers.
func (s *Sim) answerConfigSpace(n *fabric.Node, m *mad.Message) {
	const (
		chipAt, mailbox = 0xf0014, 0x300000
		control         = mailbox + 0x3fc
		capabilityQuery = 0x84000001
	)
	model := s.PHY(n)
	if model.space == nil {
		pointerAt := uint32(0)
		if n.Type == fabric.Switch {
			pointerAt = 0x100000
		}
		model.space = map[uint32]uint32{chipAt: s.chipOf(n).id, pointerAt: 0x01000000 + mailbox}
	}

	modifier := m.Modifier()
	address, words := modifier&0xffff|modifier>>24<<16, min(modifier>>16&0x3f, 56)
	for i := range words {
		word := m[32+4*i:]
		if m.Method() == mad.Set {
			model.space[address+4*i] = binary.BigEndian.Uint32(word)
		}
		binary.BigEndian.PutUint32(word, model.space[address+4*i])
	}
	if model.space[control] == capabilityQuery {
		model.space[control] &^= 0xffff
		model.space[mailbox] = 0x20000000
	}
	m.Answer(0)
}

func (s *Sim) answerRegister(at *fabric.Port, p *mad.Packet) {
	const registerAt, blockSize, largest = 36, 220, 16 * 220
	m := &p.Message
	register := make(bitString, 2*blockSize)
	copy(register, m[registerAt:])
	status := s.readRegister(at, uint16(m.Modifier()), register)

	clear(m[registerAt:])
	if start := int(binary.BigEndian.Uint16(m[32:])) * blockSize; start < len(register) {
		copy(m[registerAt:], register[start:])
	} else if start >= largest {
		status = mad.StatusBadValue
	}
	switch s.PHY(at.Node).Agent {
	case PHYShort:
		p.Length = mad.Size / 2
	case PHYGarbage:
		bitString(m[registerAt:]).putText(0, blockSize, "", 0xff)
	}
	m.Answer(status)
}
