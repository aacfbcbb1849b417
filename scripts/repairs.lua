script {
  summary = "List the jobs for the crew, and say whether the last repairs have held",
  description = [[
It answers from the memory of a running `watch`, and otherwise looks at the fabric as `health` does, and adds what a
stopped watcher has left open. With --format csv it writes one plain table of the jobs that need hands. The status is 1
if a job is open and not acknowledged.]],
  examples = { "ibtally repairs", "ibtally --format csv repairs --plan plan.csv > work-list.csv" },
  args = {
    { "--plan", type = "path", help = "a cabling plan, whose other columns give each job its rack and label" },
    { "--columns", placeholder = "A,B,C,D", help = "the plan's headings: one end's device and port, then the other's" },
    { "--hca-map", type = "path", help = "a CSV file of port,hca-name: which adapter a host's port in the plan is" },
    { "--all", help = "also the modules that were replaced without a fault, and in CSV the finished repairs" },
    { "--folder", placeholder = "DIR", help = "the folder of the memory, if `watch` was given one" },
    { "--window", type = "duration", default = "5s", positive = true, help = "with no watcher, the time to look for" },
    { "--threshold-file", type = "file", help = "with no watcher, overrides of the rules" },
    { "--no-phy", help = "with no watcher, do not read NVIDIA's PHY counters, nor any module" },
    { "--optics", help = "with no watcher, read and judge every module" },
  },
}

local adapters = require "ibtally.track.adapters"
local diagnosis = require "ibtally.diagnosis"
local jobsheet = require "ibtally.show.jobsheet"
local memory = require "ibtally.track.memory"
local past = require "ibtally.memory.past"
local plan = require "ibtally.read.plan"
local recall = require "ibtally.memory.recall"
local units = require "ibtally.common.units"
local worklist = require "ibtally.worklist"

---What a work list is made from.
---@class Evidence
---@field defects Defect[]
---@field kept? Store
---@field fabric? Fabric
---@field source string in words
---@field is_remembered? boolean

---Names the command that checks what a memory is of.
---@param kept Store|nil
---@return string
local function checker_of(kept)
  return kept and kept:get("host") and "`ibtally hostcheck`" or "`ibtally health`"
end

---@param kept Store
local function report_blind_spots(kept)
  past.report_stopped(kept)
  local cables = past.unchecked_cables(kept)
  if cables > 0 then
    local message = ("the watch cannot check %s: %s says why"):format(units.count(cables, "cable"), checker_of(kept))
    out.unchecked { kind = "not-watched", message = message }
  end
end

---@param args table
---@return Evidence[] one for each fabric that is watched; none if there is no such watcher
local function from_memory(args)
  local list, used = {}, {}
  for _, kept in ipairs(memory.load(args.folder or memory.usual_folder()).stores) do
    local time, is_current = past.last_watched(kept)
    local is_only_host = kept:get("host") and adapters.are_all_ethernet()
    if args.folder or is_only_host or is_current and not kept:get("scope") and not kept:get("host") then
      table.insert(used, kept)
      report_blind_spots(kept)
      local last = args.plan and kept:reading("last")
      local source = time and "by the watch up to " .. units.when(time) or "by the memory"
      local found = last and last.fabric or nil
      local defects = worklist.remembered(kept)
      table.insert(list, { defects = defects, kept = kept, fabric = found, source = source, is_remembered = true })
    end
  end
  if args.folder and #list == 0 then
    out.reject(args.folder .. " has no memory: name the folder of a `watch`, or leave out --folder")
  end
  memory.note_fabrics(used)
  return list
end

---@param args table
---@return Evidence
local function from_fabric(args)
  local options = diagnosis.options { threshold_file = args.threshold_file, no_phy = args.no_phy, optics = args.optics }
  options.with_old_faults = true
  local _, case = diagnosis.with_memory(args, options)
  local known = options.remembered and options.remembered.parts
  local open = case.unsettled or {}
  local source = "by the fabric at " .. units.when(case.after.time or clock.now())
  return {
    defects = worklist.found(case, open),
    kept = known and known.kept or fabric.traits().live and recall.find(case.after.fabric) or nil,
    fabric = case.after.fabric,
    source = next(open) and source .. ", and by what a `watch` has left open" or source,
  }
end

---@param jobs Job[]
---@param others integer
---@param evidence Evidence
---@return integer open
local function report_summary(jobs, others, evidence)
  local counts = { open = 0, acknowledged = 0, held = 0, ["too early"] = 0 }
  for _, job in ipairs(jobs) do
    local sort = job.is_acknowledged and "acknowledged" or counts[job.status] and job.status or "open"
    counts[sort] = counts[sort] + 1
  end

  local sentences = { ("%s, %s."):format(units.count(counts.open + counts.acknowledged, "job"), evidence.source) }
  if counts.acknowledged > 0 then
    table.insert(sentences, ("The status leaves out %s."):format(units.count(counts.acknowledged, "acknowledged job")))
  end
  if counts.held + counts["too early"] > 0 then
    local text = "Of the other repairs, %d held, and for %d it is too early to say."
    table.insert(sentences, text:format(counts.held, counts["too early"]))
  end
  if others > 0 then
    local lister = evidence.is_remembered and "`ibtally events`" or "`ibtally health`"
    table.insert(sentences, ("%s has %s, for no crew."):format(lister, units.count(others, "other fault")))
  end
  out.summary {
    jobs = counts.open + counts.acknowledged,
    acknowledged = counts.acknowledged,
    held = counts.held,
    too_early = counts["too early"],
    other_faults = others,
    text = term.wrap(table.concat(sentences, " "), jobsheet.width()),
  }
  return counts.open
end

---@param args table
function main(args)
  if (args.columns or args.hca_map) and not args.plan then
    out.reject("--columns and --hca-map are for a cabling plan: add --plan FILE")
  end
  local is_for_the_crew = jobsheet.begin() and not args.all
  local planned = args.plan and plan.read(args.plan, args)
  local evidence = from_memory(args)
  evidence[1] = evidence[1] or from_fabric(args)

  local jobs, others = {}, 0
  for _, one in ipairs(evidence) do
    local own, not_jobs = worklist.make(one.defects, one.kept, args.all)
    if planned and one.fabric then
      worklist.add_plan(own, planned, one.fabric)
    end
    for _, job in ipairs(own) do
      table.insert(jobs, job)
    end
    others = others + not_jobs
  end

  for number, job in ipairs(jobs) do
    local is_finished = job.status == "held" or job.status == "too early"
    if not (is_finished and is_for_the_crew) then
      jobsheet.report(number, job)
    end
  end
  if report_summary(jobs, others, evidence[1]) > 0 then
    process.exit(1)
  end
end
