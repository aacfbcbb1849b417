script {
  summary = "Say that a cable has been repaired, so that its old totals are no longer a finding",
  description = "It clears nothing. From now on only what the cable counts anew is judged, " ..
    "and `ibtally repairs` says whether the repair has held.",
  examples = { "ibtally repaired leaf01/3" },
  args = {
    { "address", required = true, help = "either end: a host, or a switch with /PORT" },
    { "--folder", placeholder = "DIR", help = "the folder of the memory, if `watch` was given one" },
  },
}

local cabling = require "ibtally.common.cabling"
local marks = require "ibtally.memory.marks"
local parts = require "ibtally.memory.parts"
local store = require "ibtally.memory.store"
local subjects = require "ibtally.common.subjects"
local units = require "ibtally.common.units"

---@param args table
function main(args)
  if not fabric.traits().live then
    out.reject("repaired needs a live fabric")
  end
  local found = fabric.discover()
  local port, why = found:find(args.address)
  if not port or not port.peer then
    return out.reject(why or args.address .. " has no link: name one end of a cable that is up")
  end

  local totals = pma.sweep({ port, port.peer }, { sets = { "errors", "phy_errors" }, patient = true })
  if totals.count < 2 then
    out.unchecked { kind = "not-saved", port = port, message = "both ends must be read, so nothing was noted" }
    return
  end
  local mark = marks.take(port, totals)
  local kept
  kept, why = store.of(args.folder or store.usual_folder(), found)
  why = why or assert(kept):write(function()
    local known = parts.of(assert(kept))
    known:put_repair(known:new_repair(subjects.cable(port.link), "repaired"))
    marks.finish(assert(kept), mark, "repaired")
  end)
  if why then
    out.reject(why .. ": become root, or name the watcher's folder with --folder")
  end

  local text = ("%s: its record starts anew at %s."):format(cabling.ends(port), units.when(mark.time))
  out.record("repair", { port = port, time = units.time(mark.time), text = text })
  if fabric.traits().restarts then
    out.warn("a simulated fabric starts anew with each command, so `health` will find its faults again")
  end
end
