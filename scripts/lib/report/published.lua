-- The page that `serve` shows at /report: the latest round, with the faults that are open.
local catalog = require "ibtally.diagnose.catalog"
local faults = require "ibtally.faults"
local findings = require "ibtally.diagnose.findings"
local page = require "ibtally.report.page"
local past = require "ibtally.memory.past"
local shown = require "ibtally.report.shown"
local tracker = require "ibtally.track.tracker"
local units = require "ibtally.common.units"

local published = {}

-- Of several scripts, the first to publish keeps doing so.
local PUBLISHER = "ibtally.report.publisher"

---Counts a fault's events, such as link-downs, or else its spells.
---@param fault Fault
---@param kept? Store
---@return integer|nil count nil if nothing has counted them
local function count_strikes(fault, kept)
  if catalog.kind_of(fault.seen).counted and fault.total then
    return fault.total
  end
  return kept and past.count_spells(kept, fault.seen.key, fault.first_seen)
end

---@param fault Fault
---@param strikes integer|nil
---@param now number
---@return string
local function life_text(fault, strikes, now)
  local sentences = { ("Open since %s, for %s."):format(units.time(fault.opened), units.duration(now - fault.opened)) }
  if fault.count > 1 then
    table.insert(sentences, ("It has opened %d times since %s."):format(fault.count, units.time(fault.first_seen)))
  end

  local last = tracker.last_struck(fault)
  if last == 0 then
    table.insert(sentences, "Only its totals show it: it has not struck while it was watched.")
  elseif (strikes or 0) > 0 then
    local times = strikes == 1 and "once" or units.count(assert(strikes), "time")
    table.insert(sentences, ("It has struck %s, and was last seen at %s."):format(times, units.time(last)))
  else
    table.insert(sentences, ("It was last seen at %s."):format(units.time(last)))
  end
  return table.concat(sentences, " ")
end

---@param open Fault[]
---@param latest table<string, Finding> the round's findings, which have more facts than a fault keeps
---@param now number
---@param kept? Store
---@return ShownFinding[]
local function as_findings(open, latest, now, kept)
  local list = {}
  for i, fault in ipairs(open) do
    local finding = findings.keep(fault.seen --[[@as Finding]]) --[[@as ShownFinding]]
    local strikes = count_strikes(fault, kept)
    finding.facts = (latest[finding.key] or finding).facts
    finding.life = { opened = fault.opened, strikes = strikes }
    finding.when = life_text(fault, strikes, math.max(now, fault.opened))
    finding.ack = acks.covering(faults.fields(fault))
    list[i] = finding
  end
  findings.rank(list)
  return list
end

---Offers the page of a round, which is built only if somebody asks for it. Outside `serve` it does nothing.
---@param case Case
---@param open Fault[]
---@param unchecked? table[] the round's records
---@param kept? Store where the faults' occurrences are
function published.update(case, open, unchecked, kept)
  local script = process.self()
  local publisher = state.recall(PUBLISHER)
  if not state.round() or publisher and publisher.script ~= script then
    return
  end

  local round, latest = shown.of(case, unchecked), case.by_key
  round.is_watched = true
  round.earlier = {} -- a second topology is too large to keep for a page that nobody may want
  html.offer(function()
    round.findings = as_findings(open, latest, assert(round.after.time), kept)
    return page.build(round)
  end)
  state.keep(PUBLISHER, { script = script })
end

return published
