script {
  summary = "Say what `watch` has seen: what is open, what happened at a time or to a job, or if a cable is clean",
  description = [[
It reads only the memory, and needs no fabric. Times are local. The status is 1 if a fault that it is asked about
is open and not acknowledged, or with --until, --at and --job if there was one then.]],
  examples = {
    "ibtally events",
    "ibtally events --at 03:10 --hosts 'gpu[001-064]'",
    "ibtally events --job 4711",
    "ibtally events --worst",
    "ibtally events --clean leaf01/3 --since 'yesterday 14:00'",
  },
  args = {
    { "--since", placeholder = "DURATION|TIME", help = "what has happened since then" },
    { "--until", placeholder = "DURATION|TIME", help = "and up to then" },
    { "--at", placeholder = "TIME", help = "what happened from 15 minutes before then to 5 minutes after" },
    { "--job", placeholder = "ID", help = "what happened to this Slurm job's hosts and paths while it ran" },
    { "--cable", placeholder = "ADDRESS", help = "only this cable, switch, host or serial number" },
    { "--hosts", type = "hostlist", help = "only these hosts, and the paths between them" },
    { "--kind", type = "list", help = "only these kinds of fault" },
    { "--worst", help = "rank the cables by their faults, in the last week or --since" },
    { "--top", type = "integer", min = 1, default = 10, help = "with --worst, how many" },
    { "--clean", placeholder = "ADDRESS", help = "has this cable had no fault --since, or since it was plugged in?" },
    { "--folder", placeholder = "DIR", help = "the folder of the memory, if `watch` was given one" },
  },
}

local catalog = require "ibtally.diagnose.catalog"
local clean = require "ibtally.show.clean"
local faults = require "ibtally.faults"
local happened = require "ibtally.show.happened"
local memory = require "ibtally.track.memory"
local past = require "ibtally.memory.past"
local question = require "ibtally.track.question"
local units = require "ibtally.common.units"

local WEEK = 7 * 86400

---@param fault Fault
local function report_fault(fault)
  local fields = faults.fields(fault)
  local ack = acks.covering(fields)
  local headline, is_a_sum = faults.headline(fault)
  local latest = units.when(fields.last_seen)
  if is_a_sum then
    latest = ("%s, when %s"):format(latest, fields.message)
  end
  fields.text = ("%s %s %s: %s\n  Open since %s, and last seen at %s.%s"):format(
    fields.severity, fields.kind, fields.place, headline, units.when(fault.opened), latest,
    ack and (" Acknowledged until %s."):format(units.when(ack["until"])) or "")
  out.finding(fields)
end

---@param data MemoryData
---@param asked Question
---@return Fault[]
local function open_faults(data, asked)
  local open = {}
  for _, fault in ipairs(faults.book(data.faults):open()) do
    if asked.is_wanted(faults.fields(fault)) then
      table.insert(open, fault)
    end
  end
  return open
end

---@param open Fault[]
---@param only_cables? boolean
---@return boolean
local function needs_doing(open, only_cables)
  for _, fault in ipairs(open) do
    if (catalog.kind_of(fault.seen).cable or not only_cables) and not acks.covering(faults.fields(fault)) then
      return true
    end
  end
  return false
end

---@param args table
function main(args)
  local folder = args.folder or memory.usual_folder()
  local data = memory.load(folder)
  if #data.stores == 0 then
    local device = fabric.traits().device
    local advice = "start `ibtally watch` or `ibtally serve`, or name its folder with --folder"
    out.reject(("%s has no memory%s: %s"):format(folder, device and " of the fabric of " .. device or "", advice))
  end
  local asked = question.of(args, data)
  memory.note_fabrics(asked.stores)
  if args.clean then
    return clean.judge(args.clean, asked, data)
  end

  local open, has_found = open_faults(data, asked), false
  if args.worst then
    happened.worst(asked, { since = asked.since or clock.now() - WEEK, finish = asked.reach }, data, args.top)
  elseif asked.since or asked.has_end or args.cable then
    has_found = happened.list(asked, { since = asked.since or 0, finish = asked.reach })
  else
    for _, fault in ipairs(open) do
      report_fault(fault)
    end
    out.summary { open_faults = #open, text = units.count(#open, "open fault") }
  end

  for _, kept in ipairs(asked.stores) do
    if asked.since then
      past.report_gaps(kept, { since = asked.since, finish = asked.finish })
    elseif not asked.has_end then
      past.report_stopped(kept)
    end
  end
  if asked.has_end and has_found or not asked.has_end and needs_doing(open, args.worst) then
    process.exit(1)
  end
end
