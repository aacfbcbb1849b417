-- Gathers what could not be checked, so that one cause makes one record however many ports it touches.
local cabling = require "ibtally.common.cabling"
local units = require "ibtally.common.units"

local doubts = {}

---@class Doubt
---@field kind string
---@field message string the cause and what it hides, with no place in it
---@field port? Port
---@field link? HostLink each link has records of its own
---@field counter? string
---@field advice? string
---@field told_by? string the kind of a finding that says the same, so that a person need not be told again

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
  local cause = doubt.message
  if doubt.link then
    cause = ("%s %s %s"):format(doubt.link.host, doubt.link.name, cause)
  end

  local group = self.by_cause[cause]
  if not group then
    group = {
      kind = doubt.kind,
      message = doubt.message,
      counter = doubt.counter,
      advice = doubt.advice,
      link = doubt.link,
      told_by = doubt.told_by,
      places = {},
      listed = {},
    }
    self.by_cause[cause] = group
    table.insert(self.groups, group)
  end

  local port = doubt.port
  local key = port and cabling.key(port)
  if key and not group.listed[key] then
    group.listed[key] = true
    table.insert(group.places, port)
  end
end

---Tells whether any doubt is about a whole port, or about one of its counters.
---@param port Port
---@param counter? string
---@return boolean
function Doubts:concern(port, counter)
  local key = cabling.key(port)
  for _, group in ipairs(self.groups) do
    if group.listed[key] and (not group.counter or group.counter == counter) then
      return true
    end
  end
  return false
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
---@param places Port[] some of its own
---@return table fields for `out.unchecked`
local function record_of(group, places)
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

  local record = { kind = group.kind, link = group.link, explained_by = group.told_by }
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

---Splits a group's ports, since a record is acknowledged only as a whole.
---@param group DoubtGroup
---@return Port[][]
local function by_acknowledgement(group)
  local open, known = {}, {}
  for _, port in ipairs(group.places) do
    local record = { kind = group.kind, counter = group.counter, explained_by = group.told_by, port = port }
    local is_known = acks.covering(record)
    table.insert(is_known and known or open, port)
  end
  return #open > 0 and #known > 0 and { open, known } or { group.places }
end

---Reports each cause as unchecked.
---@return table[] records
function Doubts:emit()
  local records = {}
  for _, group in ipairs(self.groups) do
    for _, places in ipairs(by_acknowledgement(group)) do
      local record = record_of(group, places)
      table.insert(records, record)
      out.unchecked(record)
    end
  end
  return records
end

return doubts
