package subnet

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/samples"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
	lua "github.com/yuin/gopher-lua"
)

// Port is a fabric.Port as a script holds it: one discovery's view of it, which in Lua equals every other's.
type Port struct {
	engine.Keyed
	*fabric.Port
	Owner *Fabric
	node  *Node // once a script has asked for it

	// standsForSwitch marks a port 0 that an address gave because it named only the switch.
	standsForSwitch bool
}

// LuaKey is the node's GUID and the port's number. A node with no GUID of its own is known only within its discovery.
func (p *Port) LuaKey() engine.Key {
	if p.Node.Duplicate || p.Node.GUID == 0 {
		const pastPortNumbers = 1 << 8
		return engine.Key{p.Owner.serial, pastPortNumbers + uint64(p.Index)}
	}
	return engine.Key{p.Node.GUID, uint64(p.Number)}
}

// NeedOnePort stops the script if the port stands for a whole switch, for which port 0's quiet counters would pass.
func (p *Port) NeedOnePort(c engine.Call) {
	if p.standsForSwitch {
		name := p.Owner.label(p.Node)
		c.Reject(fmt.Errorf("%s is a switch, and each of its ports has counters of its own: name one, as in %[1]s/1, "+
			"or sweep its node for all of them. Its management port is %[1]s/0", name))
	}
}

// PortList reads a list of ports, or of nodes, which stand for their ports that have counters.
func PortList(list lua.LValue) []*Port {
	items := engine.Items(list)
	ports := make([]*Port, 0, len(items))
	for _, item := range items {
		node, isNode := engine.As[*Node](item)
		if !isNode {
			ports = append(ports, bind.Object[*Port](item))
			continue
		}
		for _, port := range node.Ports {
			if port != nil && port.HasCounters() {
				ports = append(ports, node.owner.Port(port))
			}
		}
	}
	return ports
}

// cablesMark is in the metatable of a list whose ports stand for their cables.
const cablesMark = "ibtally.cables"

// PortsToRead is PortList, with the far end after each port of a list that Fabric:links gave.
func PortsToRead(c engine.Call, list lua.LValue) []*Port {
	ports := PortList(list)
	if c.L.GetMetaField(list, cablesMark) == lua.LNil {
		return ports
	}
	listed := make(map[*fabric.Port]bool, len(ports))
	for _, port := range ports {
		listed[port.Port] = true
	}
	ends := make([]*Port, 0, 2*len(ports))
	for _, port := range ports {
		ends = append(ends, port)
		if far := port.Peer; far != nil && far.HasCounters() && !listed[far] {
			ends = append(ends, port.Owner.Port(far))
		}
	}
	return ends
}

// Bare gives the ports as package hw takes them.
func Bare(ports []*Port) []*fabric.Port {
	bare := make([]*fabric.Port, len(ports))
	for i, port := range ports {
		bare[i] = port.Port
	}
	return bare
}

// TypeName is "Port".
func (*Port) TypeName() string { return "Port" }

// Identity is the same in every discovery.
func (p *Port) Identity() *samples.Identity {
	return &samples.Identity{Sort: "port", Key: fmt.Sprint(p.Key()), Name: p.String()}
}

// BothEnds is how a finding names its cable.
func (p *Port) BothEnds() string {
	if p.Peer == nil {
		return p.String()
	}
	first := p.Link()
	return first.String() + " <-> " + first.Peer.String()
}

// Label is a short name that no port of another node has.
func (p *Port) Label() string { return p.Owner.label(p.Node) + "/" + strconv.Itoa(int(p.Number)) }

// CapacitySince gives the most bits a second that the port can have carried since an earlier reading.
func (p *Port) CapacitySince(earlier engine.Object) float64 {
	if before, isPort := earlier.(*Port); isPort {
		return reading.Capacity(p.Port, before.Port)
	}
	return reading.Capacity(p.Port, p.Port)
}

// Fields names the port in a record, and under the name "port" also its peer.
func (p *Port) Fields(name string) []record.Field {
	if name != "port" {
		return endFields(strings.TrimSuffix(name, "_port")+"_", p.Port)
	}
	fields := append(endFields("", p.Port), record.Integer("lid", uint64(p.LID())))
	if p.Peer != nil {
		fields = append(fields, endFields("peer_", p.Peer)...)
	}
	return fields
}

func endFields(prefix string, port *fabric.Port) []record.Field {
	return []record.Field{
		record.Text(prefix+"node", port.Node.Name),
		record.Text(prefix+"node_guid", bind.GUID(port.Node.GUID)),
		record.Integer(prefix+"port", uint64(port.Number)),
		record.Text(prefix+"port_guid", bind.GUID(port.GUID)),
	}
}

// View describes the port, for the REPL.
func (p *Port) View(int) string {
	peer := "none"
	if p.Peer != nil {
		peer = p.Peer.String()
	}
	const form = "%v\n  guid   %s\n  lid    %d\n  state  %s\n  rate   %s\n  peer   %s"
	return fmt.Sprintf(form, p, bind.GUID(p.GUID), p.LID(), stateOf(p.Port), rateOf(p.Port), peer)
}

// Row describes the port in a table.
func (p *Port) Row() []record.Field {
	peer := ""
	if p.Peer != nil {
		peer = p.Owner.Port(p.Peer).Label()
	}
	state := record.Field{Name: "state"}
	if p.Known {
		state = record.Text("state", stateOf(p.Port))
	}
	return []record.Field{record.Text("port", p.Label()), record.Integer("lid", uint64(p.LID())), state,
		record.Text("rate", rateOf(p.Port)), record.Text("peer", peer)}
}

func stateOf(p *fabric.Port) string {
	if !p.Known {
		return ""
	}
	return fabric.StateName(p.State())
}

func rateOf(p *fabric.Port) string {
	if p.State() <= fabric.StateDown || p.Number == 0 {
		return ""
	}
	return fmt.Sprintf("%s %s, %.4g Gb/s", p.WidthName(), p.SpeedName(), p.BitsPerSecond()/1e9)
}

var portType = &engine.Type{
	Name: "Port",
	Summary: "One end of a cable, or a switch's port 0. In a record, `port = port` gives `node`, `node_guid`, `port`, " +
		"`port_guid` and `lid`, and the first four again with `peer_` in front for the other end. " +
		"A port is equal to itself in another discovery, and the same key in a table, although each shows its own state.",
	Fields: append([]engine.Field{
		bind.Field("node", "Node", "its node", portNode),
		bind.Field("fabric", "Fabric", "the topology that it belongs to",
			func(c engine.Call, p *Port) lua.LValue { return c.Wrap(p.Owner) }),
		bind.Field("number", "integer", "its number",
			func(_ engine.Call, p *Port) lua.LValue { return bind.Number(p.Number) }),
		bind.Field("label", "string", "its node's `label` and its number, such as leaf01/3",
			func(_ engine.Call, p *Port) lua.LValue { return bind.String(p.Label()) }),
		bind.Field("cage_label", "string|nil", "its place on a switch's front panel, such as 1/2/1: on a split Quantum, a Quantum-2, "+
			"a Quantum-3 once the port's PHY data have been read, or from an ibdiagnet dump",
			func(_ engine.Call, p *Port) lua.LValue { return bind.Optional(p.Cage()) }),
		bind.Field("cage_number", "integer|nil", "the cage in its `cage_label`. The ports of one cage have one module", cageNumber),
		bind.Field("pci_address", "string|nil", "an adapter's bus, device and function, such as 1a:00.0, from an ibdiagnet dump",
			func(_ engine.Call, p *Port) lua.LValue { return bind.Optional(p.PCI) }),
		bind.Field("guid", "string", "the port GUID, which all ports of a switch share",
			func(_ engine.Call, p *Port) lua.LValue { return bind.String(bind.GUID(p.GUID)) }),
		bind.Field("lid", "integer", "the base LID that reaches it",
			func(_ engine.Call, p *Port) lua.LValue { return bind.Number(p.LID()) }),
		bind.Field("lmc", "integer", "it answers to 2^lmc LIDs",
			func(_ engine.Call, p *Port) lua.LValue { return bind.Number(p.LMC()) }),
		bind.Field("peer", "Port|nil", "the other end of its cable",
			func(c engine.Call, p *Port) lua.LValue { return p.Owner.WrapPort(c, p.Peer) }),
		bind.Field("link", "Port", "the end that stands for its cable. Both ends have the same `link`, which is the switch's port if one end is a switch",
			func(c engine.Call, p *Port) lua.LValue { return p.Owner.WrapPort(c, p.Link()) }),
		bind.Field("role", "string|nil", "where a switch's cable leads: up, down or across the tiers, or to a host; adapter, "+
			"for any other node's port; or internal, for an aggregation node; nil with no peer, or no `tier`", portRole).Of(bind.Roles),
		bind.Field("state", "string|nil", "Down, Initialize, Armed or Active",
			func(_ engine.Call, p *Port) lua.LValue { return bind.Optional(stateOf(p.Port)) }).Of(bind.PortStates),
		bind.Field("physical_state", "string|nil", "such as LinkUp, Polling or Disabled", physicalState).Of(bind.PhysicalStates),
		bind.Field("width", "string|nil", "1X to 12X, or unknown(CODE); nil while down", whileUp((*fabric.Port).WidthName)).Of(bind.Widths),
		bind.Field("speed", "string|nil", "SDR to XDR, or unknown(CODES); nil while down", whileUp((*fabric.Port).SpeedName)).Of(bind.Speeds),
		bind.Field("gbps", "number|nil", "data capacity in each direction, if known",
			func(_ engine.Call, p *Port) lua.LValue { return bind.Nonzero(p.BitsPerSecond() / 1e9) }),
		bind.Field("route", "string|nil", "a directed route to it", route),
		bind.Field("shares_lid_with", "Port|nil", "another port that answers to its LID",
			func(c engine.Call, p *Port) lua.LValue { return p.Owner.WrapPort(c, p.SharesLIDWith()) }),
		bind.Field("planes", "Port[]|nil", "on a multi-plane adapter, all the ports that share its GUID and LID", planes),
		bind.Field("info", "Sample", "its PortInfo, as discovery read it", portInfo),
	}, settingFields...),
	Methods: []engine.Func{{
		Name:    "best",
		Summary: "Gives the best rate that both ends of its cable support and have enabled.",
		Params: bind.Params{engine.P("options?", "table", "",
			engine.P("enabled?", "boolean", "false counts what is supported but switched off, too"))},
		Results: bind.Params{
			engine.P("width", "string|nil", "").Of(bind.Widths),
			engine.P("speed", "string|nil", "").Of(bind.Speeds),
			engine.P("gbps", "number|nil", ""),
		},
		Example: `print(fabric.discover():find("gpu001"):best())`,
		Run:     best,
	}},
}

func portNode(c engine.Call, p *Port) lua.LValue {
	if p.node == nil {
		p.node = p.Owner.Node(p.Node)
	}
	return c.Wrap(p.node)
}

func portRole(_ engine.Call, p *Port) lua.LValue {
	tiers := p.Owner.shape()
	if tiers == nil {
		return lua.LNil
	}
	return bind.Optional(string(tiers.Role(p.Port)))
}

func planes(c engine.Call, p *Port) lua.LValue {
	all := p.Planes()
	if all == nil {
		return lua.LNil
	}
	return p.Owner.WrapPorts(c, all)
}

func physicalState(_ engine.Call, p *Port) lua.LValue {
	if !p.Known {
		return lua.LNil
	}
	return bind.String(fabric.PhysicalStateName(p.PhysicalState()))
}

func whileUp(get func(*fabric.Port) string) func(engine.Call, *Port) lua.LValue {
	return func(_ engine.Call, p *Port) lua.LValue {
		if p.State() <= fabric.StateDown {
			return lua.LNil
		}
		return bind.String(get(p.Port))
	}
}

func route(_ engine.Call, p *Port) lua.LValue {
	if !p.Agent().Routed {
		return lua.LNil
	}
	return bind.String(p.Agent().Route.String())
}

func portInfo(c engine.Call, p *Port) lua.LValue {
	info := attr.PortInfo.Sample(p.Info[:], 0)
	return c.Wrap(&samples.Sample{Sample: &info, Subject: p, Attribute: attr.PortInfo.Name})
}

func best(c engine.Call) bind.Results {
	views := []fabric.View{fabric.Supported}
	if c.Options(2).Get("enabled") != lua.LFalse {
		views = append(views, fabric.Enabled)
	}
	lanes, speed := bind.Object[*Port](c.Arg(1)).Best(views...)
	if lanes == 0 || speed == 0 {
		return engine.Return(lua.LNil)
	}
	width := strconv.Itoa(lanes) + "X"
	gbps := float64(lanes) * speed.LaneBits() / 1e9
	return engine.Return(bind.String(width), bind.String(speed.String()), bind.Number(gbps))
}

func cageNumber(_ engine.Call, p *Port) lua.LValue {
	if number := p.CageNumber(); number > 0 {
		return bind.Number(number)
	}
	return lua.LNil
}
