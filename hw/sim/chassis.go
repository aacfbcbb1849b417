package sim

import (
	"fmt"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// The registers of a switch's hardware, beside MTMP.
const (
	mfcr  = 0x9001
	mfsm  = 0x9003
	mfsl  = 0x9004
	fore  = 0x9007
	mtcap = 0x9009
	msps  = 0x900d
	msgi  = 0x9021
	mgpir = 0x9100
)

// SupplyState is the condition of one bay.
type SupplyState uint8

// The states of a bay.
const (
	SupplyGood SupplyState = iota
	SupplyDead
	SupplyFanDead
	SupplyAbsent
)

// ChassisKind says how much of its hardware a switch reports.
type ChassisKind uint8

// The kinds, as ibswinfo's users have reported them.
const (
	Unmanaged ChassisKind = iota
	Managed               // its supplies have no names or watts, and it lists no fans
	Director              // a chip in a director, which shows no supply as fitted and lists no fans
	Unserved              // its firmware refuses these registers
)

const (
	slowestFan, fastestFan = 3000, 25000 // the limits, in revolutions a minute
	boardSensor            = 1
)

// Chassis is a switch's supplies, fans and sensors. Its zero value is a healthy switch.
type Chassis struct {
	Kind     ChassisKind
	Supplies [2]SupplyState
	Celsius  float64 // of the chip; 0 for its usual temperature

	fanSpeeds map[int]int // by tachometer, where it is not the usual one
	overlays  map[registerKey][]byte
}

type registerKey struct {
	id    uint16
	index int
}

// Chassis gives a switch's hardware, to read or change.
func (s *Sim) Chassis(n *fabric.Node) *Chassis { return &s.PHY(n).chassis }

// Assign gives a variable a value, and can put the old one back.
func Assign[T any](variable *T, value T) Change {
	return func() func() {
		before := *variable
		*variable = value
		return func() { *variable = before }
	}
}

// Tachometers gives how many a switch has: 12 on a QM8790, and 14 on a QM9790. They are numbered from 1.
func (s *Sim) Tachometers(n *fabric.Node) int {
	if s.chipOf(n) == quantum2 {
		return 14
	}
	return 12
}

// SlowFan makes one tachometer read some revolutions a minute.
func (s *Sim) SlowFan(n *fabric.Node, tachometer, rpm int) Change {
	return func() func() {
		c := s.Chassis(n)
		if c.fanSpeeds == nil {
			c.fanSpeeds = map[int]int{}
		}
		c.fanSpeeds[tachometer] = rpm
		return func() { delete(c.fanSpeeds, tachometer) }
	}
}

// OverlayHardware makes a hardware register hold some bytes, whatever the switch does.
func (s *Sim) OverlayHardware(n *fabric.Node, id uint16, index int, data []byte) Change {
	return func() func() {
		c := s.Chassis(n)
		if c.overlays == nil {
			c.overlays = map[registerKey][]byte{}
		}
		c.overlays[registerKey{id, index}] = data
		return func() { delete(c.overlays, registerKey{id, index}) }
	}
}

func indexIn(id uint16, r bitString) int {
	switch id {
	case mfsm, mfsl:
		return r.get(0, 8)
	case mtmp:
		return r.get(20, 12)
	}
	return 0
}

// readHardware answers MTMP for any node, and the other registers for a switch.
func (s *Sim) readHardware(n *fabric.Node, id uint16, r bitString) mad.Status {
	c, index := s.Chassis(n), indexIn(id, r)
	if id == mtmp && r.get(65, 1) == 1 {
		s.Vendor.Clears++ // mtr resets the peak
	}
	clear(r)
	if data, isPlanted := c.overlays[registerKey{id, index}]; isPlanted {
		copy(r, data)
		return 0
	}
	if c.Kind == Unserved || n.Type != fabric.Switch && id != mtmp {
		return noSuchRegister
	}

	switch id {
	case msgi:
		s.putIdentity(n, r)
	case mgpir:
		r.put(56, 8, uint64(s.chipOf(n).cages))
	case msps:
		putSupplies(n, c, r)
	case mtcap:
		r.put(25, 7, uint64(sensorsOf(c)))
		r.put(64, 64, 1<<sensorsOf(c)-1)
	case mtmp:
		return putSensor(n, c, index, r)
	default:
		return s.putFans(n, id, index, r)
	}
	return 0
}

func (s *Sim) putIdentity(n *fabric.Node, r bitString) {
	r.putText(0, 24, fmt.Sprintf("SIM%09X", n.GUID&0xfffffffff), 0)
	r.putText(256, 20, fmt.Sprintf("EX-SW%d", s.chipOf(n).cages), 0)
	r.putText(448, 4, "A1", 0)
	r.putText(512, 64, "Example switch", 0)
}

func putSupplies(n *fabric.Node, c *Chassis, r bitString) {
	const supplyBytes, fitted, dcGood, fanGood, fanUnknown, hasReading = 80, 5, 1, 2, 3, 8
	for bay, state := range c.Supplies {
		if state == SupplyAbsent || c.Kind == Director {
			continue
		}
		supply := r[bay*supplyBytes:]
		supply.put(0, 4, fitted)
		if state != SupplyDead {
			supply.put(24, 4, dcGood)
		}
		if c.Kind == Managed {
			supply.put(60, 4, fanUnknown)
			continue
		}

		supply.putText(128, 12, fmt.Sprintf("PSU%08X%d", n.GUID&0xffffffff, bay), 0)
		supply.putText(384, 16, "EX-PSU-AC", 0)
		if state == SupplyGood {
			supply.put(60, 4, fanGood)
		}
		if state != SupplyDead {
			supply.put(64, 4, hasReading)
			supply.put(68, 28, uint64(250+100*scatter(n.Entry(), 90+bay)))
		}
	}
}

// sensorsOf counts the chip's too. Only an unmanaged switch has any on its board.
func sensorsOf(c *Chassis) int {
	if c.Kind == Unmanaged {
		return 2
	}
	return 1
}

func putSensor(n *fabric.Node, c *Chassis, index int, r bitString) mad.Status {
	const eighths, alarmEnds, alarmStarts = 8, 95, 105
	if index >= sensorsOf(c) {
		return mad.StatusBadValue
	}
	r.put(20, 12, uint64(index))
	if index == boardSensor {
		r.put(48, 16, uint64(eighths*(27+6*scatter(n.Entry(), 97))))
		return 0
	}

	usual := 44 + 18*scatter(n.Entry(), 99)
	celsius := usual
	if c.Celsius != 0 {
		celsius = c.Celsius
	}
	r.put(48, 16, uint64(eighths*celsius))
	r.put(64, 1, 1)
	r.put(80, 16, uint64(eighths*max(celsius, usual+3)))
	r.put(112, 16, eighths*alarmStarts)
	r.put(144, 16, eighths*alarmEnds)
	return 0
}

func (s *Sim) fanSpeed(n *fabric.Node, tachometer int) int {
	if rpm, isPlanted := s.Chassis(n).fanSpeeds[tachometer]; isPlanted {
		return rpm
	}
	// The two rotors of a fan differ.
	return 5800 + 900*(tachometer%2) + int(300*scatter(n.Entry(), 70+tachometer))
}

func (s *Sim) putFans(n *fabric.Node, id uint16, index int, r bitString) mad.Status {
	count := 0
	if s.Chassis(n).Kind == Unmanaged {
		count = s.Tachometers(n)
	}
	var listed, tooSlow uint64
	for tachometer := 1; tachometer <= count; tachometer++ {
		listed |= 1 << tachometer
		if s.fanSpeed(n, tachometer) < slowestFan {
			tooSlow |= 1 << tachometer
		}
	}

	switch {
	case id == mfcr:
		r.put(32, 16, listed)
	case id == fore:
		r.put(0, 16, tooSlow)
	case listed>>index&1 == 0:
		return mad.StatusBadValue
	case id == mfsm:
		r.put(0, 8, uint64(index))
		r.put(48, 16, uint64(s.fanSpeed(n, index)))
	case id == mfsl:
		r.put(0, 8, uint64(index))
		r.put(48, 16, slowestFan)
		r.put(80, 16, fastestFan)
	}
	return 0
}
