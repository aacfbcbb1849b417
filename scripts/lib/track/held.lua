-- Says whether a repair has held. It vouches only for time that was watched.
local catalog = require "ibtally.diagnose.catalog"
local findings = require "ibtally.diagnose.findings"
local parts = require "ibtally.memory.parts"
local past = require "ibtally.memory.past"

local held = {}

local HOUR, DAY = 3600, 86400

-- Some faults strike once a day. One that only the totals have shown may be rarer still.
local SHORTEST_PROOF = 25 * HOUR
local PROOF_OF_RECORD = 7 * DAY
local LONGEST_PROOF = 14 * DAY

---@class Outcome
---@field verdict "held"|"failed again"|"too early"
---@field failure? Failure
---@field watched? number seconds since the repair
---@field needed? number

---Gives how long a cable must be quiet: twice as long as it ever was while it had the fault.
---@param kept Store
---@param repair Repair
---@param kind_name string
---@return number seconds
local function time_needed(kept, repair, kind_name)
  local kind = catalog.kinds[kind_name] or {}
  local sql = "SELECT start, finish FROM occurrences WHERE key = ? AND start > ? AND start < ? ORDER BY start"
  local spells = kept:rows(sql, findings.key(kind_name, repair.cable), repair.time - parts.RECENT, repair.time)
  local needed = math.max(SHORTEST_PROOF, kind.shows_after or 0)
  if #spells == 0 and kind.by_a_part then
    return math.max(needed, PROOF_OF_RECORD)
  end
  for i = 2, #spells do
    needed = math.max(needed, 2 * (spells[i].start - spells[i - 1].finish))
  end
  return math.min(needed, LONGEST_PROOF)
end

---Tells whether only the PHY data would show that a repair's fault is back.
---@param kept Store
---@param repair Repair
---@param kind_name string
---@return boolean
local function needs_phy(kept, repair, kind_name)
  local sql = [[SELECT record ->> 'counter' AS counter FROM openings
    WHERE key = ?1 AND opened < ?2 AND coalesce(cleared, ?2) > ?3]]
  local openings = kept:rows(sql, findings.key(kind_name, repair.cable), repair.time, repair.time - parts.RECENT)
  for _, opening in ipairs(openings) do
    if catalog.needs_phy { kind = kind_name, counter = opening.counter } then
      return true
    end
  end
  -- Only a watch records the counter. Another diagnosis that read the cable's module had its PHY data too.
  local is_in_doubt = #openings == 0 and (catalog.kinds[kind_name] or {}).bit_errors
  if is_in_doubt and kept:rows("SELECT 1 AS one FROM stays WHERE cable = ? LIMIT 1", repair.cable)[1] then
    return true
  end
  return catalog.needs_phy { kind = kind_name }
end

-- The time in which a cable could not be checked, or had no link.
local BLIND_TIME = [[
SELECT total(finish - max(start, ?2)) AS seconds FROM (
  SELECT start, finish FROM unchecked WHERE cable = ?1
  UNION ALL SELECT start, finish FROM occurrences WHERE subject = ?1 AND kind IN (SELECT value FROM json_each(?3)))
WHERE finish > ?2]]

---@param kept Store
---@param repair Repair
---@param kind_name string
---@return number seconds
local function time_watched(kept, repair, kind_name)
  local span = { since = repair.time, finish = past.last_watched(kept) or 0 }
  local seconds = span.finish - span.since
  local with_phy = needs_phy(kept, repair, kind_name)
  for _, gap in ipairs(seconds > 0 and past.gaps(kept, span, with_phy) or {}) do
    seconds = seconds - (gap.finish - gap.since)
  end
  local blind = kept:rows(BLIND_TIME, repair.cable, repair.time, json.encode(catalog.kinds_with("unplugged")))[1]
  return math.max(seconds - (blind and blind.seconds or 0), 0)
end

---@param kept Store
---@param repair Repair the cable's last
---@param kind string of the fault that it was for
---@return Outcome
function held.judge(kept, repair, kind)
  local failure = parts.of(kept):failure_after(repair.cable, repair.time)
  if failure then
    return { verdict = "failed again", failure = failure }
  end
  local watched, needed = time_watched(kept, repair, kind), time_needed(kept, repair, kind)
  return { verdict = watched >= needed and "held" or "too early", watched = watched, needed = needed }
end

return held
