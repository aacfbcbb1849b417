// Package fabric models a subnet's nodes, ports and cables, and discovers them by directed route.
package fabric

import (
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/mad"
)

// MaxNodes is above the 49,151 LIDs of a subnet. Discovery and files stop there.
const MaxNodes = 65536

// NodeType is NodeInfo's field of that name.
type NodeType uint8

// The node types.
const (
	CA NodeType = 1 + iota
	Switch
	Router
)

func (t NodeType) String() string {
	if t < CA || t > Router {
		return "unknown"
	}
	return [...]string{"ca", "switch", "router"}[t-1]
}

// Node is a switch, an adapter or a router.
type Node struct {
	GUID, SystemGUID uint64
	Type             NodeType
	VendorID         uint32
	DeviceID         uint16
	Description      string   // as the node gave it: any bytes
	Name             string   // safe to print: from the name map, or the description
	Ports            []*Port  // by number; nil for a port that was not seen
	Info, SwitchInfo [64]byte // the attributes, as read
	Incomplete       bool     // some query about it failed
	Duplicate        bool     // another node has its GUID
	Forwarding       []byte   // a switch's exit port for each LID, if a file holds that
}

// Port is one end of a cable, or a switch's port 0.
type Port struct {
	Node    *Node
	Peer    *Port
	twin    *Port // an agent that had an overlapping LID range
	GUID    uint64
	Index   int       // place among the fabric's ports
	Route   mad.Route // of an Agent that is Routed
	Routed  bool
	vouched bool // the SA has just given its LID, and there is no other way to ask
	Number  uint8
	Known   bool     // Info was read
	Info    [64]byte // PortInfo, without the M_Key
	FDR10   FDR10
	// Uncounted means that the file which this port comes from has no counters for it, and should have none.
	Uncounted bool
	CageLabel string // what the front panel calls it, such as 1/17/2, if the source says
	PCI       string // an adapter's bus, device and function, such as 1a:00.0, if the source says
}

// Problem is something that could not be found out.
type Problem struct {
	Kind    string
	Node    *Node // either may be nil
	Port    *Port
	Message string
}

// Fabric is a subnet, or a part of one.
type Fabric struct {
	Nodes   []*Node // nearest first
	Origin  *Port   // where discovery started; nil if that is not known
	Saved   bool    // it comes from a file, so the real fabric may differ
	Partial bool    // only some nodes were looked for
	// Rechecked means that the live fabric agreed with it when some of its ports were last asked about.
	Rechecked bool
	Problems  []Problem
	byGUID    map[uint64][]*Node
	ports     int
	attached  bool
}

// NodeInfo's fields.
var (
	nodeType     = attr.NodeInfo.Field("NodeType")
	nodePorts    = attr.NodeInfo.Field("NumPorts")
	nodeSystem   = attr.NodeInfo.Field("SystemGuid")
	nodeGUID     = attr.NodeInfo.Field("Guid")
	nodePortGUID = attr.NodeInfo.Field("PortGuid")
	nodeDevice   = attr.NodeInfo.Field("DevId")
	nodeArrival  = attr.NodeInfo.Field("LocalPort")
	nodeVendor   = attr.NodeInfo.Field("VendorId")

	enhancedPort0 = attr.SwitchInfo.Field("EnhancedPort0")
)

// Add adds a node with room for numPorts ports.
func (f *Fabric) Add(n *Node, numPorts int) *Node {
	if f.byGUID == nil {
		f.byGUID = map[uint64][]*Node{}
	}
	n.Ports = make([]*Port, numPorts+1)
	n.Describe(n.Description)
	if n.Info[0] == 0 {
		n.Info[0], n.Info[1] = 1, 1
	}
	f.Nodes = append(f.Nodes, n)
	f.byGUID[n.GUID] = append(f.byGUID[n.GUID], n)
	if same := f.byGUID[n.GUID]; len(same) > 1 {
		same[0].Duplicate, n.Duplicate = true, true
	}
	return n
}

// AddFromInfo adds the node that a NodeInfo attribute describes.
func (f *Fabric) AddFromInfo(info []byte) *Node {
	n := &Node{GUID: nodeGUID.Get(info), SystemGUID: nodeSystem.Get(info), Type: NodeType(nodeType.Get(info)),
		VendorID: uint32(nodeVendor.Get(info)), DeviceID: uint16(nodeDevice.Get(info))}
	copy(n.Info[:], info)
	return f.Add(n, int(nodePorts.Get(info)))
}

// AddPort gives port number of n, adding it if it is new.
func (f *Fabric) AddPort(n *Node, number uint8, guid uint64) *Port {
	if n.Ports[number] == nil {
		n.Ports[number] = &Port{Node: n, Number: number, GUID: guid, Index: f.ports}
		f.ports++
	}
	return n.Ports[number]
}

// AddSwitchPorts adds port 0 and every external port, which share one GUID.
func (f *Fabric) AddSwitchPorts(n *Node, guid uint64) {
	if !slices.Contains(n.Ports, nil) {
		return
	}
	// One block keeps a switch's ports together in memory.
	block := make([]Port, len(n.Ports))
	for number := range n.Ports {
		if n.Ports[number] == nil {
			block[number] = Port{Node: n, Number: uint8(number), GUID: guid, Index: f.ports}
			n.Ports[number] = &block[number]
			f.ports++
		}
	}
}

// PortCount is one more than the largest Port.Index.
func (f *Fabric) PortCount() int { return f.ports }

// WithGUID gives the nodes that have a node GUID: more than one is a fault.
func (f *Fabric) WithGUID(guid uint64) []*Node { return f.byGUID[guid] }

// Connect joins two ports with a cable, unplugging any that they had.
func Connect(a, b *Port) {
	a.Unplug()
	b.Unplug()
	a.Peer, b.Peer = b, a
}

// Unplug takes the cable off both its ends.
func (p *Port) Unplug() {
	if p.Peer != nil {
		p.Peer.Peer, p.Peer = nil, nil
	}
}

// AggregatorID is the device ID of a SHARP aggregation node.
const AggregatorID = 53001

// IsAggregator reports whether n is a SHARP aggregation node: a part of a switch's chip that looks like an adapter.
func (n *Node) IsAggregator() bool { return n.DeviceID == AggregatorID }

// NumPorts gives the number of external ports.
func (n *Node) NumPorts() int { return len(n.Ports) - 1 }

// EnhancedPort0 reports whether a switch's port 0 has counters.
func (n *Node) EnhancedPort0() bool { return enhancedPort0.Get(n.SwitchInfo[:]) == 1 }

// SetEnhancedPort0 gives a switch's port 0 counters.
func (n *Node) SetEnhancedPort0() { enhancedPort0.Put(n.SwitchInfo[:], 1) }

func (n *Node) String() string { return fmt.Sprintf("%q (0x%016x)", n.Name, n.GUID) }

// PutNodeInfo writes the NodeInfo that a query arriving at p gets.
func (p *Port) PutNodeInfo(data []byte) {
	n := p.Node
	copy(data, n.Info[:40])
	nodeType.Put(data, uint64(n.Type))
	nodePorts.Put(data, uint64(n.NumPorts()))
	nodeSystem.Put(data, n.SystemGUID)
	nodeGUID.Put(data, n.GUID)
	nodePortGUID.Put(data, p.GUID)
	nodeDevice.Put(data, uint64(n.DeviceID))
	nodeArrival.Put(data, uint64(p.Number))
	nodeVendor.Put(data, uint64(n.VendorID))
}

// Agent gives the port that has p's LID and answers for it: port 0 of a switch, and otherwise p.
func (p *Port) Agent() *Port {
	if p.Node.Type == Switch {
		return p.Node.Ports[0]
	}
	return p
}

// HasCounters is false for the port 0 of a switch that is not enhanced, and for a port that is Uncounted.
func (p *Port) HasCounters() bool { return !p.Uncounted && (p.Number != 0 || p.Node.EnhancedPort0()) }

// IsDown reports whether the port is known to have no link.
func (p *Port) IsDown() bool { return p.Known && p.State() <= StateDown }

// CountedPorts lists the ports that have counters, node by node.
func (f *Fabric) CountedPorts() []*Port {
	ports := make([]*Port, 0, f.ports)
	for _, n := range f.Nodes {
		for _, p := range n.Ports {
			if p != nil && p.HasCounters() {
				ports = append(ports, p)
			}
		}
	}
	return ports
}

// CountedPorts lists the ports that were seen and have counters.
func (n *Node) CountedPorts() []*Port {
	return slices.DeleteFunc(slices.Clone(n.Ports), func(p *Port) bool { return p == nil || !p.HasCounters() })
}

// Key identifies a port across discoveries.
type Key struct {
	GUID   uint64
	Number uint8
	LID    uint16 // set only to tell apart nodes that share a GUID
}

// Key gives p's identity.
func (p *Port) Key() Key {
	key := Key{GUID: p.Node.GUID, Number: p.Number}
	if p.Node.Duplicate {
		key.LID = p.LID()
	}
	return key
}

func (p *Port) String() string { return fmt.Sprintf("%v port %d", p.Node, p.Number) }

// Place says where a port is plugged in, which tells it from another with the same GUID.
func (p *Port) Place() string {
	if p.Peer == nil {
		return "the local port"
	}
	return p.Peer.String()
}

// Entry gives a port of n that has a cable, if it has one.
func (n *Node) Entry() *Port {
	var entry *Port
	for _, p := range n.Ports {
		if p != nil && (entry == nil || entry.Peer == nil) {
			entry = p
		}
	}
	return entry
}

// Walk visits every agent that can be reached from start, nearest first, with a shortest route to it.
func (f *Fabric) Walk(start *Port, visit func(agent *Port, route mad.Route)) {
	type step struct {
		agent *Port
		route mad.Route
	}
	seen := make([]bool, f.ports)
	queue := []step{{agent: start.Agent()}}
	seen[queue[0].agent.Index] = true
	for i := 0; i < len(queue); i++ {
		at := queue[i]
		visit(at.agent, at.route)
		for _, exit := range at.agent.Node.Ports {
			forwards := at.agent.Node.Type == Switch || i == 0 && start.SendsThrough(exit)
			if forwards && exit.Peer != nil && !seen[exit.Peer.Agent().Index] {
				seen[exit.Peer.Agent().Index] = true
				queue = append(queue, step{exit.Peer.Agent(), at.route.Through(exit.Number)})
			}
		}
	}
}

// RouteFrom gives every agent within reach its shortest directed route from start.
func (f *Fabric) RouteFrom(start *Port) {
	f.Walk(start, func(agent *Port, route mad.Route) { agent.Route, agent.Routed = route, len(route) <= mad.MaxHops })
	for _, plane := range start.Planes() {
		plane.Route, plane.Routed = "", true
	}
}

// sortNearestFirst makes the order independent of the timing of replies.
func (f *Fabric) sortNearestFirst(start *Port) {
	sorted, placed := make([]*Node, 0, len(f.Nodes)), make(map[*Node]bool, len(f.Nodes))
	place := func(n *Node) {
		if !placed[n] {
			placed[n] = true
			sorted = append(sorted, n)
		}
	}
	f.Walk(start, func(agent *Port, _ mad.Route) { place(agent.Node) })
	for _, n := range f.Nodes {
		place(n)
	}
	f.Nodes = sorted
}
