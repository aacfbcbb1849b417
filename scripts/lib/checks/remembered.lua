-- A cable's record that the memory has kept, and that its counters have lost to a clear or a restart.
local subjects = require "ibtally.common.subjects"
local units = require "ibtally.common.units"

---@param case Case
---@param port Port
---@param earlier Finding
---@return boolean
local function is_found_anyway(case, port, earlier)
  local has_its_like = case:kind_of(earlier).bit_errors == true and case:find(port, "bit_errors") ~= nil
  return case.by_key[earlier.key] ~= nil or has_its_like
end

---@param from Reading
---@param port Port
---@return boolean
local function is_covered(from, port)
  if from.sweep and from.sweep:get(port) then
    return true -- which spares a search of them all
  end
  for _, covered in ipairs(from.ports) do
    if covered == port then
      return true
    end
  end
  return false
end

---@param case Case
local function run(case)
  local remembered = case.options.remembered
  if not remembered or not case.with_record or #remembered.records == 0 then
    return
  end
  for _, mark in ipairs(remembered.records) do
    local earlier = assert(mark.finding)
    local port = subjects.find(earlier.subject, case.after.fabric)
    if port and port.peer and is_covered(case.after, port) and not is_found_anyway(case, port, earlier) then
      local evidence = "Its counters no longer show it, but the memory has this from %s: %s"
      case:add(earlier.kind, {
        port = port,
        severity = earlier.severity,
        in_record = true,
        message = earlier.message,
        evidence = evidence:format(units.when(mark.time), earlier.own_evidence or earlier.message),
        counter = earlier.counter,
        level = earlier.level,
      })
    end
  end
end

---@type Check
return { run = run }
