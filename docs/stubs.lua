---@meta
-- Editor stubs, written by `ibtally help stubs`.

---Describes the script and its arguments.
---@param header table
function script(header) end

---@alias NodeType string|"switch"|"ca"|"router"

---@alias PortRole string|"up"|"down"|"across"|"host"|"adapter"|"internal"

---@alias PortState string|"Down"|"Initialize"|"Armed"|"Active"

---@alias PhysicalState string|"Sleep"|"Polling"|"Disabled"|"PortConfigurationTraining"|"LinkUp"|"LinkErrorRecovery"|"PhyTest"

---@alias LinkWidth string|"1X"|"2X"|"4X"|"8X"|"12X"

---@alias LinkSpeed string|"SDR"|"DDR"|"QDR"|"FDR10"|"FDR"|"EDR"|"HDR"|"NDR"|"XDR"

---@alias SourceKind string|"hardware"|"ibsim"|"scenario"|"topology"|"snapshot"|"dump"

---@alias SampleKind string|"total"|"delta"|"rate"

---@alias SetName string|"errors"|"traffic"|"fec"|"dump_errors"|"adapter"|"port_counters"|"counters"|"net_counters"|"managers"|"settings"|"phy_errors"|"phy_histogram"|"phy_retries"|"phy_link"|"phy_module"|"phy_uptime"|"phy_node"|"switch_identity"|"power_supplies"|"fans"|"fan_speeds"|"chip_temperature"|"board_temperatures"|"switch_registers"|"NodeRecord"|"PortInfoRecord"|"SMInfoRecord"|"LinkRecord"|"MCMemberRecord"|"ClassPortInfo"|"PortSamplesControl"|"PortSamplesResult"|"PortCounters"|"PortRcvErrorDetails"|"PortXmitDiscardDetails"|"PortOpRcvCounters"|"PortFlowCtlCounters"|"PortVLOpPackets"|"PortVLOpData"|"PortVLXmitFlowCtlUpdateErrors"|"PortVLXmitWaitCounters"|"PortCountersExtended"|"PortExtendedSpeedsCounters"|"PortExtendedSpeedsCountersRSFEC"|"SwPortVLCongestion"|"PortRcvConCtrl"|"PortSLRcvFECN"|"PortSLRcvBECN"|"PortXmitConCtrl"|"PortVLXmitTimeCong"|"PortXmitDataSL"|"PortRcvDataSL"|"NodeDescription"|"NodeInfo"|"SwitchInfo"|"PortInfo"|"PortInfoExtended"|"MlnxExtPortInfo"|"SMInfo"|"PKeyTable"|"SLToVLTable"|"VLArbitrationTable"

---@alias CounterChoice string|"all"|"errors"|"traffic"

---@alias PMAAttributeName string|"ClassPortInfo"|"PortSamplesControl"|"PortSamplesResult"|"PortCounters"|"PortRcvErrorDetails"|"PortXmitDiscardDetails"|"PortOpRcvCounters"|"PortFlowCtlCounters"|"PortVLOpPackets"|"PortVLOpData"|"PortVLXmitFlowCtlUpdateErrors"|"PortVLXmitWaitCounters"|"PortCountersExtended"|"PortExtendedSpeedsCounters"|"PortExtendedSpeedsCountersRSFEC"|"SwPortVLCongestion"|"PortRcvConCtrl"|"PortSLRcvFECN"|"PortSLRcvBECN"|"PortXmitConCtrl"|"PortVLXmitTimeCong"|"PortXmitDataSL"|"PortRcvDataSL"

---@alias CounterState string|"ok"|"absent"|"saturated"|"reset"|"wrapped"|"impossible"|"failed"|"unasked"

---@alias SMPAttributeName string|"NodeDescription"|"NodeInfo"|"SwitchInfo"|"PortInfo"|"PortInfoExtended"|"MlnxExtPortInfo"|"SMInfo"|"PKeyTable"|"SLToVLTable"|"VLArbitrationTable"

---@alias SARecordName string|"NodeRecord"|"PortInfoRecord"|"SMInfoRecord"|"LinkRecord"|"PKeyTableRecord"|"PathRecord"|"MCMemberRecord"

---@alias PHYSetName string|"errors"|"phy_errors"|"histogram"|"phy_histogram"|"retries"|"phy_retries"|"link"|"phy_link"|"module"|"phy_module"|"uptime"|"phy_uptime"|"node"|"phy_node"

---@alias LinkLayer string|"InfiniBand"|"Ethernet"|"Unknown"

---@alias HostSetName string|"adapter"|"port_counters"|"counters"|"net_counters"

---@alias FindingSeverity string|"critical"|"major"|"minor"

---@alias TextStyle string|"bold"|"dim"|"green"|"plain"|"red"|"reverse"|"yellow"

---Finds the nodes, ports and cables of the subnet.
fabric = {}

---Walks the fabric by directed route. It needs no subnet manager. What it cannot reach becomes `unchecked` records.
---@param options? { anew?: boolean, patient?: boolean }
---@return Fabric fabric
function fabric.discover(options) end

---Reads a saved topology: ibnetdiscover's text or cache, a snapshot, or an ibdiagnet dump. A sweep of its ports checks that each LID still has the same owner.
---@param file string
---@return Fabric fabric
function fabric.load(file) end

---Finds one port, without walking the whole fabric where it can. With no address it gives the local port.
---@param address? string|integer a name, a LID, a GUID, a GID, a directed route or a serial number, with /PORT if need be
---@param options? { linked?: boolean, by_sa?: boolean }
---@return Port|nil port
---@return Error? err
function fabric.locate(address, options) end

---Picks the ports that pass a test of their state, rate or settings. It is faster than a loop, since ports that have the same settings are tested only once.
---@param ports Port[]
---@param test function gets a port. It may look at `peer`, at `link`, and at a node's `type` and `device_id`, but not at names, GUIDs, LIDs, roles, or numbers other than 0
---@return Port[] ports
function fabric.where(ports, test) end

---Sets how the fabric is reached. The user's global options win over it.
---@param options { ibdiag_conf?: string, device?: string, port?: integer, timeout?: number, smp_window?: integer, m_key?: string, pkey_index?: integer, service_level?: integer, sa_lid?: integer, fdr10?: boolean, phy?: boolean, node_name_map?: string, time_limit?: number, quiet?: boolean, trace?: boolean }
function fabric.configure(options) end

---Tests that the subnet manager answers, by asking its SA about the local port.
---@return integer|nil lid
---@return Error? err
function fabric.manager() end

---Opens the local port, and names it.
---@return string device
---@return integer port
---@return integer lid
function fabric.device() end

---Names the kind of source that the script is reading. `fabric.traits` says what it can do.
---@return SourceKind kind
function fabric.source() end

---Says what the source can do, and how the user has chosen it.
---@return { title: string, counters: boolean, live: boolean, link_limits: boolean, simulated: boolean, restarts: boolean, label?: string, device?: string, device_port?: integer } traits
function fabric.traits() end

---Counts the MADs that this process has sent.
---@return table counts
function fabric.stats() end

---Expands a Slurm hostlist.
---@param text string
---@return string[] hosts
function fabric.hostlist(text) end

---Folds names into a Slurm hostlist, sorted and each once.
---@param hosts string[]
---@return string hostlist
function fabric.fold(hosts) end

---Gives the data rate of a link. A speed alone means four lanes.
---@param rate string such as "4xHDR", "NDR" or "200"
---@return number gbps
function fabric.gbps(rate) end

---A subnet as it was discovered or saved. Its lists start with the nodes that are nearest to this host.
---@class Fabric
---@field origin Port|nil where discovery started
---@field saved boolean it comes from a file, so the real fabric may differ
local Fabric = {}

---Lists nodes.
---@param filter? { type?: NodeType, name?: string, hosts?: string|string[], all_shards?: boolean }
---@return Node[] nodes
function Fabric:nodes(filter) end

---Lists the ports that have counters, down ones included. With `hosts` and no `type`, it adds the switch ends of their cables.
---@param filter? { type?: NodeType, name?: string, hosts?: string|string[], linked?: boolean }
---@return Port[] ports
function Fabric:ports(filter) end

---Lists one end of each cable. If you pass this list to a sweep unchanged, the sweep reads both ends.
---@param filter? { name?: string, hosts?: string|string[] }
---@return Port[] ports
function Fabric:links(filter) end

---Says which of the given hosts have no adapter on the fabric.
---@param hosts string|string[] a hostlist, or a list
---@return string[] hosts
function Fabric:missing_hosts(hosts) end

---Looks up a port. Given a port of another discovery, it finds the one with the same node GUID and number.
---@param address string|integer|Port a name, a LID, a GUID, a GID, a directed route or a serial number, with /PORT if need be
---@return Port|nil port
---@return string? why
function Fabric:find(address) end

---Gives a short text that two topologies share only if they have the same nodes, names and cables.
---@return string digest
function Fabric:digest() end

---Lists what discovery could not find out. Those of `fabric.discover` have been reported as `unchecked`.
---@return table[] problems
function Fabric:problems() end

---Asks the live fabric about just these ports: refreshes their state, and tests that their cables still lead to the same place, and that none has gained a link.
---@param ports Port[]
---@return boolean unchanged
function Fabric:recheck(ports) end

---Asks the live fabric whether some ports still have their state, rate and far end. It changes nothing here.
---@param ports Port[]
---@param options? { quick?: boolean }
---@return boolean unchanged
function Fabric:verify(ports, options) end

---Writes the binary cache that ibnetdiscover's `--cache` does, without any M_Key.
---@param file string
function Fabric:save_cache(file) end

---Counts what some ports belong to.
---@param ports Port[]
---@return integer nodes
---@return integer switches
---@return integer cables
function Fabric:count(ports) end

---Packs some fields of many ports for a page. The ports may come from another discovery, and one that this topology lacks has null. `peer` is a place in the list, from 0, and `node` is the place of the node's first port.
---@param ports Port[]
---@param fields string[] cage_label, gbps, guid, lid, node, node.guid, node.label, node.name, node.tier, node.type, number, peer, speed, state, width
---@return Columns columns
function Fabric:columns(ports, fields) end

---A switch, adapter or router. In a record, `node = node` gives `node` and `node_guid`.
---@class Node
---@field guid string the node GUID
---@field name string from the node name map, or else the description made printable
---@field short_name string the name without a managed switch's prefix and model
---@field label string the short name, with the end of the GUID if other nodes have that name too
---@field host string|nil the first word of an adapter's name
---@field description string as the node gave it, which may hold any bytes
---@field type NodeType switch, ca or router
---@field tier integer|nil by the fabric's shape: 1 for a leaf, 2 for a spine and so on, and 0 for what is no switch; nil if only a part of the fabric was discovered
---@field port_count integer the number of external ports
---@field system_guid string shared by the nodes of one chassis
---@field vendor_id integer the vendor
---@field device_id integer the chip
---@field enhanced_port0 boolean whether a switch's port 0 has counters
---@field incomplete boolean some query about it failed
---@field duplicate boolean another node has the same GUID
local Node = {}

---Lists the ports that have counters. An adapter's uncabled ports cannot be seen.
---@return Port[] ports
function Node:ports() end

---Gives one port.
---@param number integer
---@return Port|nil port
function Node:port(number) end

---One end of a cable, or a switch's port 0. In a record, `port = port` gives `node`, `node_guid`, `port`, `port_guid` and `lid`, and the first four again with `peer_` in front for the other end. A port is equal to itself in another discovery, and the same key in a table, although each shows its own state.
---@class Port
---@field node Node its node
---@field fabric Fabric the topology that it belongs to
---@field number integer its number
---@field label string its node's `label` and its number, such as leaf01/3
---@field cage_label string|nil its place on a switch's front panel, such as 1/2/1: on a split Quantum, a Quantum-2, a Quantum-3 once the port's PHY data have been read, or from an ibdiagnet dump
---@field cage_number integer|nil the cage in its `cage_label`. The ports of one cage have one module
---@field pci_address string|nil an adapter's bus, device and function, such as 1a:00.0, from an ibdiagnet dump
---@field guid string the port GUID, which all ports of a switch share
---@field lid integer the base LID that reaches it
---@field lmc integer it answers to 2^lmc LIDs
---@field peer Port|nil the other end of its cable
---@field link Port the end that stands for its cable. Both ends have the same `link`, which is the switch's port if one end is a switch
---@field role PortRole|nil where a switch's cable leads: up, down or across the tiers, or to a host; adapter, for any other node's port; or internal, for an aggregation node; nil with no peer, or no `tier`
---@field state PortState|nil Down, Initialize, Armed or Active
---@field physical_state PhysicalState|nil such as LinkUp, Polling or Disabled
---@field width LinkWidth|nil 1X to 12X, or unknown(CODE); nil while down
---@field speed LinkSpeed|nil SDR to XDR, or unknown(CODES); nil while down
---@field gbps number|nil data capacity in each direction, if known
---@field route string|nil a directed route to it
---@field shares_lid_with Port|nil another port that answers to its LID
---@field planes Port[]|nil on a multi-plane adapter, all the ports that share its GUID and LID
---@field info Sample its PortInfo, as discovery read it
---@field mtu integer|nil the bytes of the largest packet on its cable
---@field data_lanes integer|nil the virtual lanes that carry data
---@field head_lifetime integer|nil HoqLife: a packet may wait at the head of its queue for 4.096 µs times 2 to this power
---@field switch_lifetime integer|nil its switch's LifeTime, in the same form
---@field manager_lid integer|nil the subnet manager that last set it up; a switch has it on port 0
---@field subnet_prefix string|nil the top half of its GIDs; a switch has it on port 0
local Port = {}

---Gives the best rate that both ends of its cable support and have enabled.
---@param options? { enabled?: boolean }
---@return LinkWidth|nil width
---@return LinkSpeed|nil speed
---@return number|nil gbps
function Port:best(options) end

---Reads port counters from the performance management agents. Nothing here but `reset` changes a counter.
pma = {}

---Reads one port's counters. For a switch, the address must name a port. Some devices keep an error counter twice, in a narrow and a wide form: the total is then the greater of the two, and a rise in either counts.
---@param target Port|string|integer a port, or its address: a name, a LID, a GUID, a GID, a directed route or a serial number, with /PORT if need be
---@param options? { sets?: (SetName|any)[], counters?: CounterChoice, fec?: boolean }
---@return Sample|nil sample
---@return Error? err
function pma.read(target, options) end

---Reads many ports at once, as `read` would. Ports that fail become `unchecked` records. A port counts as failed if its errors or its traffic cannot be read. If any other set fails, the port's other values are kept.
---@param ports Port[]|Node[]|string or "all", which discovers the fabric and reads it at the same time
---@param options? { sets?: (SetName|any)[], counters?: CounterChoice, fec?: boolean, sums?: boolean, patient?: boolean, report?: boolean, follow?: boolean, turns?: integer, phy_optional?: boolean, module_age?: number|string }
---@return Sweep sweep
function pma.sweep(ports, options) end

---Sweeps some ports, waits, sweeps them again, and gives what they counted in between.
---@param ports Port[]|Node[]|string or "all", which discovers the fabric and reads it at the same time
---@param window number|string how long to wait: seconds, or a string such as "5s"
---@param options? { sets?: (SetName|any)[], counters?: CounterChoice, fec?: boolean, sums?: boolean, patient?: boolean, report?: boolean, follow?: boolean, turns?: integer, phy_optional?: boolean, module_age?: number|string }
---@return Sweep deltas
function pma.measure(ports, window, options) end

---Reads one attribute. PortExtendedSpeedsCounters comes in the layout that the port's FEC mode calls for.
---@param target Port|string|integer a port, or its address: a name, a LID, a GUID, a GID, a directed route or a serial number, with /PORT if need be
---@param attribute PMAAttributeName|Attribute a name from `pma.attributes()`, or the result of `pma.declare`
---@param options? { port?: integer, modifier?: integer }
---@return Sample|nil sample
---@return Error? err
function pma.query(target, attribute, options) end

---Says what a port's agent supports.
---@param target Port|string|integer a port, or its address: a name, a LID, a GUID, a GID, a directed route or a serial number, with /PORT if need be
---@return table|nil capabilities
---@return Error? err
function pma.capabilities(target) end

---Clears counters. It needs `resets = true` in the header, or `--allow-reset`. All output is flushed first, and a known port must first prove that its LID is still its own.
---@param target Port|Port[]|string|integer one port or many
---@param counters string[]|nil cleared in every attribute that holds them
---@param options? { port?: integer, attribute?: PMAAttributeName, mask?: string }
---@return boolean|nil done
---@return Error? err
function pma.reset(target, counters, options) end

---Describes an attribute that ibtally does not know, such as a vendor's counters. It can be read, and never set.
---@param attribute { name: string, id: integer, class?: integer, oui?: integer, start?: integer, clears?: boolean, fields: table[] }
---@return Attribute attribute
function pma.declare(attribute) end

---Lists the standard attributes, or the fields of one.
---@param attribute? PMAAttributeName
---@return string[] names
function pma.attributes(attribute) end

---Lists the counters and gauges of a set.
---@param set SetName|Attribute one that `pma.sweep` or `rdma.sweep` takes
---@return string[] names
function pma.counters(set) end

---Explains a counter of any source.
---@param counter string
---@return { unit: string, meaning: string, advice?: string, set?: string, metric?: string, bytes?: integer, reset_masks: table }|nil info
function pma.describe(counter) end

---One reading of a set of counters, or the difference between two. Each counter is a field under its standard name: a number, rounded above 2^53, or nil if it is not known. The sample itself is exact, also in a record. Using a counter that was not asked for raises. Reading one as nil because it is in doubt (stuck, reset, wrapped, impossible or failed) is reported as `unchecked`, unless the script asks why with `state` or `names`.
---@class Sample
---@field time number when it was read, in seconds since 1970
---@field kind SampleKind total, delta or rate
---@field seconds number the measured time that a delta or rate covers
---@field attribute string|nil the attribute that a query read
---@field SymbolErrorCounter number?
---@field LinkErrorRecoveryCounter number?
---@field LinkDownedCounter number?
---@field PortRcvErrors number?
---@field PortRcvRemotePhysicalErrors number?
---@field PortRcvSwitchRelayErrors number?
---@field PortXmitDiscards number?
---@field PortXmitConstraintErrors number?
---@field PortRcvConstraintErrors number?
---@field LocalLinkIntegrityErrors number?
---@field ExcessiveBufferOverrunErrors number?
---@field QP1Dropped number?
---@field VL15Dropped number?
---@field PortXmitData number?
---@field PortRcvData number?
---@field PortXmitPkts number?
---@field PortRcvPkts number?
---@field PortXmitWait number?
---@field PortLocalPhysicalErrors number?
---@field PortMalformedPktErrors number?
---@field PortBufferOverrunErrors number?
---@field PortDLIDMappingErrors number?
---@field PortVLMappingErrors number?
---@field PortLoopingErrors number?
---@field PortInactiveDiscards number?
---@field PortNeighborMTUDiscards number?
---@field PortSwLifetimeLimitDiscards number?
---@field PortSwHOQLifetimeLimitDiscards number?
---@field PortOpRcvPkts number?
---@field PortOpRcvData number?
---@field PortXmitFlowPkts number?
---@field PortRcvFlowPkts number?
---@field PortVLOpPackets0 number?
---@field PortVLOpPackets1 number?
---@field PortVLOpPackets2 number?
---@field PortVLOpPackets3 number?
---@field PortVLOpPackets4 number?
---@field PortVLOpPackets5 number?
---@field PortVLOpPackets6 number?
---@field PortVLOpPackets7 number?
---@field PortVLOpPackets8 number?
---@field PortVLOpPackets9 number?
---@field PortVLOpPackets10 number?
---@field PortVLOpPackets11 number?
---@field PortVLOpPackets12 number?
---@field PortVLOpPackets13 number?
---@field PortVLOpPackets14 number?
---@field PortVLOpPackets15 number?
---@field PortVLOpData0 number?
---@field PortVLOpData1 number?
---@field PortVLOpData2 number?
---@field PortVLOpData3 number?
---@field PortVLOpData4 number?
---@field PortVLOpData5 number?
---@field PortVLOpData6 number?
---@field PortVLOpData7 number?
---@field PortVLOpData8 number?
---@field PortVLOpData9 number?
---@field PortVLOpData10 number?
---@field PortVLOpData11 number?
---@field PortVLOpData12 number?
---@field PortVLOpData13 number?
---@field PortVLOpData14 number?
---@field PortVLOpData15 number?
---@field PortVLXmitFlowCtlUpdateErrors0 number?
---@field PortVLXmitFlowCtlUpdateErrors1 number?
---@field PortVLXmitFlowCtlUpdateErrors2 number?
---@field PortVLXmitFlowCtlUpdateErrors3 number?
---@field PortVLXmitFlowCtlUpdateErrors4 number?
---@field PortVLXmitFlowCtlUpdateErrors5 number?
---@field PortVLXmitFlowCtlUpdateErrors6 number?
---@field PortVLXmitFlowCtlUpdateErrors7 number?
---@field PortVLXmitFlowCtlUpdateErrors8 number?
---@field PortVLXmitFlowCtlUpdateErrors9 number?
---@field PortVLXmitFlowCtlUpdateErrors10 number?
---@field PortVLXmitFlowCtlUpdateErrors11 number?
---@field PortVLXmitFlowCtlUpdateErrors12 number?
---@field PortVLXmitFlowCtlUpdateErrors13 number?
---@field PortVLXmitFlowCtlUpdateErrors14 number?
---@field PortVLXmitFlowCtlUpdateErrors15 number?
---@field PortVLXmitWait0 number?
---@field PortVLXmitWait1 number?
---@field PortVLXmitWait2 number?
---@field PortVLXmitWait3 number?
---@field PortVLXmitWait4 number?
---@field PortVLXmitWait5 number?
---@field PortVLXmitWait6 number?
---@field PortVLXmitWait7 number?
---@field PortVLXmitWait8 number?
---@field PortVLXmitWait9 number?
---@field PortVLXmitWait10 number?
---@field PortVLXmitWait11 number?
---@field PortVLXmitWait12 number?
---@field PortVLXmitWait13 number?
---@field PortVLXmitWait14 number?
---@field PortVLXmitWait15 number?
---@field PortUnicastXmitPkts number?
---@field PortUnicastRcvPkts number?
---@field PortMulticastXmitPkts number?
---@field PortMulticastRcvPkts number?
---@field SyncHeaderErrorCounter number?
---@field UnknownBlockCounter number?
---@field ErrorDetectionCounterLane0 number?
---@field ErrorDetectionCounterLane1 number?
---@field ErrorDetectionCounterLane2 number?
---@field ErrorDetectionCounterLane3 number?
---@field ErrorDetectionCounterLane4 number?
---@field ErrorDetectionCounterLane5 number?
---@field ErrorDetectionCounterLane6 number?
---@field ErrorDetectionCounterLane7 number?
---@field ErrorDetectionCounterLane8 number?
---@field ErrorDetectionCounterLane9 number?
---@field ErrorDetectionCounterLane10 number?
---@field ErrorDetectionCounterLane11 number?
---@field FECCorrectableBlockCtrLane0 number?
---@field FECCorrectableBlockCtrLane1 number?
---@field FECCorrectableBlockCtrLane2 number?
---@field FECCorrectableBlockCtrLane3 number?
---@field FECCorrectableBlockCtrLane4 number?
---@field FECCorrectableBlockCtrLane5 number?
---@field FECCorrectableBlockCtrLane6 number?
---@field FECCorrectableBlockCtrLane7 number?
---@field FECCorrectableBlockCtrLane8 number?
---@field FECCorrectableBlockCtrLane9 number?
---@field FECCorrectableBlockCtrLane10 number?
---@field FECCorrectableBlockCtrLane11 number?
---@field FECUncorrectableBlockCtrLane0 number?
---@field FECUncorrectableBlockCtrLane1 number?
---@field FECUncorrectableBlockCtrLane2 number?
---@field FECUncorrectableBlockCtrLane3 number?
---@field FECUncorrectableBlockCtrLane4 number?
---@field FECUncorrectableBlockCtrLane5 number?
---@field FECUncorrectableBlockCtrLane6 number?
---@field FECUncorrectableBlockCtrLane7 number?
---@field FECUncorrectableBlockCtrLane8 number?
---@field FECUncorrectableBlockCtrLane9 number?
---@field FECUncorrectableBlockCtrLane10 number?
---@field FECUncorrectableBlockCtrLane11 number?
---@field FECCorrectableSymbolCtrLane0 number?
---@field FECCorrectableSymbolCtrLane1 number?
---@field FECCorrectableSymbolCtrLane2 number?
---@field FECCorrectableSymbolCtrLane3 number?
---@field FECCorrectableSymbolCtrLane4 number?
---@field FECCorrectableSymbolCtrLane5 number?
---@field FECCorrectableSymbolCtrLane6 number?
---@field FECCorrectableSymbolCtrLane7 number?
---@field FECCorrectableSymbolCtrLane8 number?
---@field FECCorrectableSymbolCtrLane9 number?
---@field FECCorrectableSymbolCtrLane10 number?
---@field FECCorrectableSymbolCtrLane11 number?
---@field PortFECCorrectableBlockCtr number?
---@field PortFECUncorrectableBlockCtr number?
---@field PortFECCorrectedSymbolCtr number?
---@field SWPortVLCongestion0 number?
---@field SWPortVLCongestion1 number?
---@field SWPortVLCongestion2 number?
---@field SWPortVLCongestion3 number?
---@field SWPortVLCongestion4 number?
---@field SWPortVLCongestion5 number?
---@field SWPortVLCongestion6 number?
---@field SWPortVLCongestion7 number?
---@field SWPortVLCongestion8 number?
---@field SWPortVLCongestion9 number?
---@field SWPortVLCongestion10 number?
---@field SWPortVLCongestion11 number?
---@field SWPortVLCongestion12 number?
---@field SWPortVLCongestion13 number?
---@field SWPortVLCongestion14 number?
---@field SWPortVLCongestion15 number?
---@field PortPktRcvFECN number?
---@field PortPktRcvBECN number?
---@field PortSLRcvFECN0 number?
---@field PortSLRcvFECN1 number?
---@field PortSLRcvFECN2 number?
---@field PortSLRcvFECN3 number?
---@field PortSLRcvFECN4 number?
---@field PortSLRcvFECN5 number?
---@field PortSLRcvFECN6 number?
---@field PortSLRcvFECN7 number?
---@field PortSLRcvFECN8 number?
---@field PortSLRcvFECN9 number?
---@field PortSLRcvFECN10 number?
---@field PortSLRcvFECN11 number?
---@field PortSLRcvFECN12 number?
---@field PortSLRcvFECN13 number?
---@field PortSLRcvFECN14 number?
---@field PortSLRcvFECN15 number?
---@field PortSLRcvBECN0 number?
---@field PortSLRcvBECN1 number?
---@field PortSLRcvBECN2 number?
---@field PortSLRcvBECN3 number?
---@field PortSLRcvBECN4 number?
---@field PortSLRcvBECN5 number?
---@field PortSLRcvBECN6 number?
---@field PortSLRcvBECN7 number?
---@field PortSLRcvBECN8 number?
---@field PortSLRcvBECN9 number?
---@field PortSLRcvBECN10 number?
---@field PortSLRcvBECN11 number?
---@field PortSLRcvBECN12 number?
---@field PortSLRcvBECN13 number?
---@field PortSLRcvBECN14 number?
---@field PortSLRcvBECN15 number?
---@field PortXmitTimeCong number?
---@field PortVLXmitTimeCong0 number?
---@field PortVLXmitTimeCong1 number?
---@field PortVLXmitTimeCong2 number?
---@field PortVLXmitTimeCong3 number?
---@field PortVLXmitTimeCong4 number?
---@field PortVLXmitTimeCong5 number?
---@field PortVLXmitTimeCong6 number?
---@field PortVLXmitTimeCong7 number?
---@field PortVLXmitTimeCong8 number?
---@field PortVLXmitTimeCong9 number?
---@field PortVLXmitTimeCong10 number?
---@field PortVLXmitTimeCong11 number?
---@field PortVLXmitTimeCong12 number?
---@field PortVLXmitTimeCong13 number?
---@field PortVLXmitTimeCong14 number?
---@field XmtDataSL0 number?
---@field XmtDataSL1 number?
---@field XmtDataSL2 number?
---@field XmtDataSL3 number?
---@field XmtDataSL4 number?
---@field XmtDataSL5 number?
---@field XmtDataSL6 number?
---@field XmtDataSL7 number?
---@field XmtDataSL8 number?
---@field XmtDataSL9 number?
---@field XmtDataSL10 number?
---@field XmtDataSL11 number?
---@field XmtDataSL12 number?
---@field XmtDataSL13 number?
---@field XmtDataSL14 number?
---@field XmtDataSL15 number?
---@field RcvDataSL0 number?
---@field RcvDataSL1 number?
---@field RcvDataSL2 number?
---@field RcvDataSL3 number?
---@field RcvDataSL4 number?
---@field RcvDataSL5 number?
---@field RcvDataSL6 number?
---@field RcvDataSL7 number?
---@field RcvDataSL8 number?
---@field RcvDataSL9 number?
---@field RcvDataSL10 number?
---@field RcvDataSL11 number?
---@field RcvDataSL12 number?
---@field RcvDataSL13 number?
---@field RcvDataSL14 number?
---@field RcvDataSL15 number?
---@field rx_write_requests number?
---@field rx_read_requests number?
---@field rx_atomic_requests number?
---@field rx_dct_connect number?
---@field out_of_buffer number?
---@field out_of_sequence number?
---@field duplicate_request number?
---@field rnr_nak_retry_err number?
---@field packet_seq_err number?
---@field implied_nak_seq_err number?
---@field local_ack_timeout_err number?
---@field req_transport_retries_exceeded number?
---@field req_rnr_retries_exceeded number?
---@field req_cqe_error number?
---@field resp_cqe_error number?
---@field req_cqe_flush_error number?
---@field resp_cqe_flush_error number?
---@field req_remote_access_errors number?
---@field req_remote_invalid_request number?
---@field resp_remote_access_errors number?
---@field resp_local_length_error number?
---@field rx_icrc_encapsulated number?
---@field roce_adp_retrans number?
---@field roce_adp_retrans_to number?
---@field roce_slow_restart number?
---@field roce_slow_restart_cnps number?
---@field roce_slow_restart_trans number?
---@field np_cnp_sent number?
---@field np_ecn_marked_roce_packets number?
---@field rp_cnp_handled number?
---@field rp_cnp_ignored number?
---@field cc_rx_ce_pkts number?
---@field cc_rx_cnp_pkts number?
---@field cc_tx_cnp_pkts number?
---@field page_faults number?
---@field page_invalidations number?
---@field page_prefetch number?
---@field rx_drops number?
---@field retrans_timeout_events number?
---@field unresponsive_remote_events number?
---@field impaired_remote_conn_events number?
---@field rdma_read_wr_err number?
---@field rdma_write_wr_err number?
---@field to_retransmits number?
---@field seq_err_naks_rcvd number?
---@field max_retry_exceeded number?
---@field rx_roce_discards number?
---@field tx_roce_discards number?
---@field tx_rdma_ack_timeout number?
---@field req_rx_pkt_seq_err number?
---@field req_rx_impl_nak_seq_err number?
---@field req_tx_retry_excd_err number?
---@field tx_rdma_retx_pkts number?
---@field resp_rx_outof_buf number?
---@field tx_rdma_ucast_bytes number?
---@field rx_rdma_ucast_bytes number?
---@field sent_pkts number?
---@field rcvd_pkts number?
---@field out_of_seq_request number?
---@field rcvd_rnr_err number?
---@field send_rnr_err number?
---@field rcvd_seq_err number?
---@field ack_deferred number?
---@field retry_exceeded_err number?
---@field retry_rnr_exceeded_err number?
---@field completer_retry_err number?
---@field send_err number?
---@field link_downed number?
---@field rdma_sends number?
---@field rdma_recvs number?
---@field active_pds number?
---@field watermark_pds number?
---@field active_ahs number?
---@field watermark_ahs number?
---@field active_qps number?
---@field watermark_qps number?
---@field active_rc_qps number?
---@field watermark_rc_qps number?
---@field active_ud_qps number?
---@field watermark_ud_qps number?
---@field active_srqs number?
---@field watermark_srqs number?
---@field active_cqs number?
---@field watermark_cqs number?
---@field active_mrs number?
---@field watermark_mrs number?
---@field active_mws number?
---@field watermark_mws number?
---@field rx_prio0_pause number?
---@field rx_prio1_pause number?
---@field rx_prio2_pause number?
---@field rx_prio3_pause number?
---@field rx_prio4_pause number?
---@field rx_prio5_pause number?
---@field rx_prio6_pause number?
---@field rx_prio7_pause number?
---@field rx_prio0_pause_duration number?
---@field rx_prio1_pause_duration number?
---@field rx_prio2_pause_duration number?
---@field rx_prio3_pause_duration number?
---@field rx_prio4_pause_duration number?
---@field rx_prio5_pause_duration number?
---@field rx_prio6_pause_duration number?
---@field rx_prio7_pause_duration number?
---@field tx_prio0_pause number?
---@field tx_prio1_pause number?
---@field tx_prio2_pause number?
---@field tx_prio3_pause number?
---@field tx_prio4_pause number?
---@field tx_prio5_pause number?
---@field tx_prio6_pause number?
---@field tx_prio7_pause number?
---@field tx_prio0_pause_duration number?
---@field tx_prio1_pause_duration number?
---@field tx_prio2_pause_duration number?
---@field tx_prio3_pause_duration number?
---@field tx_prio4_pause_duration number?
---@field tx_prio5_pause_duration number?
---@field tx_prio6_pause_duration number?
---@field tx_prio7_pause_duration number?
---@field rx_prio0_discards number?
---@field rx_prio1_discards number?
---@field rx_prio2_discards number?
---@field rx_prio3_discards number?
---@field rx_prio4_discards number?
---@field rx_prio5_discards number?
---@field rx_prio6_discards number?
---@field rx_prio7_discards number?
---@field rx_global_pause number?
---@field rx_global_pause_duration number?
---@field tx_global_pause number?
---@field tx_global_pause_duration number?
---@field rx_pause_ctrl_phy number?
---@field tx_pause_ctrl_phy number?
---@field tx_pause_storm_warning_events number?
---@field tx_pause_storm_error_events number?
---@field rx_discards_phy number?
---@field tx_discards_phy number?
---@field rx_crc_errors_phy number?
---@field rx_symbol_err_phy number?
---@field rx_pcs_symbol_err_phy number?
---@field rx_corrected_bits_phy number?
---@field rx_err_lane_0_phy number?
---@field rx_err_lane_1_phy number?
---@field rx_err_lane_2_phy number?
---@field rx_err_lane_3_phy number?
---@field rx_fcs_err_frames number?
---@field rx_stat_discard number?
---@field rx_pfc_ena_frames_pri0 number?
---@field rx_pfc_ena_frames_pri1 number?
---@field rx_pfc_ena_frames_pri2 number?
---@field rx_pfc_ena_frames_pri3 number?
---@field rx_pfc_ena_frames_pri4 number?
---@field rx_pfc_ena_frames_pri5 number?
---@field rx_pfc_ena_frames_pri6 number?
---@field rx_pfc_ena_frames_pri7 number?
---@field rx_bits_phy number?
---@field rx_bytes_phy number?
---@field tx_bytes_phy number?
---@field link_down_events_phy number?
---@field module_unplug number?
---@field module_bus_stuck number?
---@field module_high_temp number?
---@field module_bad_shorted number?
---@field rx_pci_signal_integrity number?
---@field tx_pci_signal_integrity number?
---@field outbound_pci_buffer_overflow number?
---@field outbound_pci_stalled_rd number?
---@field outbound_pci_stalled_wr number?
---@field outbound_pci_stalled_rd_events number?
---@field outbound_pci_stalled_wr_events number?
---@field error_count number?
---@field resolve_count number?
---@field no_data number?
---@field addr_query_count number?
---@field addr_cache_count number?
---@field route_query_count number?
---@field route_cache_count number?
---@field section number?
---@field scope number?
---@field node_guid number?
---@field port number?
---@field event number?
---@field summary number?
---@field omitted number?
---@field firmware number?
---@field board number?
---@field pcie_speed number?
---@field pcie_width number?
---@field best_pcie_speed number?
---@field best_pcie_width number?
---@field slot_pcie_speed number?
---@field slot_pcie_width number?
---@field slow_hop_speed number?
---@field slow_hop_width number?
---@field slow_hop_best_speed number?
---@field slow_hop_best_width number?
---@field slow_hop_address number?
---@field dead_members number?
---@field virtual number?
---@field manages_nvswitch number?
---@field sends_smps number?
---@field netdev_enabled number?
---@field manager_state number?
---@field manager_lid number?
---@field manager_priority number?
---@field manager_activity number?
---@field followed_lid number?
---@field sa_answers number?
---@field settings_followed number?
---@field time_since_last_clear number?
---@field phy_received_bits number?
---@field phy_corrected_bits number?
---@field phy_raw_errors_lane0 number?
---@field phy_raw_errors_lane1 number?
---@field phy_raw_errors_lane2 number?
---@field phy_raw_errors_lane3 number?
---@field phy_effective_errors number?
---@field phy_symbol_errors number?
---@field raw_ber number?
---@field effective_ber number?
---@field symbol_ber number?
---@field phy_age number?
---@field fec_bin0 number?
---@field fec_bin1 number?
---@field fec_bin2 number?
---@field fec_bin3 number?
---@field fec_bin4 number?
---@field fec_bin5 number?
---@field fec_bin6 number?
---@field fec_bin7 number?
---@field fec_bin8 number?
---@field fec_bin9 number?
---@field fec_bin10 number?
---@field fec_bin11 number?
---@field fec_bin12 number?
---@field fec_bin13 number?
---@field fec_bin14 number?
---@field fec_bin15 number?
---@field fec_bin16 number?
---@field fec_bin17 number?
---@field fec_bin18 number?
---@field fec_bin19 number?
---@field fec_bin20 number?
---@field fec_bins number?
---@field plr_rcv_codes number?
---@field plr_rcv_code_err number?
---@field plr_rcv_uncorrectable_code number?
---@field plr_xmit_codes number?
---@field plr_xmit_retry_codes number?
---@field plr_xmit_retry_events number?
---@field link_fec number?
---@field link_phy_state number?
---@field cable_speed number?
---@field link_status number?
---@field link_status_text number?
---@field link_down_reason number?
---@field link_down_remote_reason number?
---@field link_down_blame number?
---@field module_medium number?
---@field module_form number?
---@field module_number number?
---@field module_vendor number?
---@field module_part number?
---@field module_revision number?
---@field module_serial number?
---@field module_firmware number?
---@field module_length number?
---@field module_temperature number?
---@field module_temperature_low number?
---@field module_temperature_high number?
---@field module_voltage number?
---@field module_voltage_low number?
---@field module_voltage_high number?
---@field rx_power_lane0 number?
---@field rx_power_lane1 number?
---@field rx_power_lane2 number?
---@field rx_power_lane3 number?
---@field rx_power_low number?
---@field rx_power_high number?
---@field tx_power_lane0 number?
---@field tx_power_lane1 number?
---@field tx_power_lane2 number?
---@field tx_power_lane3 number?
---@field tx_power_low number?
---@field tx_power_high number?
---@field tx_bias_lane0 number?
---@field tx_bias_lane1 number?
---@field tx_bias_lane2 number?
---@field tx_bias_lane3 number?
---@field tx_bias_low number?
---@field tx_bias_high number?
---@field module_power_rounded number?
---@field module_age number?
---@field node_uptime number?
---@field node_firmware number?
---@field node_psid number?
---@field node_temperature number?
---@field switch_part number?
---@field switch_serial number?
---@field switch_revision number?
---@field switch_product number?
---@field switch_cages number?
---@field psu_present number?
---@field psu_dc_ok number?
---@field psu_fan_ok number?
---@field psu_alert number?
---@field psu_watts number?
---@field psu_part number?
---@field psu_serial number?
---@field fan_too_slow number?
---@field fan_too_fast number?
---@field fan_rpm number?
---@field fan_rpm_low number?
---@field fan_rpm_high number?
---@field chip_celsius number?
---@field chip_celsius_peak number?
---@field chip_celsius_high number?
---@field chip_celsius_low number?
---@field sensor_name number?
---@field sensor_celsius number?
---@field register_hex number?
---@field sa_record number?
local Sample = {}

---Subtracts an earlier sample of the same port, link or endpoint. The result's bit error rates are those of the time between the two.
---@param earlier Sample
---@return Sample delta
function Sample:since(earlier) end

---Divides a delta by its measured time.
---@return Sample rate
function Sample:per_second() end

---Iterates over the counters that are strictly above their thresholds. A counter in doubt is given if even its lower bound is above, and is otherwise reported as `unchecked`. Counters that the device lacks are named once, in a `coverage` record. If nothing at all could be compared, that is `unchecked`.
---@param thresholds table counter names and limits; give a limit above 2^53 as a string
---@param options? { optional?: string[] }
---@return (fun(): string, number) iterator
function Sample:over(thresholds, options) end

---Iterates over the counters and gauges that are strictly below their thresholds. A value in doubt is reported as `unchecked`, unless even its lower bound is high enough.
---@param thresholds table counter names and limits; give a limit above 2^53 as a string
---@param options? { optional?: string[] }
---@return (fun(): string, number) iterator
function Sample:under(thresholds, options) end

---Iterates over the sample's counters, in the device's order.
---@return (fun(): string, any) iterator
function Sample:each() end

---Says whether a counter is known, and if not, why. Once you have asked, ibtally no longer reports that counter as `unchecked` for you.
---@param counter string
---@return CounterState state
function Sample:state(counter) end

---Gives a data counter in bytes, or nil if it is not known.
---@param counter string
---@return number|nil bytes
function Sample:bytes(counter) end

---Gives a counter as a string of digits, with no rounding. It also gives a total that is impossible.
---@param counter string
---@return string|nil digits
function Sample:exact(counter) end

---Gives a counter's value, or its lower bound if it is saturated or was reset. An absent counter gives 0.
---@param counter string
---@return number bound
function Sample:at_least(counter) end

---Says how many bits wide a counter is. If the device keeps it in two widths, this is the wider.
---@param counter string
---@return integer|nil bits
function Sample:bits(counter) end

---Lists the names of the sample's counters, in the device's order.
---@param state? CounterState only those in this state; absent includes failed
---@return string[] names
function Sample:names(state) end

---Adds another sample, with no rounding. A sum of totals stops at the counter's maximum, as the device's would.
---@param other Sample
---@return Sample sum
function Sample:plus(other) end

---Fills in a template once for each counter, and joins the results.
---@param template string text with {name}, {value} (exact; hexadecimal for a mask) and {scaled} (in powers of 1024, data as bytes)
---@param filter? { counters?: string[], over?: table, nonzero?: boolean }
---@return string text
function Sample:format(template, filter) end

---One sample for each of many ports, and rows for the sets that belong to a node, a host's link or the subnet. What could not be read has been reported as `unchecked`.
---@class Sweep
---@field kind SampleKind total, delta or rate
---@field count integer the number of ports that were read
---@field failed integer the number that were not
---@field time number|nil when its last port or row was read
---@field seconds number the longest time that a delta or rate covers
---@field moved boolean some port's LID was not the one that the topology had
---@field fabric Fabric|nil the topology that its ports belong to
---@field links HostLink[] the hosts' links that it covers, whether or not they have rows
---@field cost table|nil what it took to read, if it comes from `pma.sweep` with `follow`: the times `started` and `finished`, `discovery_seconds` (0 if the topology was kept), `mads`, `timeouts` and `failures`
local Sweep = {}

---Reads the same ports again, patiently, unless their topology no longer holds. It always reads the set errors, which shows the links to ask about.
---@param options? { sets?: (SetName|any)[], phy_optional?: boolean, module_age?: number|string, follow?: boolean }
---@return Sweep|nil sweep
function Sweep:again(options) end

---Packs some counters of many ports for a page. A value is null if the sweep does not have it, and `{state, least}` if it is in doubt. The column `seconds` has the time that each sample covers: 0 for a total, and null for a port that was not read.
---@param ports Port[]
---@param counters string[]
---@return Columns columns
function Sweep:columns(ports, counters) end

---Gives what each port counted after an earlier sweep. Ports are matched by GUID and number, whatever their LIDs. A port or a row that is in only one of the sweeps is `unchecked`, and so is a row whose host has restarted.
---@param earlier Sweep
---@param options? { report?: boolean }
---@return Sweep deltas
function Sweep:since(earlier, options) end

---Divides each delta by its own measured time.
---@return Sweep rates
function Sweep:per_second() end

---Iterates over what is above its threshold, at every port and in every row, by the rules of `Sample:over`.
---@param thresholds table counter names and limits; give a limit above 2^53 as a string
---@param options? { optional?: string[] }
---@return (fun(): Port|Node|HostLink|Fabric|any, string, number, Sample, string, string|nil) iterator
function Sweep:over(thresholds, options) end

---Iterates over what is below its threshold, at every port and in every row, by the rules of `Sample:under`.
---@param thresholds table counter names and limits; give a limit above 2^53 as a string
---@param options? { optional?: string[] }
---@return (fun(): Port|Node|HostLink|Fabric|any, string, number, Sample, string, string|nil) iterator
function Sweep:under(thresholds, options) end

---Iterates over the ports that were read, and reports nothing. To skip the quiet ports quickly, name some counters.
---@param counters? string[] only the ports where one of these is above 0, or in doubt
---@param options? { above?: number, below?: number, times?: string, far?: boolean }
---@return (fun(): Port, Sample) iterator
function Sweep:each(counters, options) end

---Packs a sweep into a quarter of its memory, for one that is kept long and seldom used.
---@return function open
function Sweep:shelve() end

---Iterates over the rows that were read. The owner of the subnet's rows is the Fabric.
---@param set? SetName only the rows of this set
---@return (fun(): Port|Node|HostLink|Fabric|any, Sample, string, string|nil) iterator
function Sweep:rows(set) end

---Iterates over the rows that were not read, or have no delta.
---@param set? SetName only the rows of this set
---@return (fun(): Port|Node|HostLink|Fabric|any, Error, string, string|nil) iterator
function Sweep:row_failures(set) end

---Reports what could not be read, of a sweep that was taken with `report = false` or comes from `history.recall`.
---@param options? { phy_optional?: boolean }
function Sweep:report(options) end

---Iterates over the ports that were not read.
---@return (fun(): Port, Error) iterator
function Sweep:failures() end

---Gives one port's sample, or one row's, if it was read.
---@param owner Port|Node|HostLink|Fabric
---@param set? SetName which row, if the owner has several
---@param part? string which row of that set, such as a fan's number
---@return Sample|nil sample
function Sweep:get(owner, set, part) end

---Narrows the sweep to some ports, nodes or hosts' links, in their order. They may come from another discovery. The rows of those ports' nodes, and of the subnet, are kept too.
---@param ports Port[]|Node[]|HostLink[]
---@return Sweep sweep
function Sweep:only(ports) end

---Gives the ports and rows of both sweeps. Where both have a port, the later sample is kept, and a host that has restarted keeps only its later reading.
---@param other Sweep
---@return Sweep sweep
function Sweep:merge(other) end

---Counts the ports and owners that have a set or a counter. The count is 0 if the sweep did not ask for it, or the file does not hold it.
---@param set string|Attribute
---@return integer ports
function Sweep:having(set) end

---Gives a switch's own sum over all its ports, if the sweep asked for `sums` and the switch has one.
---@param node Node
---@return Sample|nil sample
function Sweep:switch_sum(node) end

---An attribute that a script has declared, for `pma.query` or `smp.query`, and as a set of `pma.sweep`.
---@class Attribute
---@field name string as it was declared

---Reads subnet management attributes. It cannot set them. To read many ports, give one to `pma.sweep` as a set.
smp = {}

---Reads one attribute of a port or of its node. PortInfo's M_Key and SMInfo's key are never given.
---@param target Port|string|integer a port, or its address: a name, a LID, a GUID, a GID, a directed route or a serial number, with /PORT if need be
---@param attribute SMPAttributeName|Attribute NodeDescription, NodeInfo, SwitchInfo, PortInfo, PortInfoExtended, MlnxExtPortInfo, SMInfo, PKeyTable, SLToVLTable, VLArbitrationTable, or the result of `smp.declare`
---@param options? { part?: integer }
---@return Sample|nil sample
---@return Error? err
function smp.query(target, attribute, options) end

---Gives one part of a table as a set, for a sweep. Its fields' names end in _ and the part's number, so that one sweep can hold several. A table's own name stands for its first part.
---@param table string PKeyTable, SLToVLTable or VLArbitrationTable
---@param part integer PKeyTable's block of 32 keys, from 0; the port by which packets enter a switch for SLToVLTable, from 0; VLArbitrationTable's block, of which 1 and 2 have low priority and 3 and 4 high
---@return Attribute attribute
function smp.part(table, part) end

---Describes an SMP attribute that ibtally does not know. It can be read, and never set.
---@param attribute { name: string, id: integer, modifier?: integer, of_node?: boolean, fields: table[] }
---@return Attribute attribute
function smp.declare(attribute) end

---Reads the subnet administrator's records: what the master knows of the ports that share a partition with this one.
sa = {}

---Gives all the records of one kind that match a filter. A table that was cut short is an error. No key is ever given.
---@param record SARecordName NodeRecord, PortInfoRecord, SMInfoRecord, LinkRecord, PKeyTableRecord, PathRecord, MCMemberRecord
---@param filter? table values by their fields' names. CapMask matches the ports that have those bits. PathRecord needs SLID, DLID, SGID or DGID
---@param options? { key?: string|integer }
---@return table[]|nil records
---@return Error? err
function sa.query(record, filter, options) end

---Lists the fields of a record.
---@param record SARecordName
---@return string[] names
function sa.fields(record) end

---Reads the physical layer of NVIDIA's switches and adapters: bit errors, modules and firmware. It cannot clear or set anything. `pma.sweep` takes the same sets, with `phy_` before their names. What a device does not have is absent. Nodes that should answer and do not are one `unchecked` record of the kind no-phy.
phy = {}

---Reads one port; by default, every set.
---@param target Port|string|integer a port, or its address: a name, a LID, a GUID, a GID, a directed route or a serial number, with /PORT if need be
---@param options? { sets?: PHYSetName[], phy_optional?: boolean, module_age?: number|string }
---@return Sample|nil sample
---@return Error? err
function phy.read(target, options) end

---Reads many ports, one request at a time for each node; by default, the set errors.
---@param ports Port[]|Node[]
---@param options? { sets?: PHYSetName[], phy_optional?: boolean, module_age?: number|string }
---@return Sweep sweep
function phy.sweep(ports, options) end

---Lists the fields of a set. `pma.describe` explains each.
---@param set PHYSetName
---@return string[] names
function phy.fields(set) end

---Reads one of a switch's hardware registers. The request holds the index and nothing else. A switch that does not report it gives an error of the kind unsupported, which leaves the exit status alone.
---@param target Port|string|integer a port, or its address: a name, a LID, a GUID, a GID, a directed route or a serial number, with /PORT if need be
---@param name string MSGI, MSPS, MFCR, MFSM (by tacho), MFSL (by tacho), FORE, MTCAP, MTMP (by sensor_index), MGPIR, PLLP (by local_port)
---@param index? integer for a register that has one
---@return table|nil fields
---@return Error? err
function phy.register(target, name, index) end

---Says which way traffic takes: by the switches' forwarding tables, and by all shortest paths, any of which adaptive routing may use.
routes = {}

---Gives the routes of a topology. On a live fabric, the forwarding tables are read as they are needed, if the topology was just discovered or has passed `Fabric:recheck`. A file has tables only if it is from `snapshot --routes`.
---@param fabric Fabric
---@return Routes routes
function routes.of(fabric) end

---Gives the route between two addresses. Given LIDs or GUIDs, it finds only the nodes on the way.
---@param from string|integer a name, a LID, a GUID, a GID, a directed route or a serial number, with /PORT if need be
---@param to string|integer
---@param options? { both?: boolean }
---@return table|nil route
---@return Error? err
function routes.trace(from, to, options) end

---The routes of one topology at one moment. It reads only the blocks that a question needs, reads each twice to see that it is not changing, and then keeps it. A table that cannot be read is `unchecked`.
---@class Routes
---@field has_tables boolean false if only shortest paths are known
local Routes = {}

---Gives the route from one port to another.
---@param from Port
---@param to Port
---@return table|nil route
---@return Error? err
function Routes:between(from, to) end

---Lists the cables between switches that traffic among some hosts can cross.
---@param ports Port[]|Node[] the hosts' adapters; ports of switches are ignored
---@param options? { shortest_only?: boolean }
---@return table[] links
function Routes:links(ports, options) end

---Lists the routes among some hosts that do not arrive, with one entry for each switch and outcome. It passes over ports that are not Active, and switches that up-down routing gives no route between. It needs no table that `links` does not, and without tables it finds nothing.
---@param ports Port[]|Node[] the hosts' adapters; ports of switches are ignored
---@return table[] faults
function Routes:faults(ports) end

---Lists the adapters' ports whose traffic leaves by a port. Ask about its peer for the other direction.
---@param port Port one that has a cable
---@param options? { shortest_only?: boolean, among?: Port[] }
---@return table traffic
function Routes:crossing(port, options) end

---Lists the ports at which a packet can arrive later, once it has arrived at a port.
---@param port Port one that has a cable
---@param options? { shortest_only?: boolean }
---@return Port[] ports
function Routes:onward(port, options) end

---Says what depends on a cable, by shortest paths.
---@param port Port one that has a cable
---@return table impact
function Routes:impact(port) end

---Reads whole tables.
---@param switches Node[]
---@param options? { once?: boolean }
---@return table tables
function Routes:tables(switches, options) end

---Makes an empty Outage, which works out what can be out of service at the same time.
---@return Outage outage
function Routes:outage() end

---Checks the routes among all adapters, by every switch's table. It asks for service levels and SL-to-VL maps only if the routes would have a credit loop on one lane.
---@return table|nil audit
---@return Error? err
function Routes:audit() end

---A set of cables between switches that can all be out of service at once, on top of those that are down already. It only calculates, and disables nothing.
---@class Outage
local Outage = {}

---Adds a cable, unless a switch would be cut off, or two would lose their last path that leads up and then down. Such paths are kept among the leaves and the switches that have a host or a subnet manager.
---@param port Port either end of a cable between switches
---@return table|nil loss
function Outage:take(port) end

---Says what `take` would, and does not add the cable.
---@param port Port either end of a cable between switches
---@return table|nil loss
function Outage:loss(port) end

---Lists the switches to which a path from a port would still lead up and then down.
---@param from Port
---@return Node[] switches
function Outage:reaches(from) end

---Saves and loads snapshots: a topology with one exact reading of its counters. A history is a folder of them.
history = {}

---Writes a snapshot, whole or not at all.
---@param file string
---@param sweep Sweep totals of errors, traffic and any other sets, from one discovery
---@param options? { swept_only?: boolean, routes?: Routes }
function history.save(file, sweep, options) end

---Writes a snapshot into a history, and thins the older ones to one an hour, and after two days to one a day.
---@param folder string
---@param sweep Sweep
---@param options? { keep?: string|integer, keep_going?: boolean, routes?: Routes }
---@return string|nil file
---@return integer deleted
function history.add(folder, sweep, options) end

---Reads a snapshot, an ibdiagnet dump, or a saved topology, which has no sweep and no time. A damaged snapshot is never half read.
---@param file string
---@param options? { time?: number }
---@return table|nil reading
---@return string? why
---@return boolean|nil is_sheet
function history.load(file, options) end

---Gives the first of two readings that the source itself holds, as an ibdiagnet dump does.
---@return table|nil reading
function history.earlier() end

---Lists a history's snapshots, oldest first.
---@param folder string
---@param since? number start with the last one taken at or before this time
---@return table[] snapshots
function history.list(folder, since) end

---Gives the bytes of a snapshot, to keep in a database.
---@param what Sweep|Fabric a sweep as for `save`, or a topology alone
---@return string bytes
function history.encode(what) end

---Reads what `encode` gave. A topology alone has no sweep and no time.
---@param bytes string
---@param options? { time?: number }
---@return table|nil reading
---@return string? why
function history.decode(bytes, options) end

---Keeps a sweep and its topology in memory, for the next round of `serve`.
---@param name string shared by all the scripts of the process
---@param sweep Sweep totals, of one discovery
function history.keep(name, sweep) end

---Gives what `keep` has kept.
---@param name string shared by all the scripts of the process
---@return table|nil reading
function history.recall(name) end

---Reads this host's RDMA devices, on InfiniBand or RoCE, from netlink and sysfs. It needs no root, and changes nothing.
rdma = {}

---Names the devices without opening any.
---@param options? { sysfs?: boolean }
---@return string[]|nil names
---@return Error? err
function rdma.devices(options) end

---Lists the ports. Among all devices, one that fails becomes an `unchecked` record.
---@param name? string only this DEVICE or DEVICE/PORT; no other device is opened
---@param options? { sysfs?: boolean }
---@return HostLink[]|nil links
---@return Error? err
function rdma.links(name, options) end

---Reads many links at once, into rows that belong to them. What fails becomes an `unchecked` record, and what the driver does not have is left out.
---@param links HostLink[]
---@param options? { sets?: HostSetName[], report?: boolean }
---@return Sweep sweep
function rdma.sweep(links, options) end

---Turns a sweep of hosts' links into what `state.save` takes. It leaves out the rows that failed, and of the set adapter all but the firmware.
---@param sweep Sweep totals
---@return table hosts
function rdma.pack(sweep) end

---Undoes `pack`, for any number of hosts. It raises for damaged data.
---@param hosts table by name, each with `boot_id` and `links`; a link has `state`, `rate`, `firmware` and `samples`
---@return Sweep sweep
function rdma.unpack(hosts) end

---Reads the driver's own counters, such as retries and buffer drops: from netlink, or else from sysfs's hw_counters.
---@param link HostLink|string a link, or its name, such as "mlx5_0/1"
---@return Sample|nil sample
---@return Error? err
function rdma.counters(link) end

---Reads the standard error and traffic counters from sysfs, under the names that `pma` uses. Error counters saturate at their narrow widths.
---@param link HostLink|string a link, or its name, such as "mlx5_0/1"
---@return Sample|nil sample
---@return Error? err
function rdma.port_counters(link) end

---Lists the network devices whose cables a RoCE link uses, through any VLANs and bonds.
---@param link HostLink|string a link, or its name, such as "mlx5_0/1"
---@return string[]|nil names
---@return Error? err
function rdma.netdevs(link) end

---Reads what `ethtool -S` shows of a RoCE link's network device, such as pauses and physical errors.
---@param link HostLink|string a link, or its name, such as "mlx5_0/1"
---@param netdev? string which one, if it has several
---@return Sample|nil sample
---@return Error? err
function rdma.net_counters(link, netdev) end

---Describes the hardware behind a link.
---@param link HostLink|string a link, or its name, such as "mlx5_0/1"
---@return table|nil adapter
---@return Error? err
function rdma.adapter(link) end

---Lists the counter sets that queue pairs are bound to. A link that fails becomes an `unchecked` record.
---@param link? HostLink|string only this link or device
---@return table[]|nil sets
---@return Error? err
function rdma.qp_counters(link) end

---Says whether new queue pairs get counters by themselves.
---@param link HostLink|string a link, or its name, such as "mlx5_0/1"
---@return table|nil mode
---@return Error? err
function rdma.qp_mode(link) end

---Lists the counters that count only while switched on.
---@param link HostLink|string a link, or its name, such as "mlx5_0/1"
---@return table[]|nil counters
---@return Error? err
function rdma.optional_counters(link) end

---Lists the memory regions. Only those with on-demand paging have any counter.
---@param device? string only this one
---@return table[]|nil regions
---@return Error? err
function rdma.mr_counters(device) end

---Lists the queue pairs with their owners, whether or not they have counters.
---@param device? string only this one
---@return table[]|nil qps
---@return Error? err
function rdma.qps(device) end

---Identifies this host and this boot, so that you can tell whether saved counters can be compared with the present ones.
---@return table|nil host
---@return Error? err
function rdma.host() end

---One port of a host's RDMA device, as it was when listed. In a record it becomes `device` and `port`, and `host` too if it comes from `rdma.unpack`.
---@class HostLink
---@field name string such as mlx5_0/1
---@field host string its host's name
---@field boot_id string|nil changes at each boot of its host
---@field device string
---@field number integer the port's number
---@field index integer|nil the kernel's number for the device; nil without netlink
---@field state PortState|nil Down, Initialize, Armed or Active; nil if it cannot be read
---@field physical_state PhysicalState|nil such as LinkUp or Polling
---@field link_layer LinkLayer|nil InfiniBand, or Ethernet for RoCE and iWARP
---@field rate string|nil in the kernel's words, such as 200 Gb/sec (4X HDR)
---@field gbps number|nil the rate in Gb/s
---@field lid integer|nil
---@field guid string|nil an InfiniBand port's GUID, which `pma.read` takes
---@field netdev string|nil the network interface that goes with it

---Asks ibacm, the daemon that resolves and caches addresses and paths for RDMA programs.
acm = {}

---Finds the daemon and checks that it answers.
---@param options? { service?: string, timeout?: number|string }
---@return string|nil place
---@return Error? err
function acm.service(options) end

---Lists every endpoint.
---@param options? { service?: string, timeout?: number|string }
---@return Endpoint[]|nil endpoints
---@return Error? err
function acm.endpoints(options) end

---Reads error_count, resolve_count, no_data, addr_query_count, addr_cache_count, route_query_count and route_cache_count.
---@param endpoint? Endpoint|integer|string one endpoint, its number, or one of its addresses; by default the whole daemon
---@param options? { form?: string, service?: string, timeout?: number|string }
---@return Sample|nil sample
---@return Error? err
function acm.counters(endpoint, options) end

---Asks for a path, as a program would. The daemon counts the request, and may ask the subnet administrator.
---@param destination string a name or an IP address
---@param options? { source?: string, form?: string, service?: string, timeout?: number|string }
---@return table|nil path
---@return Error? err
function acm.resolve(destination, options) end

---One partition of one local port, as ibacm serves it.
---@class Endpoint
---@field number integer its place among all endpoints, from 1
---@field port_index integer its place among those with the same port number, which ib_acme calls ep_index
---@field guid string the device's
---@field port integer
---@field pkey string such as 0xffff
---@field provider string
---@field addresses string[] its names and IP addresses

---Asks the fabric, this host and the memory in SQL. A query reads only what it names, changes nothing, and opens no file. What is not known is NULL.
sql = {}

---Runs one query.
---@param query string
---@param ... any a value for each `?`, and last perhaps a table of options: `window` (5s) or `since`, which rises and rates cover; `hosts`, a list to narrow the fabric to; and the watcher's `folder`
---@return table[] rows
function sql.rows(query, ...) end

---Makes a table of some records, or of the ports of a sweep. A delta's counters end in `_rise` and `_rate`.
---@param name string letters, digits and _; it replaces a table of that name
---@param rows table[]|Sweep
function sql.add(name, rows) end

---Makes a table that is read anew for each query that names it, as the standard ones are.
---@param name string letters, digits and _; it replaces a table of that name
---@param definition { summary?: string, columns?: table[]|function, of?: string, sets?: table, counters?: string[], both_ends?: boolean, load?: function, database?: function }
function sql.define(name, definition) end

---Lists the tables.
---@return table[] tables
function sql.tables() end

---Lists the columns of a table, without the endings that a counter can have.
---@param name string
---@return table[] columns
function sql.columns(name) end

---Keeps a little data from one run to the next.
state = {}

---Gives the path of a file in the state folder, and makes that folder. It is `$IBTALLY_STATE_DIR` if that is set. Otherwise it is /var/lib/ibtally for root and for a user with no HOME, and `$XDG_STATE_HOME/ibtally` or ~/.local/state/ibtally for others. Each test has a folder of its own.
---@param name string a file's name
---@return string path
function state.path(name) end

---Replaces a file atomically. A damaged one is kept as FILE.damaged, and one from a newer ibtally is left alone. It never replaces a file in another of ibtally's formats.
---@param file string
---@param data table lists, tables with string keys, strings, numbers, booleans, and samples of totals, which stay exact
---@param options? { having?: string }
---@return boolean|nil saved
---@return Error? err
function state.save(file, data, options) end

---Reads what `save` wrote.
---@param file string
---@param options? { having?: string }
---@return table|nil data
---@return string? why
function state.load(file, options) end

---Says whether a file is one that `save` wrote, even if it has been cut short since. It reports nothing.
---@param file string
---@return boolean is_state
function state.is_file(file) end

---Keeps a copy of some data in memory, for the next round of `serve`.
---@param name string shared by all the scripts of the process
---@param data table as for `save`
function state.keep(name, data) end

---Gives a copy of what `keep` has kept.
---@param name string shared by all the scripts of the process
---@return table|nil data
function state.recall(name) end

---Turns what `save` takes into text, to send it to another host.
---@param data table
---@return string text
function state.encode(data) end

---Undoes `encode`. It raises for any other text.
---@param text string
---@return any data
function state.decode(text) end

---Gives the number of the round of `serve`, from 1, or nil if the script runs by itself.
---@return integer|nil round
function state.round() end

---Makes a folder, and keeps other processes from locking it until this one ends.
---@param folder string
---@return boolean locked
---@return string? why
function state.lock(folder) end

---Keeps data in SQLite files, which the `sqlite3` program reads too. A failure of the storage is an Error of the kind `damaged`, `full`, `busy`, `not-found` or `failed`. A mistake in the SQL raises, and so does a broken constraint.
sqlite = {}

---Opens a database until the script ends, and makes its file and folder if need be.
---@param file string or `:memory:`
---@param options? { read_only?: boolean, wait?: number|string }
---@return Database|nil database
---@return Error? err
function sqlite.open(file, options) end

---Lists the files of a folder whose names end in `.sqlite`. A folder that does not exist has none.
---@param folder string
---@return string[]|nil files
---@return Error? err
function sqlite.list(folder) end

---An open SQLite database. A change is on the disk when its statement, or its transaction, has ended.
---@class Database
local Database = {}

---Runs a statement, or several if there are no values.
---@param sql string
---@param ... any one for each `?`: nil, a boolean, a number or a string. One that is not UTF-8 is a BLOB
---@return integer|nil changed
---@return Error? err
function Database:run(sql, ...) end

---Runs a statement, and gives its rows.
---@param sql string
---@param ... any one for each `?`: nil, a boolean, a number or a string. One that is not UTF-8 is a BLOB
---@return table[]|nil rows
---@return Error? err
function Database:rows(sql, ...) end

---Runs a statement once for each list of values, in one transaction.
---@param sql string
---@param lists table[] a value that a list lacks is NULL
---@return integer|nil changed
---@return Error? err
function Database:run_each(sql, lists) end

---Runs a statement once for each cabled port that a sweep has read: for all of them, or for none. It binds the extra values, the port's `NODE_GUID/NUMBER`, the sample's seconds (NULL for totals), and each counter (NULL unless its state is `ok`).
---@param sql string
---@param sweep Sweep
---@param counters string[]
---@param ... any one for each `?`: nil, a boolean, a number or a string. One that is not UTF-8 is a BLOB
---@return integer|nil ports
---@return Error? err
function Database:add_ports(sql, sweep, counters, ...) end

---Writes bytes over a BLOB of the same size, such as one that `zeroblob` has made. As a value of a statement, they would take three times their size in memory, until the database is closed.
---@param table_name string
---@param column string
---@param rowid integer
---@param bytes string
---@return boolean|nil written
---@return Error? err
function Database:fill_blob(table_name, column, rowid, bytes) end

---Calls a function, and keeps all of its changes or none. The first failure of the storage ends the function, and is given as `err`. Any other error is raised again. One transaction cannot be inside another.
---@param work function
---@return boolean|nil kept
---@return Error? err
function Database:transaction(work) end

---Closes the database, if it is still open.
function Database:close() end

---Keeps the acknowledged faults, in /etc/ibtally/acks or the file that `IBTALLY_ACKS` names. They apply by themselves to every finding and unchecked record. Each test has a file of its own, and a simulated source has one in the state folder.
acks = {}

---Lists the acknowledgements, also those that have ended.
---@return table[] acks
function acks.list() end

---Gives the acknowledgement that covers a finding or an unchecked record now, if there is one. Where several cover its `places` together, it gives the one that ends first. The result lacks the fields `faults`, `unchecked` and `ends`.
---@param finding table the fields that `out.finding` takes. With no `severity`, it is taken for an unchecked record
---@return table|nil ack
function acks.covering(finding) end

---Says why an acknowledgement that was given for a finding does not cover it now.
---@param finding table as for `out.finding`
---@return string|nil reason
---@return string|nil why
---@return table|nil ack
function acks.ended(finding) end

---Calls a function that looks for what to acknowledge. What it cannot check is given back, and is neither reported nor counted, so this is not for a script that gives a verdict.
---@param look function
---@return table[] unchecked
function acks.survey(look) end

---Adds one acknowledgement or several. Each replaces any that has the same address, kind and start.
---@param ack table the fields of a line, of which `address` and `until` are needed; or a list of such tables
function acks.add(ack) end

---Takes back the acknowledgements of an address, which must be written as `acks.list` gives it. They stay in the list for a week, as `taken_back`.
---@param address string|string[]
---@param kind? string only the acknowledgement of this kind
---@return integer removed
function acks.remove(address, kind) end

---Reports records, which reach the user in whichever format they chose.
out = {}

---Reports something that is wrong. The exit status becomes 1, unless the site has acknowledged it.
---@param fields table names and values, kept in order. `text` is the record's text form, or false for none, and is left out of the other formats
function out.finding(fields) end

---Reports something that could not be checked. Without findings, the exit status becomes 3, unless the site has acknowledged its `port`, `node` or `link`, or all its `places`. Its text goes to standard error.
---@param fields table|Error as for a finding, or an error
function out.unchecked(fields) end

---Adds fields to the `summary` record that ends every run.
---@param fields table names and values, kept in order. `text` is the record's text form, or false for none, and is left out of the other formats
function out.summary(fields) end

---Reports a record of the script's own type. It leaves the exit status alone. Given a sweep, it reports one with `port` and `counters` for each port that was read.
---@param type string
---@param fields table<string, any>|Sweep names and values, kept in order. `text` is the record's text form, or false for none, and is left out of the other formats
---@param text? { line: string, counter: string, heading?: string, after?: function } the text form of a sweep's records
function out.record(type, fields, text) end

---Reports a list of records, whose text form is one table. On a terminal it shortens long text, and names the columns that do not fit. What is not known is `?`. A field named `type` becomes `row_type` beside the record's own.
---@param rows table<string, any>|Sweep records, ports or nodes. The list's own field `columns` may name its columns, and `integers` those in which a string of digits is a number
---@param options? { columns?: string[], type?: string, text?: boolean }
function out.table(rows, options) end

---Makes a table of numbers a field like a sample: a column for each in CSV, and a series for each for Prometheus.
---@param numbers table by name
---@return Counters counters
function out.counters(numbers) end

---Chooses the fields of a type of record that become labels for Prometheus. Use it if the records have text that changes, which would make a new series in each round.
---@param type string
---@param fields string[]
function out.labels(type, fields) end

---Makes the CSV output one plain table of one type of record, for a spreadsheet. It has no other record, and what is unchecked goes to standard error. Call it before reporting anything.
---@param type string
---@param fields string[] the first columns, even if no record has them
---@return boolean is_csv
function out.columns(type, fields) end

---Declares that a type of record tells of a moment. `serve` then writes its text to the log, and makes no series of it.
---@param type string
function out.log(type) end

---Writes a line, such as a heading, that only the text format has.
---@param line string
function out.text(line) end

---Supplies the text form of every record of one type, also of those that ibtally reports by itself.
---@param type string
---@param view function gets the record's fields, and gives its text, or nil for none
function out.view(type, view) end

---Calls a function with every record of one type, in any format, also with those that ibtally reports by itself.
---@param type string
---@param watcher function gets the record's fields
function out.watch(type, watcher) end

---Writes a diagnostic to standard error.
---@param message string
---@param prefix? string what starts the line, instead of the program's name and a colon
function out.warn(message, prefix) end

---Stops with status 2 because the user's input is wrong. It shows the message and no traceback.
---@param message string the cause, and what to do next
function out.reject(message) end

---Shows a status line on a terminal, until the next output.
---@param status string
function out.progress(status) end

---Makes all output so far reach its reader, and puts an `--output` file in place.
---@return boolean written
function out.flush() end

---Sends the output to a file, as `--output` does. Call it before reporting anything.
---@param file string
function out.redirect(file) end

---Leaves the file of `--output` or `redirect` as it was, when there is nothing fit to replace it. What was meant for it is dropped, and further output goes to standard output.
---@return boolean discarded
function out.discard() end

---Reports one Prometheus series under a name of your choice. A name that ends in `_total` is a counter.
---@param name string
---@param value number
---@param labels? table label names and values
---@param help? string the metric's description
function out.metric(name, value, labels, help) end

---Reports a sample's counters as series. Counters of 4-byte words become bytes; those that are absent or in doubt are left out.
---@param names table the metric's name for each counter
---@param sample Sample|Sweep the series of a sweep get each port's `guid` and `port` as labels
---@param labels? table label names and values
function out.metrics(names, sample, labels) end

---Runs a function that reports metrics which seldom change. Under `serve` it repeats those of an earlier round instead, if that had the same name and version, and left nothing unchecked.
---@param name string
---@param version string
---@param work function
function out.reuse(name, version, work) end

---Why something could not be read. It becomes an `unchecked` record by itself, unless the script dismisses it.
---@class Error
---@field kind string timeout, unreliable, busy, redirect, unsupported, refused, impossible, no-lid, duplicate-lid, moved, unpaired, not-found, no-counters, not-in-dump, damaged, full, unavailable, input or failed
---@field message string the cause, in words
local Error = {}

---Says that the failure was expected, so that it is not reported and leaves the exit status alone.
function Error:dismiss() end

---What `out.counters` gives: named numbers, which a record shows like a sample.
---@class Counters

---Tells the time and waits. In tests the clock is virtual, and waiting takes no time.
clock = {}

---Gives the time.
---@return number time
function clock.now() end

---Flushes the output and waits.
---@param duration number|string seconds, or a string such as "500ms" or "5m"
function clock.sleep(duration) end

---Repeats a loop at a steady pace, starting at once. It does not drift, and skips the beats that a slow round has missed. Each round's output is flushed.
---@param period number|string seconds, or a string such as "500ms" or "5m"
---@param count? integer how many rounds; for ever by default
---@return (fun(): integer) iterator
function clock.every(period, count) end

---Calls a function again and again, for a script such as a watcher. A round in which the source fails is `unchecked`, and the next one tries again. Under `serve`, the server's rounds take the place of `every` and `count`, and the script stays alive between them.
---@param loop { every: number|string, count?: integer, work: function, conclude?: function }
function clock.rounds(loop) end

---Reads a time as a person types it. One with no zone is local. A duration means that long ago, and a time that lacks its day or its year is the latest that is not in the future. A bare number is refused, and so is a date such as 05/01/2026, which can be read two ways. A whole date may be in the future.
---@param text string such as "03:10", "yesterday 3pm", "sat 08:00", "5 Jan", "2026-01-05 09:30 UTC" or "2d"
---@param options? { next?: boolean, from?: number }
---@return number|nil time
---@return string|nil why
function clock.typed(text, options) end

---Reads a date, with or without a time of day. One with no zone is in UTC.
---@param text string such as "2026-01-05", "2026-01-05 09:30" or "2026-01-05T09:30:00+01:00"
---@return number|nil time
function clock.parse(text) end

---Reads a duration.
---@param text string such as "90", "1h30m" or "2 days"
---@return number|nil seconds
function clock.seconds(text) end

---Encodes and decodes JSON, keeping the order of fields.
json = {}

---Encodes a value. Samples stay exact, and an empty table is a list.
---@param value any
---@param options? { indent?: string }
---@return string text
function json.encode(value, options) end

---Decodes a value. null becomes nil, and a whole number above 2^53 becomes a string, so that no digit is lost.
---@param text string
---@return any value
---@return string? why
function json.decode(text) end

---Reads CSV as a spreadsheet saves it in any locale: with commas, semicolons or tabs, and in any usual encoding. It reads an .xlsx workbook too, without its hidden sheets, and with a date as the number that it is stored as. Cells are trimmed, and empty rows left out. A file that cannot be read stops the script with status 2.
csv = {}

---Reads the rows below the first one that has some headings, in any letter case.
---@param file string
---@param columns string[] the headings
---@return table[] rows
function csv.read(file, columns) end

---Reads every row, headings and titles too. Of a workbook it reads the first sheet.
---@param file string
---@return table[] rows
function csv.rows(file) end

---Reads every sheet of a workbook. A CSV file has one.
---@param file string
---@return table[] sheets
function csv.sheets(file) end

---Reads a site's files of `name = value` lines, however they were saved. A mistake in one stops the script with its file and line.
config = {}

---Reads every setting.
---@param file string
---@return table[] settings
function config.read(file) end

---Replaces values in a table of defaults with a file's. A name must be one of the table's, in any letter case; `a.b` reaches into a table inside it. A number must stay a number of 0 or more, and comes as a string above 2^53. A list, which may be empty, gains the text of each line that names it.
---@param defaults table changed in place
---@param file string
---@return string[] names
function config.override(defaults, file) end

---Finds a file under /etc, or under `IBTALLY_ETC` if that is set. In the sandbox there are none.
---@param path string relative to /etc
---@return string|nil file
function config.system_file(path) end

---Lists the site's libraries in one folder of the search path, apart from tests.
---@param folder string such as "checks"
---@return string[] names
function config.libraries(folder) end

---Keeps a bounded log of JSON lines, which `jq` reads too. Its first line gives the format's version.
journal = {}

---Adds entries, and waits until they are on the disk. A full file becomes FILE.1, in place of the one before.
---@param file string
---@param entries table[]
---@param options? { limit?: integer }
---@return boolean|nil added
---@return Error? err
function journal.append(file, entries, options) end

---Reads every entry, oldest first. A damaged line is skipped, and reported as `unchecked`.
---@param file string
---@return table[] entries
function journal.read(file) end

---Colour, keys and the whole screen, when the text output goes to a terminal. The terminal is put back however the script ends.
term = {}

---Gives the terminal's size, or nil if the output is not text on a terminal.
---@return integer|nil columns
---@return integer|nil rows
function term.size() end

---Marks text up, unless the output is no terminal or `NO_COLOR` is set.
---@param text string
---@param style TextStyle bold, dim, reverse, red, green or yellow
---@return string text
function term.style(text, style) end

---Breaks text at spaces, and never inside a word.
---@param text string
---@param width integer
---@param indent? integer the spaces before each line but the first
---@param whole? string[] phrases to keep on one line, such as names with a space
---@return string text
function term.wrap(text, width, indent, whole) end

---Counts the columns that text takes on a terminal.
---@param text string with no style
---@return integer columns
function term.width(text) end

---Pads a name to some columns. One that is too long has an ellipsis for its middle, and keeps its number and port.
---@param name string
---@param columns integer
---@return string text
function term.fit(name, columns) end

---Gives the longest start of a text that fits in some columns. It adds nothing.
---@param text string with no style
---@param columns integer
---@return string start
function term.cut(text, columns) end

---Takes over the screen and the keyboard.
---@return boolean opened
function term.open() end

---Replaces what the open screen shows. What does not fit is cut off.
---@param lines string[]
function term.draw(lines) end

---Waits for a key on the open screen.
---@param timeout number seconds
---@return string|nil key
function term.key(timeout) end

---Asks for a line without showing what is typed. Without a terminal it reads standard input.
---@param prompt string
---@return string line
function term.ask_secret(prompt) end

---Draws some numbers as one character each. What is not known is a space.
---@param values table numbers, with false for one that is not known; or rows, such as a query's
---@param options? { value?: string, low?: number, high?: number }
---@return string line
function term.sparkline(values, options) end

---Draws a bar for each number, from 0. A row's other columns are its label. What is not known is `?`, and has no bar.
---@param values table numbers, in a list or by name; or rows, such as a query's
---@param options? { value?: string, width?: integer }
---@return string text
function term.bars(values, options) end

---Draws how many numbers lie in each range, from its start to just below its end. It also counts those that are not known.
---@param values table numbers, with false for one that is not known; or rows, such as a query's
---@param options? { value?: string, width?: integer, bins?: integer, log?: boolean }
---@return string text
function term.histogram(values, options) end

---Runs commands, with no shell in between, so that a node's name can never become a command.
process = {}

---Runs a command on ibtally's own streams, and passes signals on to it.
---@param command string[] the program and its arguments
---@param options? { capture?: boolean, input?: string, env?: table, timeout?: number|string }
---@return integer status
---@return string? output
function process.run(command, options) end

---Ends the script with exactly this status. Unlike `os.exit(0)`, it can give 0 although there are findings or unchecked records.
---@param status integer 0 to 255
function process.exit(status) end

---Says which process this is, so that a script can behave as the tool whose name it was run under.
---@return string name
---@return integer id
---@return string? user
function process.self() end

---Runs a command once for each of some inputs, in order and until one fails, while the script goes on.
---@param name string of the batch
---@param command string[]
---@param inputs table[] each has an `id`, and the `input` for the command's standard input
---@param options? { timeout?: number|string, progress?: string, printed?: string }
function process.background(name, command, inputs, options) end

---Says how a batch has ended. Its name is then free again.
---@param name string of the batch
---@param wait? number|string for this long at most, by the real clock
---@return integer|nil done
---@return string? failure
function process.collect(name, wait) end

---Runs a command, and gives each line that it prints to a function. A line is cut at 1 MiB. The command and all that it has started end with the script.
---@param command string[]
---@param take function gets the line, and true if it is from standard error; it returns true for progress
---@param options? { timeout?: number|string }
---@return integer status
function process.stream(command, take, options) end

---Runs several commands side by side, each as `stream` does.
---@param commands string[][]
---@param take function gets the line, true if it is from standard error, and the command's place in the list; it returns true for progress
---@param options? { timeout?: number|string }
---@return integer[] statuses
function process.stream_all(commands, take, options) end

---Builds a web page. Every string is escaped, so text from the fabric stays text.
html = {}

---Makes an element.
---@param name string
---@param content? table named fields are attributes; the list holds text, markup and further lists
---@return Markup markup
function html.element(name, content) end

---Makes a script element that holds a value as JSON, for the page's own script to read.
---@param id string
---@param value any plain data, or Columns
---@return Markup markup
function html.data(id, value) end

---Makes a style or script element from a .css or .js file, found as `require` finds a library.
---@param name string such as "site.page.css" for site/page.css
---@return Markup markup
function html.include(name) end

---Writes a page, whole or not at all.
---@param file string
---@param page Markup the html element
function html.save(file, page) end

---Makes a page the one that `serve` gives at /report. Elsewhere it does nothing.
---@param page Markup|function the html element, or a function that gives it and is called only under `serve`
function html.publish(page) end

---Offers `serve` a page for /report, from the work of `clock.rounds`. The function is called only if somebody asks for the page, and then once, between two rounds.
---@param build function gives the html element
function html.offer(build) end

---HTML that is safe to put in a page. `tostring` gives its text.
---@class Markup

---Values of many ports, packed for `html.data`. `tostring` gives the JSON: an object with a list for each name, in the order of the ports. In a list, `[VALUE, N]` stands for N ports in a row with that value.
---@class Columns

---Splits and trims text, which Lua's own `string` does not.
strings = {}

---Splits text at each separator, and keeps empty parts. With no separator it gives the words.
---@param text string
---@param separator? string plain text, and not a pattern
---@return string[] parts
function strings.split(text, separator) end

---Removes white space from both ends.
---@param text string
---@return string trimmed
function strings.trim(text) end

---Sends HTTP requests, such as to a webhook. It always verifies TLS, against the system's certificates or `SSL_CERT_FILE`, honours `HTTPS_PROXY`, and follows no redirect. Messages name only the server, since the rest of a URL can be a secret.
http = {}

---Sends one request. A failure, or a status outside 200 to 299, gives an error, which counts as unchecked.
---@param options { url: string, method?: string, headers?: table, body?: string, json?: any, timeout?: number|string, max_bytes?: integer, any_status?: boolean }
---@return table|nil response
---@return Error? err
function http.request(options) end

---Works on the bits of unsigned 64-bit values. A value is a whole number, or a string such as a GUID, a mask or the digits of `Sample:exact`. A result below 2^53 is a number, and a greater one is a string of `0x` and 16 digits.
bit = {}

---Gives the bits that all the values have.
---@param value integer|string
---@param ... integer|string
---@return integer|string result
function bit.band(value, ...) end

---Gives the bits that any of the values has.
---@param value integer|string
---@param ... integer|string
---@return integer|string result
function bit.bor(value, ...) end

---Gives the bits that an odd number of the values have.
---@param value integer|string
---@param ... integer|string
---@return integer|string result
function bit.bxor(value, ...) end

---Inverts all 64 bits.
---@param value integer|string
---@return integer|string result
function bit.bnot(value) end

---Tells whether the values have a bit in common.
---@param value integer|string
---@param ... integer|string
---@return boolean shared
function bit.btest(value, ...) end

---Shifts to the left.
---@param value integer|string
---@param places integer from 0 to 64
---@return integer|string result
function bit.lshift(value, places) end

---Shifts to the right, and fills with zeros.
---@param value integer|string
---@param places integer from 0 to 64
---@return integer|string result
function bit.rshift(value, places) end

---Gives some neighbouring bits, as a value of their own.
---@param value integer|string
---@param lowest integer the first of them; bit 0 is the least significant
---@param bits? integer how many; 1 by default
---@return integer|string result
function bit.extract(value, lowest, bits) end

---Writes a value in hexadecimal, without `0x`.
---@param value integer|string
---@param digits? integer how many of the last digits; by default 8, or 16 if it needs more
---@return string text
function bit.tohex(value, digits) end

---Builds a simulated fabric and schedules its faults, in a scenario file or a test. Ports and nodes are given by address, such as "leaf01/3" or "gpu007".
sim = {}

---Adds hosts gpu001..., switches leaf01... and spine01..., and core01... above several pods. A leaf has its hosts on its first ports, then its spines.
---@param options? { leaves?: integer, spines?: integer, hosts?: integer, pods?: integer, spare?: integer, rate?: string }
function sim.fat_tree(options) end

---Starts from a saved topology or a snapshot's, giving new LIDs to the ports that lack one; or from the demo fabric, with its faults.
---@param file string relative to the calling file, or "demo"
function sim.load(file) end

---Adds one node.
---@param options? { name: string, type?: NodeType, ports?: integer, guid?: string }
function sim.node(options) end

---Joins two nodes.
---@param options? { from: string, to: string, rate?: string }
function sim.cable(options) end

---Changes what kind of performance agent some nodes have. By default all have 64-bit counters, and switches have AllPortSelect.
---@param options? { node?: string, error_bits?: integer, wide_errors?: boolean, data_bits?: integer, all_ports?: boolean, xmit_wait?: boolean, fec?: boolean, fec_mode?: integer, wraps?: boolean, step?: number|string, delay?: number|string, echo_port?: boolean, basic?: boolean, redirects?: integer }
function sim.model(options) end

---Makes every host send to two others.
---@param options? { load?: number, noise?: number, age?: number|string }
function sim.traffic(options) end

---Chooses other random traffic and losses.
---@param options? { value: integer }
function sim.seed(options) end

---Damages what a port receives.
---@param options? { port: string, ber?: number, at?: number|string, lasting?: number|string }
function sim.bad_cable(options) end

---Drops a link again and again: the first time one period after it starts.
---@param options? { port: string, every?: number|string, reason?: integer, at?: number|string, lasting?: number|string }
function sim.flap(options) end

---Retrains a link below what its ends allow.
---@param options? { port: string, rate: string, at?: number|string, lasting?: number|string }
function sim.degrade(options) end

---Makes several hosts flood one. Its link is then full, and the ports before it wait.
---@param options? { port: string, senders?: integer, at?: number|string, lasting?: number|string }
function sim.congest(options) end

---Makes a host take its packets slowly. If more is sent to it, its switch port waits while almost idle, the waiting backs up, and the switch discards a few packets each second.
---@param options? { port: string, share?: number, at?: number|string, lasting?: number|string }
function sim.slow_receiver(options) end

---Makes a circle of switch ports wait all the time and send nothing, which stops the flows through them.
---@param options? { ports: string[], at?: number|string, lasting?: number|string }
function sim.deadlock(options) end

---Loses all that a port sends: it counts the packets, its peer does not, and no error shows. Queries still arrive.
---@param options? { port: string, at?: number|string, lasting?: number|string }
function sim.black_hole(options) end

---Sends from one host to another at a steady rate.
---@param options? { from: string, to: string, bytes_per_second: number, at?: number|string, lasting?: number|string }
function sim.flow(options) end

---Makes the switch refuse some of a host's packets.
---@param options? { port: string, at?: number|string, lasting?: number|string }
function sim.wrong_partition(options) end

---Keeps the subnet manager from bringing a link up.
---@param options? { port: string, at?: number|string, lasting?: number|string }
function sim.stuck_in_initialize(options) end

---Takes a cable out.
---@param options? { port: string, reason?: integer, status?: integer, at?: number|string, lasting?: number|string }
function sim.unplug(options) end

---Exchanges the far ends of two cables.
---@param options? { port: string, with: string, at?: number|string, lasting?: number|string }
function sim.swap_cables(options) end

---Changes how some nodes answer requests for PHY data. By default all do, with the error rates of a real fabric's healthy links.
---@param options? { node?: string, agent?: string, key?: string, firmware?: string, worst_links?: boolean, at?: number|string, lasting?: number|string }
function sim.phy(options) end

---Raises the bit error rates of what a port receives, while FEC and retransmission still hide every error.
---@param options? { port: string, raw?: number, effective?: number, at?: number|string, lasting?: number|string }
function sim.degrading_link(options) end

---Makes what a port receives steadily worse: its bit error rates grow by one factor each hour, or its light fades.
---@param options? { port: string, over: number|string, raw?: number, effective?: number, db?: integer, at?: number|string, lasting?: number|string }
function sim.drift(options) end

---Takes light from one lane of what a port receives, which raises that lane's errors.
---@param options? { port: string, lane?: integer, db?: integer, cause?: string, at?: number|string, lasting?: number|string }
function sim.dim_lane(options) end

---Heats a port's module, which from 70 degrees on raises the errors of all its ports.
---@param options? { port: string, celsius?: integer, at?: number|string, lasting?: number|string }
function sim.hot_module(options) end

---Makes all modules warmer and cooler in the course of each day. Five degrees more give ten times the bit errors.
---@param options? { swing?: integer, at?: number|string, lasting?: number|string }
function sim.weather(options) end

---Changes a port's module. By default each is optical, and two ports of an NDR switch share one.
---@param options? { port: string, serial?: string, medium?: string, speed?: string, at?: number|string, lasting?: number|string }
function sim.module(options) end

---Zeroes a port's PHY counters, as mlxlink does.
---@param options? { port: string, at?: number|string, lasting?: number|string }
function sim.clear_phy(options) end

---Makes a page of a port's register hold any bytes.
---@param options? { port: string, register: integer, page: integer, hex: string, at?: number|string, lasting?: number|string }
function sim.set_register(options) end

---Makes one of a switch's two power supplies fail.
---@param options? { node: string, supply?: integer, part?: string, at?: number|string, lasting?: number|string }
function sim.dead_supply(options) end

---Stops or slows one of a switch's fans. Below 3,000 revolutions a minute, the switch flags it.
---@param options? { node: string, fan?: integer, rpm?: integer, at?: number|string, lasting?: number|string }
function sim.dead_fan(options) end

---Heats a switch's chip, whose limit is 105 degrees.
---@param options? { node: string, celsius?: integer, at?: number|string, lasting?: number|string }
function sim.hot_chip(options) end

---Changes what a healthy switch reports of its hardware.
---@param options? { node: string, kind?: string, empty_bay?: integer, at?: number|string, lasting?: number|string }
function sim.chassis(options) end

---Makes one of a switch's hardware registers hold any bytes.
---@param options? { node: string, register: integer, index?: integer, hex: string, at?: number|string, lasting?: number|string }
function sim.set_hardware_register(options) end

---Restarts a node: its links drop for a moment, and its counters start again.
---@param options? { node: string, at?: number|string, lasting?: number|string }
function sim.reboot(options) end

---Takes down all of a node's links.
---@param options? { node: string, at?: number|string, lasting?: number|string }
function sim.power_off(options) end

---Makes a node ignore queries. It still forwards traffic.
---@param options? { node: string, agent?: string, at?: number|string, lasting?: number|string }
function sim.silence(options) end

---Makes a node fail every query for one attribute.
---@param options? { node: string, attribute: string, status?: integer, all_ones?: boolean, at?: number|string, lasting?: number|string }
function sim.mishandle(options) end

---Gives a port another LID, which may be one in use. XDR ports of one adapter that share a LID become its planes.
---@param options? { port: string, lid?: integer, like?: string, lmc?: integer, at?: number|string, lasting?: number|string }
function sim.set_lid(options) end

---Gives a node another GUID, which may be one in use.
---@param options? { node: string, guid?: string, like?: string, port_only?: boolean, at?: number|string, lasting?: number|string }
function sim.set_guid(options) end

---Sets counters of any attribute. Each sticks at its own width.
---@param options? { port: string, counters: table, at?: number|string, lasting?: number|string }
function sim.set_counters(options) end

---Makes counters rise at steady rates.
---@param options? { port: string, counters: table, at?: number|string, lasting?: number|string }
function sim.rise(options) end

---Zeroes counters, as another tool would.
---@param options? { port?: string, set?: string, at?: number|string, lasting?: number|string }
function sim.clear(options) end

---Starts a further subnet manager. The first runs at the local port, with priority 0. The highest priority is master, and among equals the lowest GUID.
---@param options? { port: string, priority?: integer, rival?: boolean, at?: number|string, lasting?: number|string }
function sim.start_manager(options) end

---Ends a subnet manager. The routes stay, and a standby takes over after 52 seconds.
---@param options? { port?: string, hangs?: boolean, at?: number|string, lasting?: number|string }
function sim.stop_manager(options) end

---Chooses some fields of a port's reply, and changes nothing else. A node that lacks the attribute gains it.
---@param options? { port: string, attribute: string|integer|Attribute, values: table, modifier?: integer, at?: number|string, lasting?: number|string }
function sim.set_attribute(options) end

---Changes one entry of a switch's forwarding table, which makes a detour, a loop or a dead end.
---@param options? { node: string, to: string, exit?: integer, at?: number|string, lasting?: number|string }
function sim.misroute(options) end

---Sets what happens to management packets. Apart from `latency` and `service_level`, each option is the share of the answers that it strikes, from 0 to 1.
---@param options? { latency?: number|string, service_level?: integer, loss?: number, busy?: number, duplicate?: number, late?: number, truncate?: number, garbage?: number, at?: number|string, lasting?: number|string }
function sim.mads(options) end

---Adds or changes a port of the local host. The host starts with mlx5_0/1, which is the first adapter's port in the fabric and shares its state and counters.
---@param options? { link?: string, link_layer?: string, state?: PortState, rate?: string, at?: number|string, lasting?: number|string }
function sim.host_port(options) end

---Makes a host port's hardware counters rise at steady rates.
---@param options? { link?: string, counters?: table, ethernet?: table, at?: number|string, lasting?: number|string }
function sim.host_rise(options) end

---Runs a process whose queue pairs have counters of their own. With `page_faults` among them, so has its memory region.
---@param options? { link?: string, pid?: integer, command?: string, qp_type?: string, qps?: integer, counters?: table, at?: number|string, lasting?: number|string }
function sim.host_process(options) end

---Overrides a file of the host's sysfs.
---@param options? { path: string, text?: string, missing?: boolean, unreadable?: boolean, at?: number|string, lasting?: number|string }
function sim.host_file(options) end

---Makes one of the host's devices vanish.
---@param options? { device: string, at?: number|string, lasting?: number|string }
function sim.host_remove(options) end

---Leaves the host with sysfs alone, as in some containers.
---@param options? { at?: number|string, lasting?: number|string }
function sim.host_without_netlink(options) end

---Restarts the host: it gets a new boot ID, and its counters start again.
---@param options? { at?: number|string, lasting?: number|string }
function sim.host_reboot(options) end

---Sets the load and health of the host's ibacm, whose two endpoints are compute (192.0.2.1) and storage (198.51.100.1).
---@param options? { requests?: integer, hits?: number, fault?: string, at?: number|string, lasting?: number|string }
function sim.acm(options) end

---Tests scripts on a simulated fabric and a virtual clock, in `*_test.lua` files that `ibtally test` runs.
test = {}

---Runs one test, on an empty fabric and a new clock. It fails if the function raises.
---@param name string
---@param body function
function test.case(name, body) end

---Runs a script on the test's fabric. The clock and the counters carry on from one run to the next, and `clock.sleep` between runs moves them on. `state.path` is in a folder that goes with the test.
---@param script string a name, or a path relative to the test file
---@param args? string[] its command line, which may have `--format` and `--fail-on`
---@param options? { scripts?: string }
---@return table result
function test.run(script, args, options) end

---Fails unless two values are equal. Tables are compared by content.
---@param actual any
---@param expected any
---@param what? string names the value in the message
function test.equal(actual, expected, what) end

---Fails unless text holds a piece of text, or a list holds a record with all of the given fields.
---@param whole string|table
---@param part string|table
---@return table|nil record
function test.contains(whole, part) end

---Gives a path in a folder that is removed after the test, and writes the file if text is given.
---@param name string
---@param text? string
---@return string path
function test.file(name, text) end

---Makes every commit to an SQLite file fail with the kind `full`, until the disk has room again or the test ends.
---@param full boolean
function test.full_disk(full) end

---Sets the test's clock forward or back. No time passes on the fabric.
---@param time number seconds since 1970
function test.set_clock(time) end

---Turns isolation off, or on again. An isolated test fails if it uses a command or a server that has no stand-in, changes a file outside its scratch folder, or reads one outside that and the test file's folder. At the top of a file it holds for the tests that follow, and inside a test for that one.
---@param isolated? boolean true by default
function test.isolate(isolated) end

---Stands in for a program until the test ends, in `process`, `os.execute` and `io.popen`. A shell's line goes by its first word, and none of it is run.
---@param program string its name, without a folder
---@param reply? { status?: integer, output?: string }|function what it answers, or a function that gets the call and returns that
---@return table[] calls
function test.command(program, reply) end

---Stands in for an HTTP server until the test ends.
---@param url string it answers every URL that starts so
---@param reply? { status?: integer, body?: string }|function what it answers, or a function that gets the call and returns that
---@return table[] calls
function test.endpoint(url, reply) end
