-- Lets a cable's record end, and outlive a clear, with nothing cleared.
--
-- When the totals first give a finding, they are noted. A week later, or at a repair, that mark ends the record: from
-- then on only what has been counted since is judged.
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local findings = require "ibtally.diagnose.findings"
local subjects = require "ibtally.common.subjects"

local marks = {}

local WEEK = 7 * 86400

local COUNTERS = {
  "SymbolErrorCounter", "PortRcvErrors", "LinkDownedCounter",
  "phy_corrected_bits", "phy_effective_errors", "phy_symbol_errors",
}

---The totals of a cable's ends at one time.
---@class Mark
---@field time number
---@field cable string
---@field ended? "quiet"|"replaced"|"repaired" why it ends the record
---@field totals table<string, table<string, string>> by port and counter
---@field is_stuck? boolean one of them was, so later totals cannot show that the errors have stopped
---@field finding? Finding

---@param link Port
---@param totals Sweep
---@return Mark
function marks.take(link, totals)
  local mark = { time = totals.time or clock.now(), cable = cabling.key(link.link), totals = {} }
  for _, port in ipairs { link, link.peer } do
    local sample, counts = totals:get(port), {}
    for _, counter in ipairs(sample and COUNTERS or {}) do
      ---@cast sample Sample
      local counter_state = sample:state(counter)
      if counter_state == "ok" or counter_state == "saturated" then
        counts[counter] = sample:exact(counter)
      end
      mark.is_stuck = mark.is_stuck or counter_state == "saturated" or nil
    end
    mark.totals[cabling.key(port)] = counts
  end
  return mark
end

---@param kept Store
---@param key string
---@param mark Mark
local function put(kept, key, mark)
  local sql = "INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?, ?)"
  kept.db:run(sql, key, mark.cable, mark.time, mark.ended, state.encode(mark))
end

---Ends a cable's record at a mark. Call it inside a transaction.
---@param kept Store
---@param mark Mark
---@param why "quiet"|"replaced"|"repaired"
function marks.finish(kept, mark, why)
  mark.ended, mark.finding = why, nil
  kept.db:run("DELETE FROM marks WHERE cable = ?", mark.cable)
  put(kept, mark.cable, mark)
end

---@param kept Store
---@return table<string, Mark> ended by port
---@return Mark[] open
function marks.load(kept)
  local ended, open = {}, {}
  for _, row in ipairs(kept:rows("SELECT data FROM marks ORDER BY time")) do
    local mark = state.decode(row.data) --[[@as Mark]]
    local age = clock.now() - mark.time
    if not mark.ended and age >= WEEK and not mark.is_stuck then
      mark.ended = "quiet" -- unless it has gone on, which the totals since then will show
    end

    if mark.ended then
      for port in pairs(mark.totals) do
        ended[port] = mark
      end
    else
      table.insert(open, mark)
    end
  end
  return ended, open
end

---Enters the findings from the record. Call it inside a transaction.
---@param kept Store
---@param case Case
function marks.update(kept, case)
  local remembered = assert(case.options.remembered)
  for _, mark in pairs(remembered.marks) do
    if mark.finding then
      marks.finish(kept, mark, "quiet")
    end
  end

  local open = {}
  for _, mark in ipairs(remembered.records) do
    open[mark.finding.key] = mark
  end
  for _, finding in ipairs(case.findings) do
    local known = open[finding.key]
    local is_a_record = finding.in_record and catalog.kind_of(finding).cable
    local port = is_a_record and subjects.find(finding.subject, case.after.fabric)
    -- Once a stuck counter has been cleared, the week can begin.
    local mark = port and (not known or known.is_stuck) and marks.take(port, assert(case.after.sweep))
    if mark and not (known and mark.is_stuck) then
      mark.finding = known and known.finding or findings.keep(finding)
      put(kept, finding.key, mark)
    end
  end
  for _, repair in pairs(case.repairs) do
    local port = repair.action == "replaced" and subjects.find(repair.subject, case.after.fabric)
    if port then
      marks.finish(kept, marks.take(port, assert(case.after.sweep)), "replaced")
    end
  end
end

return marks
