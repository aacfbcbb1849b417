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
      local message = "one reading holds only totals, so what is rising now is not known: "
        .. "give an earlier snapshot with --since"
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

---Lets some checks use the wait after a first reading.
---@param checks Suite
---@param first Reading
---@param rules Rules
function judge.prepare(checks, first, rules)
  for _, check in ipairs(checks) do
    if check.prepare and not check.site then
      check.prepare(first, rules)
    elseif check.prepare then
      local done, why = pcall(check.prepare, first, rules)
      if not done then
        out.unchecked { kind = "check-failed", message = ("the check %s failed: %s"):format(check.name, tostring(why)) }
      end
    end
  end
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

-- The other named sets have rows, or only settle what these show.
local OF_PORTS = { errors = true, traffic = true, fec = true, phy_errors = true }

---@param set CheckSet
---@return boolean
local function is_of_ports(set)
  if type(set) ~= "string" or OF_PORTS[set] then
    return true
  end
  for _, attribute in ipairs(pma.attributes()) do
    if attribute == set then
      return true
    end
  end
  return false
end

---Lists the sets and error counters that only some of the cabled ports have.
---@param case Case
---@return table[]
function judge.coverage(case)
  -- These are counted and taken away, since a copy of all the others would be large.
  local uncabled = fabric.where(case.after.ports, function(port)
    return not port.peer
  end)
  local delta, totals = assert(case.delta), assert(case.after.sweep)
  local left_out = { [delta] = delta:only(uncabled), [totals] = totals:only(uncabled) }
  local read = delta.count - left_out[delta].count
  local wanted = pma.counters("errors") --[[@as CheckSet[] ]]
  for _, set in ipairs(catalog.sets(case.options.checks, case.rules)) do
    if is_of_ports(set) then
      table.insert(wanted, set)
    end
  end

  local coverage = {}
  for _, part in ipairs(wanted) do
    -- A watch reads the PHY in turns, so most of one round's deltas lack it.
    local from = part == "phy_errors" and (case.options.turns or 1) > 1 and totals or delta
    local having = from:having(part) - left_out[from]:having(part)
    if having < read then
      table.insert(coverage, { name = catalog.set_name(part), ports = having, of = read })
    end
  end
  return coverage
end

return judge
