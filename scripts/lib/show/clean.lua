-- Says whether a cable has had no fault in a time. It vouches only for what was watched, with the evidence needed.
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local faults = require "ibtally.faults"
local past = require "ibtally.memory.past"
local tracker = require "ibtally.track.tracker"
local units = require "ibtally.common.units"

local clean = {}

---@param asked Question
---@param data MemoryData
---@return Fault[]
local function faults_of_cable(asked, data)
  local own = {}
  for _, fault in pairs(data.faults) do
    if catalog.kind_of(fault.seen).cable and asked.is_wanted(faults.fields(fault)) then
      table.insert(own, fault)
    end
  end
  return own
end

---Gives the last time that a cable was seen to be out, or was marked as repaired.
---@param own Fault[]
---@param asked Question
---@return number|nil
local function last_repair(own, asked)
  local port, time = asked.place.port, nil
  if port then
    local sql = "SELECT max(time) AS time FROM repairs WHERE cable = ?"
    time = (asked.stores[1]:rows(sql, cabling.key(port.link))[1] or {}).time
  end
  for _, fault in ipairs(own) do
    if catalog.kind_of(fault.seen).unplugged then
      time = math.max(time or 0, fault.last_seen)
    end
  end
  return time
end

---@param record table
---@param time number
local function report_fault(record, time)
  record.text = ("Not clean: %s at %s, last seen at %s."):format(record.kind, record.place, units.when(time))
  out.finding(record)
end

---Reports each fault that struck in a span, or whose totals went over a limit in it.
---@param own Fault[]
---@param asked Question
---@param span Span
---@return boolean is_clean
local function report_faults(own, asked, span)
  local latest = {}
  for _, fault in ipairs(own) do
    local struck = tracker.last_struck(fault)
    local is_new_record = fault.seen.in_record and fault.opened > span.since and fault.opened <= span.finish
    if struck > span.since and struck <= span.finish or is_new_record then
      latest[fault.seen.key] = { record = faults.fields(fault), finish = math.max(struck, fault.opened) }
    end
  end
  for _, kept in ipairs(asked.stores) do
    for _, one in ipairs(past.occurrences(kept, span, asked.words)) do
      if catalog.kind_of(one.record).cable and asked.is_wanted(one.record) then
        latest[one.record.key] = latest[one.record.key] or one
      end
    end
  end

  for _, one in pairs(latest) do
    report_fault(one.record, one.finish)
  end
  return next(latest) == nil
end

---@param own Fault[]
---@return boolean
local function needs_phy(own)
  for _, fault in ipairs(own) do
    if catalog.needs_phy(fault.seen) then
      return true
    end
  end
  return false
end

---Reports why a span cannot be vouched for.
---@param address string
---@param own Fault[]
---@param asked Question
---@param span Span
---@return boolean can_vouch
local function report_doubts(address, own, asked, span)
  local kept, port, last = asked.stores[1], asked.place.port, asked.last
  local function doubt(message)
    out.unchecked { kind = "not-watched", message = message }
    return false
  end

  if not (port and port.peer and last and assert(last.sweep):get(port)) then
    return doubt(address .. " is not one cable that the last reading has")
  elseif not past.report_gaps(kept, span) then
    return false
  elseif assert(past.last_watched(kept)) <= span.since then
    return doubt("nothing has been watched since " .. units.when(span.since))
  elseif span.since < (kept:get("gaps_known_since") or 0) then
    return doubt("release 0.1 watched a part of that time, and did not note when it had stopped")
  end
  local unchecked = past.last_unchecked(kept, cabling.key(port.link), span)
  local without_phy = needs_phy(own) and past.gaps(kept, span, true) or {}
  if unchecked then
    return doubt(("%s could not be checked at %s (%s)"):format(address, units.when(unchecked.finish), unchecked.kind))
  elseif #without_phy > 0 then
    return doubt("its fault shows only in PHY data, which were not read " .. past.gaps_text(without_phy))
  end
  return true
end

---@param address string
---@param asked Question
---@param data MemoryData
function clean.judge(address, asked, data)
  local own = faults_of_cable(asked, data)
  local since = asked.since or last_repair(own, asked)
  if not since then
    return out.reject(("no reading found %s unplugged, so say when it was repaired, as in --since 2h"):format(address))
  end

  local span = { since = since, finish = asked.finish }
  local is_clean = report_faults(own, asked, { since = since, finish = asked.reach })
  if report_doubts(address, own, asked, span) and is_clean then
    local watched = math.min(assert(past.last_watched(asked.stores[1])), span.finish)
    local names = cabling.ends(assert(asked.place.port))
    local text = ("%s has had no fault from %s to %s."):format(names, units.when(span.since), units.when(watched))
    out.summary { text = text }
  end
  if not is_clean then
    process.exit(1) -- an acknowledgement does not make a cable clean
  end
end

return clean
