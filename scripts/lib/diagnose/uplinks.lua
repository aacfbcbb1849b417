-- Counts a switch's uplinks: those that it has, and those that it would have if none were down.
local causes = require "ibtally.checks.down.causes"

local uplinks = {}

-- The usual number of uplinks is that of this quantile, so that neither a few large switches nor many losses move it.
local USUAL_AT = 0.75

---@class UplinkCount
---@field present integer
---@field planned integer with those that are down
---@field left integer once the chosen links are out of service

---@class Uplinks
---@field reading Reading
---@field counts table<string, table<Node, UplinkCount>> by role: links across a tier are counted by themselves
---@field usual table<string, integer> by model, tier and role
---@field lost? table<Node, integer>
local Uplinks = {}
Uplinks.__index = Uplinks

---@param reading Reading
---@return Uplinks
function uplinks.of(reading)
  return setmetatable({ reading = reading, counts = { up = {}, across = {} }, usual = {} }, Uplinks)
end

---@param node Node
---@param role string|nil nil counts the ports that have no cable
---@return integer
local function count_ports(node, role)
  local count = 0
  for _, port in ipairs(node:ports()) do
    if port.role == role and port.number > 0 then
      count = count + 1
    end
  end
  return count
end

---@param node Node
---@return string
local function model_of(node)
  return ("%d %d %d"):format(node.tier, node.device_id, node.port_count)
end

---Gives how many ports with a role the switches like one have.
---@param self Uplinks
---@param node Node
---@param role string
---@return integer
local function usual_for(self, node, role)
  local model = model_of(node)
  local key = model .. " " .. role
  if not self.usual[key] then
    local counts = {}
    for _, other in ipairs(self.reading.fabric:nodes { type = "switch", all_shards = true }) do
      counts[#counts + 1] = model_of(other) == model and count_ports(other, role) or nil
    end
    table.sort(counts)
    self.usual[key] = counts[math.floor(#counts * USUAL_AT) + 1]
  end
  return self.usual[key]
end

---Counts each leaf's down ports that have carried traffic, and probably led up. When a spine dies, all leaves lose the
---same uplinks, so no other leaf shows the loss.
---@param reading Reading
---@return table<Node, integer>
local function lost_by_leaves(reading)
  local used = {}
  for _, port in ipairs(reading.sweep and reading.ports or {}) do
    if not port.peer and port.number > 0 and port.node.tier == 1 and causes.has_carried_traffic(reading, port) then
      table.insert(used, port)
    end
  end
  local lost = {}
  for _, port in ipairs((causes.split(used, reading.fabric))) do
    lost[port.node] = (lost[port.node] or 0) + 1
  end
  return lost
end

---Gives the count that an uplink belongs to.
---@param port Port one whose role is up or across
---@return UplinkCount
function Uplinks:at(port)
  local node, role = port.node, assert(port.role)
  local counts = self.counts[role]
  if not counts[node] then
    self.lost = self.lost or lost_by_leaves(self.reading)
    local present = count_ports(node, role)
    local by_its_like = math.min(usual_for(self, node, role), present + count_ports(node, nil))
    local lost = role == "up" and self.lost[node] or 0
    counts[node] = { present = present, left = present, planned = math.max(present + lost, by_its_like) }
  end
  return counts[node]
end

---Notes that a link will be out of service.
---@param link Port
function Uplinks:remove(link)
  for _, port in ipairs { link, link.peer } do
    if port.role ~= "down" then
      local count = self:at(port)
      count.left = count.left - 1
    end
  end
end

return uplinks
