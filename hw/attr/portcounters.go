package attr

import "github.com/ibtally/ibtally/hw/counter"

// PortCounter is a counter of PortCounters, PortCountersExtended or both.
type PortCounter struct {
	counter.Info
	Narrow, Wide *Field // its field in each attribute, or nil
	Traffic      bool   // data or packets, rather than errors or waits
}

// place is a counter's position in one attribute, and its bit in the reset mask.
type place struct{ offset, bits, resetBit int }

func portCounter(name string, narrow, wide place, needs Capabilities, unit, meaning, advice string) PortCounter {
	c := PortCounter{Info: counter.Info{Name: name, Unit: unit, Meaning: meaning, Advice: advice}, Traffic: wide.resetBit < 16}
	field := func(p place, needs Capabilities) *Field {
		return &Field{Name: name, Offset: p.offset, Bits: p.bits, Counter: true, Select: 1 << p.resetBit, Needs: needs, Info: c.Info}
	}
	if narrow.bits != 0 {
		c.Narrow = field(narrow, needs)
	}
	if !c.Traffic {
		needs |= ExtendedErrors
	}
	c.Wide = field(wide, needs)
	return c
}

const (
	checkCable     = "Reseat and clean both ends of the cable, then replace it if the counter still rises."
	checkPartition = "Compare the partitions that the job uses with the subnet manager's partition file."
)

// PortCounters lists the counters that a sweep reads: the errors in the order that ibqueryerrors checks them, then traffic.
var PortCounters = []PortCounter{
	portCounter("SymbolErrorCounter", place{32, 16, 0}, place{576, 64, 16}, 0, "errors",
		"Damaged symbols arrived on this port's cable.", checkCable),
	portCounter("LinkErrorRecoveryCounter", place{48, 8, 1}, place{640, 64, 17}, 0, "events",
		"The link lost its signal and retrained without going down.", checkCable),
	portCounter("LinkDownedCounter", place{56, 8, 2}, place{704, 64, 18}, 0, "events",
		"The link went down.", "One for each reboot is normal. If neither end restarted, reseat or replace the cable."),
	portCounter("PortRcvErrors", place{64, 16, 3}, place{768, 64, 19}, 0, "packets",
		"Packets arrived damaged or malformed.", checkCable),
	portCounter("PortRcvRemotePhysicalErrors", place{80, 16, 4}, place{832, 64, 20}, 0, "packets",
		"Packets arrived that an earlier switch had already marked as bad.", "This cable is not at fault: look upstream for a port with errors of its own."),
	portCounter("PortRcvSwitchRelayErrors", place{96, 16, 5}, place{896, 64, 21}, 0, "packets",
		"The switch had no route for packets that arrived here.", "Usually harmless: routes changed, or the destination is gone."),
	portCounter("PortXmitDiscards", place{112, 16, 6}, place{960, 64, 22}, 0, "packets",
		"Packets were dropped because the port was down or blocked for too long.", "Look for congestion or a flapping link at this port, and at the receiver behind it."),
	portCounter("PortXmitConstraintErrors", place{128, 8, 7}, place{1024, 64, 23}, 0, "packets",
		"Packets were not sent because their partition is not allowed here.", checkPartition),
	portCounter("PortRcvConstraintErrors", place{136, 8, 8}, place{1088, 64, 24}, 0, "packets",
		"Packets were refused because their partition is not allowed here.", checkPartition),
	portCounter("LocalLinkIntegrityErrors", place{152, 4, 9}, place{1152, 64, 25}, 0, "events",
		"Physical errors came faster than the port's own limit allows.", checkCable),
	portCounter("ExcessiveBufferOverrunErrors", place{156, 4, 10}, place{1216, 64, 26}, 0, "events",
		"The receive buffer overflowed again and again, so flow control is failing.", "Check the cable first, then that both ends agree on the MTU and virtual lanes."),
	portCounter("VL15Dropped", place{176, 16, 11}, place{1280, 64, 27}, 0, "packets",
		"Subnet management packets were dropped for lack of room.", "Usually harmless. If it rises fast, find the tool that floods the fabric."),
	portCounter("PortXmitWait", place{320, 32, 16}, place{1344, 64, 28}, XmitWait, "ticks",
		"The port had data to send and had to wait.", "Some waiting is normal. Many waits for each packet mean congestion further along the path."),
	portCounter("QP1Dropped", place{160, 16, 17}, place{1408, 64, 29}, QP1Dropped, "packets",
		"General management packets were dropped for lack of room.", "Usually harmless. If it rises fast, poll this node less often."),
	portCounter("PortXmitData", place{192, 32, 12}, place{64, 64, 0}, 0, counter.Words, "Data sent, headers included.", ""),
	portCounter("PortRcvData", place{224, 32, 13}, place{128, 64, 1}, 0, counter.Words, "Data received, headers included.", ""),
	portCounter("PortXmitPkts", place{256, 32, 14}, place{192, 64, 2}, 0, "packets", "Packets sent.", ""),
	portCounter("PortRcvPkts", place{288, 32, 15}, place{256, 64, 3}, 0, "packets", "Packets received.", ""),
	portCounter("PortUnicastXmitPkts", place{}, place{320, 64, 4}, ExtendedAll, "packets", "Unicast packets sent.", ""),
	portCounter("PortUnicastRcvPkts", place{}, place{384, 64, 5}, ExtendedAll, "packets", "Unicast packets received.", ""),
	portCounter("PortMulticastXmitPkts", place{}, place{448, 64, 6}, ExtendedAll, "packets", "Multicast packets sent.", ""),
	portCounter("PortMulticastRcvPkts", place{}, place{512, 64, 7}, ExtendedAll, "packets", "Multicast packets received.", ""),
}

func narrowAttribute() *Attribute {
	narrow := func(indexes ...int) (fields []*Field) {
		for _, i := range indexes {
			fields = append(fields, PortCounters[i].Narrow)
		}
		return fields
	}
	return perPort("PortCounters", 0x12, narrow(0, 1, 2, 3, 4, 5, 6, 7, 8),
		[]*Field{hex("CounterSelect2", 144, 8, 2)}, narrow(9, 10, 13, 11, 14, 15, 16, 17, 12))
}

func wideAttribute() *Attribute {
	var traffic []*Field
	errors := []*Field{{Name: "CounterSelect2", Offset: 32, Bits: 32, Hex: 8, Needs: ExtendedErrors}}
	for _, c := range PortCounters {
		if c.Traffic {
			traffic = append(traffic, c.Wide)
		} else {
			errors = append(errors, c.Wide)
		}
	}
	return perPort("PortCountersExtended", 0x1d, traffic, errors)
}
