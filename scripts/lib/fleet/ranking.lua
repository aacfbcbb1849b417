-- Ranks hosts by their samples, and finds those that differ from the rest.
local hosts_read = require "ibtally.read.hosts"

local ranking = {}

---One value, such as a counter of one type of record, on every host.
---@class Measure
---@field type string
---@field name string
---@field is_trouble boolean
---@field high table<integer, number> each host's highest, by the host's number
---@field low table<integer, number> and its lowest

---Hosts are numbered as they come, because a list of thousands costs far less than a table by name.
---@class Ranking
---@field hosts string[]
---@field number_of table<string, integer>
---@field measures Measure[]
---@field by_type table<string, table<string, Measure>>
local Ranking = {}
Ranking.__index = Ranking

local FAR_ABOVE = 5
local FAR_BELOW = 0.5
local LEAST_HOSTS = 3

-- Hosts may send anything, and it must not fill the memory.
local MOST_MEASURES = 500

-- Numbers that say which thing a record is about, and not how much.
local IDENTIFIERS = { port = true, id = true, pid = true, lid = true, index = true, time = true, seconds = true }

---@return Ranking
function ranking.new()
  return setmetatable({ hosts = {}, number_of = {}, measures = {}, by_type = {} }, Ranking)
end

---Starts a measure, unless the name is not one of a quantity or there are too many.
---@param self Ranking
---@param kind string
---@param name any
---@param is_counter boolean
---@return Measure|nil
local function new_measure(self, kind, name, is_counter)
  if type(name) ~= "string" or #self.measures >= MOST_MEASURES then
    return nil
  elseif not is_counter and (IDENTIFIERS[name] or IDENTIFIERS[name:match("[^_]*$")]) then
    return nil -- every record has a port, so the whole name is tried before the slower pattern
  end
  local is_trouble = hosts_read.is_trouble(name) or name:match("^paus.*_share$") ~= nil
  local measure = { type = kind, name = name, is_trouble = is_trouble, high = {}, low = {} }
  self.by_type[kind][name] = measure
  table.insert(self.measures, measure)
  return measure
end

---@param measure Measure
---@param number integer the host's
---@param value number
local function widen(measure, number, value)
  local high = measure.high[number]
  if not high then
    measure.high[number], measure.low[number] = value, value
  elseif value > high then
    measure.high[number] = value
  elseif value < measure.low[number] then
    measure.low[number] = value
  end
end

---@param self Ranking
---@param kind string
---@param number integer the host's
---@param values table
---@param are_counters boolean
local function add_values(self, kind, number, values, are_counters)
  local measures = self.by_type[kind]
  for name, value in pairs(values) do
    local measure = measures[name]
    local is_known = measure and measure.high[number] == value -- most counters are 0 on all of a host's links
    if not is_known and type(value) == "number" then
      measure = measure or new_measure(self, kind, name, are_counters)
      if measure then
        widen(measure, number, value)
      end
    end
  end
end

---Adds a record's numbers and counters.
---@param host string
---@param kind string its type
---@param record table
function Ranking:add(host, kind, record)
  if not self.number_of[host] then
    table.insert(self.hosts, host)
    self.number_of[host] = #self.hosts
  end
  self.by_type[kind] = self.by_type[kind] or {}

  local number = self.number_of[host]
  add_values(self, kind, number, record, false)
  if type(record.counters) == "table" then
    add_values(self, kind, number, record.counters, true)
  end
end

---@param values table<integer, number>
---@return number median
---@return integer count
local function median(values)
  local list = {}
  for _, value in pairs(values) do
    list[#list + 1] = value
  end
  table.sort(list)
  return list[math.ceil(#list / 2)], #list
end

---@class Outlier
---@field host string
---@field measure Measure
---@field value number
---@field usual number the median of the hosts
---@field distance number how many times the usual it is, or the other way round

---Lists the values that are far from most hosts': trouble first, and then the furthest.
---@return Outlier[]
function Ranking:outliers()
  local found = {}
  local function add(measure, number, value, usual)
    local host = self.hosts[number]
    local distance = (math.max(value, usual) + 1e-9) / (math.min(value, usual) + 1e-9)
    table.insert(found, { host = host, measure = measure, value = value, usual = usual, distance = distance })
  end
  for _, measure in ipairs(self.measures) do
    local usual_high, hosts = median(measure.high)
    local usual_low = measure.is_trouble and 0 or median(measure.low)
    for number, high in pairs(hosts >= LEAST_HOSTS and measure.high or {}) do
      if high > 0 and high > usual_high * FAR_ABOVE then
        add(measure, number, high, usual_high)
      elseif usual_low > 0 and measure.low[number] < usual_low * FAR_BELOW then
        add(measure, number, measure.low[number], usual_low)
      end
    end
  end
  table.sort(found, function(a, b)
    if a.measure.is_trouble ~= b.measure.is_trouble then
      return a.measure.is_trouble
    elseif a.distance ~= b.distance then
      return a.distance > b.distance
    end
    return a.host .. a.measure.name < b.host .. b.measure.name
  end)
  return found
end

---Lists the hosts that have any trouble, those with the most first.
---@return { host: string, trouble: number, worst: string }[]
function Ranking:by_trouble()
  local rows, row_of = {}, {}
  for _, measure in ipairs(self.measures) do
    for number, value in pairs(measure.is_trouble and measure.high or {}) do
      local host = self.hosts[number]
      if value > 0 and not row_of[host] then
        row_of[host] = { host = host, trouble = 0, most = 0 }
        table.insert(rows, row_of[host])
      end
      local row = row_of[host]
      if value > 0 then
        row.trouble = row.trouble + value
        row.worst, row.most = value > row.most and measure.name or row.worst, math.max(value, row.most)
      end
    end
  end
  table.sort(rows, function(a, b)
    return a.trouble > b.trouble or a.trouble == b.trouble and a.host < b.host
  end)
  return rows
end

return ranking
