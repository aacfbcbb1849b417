package nvidia

import (
	"fmt"
	"math"
	"slices"

	"github.com/ibtally/ibtally/hw/reading"
)

// laneMap says which lanes of which module are a port's own. The other lanes may be dark for good reasons.
type laneMap struct {
	module     uint64
	send, hear []int
}

func decodeLaneMap(data []byte) *laneMap {
	const moduleLanes = 8
	m := &laneMap{module: field{56, 8}.get(data)}
	differ := field{0, 1}.get(data) == 1
	for lane := range min(int(field{24, 8}.get(data)), PHYLanes) {
		send := int(field{44, 4}.nth(lane, 32).get(data))
		hear := send
		if differ {
			hear = int(field{36, 4}.nth(lane, 32).get(data))
		}
		if send >= moduleLanes || hear >= moduleLanes {
			return &laneMap{module: m.module}
		}
		m.send, m.hear = append(m.send, send), append(m.hear, hear)
	}
	return m
}

// The codes of cable_type.
const (
	activeCable     = 1
	pluggableOptics = 2
	passiveCopper   = 3
	emptyCage       = 4
	twistedPair     = 5
	lastCoPackaged  = 8
)

var (
	formNames = []string{"QSFP28", "QSFP+", "SFP", "adapter", "backplane", "SFP-DD", "QSFP-DD", "CMIS QSFP", "OSFP",
		"chip to chip", "DSFP", "split QSFP"}
	cmisForms = []uint64{5, 6, 7, 8, 10}

	rxPower, rxPowerLimit = field{704, 16}, field{1152, 16}
	txPower, txPowerLimit = field{832, 16}, field{1184, 16}
	txBias, txBiasLimit   = field{960, 16}, field{1216, 16}
)

func mediumOf(data []byte) string {
	switch kind := (field{96, 4}).get(data); {
	case kind == emptyCage:
		return "empty"
	case kind == passiveCopper, kind == twistedPair:
		return "copper"
	case kind == activeCable && hasCopperTechnology(data):
		return "copper"
	case kind >= activeCable && kind <= lastCoPackaged:
		return "optical"
	}
	return "unknown"
}

// hasCopperTechnology reads a code that CMIS keeps in a whole byte, and older modules in its upper half.
func hasCopperTechnology(data []byte) bool {
	const firstCopper = 10
	technology := field{64, 8}.get(data)
	if !isCMIS(data) {
		technology >>= 4
	}
	return technology >= firstCopper
}

func formOf(data []byte) uint64 { return field{112, 8}.get(data) }

func isCMIS(data []byte) bool { return slices.Contains(cmisForms, formOf(data)) }

func lengthOf(data []byte) float64 {
	length := field{104, 8}.get(data)
	if !isCMIS(data) {
		return float64(length)
	}
	return float64(length&0x3f) * math.Pow10(int(length>>6)) / 10
}

// decodeModule reads PDDR's page 3. Lanes is nil if it is not known which are the port's.
func decodeModule(values *reading.Values, data []byte, lanes *laneMap) {
	medium := mediumOf(data)
	values.Text("module_medium", medium)
	if medium == "empty" {
		return
	}
	decodeIdentity(values, data)
	if lanes != nil {
		values.Count("module_number", lanes.module)
	}

	temperature := measurement{name: "module_temperature", value: field{672, 16}, limit: field{1088, 16}}
	temperature.put(values, data, nil, func(raw uint64) float64 { return hundredths(float64(int16(raw)) / 256) })
	voltage := measurement{name: "module_voltage", value: field{688, 16}, limit: field{1120, 16}}
	voltage.put(values, data, nil, func(raw uint64) float64 { return float64(raw) / 1e4 })
	if medium != "copper" && lanes != nil && len(lanes.send) > 0 {
		decodeOptics(values, data, lanes)
	}
}

func decodeIdentity(values *reading.Values, data []byte) {
	values.Text("module_vendor", field{224, 128}.text(data))
	values.Text("module_part", field{352, 128}.text(data))
	values.Text("module_revision", field{480, 32}.text(data))
	values.Text("module_serial", field{544, 128}.text(data))
	switch form := formOf(data); {
	case mediumOf(data) == "unknown":
	case form < uint64(len(formNames)):
		values.Text("module_form", formNames[form])
	default:
		values.Text("module_form", fmt.Sprint("form ", form))
	}
	if version := (field{512, 32}).get(data); version != 0 {
		values.Text("module_firmware", fmt.Sprintf("%d.%d.%d", version>>24, version>>16&0xff, version&0xffff))
	}
	if length := lengthOf(data); length > 0 {
		values.Gauge("module_length", length)
	}
}

// Darkness is the power, in dBm, that devices give for no light at all.
const Darkness = -40

func microwattsToDBm(raw uint64) float64 {
	return max(hundredths(10*math.Log10(float64(raw)/1000)), Darkness)
}

// inWholeDBm spots firmware that has ignored the request for microwatts. No upper limit is as low as 50 of those.
func inWholeDBm(data []byte) bool {
	const widest = 50
	for _, f := range []field{rxPowerLimit, txPowerLimit} {
		if math.Abs(f.signed(data)) > widest {
			return false
		}
	}
	if rxPowerLimit.get(data)|txPowerLimit.get(data) != 0 {
		return true
	}
	return math.Abs(txPower.signed(data)) <= widest && math.Abs(rxPower.signed(data)) <= widest
}

func decodeOptics(values *reading.Values, data []byte, lanes *laneMap) {
	toDBm := microwattsToDBm
	if inWholeDBm(data) {
		toDBm = func(raw uint64) float64 { return float64(int16(raw)) }
		values.Count("module_power_rounded", 1)
	}
	measurement{"rx_power", rxPower, rxPowerLimit}.put(values, data, lanes.hear, toDBm)
	measurement{"tx_power", txPower, txPowerLimit}.put(values, data, lanes.send, toDBm)

	microamperes := uint64(2) << field{1300, 2}.get(data)
	toMilliamperes := func(raw uint64) float64 { return float64(raw*microamperes) / 1000 }
	measurement{"tx_bias", txBias, txBiasLimit}.put(values, data, lanes.send, toMilliamperes)
}

// measurement is a value, or one for each of the module's lanes, with an upper limit that the lower one follows.
type measurement struct {
	name         string
	value, limit field
}

// put leaves out what the module does not measure, which reads as zeros. Lanes is nil for a value of the whole module.
func (m measurement) put(values *reading.Values, data []byte, lanes []int, convert func(raw uint64) float64) {
	high, low := m.limit.get(data), m.limit.nth(1, 16).get(data)
	hasLimits := high != low
	if hasLimits {
		values.Gauge(m.name+"_high", convert(high))
		values.Gauge(m.name+"_low", convert(low))
	}
	if lanes == nil {
		if raw := m.value.get(data); raw != 0 {
			values.Gauge(m.name, convert(raw))
		}
		return
	}

	isLit := func(lane int) bool { return m.value.nth(lane, 16).get(data) != 0 }
	if !hasLimits && !slices.ContainsFunc(lanes, isLit) {
		return
	}
	for own, lane := range lanes {
		values.Gauge(fmt.Sprint(m.name, "_lane", own), convert(m.value.nth(lane, 16).get(data)))
	}
}
