-- What `health` and `watch` do under `serve`, where each round is a run of its own.
local diagnosis = require "ibtally.diagnosis"
local checks = require "ibtally.checks"
local faults = require "ibtally.faults"
local readings = require "ibtally.readings"
local rounds = require "ibtally.rounds"
local sightings = require "ibtally.watch.sightings"
local units = require "ibtally.units"
local verdict = require "ibtally.verdict"

local served = {}

local PUBLISHED = "ibtally.watch.published"
local PUBLISH_EVERY = 55
local AT_ONCE = { usual = 0, flap = 0 }

---Turns a fault back into a finding, for the page.
---@param fault Fault
---@param found Fabric
---@return Finding
local function finding_of(fault, found)
  local seen = fault.seen --[[@as table]]
  local port = seen.node_guid and found:find(seen.node_guid .. (seen.port and "/" .. seen.port or ""))
  return {
    kind = seen.kind,
    severity = seen.severity,
    port = seen.port and port,
    node = not seen.port and port and port.node or nil,
    name = not port and seen.place or nil,
    evidence = seen.evidence or seen.message,
    advice = seen.advice or "",
    when = ("Open since %s, and last seen at %s."):format(units.time(fault.opened), units.time(fault.last_seen)),
    ack = acks.covering(faults.fields(fault)),
  }
end

---Publishes the report of a round with the open faults, if those have changed or the last one is a minute old.
---Of several scripts, the first to publish keeps doing so.
---@param case Case
---@param open Fault[]
---@param hosts? Scope
function served.publish(case, open, hosts)
  local findings, names = {}, {}
  for i, fault in ipairs(open) do
    findings[i] = finding_of(fault, case.after.fabric)
    names[i] = fault.seen.key .. tostring(findings[i].ack ~= nil)
  end
  local latest = { script = (process.self()), time = clock.now(), faults = table.concat(names, " ") }
  local last = state.recall(PUBLISHED)
  local is_fresh = last and last.faults == latest.faults and math.abs(latest.time - last.time) < PUBLISH_EVERY
  if is_fresh or last and last.script ~= latest.script then
    return
  end
  local shown = setmetatable({ findings = findings }, { __index = case })
  html.publish(require("ibtally.report.page").build(shown, nil, hosts))
  state.keep(PUBLISHED, latest)
end

---Judges the time since the last round. What has gone stays a finding until it is back.
---@param args table
---@param options DiagnosisOptions
function served.health(args, options)
  local name, round = "ibtally.health " .. process.self(), state.round() --[[@as integer]]
  local before = rounds.recall(name)
  if not before then
    before = rounds.next(nil, args.hosts, round)
    clock.sleep(args.window)
  end
  local after = rounds.next(before, args.hosts, round)
  rounds.keep(name, after)
  local _, case = diagnosis.run(readings.pair(before, after, args.hosts, true), options)
  verdict.report(case, true)

  local book = faults.book(state.recall(name .. " faults"))
  sightings.enter(book, case, AT_ONCE)
  for _, fault in ipairs(book:open()) do
    local kind = checks.kinds[fault.seen.kind]
    if kind and kind.persists and not case.by_key[fault.seen.key] then
      local fields = faults.fields(fault)
      fields.place, fields.count = nil, nil -- so that it stays the same series
      out.finding(fields)
    end
  end
  book:forget_old(math.huge)
  state.keep(name .. " faults", book.faults)
  served.publish(case, book:open(), args.hosts)
end

return served
