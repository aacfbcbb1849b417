package subnet

import (
	"fmt"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
	lua "github.com/yuin/gopher-lua"
)

// Node is a fabric.Node as a script holds it.
type Node struct {
	engine.Unique
	*fabric.Node
	owner *Fabric
	guid  lua.LValue // kept, because scripts use it as a key for each of its ports
}

// TypeName is "Node".
func (*Node) TypeName() string { return "Node" }

// RowOwner gives the owner of its rows.
func (n *Node) RowOwner() reading.Owner { return reading.Owner{Node: n.Node} }

// Fields names the node in a record.
func (n *Node) Fields(name string) []record.Field {
	return []record.Field{record.Text(name, n.Name), record.Text(name+"_guid", bind.GUID(n.GUID))}
}

// Label gives a short name that no other node of its fabric has.
func (n *Node) Label() string { return n.owner.label(n.Node) }

// View lists its ports, for the REPL.
func (n *Node) View(width int) string {
	var grid engine.Grid
	for _, port := range n.Ports {
		if port != nil {
			grid.Add(n.owner.Port(port).Row()...)
		}
	}
	return fmt.Sprintf("%v, a %s with %d ports\n%s", n.Node, n.Type, n.NumPorts(), grid.Text(width))
}

// Row describes the node in a table.
func (n *Node) Row() []record.Field {
	return []record.Field{record.Text("node", n.Label()), record.Text("type", n.Type.String()), record.Text("guid", bind.GUID(n.GUID))}
}

func nodeGUID(_ engine.Call, n *Node) lua.LValue {
	if n.guid == nil {
		n.guid = bind.String(bind.GUID(n.GUID))
	}
	return n.guid
}

func nodeTier(_ engine.Call, n *Node) lua.LValue {
	tiers := n.owner.shape()
	if tiers == nil {
		return lua.LNil
	}
	return bind.Number(tiers[n.Node])
}

var nodeType = &engine.Type{
	Name:    "Node",
	Summary: "A switch, adapter or router. In a record, `node = node` gives `node` and `node_guid`.",
	Fields: []engine.Field{
		bind.Field("guid", "string", "the node GUID", nodeGUID),
		bind.Field("name", "string", "from the node name map, or else the description made printable",
			func(_ engine.Call, n *Node) lua.LValue { return bind.String(n.Name) }),
		bind.Field("short_name", "string", "the name without a managed switch's prefix and model",
			func(_ engine.Call, n *Node) lua.LValue { return bind.String(n.ShortName()) }),
		bind.Field("label", "string", "the short name, with the end of the GUID if other nodes have that name too",
			func(_ engine.Call, n *Node) lua.LValue { return bind.String(n.owner.label(n.Node)) }),
		bind.Field("host", "string|nil", "the first word of an adapter's name",
			func(_ engine.Call, n *Node) lua.LValue { return bind.Optional(n.Host()) }),
		bind.Field("description", "string", "as the node gave it, which may hold any bytes",
			func(_ engine.Call, n *Node) lua.LValue { return bind.String(n.Description) }),
		bind.Field("type", "string", "switch, ca or router",
			func(_ engine.Call, n *Node) lua.LValue { return bind.String(n.Type.String()) }).Of(bind.NodeTypes),
		bind.Field("tier", "integer|nil", "by the fabric's shape: 1 for a leaf, 2 for a spine and so on, and 0 for what is no switch; "+
			"nil if only a part of the fabric was discovered", nodeTier),
		bind.Field("port_count", "integer", "the number of external ports",
			func(_ engine.Call, n *Node) lua.LValue { return bind.Number(n.NumPorts()) }),
		bind.Field("system_guid", "string", "shared by the nodes of one chassis",
			func(_ engine.Call, n *Node) lua.LValue { return bind.String(bind.GUID(n.SystemGUID)) }),
		bind.Field("vendor_id", "integer", "the vendor",
			func(_ engine.Call, n *Node) lua.LValue { return bind.Number(n.VendorID) }),
		bind.Field("device_id", "integer", "the chip",
			func(_ engine.Call, n *Node) lua.LValue { return bind.Number(n.DeviceID) }),
		bind.Field("enhanced_port0", "boolean", "whether a switch's port 0 has counters",
			func(_ engine.Call, n *Node) lua.LValue { return lua.LBool(n.EnhancedPort0()) }),
		bind.Field("incomplete", "boolean", "some query about it failed",
			func(_ engine.Call, n *Node) lua.LValue { return lua.LBool(n.Incomplete) }),
		bind.Field("duplicate", "boolean", "another node has the same GUID",
			func(_ engine.Call, n *Node) lua.LValue { return lua.LBool(n.Duplicate) }),
	},
	Methods: []engine.Func{{
		Name:    "ports",
		Summary: "Lists the ports that have counters. An adapter's uncabled ports cannot be seen.",
		Results: bind.Params{engine.P("ports", "Port[]", "")},
		Example: `print(#fabric.locate("leaf01").node:ports())`,
		Run:     portsOfNode,
	}, {
		Name:    "port",
		Summary: "Gives one port.",
		Params:  bind.Params{engine.P("number", "integer", "")},
		Results: bind.Params{engine.P("port", "Port|nil", "")},
		Example: `print(fabric.locate("leaf01").node:port(3).state)`,
		Run:     portOfNode,
	}},
}

func portsOfNode(c engine.Call) bind.Results {
	n := bind.Object[*Node](c.Arg(1))
	return engine.Return(n.owner.WrapPorts(c, n.CountedPorts()))
}

func portOfNode(c engine.Call) bind.Results {
	n := bind.Object[*Node](c.Arg(1))
	port, _ := n.Port(int(c.Number(2))) // nil says it all
	return engine.Return(n.owner.WrapPort(c, port))
}
