-- The cabling as it was last seen, and what has gone from it. That stays a finding until it is back or is retired.
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local findings = require "ibtally.diagnose.findings"

local baseline = {}

local DAY = 86400

---Something that has gone.
---@class Absence
---@field finding Finding
---@field since number
---@field retired? number from then on it is no finding, and neither are the ports that it has left down

---What the checks get of the memory.
---@class Remembered
---@field cabling? Reading nil if it is that of the window's first reading
---@field absences Absence[]
---@field marks table<string, Mark> those that have ended a record, by port
---@field records Mark[] the findings from the record that have not ended
---@field parts? Parts
---@field trends? Trend[] those that are not steady

---@param kept Store
---@return Absence[]
function baseline.absences(kept)
  local list = {}
  for i, row in ipairs(kept:rows("SELECT since, retired, finding FROM missing ORDER BY key")) do
    list[i] = { finding = state.decode(row.finding), since = row.since, retired = row.retired }
  end
  return list
end

---Gives the cabling as it was last seen, unless a topology has the same.
---@param kept Store
---@param found Fabric
---@return Reading|nil
function baseline.cabling(kept, found)
  local saved = kept:get("cabling") ~= found:digest() and kept:reading("cabling") or nil
  if saved then
    saved.ports = saved.fabric:ports()
    saved.time = kept:get("cabling_seen")
  end
  return saved
end

---@param kept Store
---@param finding Finding
---@param since number
---@param retired? number
function baseline.add(kept, finding, since, retired)
  local place, text = finding.subject.place, state.encode(findings.keep(finding))
  kept.db:run("INSERT OR IGNORE INTO missing VALUES (?, ?, ?, ?, ?, ?)", finding.key, finding.kind, place, since,
    retired, text)
end

---@param kept Store
---@param key string
---@param now number
function baseline.retire(kept, key, now)
  kept.db:run("UPDATE missing SET retired = ? WHERE key = ? AND retired IS NULL", now, key)
end

---Enters what a diagnosis of the whole fabric has found to be gone, or back. Call it inside a transaction.
---@param kept Store
---@param case Case
function baseline.update(kept, case)
  local found, now = case.after.fabric, assert(case.after.time)
  if cabling.cut_off(found) then
    return
  end

  for _, absence in ipairs(case.options.remembered.absences) do
    local finding = absence.finding
    if not catalog.kind_of(finding).persists(finding, case.after) then
      kept.db:run("DELETE FROM missing WHERE key = ?", finding.key)
    elseif finding.facts.is_whole_host and now - absence.since >= DAY then
      baseline.retire(kept, finding.key, now)
    end
  end
  for _, finding in ipairs(case.findings) do
    local kind = catalog.kind_of(finding)
    if kind.outage and kind.persists and not finding.facts.is_expected then
      baseline.add(kept, finding, now)
    end
  end

  if kept:get("cabling") ~= found:digest() then
    kept:keep_reading("cabling", clock.now(), found)
    kept:remember("cabling", found:digest())
    kept:note_identity(found)
  end
  kept:remember("cabling_seen", now)
end

return baseline
