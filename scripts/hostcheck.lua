script {
  summary = "Check this host's ports and error counters, for Slurm or NHC",
  description = [[
Every selected port must be active, and its error counters must not have risen since the last run. The first run after
a boot only records them. It never opens an excluded device. Unless they are expected, it leaves out spare
ports, unassigned virtual functions, a multi-plane adapter's management half, and what manages NVSwitches.]],
  examples = { "ibtally hostcheck --ports 2", "ibtally hostcheck --expect mlx5_0/1=200 --exclude 'mlx5_bond*'" },
  args = {
    { "--expect", repeated = true, placeholder = "DEV[/PORT][=GB/S]", help = "this must be there, and at this rate" },
    { "--ports", type = "integer", min = 1, help = "at least this many ports must be there" },
    { "--rate", type = "number", positive = true, help = "the least rate of any other port, in Gb/s" },
    { "--link-layer", choices = { "infiniband", "ethernet" },
      help = "only this layer, which must have a port" },
    { "--include", repeated = true, placeholder = "GLOB", help = "only these devices, or DEVICE/PORT" },
    { "--exclude", repeated = true, placeholder = "GLOB", help = "not these" },
    { "--ignore", type = "list", repeated = true, help = "counters to leave out" },
    { "--links-only", help = "leave out every counter, and keep no state" },
    { "--threshold-file", type = "file", help = "lines of Counter=limit, in counts each second, over health.conf" },
    { "--hold", type = "duration", help = "keep a rise as a finding for this long, in every run" },
    { "--state", placeholder = "FILE", help = "where the last run is kept; hostcheck.json in the state folder" },
  },
}

local catalog = require "ibtally.diagnose.catalog"
local diagnosis = require "ibtally.diagnosis"
local faults = require "ibtally.faults"
local findings = require "ibtally.diagnose.findings"
local hostlinks = require "ibtally.read.hostlinks"
local hosts = require "ibtally.read.hosts"
local hostselect = require "ibtally.read.hostselect"
local lastrun = require "ibtally.track.lastrun"
local reading = require "ibtally.read.reading"
local rulebook = require "ibtally.diagnose.rules"
local tracker = require "ibtally.track.tracker"
local units = require "ibtally.common.units"

-- Without --hold, a rise is kept this long for a run that has it.
local RISES_KEPT = 86400

---Gives the rules that choose the links. Until those are read, any new name in the file may be one of their counters.
---@param threshold_file string|nil
---@return Rules
local function rules_of_choice(threshold_file)
  local rules, new_names = rulebook.load(), {}
  if threshold_file then
    for _, setting in ipairs(config.read(threshold_file)) do
      local is_new = rules[setting.name] == nil and not setting.name:find(".", 1, true)
      new_names[#new_names + 1] = is_new and setting.name or nil
    end
    rulebook.override(rules, threshold_file, new_names)
  end
  return rules
end

---A limit can be set for any counter that ibtally knows, or that a port has.
---@param rules Rules changed in place
---@param args table
---@param now Reading
local function adjust_limits(rules, args, now)
  local is_here = {}
  for _, sample in assert(now.sweep):rows() do
    for _, counter in ipairs(sample:names()) do
      is_here[counter] = true
    end
  end
  local function is_counter(name)
    return is_here[name] or pma.describe(name) ~= nil
  end

  if args.threshold_file then
    local counters = {}
    for _, setting in ipairs(config.read(args.threshold_file)) do
      if is_counter(setting.name) then
        table.insert(counters, setting.name)
      end
    end
    rulebook.override(rules, args.threshold_file, counters)
  end
  for _, counter in ipairs(args.ignore) do
    if not is_counter(counter) then
      out.reject(("--ignore: %q is no counter that ibtally knows, or that a port has"):format(counter))
    end
    rulebook.host_limits(rules, counter)[counter] = nil
  end
end

---@param finding Finding
---@param ending? string
local function report(finding, ending)
  local subject = finding.subject
  local text = finding.message
  if not term.size() and not finding.facts.expected then -- otherwise the line says what is wanted
    text = text .. ". " .. finding.advice:gsub("%.$", "")
  end
  text = text .. (ending or "")
  if subject.device then
    text = hostselect.name_of { device = subject.device, port = subject.port } .. ": " .. text
  end
  if finding.ack then
    text = ("%s (acknowledged until %s)"):format(text, units.when(finding.ack["until"]))
  end
  if term.size() then -- Slurm and NHC take one line for a reason
    text = text .. "\n" .. term.style("  " .. finding.advice, "dim")
  end
  diagnosis.report(finding, text)
end

---Enters this run's rises, and reports those of earlier runs that are still held.
---@param book Book
---@param case Case
---@param args table
local function hold_rises(book, case, args)
  local hold = args.hold or 0
  tracker.enter(book, case, { quiet = math.max(hold, RISES_KEPT) })
  book:forget_old(math.huge)

  local is_ignored = {}
  for _, counter in ipairs(args.ignore) do
    is_ignored[counter] = true
  end
  for _, fault in ipairs(book:open()) do
    local rise = fault.seen --[[@as Finding]]
    local subject = rise.subject
    local is_wanted = rise.counter and not is_ignored[rise.counter] and case.rules[rise.kind].enabled
      and case.options.host.is_wanted(assert(subject.device), subject.port)
    if case.by_key[rise.key] then
      fault.extra.hold = hold
    elseif is_wanted and clock.now() - fault.last_seen < math.max(fault.extra.hold or 0, hold) then
      local held = findings.keep(rise)
      held.first_seen = units.time(fault.last_seen)
      held.ack = acks.covering(findings.record(held))
      report(held, (" (held since %s)"):format(units.when(fault.last_seen)))
    end
  end
end

---Slurm and NHC want silence from a good host. A person must be told whether any counter was judged.
---@param links HostLink[]
---@param has_compared boolean
---@return string|false
local function closing_text(links, has_compared)
  if not term.size() then
    return false
  elseif has_compared then
    return units.count(#links, "port") .. " checked, and compared with the last run."
  end
  return units.count(#links, "port") .. " checked. The counters were only recorded, since there is no earlier run "
    .. "in this boot: run it again in a minute."
end

---@param args table
function main(args)
  local rules = rulebook.load()
  local checks = args.links_only and catalog.without_counters(catalog.host, rules) or catalog.host

  local last = args.links_only and lastrun.none() or lastrun.load(args.state)
  local links, expected = hostlinks.choose(args, rules_of_choice(args.threshold_file), last.host.name, last.samples)
  local now = hosts.reading(rdma.sweep(links, { sets = catalog.sets(checks, rules) }))
  adjust_limits(rules, args, now)

  local taken = last.reading and hosts.pair(last.reading, now) or reading.alone(now)
  local found, case = diagnosis.run(taken, { checks = checks, rules = rules, host = expected, only_records = true })
  for _, finding in ipairs(found) do
    report(finding)
  end
  for _, note in ipairs(case.notes) do
    out.record("note", { message = note, text = term.size() and term.style(note, "dim") or false })
  end
  if args.links_only then
    out.summary { ports = #links, text = false }
    return
  end

  local book = faults.book(last.faults)
  hold_rises(book, case, args)
  out.flush() -- the problems must be out before the readings that show them are replaced
  lastrun.save(last, now, book)
  local has_compared = last.reading ~= nil
  out.summary { ports = #links, compared = has_compared, text = closing_text(links, has_compared) }
end
