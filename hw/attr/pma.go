package attr

import (
	"slices"

	"github.com/ibtally/ibtally/hw/counter"
)

// PortSelect chooses the port in nearly every PMA attribute.
var PortSelect = dec("PortSelect", 8, 8)

// AllPorts is the PortSelect value for the sum over a node's ports.
const AllPorts = 255

// The PMA attributes that Go code refers to. All has the rest.
var (
	ClassPortInfo = &Attribute{"ClassPortInfo", ClassPMA, 0x01, []*Field{
		dec("BaseVersion", 0, 8), dec("ClassVersion", 8, 8), hex("CapabilityMask", 16, 16, 4), hex("CapabilityMask2", 32, 27, 8),
		dec("RespTimeVal", 59, 5), dec("RedirectGID", 64, 128), hex("RedirectTC", 192, 8, 2), dec("RedirectSL", 200, 4),
		hex("RedirectFL", 204, 20, 6), dec("RedirectLID", 224, 16), hex("RedirectPKey", 240, 16, 4), hex("RedirectQP", 264, 24, 6),
		hex("RedirectQKey", 288, 32, 8), dec("TrapGID", 320, 128), hex("TrapTC", 448, 8, 2), dec("TrapSL", 456, 4),
		hex("TrapFL", 460, 20, 6), dec("TrapLID", 480, 16), hex("TrapPKey", 496, 16, 4), dec("TrapHL", 512, 8),
		hex("TrapQP", 520, 24, 6), hex("TrapQKey", 544, 32, 8),
	}}
	Narrow = narrowAttribute()
	Wide   = wideAttribute()

	ExtendedSpeeds = extendedSpeeds("PortExtendedSpeedsCounters",
		series(12, count("ErrorDetectionCounterLane", 160, 16, 2, "errors", "Errors detected on lane #.")),
		series(12, count("FECCorrectableBlockCtrLane", 352, 32, 14, "blocks", "Blocks on lane # that error correction repaired.")),
		series(12, count("FECUncorrectableBlockCtrLane", 736, 32, 26, "blocks", "Blocks on lane # that error correction could not repair.")))
	ExtendedSpeedsRSFEC = extendedSpeeds("PortExtendedSpeedsCountersRSFEC",
		series(12, count("FECCorrectableSymbolCtrLane", 352, 32, noResetBit, "symbols", "Symbols on lane # that error correction repaired.")),
		FECCounters)

	// FECCounters are the whole-port counters of the RS-FEC layout.
	FECCounters = []*Field{
		count("PortFECCorrectableBlockCtr", 1120, 32, noResetBit, "blocks", "Blocks that error correction repaired; normal on fast links."),
		{Name: "PortFECUncorrectableBlockCtr", Offset: 1152, Bits: 32, Counter: true,
			Info: counter.Info{Unit: "blocks", Meaning: "Blocks that error correction could not repair.", Advice: checkCable}},
		count("PortFECCorrectedSymbolCtr", 1184, 32, noResetBit, "symbols", "Symbols that error correction repaired; normal on fast links."),
	}
)

var capabilityMask, capabilityMask2 = ClassPortInfo.Field("CapabilityMask"), ClassPortInfo.Field("CapabilityMask2")

// GetCapabilities reads both masks from a ClassPortInfo.
func GetCapabilities(data []byte) Capabilities {
	return Capabilities(capabilityMask.Get(data) | capabilityMask2.Get(data)<<16)
}

// Put writes both masks into a ClassPortInfo.
func (c Capabilities) Put(data []byte) {
	capabilityMask.Put(data, uint64(c))
	capabilityMask2.Put(data, uint64(c>>16))
}

func perPort(name string, id uint16, groups ...[]*Field) *Attribute {
	return &Attribute{name, ClassPMA, id, append([]*Field{PortSelect, hex("CounterSelect", 16, 16, 4)}, slices.Concat(groups...)...)}
}

func extendedSpeeds(name string, groups ...[]*Field) *Attribute {
	return &Attribute{name, ClassPMA, 0x1f, append([]*Field{PortSelect, hex("CounterSelect", 64, 64, 16),
		count("SyncHeaderErrorCounter", 128, 16, 0, "errors", "Blocks arrived with an invalid sync header."),
		count("UnknownBlockCounter", 144, 16, 1, "blocks", "Blocks of an unknown type arrived."),
	}, slices.Concat(groups...)...)}
}

// All lists every standard attribute.
var All = []*Attribute{
	ClassPortInfo,
	{"PortSamplesControl", ClassPMA, 0x10, slices.Concat([]*Field{
		hex("OpCode", 0, 8, 2), PortSelect, hex("Tick", 16, 8, 2), dec("CounterWidth", 29, 3), hex("CounterMask0", 34, 3, 2),
		hex("CounterMasks1to9", 37, 27, 8), hex("CounterMasks10to14", 65, 15, 4), dec("SampleMechanisms", 80, 8),
		dec("SampleStatus", 94, 2), hex("OptionMask", 96, 64, 16), hex("VendorMask", 160, 64, 16), dec("SampleStart", 224, 32),
		dec("SampleInterval", 256, 32), hex("Tag", 288, 16, 4),
	}, series(15, hex("CounterSelect", 304, 16, 4)), []*Field{hex("SamplesOnlyOptionMask", 576, 64, 16)})},
	{"PortSamplesResult", ClassPMA, 0x11, append([]*Field{hex("Tag", 0, 16, 4), hex("SampleStatus", 30, 2, 2)}, series(15, dec("Counter", 32, 32))...)},
	Narrow,
	perPort("PortRcvErrorDetails", 0x15, []*Field{
		count("PortLocalPhysicalErrors", 32, 16, 0, "packets", "Receive errors caused by damage on this cable."),
		count("PortMalformedPktErrors", 48, 16, 1, "packets", "Receive errors caused by malformed packets."),
		count("PortBufferOverrunErrors", 64, 16, 2, "packets", "Packets lost to a full receive buffer."),
		count("PortDLIDMappingErrors", 80, 16, 3, "packets", "Packets for a LID that has no route."),
		count("PortVLMappingErrors", 96, 16, 4, "packets", "Packets whose service level maps to no usable virtual lane."),
		count("PortLoopingErrors", 112, 16, 5, "packets", "Packets routed back out of the port they came in by."),
	}),
	perPort("PortXmitDiscardDetails", 0x16, []*Field{
		count("PortInactiveDiscards", 32, 16, 0, "packets", "Discards because the port was not active."),
		count("PortNeighborMTUDiscards", 48, 16, 1, "packets", "Discards because the packet was too long for the neighbour."),
		count("PortSwLifetimeLimitDiscards", 64, 16, 2, "packets", "Discards because the packet was too long in the switch."),
		count("PortSwHOQLifetimeLimitDiscards", 80, 16, 3, "packets", "Discards because the packet was too long at the head of its queue."),
	}),
	perPort("PortOpRcvCounters", 0x17, []*Field{
		count("PortOpRcvPkts", 32, 32, 0, "packets", "Packets received with the chosen opcode."),
		count("PortOpRcvData", 64, 32, 1, counter.Words, "Data received with the chosen opcode."),
	}),
	perPort("PortFlowCtlCounters", 0x18, []*Field{
		count("PortXmitFlowPkts", 32, 32, 0, "packets", "Flow-control packets sent."),
		count("PortRcvFlowPkts", 64, 32, 1, "packets", "Flow-control packets received."),
	}),
	perPort("PortVLOpPackets", 0x19, series(16, count("PortVLOpPackets", 32, 16, 0, "packets", "Packets with the chosen opcode on virtual lane #."))),
	perPort("PortVLOpData", 0x1a, series(16, count("PortVLOpData", 32, 32, 0, "device units", "Data with the chosen opcode on virtual lane #."))),
	perPort("PortVLXmitFlowCtlUpdateErrors", 0x1b, series(16, count("PortVLXmitFlowCtlUpdateErrors", 32, 2, 0, "events", "Missed flow-control updates on virtual lane #."))),
	perPort("PortVLXmitWaitCounters", 0x1c, series(16, count("PortVLXmitWait", 32, 16, 0, "ticks", "Virtual lane # had data to send and had to wait."))),
	Wide, ExtendedSpeeds, ExtendedSpeedsRSFEC,
	perPort("SwPortVLCongestion", 0x30, series(16, count("SWPortVLCongestion", 32, 16, 0, "packets", "Discards from congestion on virtual lane #."))),
	perPort("PortRcvConCtrl", 0x31, []*Field{
		count("PortPktRcvFECN", 32, 32, 0, "packets", "Packets received with a forward congestion mark."),
		count("PortPktRcvBECN", 64, 32, 1, "packets", "Packets received with a backward congestion mark."),
	}),
	perPort("PortSLRcvFECN", 0x32, series(16, count("PortSLRcvFECN", 32, 32, 0, "packets", "Forward congestion marks received on service level #."))),
	perPort("PortSLRcvBECN", 0x33, series(16, count("PortSLRcvBECN", 32, 32, 0, "packets", "Backward congestion marks received on service level #."))),
	perPort("PortXmitConCtrl", 0x34, []*Field{count("PortXmitTimeCong", 32, 32, 0, "ticks", "Time that the port spent congested.")}),
	perPort("PortVLXmitTimeCong", 0x35, series(15, count("PortVLXmitTimeCong", 32, 32, 0, "ticks", "Time that virtual lane # spent congested."))),
	perPort("PortXmitDataSL", 0x36, series(16, count("XmtDataSL", 32, 32, 0, counter.Words, "Data sent on service level #."))),
	perPort("PortRcvDataSL", 0x37, series(16, count("RcvDataSL", 32, 32, 0, counter.Words, "Data received on service level #."))),
	NodeDescription, NodeInfo, SwitchInfo, PortInfo, PortInfoExtended, MlnxExtPortInfo,
	SMInfo, PKeyTable, SLToVLTable, VLArbitrationTable,
}
