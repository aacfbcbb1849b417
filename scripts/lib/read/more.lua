-- Adds a set to a reading for just the ports that need it, as a module's slow pages are, and reads each only once.
local reading = require "ibtally.read.reading"

local more = {}

---A set's sample for each port that it was asked of, or false if there is none.
---@alias FurtherRows table<Port, Sample|false>

---@type table<string, string[]>
local fields_of = {}

---@param into Reading
---@param set string
---@return FurtherRows
local function rows_of(into, set)
  into.more = into.more or {}
  into.more[set] = into.more[set] or {}
  return into.more[set]
end

---Tells whether a port is worth asking. A node that gave no PHY data for the reading is not asked again.
---@param set string
---@param total Sample|nil nil for a port outside the reading
---@return boolean
local function may_have(set, total)
  if not total then
    return true
  end
  return not set:match("^phy_") or total:state("node_uptime") == "ok" or not fabric.traits().live
end

---Reads a set for some ports, unless the reading holds it already.
---@param into Reading changed in place
---@param set string
---@param ports Port[] they may be an earlier reading's
---@param even_outside? boolean also those that the reading does not cover
function more.read(into, set, ports, even_outside)
  local sweep = into.sweep
  if not sweep or #ports == 0 then
    return
  end

  local rows = rows_of(into, set)
  local is_held = sweep:having(set) > 0
  local wanted = {}
  for _, port in ipairs(reading.same_ports(into.fabric, ports)) do
    local total = sweep:get(port)
    if rows[port] == nil and (total or even_outside) then
      rows[port] = is_held and total or false
      -- A loaded file is not the source, and holds all that it has.
      wanted[#wanted + 1] = not rows[port] and not into.file and may_have(set, total) and port or nil
    end
  end

  if #wanted > 0 then
    for port, sample in pma.sweep(wanted, { sets = { set }, report = not even_outside }):each() do
      rows[port] = sample
    end
  end
end

---Lists the ports of which `read` has got a set, in a fixed order.
---@param from Reading
---@param set string
---@return Port[]
function more.ports(from, set)
  local ports = {}
  for port, sample in pairs(rows_of(from, set)) do
    ports[#ports + 1] = sample and port or nil
  end
  return ports
end

---Reads a few ports of a live reading once more, after a wait.
---@param from Reading
---@param ports Port[]
---@param sets CheckSet[]
---@param seconds number
---@return Sweep delta without the ports that did not answer
function more.later(from, ports, sets, seconds)
  out.progress("looking again at a few ports")
  clock.sleep(seconds)
  local later = pma.sweep(ports, { sets = sets, report = false })
  return later:since(assert(from.sweep):only(ports), { report = false })
end

---Gives what `read` has added of a port. The table is empty if that is nothing, and must not be changed.
---@param from Reading
---@param set string
---@param port Port|nil
---@return Values
function more.values(from, set, port)
  local present = port and (port.fabric == from.fabric and port or from.fabric:find(port))
  local sample = present and rows_of(from, set)[present]
  if not present or not sample then
    return {}
  end

  fields_of[set] = fields_of[set] or pma.counters(set)
  from.values = from.values or {}
  from.values[set] = from.values[set] or {}
  local known = from.values[set]
  known[present] = known[present] or reading.values(sample, fields_of[set])
  return known[present]
end

return more
