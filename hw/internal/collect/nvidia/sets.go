package nvidia

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/reading"
)

// PHYLanes is the most lanes of a port that are given one by one.
const PHYLanes = 4

// The sets of NVIDIA's physical layer. No performance agent has them.
var (
	PHYErrors = reading.NewSet("phy_errors",
		reading.Counter(counter.PHYClock, counter.Milliseconds, "", "The time since the PHY counters were cleared."),
		reading.Counter(counter.ReceivedBits, counter.LineBits, "phy_received", "All that arrived on the cable, idle or not. It wraps, after 502 days at NDR."),
		reading.Counter("phy_corrected_bits", counter.LineBits, "phy_raw_errors", "Bits that FEC repaired. Every fast link has them."),
		perLane(reading.Counter("phy_raw_errors_lane", counter.LineBits, "", "Bits that arrived wrong on lane #, before FEC.")),
		reading.Counter("phy_effective_errors", counter.LineBits, "phy_effective_errors", "Bits that FEC could not repair."),
		reading.Counter("phy_symbol_errors", counter.LineBits, "phy_symbol_errors", "Bits still wrong after FEC and retransmission."),
		reading.Gauge("raw_ber", "errors for each bit", "The raw bit error rate: since the last clear, or in a delta over its window."),
		reading.Gauge("effective_ber", "errors for each bit", "The bit error rate after FEC: since the last clear, or in a delta over its window."),
		reading.Gauge("symbol_ber", "errors for each bit", "The bit error rate after all repair: since the last clear, or in a delta over its window."),
		reading.Gauge(counter.PHYAge, "seconds", "With `turns`, how much older than the rest of the sample these are. In a delta, how much longer their window is."),
	)
	PHYHistogram = reading.NewSet("phy_histogram",
		numbered(PHYBins, reading.Counter("fec_bin", counter.Codewords, "", "FEC blocks whose number of bad symbols falls into bin #.")),
		reading.Text("fec_bins", `The bad symbols that each bin stands for, as in "0 1 2-3".`),
	)
	PHYRetries = reading.NewSet("phy_retries",
		reading.Counter("plr_rcv_codes", counter.Codewords, "", "Blocks that arrived on a link that can retransmit."),
		reading.Counter("plr_rcv_code_err", counter.Codewords, "", "Blocks that were rejected, and asked for again."),
		reading.Counter("plr_rcv_uncorrectable_code", counter.Codewords, "", "Blocks that FEC could not repair."),
		reading.Counter("plr_xmit_codes", counter.Codewords, "", "Blocks that were sent."),
		reading.Counter("plr_xmit_retry_codes", counter.Codewords, "", "Blocks that were sent again."),
		reading.Counter("plr_xmit_retry_events", counter.Codewords, "", "Blocks at which sending started again."),
	)
	PHYLink = reading.NewSet("phy_link",
		reading.Code("link_fec", "The FEC mode in use, as NVIDIA numbers them."),
		reading.Code("link_phy_state", "The state of the port's PHY manager."),
		reading.Text("cable_speed", "The highest speed that the cable allows."),
		reading.Code("link_status", "The firmware's code for what keeps the link from working; 0 if nothing does."),
		reading.Text("link_status_text", "The firmware's own words for that."),
		reading.Code("link_down_reason", "This end's code for why the link last went down."),
		reading.Code("link_down_remote_reason", "The code that the far end gave for that."),
		reading.Code("link_down_blame", "Whose receiver took the link down: 1 this one, 2 the far one, 0 not known."),
	)
	PHYModule = reading.NewSet("phy_module",
		reading.Text("module_medium", "optical, copper, empty or unknown."),
		reading.Text("module_form", "The module's form, such as OSFP."),
		reading.Code("module_number", "The cage that holds it, which several ports may share."),
		reading.Text("module_vendor", "Who made the module."),
		reading.Text("module_part", "Its part number."),
		reading.Text("module_revision", "The revision of that part."),
		reading.Text("module_serial", "Its serial number."),
		reading.Text("module_firmware", "The version of its firmware."),
		reading.Gauge("module_length", "metres", "The length of a cable that is fixed to it."),
		withLimits(reading.Gauge("module_temperature", "degrees Celsius", "The module's temperature."), 1),
		withLimits(reading.Gauge("module_voltage", "volts", "The module's supply voltage."), 1),
		withLimits(reading.Gauge("rx_power", "dBm", "The light that arrives on the port's lane #; -40 is darkness."), PHYLanes),
		withLimits(reading.Gauge("tx_power", "dBm", "The light that leaves on the port's lane #."), PHYLanes),
		withLimits(reading.Gauge("tx_bias", "milliamperes", "The current of the laser of the port's lane #."), PHYLanes),
		reading.Code("module_power_rounded", "1 if the powers are whole dBm, which is too coarse to compare lanes."),
		reading.Gauge("module_age", "seconds", "How much older than the rest of the sample the module's data are, if they are."),
	)
	PHYUptime = reading.NewSet("phy_uptime",
		reading.Gauge("node_uptime", "seconds", "How long the firmware of the port's node has run."),
	)
	PHYNode = reading.NewSet("phy_node",
		reading.Text("node_firmware", "The version of the firmware of the port's node."),
		reading.Text("node_psid", "The board's identifier, which says what firmware fits it."),
		reading.Gauge("node_temperature", "degrees Celsius", "The temperature of the node's chip."),
	)

	// PHYSets lists them all.
	PHYSets = []*reading.Set{PHYErrors, PHYHistogram, PHYRetries, PHYLink, PHYModule, PHYUptime, PHYNode}
)

// PHYBins is the most bins that the FEC histogram has.
const PHYBins = 21

// numbered repeats a field, with a number after its name and for any # in its meaning.
func numbered(count int, one reading.Fields) (fields reading.Fields) {
	for i := range count {
		f, number := *one[0], strconv.Itoa(i)
		f.Name += number
		f.Info.Meaning = strings.Replace(f.Info.Meaning, "#", number, 1)
		fields = append(fields, &f)
	}
	return fields
}

func perLane(one reading.Fields) reading.Fields { return numbered(PHYLanes, one) }

// withLimits gives a module's measurement, once or for each lane, and the levels at which the module raises an alarm.
func withLimits(one reading.Fields, lanes int) reading.Fields {
	name, unit := one[0].Name, one[0].Info.Unit
	if lanes > 1 {
		one[0].Name += "_lane"
		one = numbered(lanes, one)
	}
	return slices.Concat(one,
		reading.Gauge(name+"_low", unit, "The module's own lower limit for "+name+"."),
		reading.Gauge(name+"_high", unit, "The module's own upper limit for "+name+"."))
}
