package attr

import (
	"slices"

	"github.com/ibtally/ibtally/hw/counter"
)

// PortCounter is a counter of PortCounters, PortCountersExtended or both.
type PortCounter struct {
	counter.Info
	Narrow, Wide *Field // its field in each attribute, or nil
	Traffic      bool   // data or packets, rather than errors or waits
}

// place is a counter's position in one attribute, and its bit in the reset mask.
type place struct{ offset, bits, resetBit int }

// declaration is all that there is to say about a counter of those two attributes.
type declaration struct {
	name, metric, unit string
	narrow, wide       place
	needs              Capabilities
	traffic            bool
	meaning, advice    string
}

func declare(declarations []declaration) (counters []PortCounter) {
	for _, d := range declarations {
		info := counter.Info{Name: d.name, Metric: d.metric, Unit: d.unit, Meaning: d.meaning, Advice: d.advice}
		wideNeeds := d.needs
		if !d.traffic {
			wideNeeds |= ExtendedErrors
		}
		narrow, wide := d.narrow.field(info, d.needs), d.wide.field(info, wideNeeds)
		counters = append(counters, PortCounter{Info: info, Narrow: narrow, Wide: wide, Traffic: d.traffic})
	}
	return counters
}

func (p place) field(info counter.Info, needs Capabilities) *Field {
	if p.bits == 0 {
		return nil
	}
	return &Field{Name: info.Name, Offset: p.offset, Bits: p.bits, Counter: true, Select: 1 << p.resetBit, Needs: needs, Info: info}
}

const (
	checkCable     = "Reseat and clean both ends of the cable, then replace it if the counter still rises."
	checkPartition = "Compare the partitions that the job uses with the subnet manager's partition file."
)

// PortCounters lists the counters that a sweep reads: the errors in the order that ibqueryerrors checks them, then traffic.
var PortCounters = declare([]declaration{{
	name: "SymbolErrorCounter", metric: "symbol_error", unit: "errors",
	narrow: place{32, 16, 0}, wide: place{576, 64, 16},
	meaning: "Damaged symbols arrived on this port's cable.",
	advice:  checkCable,
}, {
	name: "LinkErrorRecoveryCounter", metric: "link_error_recovery", unit: "events",
	narrow: place{48, 8, 1}, wide: place{640, 64, 17},
	meaning: "The link lost its signal and retrained without going down.",
	advice:  checkCable,
}, {
	name: "LinkDownedCounter", metric: "link_downed", unit: "events",
	narrow: place{56, 8, 2}, wide: place{704, 64, 18},
	meaning: "The link went down.",
	advice:  "One for each reboot is normal. If neither end restarted, reseat or replace the cable.",
}, {
	name: "PortRcvErrors", metric: "receive_errors", unit: "packets",
	narrow: place{64, 16, 3}, wide: place{768, 64, 19},
	meaning: "Packets arrived damaged or malformed.",
	advice:  checkCable,
}, {
	name: "PortRcvRemotePhysicalErrors", metric: "receive_remote_physical_errors", unit: "packets",
	narrow: place{80, 16, 4}, wide: place{832, 64, 20},
	meaning: "Packets arrived that an earlier switch had already marked as bad.",
	advice:  "This cable is not at fault: look upstream for a port with errors of its own.",
}, {
	name: "PortRcvSwitchRelayErrors", metric: "receive_switch_relay_errors", unit: "packets",
	narrow: place{96, 16, 5}, wide: place{896, 64, 21},
	meaning: "The switch had no route for packets that arrived here.",
	advice:  "Usually harmless: routes changed, or the destination is gone.",
}, {
	name: "PortXmitDiscards", metric: "transmit_discards", unit: "packets",
	narrow: place{112, 16, 6}, wide: place{960, 64, 22},
	meaning: "Packets were dropped because the port was down or blocked for too long.",
	advice:  "Look for congestion or a flapping link at this port, and at the receiver behind it.",
}, {
	name: "PortXmitConstraintErrors", metric: "transmit_constraint_errors", unit: "packets",
	narrow: place{128, 8, 7}, wide: place{1024, 64, 23},
	meaning: "Packets were not sent because their partition is not allowed here.",
	advice:  checkPartition,
}, {
	name: "PortRcvConstraintErrors", metric: "receive_constraint_errors", unit: "packets",
	narrow: place{136, 8, 8}, wide: place{1088, 64, 24},
	meaning: "Packets were refused because their partition is not allowed here.",
	advice:  checkPartition,
}, {
	name: "LocalLinkIntegrityErrors", metric: "local_link_integrity_errors", unit: "events",
	narrow: place{152, 4, 9}, wide: place{1152, 64, 25},
	meaning: "Physical errors came faster than the port's own limit allows.",
	advice:  checkCable,
}, {
	name: "ExcessiveBufferOverrunErrors", metric: "excessive_buffer_overrun_errors", unit: "events",
	narrow: place{156, 4, 10}, wide: place{1216, 64, 26},
	meaning: "The receive buffer overflowed again and again, so flow control is failing.",
	advice:  "Check the cable first, then that both ends agree on the MTU and virtual lanes.",
}, {
	name: "VL15Dropped", metric: "vl15_dropped", unit: "packets",
	narrow: place{176, 16, 11}, wide: place{1280, 64, 27},
	meaning: "Subnet management packets were dropped for lack of room.",
	advice:  "Usually harmless. If it rises fast, find the tool that floods the fabric.",
}, {
	name: "PortXmitWait", metric: "transmit_wait", unit: "ticks",
	narrow: place{320, 32, 16}, wide: place{1344, 64, 28}, needs: XmitWait,
	meaning: "The port had data to send and had to wait.",
	advice:  "Some waiting is normal. Many waits for each packet mean congestion further along the path.",
}, {
	name: "QP1Dropped", metric: "qp1_dropped", unit: "packets",
	narrow: place{160, 16, 17}, wide: place{1408, 64, 29}, needs: QP1Dropped,
	meaning: "General management packets were dropped for lack of room.",
	advice:  "Usually harmless. If it rises fast, poll this node less often.",
}, {
	name: "PortXmitData", metric: "transmit_data_bytes", unit: counter.Words,
	narrow: place{192, 32, 12}, wide: place{64, 64, 0}, traffic: true,
	meaning: "Data sent, headers included.",
}, {
	name: "PortRcvData", metric: "receive_data_bytes", unit: counter.Words,
	narrow: place{224, 32, 13}, wide: place{128, 64, 1}, traffic: true,
	meaning: "Data received, headers included.",
}, {
	name: "PortXmitPkts", metric: "transmit_packets", unit: "packets",
	narrow: place{256, 32, 14}, wide: place{192, 64, 2}, traffic: true,
	meaning: "Packets sent.",
}, {
	name: "PortRcvPkts", metric: "receive_packets", unit: "packets",
	narrow: place{288, 32, 15}, wide: place{256, 64, 3}, traffic: true,
	meaning: "Packets received.",
}, {
	name: "PortUnicastXmitPkts", metric: "unicast_transmit_packets", unit: "packets",
	wide: place{320, 64, 4}, needs: ExtendedAll, traffic: true,
	meaning: "Unicast packets sent.",
}, {
	name: "PortUnicastRcvPkts", metric: "unicast_receive_packets", unit: "packets",
	wide: place{384, 64, 5}, needs: ExtendedAll, traffic: true,
	meaning: "Unicast packets received.",
}, {
	name: "PortMulticastXmitPkts", metric: "multicast_transmit_packets", unit: "packets",
	wide: place{448, 64, 6}, needs: ExtendedAll, traffic: true,
	meaning: "Multicast packets sent.",
}, {
	name: "PortMulticastRcvPkts", metric: "multicast_receive_packets", unit: "packets",
	wide: place{512, 64, 7}, needs: ExtendedAll, traffic: true,
	meaning: "Multicast packets received.",
}})

func byOffset(fields []*Field) []*Field {
	slices.SortFunc(fields, func(a, b *Field) int { return a.Offset - b.Offset })
	return fields
}

func narrowAttribute() *Attribute {
	fields := []*Field{hex("CounterSelect2", 144, 8, 2)}
	for _, c := range PortCounters {
		if c.Narrow != nil {
			fields = append(fields, c.Narrow)
		}
	}
	return perPort("PortCounters", 0x12, byOffset(fields))
}

// wideAttribute has CounterSelect2 between traffic and errors, which is where perfquery prints it.
func wideAttribute() *Attribute {
	var traffic []*Field
	errors := []*Field{{Name: "CounterSelect2", Offset: 32, Bits: 32, Hex: 8, Needs: ExtendedErrors}}
	for _, c := range PortCounters {
		switch {
		case c.Wide == nil:
		case c.Traffic:
			traffic = append(traffic, c.Wide)
		default:
			errors = append(errors, c.Wide)
		}
	}
	return perPort("PortCountersExtended", 0x1d, byOffset(traffic), byOffset(errors))
}
