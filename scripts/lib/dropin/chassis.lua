-- Groups nodes into chassis, as `ibnetdiscover -g` does.
local chassis = {}

---@class Chassis
---@field number integer
---@field guid string the system GUID that its nodes share
---@field nodes Node[] nearest first

---Where a chip sits in a director switch.
---@class ChassisSlot
---@field model string
---@field role "Spine"|"Line"
---@field number integer
---@field chip integer

local NO_GUID = "0x0000000000000000"

-- ibnetdiscover knows the slots of this chip's director switches alone.
local INFINISCALE_IV = 0xbd36
local ROLES = { S = "Spine", L = "Line" }
local LAST_EXTERNAL_PORT = 18

---Lists the chassis: each is several nodes with one system GUID.
---@param found Fabric
---@return Chassis[] list farthest first
---@return table<Node, Chassis> of_node
function chassis.group(found)
  local nodes = found:nodes()
  local members = {}
  for _, node in ipairs(nodes) do
    local guid = node.system_guid
    members[guid] = members[guid] or {}
    table.insert(members[guid], node)
  end

  local list, of_node = {}, {}
  for i = #nodes, 1, -1 do
    local guid = nodes[i].system_guid
    if guid ~= NO_GUID and #members[guid] > 1 and not of_node[nodes[i]] then
      local one = { number = #list + 1, guid = guid, nodes = members[guid] }
      table.insert(list, one)
      for _, node in ipairs(one.nodes) do
        of_node[node] = one
      end
    end
  end
  return list, of_node
end

---Reads a chip's slot from a description such as "MF0;core1:IS5100/L03/U1".
---@param node Node
---@return ChassisSlot|nil
function chassis.slot(node)
  if node.type ~= "switch" or node.device_id ~= INFINISCALE_IV then
    return nil
  end
  local model, letter, number, chip = node.description:match("^MF0;[^:]*:([%w_-]+)/([SL])(%d+)[^/]*/U(%d+)")
  if not model then
    return nil
  end
  return { model = model, role = ROLES[letter], number = tonumber(number), chip = tonumber(chip) }
end

---@class ChassisPart
---@field title string
---@field nodes Node[]

---@param a Node
---@param b Node
---@return boolean
local function is_in_earlier_slot(a, b)
  local first, second = assert(chassis.slot(a)), assert(chassis.slot(b))
  if first.number ~= second.number then
    return first.number < second.number
  end
  return first.chip < second.chip
end

---Sorts a chassis's nodes under the four headings that ibnetdiscover prints.
---@param one Chassis
---@return ChassisPart[]
function chassis.parts(one)
  local nodes_of = { Spine = {}, Line = {}, switch = {}, ca = {}, router = {} }
  for _, node in ipairs(one.nodes) do
    local slot = chassis.slot(node)
    table.insert(nodes_of[slot and slot.role or node.type], node)
  end
  table.sort(nodes_of.Spine, is_in_earlier_slot)
  table.sort(nodes_of.Line, is_in_earlier_slot)
  for _, router in ipairs(nodes_of.router) do
    table.insert(nodes_of.ca, router) -- ibnetdiscover leaves these out, and their cables would lead nowhere
  end
  return {
    { title = "Spine Nodes", nodes = nodes_of.Spine },
    { title = "Line Nodes", nodes = nodes_of.Line },
    { title = "Chassis Switches", nodes = nodes_of.switch },
    { title = "Chassis CAs", nodes = nodes_of.ca },
  }
end

---Gives the number on the front panel of a port of a director switch's line card.
---@param port Port
---@return integer|nil
function chassis.external_port(port)
  local slot = chassis.slot(port.node)
  if slot and slot.role == "Line" and port.number <= LAST_EXTERNAL_PORT then
    return port.number
  end
  return nil
end

return chassis
