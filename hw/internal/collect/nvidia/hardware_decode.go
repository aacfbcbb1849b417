package nvidia

import (
	"cmp"
	"slices"

	"github.com/ibtally/ibtally/hw/reading"
)

// Beyond these a value is no measurement, and stays absent.
const (
	mostWatts   = 10000
	mostRPM     = 50000
	coldest     = -40
	hottest     = 200
	lowestLimit = 60 // no chip raises its alarm at its working temperature
)

// IsTemperature reports whether a sensor can have measured some degrees. One that is not there reads 0.
func IsTemperature(celsius float64) bool {
	return celsius != 0 && celsius > coldest && celsius < hottest
}

// IsFanSpeed reports whether a tachometer can have measured some revolutions a minute.
func IsFanSpeed(rpm float64) bool { return rpm >= 0 && rpm <= mostRPM }

func flag(isSet bool) float64 {
	if isSet {
		return 1
	}
	return 0
}

// setBits lists the numbers of a mask's bits that are 1.
func setBits(mask uint64) (numbers []int) {
	for number := range 64 {
		if mask>>number&1 == 1 {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func decodeSwitch(general, cages content) *reading.Values {
	values := SwitchIdentity.NewValues()
	values.Text("switch_part", general.text("part_number"))
	values.Text("switch_serial", general.text("serial_number"))
	values.Text("switch_revision", general.text("revision"))
	values.Text("switch_product", general.text("product_name"))
	if count := cmp.Or(cages.number("num_of_modules_per_system"), cages.number("num_of_modules")); count > 0 {
		values.Gauge("switch_cages", float64(count))
	}
	return values
}

// The digits of a supply in MSPS.
const (
	supplyFitted   = 5
	dcGood         = 1
	supplyFanGood  = 2
	powerIsReading = 8
	// A state has two bits' worth of known values, of which the last means that the switch does not know.
	stateUnknown = 3
)

// supply is one bay of MSPS.
type supply struct {
	content
	bay int
}

func (s supply) digit(name string) uint64 { return s.number(supplyField(s.bay, name)) }

func (s supply) isFitted() bool { return s.digit("presence") == supplyFitted }

func (s supply) givesPower() bool { return s.isFitted() && s.digit("dc") == dcGood }

// watts gives 0 if there is no reading.
func (s supply) watts() uint64 {
	if s.digit("power_flags") != powerIsReading || s.digit("power") > mostWatts {
		return 0
	}
	return s.digit("power")
}

func (s supply) values() *reading.Values {
	values := reading.PowerSupplies.NewValues()
	values.Gauge("psu_present", flag(s.isFitted()))
	if !s.isFitted() {
		return values
	}

	// A supply that carries a load is not dead, whatever its state reads.
	if isDead := s.digit("dc") < stateUnknown && s.watts() == 0; isDead || s.givesPower() {
		values.Gauge("psu_dc_ok", flag(s.givesPower()))
	}
	if fan := s.digit("fan"); fan < stateUnknown {
		values.Gauge("psu_fan_ok", flag(fan == supplyFanGood))
	}
	if watts := s.watts(); watts > 0 {
		values.Gauge("psu_watts", float64(watts))
	}
	values.Text("psu_serial", s.text(supplyField(s.bay, "serial_number")))
	values.Text("psu_part", s.text(supplyField(s.bay, "part_number")))
	return values
}

// suppliesOf gives none unless one gives power. The switch is running, so MSPS is then not about what feeds it.
func suppliesOf(c content) (supplies []supply) {
	for bay := range supplyBays {
		supplies = append(supplies, supply{c, bay})
	}
	if !slices.ContainsFunc(supplies, supply.givesPower) {
		return nil
	}
	return supplies
}

func decodeFan(alarms content, tachometer int) *reading.Values {
	values := Fans.NewValues()
	if alarms.isReported() {
		values.Gauge("fan_too_slow", float64(alarms.number("fan_under_limit")>>tachometer&1))
		values.Gauge("fan_too_fast", float64(alarms.number("fan_over_limit")>>tachometer&1))
	}
	return values
}

func decodeFanSpeed(speed, limits content) *reading.Values {
	values := FanSpeeds.NewValues()
	if rpm := float64(speed.number("rpm")); speed.isReported() && IsFanSpeed(rpm) {
		values.Gauge("fan_rpm", rpm)
	}
	low, high := limits.number("tach_min"), limits.number("tach_max")
	if low > 0 && low <= mostRPM {
		values.Gauge("fan_rpm_low", float64(low))
	}
	if high > low && high <= mostRPM {
		values.Gauge("fan_rpm_high", float64(high))
	}
	return values
}

// celsius reads one of MTMP's temperatures, which are in eighths of a degree.
func (c content) celsius(name string) float64 { return float64(int16(c.number(name))) / 8 }

// decodeChip gives nil if the sensor has no temperature.
func decodeChip(sensor content) *reading.Values {
	now := sensor.celsius("temperature")
	if !IsTemperature(now) {
		return nil
	}
	values := ChipTemperature.NewValues()
	values.Gauge("chip_celsius", now)
	if peak := sensor.celsius("max_temperature"); sensor.number("mte") == 1 && IsTemperature(peak) {
		values.Gauge("chip_celsius_peak", peak)
	}
	if high := sensor.celsius("temperature_threshold_hi"); IsTemperature(high) && high >= lowestLimit {
		values.Gauge("chip_celsius_high", high)
	}
	if low := sensor.celsius("temperature_threshold_lo"); IsTemperature(low) {
		values.Gauge("chip_celsius_low", low)
	}
	return values
}

// decodeSensor gives nil if the sensor has no temperature.
func decodeSensor(sensor content) *reading.Values {
	now := sensor.celsius("temperature")
	if !IsTemperature(now) {
		return nil
	}
	values := BoardTemperatures.NewValues()
	values.Text("sensor_name", sensor.text("sensor_name"))
	values.Gauge("sensor_celsius", now)
	return values
}
