-- The tables of the fabric: ports, cables, nodes and findings.
local cabling = require "ibtally.common.cabling"
local collect = require "ibtally.read.collect"
local reading = require "ibtally.read.reading"
local window = require "ibtally.tables.window"

local OF_CABLES = { "errors", "fec", "phy_errors" }
local OF_NODES = { "phy_node", "phy_uptime", "switch_identity", "chip_temperature" }

---@return string[]
local function sets_of_ports()
  local sets = {
    "errors", "traffic", "fec", "phy_errors", "phy_module", "phy_link", "phy_retries", "phy_histogram", "phy_node",
    "phy_uptime",
  }
  for _, attribute in ipairs(pma.attributes()) do
    table.insert(sets, attribute)
  end
  return sets
end

---@param query Query
---@return string[] sets of all the fabric's tables that the query names
---@return boolean needs_window
local function wanted_of_fabric(query)
  local sets, is_listed, needs_window = {}, {}, false
  for _, name in ipairs { "ports", "cables", "nodes" } do
    local wanted = query.wanted[name] or { sets = {} }
    needs_window = needs_window or wanted.window
    for _, set in ipairs(wanted.sets) do
      sets[#sets + 1] = not is_listed[set] and set or nil
      is_listed[set] = true
    end
  end
  return sets, needs_window
end

---Reads the fabric once for all the tables of a query: its cabling alone, one reading, or two.
---@param query Query
---@return Taken
local function read(query)
  if query.taken then
    return query.taken
  end
  local args = window.args(query)
  local sets, needs_window = wanted_of_fabric(query)
  local request = { sets = sets, scope = args.hosts and { hosts = args.hosts } }
  if needs_window then
    query.taken = require("ibtally.readings").of(args, request)
  else
    query.taken = reading.alone(#sets > 0 and collect.now(request) or collect.cabling(request.scope))
  end
  return query.taken
end

---@param port Port
---@return string|nil
local function cable_of(port)
  return port.peer and port.link.label .. " <-> " .. port.link.peer.label
end

---@param port Port
---@return string|nil
local function rate_of(port)
  return port.width and cabling.rate(port)
end

local KEY = { name = "key", from = cabling.key, type = "TEXT", summary = "NODE_GUID/NUMBER, as the memory has it" }
local RATE = { name = "rate", from = rate_of, type = "TEXT", summary = "its width and speed, such as 4X NDR" }
local CABLE = { name = "cable", from = cable_of, type = "TEXT", summary = "both ends' labels, always in one order" }

sql.define("ports", {
  summary = "a port of a switch or an adapter, with or without a link",
  of = "Port",
  columns = {
    { name = "label" },
    { name = "node", from = "node.label" },
    { name = "role" },
    RATE,
    { name = "peer", from = "peer.label", summary = "the label of the far end" },
    { name = "state" },
    { name = "host", from = "node.host" },
    { name = "peer_node", from = "peer.node.label", summary = "the node at the far end" },
    { name = "peer_host", from = "peer.node.host", summary = "the host at the far end" },
    { name = "node_type", from = "node.type" },
    { name = "node_guid", from = "node.guid" },
    { name = "tier", from = "node.tier" },
    CABLE,
    KEY,
  },
  sets = sets_of_ports(),
  load = function(query)
    local taken, ports = read(query), {}
    for _, port in ipairs(taken.after.ports) do
      ports[#ports + 1] = port.number > 0 and port or nil
    end
    return { items = ports, totals = taken.after.sweep, delta = taken.delta }
  end,
})

sql.define("cables", {
  summary = "a cable that has a link; a counter is the higher of its two ends'",
  of = "Port",
  columns = {
    CABLE,
    { name = "label", summary = "of one end: a switch's, if it has one" },
    { name = "peer", from = "peer.label", summary = "the label of the other" },
    RATE,
    { name = "state" },
    { name = "node", from = "node.label" },
    { name = "peer_node", from = "peer.node.label", summary = "the node at the other end" },
    { name = "host", from = "peer.node.host", summary = "the host that it leads to, if it does" },
    KEY,
  },
  sets = OF_CABLES,
  both_ends = true,
  load = function(query)
    local taken = read(query)
    return { items = cabling.links(taken.after.ports), totals = taken.after.sweep, delta = taken.delta }
  end,
})

---Gives what a sweep has of a node: the sample of one of its ports, and its own rows.
---@param sweep Sweep
---@param port Port
---@param sets string[]
---@return Sample[]
local function samples_of_node(sweep, port, sets)
  local samples = { sweep:get(port) }
  for _, set in ipairs(sets) do
    samples[#samples + 1] = not set:match("^phy_") and sweep:get(port.node, set) or nil
  end
  samples[1] = samples[1] or port.node.type ~= "switch" and port.info or nil -- an adapter has no such rows
  return samples
end

sql.define("nodes", {
  summary = "a switch, an adapter or a router",
  of = "Node",
  columns = {
    { name = "label" },
    { name = "type" },
    {
      name = "model",
      type = "TEXT",
      summary = "its chip, such as ConnectX-7",
      from = function(node)
        return require("ibtally.measure.inventory").model(node)
      end,
    },
  },
  sets = OF_NODES,
  load = function(query)
    local now, nodes, totals, is_listed = read(query).after, {}, {}, {}
    for _, port in ipairs(now.ports) do
      if not is_listed[port.node] then
        is_listed[port.node] = true
        table.insert(nodes, port.node)
        totals[#nodes] = now.sweep and samples_of_node(now.sweep, port, query.wanted.nodes.sets)
      end
    end
    return { items = nodes, totals = totals }
  end,
})

---@return table[]
local function columns_of_findings()
  local columns = { { name = "severity" }, { name = "kind" }, { name = "place" } }
  for _, name in ipairs(require("ibtally.diagnose.findings").record_fields()) do
    table.insert(columns, { name = name })
  end
  table.insert(columns, { name = "acknowledged" })
  return columns
end

sql.define("findings", {
  summary = "a finding of `health`, which is run for it",
  columns = columns_of_findings,
  load = function(query)
    local diagnosis, args, records = require "ibtally.diagnosis", window.args(query), {}
    local options = diagnosis.options(args)
    options.leaves_memory = true
    for i, finding in ipairs((diagnosis.with_memory(args, options))) do
      records[i] = require("ibtally.diagnose.findings").record(finding)
      records[i].place, records[i].acknowledged = finding.subject.place, finding.ack ~= nil
    end
    return { items = records }
  end,
})
