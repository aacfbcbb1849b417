package ibdiagnet

import (
	"cmp"
	"fmt"
	"math/bits"
	"strings"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
)

// maxPorts bounds the memory that a short file can ask for. A full subnet has about 300,000.
const maxPorts = 1 << 20

type parser struct {
	fabric *fabric.Fabric
	slots  int // ports that the nodes so far have room for
}

var nodeColumns = []string{"NodeGUID", "NodeDesc", "NodeType", "NumPorts"}

func (p *parser) readNode(r *row) {
	n := &fabric.Node{
		GUID:        r.number("NodeGUID", 64),
		Type:        fabric.NodeType(r.number("NodeType", 8)),
		SystemGUID:  r.optional("SystemImageGUID", 64),
		VendorID:    uint32(r.optional("VendorID", 24)),
		DeviceID:    uint16(r.optional("DeviceID", 16)),
		Description: strings.Clone(r.text("NodeDesc")),
	}
	ports := int(r.number("NumPorts", 8))
	p.slots += ports
	switch {
	case r.err != nil:
	case n.Type < fabric.CA || n.Type > fabric.Router || ports < 1 || ports > 254:
		r.fail("a node must have a type from 1 to 3, and 1 to 254 ports: copy the file again")
	case len(p.fabric.Nodes) >= fabric.MaxNodes || p.slots > maxPorts:
		r.fail("more than the limit of %d nodes or %d ports: is it one subnet?", fabric.MaxNodes, maxPorts)
	case p.fabric.WithGUID(n.GUID) != nil:
		r.fail("a second node has this GUID, so their ports cannot be told apart: give one a GUID of its own, and run ibdiagnet again")
	default:
		p.addNode(n, ports, cmp.Or(r.optional("PortGUID", 64), n.GUID))
	}
}

func (p *parser) addNode(n *fabric.Node, ports int, portGUID uint64) {
	p.fabric.Add(n, ports)
	if n.Type != fabric.Switch {
		return
	}
	// The dump lists the linked ports. The rest are down.
	p.fabric.AddSwitchPorts(n, portGUID)
	for _, port := range n.Ports[1:] {
		port.SetState(fabric.StateDown)
	}
}

// port gives the port that two columns name, or nil after noting why there is none.
func (p *parser) port(r *row, guidColumn, numberColumn string) *fabric.Port {
	nodes := p.fabric.WithGUID(r.number(guidColumn, 64))
	number := r.number(numberColumn, 8)
	switch {
	case r.err != nil:
	case nodes == nil:
		r.fail("%s names a node that NODES does not list: is the file complete?", guidColumn)
	case int(number) > nodes[0].NumPorts() || number == 0 && nodes[0].Type != fabric.Switch:
		r.fail("%s names a port that %v does not have: copy the file again", numberColumn, nodes[0])
	default:
		return p.fabric.AddPort(nodes[0], uint8(number), nodes[0].GUID)
	}
	return nil
}

var portColumns = []string{"NodeGuid", "PortNum", "PortGuid", "LID", "PortState", "PortPhyState",
	"LinkWidthActv", "LinkWidthSup", "LinkWidthEn", "LinkSpeedActv", "LinkSpeedSup", "LinkSpeedEn"}

// portInfoFields gives PortInfo's field for each column that is copied as it is. The column MKey is never read.
var portInfoFields = map[string]*attr.Field{
	"LID":           attr.PortInfo.Field("Lid"),
	"LMC":           attr.PortInfo.Field("LMC"),
	"MSMLID":        attr.PortInfo.Field("SMLid"),
	"CapMsk":        attr.PortInfo.Field("CapMask"),
	"CapMsk2":       attr.PortInfo.Field("CapabilityMask2"),
	"PortState":     attr.PortInfo.Field("LinkState"),
	"PortPhyState":  attr.PortInfo.Field("PhysLinkState"),
	"LinkWidthActv": attr.PortInfo.Field("LinkWidthActive"),
	"LinkWidthSup":  attr.PortInfo.Field("LinkWidthSupported"),
	"LinkWidthEn":   attr.PortInfo.Field("LinkWidthEnabled"),
	"NMTU":          attr.PortInfo.Field("NeighborMTU"),
	"MTUCap":        attr.PortInfo.Field("MtuCap"),
	"VLCap":         attr.PortInfo.Field("VLCap"),
	"HoQLife":       attr.PortInfo.Field("HoqLife"),
	"GIDPrfx":       attr.PortInfo.Field("GidPrefix"),
	"OpVLs":         attr.PortInfo.Field("OperVLs"),
}

var speedColumns = [...]string{fabric.Active: "LinkSpeedActv", fabric.Supported: "LinkSpeedSup", fabric.Enabled: "LinkSpeedEn"}

func (p *parser) readPort(r *row) {
	port := p.port(r, "NodeGuid", "PortNum")
	if port == nil {
		return
	}
	port.GUID, port.Known = r.number("PortGuid", 64), true
	for column, field := range portInfoFields {
		// A switch's port 0 may have come later than its other ports, which have announced their speeds in its masks.
		before := field.Get(port.Info[:])
		if !strings.HasPrefix(column, "CapMsk") {
			before = 0
		}
		field.Put(port.Info[:], before|r.optional(column, field.Bits))
	}
	for view, column := range speedColumns {
		port.SetSpeeds(fabric.View(view), speedsOf(r.optional(column, 32), fabric.View(view)))
	}
}

// speedBits gives the speed for each bit of a speed column. Its bytes are LinkSpeed, LinkSpeedExt, the vendor's
// speeds and LinkSpeedExt2.
var speedBits = map[int]fabric.Speed{
	0: fabric.SDR, 1: fabric.DDR, 2: fabric.QDR,
	8: fabric.FDR, 9: fabric.EDR, 10: fabric.HDR, 11: fabric.NDR,
	16: fabric.SpeedFDR10, 24: fabric.XDR,
}

// speedsOf lists the speeds in a column. The active one is the highest bit, and none if that is not known.
func speedsOf(mask uint64, view fabric.View) (speeds []fabric.Speed) {
	for bit, speed := range speedBits {
		isSet := mask>>bit&1 == 1
		isHighest := bit == bits.Len64(mask)-1
		if isHighest || isSet && view != fabric.Active {
			speeds = append(speeds, speed)
		}
	}
	return speeds
}

var linkColumns = []string{"NodeGuid1", "PortNum1", "NodeGuid2", "PortNum2"}

func (p *parser) readLink(r *row) {
	near, far := p.port(r, "NodeGuid1", "PortNum1"), p.port(r, "NodeGuid2", "PortNum2")
	switch {
	case r.err != nil:
	case near.Peer == far:
	case near == far || near.Peer != nil || far.Peer != nil || near.Number == 0 || far.Number == 0:
		r.fail("%v or %v cannot have this cable, since it has another or is a port 0: copy the file again", near, far)
	default:
		fabric.Connect(near, far)
	}
}

var switchLifetime = attr.SwitchInfo.Field("LifeTime")

func (p *parser) readSwitch(r *row) {
	for _, n := range p.fabric.WithGUID(r.number("NodeGUID", 64)) {
		if r.optional("ENP0", 1) == 1 {
			n.SetEnhancedPort0()
		}
		switchLifetime.Put(n.SwitchInfo[:], r.optional("LifeTimeValue", switchLifetime.Bits))
	}
}

// readLabel passes over the ports that PORTS does not list, of which an adapter's cannot be shown.
func (p *parser) readLabel(r *row) {
	for _, n := range p.fabric.WithGUID(r.number("NodeGUID", 64)) {
		port, err := n.Port(int(r.number("PortNum", 8)))
		if err != nil {
			continue
		}
		if label := r.text("Label"); !notAvailable(label) {
			port.CageLabel = strings.Clone(label)
		}
		if n.Type == fabric.CA {
			port.PCI = pciAddress(r)
		}
	}
}

// pciAddress gives "" for a row that has no bus. A device or a function that is not given counts as 0.
func pciAddress(r *row) string {
	bus, err := parseNumber(r.text("Bus"), 16)
	if err != nil {
		return ""
	}
	part := func(column string) uint64 {
		number, _ := parseNumber(r.text(column), 8)
		return number
	}
	return fmt.Sprintf("%02x:%02x.%x", bus, part("Device"), part("Function"))
}

// finishTopology marks the nodes of which ibdiagnet missed a part.
func (p *parser) finishTopology() {
	for _, n := range p.fabric.Nodes {
		if n.Entry() == nil {
			p.fabric.AddPort(n, 1, n.GUID)
		}
		for _, port := range n.Ports {
			if port == nil {
				continue
			}
			if port.Peer != nil && port.State() == fabric.StateDown {
				// It has a cable, so it was missing from PORTS rather than down.
				port.Known, port.Info = false, [64]byte{}
			}
			n.Incomplete = n.Incomplete || !port.Known
		}
	}
	p.fabric.FindSharedLIDs()
	p.fabric.InferProblems()
}
