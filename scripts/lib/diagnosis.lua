-- Turns two readings into a ranked list of causes, by running every check on them.
local catalog = require "ibtally.diagnose.catalog"
local disable = require "ibtally.diagnose.disable"
local expectation = require "ibtally.read.expectation"
local findings = require "ibtally.diagnose.findings"
local finish = require "ibtally.diagnose.finish"
local judge = require "ibtally.diagnose.judge"
local past = require "ibtally.memory.past"
local reading = require "ibtally.read.reading"
local readings = require "ibtally.readings"
local recall = require "ibtally.memory.recall"
local rulebook = require "ibtally.diagnose.rules"
local scope = require "ibtally.read.scope"
local slurm = require "ibtally.read.slurm"
local steps = require "ibtally.track.steps"
local store = require "ibtally.memory.store"
local units = require "ibtally.common.units"
local unsettled = require "ibtally.track.unsettled"

local diagnosis = {}

---How to judge. Those of `diagnosis.options` also say what to read.
---@class DiagnosisOptions: Request
---@field sets? CheckSet[]
---@field checks? Suite by default those of `health`
---@field rules? Rules by default those of `load_rules`
---@field record? boolean judge the totals too, as `health` does
---@field expect? Expectation a saved topology or a plan to compare the cabling with
---@field expect_gbps? number the least that any link should run at
---@field host? HostExpectations what a host should have
---@field ways? table<string, table> routes from `routes.trace`, by their direction
---@field jobs? SlurmJob[] name those of them that each finding hurts
---@field whole? boolean false if the topology is only a part of the fabric, and so does not show whom a fault hurts
---@field has_all_links? boolean although it is not `whole`, the topology shows whom it cuts off to pull a module
---@field only_records? boolean nobody expects a verdict on the counters of a single reading
---@field remembered? Remembered
---@field open? Fault[] those of a watch, which know what was where a port is down now; their commands are renewed
---@field modules_due? Port[] those whose modules it is time to read and judge
---@field leaves_memory? boolean read the memory, and enter nothing
---@field has_spans? boolean longer spans will be judged too, which settle what is too few in this one
---@field with_odd_ones? boolean note what differs from its like, where no saved topology says what should be there
---@field with_old_faults? boolean add all that a watcher has left open, however long ago it struck
---@field quiet? boolean report nothing as unchecked
---@field visit? fun(step: Taken) gets each step of a history

---Applies a site's thresholds and severities, as `health` does. Call it before `diagnosis.run`.
---Stable.
---@param file? string /etc/ibtally/health.conf by default, if it exists
function diagnosis.load_rules(file)
  file = file or config.system_file("ibtally/health.conf")
  if file then
    rulebook.override(rulebook.in_force(), file)
  end
end

---Gives the rules that a script's --threshold-file, --no-phy and --optics ask for.
---@param args { threshold_file?: string, no_phy?: boolean, optics?: boolean }
---@return Rules
function diagnosis.rules(args)
  local rules = rulebook.load(args.threshold_file)
  if args.no_phy and args.optics then
    out.reject("--optics needs the PHY data that --no-phy turns off: give only one")
  elseif args.no_phy then
    rules.phy = false
  elseif args.optics then
    rules.phy = true
    rules.optics = true
  end
  return rules
end

---@return SlurmJob[]|nil
local function running_jobs()
  local jobs, why = slurm.running()
  if not jobs then
    out.unchecked { kind = "no-jobs", message = "--jobs cannot name the jobs: " .. why }
  end
  return jobs
end

---@param declared table what `main` gets
---@return table args in which an option that the script does not have is simply not given
local function given_args(declared)
  local args = {}
  for name, value in pairs(declared) do
    args[name] = value
  end
  return args
end

---@param options DiagnosisOptions changed in place, unless this raises
---@param args table
local function settle(options, args)
  local rules = diagnosis.rules(args)
  local use_site_topology = rules.use_topology and options.checks == catalog.fabric
  options.expect = expectation.load(args, options.scope, use_site_topology)
  options.rules = rules
  options.sets = catalog.sets(options.checks, rules)
  options.turns = catalog.turns(options.checks, rules)
  options.jobs = args.jobs and running_jobs()
  if options.checks == catalog.fabric and not rules.phy then
    fabric.configure { phy = false } -- a site's check could ask for it in spite of the rules
  end
end

---@param options DiagnosisOptions
---@return boolean|nil
local function notes_odd_ones(options)
  return options.with_odd_ones and not options.expect
end

---Gives what to read and how to judge it, from whichever of `health`'s options a script has.
---@param declared table what `main` gets
---@param checks? Suite
---@return DiagnosisOptions
function diagnosis.options(declared, checks)
  local args = given_args(declared)
  local options = {
    checks = checks or catalog.fabric,
    record = true,
    scope = scope.of(args, not checks),
    expect_gbps = args.expect_rate and fabric.gbps(args.expect_rate),
  }
  settle(options, args)
  function options.meanwhile(first)
    local all = notes_odd_ones(options) and catalog.choose({ "symmetry" }, options.checks) or options.checks
    judge.prepare(assert(all), first, assert(options.rules))
  end
  return options
end

---Reads the site's rules, its topology and the running jobs again, for a script that goes on.
---While a file is wrong, what it said before still holds.
---@param options DiagnosisOptions changed in place
---@param declared table what `main` gets
function diagnosis.refresh(options, declared)
  local is_read, why = pcall(settle, options, given_args(declared))
  if not is_read then
    out.unchecked { kind = "bad-settings", message = tostring(why) .. "; the settings from before still hold" }
  end
end

---@param given? DiagnosisOptions
---@return DiagnosisOptions
local function with_defaults(given)
  local options = { checks = catalog.fabric, rules = rulebook.in_force() }
  for name, value in pairs(given or {}) do
    options[name] = value
  end
  return options
end

-- The note names this many.
local ODD_ONES_NAMED = 3

---@param case Case changed in place
local function note_odd_ones(case)
  local options = { checks = catalog.choose { "symmetry" }, rules = case.rules }
  local messages = {}
  for i, odd in ipairs(judge.run(reading.alone(case.after), options).findings) do
    messages[i] = odd.message
  end
  if #messages == 0 then
    return
  end

  local named = table.concat(messages, "; ", 1, math.min(#messages, ODD_ONES_NAMED))
  if #messages > ODD_ONES_NAMED then
    named = ("%s; and %s"):format(named, units.count(#messages - ODD_ONES_NAMED, "other"))
  end
  table.insert(case.notes, ("Odd ones out: %s. `ibtally links --symmetry` lists them."):format(named))
end

---Finds what is wrong, worst first. It reports what could not be checked, and leaves the findings to the caller.
---With a history, a fault in any of its steps is a finding.
---Stable.
---@param taken Taken from ibtally.readings
---@param options? DiagnosisOptions such as { expect_gbps = 400 }; with `record = true` the totals are judged too
---@return Finding[] findings
---@return Case case what a check gets, with `notes` for the reader and the records of what is `unsure`
function diagnosis.run(taken, options)
  local case = judge.run(taken, with_defaults(options))
  if #(taken.earlier or {}) > 0 then
    steps.follow(case, taken)
  end
  finish.findings(case)

  case.notes[#case.notes + 1] = case.before.caveat
  case.notes[#case.notes + 1] = scope.caveat(case.after.scope)
  if notes_odd_ones(case.options) then
    note_odd_ones(case)
  end
  if case.delta and case.after.fabric then
    case.coverage = judge.coverage(case)
  end
  if not case.options.quiet then
    case.unsure = case.doubts:emit()
  end
  return case.findings, case
end

---Gives the time that --since asks the memory for: a duration, where there is no history to take it from.
---@param args table
---@return number|nil
local function since_in_memory(args)
  local age = args.since and clock.seconds(args.since)
  return age and not args.history and not os.getenv("IBTALLY_HISTORY") and clock.now() - age or nil
end

---Opens the memory that a diagnosis of the whole fabric keeps up to date.
---@param found Fabric
---@return Store|nil
local function memory_to_write(found)
  local kept, why = store.of(store.usual_folder(), found)
  if not kept then
    out.warn(("the cabling is not remembered: %s"):format(why))
  end
  return kept
end

---Takes the readings that a script's options ask for, and judges them with what the fabric's memory knows.
---@param declared table what `main` gets
---@param options DiagnosisOptions from `diagnosis.options`
---@param taken? Taken readings that the script has taken itself
---@return Finding[] findings
---@return Case case
function diagnosis.with_memory(declared, options, taken)
  local args = given_args(declared)
  local since = since_in_memory(args)
  if since then
    args.since = nil
  end
  taken = taken or readings.one_or_two(args, options)

  local found = taken.after.fabric
  if args.since or args.history then -- that earlier reading stands in for the remembered cabling
    recall.lend(options, found)
    return diagnosis.run(taken, options)
  end

  local is_writer = options.checks == catalog.fabric and recall.is_lasting() and not options.scope
    and not options.leaves_memory
  local kept = is_writer and memory_to_write(found) or (since or recall.is_lasting()) and recall.find(found) or nil
  if since and not (kept and past.last_watched(kept)) then
    out.reject("--since with a duration needs the memory of a `watch` on this fabric, or --history DIR")
  end
  options.remembered = kept and recall.is_lasting() and recall.of(kept, taken.after) or nil

  local _, case = diagnosis.run(taken, options)
  local why = kept and options.remembered and is_writer and kept:write(function()
    recall.enter(kept, case)
  end)
  if why then
    out.warn("the cabling is not remembered: " .. why)
  end
  if kept and since then
    past.look_back(kept, case, since)
    disable.choose(case) -- the commands that the watcher gave then may not be safe now
  elseif not options.leaves_memory then
    case.unsettled = unsettled.add(case)
  end
  return case.findings, case
end

---Reports a finding, with the record that `health` gives it.
---Stable.
---@param finding Finding
---@param text? string|false its text form: by default one line, and with false none
function diagnosis.report(finding, text)
  local record = findings.record(finding)
  record.text = text
  if text == nil then
    record.text = ("%s %s: %s: %s"):format(finding.severity, finding.kind, finding.subject.place, finding.message)
  end
  out.finding(record)
end

return diagnosis
