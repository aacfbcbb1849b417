package ibdiagnet

import (
	"strconv"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/collect/nvidia"
	"github.com/ibtally/ibtally/hw/reading"
)

// addChipTemperatures gives each switch the row that a live one has, but for the limits, which a dump lacks.
func (d *Dump) addChipTemperatures(s *section) {
	seen := map[uint64]bool{}
	// addPHY reads the same section, and warns of any damage there.
	_ = s.each([]string{"NodeGUID", "CurrentTemperature"}, func(r *row) {
		guid := r.number("NodeGUID", 64)
		nodes := d.Fabric.WithGUID(guid)
		if r.err != nil || nodes == nil || nodes[0].Type != fabric.Switch || seen[guid] {
			return
		}
		seen[guid] = true
		if celsius, known := measured(r.text("CurrentTemperature")); known && nvidia.IsTemperature(celsius) {
			values := nvidia.ChipTemperature.NewValues()
			values.Gauge("chip_celsius", celsius)
			d.After.AddRow(reading.Owner{Node: nodes[0]}, "", values, d.Time)
		}
	})
}

// addFanSpeeds gives each switch a row for each tachometer. Damage there loses only that part.
func (d *Dump) addFanSpeeds(s *section) {
	type tachometer struct{ guid, index uint64 }
	seen := map[tachometer]bool{}
	err := s.each([]string{"NodeGUID", "SensorIndex", "FanSpeed"}, func(r *row) {
		at := tachometer{r.number("NodeGUID", 64), r.number("SensorIndex", 8)}
		nodes := d.Fabric.WithGUID(at.guid)
		if r.err != nil || nodes == nil || seen[at] {
			return
		}
		seen[at] = true
		values := nvidia.FanSpeeds.NewValues()
		if rpm, known := measured(r.text("FanSpeed")); known && nvidia.IsFanSpeed(rpm) {
			values.Gauge("fan_rpm", rpm)
		}
		d.After.AddRow(reading.Owner{Node: nodes[0]}, strconv.FormatUint(at.index, 10), values, d.Time)
	})
	if err != nil {
		d.warn("%v; the rest of %s is not used", err, s.name)
	}
}

// addHardware adds what the dump has of the switches' chips and fans.
func (d *Dump) addHardware(sections map[string]*section) {
	if s := sections["TEMP_SENSING"]; s != nil {
		d.addChipTemperatures(s)
	}
	if s := sections["FANS_SPEED"]; s != nil {
		d.addFanSpeeds(s)
	}
	if s := sections["POWER_SUPPLIES"]; s != nil {
		d.addSupplies(s)
	}
}
