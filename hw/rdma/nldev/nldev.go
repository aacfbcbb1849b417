// Package nldev names the numbers of the kernel's RDMA netlink interface, for its client and for the simulator.
package nldev

// Family is the netlink protocol NETLINK_RDMA.
const Family = 20

// Message types.
const (
	Get        = 5<<10 | 1
	PortGet    = 5<<10 | 5
	QPGet      = 5<<10 | 10
	StatGet    = 5<<10 | 17
	StatStatus = 5<<10 | 24
)

// Attributes. QPs and MRs are also the values of StatResource.
const (
	DeviceIndex    = 1
	DeviceName     = 2
	Port           = 3
	LID            = 9
	PortState      = 12
	PhysicalState  = 13
	QPs            = 19
	QP             = 20
	LQPN           = 21
	QPType         = 26
	QPState        = 27
	PID            = 28
	KernelName     = 29
	MRs            = 40
	MR             = 41
	NetdevName     = 51
	MRN            = 62
	StatMode       = 74
	StatResource   = 75
	StatAutoMask   = 76
	StatCounters   = 77
	StatCounter    = 78
	StatCounterID  = 79
	Hardware       = 80
	HardwareEntry  = 81
	HardwareName   = 82
	HardwareValue  = 83
	HardwareIndex  = 94
	HardwareActive = 95
)

// Values of StatMode, and the bits of StatAutoMask.
const (
	ModeAuto   = 1
	ModeManual = 2
	ByType     = 1
	ByPID      = 2
)

// QPTypes and QPStates are indexed by the values of QPType and QPState.
var (
	QPTypes  = []string{"SMI", "GSI", "RC", "UC", "UD", "RAW_IPV6", "RAW_ETHERTYPE", "UNKNOWN", "RAW_PACKET", "XRC_INI", "XRC_TGT"}
	QPStates = []string{"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"}
)
