-- The faults that a watcher has left open, and that a look of a few seconds cannot judge clear.
local catalog = require "ibtally.diagnose.catalog"
local faults = require "ibtally.faults"
local finish = require "ibtally.diagnose.finish"
local marks = require "ibtally.memory.marks"
local past = require "ibtally.memory.past"
local store = require "ibtally.memory.store"
local subjects = require "ibtally.common.subjects"
local tracker = require "ibtally.track.tracker"
local units = require "ibtally.common.units"

local unsettled = {}

---@class Case
---@field unsettled? table<string, Fault> by key, the faults behind those findings that only the memory has

---A state, such as a slow link, is over once a look finds it gone. Errors and flaps may only be pausing.
---@param case Case
---@param seen Finding
---@return boolean
local function is_seen_to_be_over(case, seen)
  local kind = catalog.kind_of(seen)
  if kind.bit_errors or kind.loses_packets or kind.counted or kind.comes_and_goes then
    return false
  end
  return case:has_judged(seen) and not (kind.persists and kind.persists(seen, case.after))
end

---@param case Case
---@param fault Fault
---@param ended table<string, Mark> by port
---@return boolean
local function is_unsettled(case, fault, ended)
  local seen = fault.seen --[[@as Finding]]
  local kind = catalog.kind_of(seen)
  if not seen.subject or not (kind.cable or kind.spare_part) or not (case.rules[seen.kind] or {}).enabled then
    return false
  end
  local mark = kind.cable and ended[seen.subject.key]
  local is_repaired = mark and mark.time >= tracker.last_struck(fault)
  local is_found_anyway = case.by_key[seen.key] ~= nil
  return not (is_repaired or is_found_anyway or case.retired[seen.key] or is_seen_to_be_over(case, seen))
end

---@param case Case
---@param fault Fault
---@return boolean
local function is_asked_about(case, fault)
  local kind = catalog.kind_of(fault.seen)
  if not case.has_run[catalog.maker(fault.seen --[[@as Finding]])] then
    return false
  elseif not case.rules.phy and catalog.needs_phy(fault.seen) then
    return false
  end
  -- A watcher that has stopped clears nothing, so its faults must not fail every later look.
  local is_recent = kind.cable == true and clock.now() - tracker.last_struck(fault) < (kind.quiet or 0)
  return case.options.with_old_faults or is_recent
end

---Lists what is open in the memories of a case's fabric, also in those of watchers of a part of it.
---@param case Case
---@return Fault[]
local function open_faults(case)
  local book, ended = {}, {}
  for _, kept in ipairs(store.all(store.usual_folder(), false)) do
    if not kept:get("host") and kept:is_of(case.after.fabric) then
      for key, fault in pairs(past.faults(kept)) do
        book[key] = fault.is_open and fault or book[key]
      end
      ended = kept:get("scope") and ended or marks.load(kept)
    end
  end

  local open = {}
  for _, fault in ipairs(faults.book(book):open()) do
    open[#open + 1] = is_unsettled(case, fault, ended) and is_asked_about(case, fault) and fault or nil
  end
  return open
end

---@param fault Fault
---@param port Port
---@return Draft
local function draft_of(fault, port)
  local message = faults.headline(fault)
  local struck = tracker.last_struck(fault)
  local evidence = "The memory has it open since %s%s: %s. A short look cannot clear that. "
    .. "A `watch` does once it has stayed away, and so does `ibtally repaired`."
  local last = struck > 0 and ", and it last struck at " .. units.when(struck) or ""
  return {
    port = port,
    subject = fault.seen.subject,
    severity = fault.seen.severity,
    in_record = true,
    message = message,
    evidence = evidence:format(units.when(fault.opened), last, message),
    counter = fault.seen.counter,
    level = fault.seen.level,
  }
end

---Adds those faults to a finished case, with advice for the fabric as it is now. Call it after the case has been
---entered into the memory, since they are no news to that.
---@param case Case changed in place
---@return table<string, Fault> added by key
function unsettled.add(case)
  if not fabric.traits().live then
    return {}
  end
  local open = open_faults(case)
  if #open == 0 then
    return {}
  end
  local is_read = {}
  for _, port in ipairs(case.after.ports) do
    is_read[port] = true
  end

  local added = {}
  finish.further(case, function()
    for _, fault in ipairs(open) do
      local seen = fault.seen
      local port = catalog.kind_of(seen).cable and subjects.find(seen.subject, case.after.fabric)
      if port and is_read[port] then
        added[case:add(seen.kind, draft_of(fault, port)).key] = fault
      elseif case.options.whole ~= false and not case.after.scope then
        local message = "the memory has an open %s at %s, which could not be looked at: `ibtally events` has it"
        out.unchecked { kind = "not-watched", message = message:format(seen.kind, seen.subject.place) }
      end
    end
  end)
  return added
end

return unsettled
