-- Finds the odd ones out in a fabric that has no saved topology, by comparing each leaf and host with its like.
-- Fewer than this are no pattern.
local LEAST_ALIKE = 3
local LEAST_ON_RAIL = 4
local RAIL_SHARE = 0.75

---@class Leaf
---@field node Node
---@field uplinks integer
---@field adapters Port[]

---@class Host
---@field name string
---@field node Node one of its adapters
---@field devices table<string, boolean>
---@field count integer

---Gives the value that more than a share of some have.
---@generic T
---@param values T[]
---@param share number
---@return T|nil
---@return integer count
local function usual(values, share)
  local counts, best = {}, nil
  for _, value in ipairs(values) do
    counts[value] = (counts[value] or 0) + 1
    best = counts[value] > (counts[best] or 0) and value or best
  end
  local count = counts[best] or 0
  return count > #values * share and best or nil, count
end

---@param groups table<string, table[]> changed in place; its list part keeps the groups in order
---@param key string
---@param item table
local function add_to_group(groups, key, item)
  if not groups[key] then
    groups[key] = {}
    table.insert(groups, groups[key])
  end
  table.insert(groups[key], item)
end

---@param node Node
---@return string
local function device_of(node)
  return node.name:match("^%s*%S+%s+(.-)%s*$") or ""
end

---@param found Fabric
---@return Leaf[]
local function leaves_of(found)
  local leaves = {}
  for _, node in ipairs(found:nodes { type = "switch", all_shards = true }) do
    local leaf = { node = node, uplinks = 0, adapters = {} }
    for _, port in ipairs(node.tier == 1 and node:ports() or {}) do
      if port.role == "up" or port.role == "across" then
        leaf.uplinks = leaf.uplinks + 1
      elseif port.role == "host" then
        table.insert(leaf.adapters, port.peer)
      end
    end
    leaves[#leaves + 1] = node.tier == 1 and leaf or nil
  end
  return leaves
end

---@param odd CablingChange[] changed in place
---@param leaves Leaf[]
local function add_fewer_uplinks(odd, leaves)
  local models = {}
  for _, leaf in ipairs(leaves) do
    add_to_group(models, leaf.node.device_id .. " " .. leaf.node.port_count, leaf)
  end
  for _, alike in ipairs(models) do
    local counts = {}
    for i, leaf in ipairs(alike) do
      counts[i] = leaf.uplinks
    end
    local uplinks, having = usual(counts, 0.5)
    for _, leaf in ipairs(uplinks and #alike >= LEAST_ALIKE and alike or {}) do
      if leaf.uplinks < uplinks then
        local message = ("%s has %d uplinks, and %d leaves like it have %d"):format(
          leaf.node.label, leaf.uplinks, having, uplinks)
        table.insert(odd, { kind = "fewer-uplinks", node = leaf.node, message = message })
      end
    end
  end
end

---Groups the hosts by their names without the digits.
---@param leaves Leaf[]
---@return Host[][]
local function families_of(leaves)
  local families, hosts = {}, {}
  for _, leaf in ipairs(leaves) do
    for _, port in ipairs(leaf.adapters) do
      local node = port.node
      local name = node.host
      if name and not hosts[name] then
        hosts[name] = { name = name, node = node, devices = {}, count = 0 }
        add_to_group(families, (name:gsub("%d+", "#")), hosts[name])
      end
      local host, device = hosts[name], device_of(node)
      if host and not host.devices[device] then
        host.devices[device] = true
        host.count = host.count + 1
      end
    end
  end
  return families
end

---@param odd CablingChange[] changed in place
---@param family Host[]
local function add_missing_rails(odd, family)
  local having, rails = {}, {}
  for _, host in ipairs(family) do
    for device in pairs(host.devices) do
      having[device] = (having[device] or 0) + 1
      rails[#rails + 1] = having[device] == math.floor(#family / 2) + 1 and device or nil
    end
  end
  table.sort(rails)

  for _, host in ipairs(#family >= LEAST_ALIKE and family or {}) do
    -- A host with enough adapters under other names lacks nothing.
    for _, rail in ipairs(host.count < #rails and rails or {}) do
      if not host.devices[rail] then
        local message = ("%s lacks %s, which %d hosts like it have"):format(host.name, rail, having[rail])
        table.insert(odd, { kind = "missing-rail", node = host.node, part = rail, message = message })
      end
    end
  end
end

---@param odd CablingChange[] changed in place
---@param leaves Leaf[]
---@param hosts table<string, Host>
local function add_wrong_rails(odd, leaves, hosts)
  local rail_of, is_rail = {}, {}
  for _, leaf in ipairs(leaves) do
    local devices = {}
    for i, port in ipairs(leaf.adapters) do
      devices[i] = device_of(port.node)
    end
    local rail = #devices >= LEAST_ON_RAIL and usual(devices, RAIL_SHARE - 0.01)
    if rail then
      rail_of[leaf] = rail
      is_rail[rail] = true
    end
  end

  for _, leaf in ipairs(leaves) do
    for _, port in ipairs(rail_of[leaf] and leaf.adapters or {}) do
      local device, host = device_of(port.node), hosts[port.node.host]
      if device ~= rail_of[leaf] and is_rail[device] and host and host.count > 1 then
        local message = ("%s is on %s, which is the rail of %s"):format(port.node.label, leaf.node.label, rail_of[leaf])
        table.insert(odd, { kind = "wrong-rail", port = port, message = message })
      end
    end
  end
end

---Keeps those that concern a node or a host of some ports.
---@param odd CablingChange[]
---@param ports Port[]
---@return CablingChange[]
local function concerning(odd, ports)
  local touched, kept = {}, {}
  for _, port in ipairs(#odd > 0 and ports or {}) do
    touched[port.node.host or port.node] = true
  end
  for _, one in ipairs(odd) do
    local node = one.node or one.port.node
    kept[#kept + 1] = touched[node.host or node] and one
  end
  return kept
end

---Lists the odd ones out among a reading's ports. The kinds are fewer-uplinks, missing-rail and wrong-rail.
---@param reading Reading
---@return CablingChange[]
local function odd_ones(reading)
  local odd, hosts = {}, {}
  local leaves = leaves_of(reading.fabric)
  add_fewer_uplinks(odd, leaves)
  for _, family in ipairs(families_of(leaves)) do
    add_missing_rails(odd, family)
    for _, host in ipairs(family) do
      hosts[host.name] = host
    end
  end
  add_wrong_rails(odd, leaves, hosts)
  return concerning(odd, reading.ports)
end

---@param case Case
local function run(case)
  for _, odd in ipairs(odd_ones(case.after)) do
    case:add(odd.kind, { port = odd.port, node = odd.node, part = odd.part, message = odd.message })
  end
end

---@type Check
return {
  kinds = {
    ["fewer-uplinks"] = { severity = "minor", rank = 191, advice = "Look for an uplink that is down, or not cabled." },
    ["missing-rail"] = { severity = "minor", rank = 192, advice = "Check that adapter, and its cable." },
    ["wrong-rail"] = { severity = "minor", rank = 193, advice = "Move the cable to a leaf of its own rail." },
  },
  run = run,
}
