package scenario

import (
	"encoding/hex"
	"slices"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/sim"
)

// chassisEvents happen to a switch's supplies, fans and sensors.
var chassisEvents = []event{deadSupply, deadFan, hotChip, chassis, setHardwareRegister}

func (c call) switchNode() *fabric.Node {
	n := c.node("node")
	if n.Type != fabric.Switch {
		c.Raise("node must be a switch, and %v is not", n)
	}
	return n
}

var deadSupply = event{
	name:    "dead_supply",
	summary: "Makes one of a switch's two power supplies fail.",
	options: bind.Params{
		nodeOption,
		engine.P("supply?", "integer", "0 or 1; 1 by default"),
		engine.P("part?", "string", "power (the default), or fan if only its own fan stops"),
	},
	example: `node = "leaf01", supply = 0`,
	change: func(c call, s *sim.Sim) sim.Change {
		state := sim.SupplyDead
		if c.choice("part", "power", "fan") == "fan" {
			state = sim.SupplyFanDead
		}
		return sim.Assign(&s.Chassis(c.switchNode()).Supplies[c.integer("supply", 1, 0, 1)], state)
	},
}

var deadFan = event{
	name:    "dead_fan",
	summary: "Stops or slows one of a switch's fans. Below 3,000 revolutions a minute, the switch flags it.",
	options: bind.Params{nodeOption, engine.P("fan?", "integer", "its tachometer, from 1; 1 by default"), engine.P("rpm?", "integer", "its speed; 0 by default")},
	example: `node = "leaf01", fan = 11`,
	change: func(c call, s *sim.Sim) sim.Change {
		n := c.switchNode()
		return s.SlowFan(n, c.integer("fan", 1, 1, s.Tachometers(n)), c.integer("rpm", 0, 0, 0xffff))
	},
}

var hotChip = event{
	name:    "hot_chip",
	summary: "Heats a switch's chip, whose limit is 105 degrees.",
	options: bind.Params{nodeOption, engine.P("celsius?", "integer", "the temperature; 99 by default")},
	example: `node = "leaf01", celsius = 99`,
	change: func(c call, s *sim.Sim) sim.Change {
		return sim.Assign(&s.Chassis(c.switchNode()).Celsius, float64(c.integer("celsius", 99, 1, 4000)))
	},
}

// chassisKinds follows the order of sim.ChassisKind.
var chassisKinds = []string{"unmanaged", "managed", "director", "refuses"}

var chassis = event{
	name:    "chassis",
	summary: "Changes what a healthy switch reports of its hardware.",
	options: bind.Params{
		nodeOption,
		engine.P("kind?", "string", "unmanaged (the default); managed (no fans or watts); director (no fans or supplies); or refuses"),
		engine.P("empty_bay?", "integer", "the supply that is not fitted: 0 or 1"),
	},
	example: `node = "leaf01", kind = "managed"`,
	change: func(c call, s *sim.Sim) sim.Change {
		hardware := s.Chassis(c.switchNode())
		var changes []sim.Change
		if kind := slices.Index(chassisKinds, c.choice("kind", chassisKinds...)); kind >= 0 {
			changes = append(changes, sim.Assign(&hardware.Kind, sim.ChassisKind(kind)))
		}
		if c.options.Has("empty_bay") {
			changes = append(changes, sim.Assign(&hardware.Supplies[c.integer("empty_bay", 0, 0, 1)], sim.SupplyAbsent))
		}
		return sim.Together(changes...)
	},
}

var setHardwareRegister = event{
	name:    "set_hardware_register",
	summary: "Makes one of a switch's hardware registers hold any bytes.",
	options: bind.Params{
		nodeOption,
		engine.P("register", "integer", "its id, such as 0x9007 for FORE"),
		engine.P("index?", "integer", "the tachometer or the sensor; 0 by default"),
		engine.P("hex", "string", "the register from its first byte; the rest is zero"),
	},
	example: `node = "leaf01", register = 0x9007, hex = "0008"`,
	change: func(c call, s *sim.Sim) sim.Change {
		data, err := hex.DecodeString(c.text("hex"))
		c.Check(err)
		return s.OverlayHardware(c.switchNode(), uint16(c.integer("register", 0, 1, 0xffff)), c.integer("index", 0, 0, 0xfff), data)
	},
}
