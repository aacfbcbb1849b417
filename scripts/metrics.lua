script {
  summary = "Every port's counters, state, rate and peer, for Prometheus",
  description = "The names are those of infiniband_exporter, so its dashboards work. A counter that is stuck at its " ..
    "maximum is left out and marked, since its rate would be 0. `ibtally serve` runs this script by default.",
  format = "prometheus",
  args = {
    { "--host", help = "also this host's RDMA, queue pair and ibacm counters" },
    { "--host-only", help = "only those, with no MAD sent: for compute nodes and RoCE" },
    { "--exclude", repeated = true, placeholder = "GLOB", help = "the host's devices to leave out, and never open" },
    { "--phy", help = "also bit error counts and modules, as under `serve`, and firmware and switch hardware" },
    { "--no-phy", help = "none of those, even under `serve`" },
    { "--modules-every", type = "duration", default = "1h", help = "under `serve`, how old a module's data may be" },
  },
  examples = { "ibtally metrics --output /var/lib/prometheus/node-exporter/ibtally.prom" },
}

local collect = require "ibtally.read.collect"
local doubts = require "ibtally.common.doubts"
local hostselect = require "ibtally.read.hostselect"
local managers = require "ibtally.measure.managers"
local phymetrics = require "ibtally.show.phymetrics"

local STATES = { Down = 1, Initialize = 2, Armed = 3, Active = 4 }
local UPLINK_TYPES = { switch = "SW", ca = "CA", router = "RT" }
local BYTES_PER_GBIT = 1e9 / 8

-- Gb/s on each lane before decoding, as infiniband_exporter counts them. Its dashboards tell speeds by these figures.
local RAW_LANE_GBPS = {
  SDR = 2.5, DDR = 5, QDR = 10, FDR10 = 10.3125, FDR = 14.0625, EDR = 25.78125, HDR = 50, NDR = 100, XDR = 250,
}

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
  raw_rate = "infiniband_switch_port_raw_rate_bytes_per_second",
  best_rate = "infiniband_switch_port_best_rate_bytes_per_second",
  uplink = "infiniband_switch_uplink_info",
  info = "infiniband_switch_info",
  up = "infiniband_switch_up",
  error = "infiniband_switch_collect_error",
  timeout = "infiniband_switch_collect_timeout",
}
local HCA = {
  name_label = "hca",
  counters = counter_metrics("infiniband_hca_port_"),
  saturated = "infiniband_hca_port_saturated",
  state = "infiniband_hca_port_state_id",
  rate = "infiniband_hca_rate_bytes_per_second",
  raw_rate = "infiniband_hca_raw_rate_bytes_per_second",
  uplink = "infiniband_hca_uplink_info",
  info = "infiniband_hca_info",
  up = "infiniband_hca_up",
  error = "infiniband_hca_collect_error",
  timeout = "infiniband_hca_collect_timeout",
}
local ALL_COUNTERS = pma.counters("errors")
for _, counter in ipairs(pma.counters("traffic")) do
  table.insert(ALL_COUNTERS, counter)
end
local HOST_COUNTERS = counter_metrics("ibtally_rdma_port_")

-- The `counter` label is added and taken off again, which spares a copy of the labels for each port.
local function export_saturated(metric, sample, labels)
  for _, counter in ipairs(sample:names("saturated")) do
    labels.counter = counter
    out.metric(metric, 1, labels, "1 for a value that is left out because it is stuck at its maximum.")
  end
  labels.counter = nil
end

local function raw_gbps(port)
  local lanes = tonumber((port.width or ""):match("^%d+"))
  local lane = RAW_LANE_GBPS[port.speed]
  return lanes and lane and lanes * lane
end

-- Exports the rate of one port, or of an adapter's planes together.
local function export_rate(family, ports, labels)
  local data, raw = 0, 0
  for _, port in ipairs(ports) do
    data = data + (port.gbps or 0)
    raw = raw + (port.gbps and raw_gbps(port) or 0)
  end
  if data > 0 then
    out.metric(family.rate, data * BYTES_PER_GBIT, labels, "The link's data capacity in each direction.")
  end
  if raw > 0 then
    out.metric(family.raw_rate, raw * BYTES_PER_GBIT, labels, "The link's nominal signalling rate.")
  end
end

local function export_link(family, port, labels)
  local state = STATES[port.state]
  if state then
    out.metric(family.state, state, labels, "1 Down, 2 Initialize, 3 Armed, 4 Active.")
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

local function flag(value)
  return value and 1 or 0
end

local function family_of(node)
  return node.type == "switch" and SWITCH or HCA
end

-- Exports all but the counters of the ports that share a port GUID: all of a switch's, or one of an adapter's with its
-- planes. Gives "ok", "timeout" or "error".
local function export_ports(guid, ports, timed_out)
  local first = ports[1]
  local family = family_of(first.node)

  local result = "ok"
  for _, port in ipairs(ports) do
    local number = port.number
    local labels = { guid = guid, port = number }
    if timed_out[port] ~= nil and result ~= "timeout" then
      result = timed_out[port] and "timeout" or "error"
    end
    if number > 0 then -- a switch's port 0 has no cable
      export_link(family, port, labels)
      if family == SWITCH then
        export_rate(family, { port }, labels)
      end
    end
  end
  if family == HCA then
    export_rate(family, ports, { guid = guid }) -- infiniband_exporter gives an adapter's rate no port
  end

  local node_labels = { guid = guid, [family.name_label] = first.node.name, lid = first.lid }
  out.metric(family.info, 1, node_labels, "A node's name and LID.")
  out.metric(family.up, flag(result == "ok"), { guid = guid }, "1 if the counters of all its ports were read.")
  local collector = { guid = guid, collector = family.name_label }
  out.metric(family.timeout, flag(result == "timeout"), collector, "1 if it did not answer.")
  out.metric(family.error, flag(result == "error"), collector, "1 if it could not be read for another reason.")
  return result
end

-- Gives a group for each port GUID, in the ports' order. Only a switch's ports, or planes, may rightly share a GUID.
local function group_by_guid(ports)
  local groups = {}
  local group_of = {}
  for _, port in ipairs(ports) do
    local guid = port.guid
    local node = port.node
    local group = group_of[guid]
    if group then
      table.insert(group.ports, port)
      if node ~= group.node or node.type ~= "switch" and not port.planes then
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

-- Exports the series on which infiniband_exporter's own alerts rest.
local function export_collector(name, results, seconds, finished)
  local labels = { collector = name }
  out.metric("infiniband_exporter_collect_errors", results.error, labels, "Nodes that failed, apart from timeouts.")
  out.metric("infiniband_exporter_collect_timeouts", results.timeout, labels, "Nodes that did not answer.")
  out.metric("infiniband_exporter_collector_duration_seconds", seconds, labels,
    "The time spent. Switches and adapters are read together.")
  out.metric("infiniband_exporter_last_execution", finished, labels, "When it ended.")
end

local function no_results()
  return { ok = 0, error = 0, timeout = 0 }
end

local function discovery_results(found)
  local results = no_results()
  for _, problem in ipairs(found:problems()) do
    local result = problem.kind == "unreachable" and "timeout" or "error"
    results[result] = results[result] + 1
  end
  return results
end

-- Tells of each port that was not read whether it timed out, and gives a text that stands for all that.
local function ports_timed_out(sweep)
  local timed_out, words = {}, {}
  for port, err in sweep:failures() do
    timed_out[port] = err.kind == "timeout"
    table.insert(words, port.guid .. port.number .. err.kind)
  end
  return timed_out, table.concat(words)
end

---What is worked out once for each topology, which `serve` keeps for many rounds.
---@class Survey
---@field fabric Fabric
---@field number integer
---@field count integer of its ports
---@field ports table<table, Port[]> those that can be exported, by family
---@field cabled Port[] those of them that have a peer
---@field duplicates string[] the GUIDs of the others
---@field shares? Port[][] the cabled ones, in the shares in which their modules are read
---@field results? table<table, table> of the last export of the nodes, by family

---@type Survey|nil
local last_survey

---@param found Fabric
---@return Survey
local function survey_of(found)
  if last_survey and last_survey.fabric == found then
    return last_survey
  end
  local all = found:ports()
  local survey = { fabric = found, count = #all, ports = { [SWITCH] = {}, [HCA] = {} }, cabled = {}, duplicates = {} }
  survey.number = last_survey and last_survey.number + 1 or 1
  for _, group in ipairs(group_by_guid(all)) do
    survey.duplicates[#survey.duplicates + 1] = group.duplicate and group.guid or nil
    for _, port in ipairs(group.duplicate and {} or group.ports) do
      table.insert(survey.ports[family_of(group.node)], port)
      survey.cabled[#survey.cabled + 1] = port.peer and port
    end
  end
  last_survey = survey
  return survey
end

---@param survey Survey
---@param sweep Sweep
local function export_counters(survey, sweep)
  for _, family in ipairs { SWITCH, HCA } do
    local own = sweep:only(survey.ports[family])
    out.metrics(family.counters, own)
    for port, sample in own:each(ALL_COUNTERS, { above = math.huge }) do
      export_saturated(family.saturated, sample, { guid = port.guid, port = port.number })
    end
  end
  for _, guid in ipairs(survey.duplicates) do
    local message = "several ports have the GUID " .. guid .. ", so none is exported: `ibtally health` shows where"
    out.unchecked { kind = "duplicate-guid", guid = guid, message = message }
  end
end

---Exports the nodes and their links, and counts the results.
---@param survey Survey changed in place
---@param sweep Sweep
local function export_nodes(survey, sweep)
  local timed_out, failures = ports_timed_out(sweep)
  out.reuse("nodes", survey.number .. " " .. survey.fabric:digest() .. failures, function()
    survey.results = { [SWITCH] = no_results(), [HCA] = no_results() }
    for _, group in ipairs(group_by_guid(survey.fabric:ports())) do
      local result = group.duplicate and "error" or export_ports(group.guid, group.ports, timed_out)
      local counts = survey.results[family_of(group.node)]
      counts[result] = counts[result] + 1
    end
  end)
end

---@param survey Survey
local function export_firmware_and_hardware(survey)
  local ports = survey.fabric:ports()
  local of_nodes = phymetrics.sweep_nodes(ports)
  for _, group in ipairs(group_by_guid(ports)) do
    if not group.duplicate then
      phymetrics.export_node(group.ports, of_nodes)
    end
  end
end

---@param seen Managers|nil
local function export_managers(seen)
  if not seen then
    return
  end
  for _, manager in ipairs(seen.all) do
    local labels = { guid = manager.guid, name = manager.label, state = manager.state, priority = manager.priority }
    out.metric("infiniband_subnet_manager_info", 1, labels, "A subnet manager, by its port's GUID.")
  end

  local masters = #managers.in_state(seen, "master")
  local may_be_unheard = seen.sa_answers or #managers.in_state(seen, "unknown") > 0
  if masters > 0 or not may_be_unheard then
    out.metric("infiniband_subnet_masters", masters, nil, "Subnet managers that answer as master. It should be 1.")
  end
  out.metric("infiniband_subnet_standbys", #managers.in_state(seen, "standby"), nil, "Subnet managers that stand by.")
end

-- Under `serve` the watcher reads the bit error counts anyway, unless the site has turned that off. It also says in how
-- many rounds each is read once.
local function wants_phy(args)
  if not state.round() then
    return args.phy, 1
  end
  local is_read, rules = pcall(require("ibtally.diagnose.rules").load) -- the watcher reports a mistake in them
  return args.phy or not args.no_phy and is_read and rules.phy, is_read and rules.phy_turns or 1
end

local function export_fabric(args)
  local with_phy, turns = wants_phy(args)
  local sets = { "errors", "traffic", "managers", unpack(with_phy and phymetrics.SETS or {}) }
  local sweep = pma.sweep("all", { sets = sets, follow = true, turns = turns })
  local found, cost = assert(sweep.fabric), assert(sweep.cost)
  local survey = survey_of(found)
  export_counters(survey, sweep)
  export_nodes(survey, sweep)

  local started, mads_before = clock.now(), fabric.stats()
  if with_phy then
    survey.shares = survey.shares or phymetrics.shares_of(survey.cabled)
    phymetrics.export_ports(survey.shares, sweep, args.modules_every)
  end
  if args.phy then
    export_firmware_and_hardware(survey)
    collect.need_phy(sweep)
  end
  local mads_after = fabric.stats()
  local discovered = cost.started + cost.discovery_seconds
  local swept = cost.finished + clock.now() - started
  local results = assert(survey.results)

  export_managers(managers.of { fabric = found, sweep = sweep })
  export_collector("ibnetdiscover", discovery_results(found), cost.discovery_seconds, discovered)
  export_collector("switch", results[SWITCH], swept - discovered, swept)
  export_collector("hca", results[HCA], swept - discovered, swept)

  sweep_gauge("discovery_duration_seconds", cost.discovery_seconds, "The time spent on finding the topology.")
  sweep_gauge("duration_seconds", swept - discovered, "The time spent on reading the counters.")
  sweep_gauge("timestamp_seconds", swept, "When the counters had been read.")
  sweep_gauge("ports", survey.count, "Ports that were asked.")
  sweep_gauge("failed_ports", sweep.failed, "Ports that could not be read.")
  sweep_gauge("mads", cost.mads + mads_after.sent - mads_before.sent, "MADs that this run sent.")
  sweep_gauge("mad_timeouts", cost.timeouts + mads_after.timeouts - mads_before.timeouts,
    "Attempts of this run that got no answer.")
  sweep_gauge("mad_failures", cost.failures + mads_after.failed - mads_before.failed,
    "Requests of this run that failed.")
end

-- Each driver has counters of its own, so their names are labels. A failed read is reported by itself.
local function export_stats(prefix, sample, labels)
  if not sample then
    return
  end
  for _, counter in ipairs(sample:names("ok")) do
    labels.counter = counter
    if (pma.describe(counter) or {}).unit == "objects" then
      out.metric(prefix .. "stat_objects", sample[counter], labels, "A level, under the name that its source gives it.")
    else
      out.metric(prefix .. "stat_total", sample[counter], labels, "A count, under the name that its source gives it.")
    end
  end
  export_saturated(prefix .. "stat_saturated", sample, labels)
  for _, state in ipairs { "failed", "impossible" } do
    for _, counter in ipairs(sample:names(state)) do
      local message = doubts.cause(counter, state) .. ", so it is not exported"
      out.unchecked { kind = state, device = labels.device, port = labels.port, counter = counter, message = message }
    end
  end
end

local function export_host_link(link)
  local labels = { device = link.device, port = link.number }
  local adapter = rdma.adapter(link) or {}
  local info = {
    device = link.device, port = link.number, link_layer = link.link_layer,
    firmware = adapter.firmware, board = adapter.board,
  }
  out.metric("ibtally_rdma_port_info", 1, info, "A port's link layer, and its adapter's firmware.")
  for _, gauge in ipairs {
    { "state_id", STATES[link.state], "1 Down, 2 Initialize, 3 Armed, 4 Active." },
    { "rate_bytes_per_second", link.gbps and link.gbps * BYTES_PER_GBIT, "The link's rate, as the kernel gives it." },
    { "pcie_lanes", adapter.pcie_width, "The width of the adapter's PCIe link." },
    { "best_pcie_lanes", adapter.slot_pcie_width, "The width that the adapter and its slot can do." },
    { "pcie_transfers_per_second", adapter.pcie_speed and adapter.pcie_speed * 1e9, "The speed of each PCIe lane." },
    { "best_pcie_transfers_per_second", adapter.slot_pcie_speed and adapter.slot_pcie_speed * 1e9,
      "The speed that the adapter and its slot can do." },
  } do
    if gauge[2] then
      out.metric("ibtally_rdma_port_" .. gauge[1], gauge[2], labels, gauge[3])
    end
  end

  local standard = rdma.port_counters(link)
  if standard then
    out.metrics(HOST_COUNTERS, standard, labels)
    export_saturated("ibtally_rdma_port_saturated", standard, labels)
  end
  local drivers_own = rdma.counters(link)
  export_stats("ibtally_rdma_port_", drivers_own, labels)
end

-- A network device has thousands of statistics for its queues, so only those with a known meaning are exported.
local function export_netdev(link, netdev)
  local sample, err = rdma.net_counters(link, netdev)
  if err and err.kind == "unsupported" then
    err:dismiss()
  end
  local labels = { device = link.device, port = link.number, netdev = netdev }
  for _, counter in ipairs(sample and sample:names("ok") or {}) do
    local info = pma.describe(counter)
    labels.counter = counter
    if info and info.unit == "percent" then
      out.metric("ibtally_rdma_net_stat_ratio", sample[counter] / 100, labels, "A share, by its name in ethtool.")
    elseif info then
      out.metric("ibtally_rdma_net_stat_total", sample[counter], labels, "A count, by its name in ethtool.")
    end
  end
end

local function export_queue_pairs(link)
  for _, set in ipairs(rdma.qp_counters(link) or {}) do
    local labels = { device = set.device, port = set.port, id = set.id, qp_type = set.qp_type, command = set.command }
    export_stats("ibtally_rdma_qp_", set.counters, labels)
  end
end

local function export_host(args)
  for _, link in ipairs(hostselect.links(rdma.devices() or {}, hostselect.selector({}, args.exclude))) do
    export_host_link(link)
    for _, netdev in ipairs(rdma.netdevs(link) or {}) do
      export_netdev(link, netdev)
    end
    export_queue_pairs(link)
  end
end

local function export_acm()
  local endpoints, err = acm.endpoints()
  if err and err.kind == "unavailable" then
    err:dismiss() -- most hosts run no ibacm
  end
  out.metric("ibtally_acm_up", flag(endpoints), nil, "1 if ibacm answers.")
  if not endpoints then
    return
  end

  for _, endpoint in ipairs(endpoints) do
    local sample = acm.counters(endpoint)
    local labels = { guid = endpoint.guid, port = endpoint.port, pkey = endpoint.pkey }
    export_stats("ibtally_acm_", sample, labels)
  end
end

---@param args table
local function export(args)
  if not args.host_only then
    export_fabric(args)
  end
  if args.host or args.host_only then
    export_host(args)
    export_acm()
  end
end

function main(args)
  if args.phy and args.host_only then
    out.reject("--phy needs MADs, which --host-only does not send: give only one")
  elseif args.phy and args.no_phy then
    out.reject("--phy and --no-phy contradict each other: give only one")
  end
  if not state.round() then
    return export(args)
  end
  -- It stays alive between the server's rounds, and so does what it has worked out.
  clock.rounds {
    every = 1,
    work = function()
      export(args)
    end,
  }
end
