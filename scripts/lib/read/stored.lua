-- Readings from files: a snapshot, a dump, a saved topology, or the steps of a history.
local reading = require "ibtally.read.reading"
local scope = require "ibtally.read.scope"
local units = require "ibtally.common.units"

local stored = {}

-- A history that reaches this share of the way back will do, since snapshots come at intervals.
local FAR_ENOUGH = 0.9
-- The file's name holds its time only to the millisecond.
local SAME_MOMENT = 0.001
-- Two writers of one history can take their snapshots at once, and then their ports' times interleave.
local SHORTEST_STEP = 1

---Narrows a reading to the ports of a later one that has a scope, and to the cables that this scope had then.
---@param earlier table as the history module gives it; changed in place
---@param later? Reading
---@return Reading
function stored.narrow(earlier, later)
  local chosen = later and later.scope
  if not later or not chosen then
    earlier.ports = earlier.fabric:ports()
    return earlier
  end

  earlier.scope = chosen
  earlier.ports = reading.same_ports(earlier.fabric, later.ports)
  local listed = {}
  for _, port in ipairs(earlier.ports) do
    listed[port] = true
  end
  for _, port in ipairs(scope.ports(earlier.fabric, chosen)) do
    if not listed[port] then
      table.insert(earlier.ports, port)
    end
  end
  earlier.sweep = earlier.sweep and earlier.sweep:only(earlier.ports)
  return earlier
end

---Loads a snapshot, a dump or a saved topology.
---@param file string
---@param later? Reading narrow it as this one is
---@return Reading|nil
---@return string|nil why
function stored.load(file, later)
  local loaded, why = history.load(file)
  if not loaded then
    return nil, why
  end
  return stored.narrow(loaded, later), nil
end

---Reports what a file's own discovery missed, since nothing can be compared with that part.
---@param loaded Reading
local function report_problems(loaded)
  for _, problem in ipairs(loaded.fabric:problems()) do
    problem.message = ("in %s: %s"):format(loaded.file, problem.message)
    out.unchecked(problem)
  end
end

---Loads a file that the user named, or stops.
---@param file string
---@param chosen? Scope narrow it to this
---@return Reading|nil loaded nil for a spreadsheet
---@return string|nil why
function stored.unless_sheet(file, chosen)
  local loaded, why, is_sheet = history.load(file)
  if is_sheet then
    return nil, why
  elseif not loaded then
    out.reject(why --[[@as string]])
  end
  loaded = stored.narrow(loaded --[[@as Reading]])

  if chosen then
    loaded.scope = chosen
    loaded.ports = scope.ports(loaded.fabric, chosen)
  else
    report_problems(loaded)
  end
  return loaded, nil
end

---Loads a file that the user named, and that must hold a topology, or stops.
---@param file string
---@param chosen? Scope narrow it to this
---@return Reading
function stored.named(file, chosen)
  local loaded, why = stored.unless_sheet(file, chosen)
  if not loaded then
    out.reject(why --[[@as string]])
  end
  return loaded --[[@as Reading]]
end

---@param why string|nil
local function report_damaged(why)
  out.unchecked { kind = "damaged-snapshot", message = "skipped " .. why }
end

---@param file string
---@param after Reading
---@return Reading
local function named_start(file, after)
  local start, why = stored.load(file, after)
  if not start then
    out.reject(why --[[@as string]])
  elseif not start.sweep then
    out.reject(file .. " is a topology, with no counters: give a snapshot")
  elseif start.time >= after.time then
    out.reject(file .. " is not older than the second reading")
  end
  return start --[[@as Reading]]
end

---Lists a history's snapshots from the last one at or before a time, up to the second reading.
---@param folder string
---@param since number
---@param after Reading
---@return { file: string, time: number }[]
local function snapshots_since(folder, since, after)
  local list = {}
  for _, snapshot in ipairs(history.list(folder, since)) do
    if snapshot.time < after.time - SAME_MOMENT then
      table.insert(list, snapshot)
    end
  end
  return list
end

---@param folder string
---@param age number
---@param after Reading
---@return Reading
local function start_in_history(folder, age, after)
  for _, snapshot in ipairs(snapshots_since(folder, after.time - age, after)) do
    local start, why = stored.load(snapshot.file, after)
    if start then
      local reach = after.time - start.time
      if reach < age * FAR_ENOUGH then
        local message = "the history goes back only %s of the %s that --since asks for"
        out.unchecked { kind = "short-history", message = message:format(units.duration(reach), units.duration(age)) }
      end
      return start
    end
    report_damaged(why)
  end
  ---@diagnostic disable-next-line: missing-return
  out.reject(folder .. " has no earlier snapshot: fill it with `ibtally snapshot --history`")
end

---Pairs a reading with the snapshot that --since asks for, and lists the history's later ones.
---@param since string a file, or a duration
---@param folder string|nil the history
---@param after Reading
---@return Taken
function stored.pair(since, folder, after)
  local age = clock.seconds(since)
  local start
  if not age then
    start = named_start(since, after)
  elseif folder then
    start = start_in_history(folder, age, after)
  else
    out.reject("--since with a duration needs a history: give --history DIR, or a snapshot file")
  end
  if not after.scope then
    report_problems(start)
  end

  local taken = reading.pair(start, after)
  for _, snapshot in ipairs(folder and snapshots_since(folder, start.time, after) or {}) do
    if snapshot.time > start.time then
      table.insert(taken.earlier, snapshot)
    end
  end
  return taken
end

---Gives the reading at the end of a step. A damaged snapshot is reported, and gives nil.
---@param taken Taken
---@param step integer
---@return Reading|nil
local function end_of_step(taken, step)
  local snapshot = taken.earlier[step]
  if not snapshot then
    return taken.after
  end

  local loaded, why = stored.load(snapshot.file, taken.after)
  if not loaded then
    report_damaged(why)
  end
  return loaded
end

---Iterates over each step from one snapshot to the next, as pairs.
---@param taken Taken
---@return fun(): Taken|nil
function stored.each_step(taken)
  local previous = taken.before
  local step = 0
  return function()
    while step <= #taken.earlier do
      step = step + 1
      local later = end_of_step(taken, step)
      local shortest = later == taken.after and 0 or SHORTEST_STEP
      if later and later.time > previous.time + shortest then
        local pair = reading.pair(previous, later, true)
        previous = later
        return pair
      end
    end
    return nil
  end
end

return stored
