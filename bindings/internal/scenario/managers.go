package scenario

import (
	"math"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/sim"
	lua "github.com/yuin/gopher-lua"
)

var startManager = event{
	name: "start_manager",
	summary: "Starts a further subnet manager. The first runs at the local port, with priority 0. " +
		"The highest priority is master, and among equals the lowest GUID.",
	options: bind.Params{
		portOption,
		engine.P("priority?", "integer", "from 0, the default, to 15"),
		engine.P("rival?", "boolean", "it has another key, so it ignores the others and is a master too"),
	},
	example: `port = "gpu002"`,
	change: func(c call, s *sim.Sim) sim.Change {
		return s.StartManager(c.port("port"), uint8(c.integer("priority", 0, 0, 15)), c.options.Flag("rival"))
	},
}

var stopManager = event{
	name:    "stop_manager",
	summary: "Ends a subnet manager. The routes stay, and a standby takes over after 52 seconds.",
	options: bind.Params{
		engine.P("port?", "string", "where it runs; by default it is the master"),
		engine.P("hangs?", "boolean", "it only stops answering, so its port still says that a manager runs there"),
	},
	example: `at = 0`,
	change: func(c call, s *sim.Sim) sim.Change {
		var port *fabric.Port
		if c.options.Has("port") {
			port = c.port("port")
		}
		return s.HaltManager(port, c.options.Flag("hangs"))
	},
}

var setAttribute = event{
	name:    "set_attribute",
	summary: "Chooses some fields of a port's reply, and changes nothing else. A node that lacks the attribute gains it.",
	options: bind.Params{
		portOption,
		engine.P("attribute", "string|integer|Attribute", "an SMP attribute's name or ID, or the result of `smp.declare`, `smp.part` or `pma.declare`"),
		engine.P("values", "table", "by the fields' names. With an ID, the one field is `data`: all 64 bytes, in hexadecimal"),
		engine.P("modifier?", "integer", "with an ID, the whole attribute modifier; by default the port's number"),
	},
	example: `port = "leaf01/3", attribute = "PortInfo", values = { NeighborMTU = 4 }`,
	change:  plantAttribute,
}

// declared is an attribute that a script holds.
type declared interface {
	engine.Object
	AsQuery() reading.Query
}

func (c call) query(name string) reading.Query {
	if own, isDeclared := engine.As[declared](c.options.Get(name)); isDeclared {
		return own.AsQuery()
	}
	if c.options.Get(name).Type() == lua.LTNumber {
		// A scenario file has no smp.declare.
		id := uint16(c.integer(name, 0, 1, math.MaxUint16))
		whole := &attr.Attribute{Name: c.text(name), Class: attr.ClassSMP, ID: id, Fields: []*attr.Field{{Name: "data", Bits: 512}}}
		modifier := uint32(c.integer("modifier", 0, 0, math.MaxUint32))
		return reading.Query{Attribute: whole, Declared: true, OfNode: c.options.Has("modifier"), Modifier: modifier}
	}
	a := attr.Find(attr.ClassSMP, c.text(name))
	if a == nil {
		c.Raise("unknown attribute %q%s", c.text(name), engine.Suggest(c.text(name), attr.Names(attr.ClassSMP)))
	}
	return reading.Query{Attribute: a}
}

func plantAttribute(c call, s *sim.Sim) sim.Change {
	query := c.query("attribute")
	values, fields := bind.Encode(c.Call, query.Attribute, c.options.Get("values").(*lua.LTable))
	return s.Plant(c.port("port"), query, func(data []byte) {
		for _, f := range fields {
			f.Copy(data, values)
		}
	})
}
