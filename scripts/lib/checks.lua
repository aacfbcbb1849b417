-- Finds the checks that `health` runs: the bundled ones, and then each checks/NAME.lua on the search path.
local checks = {}

---A check is a file that returns this.
---@class Check
---@field run fun(case: Case) adds findings with `case:add`
---@field needs? CheckSet[] it is not run, and that is reported, unless some port has each of these
---@field uses? CheckSet[]|fun(rules: Rules): CheckSet[] read as well, where a port has them
---@field settings? table<string, any> defaults that health.conf can override, and `case.rules` gives
---@field kinds? table<string, Kind> the kinds of finding that it adds
---@field name? string given when it is loaded
---@field site? boolean given when it is loaded

---@alias CheckSet string|Attribute

---@class Kind
---@field severity Severity
---@field advice string
---@field describe? fun(facts: table, finding: Finding): string, string|nil gives the message and the evidence
---@field rank? number orders kinds of one severity, lowest first
---@field cable? boolean the cable or a module is at fault, so `cables` fails it
---@field harmless? boolean it hurts no host's traffic
---@field counted? boolean it counts events, so that the steps of a history add up
---@field present? boolean it is of no interest once it has stopped
---@field outage? boolean say how long it lasted
---@field persists? fun(finding: Finding, reading: Reading): boolean for a change: whether a later reading still has it

---@alias Severity "critical"|"major"|"minor"

-- Each passes over the symptoms that an earlier one has explained.
local BUNDLED = {
  "topology", "identities", "restarts", "agents", "damage", "physical", "limits", "congestion", "blindspots",
}

---@type table<Severity, integer>
checks.SEVERITIES = { critical = 1, major = 2, minor = 3 }

---@type Check[]
checks.list = {}

---@type table<string, Kind>
checks.kinds = {}

---The site's checks that cannot be used, and why.
---@type { name: string, why: string }[]
checks.broken = {}

-- Kinds and settings share the names of health.conf.
local owner_of = {}

---@param name any
---@param kind any
local function validate_kind(name, kind)
  if type(name) ~= "string" or not name:match("^%a[%w-]*$") then
    error(("the kind %q needs a name of letters, digits and -"):format(tostring(name)), 0)
  elseif type(kind) ~= "table" or not checks.SEVERITIES[kind.severity] then
    error(("the kind %s needs a severity: critical, major or minor"):format(name), 0)
  elseif type(kind.advice) ~= "string" then
    error(("the kind %s needs advice"):format(name), 0)
  end
end

---@param sets any
local function validate_sets(sets)
  if type(sets) ~= "table" then
    error('needs and uses are lists of sets, such as { "errors" }', 0)
  end
  for _, set in ipairs(sets) do
    pma.counters(set) -- raises for an unknown one
  end
end

local FIELDS = { run = true, needs = true, uses = true, settings = true, kinds = true }

---Raises unless a file has returned a check.
---@param check any
local function validate(check)
  if type(check) ~= "table" or type(check.run) ~= "function" then
    error("it must return a table with a function `run`", 0)
  end
  for field in pairs(check) do
    if not FIELDS[field] then
      error(("it has a field %q: the fields are needs, uses, settings, kinds and run"):format(tostring(field)), 0)
    end
  end
  validate_sets(check.needs or {})
  if type(check.uses) ~= "function" then
    validate_sets(check.uses or {})
  end
  for name, kind in pairs(check.kinds or {}) do
    validate_kind(name, kind)
  end
  for _, names in ipairs { check.kinds or {}, check.settings or {} } do
    for name in pairs(names) do
      if owner_of[name] then
        error(("the name %s belongs to %s: choose another"):format(name, owner_of[name].name), 0)
      end
    end
  end
end

---@param library string
---@param site boolean
local function load_check(library, site)
  local check = require(library)
  validate(check)
  check.name = library
  check.site = site
  for name, kind in pairs(check.kinds or {}) do
    owner_of[name] = check
    checks.kinds[name] = kind
  end
  for name in pairs(check.settings or {}) do
    owner_of[name] = check
  end
  table.insert(checks.list, check)
end

for _, name in ipairs(BUNDLED) do
  load_check("ibtally.checks." .. name, false)
end

-- During an outage, a mistake in one of the site's files must not take the other checks with it.
for _, library in ipairs(config.libraries("checks")) do
  local loaded, why = pcall(load_check, library, true)
  if not loaded then
    table.insert(checks.broken, { name = library, why = tostring(why) })
  end
end

---Lists some of the bundled checks by their short names, or all checks.
---@param names? string[]
---@return Check[]
function checks.choose(names)
  if not names then
    return checks.list
  end
  local chosen = {}
  for i, name in ipairs(names) do
    chosen[i] = require("ibtally.checks." .. name)
  end
  return chosen
end

---Gives the check that declares a kind.
---@param kind string
---@return Check
function checks.owner(kind)
  return owner_of[kind]
end

---@param set CheckSet
---@return string
function checks.set_name(set)
  if type(set) == "string" then
    return set
  end
  return set.name
end

---Lists the sets that the checks need or use, each once.
---@param rules Rules
---@return CheckSet[]
function checks.sets(rules)
  local sets = {}
  local listed = {}
  for _, check in ipairs(checks.list) do
    local uses = check.uses or {}
    if type(uses) == "function" then
      uses = uses(rules)
    end
    for _, list in ipairs { check.needs or {}, uses } do
      for _, set in ipairs(list) do
        if not listed[set] then
          listed[set] = true
          table.insert(sets, set)
        end
      end
    end
  end
  return sets
end

return checks
