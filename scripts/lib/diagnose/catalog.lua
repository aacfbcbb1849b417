-- Finds the checks: the bundled ones, and then each checks/NAME.lua and checks/host/NAME.lua on the search path.
local catalog = {}

---A check is a file that returns this.
---@class Check
---@field run fun(case: Case) adds findings with `case:add`
---@field needs? CheckSet[] it is not run, and that is reported, unless some port has each of these
---@field uses? CheckSet[]|fun(rules: Rules): CheckSet[] read as well, where a port has them
---@field prepare? fun(first: Reading, rules: Rules) does slow work in the wait for the second reading, if there is one
---@field judged? fun(case: Case, finding: Finding): boolean whether it would have made an earlier finding again
---@field settings? table<string, any> defaults that health.conf can override, and `case.rules` gives
---@field validate? fun(rules: Rules) stops with status 2 if one of its settings is wrong
---@field kinds? table<string, Kind> the kinds of finding that it adds
---@field name? string given when it is loaded
---@field site? boolean given when it is loaded

---All that others may know of a kind. Nothing outside the checks goes by its name.
---@class Kind
---@field severity Severity
---@field advice string
---@field advice_if? table<Severity, string> for a finding to which its check gives another severity
---@field describe? fun(facts: table, finding: Finding): string, string|nil gives the message and the evidence
---@field rank? number orders kinds of one severity, lowest first
---@field cable? boolean the cable or a module is at fault, so `cables` fails it
---@field by_a_part? boolean a worn module, fibre or port is the usual cause, so repairs are followed
---@field shows_after? number the seconds of watching that it takes to show
---@field spare_part? boolean it is a job for the crew, although no cable is at fault
---@field harmless? boolean it hurts no host's traffic
---@field bit_errors? boolean bits arrive wrong
---@field loses_packets? boolean its cable's error counters show it
---@field bottleneck? boolean the link works, and carries less than it should
---@field went_down? boolean the firmware's reason for the last link-down explains it
---@field comes_and_goes? boolean its link may be down just when it is read
---@field unplugged? boolean its cable has no link
---@field of_host? string the kind that stands for it when all the links of a host have it
---@field takes_cables? boolean the cables of its node cannot be judged
---@field spreads? boolean it can follow from a fault elsewhere
---@field counted? boolean it counts events, which add up from one reading to the next
---@field present? boolean it is a state, and of no interest once it has stopped
---@field outage? boolean say how long it lasted
---@field quiet? number the seconds for which it must stay away to be cleared, if not the usual
---@field persists? fun(finding: Finding, reading: Reading): boolean for a change: whether a later reading still has it
---@field returns_as? fun(finding: Finding, reading: Reading, seconds: number): string|nil, Draft|nil once it is back
---@field may_stay? boolean such a change may be meant, so a watcher lets it clear
---@field remains? fun(finding: Finding, reading: Reading): table<Draft, string> what is left of it when it clears

---Named by the keys of `kinds`, in all the checks.
---@alias KindName string

---@alias Severity "critical"|"major"|"minor"

---Some checks that are run together, and those of the site's that cannot be.
---@class Suite
---@field [integer] Check
---@field broken { name: string, why: string }[]

-- Each passes over the symptoms that an earlier one has explained.
local OF_FABRICS = {
  "topology", "identities", "restarts", "flaps", "hosts", "down", "agents", "paths", "damage", "remembered", "physical",
  "trends", "handled", "limits", "congestion", "blackholes", "blindspots", "chassis", "managers", "settings", "dump",
}
local OF_HOSTS = { "host.ports", "host.pcie", "host.counters", "host.roce" }
-- These run only where a script names them.
local BY_NAME = { "symmetry", "changes", "host.changes" }

---@type table<Severity, integer>
catalog.SEVERITIES = { critical = 1, major = 2, minor = 3 }

---@type Check[]
catalog.all = {}

---@type table<string, Kind>
catalog.kinds = {}

---@type table<string, Check>
local by_name = {}

-- Kinds and settings share the names of health.conf.
---@type table<string, Check>
local owner_of = {}

---@type table<string, string[]>
local kinds_with = {}

---@param name any
---@param kind any
local function validate_kind(name, kind)
  if type(name) ~= "string" or not name:match("^%a[%w-]*$") then
    error(("the kind %q needs a name of letters, digits and -"):format(tostring(name)), 0)
  elseif type(kind) ~= "table" or not catalog.SEVERITIES[kind.severity] then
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

local FIELDS = {
  needs = true, uses = true, settings = true, validate = true, kinds = true, prepare = true, run = true, judged = true,
}

---Raises unless a file has returned a check.
---@param check any
local function validate(check)
  if type(check) ~= "table" or type(check.run) ~= "function" then
    error("it must return a table with a function `run`", 0)
  end
  for field in pairs(check) do
    if not FIELDS[field] then
      local message = "it has a field %q: the fields are needs, uses, settings, validate, kinds, prepare, run, judged"
      error(message:format(tostring(field)), 0)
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
---@return Check
local function load_check(library, site)
  local check = require(library)
  validate(check)
  check.name = library
  check.site = site

  for name, kind in pairs(check.kinds or {}) do
    owner_of[name] = check
    catalog.kinds[name] = kind
  end
  for name in pairs(check.settings or {}) do
    owner_of[name] = check
  end
  by_name[library] = check
  table.insert(catalog.all, check)
  return check
end

---@param names string[]
---@return Suite
local function load_bundled(names)
  local suite = { broken = {} }
  for i, name in ipairs(names) do
    suite[i] = load_check("ibtally.checks." .. name, false)
  end
  return suite
end

---During an outage, a mistake in one of the site's files must not take the other checks with it.
---@param suite Suite changed in place
---@param folder string
local function add_sites_own(suite, folder)
  for _, library in ipairs(config.libraries(folder)) do
    local loaded, result = pcall(load_check, library, true)
    if loaded then
      table.insert(suite, result)
    else
      table.insert(suite.broken, { name = library, why = tostring(result) })
    end
  end
end

---What `health` runs.
catalog.fabric = load_bundled(OF_FABRICS)
---What `hostcheck` runs.
catalog.host = load_bundled(OF_HOSTS)
load_bundled(BY_NAME)
add_sites_own(catalog.fabric, "checks")
add_sites_own(catalog.host, "checks.host")

---Chooses some of the bundled checks.
---@param names string[] such as "topology"
---@param first? Suite to run before them
---@return Suite
function catalog.choose(names, first)
  local suite = { broken = {}, unpack(first or {}) }
  for _, name in ipairs(names) do
    table.insert(suite, (assert(by_name["ibtally.checks." .. name], name)))
  end
  return suite
end

---The checks that judge cables.
catalog.cables = catalog.choose {
  "topology", "restarts", "flaps", "hosts", "down", "damage", "remembered", "physical", "trends", "handled",
  "blackholes", "blindspots",
}

---Gives the check that made a finding, if that is still installed.
---@param finding Finding
---@return Check|nil
function catalog.maker(finding)
  return by_name[finding.check] or owner_of[finding.kind]
end

---Gives what is declared of a finding's kind. That is nothing, for a stored one whose check has been removed.
---@param finding Finding|Sighting
---@return Kind
function catalog.kind_of(finding)
  ---@diagnostic disable-next-line: missing-fields
  return catalog.kinds[finding.kind] or {}
end

---Tells whether only the PHY data can show a fault.
---@param finding { kind: string, counter?: string }
---@return boolean
function catalog.needs_phy(finding)
  local kind = catalog.kinds[finding.kind] or {}
  if kind.by_a_part and not kind.loses_packets and not kind.bottleneck then
    return true
  end
  return (finding.counter or ""):match("_ber$") ~= nil
end

---Names the kinds that have a trait, the first in rank first.
---@param trait string a field of Kind
---@return string[]
function catalog.kinds_with(trait)
  if kinds_with[trait] then
    return kinds_with[trait]
  end

  local names = {}
  for name, kind in pairs(catalog.kinds) do
    if kind[trait] then
      table.insert(names, name)
    end
  end
  table.sort(names, function(a, b)
    return (catalog.kinds[a].rank or math.huge) < (catalog.kinds[b].rank or math.huge)
  end)
  kinds_with[trait] = names
  return names
end

---@param set CheckSet
---@return string
function catalog.set_name(set)
  if type(set) == "string" then
    return set
  end
  return set.name
end

---@param set CheckSet
---@return boolean
function catalog.is_phy(set)
  return catalog.set_name(set):match("^phy_") ~= nil
end

---Lists the sets that some checks need or use, each once.
---@param suite Suite
---@param rules Rules
---@return CheckSet[]
function catalog.sets(suite, rules)
  local sets = {}
  local listed = {}
  for _, check in ipairs(suite) do
    local uses = check.uses or {}
    if type(uses) == "function" then
      uses = uses(rules)
    end
    for _, list in ipairs { check.needs or {}, uses } do
      for _, set in ipairs(list) do
        if not listed[set] and (rules.phy or not catalog.is_phy(set)) then
          listed[set] = true
          table.insert(sets, set)
        end
      end
    end
  end
  return sets
end

---Gives in how many rounds a watch may read each PHY once. A site's check may count on fresh counters in every one.
---@param suite Suite
---@param rules Rules
---@return integer
function catalog.turns(suite, rules)
  for _, check in ipairs(suite) do
    for _, set in ipairs(check.site and catalog.sets({ check, broken = {} }, rules) or {}) do
      if set == "phy_errors" then
        return 1
      end
    end
  end
  return rules.phy_turns
end

---Chooses those of a host's checks that read no counter.
---@param suite Suite
---@param rules Rules
---@return Suite
function catalog.without_counters(suite, rules)
  local chosen = { broken = suite.broken }
  for _, check in ipairs(suite) do
    local sets = catalog.sets({ check, broken = {} }, rules)
    if #sets == 0 or #sets == 1 and sets[1] == "adapter" then
      table.insert(chosen, check)
    end
  end
  return chosen
end

return catalog
