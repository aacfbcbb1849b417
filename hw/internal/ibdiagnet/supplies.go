package ibdiagnet

import (
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/hw/reading"
)

// supplyColumns gives each gauge's column, and its value for each word there. Any other word leaves it absent.
var supplyColumns = []struct {
	gauge, column string
	values        map[string]float64
}{
	{"psu_present", "IsPresent", map[string]float64{"yes": 1, "no": 0}},
	{"psu_dc_ok", "DCState", map[string]float64{"ok": 1, "error": 0}},
	{"psu_fan_ok", "FanState", map[string]float64{"ok": 1, "error": 0}},
	{"psu_alert", "AlertState", map[string]float64{"alerted": 1, "yes": 1, "not alerted": 0, "no": 0, "ok": 0}},
}

// addSupplies gives each node a row for each of its power supplies. Damage there loses only that part.
func (d *Dump) addSupplies(s *section) {
	type bay struct{ guid, index uint64 }
	seen := map[bay]bool{}
	err := s.each([]string{"NodeGUID", "PSUIndex"}, func(r *row) {
		at := bay{r.number("NodeGUID", 64), r.number("PSUIndex", 8)}
		nodes := d.Fabric.WithGUID(at.guid)
		if r.err != nil || nodes == nil || seen[at] {
			return
		}
		seen[at] = true
		d.After.AddRow(reading.Owner{Node: nodes[0]}, strconv.FormatUint(at.index, 10), supplyOf(r), d.Time)
	})
	if err != nil {
		d.warn("%v; the rest of %s is not used", err, s.name)
	}
}

func supplyOf(r *row) *reading.Values {
	values := reading.PowerSupplies.NewValues()
	for _, c := range supplyColumns {
		if value, known := c.values[strings.ToLower(words(r.text(c.column)))]; known {
			values.Gauge(c.gauge, value)
		}
	}
	return values
}
