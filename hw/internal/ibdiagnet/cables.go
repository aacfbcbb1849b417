package ibdiagnet

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/collect/nvidia"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/sitefile"
)

var cableHeading = regexp.MustCompile(`^Port=(\d+) Lid=\S+ GUID=(\S+)`)

// cableBlock is one port's lines of .cables, by their names.
type cableBlock map[string]string

func (b cableBlock) get(name string) string { return b[name] }

// readCables reads a .cables file that is some seconds apart from the dump.
func (p physical) readCables(text string, age float64) {
	var entry *reading.Entry
	var block cableBlock
	finish := func() {
		if entry == nil {
			return
		}
		module := block.module(entry.Port)
		if age > 0 {
			module.Gauge("module_age", age)
		}
		dumpSets().Fill(entry, module)
	}
	for _, line := range sitefile.Lines(text) {
		if heading := cableHeading.FindStringSubmatch(line); heading != nil {
			finish()
			entry, block = p.entryAt(heading[2], heading[1]), cableBlock{}
		} else if name, value, found := strings.Cut(line, ":"); found && entry != nil {
			block[name] = strings.TrimSpace(value)
		}
	}
	finish()
}

// describeModule puts in what .cables and CABLE_INFO have under the same names.
func describeModule(module *reading.Values, get func(name string) string) {
	module.Text("module_vendor", words(get("Vendor")))
	module.Text("module_part", words(get("PN")))
	module.Text("module_revision", words(get("Rev")))
	module.Text("module_serial", words(get("SN")))
	if celsius, known := measured(get("Temperature")); known && celsius != 0 {
		module.Gauge("module_temperature", celsius)
	}
	switch kind := strings.ToLower(words(get("Type") + get("TypeDesc"))); {
	case strings.Contains(kind, "copper"):
		module.Text("module_medium", "copper")
	case strings.Contains(kind, " nm"):
		module.Text("module_medium", "optical")
	default:
		module.Text("module_medium", "unknown")
	}
}

func (b cableBlock) module(p *fabric.Port) *reading.Values {
	module := nvidia.PHYModule.NewValues()
	describeModule(module, b.get)
	form, _, _ := strings.Cut(b["Identifier"], " (")
	module.Text("module_form", words(form))
	module.Text("module_firmware", words(b["FW Version"]))
	for _, value := range []struct {
		field, name string
		perUnit     float64
	}{
		{"module_length", "Length", 1},
		{"module_voltage", "Supply Voltage Reporting", 1e6},
		{"module_temperature_high", "AlarmTemperatureHighThresh", 1},
	} {
		if number, known := measured(b[value.name]); known && number != 0 {
			module.Gauge(value.field, number/value.perUnit)
		}
	}

	// Copper has zeros for all of its optics.
	if bias, _ := measured(b["TX1 Bias"]); bias > 0 && b.hasOwnLanes(p) {
		b.putOptics(module, p)
	}
	return module
}

// hasOwnLanes is false for a port that shares a module and is not its first: the file has only the first four lanes.
func (b cableBlock) hasOwnLanes(p *fabric.Port) bool {
	if p.Node.Type != fabric.Switch {
		return true
	}
	if parts := strings.Split(p.CageLabel, "/"); len(parts) >= 3 {
		return strings.Trim(strings.Join(parts[2:], ""), "1") == ""
	}
	return p.Lanes() == nvidia.PHYLanes && (p.Number%2 == 1 || !strings.Contains(b["Identifier"], "OSFP"))
}

func (b cableBlock) putOptics(module *reading.Values, p *fabric.Port) {
	isRounded := true
	for _, way := range []string{"RX", "TX"} {
		field := strings.ToLower(way) + "_power"
		for lane := range min(p.Lanes(), nvidia.PHYLanes) {
			_, figure, _ := strings.Cut(b[fmt.Sprint(way, lane+1, " Power")], ",")
			if dBm, known := signedDBm(figure); known {
				module.Gauge(fmt.Sprint(field, "_lane", lane), dBm)
				isRounded = isRounded && dBm == math.Trunc(dBm)
			}
		}
		low, hasLow := signedDBm(b[way+"PowerLowThresh"])
		high, hasHigh := signedDBm(b[way+"PowerHighThresh"])
		// A module of an older sort has limits in other units, which would be above any real power in dBm.
		const brightest = 20
		if hasLow && hasHigh && low < high && high < brightest {
			module.Gauge(field+"_low", low)
			module.Gauge(field+"_high", high)
		}
	}
	for lane := range min(p.Lanes(), nvidia.PHYLanes) {
		if bias, known := measured(b[fmt.Sprint("TX", lane+1, " Bias")]); known {
			module.Gauge(fmt.Sprint("tx_bias_lane", lane), bias)
		}
	}
	if isRounded {
		module.Count("module_power_rounded", 1)
	}
}

// signedDBm reads a power that ibdiagnet has printed without its sign, as 65534 for -2.
func signedDBm(text string) (dBm float64, known bool) {
	dBm, known = measured(text)
	if dBm > math.MaxInt16 {
		dBm -= 1 << 16
	}
	return max(dBm, nvidia.Darkness), known
}
