-- One reading after another, with no gap between them: in a loop, or from one round of `serve` to the next.
local checks = require "ibtally.checks"
local readings = require "ibtally.readings"
local rules = require "ibtally.diagnosis.rules"

local rounds = {}

---A reading of the whole fabric that a script has taken in this round of `serve`.
---@class SharedReading: Reading
---@field started number
---@field mads_before table from `fabric.stats`
---@field sets string

local SHARED = "ibtally.rounds"

---@return string
local function names_of_sets()
  local names = {}
  for i, set in ipairs(checks.sets(rules)) do
    names[i] = checks.set_name(set)
  end
  return table.concat(names, " ")
end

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

---Reports what a topology's discovery missed, for a round that has not discovered it.
---@param reading Reading
local function report_problems(reading)
  for _, problem in ipairs(reading.fabric:problems()) do
    out.unchecked(problem)
  end
end

---@param about table|nil
---@return SharedReading|nil
local function shared_as(about)
  local reading = about and about.round == state.round() and rounds.recall(SHARED) --[[@as SharedReading|nil]]
  if not about or not reading then
    return nil
  end
  reading.started, reading.mads_before, reading.sets = about.started, about.mads_before, about.sets
  report_problems(reading)
  reading.sweep:report { phy_optional = true }
  return reading
end

---Gives the reading of the whole fabric that another script has taken in this round of `serve`, if there is one.
---@return SharedReading|nil
function rounds.shared()
  return shared_as(state.recall(SHARED .. ".about"))
end

---Takes the next reading.
---@param last Reading|nil the one before, if this process took it
---@param hosts Scope|nil
---@param round integer
---@return Reading
function rounds.next(last, hosts, round)
  local about = { round = state.round(), started = clock.now(), mads_before = fabric.stats(), sets = names_of_sets() }
  local known = not hosts and state.recall(SHARED .. ".about") or nil
  local shared = known and known.sets == about.sets and shared_as(known)
  if shared and (not last or shared.time > last.time) then
    return shared
  end

  local reading
  if last then
    reading = readings.again(last, nil, hosts, round)
  else
    local found = readings.topology(hosts, true)
    reading = readings.sweep(found, readings.ports(found, hosts))
  end
  if reading.verified then
    report_problems(reading)
  end
  if about.round and not hosts then
    rounds.keep(SHARED, reading)
    state.keep(SHARED .. ".about", about)
  end
  return reading
end

return rounds
