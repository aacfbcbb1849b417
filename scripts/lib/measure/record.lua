-- What a port's totals say: how much it has counted, and in what time.
local cabling = require "ibtally.common.cabling"
local units = require "ibtally.common.units"

local record = {}

local DAY = 86400

---Where the uptime is not known, totals are judged as if they had taken this long.
record.ASSUMED_SECONDS = 730 * DAY

-- No firmware has run for longer.
local ABSURD_SECONDS = 15 * 365 * DAY

-- A link with more errors than this for each bit would not be up.
local ABSURD_RATE = 1e-4
local FASTEST_GBPS = 1600

---A counter's total. Someone may have cleared it, so it is the least that happened in the uptime.
---@class Total
---@field counter string
---@field count number
---@field is_stuck? boolean there have been more
---@field is_absurd? boolean

---Gives the seconds for which a port's node has been up, if that is known and can be believed.
---@param totals Sample|nil
---@return number|nil
function record.uptime(totals)
  if not totals or totals:state("node_uptime") ~= "ok" then
    return nil
  end
  local seconds = totals.node_uptime
  return seconds > 0 and seconds < ABSURD_SECONDS and seconds or nil
end

---The time that a port's totals cover.
---@class Era
---@field seconds? number nil if that is not known
---@field mark? Mark where the memory has ended an earlier one

---Gives the uptime, or the time since a mark if the node has been up since then.
---@param totals Sample
---@param mark? Mark
---@return Era
function record.era(totals, mark)
  local uptime = record.uptime(totals)
  local age = mark and math.max(totals.time - mark.time, 1)
  if age and age <= (uptime or math.huge) then
    return { seconds = age, mark = mark }
  end
  return { seconds = uptime }
end

local SINCE = { repaired = "its repair", replaced = "its module was replaced", quiet = "its earlier errors were noted" }

---Words an era, as in "6 d of uptime".
---@param era Era
---@return string
function record.era_text(era)
  if era.mark then
    return ("the %s since %s"):format(units.duration(era.seconds), SINCE[era.mark.ended])
  end
  return era.seconds and units.duration(era.seconds) .. " of uptime" or "an unknown time"
end

---Takes from a count what it was at a mark. One that is lower than that has been cleared since.
---@param port Port
---@param counter string
---@param count number
---@param mark? Mark
---@return number
function record.since_mark(port, counter, count, mark)
  local earlier = mark and tonumber((mark.totals[cabling.key(port)] or {})[counter]) or 0
  return count >= earlier and count - earlier or count
end

---@param port Port
---@param totals Sample
---@param counter string
---@param mark? Mark
---@return Total|nil total nil if it has counted nothing
function record.total(port, totals, counter, mark)
  local state = totals:state(counter)
  local count = record.since_mark(port, counter, state ~= "unasked" and totals:at_least(counter) or 0, mark)
  if count == 0 then
    return nil
  end

  local seconds = math.max(record.uptime(totals) or record.ASSUMED_SECONDS, DAY)
  local most = ABSURD_RATE * (port.gbps or FASTEST_GBPS) * 1e9 * seconds
  return { counter = counter, count = count, is_stuck = state == "saturated" or nil, is_absurd = count > most or nil }
end

---@param total Total
---@return string
function record.text(total)
  return ("%s %s%.0f"):format(total.counter, total.is_stuck and "at least " or "", total.count)
end

return record
