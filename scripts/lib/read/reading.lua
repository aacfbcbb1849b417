-- A reading, and the difference between two.
local cabling = require "ibtally.common.cabling"
local scope = require "ibtally.read.scope"

local reading = {}

---A topology and its counters at one time.
---Stable.
---@class Reading
---@field fabric Fabric the topology; a reading of hosts has none
---@field ports Port[] those that it covers
---@field sweep? Sweep their counters, and the rows of nodes, of the subnet and of hosts' links
---@field time? number in seconds since 1970
---@field scope? Scope
---@field more? table<string, FurtherRows> by set
---@field values? table<string, table<Port, Values>> those rows, once a check has asked for them
---@field sorts? Port[] one of each sort among its ports, once a check has asked for them
---@field file? string
---@field verified? boolean its topology is an earlier reading's, and has been checked
---@field caveat? string a warning to show beside rates, if its time is only assumed

---Two readings and their difference.
---Stable.
---@class Taken
---@field before Reading the earlier
---@field after Reading the later
---@field delta Sweep what rose between them
---@field earlier { file: string, time: number }[] the history's snapshots between the two
---@field waited? boolean the script waited for --window between the two
---@field started? number when the work on the first began, if it is live
---@field hosts? string[] what it is narrowed to

---What to read.
---@class Request
---@field sets CheckSet[]
---@field turns? integer as for `pma.sweep`, in a series
---@field meanwhile? fun(first: Reading) work for the wait between two readings
---@field scope? Scope
---@field expect? Expectation a host that this has may have gone

---@alias CheckSet SetName|Attribute

---Gives a fabric's ports that are the same as some of another's. Those that have gone are left out.
---@param found Fabric
---@param ports Port[]
---@return Port[]
function reading.same_ports(found, ports)
  local same = {}
  for _, port in ipairs(ports) do
    same[#same + 1] = found:find(port)
  end
  return same
end

---Gives the ports that a sweep asked, whether or not they answered.
---@param sweep Sweep
---@return Port[]
function reading.asked_ports(sweep)
  local ports = {}
  for port in sweep:each() do
    table.insert(ports, port)
  end
  for port in sweep:failures() do
    table.insert(ports, port)
  end
  return ports
end

---Subtracts two readings. If the local port was down in either, that says why all the other ports are missing.
---@param before Reading
---@param after Reading
---@param report boolean
---@return Sweep
local function subtract(before, after, report)
  local earlier, later = assert(before.sweep), assert(after.sweep)
  if after.fabric and cabling.cut_off(after.fabric) then
    earlier = earlier:only(after.ports)
  elseif before.fabric and cabling.cut_off(before.fabric) then
    later = later:only(before.ports)
  end
  return later:since(earlier, { report = report })
end

---Takes some ports out of a reading.
---@param from Reading changed in place
---@param ports Port[] they may be another reading's
local function leave_out(from, ports)
  local is_out = {}
  for _, port in ipairs(reading.same_ports(from.fabric, ports)) do
    is_out[port] = true
  end

  local kept = {}
  for _, port in ipairs(from.ports) do
    if not is_out[port] then
      table.insert(kept, port)
    end
  end
  from.ports = kept
  from.sweep = from.sweep:only(kept)
end

---Pairs two readings.
---@param before Reading
---@param after Reading
---@param quiet? boolean do not report what is in only one of them
---@return Taken
function reading.pair(before, after, quiet)
  local chosen = after.scope
  if chosen and chosen.paths and before.fabric ~= after.fabric then
    for _, strays in ipairs { scope.strays(before, after, chosen), scope.strays(after, before, chosen) } do
      leave_out(before, strays)
      leave_out(after, strays)
    end
  end

  local delta = subtract(before, after, not quiet)
  return { before = before, after = after, delta = delta, earlier = {}, hosts = chosen and chosen.hosts }
end

---A reading that is put away until it is needed.
---@class ShelvedReading
---@field time number
---@field open fun(): Reading

---@param from Reading
---@return ShelvedReading
function reading.shelve(from)
  local open_sweep = assert(from.sweep):shelve()
  local found, ports, time, chosen = from.fabric, from.ports, assert(from.time), from.scope
  return {
    time = time,
    open = function()
      return { fabric = found, ports = ports, time = time, scope = chosen, sweep = open_sweep() }
    end,
  }
end

---Stands one reading, or two whose counters cannot be compared, in the place of a pair.
---@param after Reading
---@param before? Reading
---@return Taken
function reading.alone(after, before)
  ---@diagnostic disable-next-line: missing-fields
  return { before = before or after, after = after, earlier = {} }
end

---@alias Values table<string, any> the fields of a sample that are known

---Gives the fields of a sample that are known.
---@param sample Sample|false|nil
---@param fields string[]
---@return Values
function reading.values(sample, fields)
  local values = {}
  for _, field in ipairs(fields) do
    if sample and sample:state(field) == "ok" then
      values[field] = sample[field]
    end
  end
  return values
end

return reading
