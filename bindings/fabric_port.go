package bindings

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	lua "github.com/yuin/gopher-lua"
)

type nodeObject struct {
	engine.Unique
	*fabric.Node
	owner *fabricObject
	guid  lua.LValue // kept, because scripts use it as a key for each of its ports
}

func (*nodeObject) TypeName() string { return "Node" }

func (n *nodeObject) Fields(name string) []record.Field {
	return []record.Field{record.Text(name, n.Name), record.Text(name+"_guid", guid(n.GUID))}
}

func (n *nodeObject) View() string {
	rows := [][]string{{"port", "lid", "state", "rate", "peer"}}
	for _, port := range n.Ports {
		if port != nil {
			rows = append(rows, []string{strconv.Itoa(int(port.Number)), strconv.Itoa(int(port.LID())), stateOf(port), rateOf(port), label(port.Peer)})
		}
	}
	return fmt.Sprintf("%v, a %s with %d ports\n%s", n.Node, n.Type, n.NumPorts(), columns(rows, len(rows)-1))
}

type portObject struct {
	engine.Unique
	*fabric.Port
	owner *fabricObject
	node  *nodeObject // once a script has asked for it
}

func (*portObject) TypeName() string { return "Port" }

// BothEnds is how a finding names its cable.
func (p *portObject) BothEnds() string {
	if p.Peer == nil {
		return p.String()
	}
	return p.String() + " <-> " + p.Peer.String()
}

func (p *portObject) Fields(name string) []record.Field {
	end := func(prefix string, port *fabric.Port) []record.Field {
		return []record.Field{record.Text(prefix+"node", port.Node.Name), record.Text(prefix+"node_guid", guid(port.Node.GUID)),
			record.Integer(prefix+"port", uint64(port.Number)), record.Text(prefix+"port_guid", guid(port.GUID))}
	}
	if name != "port" {
		return end(strings.TrimSuffix(name, "_port")+"_", p.Port)
	}
	fields := append(end("", p.Port), record.Integer("lid", uint64(p.LID())))
	if p.Peer != nil {
		fields = append(fields, end("peer_", p.Peer)...)
	}
	return fields
}

func (p *portObject) View() string {
	peer := "none"
	if p.Peer != nil {
		peer = p.Peer.String()
	}
	return p.String() + "\n" + columns([][]string{{"guid", guid(p.GUID)}, {"lid", strconv.Itoa(int(p.LID()))},
		{"state", stateOf(p.Port)}, {"rate", rateOf(p.Port)}, {"peer", peer}}, 0)
}

func label(p *fabric.Port) string {
	if p == nil {
		return ""
	}
	name := strings.TrimSpace(p.Node.ShortName())
	if name == "" {
		name = guid(p.Node.GUID)
	}
	return name + "/" + strconv.Itoa(int(p.Number))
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

// columns lays rows out for the REPL, and cuts them short. Total is how many there are under the heading.
func columns(rows [][]string, total int) string {
	rows = rows[:min(len(rows), engine.MaxViewRows+1)]
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		line := ""
		for i, cell := range row {
			line += fmt.Sprintf("  %-*s", widths[i], cell)
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	if more := total - (len(rows) - 1); more > 0 {
		fmt.Fprintf(&text, "  ... %d more\n", more)
	}
	return text.String()
}

func nodeType() *engine.Type {
	type object = *nodeObject
	return &engine.Type{
		Name: "Node", Summary: "A switch, adapter or router. In a record, `node = node` gives `node` and `node_guid`.",
		Fields: []engine.Field{
			field("guid", "string", "the node GUID", func(_ call, n object) lua.LValue {
				if n.guid == nil {
					n.guid = str(guid(n.GUID))
				}
				return n.guid
			}),
			field("name", "string", "from the node name map, or else the description made printable", func(_ call, n object) lua.LValue { return str(n.Name) }),
			field("short_name", "string", "the name without a managed switch's prefix and model", func(_ call, n object) lua.LValue { return str(n.ShortName()) }),
			field("host", "string|nil", "the first word of an adapter's name", func(_ call, n object) lua.LValue { return optional(n.Host()) }),
			field("description", "string", "as the node gave it: any bytes", func(_ call, n object) lua.LValue { return str(n.Description) }),
			field("type", "string", "switch, ca or router", func(_ call, n object) lua.LValue { return str(n.Type.String()) }),
			field("port_count", "integer", "the number of external ports", func(_ call, n object) lua.LValue { return num(n.NumPorts()) }),
			field("system_guid", "string", "shared by the nodes of one chassis", func(_ call, n object) lua.LValue { return str(guid(n.SystemGUID)) }),
			field("vendor_id", "integer", "the vendor", func(_ call, n object) lua.LValue { return num(n.VendorID) }),
			field("device_id", "integer", "the chip", func(_ call, n object) lua.LValue { return num(n.DeviceID) }),
			field("enhanced_port0", "boolean", "whether a switch's port 0 has counters", func(_ call, n object) lua.LValue { return lua.LBool(n.EnhancedPort0()) }),
			field("incomplete", "boolean", "some query about it failed", func(_ call, n object) lua.LValue { return lua.LBool(n.Incomplete) }),
			field("duplicate", "boolean", "another node has the same GUID", func(_ call, n object) lua.LValue { return lua.LBool(n.Duplicate) }),
		},
		Methods: []engine.Func{{
			Name: "ports", Summary: "Lists the ports that have counters. An adapter's uncabled ports cannot be seen.",
			Results: params{p("ports", "Port[]", "")}, Example: `print(#fabric.locate("leaf01").node:ports())`,
			Run: func(c call) results {
				n := self[object](c.Arg(1))
				return ret(n.owner.wrapPorts(c, n.CountedPorts()))
			},
		}, {
			Name: "port", Summary: "Gives one port.", Params: params{p("number", "integer", "")}, Results: params{p("port", "Port|nil", "")},
			Example: `print(fabric.locate("leaf01").node:port(3).state)`,
			Run: func(c call) results {
				n := self[object](c.Arg(1))
				port, _ := n.Port(int(c.Number(2)))
				return ret(n.owner.wrapPort(c, port))
			},
		}},
	}
}

func portType() *engine.Type {
	type object = *portObject
	whileUp := func(get func(object) lua.LValue) func(call, object) lua.LValue {
		return func(_ call, p object) lua.LValue {
			if p.State() <= fabric.StateDown {
				return lua.LNil
			}
			return get(p)
		}
	}
	return &engine.Type{
		Name: "Port",
		Summary: "One end of a cable, or a switch's port 0. In a record, `port = port` gives `node`, `node_guid`, `port`, `port_guid` and `lid`, " +
			"and the first four again with `peer_` in front for the other end.",
		Fields: []engine.Field{
			field("node", "Node", "its node", func(c call, p object) lua.LValue {
				if p.node == nil {
					p.node = p.owner.node(p.Node)
				}
				return c.Wrap(p.node)
			}),
			field("number", "integer", "its number", func(_ call, p object) lua.LValue { return num(p.Number) }),
			field("label", "string", "a short name, such as leaf01/3", func(_ call, p object) lua.LValue { return str(label(p.Port)) }),
			field("guid", "string", "the port GUID, which all ports of a switch share", func(_ call, p object) lua.LValue { return str(guid(p.GUID)) }),
			field("lid", "integer", "the base LID that reaches it", func(_ call, p object) lua.LValue { return num(p.LID()) }),
			field("lmc", "integer", "it answers to 2^lmc LIDs", func(_ call, p object) lua.LValue { return num(p.LMC()) }),
			field("peer", "Port|nil", "the other end of its cable", func(c call, p object) lua.LValue { return p.owner.wrapPort(c, p.Peer) }),
			field("link", "Port", "the end that stands for its cable: the same for both ends, and a switch's if there is one", func(c call, p object) lua.LValue {
				if p.Peer == nil {
					return c.Wrap(p)
				}
				return p.owner.wrapPort(c, firstEnd(p.Port))
			}),
			field("state", "string|nil", "Down, Initialize, Armed or Active", func(_ call, p object) lua.LValue { return optional(stateOf(p.Port)) }),
			field("physical_state", "string|nil", "such as LinkUp, Polling or Disabled", func(_ call, p object) lua.LValue {
				if !p.Known {
					return lua.LNil
				}
				return str(fabric.PhysicalStateName(p.PhysicalState()))
			}),
			field("width", "string|nil", "1X to 12X, or unknown(CODE); nil while down", whileUp(func(p object) lua.LValue { return str(p.WidthName()) })),
			field("speed", "string|nil", "SDR to XDR, or unknown(CODES); nil while down", whileUp(func(p object) lua.LValue { return str(p.SpeedName()) })),
			field("gbps", "number|nil", "data capacity in each direction, if known", func(_ call, p object) lua.LValue {
				if bits := p.BitsPerSecond(); bits > 0 {
					return num(bits / 1e9)
				}
				return lua.LNil
			}),
			field("route", "string|nil", "a directed route to it", func(_ call, p object) lua.LValue {
				if !p.Agent().Routed {
					return lua.LNil
				}
				return str(p.Agent().Route.String())
			}),
			field("shares_lid_with", "Port|nil", "another port that answers to its LID", func(c call, p object) lua.LValue { return p.owner.wrapPort(c, p.SharesLIDWith()) }),
			field("info", "Sample", "its PortInfo, as discovery read it", func(c call, p object) lua.LValue {
				return c.Wrap(smpSample(attr.PortInfo, p.Info[:], p))
			}),
		},
		Methods: []engine.Func{{
			Name: "best", Summary: "Gives the best rate that both ends of its cable support and have enabled.",
			Params:  params{p("options?", "table", "", p("enabled?", "boolean", "false counts what is supported but switched off, too"))},
			Results: params{p("width", "string|nil", ""), p("speed", "string|nil", ""), p("gbps", "number|nil", "")},
			Example: `print(fabric.discover():find("gpu001"):best())`,
			Run: func(c call) results {
				views := []fabric.View{fabric.Supported, fabric.Enabled}
				if c.Options(2).Get("enabled") == lua.LFalse {
					views = views[:1]
				}
				lanes, speed := self[object](c.Arg(1)).Best(views...)
				if lanes == 0 || speed == 0 {
					return ret(lua.LNil)
				}
				return ret(str(strconv.Itoa(lanes)+"X"), str(speed.String()), num(float64(lanes)*speed.LaneBits()/1e9))
			},
		}},
	}
}
