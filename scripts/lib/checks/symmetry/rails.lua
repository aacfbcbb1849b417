-- Finds the hosts that lack a rail, or have a cable on the wrong one, by the leaves that their cables lead to.
-- One host's device names prove nothing: Linux numbers its adapters as it finds them, so one more or less shifts them.
local alike = require "ibtally.checks.symmetry.alike"
local cabling = require "ibtally.common.cabling"
local units = require "ibtally.common.units"

local rails = {}

local LEAST_ON_RAIL = 4
local RAIL_SHARE = 0.75

---@class HostCable
---@field port Port the adapter's
---@field slot string its PCI address, or else its device name
---@field leaf Leaf
---@field rail? string the slot of most adapters on that leaf

---@class Host
---@field name string
---@field cables HostCable[]
---@field adapters integer
---@field has table<Leaf|Node|string, boolean> its leaves, adapters and slots

---@param port Port
---@return string
local function slot_of(port)
  return port.pci_address or port.node.name:match("^%s*%S+%s+(.-)%s*$") or ""
end

---Tells whether a slot is a place on the bus, as in 1a:00.0 or ibp26s0, and so stays when another adapter goes.
---@param slot string
---@return boolean
local function is_fixed(slot)
  return (slot:match("^%x+:%x+%.%x+$") or slot:match("^ib.*p%d+s%d")) ~= nil
end

---@param leaf Leaf
---@return HostCable[]
local function cables_of(leaf)
  local cables, slots = {}, {}
  for _, port in ipairs(leaf.adapters) do
    if not cabling.is_nameless(port.node) then
      table.insert(slots, slot_of(port))
      table.insert(cables, { port = port, slot = slots[#slots], leaf = leaf })
    end
  end
  local rail = #slots >= LEAST_ON_RAIL and alike.usual(slots, RAIL_SHARE - 0.01) or nil
  for _, cable in ipairs(cables) do
    cable.rail = rail
  end
  return cables
end

---Groups the hosts by their names without the digits.
---@param leaves Leaf[]
---@return Host[][]
local function families_of(leaves)
  local families, hosts = {}, {}
  for _, leaf in ipairs(leaves) do
    for _, cable in ipairs(cables_of(leaf)) do
      local node = cable.port.node
      local name = assert(node.host)
      if not hosts[name] then
        hosts[name] = { name = name, cables = {}, adapters = 0, has = {} }
        alike.add(families, (name:gsub("%d+", "#")), hosts[name])
      end
      local host = hosts[name]
      host.adapters = host.adapters + (host.has[node] and 0 or 1)
      host.has[node], host.has[leaf], host.has[cable.slot] = true, true, true
      table.insert(host.cables, cable)
    end
  end
  return families
end

---Lists the hosts that have more adapters than one, and are on the leaves where most of its cables go.
---@param host Host
---@param on_leaf table<Leaf, Host[]> the hosts of its family
---@return Host[]
local function neighbours_of(host, on_leaf)
  local shared, neighbours = {}, {}
  local most = math.floor(#host.cables / 2) + 1
  for _, cable in ipairs(host.cables) do
    for _, other in ipairs(on_leaf[cable.leaf]) do
      shared[other] = (shared[other] or 0) + 1
      neighbours[#neighbours + 1] = shared[other] == most and other.adapters > host.adapters and other or nil
    end
  end
  return neighbours
end

---Groups some hosts by their leaves, or by their slots.
---@param hosts Host[]
---@param field "leaf"|"slot"
---@return table<any, Host[]> having
---@return any[] common those that most of the hosts have
local function index_by(hosts, field)
  local having, common = {}, {}
  local most = math.floor(#hosts / 2) + 1
  for _, host in ipairs(hosts) do
    for _, cable in ipairs(host.cables) do
      local list = having[cable[field]] or {}
      having[cable[field]] = list
      if list[#list] ~= host then
        table.insert(list, host)
        common[#common + 1] = #list == most and cable[field] or nil
      end
    end
  end
  return having, common
end

---Says where a host lacks an adapter, as far as that can be told.
---@param host Host
---@param missing integer how many it lacks
---@param on_leaf table<Leaf, Host[]> the hosts of its family
---@param usual_slots string[] of its family
---@return string|nil
local function word_gap(host, missing, on_leaf, usual_slots)
  local _, usual_leaves = index_by(neighbours_of(host, on_leaf), "leaf")
  local labels, slots = {}, {}
  for _, leaf in ipairs(usual_leaves) do
    labels[#labels + 1] = not host.has[leaf] and leaf.node.label or nil
  end
  if #labels > 0 then
    return "has no adapter on " .. units.some(labels)
  end
  for _, slot in ipairs(usual_slots) do
    slots[#slots + 1] = is_fixed(slot) and not host.has[slot] and slot or nil
  end
  return #slots == missing and "lacks " .. units.some(slots) or nil
end

---@param odd CablingChange[] changed in place
---@param family Host[]
local function add_missing_rails(odd, family)
  local counts = {}
  for i, host in ipairs(family) do
    counts[i] = host.adapters
  end
  table.sort(counts)
  local usual = counts[math.ceil(#counts / 2)] -- more than half have at least this many
  local having = 0
  for _, count in ipairs(counts) do
    having = having + (count >= usual and 1 or 0)
  end

  local on_leaf = index_by(family, "leaf")
  local _, usual_slots = index_by(family, "slot")
  for _, host in ipairs(family) do
    if host.adapters < usual then
      local gap = word_gap(host, usual - host.adapters, on_leaf, usual_slots)
      local message = ("%s %s %s, and %d hosts like it have %d"):format(
        host.name, gap and gap .. ": it has" or "has", units.count(host.adapters, "adapter"), having, usual)
      table.insert(odd, { kind = "missing-rail", node = host.cables[1].port.node, message = message })
    end
  end
end

---@param host Host
---@return table groups its cables by their rails, as from `alike.add`
local function by_rail(host)
  local groups = {}
  for _, cable in ipairs(host.cables) do
    if cable.rail then
      alike.add(groups, cable.rail, cable)
    end
  end
  return groups
end

---Lists the cables of a host that have changed places with each other. Only their slots show that, so those must
---be exactly the slots of its rails, which shifted names are not.
---@param host Host
---@return HostCable[]
local function crossed(host)
  local balance, strays = {}, {}
  for _, cable in ipairs(host.cables) do
    if cable.rail and cable.rail ~= cable.slot then
      balance[cable.rail] = (balance[cable.rail] or 0) + 1
      balance[cable.slot] = (balance[cable.slot] or 0) - 1
      table.insert(strays, cable)
    end
  end
  for _, difference in pairs(balance) do
    if difference ~= 0 then
      return {}
    end
  end
  return strays
end

---Chooses which of a host's cables on one rail does not belong there.
---@param cables HostCable[]
---@return HostCable
local function stray_of(cables)
  for _, cable in ipairs(cables) do
    if cable.slot ~= cable.rail then
      return cable
    end
  end
  return cables[#cables]
end

---@param odd CablingChange[] changed in place
---@param cable HostCable
---@param reason string
local function add_wrong_rail(odd, cable, reason)
  local message = ("%s is on %s, %s"):format(cable.port.node.label, cable.leaf.node.label, reason)
  table.insert(odd, { kind = "wrong-rail", port = cable.port, message = message })
end

---@param odd CablingChange[] changed in place
---@param family Host[]
local function add_wrong_rails(odd, family)
  local groups_of, on_rail, sizes = {}, {}, {}
  for i, host in ipairs(family) do
    groups_of[host], sizes[i] = by_rail(host), #host.cables
    for _, cables in ipairs(groups_of[host]) do
      alike.add(on_rail, cables[1].rail, #cables)
    end
  end
  local usual_size = alike.usual(sizes, 0.5) or 0

  for _, host in ipairs(family) do
    -- A host with a cable more than its like must put that on some rail.
    for _, cables in ipairs(#host.cables <= usual_size and groups_of[host] or {}) do
      local usual = #cables > 1 and alike.usual(on_rail[cables[1].rail], 0.5)
      if usual and #cables > usual then
        local reason = ("so %s has %d cables on that rail, and hosts like it have %d"):format(host.name, #cables, usual)
        add_wrong_rail(odd, stray_of(cables), reason)
      end
    end
    for _, cable in ipairs(crossed(host)) do
      add_wrong_rail(odd, cable, "which is the rail of " .. cable.rail)
    end
  end
end

---Adds each missing-rail and wrong-rail.
---@param odd CablingChange[] changed in place
---@param leaves Leaf[]
function rails.add_odd(odd, leaves)
  for _, family in ipairs(families_of(leaves)) do
    if #family >= alike.LEAST then
      add_missing_rails(odd, family)
      add_wrong_rails(odd, family)
    end
  end
end

return rails
