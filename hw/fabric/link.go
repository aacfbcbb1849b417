package fabric

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/hw/attr"
)

// PortInfo's fields.
var (
	portMKey     = attr.PortInfo.Field("Mkey")
	portLID      = attr.PortInfo.Field("Lid")
	portLMC      = attr.PortInfo.Field("LMC")
	portCaps     = attr.PortInfo.Field("CapMask")
	portCaps2    = attr.PortInfo.Field("CapabilityMask2")
	portState    = attr.PortInfo.Field("LinkState")
	portPhysical = attr.PortInfo.Field("PhysLinkState")

	widthFields = views("LinkWidth", "")
	baseFields  = views("LinkSpeed", "")
	extFields   = views("LinkSpeedExt", "")
	ext2Fields  = views("LinkSpeedExt", "2")
)

// View selects one of the three forms in which PortInfo gives widths and speeds.
type View int

// The views.
const (
	Active View = iota
	Supported
	Enabled
)

func views(prefix, suffix string) (fields [3]*attr.Field) {
	for view, name := range []string{"Active", "Supported", "Enabled"} {
		fields[view] = attr.PortInfo.Field(prefix + name + suffix)
	}
	return fields
}

const (
	capExtendedSpeeds = 1 << 14
	capMask2          = 1 << 15
	cap2InfoExtended  = 1 << 1
	cap2Speeds2       = 1 << 11
	extendedSpeedsOff = 30
)

// Values of LinkState and PhysLinkState.
const (
	StateDown       = 1
	StateInitialize = 2
	StateActive     = 4
	PhysicalPolling = 2
	PhysicalLinkUp  = 5
)

// FDR10 holds MlnxExtPortInfo's bit for that speed, in each View.
type FDR10 [3]bool

// LID gives the base LID that reaches the port.
func (p *Port) LID() uint16 { return uint16(portLID.Get(p.Agent().Info[:])) }

// LMC gives the number of low LID bits that also reach the port.
func (p *Port) LMC() uint8 { return uint8(portLMC.Get(p.Agent().Info[:])) }

// SetLID sets both.
func (p *Port) SetLID(lid uint16, lmc uint8) {
	portLID.Put(p.Agent().Info[:], uint64(lid))
	portLMC.Put(p.Agent().Info[:], uint64(lmc))
}

// SetInfo stores a PortInfo attribute without its M_Key.
func (p *Port) SetInfo(data []byte) {
	copy(p.Info[:], data)
	portMKey.Put(p.Info[:], 0)
	p.Known = true
}

// State gives LinkState.
func (p *Port) State() int { return int(portState.Get(p.Info[:])) }

// PhysicalState gives PhysLinkState.
func (p *Port) PhysicalState() int { return int(portPhysical.Get(p.Info[:])) }

// LinkUp reports whether the cable is trained, with or without a subnet manager.
func (p *Port) LinkUp() bool { return p.PhysicalState() == PhysicalLinkUp }

// SetState sets LinkState, and the physical state that goes with it.
func (p *Port) SetState(state int) {
	physical := PhysicalLinkUp
	if state == StateDown {
		physical = PhysicalPolling
	}
	portState.Put(p.Info[:], uint64(state))
	portPhysical.Put(p.Info[:], uint64(physical))
	p.Known = true
}

func named(code int, names ...string) string {
	if code < 1 || code > len(names) {
		return fmt.Sprintf("unknown(%d)", code)
	}
	return names[code-1]
}

// The names of the logical and the physical states, in the order of their codes.
var (
	StateNames         = []string{"Down", "Initialize", "Armed", "Active"}
	PhysicalStateNames = []string{"Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp", "LinkErrorRecovery", "PhyTest"}
)

// StateName spells a LinkState.
func StateName(state int) string { return named(state, StateNames...) }

// PhysicalStateName spells a PhysLinkState.
func PhysicalStateName(state int) string { return named(state, PhysicalStateNames...) }

// WidthNames lists what WidthName gives for a width that is known.
func WidthNames() (names []string) {
	for _, lanes := range slices.Sorted(slices.Values(laneCounts)) {
		names = append(names, strconv.Itoa(lanes)+"X")
	}
	return names
}

// laneCounts gives the lanes for each bit of a width mask. The top bit is not the widest.
var laneCounts = []int{1, 4, 8, 12, 2}

func widest(mask uint64) (lanes int) {
	for bit, n := range laneCounts {
		if mask>>bit&1 == 1 {
			lanes = max(lanes, n)
		}
	}
	return lanes
}

// Lanes gives the active width, or 0 if the link is down or the code unknown.
func (p *Port) Lanes() int {
	code := widthFields[Active].Get(p.Info[:])
	if p.State() <= StateDown || bits.OnesCount64(code) != 1 {
		return 0
	}
	return widest(code)
}

// WidthName is "4X", or the raw code if it is unknown.
func (p *Port) WidthName() string {
	if p.Lanes() == 0 {
		return fmt.Sprintf("unknown(%d)", widthFields[Active].Get(p.Info[:]))
	}
	return strconv.Itoa(p.Lanes()) + "X"
}

// Speed is a lane's signalling rate. Faster speeds are greater, and 0 is unknown.
type Speed uint8

// The speeds.
const (
	SDR Speed = 1 + iota
	DDR
	QDR
	SpeedFDR10
	FDR
	EDR
	HDR
	NDR
	XDR
)

// SpeedNames lists the speeds from SDR up.
var SpeedNames = []string{"SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR"}

func (s Speed) String() string { return named(int(s), SpeedNames...) }

// LaneBits gives the data bits that one lane carries each second.
func (s Speed) LaneBits() float64 {
	return [...]float64{0, 2e9, 4e9, 8e9, 10e9, 14.0625e9 * 64 / 66, 25e9, 50e9, 100e9, 200e9}[s]
}

// ParseRate reads a width and speed such as "4xHDR" or "4X HDR". A part that it does not know is 0.
func ParseRate(text string) (lanes int, speed Speed) {
	width, name, _ := strings.Cut(strings.ToUpper(text), "X")
	if lanes, _ = strconv.Atoi(strings.TrimSpace(width)); !slices.Contains(laneCounts, lanes) {
		lanes = 0
		name = strings.TrimPrefix(strings.ToUpper(text), "??")
	}
	return lanes, Speed(1 + slices.Index(SpeedNames, strings.TrimSpace(name)))
}

// speedCodes gives the three speed fields, with 0 for those that the port's capabilities do not vouch for.
func (p *Port) speedCodes(view View) (base, ext, ext2 uint64) {
	agent := p.Agent().Info[:]
	caps := portCaps.Get(agent)
	if caps&capExtendedSpeeds != 0 {
		if ext = extFields[view].Get(p.Info[:]); view == Enabled && ext == extendedSpeedsOff {
			ext = 0
		}
		if caps&capMask2 != 0 && portCaps2.Get(agent)&cap2Speeds2 != 0 {
			ext2 = ext2Fields[view].Get(p.Info[:])
		}
	}
	return baseFields[view].Get(p.Info[:]), ext, ext2
}

// speeds gives a mask with bit Speed-1 set for each speed.
func (p *Port) speeds(view View) uint64 {
	base, ext, ext2 := p.speedCodes(view)
	mask := base&7 | ext&15<<(FDR-1) | ext2&1<<(XDR-1)
	if p.FDR10[view] {
		mask |= 1 << (SpeedFDR10 - 1)
	}
	return mask
}

// Speed gives the active speed, or 0 if the link is down or the code unknown.
func (p *Port) Speed() Speed {
	base, ext, ext2 := p.speedCodes(Active)
	if p.State() <= StateDown || ext2 > 1 || ext2 == 0 && (ext&(ext-1) != 0 || ext == 0 && (base > 4 || base == 3)) {
		return 0
	}
	return Speed(bits.Len64(p.speeds(Active)))
}

// SpeedName is "HDR", or the raw codes if they are unknown.
func (p *Port) SpeedName() string {
	if speed := p.Speed(); speed != 0 {
		return speed.String()
	}
	base, ext, ext2 := p.speedCodes(Active)
	return fmt.Sprintf("unknown(%d/%d/%d)", base, ext, ext2)
}

// BitsPerSecond gives the link's data capacity in one direction, or 0.
func (p *Port) BitsPerSecond() float64 { return float64(p.Lanes()) * p.Speed().LaneBits() }

// Best gives the widest and fastest link that both ends allow in all of the views.
func (p *Port) Best(views ...View) (lanes int, speed Speed) {
	widths, speeds := ^uint64(0), ^uint64(0)
	for _, end := range []*Port{p, p.Peer} {
		if end == nil || !end.Known {
			return 0, 0
		}
		for _, view := range views {
			widths &= widthFields[view].Get(end.Info[:])
			speeds &= end.speeds(view)
		}
	}
	return widest(widths), Speed(bits.Len64(speeds))
}

// SetRate sets one View to exactly this width and speed.
func (p *Port) SetRate(view View, lanes int, speed Speed) {
	var width uint64
	if bit := slices.Index(laneCounts, lanes); bit >= 0 {
		width = 1 << bit
	}
	widthFields[view].Put(p.Info[:], width)
	p.SetSpeeds(view, []Speed{speed})
}

// SetSpeeds sets one View to these speeds, and announces the capabilities that they need.
func (p *Port) SetSpeeds(view View, speeds []Speed) {
	var base, ext, ext2 uint64
	agent := p.Agent().Info[:]
	for _, speed := range speeds {
		if speed != 0 {
			base |= 1 << (min(speed, QDR) - 1)
		}
		if speed >= FDR {
			ext |= 1 << (min(speed, NDR) - FDR)
			portCaps.Put(agent, portCaps.Get(agent)|capExtendedSpeeds)
		}
		if speed == XDR {
			ext2 = 1
			portCaps.Put(agent, portCaps.Get(agent)|capMask2)
			portCaps2.Put(agent, portCaps2.Get(agent)|cap2Speeds2)
		}
	}
	baseFields[view].Put(p.Info[:], base)
	extFields[view].Put(p.Info[:], ext)
	ext2Fields[view].Put(p.Info[:], ext2)
	p.FDR10[view] = slices.Contains(speeds, SpeedFDR10)
}

// SetLink makes the port Active at a rate, which is also all that it is known to allow.
func (p *Port) SetLink(lanes int, speed Speed) {
	p.SetState(StateActive)
	for _, view := range []View{Active, Supported, Enabled} {
		p.SetRate(view, lanes, speed)
	}
}

// HasInfoExtended reports whether the port answers PortInfoExtended.
func (p *Port) HasInfoExtended() bool {
	agent := p.Agent().Info[:]
	return portCaps.Get(agent)&capMask2 != 0 && portCaps2.Get(agent)&cap2InfoExtended != 0
}

// SetInfoExtended announces PortInfoExtended.
func (p *Port) SetInfoExtended() {
	agent := p.Agent().Info[:]
	portCaps.Put(agent, portCaps.Get(agent)|capMask2)
	portCaps2.Put(agent, portCaps2.Get(agent)|cap2InfoExtended)
}

// mayBeFDR10 reports whether a link that reads as QDR is on a chip that can tell us otherwise.
func (p *Port) mayBeFDR10() bool {
	if p.Number == 0 || !p.LinkUp() || p.Speed() != QDR {
		return false
	}
	id := p.Node.DeviceID
	if p.Node.VendorID == 0x119f && id>>8 == 0x1b {
		low := uint8(id)
		return slices.Contains([]uint8{0x02, 0x33, 0x40, 0x41, 0x50, 0x60, 0x61, 0x73, 0x83, 0x93, 0x94, 0xa0, 0xb4, 0xb5}, low) ||
			low >= 0xc4 && low <= 0xc6 || low >= 0xd0 && low <= 0xd5 || low == 0xf0
	}
	return id >= 0x1003 && id <= 0x101b || id >= 0xc738 && id <= 0xc73b ||
		slices.Contains([]uint16{0xa2d2, 0xc839, 0xcb20, 0xcf08, 0xcf09, 0xd2f0}, id)
}

// FDR10Fields are MlnxExtPortInfo's fields for each View.
var FDR10Fields = [3]*attr.Field{
	attr.MlnxExtPortInfo.Field("LinkSpeedActive"), attr.MlnxExtPortInfo.Field("LinkSpeedSupported"), attr.MlnxExtPortInfo.Field("LinkSpeedEnabled"),
}
