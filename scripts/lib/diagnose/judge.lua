-- Runs checks on a pair of readings.
local Case = require "ibtally.diagnose.case"
local catalog = require "ibtally.diagnose.catalog"

local judge = {}

---Calls a function of a check. A mistake in a site's is noted, and the other checks go on.
---@param case Case
---@param check Check
---@param call fun()
---@return boolean done
function judge.guard(case, check, call)
  if not check.site then
    call()
    return true
  end

  local done, why = pcall(call)
  if not done then
    case:doubt { kind = "check-failed", message = ("the check %s failed: %s"):format(check.name, tostring(why)) }
  end
  return done
end

---Tells whether a check has what it needs, and notes a doubt if nothing else will say why not.
---@param case Case
---@param check Check
---@return boolean
local function needs_are_met(case, check)
  local needs = check.needs or {}
  if #needs > 0 and not case.delta then
    if not case.options.only_records then
      local message = "one reading holds only totals, so what is rising now is not known: give an earlier snapshot with --since"
      case:doubt { kind = "one-reading", message = message }
    end
    return false
  end

  for _, set in ipairs(needs) do
    local nothing_answered = case.after.fabric and case.delta.count == 0
    if not nothing_answered and case.delta:having(set) == 0 then
      local message = "the check %s did not run, since no port has %s in both readings"
      case:doubt { kind = "unmet-need", message = message:format(check.name, catalog.set_name(set)) }
      return false
    end
  end
  return true
end

---@param taken Taken
---@param options DiagnosisOptions with its `checks` and `rules`
---@param latest? Reading for a step of a history
---@return Case
function judge.run(taken, options, latest)
  local case = Case.new(taken, options, assert(options.rules), latest)
  for _, check in ipairs(options.checks) do
    if needs_are_met(case, check) then
      case.running = check
      case.has_run[check] = judge.guard(case, check, function()
        check.run(case)
      end)
    end
  end
  case.running = nil

  for _, broken in ipairs(options.checks.broken) do
    case:doubt { kind = "check-failed", message = ("the check %s cannot be used: %s"):format(broken.name, broken.why) }
  end
  return case
end

---Lists the sets and error counters that only some of the cabled ports have.
---@param case Case
---@return table[]
function judge.coverage(case)
  local cabled = {}
  for _, port in ipairs(case.after.ports) do
    if port.peer then
      table.insert(cabled, port)
    end
  end

  local read = case.delta:only(cabled)
  local wanted = pma.counters("errors") --[[@as CheckSet[] ]]
  for _, set in ipairs(catalog.sets(case.options.checks, case.rules)) do
    table.insert(wanted, set)
  end

  local coverage = {}
  for _, part in ipairs(wanted) do
    local having = read:having(part)
    if having < read.count and part ~= "phy_uptime" then -- that only settles what other counters show
      table.insert(coverage, { name = catalog.set_name(part), ports = having, of = read.count })
    end
  end
  return coverage
end

return judge
