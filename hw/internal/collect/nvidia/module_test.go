package nvidia_test

import (
	"fmt"
	"testing"
)

// The codes of cable_type.
const (
	activeCable     = 1
	pluggableOptics = 2
	passiveCopper   = 3
	emptyCage       = 4
)

// The codes of cable_identifier. OSFP follows CMIS, and QSFP28 does not.
const (
	qsfp28 = 0
	osfp   = 8
)

var optics = fields{"cable_type": pluggableOptics, "cable_identifier": osfp}

// eachLane gives a field of the module's lanes, from lane 0 on.
func eachLane(stem string, raw ...int) fields {
	lanes := fields{}
	for lane, value := range raw {
		lanes[fmt.Sprint(stem, "_lane", lane)] = value
	}
	return lanes
}

// sendingOn gives the map of a port whose lanes are these of module 5.
func sendingOn(lanes ...int) fields {
	mapping := fields{"width": len(lanes)}
	for own, lane := range lanes {
		mapping[fmt.Sprintf("lane_module_mapping[%d].module", own)] = 5
		mapping[fmt.Sprintf("lane_module_mapping[%d].tx_lane", own)] = lane
	}
	return mapping
}

// rigWithModule has a port of two lanes, which are the first two of its module.
func rigWithModule(t *testing.T, content fields) *rig {
	r := newRig(t, 2)
	r.pages[laneMap] = sendingOn(0, 1)
	r.pages[module] = content
	return r
}

func TestModuleIdentity(t *testing.T) {
	r := rigWithModule(t, fields{
		"cable_type": passiveCopper, "cable_identifier": osfp,
		"vendor_name": "NVIDIA          ", "vendor_pn": "MCP4Y10-N002-FLT", "vendor_rev": "\x00\x00A3",
		"vendor_sn": "MT2307\x1b\xffT01", "fw_version": 46<<24 | 140<<16 | 1012,
	})
	r.expect("phy_module", "", values{
		"module_medium": "copper", "module_form": "OSFP", "module_number": 5,
		"module_vendor": "NVIDIA", "module_part": "MCP4Y10-N002-FLT", "module_revision": "A3",
		"module_serial": "MT2307 ?T01", "module_firmware": "46.140.1012",
	})
}

func TestAnEmptyCageHasNothingElse(t *testing.T) {
	r := rigWithModule(t, fields{"cable_type": emptyCage, "vendor_sn": "STALE", "temperature": 256})
	r.expect("phy_module", "", values{"module_medium": "empty"})
}

func TestMedium(t *testing.T) {
	for name, c := range map[string]struct {
		kind, form, technology int
		want                   string
	}{
		"no type":             {0, osfp, 0, "unknown"},
		"a future type":       {9, osfp, 0, "unknown"},
		"passive":             {passiveCopper, osfp, 0, "copper"},
		"twisted pair":        {5, osfp, 0, "copper"},
		"co-packaged":         {8, osfp, 0, "optical"},
		"CMIS laser":          {activeCable, osfp, 9, "optical"},
		"CMIS active copper":  {activeCable, osfp, 12, "copper"},
		"older laser":         {activeCable, qsfp28, 0x0c, "optical"},
		"older active copper": {activeCable, qsfp28, 0xc0, "copper"},
	} {
		t.Run(name, func(t *testing.T) {
			r := rigWithModule(t, fields{"cable_type": c.kind, "cable_identifier": c.form, "cable_technology": c.technology})
			r.expect("phy_module", "module_medium", values{"module_medium": c.want})
		})
	}
}

func TestLength(t *testing.T) {
	for _, c := range []struct {
		form, code int
		metres     float64
	}{
		{qsfp28, 100, 100},
		{osfp, 0<<6 | 15, 1.5},
		{osfp, 1<<6 | 36, 36},
		{osfp, 2<<6 | 5, 50},
		{osfp, 3<<6 | 20, 2000},
	} {
		r := rigWithModule(t, fields{"cable_type": activeCable, "cable_identifier": c.form, "cable_length": c.code})
		r.expect("phy_module", "module_length", values{"module_length": c.metres})
	}
}

func TestTemperatureIsSigned(t *testing.T) {
	const degree = 256
	limits := fields{"temperature_high_th": 80 * degree, "temperature_low_th": -10 * degree}
	for raw, celsius := range map[int]float64{64*degree + degree/4: 64.25, -5*degree - degree/2: -5.5} {
		r := rigWithModule(t, optics.with(limits).with(fields{"temperature": raw}))
		r.expect("phy_module", "module_temperature", values{
			"module_temperature": celsius, "module_temperature_high": 80.0, "module_temperature_low": -10.0,
		})
	}
}

func TestVoltageIsUnsigned(t *testing.T) {
	r := rigWithModule(t, optics.with(fields{"voltage": 32875, "voltage_high_th": 35000, "voltage_low_th": 31000}))
	r.expect("phy_module", "module_voltage", values{"module_voltage": 3.2875, "module_voltage_high": 3.5, "module_voltage_low": 3.1})
}

func TestPowerInMicrowatts(t *testing.T) {
	limits := fields{"rx_power_high_th": 2512, "rx_power_low_th": 251, "tx_power_high_th": 3162, "tx_power_low_th": 398}
	r := rigWithModule(t, optics.with(limits).with(eachLane("rx_power", 500, 0)).with(eachLane("tx_power", 1000, 2000)))
	r.expect("phy_module", "rx_power", values{"rx_power_lane0": -3.01, "rx_power_lane1": -40.0, "rx_power_high": 4.0, "rx_power_low": -6.0})
	r.expect("phy_module", "tx_power", values{"tx_power_lane0": 0.0, "tx_power_lane1": 3.01, "tx_power_high": 5.0, "tx_power_low": -4.0})
	r.expect("phy_module", "module_power_rounded", values{})
}

func TestPowerInWholeDBm(t *testing.T) {
	limits := fields{"rx_power_high_th": 4, "rx_power_low_th": -6}
	r := rigWithModule(t, optics.with(limits).with(eachLane("rx_power", 2, -40)))
	r.expect("phy_module", "rx_power", values{"rx_power_lane0": 2.0, "rx_power_lane1": -40.0, "rx_power_high": 4.0, "rx_power_low": -6.0})
	r.expect("phy_module", "module_power_rounded", values{"module_power_rounded": 1})
}

func TestBiasFollowsItsScalingFactor(t *testing.T) {
	bias := eachLane("tx_bias", 3500, 4000).with(fields{"tx_bias_high_th": 5000, "tx_bias_low_th": 1000})
	for factor, times := range []float64{1, 2, 4} {
		r := rigWithModule(t, optics.with(bias).with(fields{"tx_bias_scaling_factor": factor}))
		r.expect("phy_module", "tx_bias", values{
			"tx_bias_lane0": 7 * times, "tx_bias_lane1": 8 * times, "tx_bias_high": 10 * times, "tx_bias_low": 2 * times,
		})
	}
}

// eightLanes differs in every lane: 0 to 7 dBm received, -1 to -8 dBm sent, and 1 to 8 mA.
var eightLanes = optics.
	with(eachLane("rx_power", 1000, 1259, 1585, 1995, 2512, 3162, 3981, 5012)).
	with(eachLane("tx_power", 794, 631, 501, 398, 316, 251, 200, 158)).
	with(eachLane("tx_bias", 500, 1000, 1500, 2000, 2500, 3000, 3500, 4000))

func TestAPortHasItsOwnLanesOfASharedModule(t *testing.T) {
	hearingElsewhere := sendingOn(4, 5).with(fields{"lane_module_mapping[0].rx_lane": 7, "lane_module_mapping[1].rx_lane": 2})
	for rxtx, received := range []values{
		{"rx_power_lane0": 4.0, "rx_power_lane1": 5.0}, // rx_lane means nothing unless rxtx is set
		{"rx_power_lane0": 7.0, "rx_power_lane1": 2.0},
	} {
		r := rigWithModule(t, eightLanes)
		r.pages[laneMap] = hearingElsewhere.with(fields{"rxtx": rxtx})
		r.expect("phy_module", "rx_power", received)
		r.expect("phy_module", "tx_power", values{"tx_power_lane0": -5.0, "tx_power_lane1": -6.0})
		r.expect("phy_module", "tx_bias", values{"tx_bias_lane0": 5.0, "tx_bias_lane1": 6.0})
	}
}

func TestALaneThatNoModuleHasGivesNoPower(t *testing.T) {
	r := rigWithModule(t, eightLanes)
	r.pages[laneMap] = sendingOn(7, 8)
	r.expect("phy_module", "rx_power", values{})
}

func TestWithoutALaneMapOnlyAnAdapterHasPowers(t *testing.T) {
	r := rigWithModule(t, eightLanes)
	r.refusals[laneMap] = noSuchRegister
	r.expect("phy_module", "rx_power", values{"rx_power_lane0": 0.0, "rx_power_lane1": 1.0})

	got, failure := r.read(switchPort, "phy_module")
	if failure != nil || got["module_medium"] != "optical" || got["rx_power_lane0"] != nil {
		t.Errorf("the switch gives %v, %v", got, failure)
	}
}

func TestWhatAModuleDoesNotMeasureIsAbsent(t *testing.T) {
	r := rigWithModule(t, optics)
	for _, stem := range []string{"module_temperature", "module_voltage", "module_length", "rx_power", "tx_power", "tx_bias"} {
		r.expect("phy_module", stem, values{})
	}

	r.pages[module] = eightLanes.with(fields{"cable_type": passiveCopper})
	r.expect("phy_module", "rx_power", values{})
}
