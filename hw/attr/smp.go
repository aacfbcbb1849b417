package attr

// The SMP attributes.
var (
	NodeDescription = &Attribute{"NodeDescription", ClassSMP, 0x10, []*Field{
		{Name: "NodeDesc", Bits: 512, Text: true},
	}}
	NodeInfo = &Attribute{"NodeInfo", ClassSMP, 0x11, []*Field{
		dec("BaseVers", 0, 8), dec("ClassVers", 8, 8), dec("NodeType", 16, 8), dec("NumPorts", 24, 8),
		hex("SystemGuid", 32, 64, 16), hex("Guid", 96, 64, 16), hex("PortGuid", 160, 64, 16), dec("PartCap", 224, 16),
		hex("DevId", 240, 16, 4), hex("Revision", 256, 32, 8), dec("LocalPort", 288, 8), hex("VendorId", 296, 24, 6),
	}}
	SwitchInfo = &Attribute{"SwitchInfo", ClassSMP, 0x12, []*Field{
		dec("LinearFdbCap", 0, 16), dec("RandomFdbCap", 16, 16), dec("McastFdbCap", 32, 16), dec("LinearFdbTop", 48, 16),
		dec("DefPort", 64, 8), dec("DefMcastPrimPort", 72, 8), dec("DefMcastNotPrimPort", 80, 8), dec("LifeTime", 88, 5),
		dec("StateChange", 93, 1), dec("OptSLtoVLMapping", 94, 2), dec("LidsPerPort", 96, 16), dec("PartEnforceCap", 112, 16),
		dec("InboundPartEnf", 128, 1), dec("OutboundPartEnf", 129, 1), dec("FilterRawInbound", 130, 1),
		dec("FilterRawOutbound", 131, 1), dec("EnhancedPort0", 132, 1), hex("MulticastFDBTop", 144, 16, 4),
	}}
	PortInfo = &Attribute{"PortInfo", ClassSMP, 0x15, []*Field{
		{Name: "Mkey", Bits: 64, Hex: 16, Needs: secret}, hex("GidPrefix", 64, 64, 16), dec("Lid", 128, 16), dec("SMLid", 144, 16),
		hex("CapMask", 160, 32, 8), hex("DiagCode", 192, 16, 4), dec("MkeyLeasePeriod", 208, 16), dec("LocalPort", 224, 8),
		dec("LinkWidthEnabled", 232, 8), dec("LinkWidthSupported", 240, 8), dec("LinkWidthActive", 248, 8),
		dec("LinkSpeedSupported", 256, 4), dec("LinkState", 260, 4), dec("PhysLinkState", 264, 4),
		dec("LinkDownDefState", 268, 4), dec("ProtectBits", 272, 2), dec("LMC", 277, 3), dec("LinkSpeedActive", 280, 4),
		dec("LinkSpeedEnabled", 284, 4), dec("NeighborMTU", 288, 4), dec("SMSL", 292, 4), dec("VLCap", 296, 4),
		hex("InitType", 300, 4, 2), dec("VLHighLimit", 304, 8), dec("VLArbHighCap", 312, 8), dec("VLArbLowCap", 320, 8),
		hex("InitReply", 328, 4, 2), dec("MtuCap", 332, 4), dec("VLStallCount", 336, 3), dec("HoqLife", 339, 5),
		dec("OperVLs", 344, 4), dec("PartEnforceInb", 348, 1), dec("PartEnforceOutb", 349, 1), dec("FilterRawInb", 350, 1),
		dec("FilterRawOutb", 351, 1), dec("MkeyViolations", 352, 16), dec("PkeyViolations", 368, 16),
		dec("QkeyViolations", 384, 16), dec("GuidCap", 400, 8), dec("ClientReregister", 408, 1),
		dec("McastPkeyTrapSuppressionEnabled", 409, 2), dec("SubnetTimeout", 411, 5), dec("RespTimeVal", 419, 5),
		dec("LocalPhysErr", 424, 4), dec("OverrunErr", 428, 4), dec("MaxCreditHint", 432, 16), dec("RoundTrip", 456, 24),
		hex("CapabilityMask2", 480, 16, 4), dec("LinkSpeedExtActive", 496, 4), dec("LinkSpeedExtSupported", 500, 4),
		dec("LinkSpeedExtEnabled", 507, 5), dec("LinkSpeedExtActive2", 449, 2), dec("LinkSpeedExtSupported2", 451, 2),
		dec("LinkSpeedExtEnabled2", 453, 3),
	}}
	PortInfoExtended = &Attribute{"PortInfoExtended", ClassSMP, 0x33, []*Field{
		hex("CapMask", 0, 32, 8), dec("FECModeActive", 32, 16), hex("FDRFECModeSupported", 48, 16, 4),
		hex("FDRFECModeEnabled", 64, 16, 4), hex("EDRFECModeSupported", 80, 16, 4), hex("EDRFECModeEnabled", 96, 16, 4),
		hex("HDRFECModeSupported", 112, 16, 4), hex("HDRFECModeEnabled", 128, 16, 4), hex("NDRFECModeSupported", 144, 16, 4),
		hex("NDRFECModeEnabled", 160, 16, 4),
	}}
	MlnxExtPortInfo = &Attribute{"MlnxExtPortInfo", ClassSMP, 0xff90, []*Field{
		hex("StateChangeEnable", 24, 8, 2), hex("LinkSpeedSupported", 56, 8, 2), hex("LinkSpeedEnabled", 88, 8, 2),
		hex("LinkSpeedActive", 120, 8, 2),
	}}
)
