script {
  summary = "Every port's counters, state, rate and peer, for Prometheus",
  description = "The names are those of infiniband_exporter, so its dashboards work. A counter that is stuck at its " ..
    "maximum is left out and marked, since its rate would be 0. `ibtally serve` runs this script by default.",
  format = "prometheus",
  args = {
    { "--host", help = "also this host's RDMA, queue pair and ibacm counters" },
    { "--host-only", help = "only those, with no MAD sent: for compute nodes and RoCE" },
  },
  examples = { "ibtally metrics --output /var/lib/prometheus/node-exporter/ibtally.prom" },
}

local COUNTERS = {
  PortXmitData = "transmit_data_bytes",
  PortRcvData = "receive_data_bytes",
  PortXmitPkts = "transmit_packets",
  PortRcvPkts = "receive_packets",
  PortUnicastXmitPkts = "unicast_transmit_packets",
  PortUnicastRcvPkts = "unicast_receive_packets",
  PortMulticastXmitPkts = "multicast_transmit_packets",
  PortMulticastRcvPkts = "multicast_receive_packets",
  SymbolErrorCounter = "symbol_error",
  LinkErrorRecoveryCounter = "link_error_recovery",
  LinkDownedCounter = "link_downed",
  PortRcvErrors = "receive_errors",
  PortRcvRemotePhysicalErrors = "receive_remote_physical_errors",
  PortRcvSwitchRelayErrors = "receive_switch_relay_errors",
  PortXmitDiscards = "transmit_discards",
  PortXmitConstraintErrors = "transmit_constraint_errors",
  PortRcvConstraintErrors = "receive_constraint_errors",
  LocalLinkIntegrityErrors = "local_link_integrity_errors",
  ExcessiveBufferOverrunErrors = "excessive_buffer_overrun_errors",
  VL15Dropped = "vl15_dropped",
  PortXmitWait = "transmit_wait",
  QP1Dropped = "qp1_dropped",
}
local STATES = { Down = 1, Initialize = 2, Armed = 3, Active = 4 }
local UPLINK_TYPES = { switch = "SW", ca = "CA", router = "RT" }
local BYTES_PER_GBIT = 1e9 / 8

local function family(prefix, word)
  local names = {}
  for counter, name in pairs(COUNTERS) do names[counter] = prefix .. "port_" .. name .. "_total" end
  return { word = word, prefix = prefix, counters = names }
end
local SWITCH, HCA = family("infiniband_switch_", "switch"), family("infiniband_hca_", "hca")
local HOST = family("ibtally_rdma_")

local function export_saturated(prefix, sample, labels)
  for _, counter in ipairs(sample:names("saturated")) do
    labels.counter = counter
    out.metric(prefix .. "saturated", 1, labels, "1 for a value that is left out because it is stuck at its maximum.")
  end
  labels.counter = nil
end

local function export_link(kind, port, labels)
  local state, gbps, peer = STATES[port.state], port.gbps, port.peer
  if state then
    out.metric(kind.prefix .. "port_state_id", state, labels, "1 Down, 2 Initialize, 3 Armed, 4 Active.")
  end
  if gbps then
    out.metric(kind.prefix .. (kind == SWITCH and "port_" or "") .. "rate_bytes_per_second", gbps * BYTES_PER_GBIT,
      kind == SWITCH and labels or { guid = labels.guid }, "The link's data capacity in each direction.")
  end
  if not peer then return end
  local _, _, best = port:best()
  if best and kind == SWITCH then
    out.metric("infiniband_switch_port_best_rate_bytes_per_second", best * BYTES_PER_GBIT, labels,
      "The capacity that both ends of the cable allow.")
  end
  out.metric(kind.prefix .. "uplink_info", 1, {
    guid = labels.guid, port = labels.port, [kind.word] = port.node.name,
    uplink = peer.node.name, uplink_guid = peer.guid, uplink_type = UPLINK_TYPES[peer.node.type],
    uplink_port = peer.number, uplink_lid = peer.lid,
  }, "The two ends of a cable.")
end

-- Exports the ports that share a port GUID: all of a switch's, or one of an adapter's.
local function export_ports(guid, ports, sweep)
  local first, up = ports[1], 1
  local kind = first.node.type == "switch" and SWITCH or HCA
  for _, port in ipairs(ports) do
    local labels, sample = { guid = guid, port = port.number }, sweep:get(port)
    if sample then
      out.metrics(kind.counters, sample, labels)
      export_saturated(kind.prefix .. "port_", sample, labels)
    else
      up = 0
    end
    if port.number > 0 then export_link(kind, port, labels) end
  end
  out.metric(kind.prefix .. "info", 1, { guid = guid, [kind.word] = first.node.name, lid = first.lid },
    "A node's name and LID.")
  out.metric(kind.prefix .. "up", up, { guid = guid }, "1 if the counters of all its ports were read.")
end

local function group_by_guid(ports)
  local guids, groups = {}, {}
  for _, port in ipairs(ports) do
    local guid = port.guid
    local group = groups[guid]
    if not group then
      group = {}
      guids[#guids + 1], groups[guid] = guid, group
    elseif group[1].node ~= port.node or port.node.type ~= "switch" then
      group.shared = true
    end
    group[#group + 1] = port
  end
  return guids, groups
end

local function export_fabric()
  local started, mads = clock.now(), fabric.stats()
  local ports = fabric.discover():ports()
  local discovered = clock.now()
  local sweep = pma.sweep(ports)
  local swept, mads_after = clock.now(), fabric.stats()

  local guids, groups = group_by_guid(ports)
  for _, guid in ipairs(guids) do
    if groups[guid].shared then
      out.unchecked { kind = "duplicate-guid", guid = guid,
        message = "several ports have the GUID " .. guid .. ", so none is exported: `ibtally health` shows where" }
    else
      export_ports(guid, groups[guid], sweep)
    end
  end
  for _, gauge in ipairs {
    { "discovery_duration_seconds", discovered - started, "The time spent on finding the topology." },
    { "duration_seconds", swept - discovered, "The time spent on reading the counters." },
    { "timestamp_seconds", swept, "When the counters had been read." },
    { "ports", #ports, "Ports that were asked." },
    { "failed_ports", #ports - sweep.count, "Ports that could not be read." },
    { "mads", mads_after.sent - mads.sent, "MADs that this run sent." },
    { "mad_timeouts", mads_after.timeouts - mads.timeouts, "Attempts of this run that got no answer." },
    { "mad_failures", mads_after.failed - mads.failed, "Requests of this run that failed." },
  } do
    out.metric("ibtally_sweep_" .. gauge[1], gauge[2], nil, gauge[3])
  end
end

-- Each driver has counters of its own, so their names are labels. A failed read is reported by itself.
local function export_stats(prefix, sample, labels)
  if not sample then return end
  for _, counter in ipairs(sample:names("ok")) do
    labels.counter = counter
    out.metric(prefix .. "stat_total", sample[counter], labels, "A count, under the name that its source gives it.")
  end
  export_saturated(prefix .. "stat_", sample, labels)
end

local function export_host()
  for _, link in ipairs(rdma.links() or {}) do
    local labels, sample = { device = link.device, port = link.port }, rdma.port_counters(link)
    if sample then
      out.metrics(HOST.counters, sample, labels)
      export_saturated("ibtally_rdma_port_", sample, labels)
    end
    export_stats("ibtally_rdma_port_", rdma.counters(link), labels)
  end
  for _, set in ipairs(rdma.qp_counters() or {}) do
    export_stats("ibtally_rdma_qp_", set.counters,
      { device = set.device, port = set.port, id = set.id, qp_type = set.qp_type, command = set.command })
  end
  local endpoints, err = acm.endpoints()
  if err and err.kind == "unavailable" then err:dismiss() end -- most hosts run no ibacm
  out.metric("ibtally_acm_up", endpoints and 1 or 0, nil, "1 if ibacm answers.")
  for _, e in ipairs(endpoints or {}) do
    export_stats("ibtally_acm_", acm.counters(e), { guid = e.guid, port = e.port, pkey = e.pkey })
  end
end

function main(args)
  if not args.host_only then export_fabric() end
  if args.host or args.host_only then export_host() end
end
