-- Finds the odd ones out in a fabric that has no saved topology, by comparing each leaf and host with its like.
local alike = require "ibtally.checks.symmetry.alike"
local rails = require "ibtally.checks.symmetry.rails"

---@class Leaf
---@field node Node
---@field uplinks integer
---@field adapters Port[]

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
    alike.add(models, leaf.node.device_id .. " " .. leaf.node.port_count, leaf)
  end
  for _, model in ipairs(models) do
    local counts = {}
    for i, leaf in ipairs(model) do
      counts[i] = leaf.uplinks
    end
    local uplinks, having = alike.usual(counts, 0.5)
    for _, leaf in ipairs(uplinks and #model >= alike.LEAST and model or {}) do
      if leaf.uplinks < uplinks then
        local message = ("%s has %d uplinks, and %d leaves like it have %d"):format(
          leaf.node.label, leaf.uplinks, having, uplinks)
        table.insert(odd, { kind = "fewer-uplinks", node = leaf.node, message = message })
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

-- Those of the topology that was looked at last.
---@type { fabric: Fabric, odd: CablingChange[] }|nil
local known

---Lists the odd ones out in a topology. The kinds are fewer-uplinks, missing-rail and wrong-rail.
---@param found Fabric
---@return CablingChange[]
local function odd_ones(found)
  if not known or known.fabric ~= found then
    local odd, leaves = {}, leaves_of(found)
    add_fewer_uplinks(odd, leaves)
    rails.add_odd(odd, leaves)
    known = { fabric = found, odd = odd }
  end
  return known.odd
end

---@param first Reading
local function prepare(first)
  odd_ones(first.fabric)
end

---@param case Case
local function run(case)
  for _, odd in ipairs(concerning(odd_ones(case.after.fabric), case.after.ports)) do
    case:add(odd.kind, { port = odd.port, node = odd.node, message = odd.message })
  end
end

---@type Check
return {
  kinds = {
    ["fewer-uplinks"] = { severity = "minor", rank = 191, advice = "Look for an uplink that is down, or not cabled." },
    ["missing-rail"] = { severity = "minor", rank = 192, advice = "Check its adapters, and their cables." },
    ["wrong-rail"] = { severity = "minor", rank = 193, advice = "Move the cable to a leaf of its own rail." },
  },
  prepare = prepare,
  run = run,
}
