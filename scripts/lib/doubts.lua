-- Gathers what could not be checked, so that one cause makes one record however many ports it touches.
local units = require "ibtally.units"

local doubts = {}

---@class Doubt
---@field kind string
---@field message string the cause and what it hides, with no place in it
---@field port? Port
---@field counter? string
---@field advice? string

---@class DoubtGroup: Doubt
---@field places Port[]
---@field listed table<string, boolean>

---@class Doubts
---@field groups DoubtGroup[]
---@field by_cause table<string, DoubtGroup>
local Doubts = {}
Doubts.__index = Doubts

local PLACES_NAMED = 8

local CAUSES = {
  saturated = "%s is stuck at its maximum",
  reset = "someone else reset %s",
  failed = "%s could not be read",
  impossible = "%s gave an impossible value",
  wrapped = "%s has 32 bits and may have wrapped",
}

---Words the state of a counter that is in doubt. It gives nil for any other state.
---@param counter string
---@param state string
---@return string|nil
function doubts.cause(counter, state)
  return CAUSES[state] and CAUSES[state]:format(counter)
end

---@return Doubts
function doubts.new()
  return setmetatable({ groups = {}, by_cause = {} }, Doubts)
end

---@param doubt Doubt
function Doubts:add(doubt)
  local group = self.by_cause[doubt.message]
  if not group then
    group = {
      kind = doubt.kind,
      message = doubt.message,
      counter = doubt.counter,
      advice = doubt.advice,
      places = {},
      listed = {},
    }
    self.by_cause[doubt.message] = group
    table.insert(self.groups, group)
  end

  local port = doubt.port
  local key = port and port.node.guid .. "/" .. port.number
  if key and not group.listed[key] then
    group.listed[key] = true
    table.insert(group.places, port)
  end
end

---Adds the doubts of an earlier time.
---@param earlier Doubts
---@param found Fabric the present topology, whose ports stand in for the earlier ones
function Doubts:absorb(earlier, found)
  for _, group in ipairs(earlier.groups) do
    self:add(group)
    for _, port in ipairs(group.places) do
      self:add { kind = group.kind, message = group.message, port = found:find(port) or port }
    end
  end
end

---@param group DoubtGroup
---@return table fields for `out.unchecked`
local function record_of(group)
  local places = group.places
  local message = group.message
  if #places > 1 then
    local labels = {}
    for i, port in ipairs(places) do
      labels[i] = port.label
    end
    message = ("%s, at %s: %s"):format(message, units.count(#places, "port"), units.some(labels, PLACES_NAMED))
  end
  if group.advice then
    message = message .. ". " .. group.advice
  end

  local record = { kind = group.kind }
  if #places == 1 then
    record.port = places[1]
  end
  record.counter = group.counter
  if #places > 0 then
    record.places = places
  end
  record.message = message
  return record
end

---Reports each cause as unchecked.
---@return table[] records
function Doubts:emit()
  local records = {}
  for i, group in ipairs(self.groups) do
    records[i] = record_of(group)
    out.unchecked(records[i])
  end
  return records
end

return doubts
