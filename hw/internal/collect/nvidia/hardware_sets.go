package nvidia

import "github.com/ibtally/ibtally/hw/reading"

// The sets of a switch's hardware beside reading.PowerSupplies.
var (
	SwitchIdentity = reading.NewStatement(reading.Nodes, "switch_identity",
		reading.Text("switch_part", "The switch's part number."),
		reading.Text("switch_serial", "The switch's serial number."),
		reading.Text("switch_revision", "The revision of the switch's hardware."),
		reading.Text("switch_product", "The switch's product name."),
		reading.Gauge("switch_cages", "", "How many modules the switch can hold."),
	)
	Fans = reading.NewStatement(reading.Nodes, "fans",
		reading.Gauge("fan_too_slow", "", "1 if the switch says that the fan is below its limit, and 0 if it does not."),
		reading.Gauge("fan_too_fast", "", "1 if the switch says that the fan is above its limit, and 0 if it does not."),
	)
	FanSpeeds = reading.NewStatement(reading.Nodes, "fan_speeds",
		reading.Gauge("fan_rpm", "revolutions a minute", "The fan's speed."),
		reading.Gauge("fan_rpm_low", "revolutions a minute", "The switch's own lower limit for fan_rpm."),
		reading.Gauge("fan_rpm_high", "revolutions a minute", "The switch's own upper limit for fan_rpm."),
	)
	BoardTemperatures = reading.NewStatement(reading.Nodes, "board_temperatures",
		reading.Text("sensor_name", "The switch's own name for a sensor."),
		reading.Gauge("sensor_celsius", "degrees Celsius", "The temperature at a sensor on the switch's board."),
	)
	SwitchRegisters = reading.NewStatement(reading.Nodes, "switch_registers",
		reading.Text("register_hex", "The bytes of one hardware register, which `phy.register` decodes."),
	)
	ChipTemperature = reading.NewStatement(reading.Nodes, "chip_temperature",
		reading.Gauge("chip_celsius", "degrees Celsius", "The temperature of the switch's chip."),
		reading.Gauge("chip_celsius_peak", "degrees Celsius", "The highest that the switch has recorded."),
		reading.Gauge("chip_celsius_high", "degrees Celsius", "The switch's own limit, above which it raises its alarm."),
		reading.Gauge("chip_celsius_low", "degrees Celsius", "The temperature below which that alarm ends."),
	)

	// HardwareSets lists all that a switch's registers fill.
	HardwareSets = []*reading.Set{SwitchIdentity, reading.PowerSupplies, Fans, FanSpeeds, ChipTemperature, BoardTemperatures, SwitchRegisters}
)
