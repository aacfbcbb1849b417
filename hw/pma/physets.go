package pma

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
)

// PHYLanes is the most lanes of a port that are given one by one.
const PHYLanes = 4

// The sets of NVIDIA's physical layer. No performance agent has them: another reader fills them in, row by row.
var (
	PHYErrors = phySet("phy_errors",
		phyCount("time_since_last_clear", counter.Milliseconds, "", "The time since the PHY counters were cleared."),
		phyCount("phy_received_bits", counter.LineBits, "phy_received", "All that arrived on the cable, idle or not."),
		phyCount("phy_corrected_bits", counter.LineBits, "phy_raw_errors", "Bits that FEC repaired. Every fast link has them."),
		perLane(phyCount("phy_raw_errors_lane", counter.LineBits, "", "Bits that arrived wrong on lane #, before FEC.")),
		phyCount("phy_effective_errors", counter.LineBits, "phy_effective_errors", "Bits that FEC could not repair."),
		phyCount("phy_symbol_errors", counter.LineBits, "phy_symbol_errors", "Bits still wrong after FEC and retransmission."),
		phyGauge("raw_ber", "errors for each bit", "The device's own raw bit error rate, since the last clear."),
		phyGauge("effective_ber", "errors for each bit", "The device's own bit error rate after FEC, since the last clear."),
		phyGauge("symbol_ber", "errors for each bit", "The device's own bit error rate after all repair, since the last clear."),
	)
	PHYHistogram = phySet("phy_histogram",
		numbered(PHYBins, phyCount("fec_bin", counter.Codewords, "", "FEC blocks whose number of bad symbols falls into bin #.")),
		phyText("fec_bins", `The bad symbols that each bin stands for, as in "0 1 2-3".`),
	)
	PHYRetries = phySet("phy_retries",
		phyCount("plr_rcv_codes", counter.Codewords, "", "Blocks that arrived on a link that can retransmit."),
		phyCount("plr_rcv_code_err", counter.Codewords, "", "Blocks that were rejected, and asked for again."),
		phyCount("plr_rcv_uncorrectable_code", counter.Codewords, "", "Blocks that FEC could not repair."),
		phyCount("plr_xmit_codes", counter.Codewords, "", "Blocks that were sent."),
		phyCount("plr_xmit_retry_codes", counter.Codewords, "", "Blocks that were sent again."),
		phyCount("plr_xmit_retry_events", counter.Codewords, "", "Blocks at which sending started again."),
	)
	PHYLink = phySet("phy_link",
		phyCode("link_fec", "The FEC mode in use, as NVIDIA numbers them."),
		phyCode("link_phy_state", "The state of the port's PHY manager."),
		phyText("cable_speed", "The highest speed that the cable allows."),
		phyCode("link_status", "The firmware's code for what keeps the link from working; 0 if nothing does."),
		phyText("link_status_text", "The firmware's own words for that."),
		phyCode("link_down_reason", "This end's code for why the link last went down."),
		phyCode("link_down_remote_reason", "The code that the far end gave for that."),
		phyCode("link_down_blame", "Whose receiver took the link down: 1 this one, 2 the far one, 0 not known."),
	)
	PHYModule = phySet("phy_module",
		phyText("module_medium", "optical, copper, empty or unknown."),
		phyText("module_form", "The module's form, such as OSFP."),
		phyCode("module_number", "The cage that holds it, which several ports may share."),
		phyText("module_vendor", "Who made the module."),
		phyText("module_part", "Its part number."),
		phyText("module_revision", "The revision of that part."),
		phyText("module_serial", "Its serial number."),
		phyText("module_firmware", "The version of its firmware."),
		phyGauge("module_length", "metres", "The length of a cable that is fixed to it."),
		withLimits(phyGauge("module_temperature", "degrees Celsius", "The module's temperature."), 1),
		withLimits(phyGauge("module_voltage", "volts", "The module's supply voltage."), 1),
		withLimits(phyGauge("rx_power", "dBm", "The light that arrives on the port's lane #; -40 is darkness."), PHYLanes),
		withLimits(phyGauge("tx_power", "dBm", "The light that leaves on the port's lane #."), PHYLanes),
		withLimits(phyGauge("tx_bias", "milliamperes", "The current of the laser of the port's lane #."), PHYLanes),
		phyCode("module_power_rounded", "1 if the powers are whole dBm, which is too coarse to compare lanes."),
		phyGauge("module_age", "seconds", "How much older than the rest of the sample the module's data are, if they are."),
	)
	PHYUptime = phySet("phy_uptime",
		phyGauge("node_uptime", "seconds", "How long the firmware of the port's node has run."),
	)
	PHYNode = phySet("phy_node",
		phyText("node_firmware", "The version of the firmware of the port's node."),
		phyText("node_psid", "The board's identifier, which says what firmware fits it."),
		phyGauge("node_temperature", "degrees Celsius", "The temperature of the node's chip."),
	)

	// PHYSets lists them all.
	PHYSets = []*Set{PHYErrors, PHYHistogram, PHYRetries, PHYLink, PHYModule, PHYUptime, PHYNode}
)

// PHYBins is the most bins that the FEC histogram has.
const PHYBins = 21

func phySet(name string, groups ...[]*attr.Field) *Set {
	set := &Set{Name: name, places: map[string]int{}}
	for i, f := range slices.Concat(groups...) {
		set.members = append(set.members, member{{field: f}})
		set.places[f.Name] = i
	}
	return set
}

func phyCount(name, unit, metric, meaning string) []*attr.Field {
	return []*attr.Field{{Name: name, Bits: 64, Counter: true, Info: counter.Info{Unit: unit, Metric: metric, Meaning: meaning}}}
}

func phyGauge(name, unit, meaning string) []*attr.Field {
	return []*attr.Field{{Name: name, Bits: 64, Real: true, Info: counter.Info{Unit: unit, Meaning: meaning}}}
}

func phyCode(name, meaning string) []*attr.Field {
	return []*attr.Field{{Name: name, Bits: 16, Info: counter.Info{Meaning: meaning}}}
}

func phyText(name, meaning string) []*attr.Field {
	return []*attr.Field{{Name: name, Bits: 64, Text: true, Info: counter.Info{Meaning: meaning}}}
}

// numbered repeats a field, with a number after its name and for any # in its meaning.
func numbered(count int, one []*attr.Field) (fields []*attr.Field) {
	for i := range count {
		f, number := *one[0], strconv.Itoa(i)
		f.Name += number
		f.Info.Meaning = strings.Replace(f.Info.Meaning, "#", number, 1)
		fields = append(fields, &f)
	}
	return fields
}

func perLane(one []*attr.Field) []*attr.Field { return numbered(PHYLanes, one) }

// withLimits gives a module's measurement, once or for each lane, and the levels at which the module raises an alarm.
func withLimits(one []*attr.Field, lanes int) []*attr.Field {
	name, unit := one[0].Name, one[0].Info.Unit
	if lanes > 1 {
		one[0].Name += "_lane"
		one = numbered(lanes, one)
	}
	return slices.Concat(one,
		phyGauge(name+"_low", unit, "The module's own lower limit for "+name+"."),
		phyGauge(name+"_high", unit, "The module's own upper limit for "+name+"."))
}
