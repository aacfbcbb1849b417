-- One reading after another, with no gap between them: in a loop, or from one round of `serve` to the next.
local checks = require "ibtally.checks"
local readings = require "ibtally.readings"
local rules = require "ibtally.diagnosis.rules"

local rounds = {}

---Keeps a reading for the next round of `serve`.
---@param name string
---@param reading Reading
function rounds.keep(name, reading)
  history.keep(name, assert(reading.sweep))
  state.keep(name, { verified = reading.verified })
end

---@param name string
---@return Reading|nil
function rounds.recall(name)
  local reading = history.recall(name)
  if reading then
    reading.verified = state.recall(name).verified
  end
  return reading
end

---Takes the next reading.
---@param last Reading|nil the one before, if this process took it
---@param hosts Scope|nil
---@param round integer
---@return Reading
function rounds.next(last, hosts, round)
  if not hosts then
    local sweep = pma.sweep("all", { sets = checks.sets(rules), patient = true, phy_optional = true, follow = true })
    local found = assert(sweep.fabric)
    local is_same = last ~= nil and last.fabric == found
    local ports = last and is_same and last.ports or found:ports()
    return { fabric = found, ports = ports, sweep = sweep, time = sweep.time or clock.now(), verified = is_same or nil }
  elseif last then
    return readings.again(last, nil, hosts, round)
  end
  local found = readings.topology(hosts, true)
  return readings.sweep(found, readings.ports(found, hosts))
end

return rounds
