-- Sorts down ports by what was probably at their other ends, from the shape of the rest of the fabric.
local cabling = require "ibtally.common.cabling"

local causes = {}

-- A switch has gone if this share of the switches that it would have been cabled to have lost a link.
local MOST = 0.75

local LEAF = 1
local PACKETS = { "PortXmitPkts", "PortRcvPkts" }

---Some down ports that point at one cause.
---@class Cause
---@field far_end "switch"|"link"|"host"|"adapter" a whole switch, one link to a switch, a whole host, or one adapter
---@field ports Port[]

---What the live cables show.
---@class Shape
---@field votes table<string, integer> for each model and port number: the leaves where it leads up, less the others
---@field switches Node[]

---@param reading Reading one with a sweep
---@param port Port
---@return boolean
function causes.has_carried_traffic(reading, port)
  local sample = assert(reading.sweep):get(port)
  for _, counter in ipairs(sample and PACKETS or {}) do
    ---@cast sample Sample
    if sample:state(counter) ~= "unasked" and sample:at_least(counter) > 0 then
      return true
    end
  end
  return false
end

---@param port Port
---@return string
local function position_of(port)
  return ("%d %d %d"):format(port.node.device_id, port.node.port_count, port.number)
end

---@param port Port|nil
---@return integer vote 1 if it leads to a switch, -1 if to an adapter, and 0 if it has no cable
local function vote_of(port)
  if not port or not port.peer then
    return 0
  end
  return port.peer.node.type == "switch" and 1 or -1
end

---@param found Fabric
---@return Shape
local function shape_of(found)
  local shape = { votes = {}, switches = found:nodes { type = "switch", all_shards = true } }
  for _, node in ipairs(shape.switches) do
    for _, port in ipairs(node.tier == LEAF and node:ports() or {}) do
      local position = position_of(port)
      shape.votes[position] = (shape.votes[position] or 0) + vote_of(port)
    end
  end
  return shape
end

---Gives the nearest port in one direction that has a cable.
---@param port Port
---@param step 1|-1
---@return Port|nil
local function next_cabled(port, step)
  for number = port.number + step, step > 0 and port.node.port_count or 1, step do
    local other = port.node:port(number)
    if other and other.peer then
      return other
    end
  end
  return nil
end

---Counts the cables from a port's switch to the switch that it leads to.
---@param uplink Port
---@return integer
local function bundle_of(uplink)
  local count = 0
  for _, port in ipairs(uplink.node:ports()) do
    count = count + (port.peer and port.peer.node == uplink.peer.node and 1 or 0)
  end
  return count
end

---The same port of the other leaves tells best. Where all of those are down too, the nearest cabled ports tell.
---@param shape Shape
---@param port Port
---@return boolean
local function led_to_switch(shape, port)
  local votes = shape.votes[position_of(port)] or 0
  if port.node.tier ~= LEAF or votes ~= 0 then
    return port.node.tier ~= LEAF or votes > 0
  end

  local below, above = next_cabled(port, -1), next_cabled(port, 1)
  votes = vote_of(below) + vote_of(above)
  if votes ~= 0 or not below or not above then
    return votes > 0
  end
  -- It lies between the hosts and the uplinks. A spine would have taken a whole bundle of those.
  local gap = above.number - below.number - 1
  return gap >= bundle_of(vote_of(below) > 0 and below or above)
end

---Names a switch's place by the switches that it is still cabled to, which its siblings share.
---@param node Node
---@return string
local function family_of(node)
  local least = "none"
  for _, port in ipairs(node:ports()) do
    if vote_of(port) > 0 and port.peer.node.guid < least then
      least = port.peer.node.guid
    end
  end
  return least
end

---@param list Cause[] changed in place
---@param shape Shape
---@param ports Port[] that led to switches
local function add_switches(list, shape, ports)
  local family, members, has_lost, losers = {}, {}, {}, {}
  for _, node in ipairs(shape.switches) do
    family[node] = family_of(node)
    members[family[node]] = (members[family[node]] or 0) + 1
  end
  for _, port in ipairs(ports) do
    local name = family[port.node]
    losers[name] = (losers[name] or 0) + (has_lost[port.node] and 0 or 1)
    has_lost[port.node] = true
  end

  local gone = { far_end = "switch", ports = {} }
  for _, port in ipairs(ports) do
    local name = family[port.node]
    if losers[name] > 1 and losers[name] >= MOST * members[name] then
      table.insert(gone.ports, port)
    else
      table.insert(list, { far_end = "link", ports = { port } })
    end
  end
  if #gone.ports > 0 then
    table.insert(list, gone)
  end
end

---Gives the leaves of a host that has an adapter on a switch, if it has the same port on each of several.
---@param node Node
---@param found Fabric
---@return Node[]|nil
local function rails_at(node, found)
  for _, port in ipairs(node:ports()) do
    local is_named = vote_of(port) < 0 and not cabling.is_nameless(port.peer.node)
    local host = is_named and port.peer.node.host
    local leaves = {}
    for _, adapter in ipairs(host and found:ports { hosts = { host }, type = "ca", linked = true } or {}) do
      leaves[#leaves + 1] = adapter.peer.number == port.number and adapter.peer.node or nil
    end
    if #leaves > 1 then
      return leaves
    end
  end
  return nil
end

---@param list Cause[] changed in place
---@param ports Port[] that led to adapters
---@param found Fabric
local function add_hosts(list, ports, found)
  local is_left, rails = {}, {}
  for _, port in ipairs(ports) do
    is_left[port] = true
    rails[port.node] = rails[port.node] or rails_at(port.node, found) or {}
  end

  for _, port in ipairs(ports) do
    local together = {}
    for _, leaf in ipairs(is_left[port] and rails[port.node] or {}) do
      local same = port.number <= leaf.port_count and leaf:port(port.number)
      together[#together + 1] = is_left[same] and same or nil
    end
    if #together > 1 and #together == #rails[port.node] then
      for _, one in ipairs(together) do
        is_left[one] = nil
      end
      table.insert(list, { far_end = "host", ports = together })
    elseif is_left[port] then
      table.insert(list, { far_end = "adapter", ports = { port } })
    end
  end
end

---@param ports Port[] down ports of switches
---@param found Fabric
---@return Port[] to_switches
---@return Port[] to_adapters
---@return Shape|nil
function causes.split(ports, found)
  local to_switches, to_adapters = {}, {}
  local shape = #ports > 0 and shape_of(found) or nil
  for _, port in ipairs(ports) do
    table.insert(led_to_switch(assert(shape), port) and to_switches or to_adapters, port)
  end
  return to_switches, to_adapters, shape
end

---@param ports Port[] down ports of switches
---@param found Fabric
---@return Cause[]
function causes.of(ports, found)
  local list = {}
  local to_switches, to_adapters, shape = causes.split(ports, found)
  if shape then
    add_switches(list, shape, to_switches)
    add_hosts(list, to_adapters, found)
  end
  return list
end

return causes
