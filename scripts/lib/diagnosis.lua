-- Turns two readings into a ranked list of causes, by running every check on them.
local Case = require "ibtally.diagnosis.case"
local checks = require "ibtally.checks"
local expectation = require "ibtally.expectation"
local impact = require "ibtally.impact"
local limits = require "ibtally.phy.limits"
local rates = require "ibtally.rates"
local rules = require "ibtally.diagnosis.rules"
local scope = require "ibtally.scope"
local slurm = require "ibtally.slurm"
local steps = require "ibtally.diagnosis.steps"
local suspects = require "ibtally.phy.suspects"
local symmetry = require "ibtally.symmetry"
local units = require "ibtally.units"
local verdict = require "ibtally.verdict"

local diagnosis = {}

---@class DiagnosisOptions
---@field expect? Expectation a saved topology or a plan to compare the cabling with
---@field expect_gbps? number the least that any link should run at
---@field jobs? SlurmJob[] name those of them that each finding hurts
---@field whole? boolean false if the topology is only a part of the fabric, and so does not show whom a fault hurts
---@field quiet? boolean report nothing as unchecked
---@field only? string[] the names of the bundled checks to run; by default all, and the site's
---@field visit? fun(interval: Taken) gets each step of a history

local LAST_RANK = 1000

---Lets a file set a limit for any counter, although most have none.
---@return string[] added
local function offer_every_counter()
  local added = {}
  for _, attribute in ipairs(pma.attributes()) do
    for _, counter in ipairs(pma.counters(attribute)) do
      if pma.describe(counter) and not rules.per_hour[counter] then
        rules.per_hour[counter] = math.huge
        table.insert(added, counter)
      end
    end
  end
  return added
end

---Applies a site's thresholds and severities, as `health` does. Call it before `diagnosis.run`.
---Stable.
---@param file? string /etc/ibtally/health.conf by default, if it exists
function diagnosis.load_rules(file)
  file = file or config.system_file("ibtally/health.conf")
  if not file then
    return
  end
  for _, broken in ipairs(checks.broken) do
    out.warn(("%s cannot set the names of %s: %s"):format(file, broken.name, broken.why))
  end

  local offered = offer_every_counter()
  config.override(rules, file)
  for _, counter in ipairs(offered) do
    if rules.per_hour[counter] == math.huge then
      rules.per_hour[counter] = nil
    end
  end
  for counter, limit in pairs(rules.per_hour) do
    rules.per_hour[counter] = tonumber(limit) -- a very large one comes as a string
  end
  rates.parse(rules.accept_rate) -- a mistake is better said before the work than after
  limits.parse(rules)
  for kind in pairs(checks.kinds) do
    if not checks.SEVERITIES[rules[kind].severity] then
      out.reject(("%s: %s.severity must be critical, major or minor"):format(file, kind))
    end
  end
end

---Lets --no-phy and --optics override the rules.
---@param args { no_phy?: boolean, optics?: boolean }
function diagnosis.choose_phy(args)
  if args.no_phy and args.optics then
    out.reject("--optics needs the PHY data that --no-phy turns off: give only one")
  elseif args.no_phy then
    rules.phy = false
  elseif args.optics then
    rules.phy = true
    rules.optics = true
  end
end

---@param a Finding
---@param b Finding
---@return boolean
local function is_worse(a, b)
  local a_stopped, b_stopped = a.ongoing == false, b.ongoing == false
  if (a.ack == nil) ~= (b.ack == nil) then
    return a.ack == nil
  elseif a_stopped ~= b_stopped then
    return b_stopped
  elseif a.severity ~= b.severity then
    return checks.SEVERITIES[a.severity] < checks.SEVERITIES[b.severity]
  end
  local a_rank = checks.kinds[a.kind].rank or LAST_RANK
  local b_rank = checks.kinds[b.kind].rank or LAST_RANK
  if a_rank ~= b_rank then
    return a_rank < b_rank
  elseif a.kind ~= b.kind then
    return a.kind < b.kind
  elseif a.weight ~= b.weight then
    return (a.weight or 0) > (b.weight or 0)
  end
  return (a.key or "") < (b.key or "")
end

---Sorts findings: the acknowledged last, those that go on before those that have stopped, and then the worst first.
---@param findings Finding[]
function diagnosis.rank(findings)
  table.sort(findings, is_worse)
end

---Calls a function of a check. A mistake in a site's is noted, and the other checks go on.
---@param case Case
---@param check Check
---@param call fun()
local function guard(case, check, call)
  if not check.site then
    return call()
  end
  local done, why = pcall(call)
  if not done then
    case:doubt { kind = "check-failed", message = ("the check %s failed: %s"):format(check.name, tostring(why)) }
  end
end

---Tells whether a check has what it needs, and notes a doubt if nothing else will say why not.
---@param case Case
---@param check Check
---@return boolean
local function needs_are_met(case, check)
  for _, set in ipairs(check.needs or {}) do
    if not case.delta then
      case:doubt {
        kind = "one-reading",
        message = "one reading holds only totals, so only the links were judged: errors and traffic need --since",
      }
      return false
    elseif case.delta.count > 0 and case.delta:having(set) == 0 then
      local message = "the check %s did not run, since no port has %s in both readings"
      case:doubt { kind = "unmet-need", message = message:format(check.name, checks.set_name(set)) }
      return false
    end
  end
  return true
end

---@param taken Taken
---@param options DiagnosisOptions
---@param shared? Details
---@return Case
local function judge(taken, options, shared)
  local case = Case.new(taken, options, shared)
  for _, check in ipairs(checks.choose(options.only)) do
    if needs_are_met(case, check) then
      guard(case, check, function()
        check.run(case)
      end)
    end
  end
  return case
end

---Lists the sets and error counters that only some of the cabled ports have.
---@param case Case
---@return table[]
local function coverage_of(case)
  local cabled = {}
  for _, port in ipairs(case.after.ports) do
    if port.peer then
      table.insert(cabled, port)
    end
  end
  local read = case.delta:only(cabled)

  local wanted = pma.counters("errors") --[[@as CheckSet[] ]]
  for _, set in ipairs(checks.sets(rules)) do
    table.insert(wanted, set)
  end
  local coverage = {}
  for _, part in ipairs(wanted) do
    local having = read:having(part)
    if having < read.count and part ~= "phy_uptime" then -- that only settles what other counters show
      table.insert(coverage, { name = checks.set_name(part), ports = having, of = read.count })
    end
  end
  return coverage
end

---Gives a finding its message, evidence and advice.
---@param case Case
---@param finding Finding
local function word(case, finding)
  local kind = finding.kind --[[@as string]]
  local facts = finding.facts --[[@as table]]
  local describe = checks.kinds[kind].describe
  if describe then
    guard(case, checks.owner(kind), function()
      finding.message, finding.evidence = describe(facts, finding)
    end)
  end
  finding.message = tostring(finding.message or kind)
  finding.evidence = tostring(finding.evidence or finding.message)

  local sentences, better_advice = suspects.word(finding)
  local hurts, way_out = impact.word(finding)
  sentences[#sentences + 1] = hurts
  finding.evidence = table.concat({ finding.evidence, unpack(sentences) }, " ")
  local is_sites_own = rules[kind].advice ~= checks.kinds[kind].advice
  finding.advice = finding.advice or not is_sites_own and better_advice or rules[kind].advice
  if way_out then
    finding.advice = finding.advice .. " " .. way_out
  end
  if facts.stuck and kind ~= "blind-spot" then
    local _, stuck = checks.kinds["blind-spot"].describe(facts, finding)
    finding.evidence = finding.evidence .. " " .. stuck
    finding.advice = finding.advice .. " Then clear:"
  end
  if finding.command then
    finding.advice = finding.advice .. " " .. finding.command
  end
end

---Makes a finding's value comparable between windows: events for each hour, other counts for each second.
---@param case Case
---@param finding Finding
---@return number|nil
local function level_of(case, finding)
  local value = tonumber(finding.value)
  local is_rate = finding.kind == "congestion" or (finding.counter or ""):match("_ber$")
  if not value or is_rate or not case.delta then
    return value
  elseif checks.kinds[finding.kind].counted then
    return value / math.max(case.delta.seconds / 3600, 1)
  end
  return value / case.delta.seconds
end

---Finds what is wrong, worst first. It reports what could not be checked, and leaves the findings to the caller.
---With a history, a fault in any of its steps is a finding.
---Stable.
---@param taken Taken from ibtally.readings
---@param options? DiagnosisOptions such as { expect_gbps = 400 }
---@return Finding[] findings
---@return Case case what a check gets, with `notes` for the reader and the records of what is `unsure`
function diagnosis.run(taken, options)
  local given = options or {}
  local case = judge(taken, given)
  if #(taken.earlier or {}) > 0 then
    steps.follow(case, taken, function(interval)
      if given.visit then
        given.visit(interval)
      end
      return judge(interval, given, case.details)
    end)
  end

  if rules.phy then
    suspects.annotate(case)
  end
  if given.whole ~= false then
    impact.annotate(case)
  end
  for _, finding in ipairs(case.findings) do
    word(case, finding)
    finding.level = level_of(case, finding)
    finding.ack = acks.covering(verdict.fields(finding))
  end
  diagnosis.rank(case.findings)

  for _, broken in ipairs(given.only and {} or checks.broken) do
    case:doubt { kind = "check-failed", message = ("the check %s cannot be used: %s"):format(broken.name, broken.why) }
  end
  if taken.before and taken.before.caveat then
    table.insert(case.notes, taken.before.caveat)
  end
  case.notes[#case.notes + 1] = scope.caveat(taken.hosts)
  case.coverage = case.delta and coverage_of(case)
  case.unsure = given.quiet and {} or case.doubts:emit()
  return case.findings, case
end

---Gives the options of `run` that a script's --expect, --expect-rate and --jobs ask for.
---@param args table
---@return DiagnosisOptions
function diagnosis.options(args)
  local options = {
    expect = expectation.load(args, rules.use_topology),
    expect_gbps = args.expect_rate and fabric.gbps(args.expect_rate),
  }
  if rawget(args, "jobs") then -- not every script has that option
    local jobs, why = slurm.running()
    options.jobs = jobs
    if not jobs then
      out.unchecked { kind = "no-jobs", message = "--jobs cannot name the jobs: " .. why }
    end
  end
  return options
end

---Notes the leaves and hosts that differ from their like, unless the case had something to compare the cabling with.
---@param case Case
function diagnosis.mention_odd_ones(case)
  local messages = {}
  for i, odd in ipairs(case.options.expect and {} or symmetry.odd_ones(case.after)) do
    messages[i] = odd.message
  end
  if #messages > 0 then
    local note = "Odd ones out: %s. `ibtally links --symmetry` lists them."
    local more = #messages > 3 and ("; and " .. units.count(#messages - 3, "other")) or ""
    table.insert(case.notes, note:format(table.concat(messages, "; ", 1, math.min(#messages, 3)) .. more))
  end
end

---Does nothing, since `run` dates its findings. Copies of the first release's `health` call it.
function diagnosis.date() end

return diagnosis
