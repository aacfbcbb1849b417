-- What a page shows of a case. It holds on to neither the earlier reading nor the delta, so `serve` can keep it.
local ports = require "ibtally.report.ports"
local verdict = require "ibtally.show.verdict"

local shown = {}

---@class Shown
---@field after Reading
---@field window? ReportWindow nil if there is only one reading
---@field ports_read integer
---@field findings ShownFinding[]
---@field is_watched? boolean they are the open faults of a script that goes on
---@field unchecked table[] records
---@field notes string[]
---@field rules Rules
---@field earlier Fabric[] topologies that may still have what has gone
---@field hardware table<Node, Hardware>
---@field marks table<string, Mark>
---@field trends Trend[]
---@field parts? Parts the memory, if there is one

---@class ShownFinding: Finding
---@field life? { opened: number, strikes: integer? } of an open fault

---@param case Case
---@return Fabric[]
local function earlier_topologies(case)
  local options, found = case.options, {}
  local last_seen = options.remembered and options.remembered.cabling
  found[#found + 1] = case.before.fabric ~= case.after.fabric and case.before.fabric or nil
  found[#found + 1] = options.expect and options.expect.fabric
  found[#found + 1] = last_seen and last_seen.fabric
  return found
end

---@param case Case its `delta` is nil if there is only one reading
---@param unchecked? table[] the records of what was not checked; by default the case's own
---@return Shown
function shown.of(case, unchecked)
  local remembered = case.options.remembered or {}
  local notes = { unpack(case.notes) }
  notes[#notes + 1] = case.rules_out
  notes[#notes + 1] = verdict.coverage(case)
  return {
    after = case.after,
    window = case.delta and ports.window(case),
    ports_read = (case.delta or case.after.sweep).count,
    findings = case.findings,
    unchecked = unchecked or case.unsure,
    notes = notes,
    rules = case.rules,
    earlier = earlier_topologies(case),
    hardware = case.hardware or {},
    marks = remembered.marks or {},
    trends = remembered.trends or {},
    parts = remembered.parts,
  }
end

return shown
