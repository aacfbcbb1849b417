script {
  summary = "Say that a switch, a cable or a host has gone for good, so that it is no longer missed",
  description = "That also covers the ports that it has left down, until they have a link again.",
  examples = { "ibtally retire leaf07", "ibtally retire leaf02/31", "ibtally retire --list" },
  args = {
    { "address", help = "what has gone, or a port that is down" },
    { "--list", help = "list what is missed, and what has been retired" },
    { "--folder", placeholder = "DIR", help = "the folder of the memory, if `watch` was given one" },
  },
}

local baseline = require "ibtally.memory.baseline"
local cabling = require "ibtally.common.cabling"
local findings = require "ibtally.diagnose.findings"
local places = require "ibtally.track.places"
local rulebook = require "ibtally.diagnose.rules"
local store = require "ibtally.memory.store"
local subjects = require "ibtally.common.subjects"
local units = require "ibtally.common.units"

---@param absence Absence
local function report(absence)
  local finding = absence.finding
  local state_now = absence.retired and "retired at " .. units.when(absence.retired) or "missed"
  out.record("absence", {
    kind = finding.kind,
    place = finding.subject.place,
    since = units.time(absence.since),
    retired = absence.retired ~= nil,
    text = ("%s: gone since %s, %s"):format(finding.subject.place, units.when(absence.since), state_now),
  })
end

---@param absence Absence
---@param address string
---@param port Port|nil what the address is on the fabric now
---@return boolean
local function is_named(absence, address, port)
  local subject = absence.finding.subject
  for _, key in ipairs(port and absence.finding.facts.ports or {}) do
    if key == cabling.key(assert(port)) then
      return true
    end
  end
  return places.names(subject, address)
end

---Stands for a cable that went before anything was remembered.
---@param port Port
---@return Absence
local function absence_at(port)
  local draft = { facts = { ports = { cabling.key(port) } } }
  local finding = findings.new("missing-cable", draft, subjects.cable(port), rulebook.defaults())
  return { finding = finding, since = clock.now() }
end

---@param args table
function main(args)
  if not fabric.traits().live then
    out.reject("retire needs a live fabric")
  end
  local found = fabric.discover()
  local kept, why = store.of(args.folder or store.usual_folder(), found)
  if not kept then
    return out.reject(why .. ": become root, or name the watcher's folder with --folder")
  end

  local absences = baseline.absences(kept)
  if args.list or not args.address then
    for _, absence in ipairs(absences) do
      report(absence)
    end
    return out.summary { absences = #absences, text = units.count(#absences, "thing") .. " gone" }
  end

  local port, chosen = found:find(args.address), {}
  for _, absence in ipairs(absences) do
    chosen[#chosen + 1] = is_named(absence, args.address, port) and absence or nil
  end
  if #chosen == 0 and port and port.number > 0 and port.state == "Down" then
    chosen[1] = absence_at(port)
  elseif #chosen == 0 then
    local reason = port and "is still on the fabric" or "is neither on the fabric nor remembered as gone"
    local text = "%s %s, so there is nothing to retire: name a port that is down, or one of `ibtally retire --list`"
    out.reject(text:format(args.address, reason))
  end

  why = kept:write(function()
    for _, absence in ipairs(chosen) do
      absence.retired = absence.retired or clock.now()
      baseline.add(kept, absence.finding, absence.since)
      baseline.retire(kept, absence.finding.key, absence.retired)
    end
  end)
  if why then
    out.reject(why)
  end
  for _, absence in ipairs(chosen) do
    report(absence)
  end
  if fabric.traits().restarts then
    out.warn("a simulated fabric starts anew with each command, so `health` will find that again")
  end
end
