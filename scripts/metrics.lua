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

local doubts = require "ibtally.doubts"

local STATES = { Down = 1, Initialize = 2, Armed = 3, Active = 4 }
local UPLINK_TYPES = { switch = "SW", ca = "CA", router = "RT" }
local BYTES_PER_GBIT = 1e9 / 8

-- Gives the metric's name for each counter.
local function counter_metrics(prefix)
  local names = {}
  for _, set in ipairs { "traffic", "errors" } do
    for _, counter in ipairs(pma.counters(set)) do
      local metric = pma.describe(counter).metric
      names[counter] = metric and prefix .. metric .. "_total"
    end
  end
  return names
end

-- The metrics of a switch, and those of any other node. `name_label` is the label that holds the node's name.
local SWITCH = {
  name_label = "switch",
  counters = counter_metrics("infiniband_switch_port_"),
  saturated = "infiniband_switch_port_saturated",
  state = "infiniband_switch_port_state_id",
  rate = "infiniband_switch_port_rate_bytes_per_second",
  best_rate = "infiniband_switch_port_best_rate_bytes_per_second",
  uplink = "infiniband_switch_uplink_info",
  info = "infiniband_switch_info",
  up = "infiniband_switch_up",
}
local HCA = {
  name_label = "hca",
  counters = counter_metrics("infiniband_hca_port_"),
  saturated = "infiniband_hca_port_saturated",
  state = "infiniband_hca_port_state_id",
  rate = "infiniband_hca_rate_bytes_per_second",
  uplink = "infiniband_hca_uplink_info",
  info = "infiniband_hca_info",
  up = "infiniband_hca_up",
}
local HOST_COUNTERS = counter_metrics("ibtally_rdma_port_")

-- The `counter` label is added and taken off again, which spares a copy of the labels for each port.
local function export_saturated(metric, sample, labels)
  for _, counter in ipairs(sample:names("saturated")) do
    labels.counter = counter
    out.metric(metric, 1, labels, "1 for a value that is left out because it is stuck at its maximum.")
  end
  labels.counter = nil
end

local function export_link(family, port, labels)
  local state = STATES[port.state]
  if state then
    out.metric(family.state, state, labels, "1 Down, 2 Initialize, 3 Armed, 4 Active.")
  end

  local gbps = port.gbps
  if gbps then
    local rate_labels = labels
    if family == HCA then
      rate_labels = { guid = labels.guid } -- infiniband_exporter gives an adapter's rate no port
    end
    out.metric(family.rate, gbps * BYTES_PER_GBIT, rate_labels, "The link's data capacity in each direction.")
  end

  local peer = port.peer
  if not peer then
    return
  end
  if family.best_rate then
    local _, _, best_gbps = port:best()
    if best_gbps then
      local best_bytes = best_gbps * BYTES_PER_GBIT
      out.metric(family.best_rate, best_bytes, labels, "The capacity that both ends of the cable allow.")
    end
  end

  local peer_node = peer.node
  local cable_labels = {
    guid = labels.guid,
    port = labels.port,
    [family.name_label] = port.node.name,
    uplink = peer_node.name,
    uplink_guid = peer.guid,
    uplink_type = UPLINK_TYPES[peer_node.type],
    uplink_port = peer.number,
    uplink_lid = peer.lid,
  }
  out.metric(family.uplink, 1, cable_labels, "The two ends of a cable.")
end

-- Exports the ports that share a port GUID: all of a switch's, or one of an adapter's.
local function export_ports(guid, ports, sweep)
  local first = ports[1]
  local family = HCA
  if first.node.type == "switch" then
    family = SWITCH
  end

  local up = 1
  for _, port in ipairs(ports) do
    local number = port.number
    local labels = { guid = guid, port = number }
    local sample = sweep:get(port)
    if sample then
      out.metrics(family.counters, sample, labels)
      export_saturated(family.saturated, sample, labels)
    else
      up = 0
    end
    if number > 0 then -- a switch's port 0 has no cable
      export_link(family, port, labels)
    end
  end

  local node_labels = { guid = guid, [family.name_label] = first.node.name, lid = first.lid }
  out.metric(family.info, 1, node_labels, "A node's name and LID.")
  out.metric(family.up, up, { guid = guid }, "1 if the counters of all its ports were read.")
end

-- Gives a group for each port GUID, in the ports' order. Only the ports of one switch may rightly share a GUID.
local function group_by_guid(ports)
  local groups = {}
  local group_of = {}
  for _, port in ipairs(ports) do
    local guid = port.guid
    local node = port.node
    local group = group_of[guid]
    if group then
      table.insert(group.ports, port)
      if node ~= group.node or node.type ~= "switch" then
        group.duplicate = true
      end
    else
      group = { guid = guid, node = node, ports = { port } }
      group_of[guid] = group
      table.insert(groups, group)
    end
  end
  return groups
end

local function sweep_gauge(name, value, help)
  out.metric("ibtally_sweep_" .. name, value, nil, help)
end

local function export_fabric()
  local started = clock.now()
  local mads_before = fabric.stats()
  local ports = fabric.discover():ports()
  local discovered = clock.now()
  local sweep = pma.sweep(ports)
  local swept = clock.now()
  local mads_after = fabric.stats()

  for _, group in ipairs(group_by_guid(ports)) do
    local guid = group.guid
    if group.duplicate then
      out.unchecked {
        kind = "duplicate-guid",
        guid = guid,
        message = "several ports have the GUID " .. guid .. ", so none is exported: `ibtally health` shows where",
      }
    else
      export_ports(guid, group.ports, sweep)
    end
  end

  sweep_gauge("discovery_duration_seconds", discovered - started, "The time spent on finding the topology.")
  sweep_gauge("duration_seconds", swept - discovered, "The time spent on reading the counters.")
  sweep_gauge("timestamp_seconds", swept, "When the counters had been read.")
  sweep_gauge("ports", #ports, "Ports that were asked.")
  sweep_gauge("failed_ports", #ports - sweep.count, "Ports that could not be read.")
  sweep_gauge("mads", mads_after.sent - mads_before.sent, "MADs that this run sent.")
  sweep_gauge("mad_timeouts", mads_after.timeouts - mads_before.timeouts, "Attempts of this run that got no answer.")
  sweep_gauge("mad_failures", mads_after.failed - mads_before.failed, "Requests of this run that failed.")
end

-- Each driver has counters of its own, so their names are labels. A failed read is reported by itself.
local function export_stats(prefix, sample, labels)
  if not sample then
    return
  end
  for _, counter in ipairs(sample:names("ok")) do
    labels.counter = counter
    out.metric(prefix .. "stat_total", sample[counter], labels, "A count, under the name that its source gives it.")
  end
  export_saturated(prefix .. "stat_saturated", sample, labels)
  for _, state in ipairs { "failed", "impossible" } do
    for _, counter in ipairs(sample:names(state)) do
      local message = doubts.cause(counter, state) .. ", so it is not exported"
      out.unchecked { kind = state, device = labels.device, port = labels.port, counter = counter, message = message }
    end
  end
end

local function export_host_ports()
  local links = rdma.links()
  if not links then
    return
  end
  for _, link in ipairs(links) do
    local labels = { device = link.device, port = link.number }
    local standard = rdma.port_counters(link)
    if standard then
      out.metrics(HOST_COUNTERS, standard, labels)
      export_saturated("ibtally_rdma_port_saturated", standard, labels)
    end
    local drivers_own = rdma.counters(link)
    export_stats("ibtally_rdma_port_", drivers_own, labels)
  end
end

local function export_queue_pairs()
  local sets = rdma.qp_counters()
  if not sets then
    return
  end
  for _, set in ipairs(sets) do
    local labels = { device = set.device, port = set.port, id = set.id, qp_type = set.qp_type, command = set.command }
    export_stats("ibtally_rdma_qp_", set.counters, labels)
  end
end

local function export_acm()
  local endpoints, err = acm.endpoints()
  if err and err.kind == "unavailable" then
    err:dismiss() -- most hosts run no ibacm
  end
  local up = 0
  if endpoints then
    up = 1
  end
  out.metric("ibtally_acm_up", up, nil, "1 if ibacm answers.")
  if not endpoints then
    return
  end

  for _, endpoint in ipairs(endpoints) do
    local sample = acm.counters(endpoint)
    local labels = { guid = endpoint.guid, port = endpoint.port, pkey = endpoint.pkey }
    export_stats("ibtally_acm_", sample, labels)
  end
end

function main(args)
  if not args.host_only then
    export_fabric()
  end
  if args.host or args.host_only then
    export_host_ports()
    export_queue_pairs()
    export_acm()
  end
end
