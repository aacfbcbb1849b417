-- The page that `serve` shows at /report: the latest round, with the faults that are open.
local faults = require "ibtally.faults"
local findings = require "ibtally.diagnose.findings"
local page = require "ibtally.report.page"
local units = require "ibtally.common.units"

local published = {}

local FRESH_FOR = 55

-- Of several scripts, the first to publish keeps doing so.
local PUBLISHER = "ibtally.report.publisher"

---@type { time: number, faults: string }|nil
local last

---@param fault Fault
---@return Finding
local function as_shown(fault)
  local finding = findings.keep(fault.seen --[[@as Finding]])
  finding.when = ("Open since %s, and last seen at %s."):format(units.time(fault.opened), units.time(fault.last_seen))
  finding.ack = acks.covering(faults.fields(fault))
  return finding
end

---Publishes the page, if the open faults have changed or the last one is a minute old. Outside `serve` it does nothing.
---@param case Case
---@param open Fault[]
function published.update(case, open)
  local script = process.self()
  local publisher = state.recall(PUBLISHER)
  if not state.round() or publisher and publisher.script ~= script then
    return
  end

  local shown, names = {}, {}
  for i, fault in ipairs(open) do
    shown[i] = as_shown(fault)
    names[i] = fault.seen.key .. tostring(shown[i].ack ~= nil)
  end
  local latest = { time = clock.now(), faults = table.concat(names, " ") }
  if last and last.faults == latest.faults and math.abs(latest.time - last.time) < FRESH_FOR then
    return
  end

  html.publish(page.build(setmetatable({ findings = shown }, { __index = case })))
  state.keep(PUBLISHER, { script = script })
  last = latest
end

return published
