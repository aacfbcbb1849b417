-- Gets the supplies, fans and temperatures of a reading's switches.
-- They change slowly, so they are no part of each reading.
local reading = require "ibtally.read.reading"

local hardware = {}

---What a switch reports of itself. A table is empty if it does not report that.
---@class Hardware
---@field identity Values
---@field chip Values
---@field supplies Part[]
---@field fans Part[]
---@field sensors Part[]
---@field failure? { kind: string, message: string } why some of it could not be read
---@field read? number when, if it is live

---The known fields of a supply, a tachometer or a sensor, and its `number`.
---@alias Part Values

---Every set of a switch's hardware, but for the raw registers.
hardware.SETS = { "switch_identity", "power_supplies", "fans", "fan_speeds", "chip_temperature", "board_temperatures" }

-- The speeds take two requests for each fan, so a check reads them only of a switch whose flags are not all clear.
local CHEAP_SETS = { "switch_identity", "power_supplies", "fans", "chip_temperature" }

local PLACE_OF_SET = {
  switch_identity = "identity",
  chip_temperature = "chip",
  power_supplies = "supplies",
  fans = "fans",
  fan_speeds = "fans",
  board_temperatures = "sensors",
}

-- Enough to keep the window of queries full. The answers of thousands would take much memory all at once.
local SWITCHES_AT_ONCE = 256

-- A switch that could not be read is asked again after this many seconds, at the latest.
local RETRY = 60

---@type table<string, string[]>
local fields_of = {}
for _, set in ipairs(hardware.SETS) do
  fields_of[set] = pma.counters(set)
end

---Gives the hardware of a switch that reports none.
---@return Hardware
function hardware.nothing()
  return { identity = {}, chip = {}, supplies = {}, fans = {}, sensors = {} }
end

---@param parts Part[] changed in place
---@param number string
---@return Part
local function part_numbered(parts, number)
  for _, part in ipairs(parts) do
    if part.number == number then
      return part
    end
  end
  table.insert(parts, { number = number })
  return parts[#parts]
end

---Gathers a sweep's rows by switch.
---@param sweep Sweep
---@param into? table<Node, Hardware> changed in place
---@return table<Node, Hardware>
function hardware.gather(sweep, into)
  into = into or {}
  for node, sample, set, number in sweep:rows() do
    if PLACE_OF_SET[set] then
      into[node] = into[node] or hardware.nothing()
      local place = into[node][PLACE_OF_SET[set]]
      local values = number and part_numbered(place, number) or place
      for field, value in pairs(reading.values(sample, fields_of[set])) do
        values[field] = value
      end
    end
  end
  for node, err, set in sweep:row_failures() do
    if PLACE_OF_SET[set] then
      into[node] = into[node] or hardware.nothing()
      into[node].failure = { kind = err.kind, message = err.message }
    end
  end
  return into
end

---@param own Hardware
---@return boolean
local function needs_speeds(own)
  for _, fan in ipairs(own.fans) do
    if fan.fan_too_slow ~= 0 or fan.fan_too_fast ~= 0 then
      return true
    end
  end
  return false
end

---@param parts Part[]
---@return string
local function numbers_of(parts)
  local numbers = {}
  for i, part in ipairs(parts) do
    numbers[i] = part.number
  end
  return table.concat(numbers, " ")
end

---@param switches Node[]
---@return table<Node, Hardware>
local function read_live(switches)
  local found = {}
  for _, node in ipairs(switches) do
    found[node] = hardware.nothing()
    found[node].read = clock.now()
  end
  hardware.gather(pma.sweep(switches, { sets = CHEAP_SETS, report = false }), found)

  local doubted, clear_fans = {}, {}
  for _, node in ipairs(switches) do
    local own = found[node]
    if needs_speeds(own) then
      table.insert(doubted, node)
    else
      -- Thousands of switches can share one list of fans with no flag.
      local numbers = numbers_of(own.fans)
      clear_fans[numbers] = clear_fans[numbers] or own.fans
      own.fans = clear_fans[numbers]
    end
  end
  if #doubted > 0 then
    hardware.gather(pma.sweep(doubted, { sets = { "fan_speeds" }, report = false }), found)
  end
  return found
end

-- What this process has last read, by node GUID.
---@type table<string, Hardware>
local kept = {}

---@param own Hardware|nil
---@param max_age number
---@return boolean
local function is_fresh(own, max_age)
  if not own then
    return false
  end
  local age = clock.now() - own.read
  return age >= 0 and age < (own.failure and math.min(max_age, RETRY) or max_age)
end

---Lists the switches that gave PHY data for a reading. Any other has no registers, or is reported as unchecked already.
---@param from Reading
---@return Node[]
local function answering_switches(from)
  local switches = {}
  for _, node in ipairs(from.fabric:nodes { type = "switch" }) do
    if from.sweep:only({ node }):having("phy_uptime") > 0 then
      table.insert(switches, node)
    end
  end
  return switches
end

---@param from Reading
---@param max_age number
---@return table<Node, Hardware>
local function read_or_recall(from, max_age)
  local found, stale = {}, {}
  for _, node in ipairs(answering_switches(from)) do
    -- Two switches with one GUID must not get each other's.
    if is_fresh(kept[node.guid], max_age) and not node.duplicate then
      found[node] = kept[node.guid]
    else
      table.insert(stale, node)
    end
  end

  for first = 1, #stale, SWITCHES_AT_ONCE do
    for node, own in pairs(read_live { unpack(stale, first, math.min(first + SWITCHES_AT_ONCE - 1, #stale)) }) do
      found[node] = own
      kept[node.guid] = own
    end
  end
  return found
end

---Gives the hardware of a reading's switches: what its file holds, or else what they report.
---@param from Reading
---@param max_age number|nil how many seconds old an earlier answer may be; with nil, no switch is asked
---@return table<Node, Hardware>
function hardware.of(from, max_age)
  if not from.sweep or not from.fabric then
    return {}
  elseif from.file then
    return hardware.gather(from.sweep)
  elseif not fabric.traits().live then
    return hardware.gather(pma.sweep(from.ports, { sets = hardware.SETS, report = false }))
  end
  return max_age and read_or_recall(from, max_age) or {}
end

return hardware
