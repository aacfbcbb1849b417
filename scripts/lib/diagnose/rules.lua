-- What the checks judge by, and what they advise: the settings and the kinds of every check, as one value.
-- `ibtally health --rules` prints it in the form that /etc/ibtally/health.conf takes.
local catalog = require "ibtally.diagnose.catalog"

local rulebook = {}

---Each setting by its name, and for each kind a KindRule.
---Named by the keys of `settings`, in all the checks.
---@alias Rules table<string, any>

---@class KindRule
---@field severity Severity
---@field advice string
---@field enabled boolean

---The names that a site's files have set, such as "congestion.severity", for each value of the rules.
---It is the rules' metatable that holds them, so that they are no setting themselves.
---@class RulesOrigin
---@field set_by_site table<string, boolean>

---@type Rules|nil
local in_force

---@param value any
---@return any
local function copy(value)
  if type(value) ~= "table" or getmetatable(value) then
    return value
  end

  local copied = {}
  for key, inner in pairs(value) do
    copied[key] = copy(inner)
  end
  return copied
end

---@return Rules
function rulebook.defaults()
  local rules = {}
  for _, check in ipairs(catalog.all) do
    for name, default in pairs(check.settings or {}) do
      rules[name] = copy(default)
    end
  end
  for _, check in ipairs(catalog.all) do
    for name, kind in pairs(check.kinds or {}) do
      rules[name] = { severity = kind.severity, advice = kind.advice, enabled = true }
    end
  end
  return setmetatable(rules, { set_by_site = {} })
end

---Tells whether one of the site's files has set a name, even to its default.
---@param rules Rules
---@param name string such as "congestion.severity"
---@return boolean
function rulebook.is_set_by_site(rules, name)
  local origin = getmetatable(rules) --[[@as RulesOrigin]]
  return origin.set_by_site[name] == true
end

---Lists the counters of the performance agents, any of which a file may give a limit.
---@return string[]
local function port_counters()
  local names = {}
  for _, attribute in ipairs(pma.attributes()) do
    for _, counter in ipairs(pma.counters(attribute)) do
      if pma.describe(counter) then
        table.insert(names, counter)
      end
    end
  end
  return names
end

---Lets a file set a limit for some counters, although most have none.
---@param limits table<string, number> changed in place
---@param counters string[]
local function offer(limits, counters)
  for _, counter in ipairs(counters) do
    limits[counter] = limits[counter] or math.huge
  end
end

---Takes back the offers that the file has not used.
---@param limits table<string, number|string|nil> changed in place
local function settle(limits)
  for counter, limit in pairs(limits) do
    if limit == math.huge then
      limits[counter] = nil
    else
      limits[counter] = tonumber(limit) -- a very large one comes as a string
    end
  end
end

---@param rules Rules
---@param file string
local function validate(rules, file)
  for kind in pairs(catalog.kinds) do
    if not catalog.SEVERITIES[rules[kind].severity] then
      out.reject(("%s: %s.severity must be critical, major or minor"):format(file, kind))
    end
  end
  for _, check in ipairs(catalog.all) do
    if check.validate then
      check.validate(rules) -- a mistake is better said before the work than after
    end
  end
end

---Gives the table in which a host's counter has its limit.
---@param rules Rules
---@param counter string
---@return table<string, number>
function rulebook.host_limits(rules, counter)
  return rules.roce_per_second[counter] and rules.roce_per_second or rules.per_second
end

---Applies a file to some rules, or stops with status 2.
---@param rules Rules changed in place
---@param file string
---@param bare_counters? string[] the file may name these alone, for their limits on a host
function rulebook.override(rules, file, bare_counters)
  for _, suite in ipairs { catalog.fabric, catalog.host } do
    for _, broken in ipairs(suite.broken) do
      out.warn(("%s cannot set the names of %s: %s"):format(file, broken.name, broken.why))
    end
  end

  local counters = port_counters()
  offer(rules.per_hour, counters)
  offer(rules.per_second, counters)
  offer(rules, bare_counters or {})
  local origin = getmetatable(rules) --[[@as RulesOrigin]]
  for _, name in ipairs(config.override(rules, file)) do
    origin.set_by_site[name] = true
  end

  for _, counter in ipairs(bare_counters or {}) do
    if origin.set_by_site[counter] and rules[counter] then
      rulebook.host_limits(rules, counter)[counter] = rules[counter]
    end
    rules[counter] = nil
  end
  for _, limits in ipairs { rules.per_hour, rules.per_second, rules.roce_per_second } do
    settle(limits)
  end
  validate(rules, file)
end

---Reads the site's rules, or stops with status 2.
---@param file? string /etc/ibtally/health.conf by default, if it exists
---@return Rules
function rulebook.load(file)
  local rules = rulebook.defaults()
  file = file or config.system_file("ibtally/health.conf")
  if file then
    rulebook.override(rules, file)
  end
  return rules
end

---Gives the rules that hold where a script passes none: those of `diagnosis.load_rules`, or else the defaults.
---@return Rules
function rulebook.in_force()
  in_force = in_force or rulebook.defaults()
  return in_force
end

return rulebook
