-- Turns two readings into a ranked list of causes. The checks are in diagnosis/, and the thresholds in its rules.
local readings = require "ibtally.readings"
local rules = require "ibtally.diagnosis.rules"
local units = require "ibtally.units"

local diagnosis = {}

local RANK = { critical = 1, major = 2, minor = 3 }
local PLACE, count = {}, 0
for kind in pairs(rules) do PLACE[kind], count = count, count + 1 end

---@class Case what the checks share
---@field before Reading
---@field after Reading
---@field delta Sweep
---@field findings table[]
---@field notes string[]
local Case = {}
Case.__index = Case

---Names a cable, or a node, in the same way in every reading.
---@param subject table with `port` or `node`
---@return string
local function key_of(subject)
  local link = subject.port and subject.port.link
  return link and link.node.guid .. "/" .. link.number or subject.node.guid
end

---Adds a finding, unless its cable already has one of that kind.
---@param kind string
---@param finding table `port` or `node`, `message`, `evidence`, and perhaps `weight`, which ranks it among its kind
---@return table finding
function Case:add(kind, finding)
  local key = kind .. " " .. key_of(finding)
  if not self.by_key[key] then
    finding.kind, finding.key, finding.severity = kind, key, rules[kind].severity
    finding.advice = finding.advice or rules[kind].advice
    self.by_key[key], self.findings[#self.findings + 1] = finding, finding
  end
  return self.by_key[key]
end

---Gives the finding of a kind on a port's cable, if there is one.
---@param kind string
---@param port Port
---@return table|nil
function Case:found(kind, port)
  return self.by_key[kind .. " " .. key_of { port = port }]
end

---Notes that whatever else is seen at a port follows from a cause that has been reported.
---@param port Port|nil
function Case:explain(port)
  if port then self.explained[port.node.guid .. "/" .. port.number] = true end
end

---@param port Port
---@return boolean
function Case:is_explained(port)
  return self.explained[port.node.guid .. "/" .. port.number] == true
end

---Applies a site's overrides.
---@param file? string /etc/ibtally/health.conf by default, if it exists
function diagnosis.load_rules(file)
  file = file or config.system_file("ibtally/health.conf")
  for _, name in ipairs(file and config.override(rules, file) or {}) do
    local kind = name:match("^(.*)%.severity$")
    if kind and not RANK[rules[kind].severity] then
      out.reject(("%s: %s must be critical, major or minor"):format(file, name))
    end
  end
end

---Sorts findings, worst first.
---@param findings table[]
function diagnosis.rank(findings)
  table.sort(findings, function(a, b)
    if a.severity ~= b.severity then return RANK[a.severity] < RANK[b.severity] end
    if a.kind ~= b.kind then return PLACE[a.kind] < PLACE[b.kind] end
    return (a.weight or 0) > (b.weight or 0)
  end)
end

---Finds what is wrong, worst first. It reports nothing itself.
---@param taken table from ibtally.readings
---@param options? table `expect`, a saved Reading to compare the cabling with; `expect_gbps`
---@return table[] findings each with `kind`, `severity`, `port` or `node`, `message`, `evidence`, `advice` and `key`
---@return Case case with `notes` for the reader, and `unsure`: the fields of what could not be checked
function diagnosis.run(taken, options)
  local case = setmetatable({ before = taken.before, after = taken.after, delta = taken.delta, options = options or {},
    findings = {}, notes = {}, unsure = {}, by_key = {}, explained = {} }, Case)
  for _, reading in ipairs { case.before, case.after } do reading.ports = reading.ports or reading.fabric:ports() end
  -- Each check passes over the symptoms that an earlier one has explained.
  for _, check in ipairs { "topology", "restarts", "agents", "damage", "congestion", "blindspots" } do
    require("ibtally.diagnosis." .. check)(case)
  end
  diagnosis.rank(case.findings)
  return case.findings, case
end

---Gives each finding `first_seen`: the end of the first step of the history that shows it. A fault that began in the
---last step is added, because its rate over the whole time may be too low to show.
---@param taken table from ibtally.readings
---@param options table as for run
---@param findings table[] changed in place
---@param visit? fun(interval: table) also gets each step
function diagnosis.date(taken, options, findings, visit)
  local first_seen, latest, listed = {}, {}, {}
  for interval in readings.each_interval(taken) do
    out.progress("looking back at " .. units.time(interval.after.time))
    if visit then visit(interval) end
    latest = diagnosis.run(interval, options)
    for _, finding in ipairs(latest) do
      first_seen[finding.key] = first_seen[finding.key] or units.time(interval.after.time)
    end
  end
  for _, finding in ipairs(findings) do listed[finding.key] = true end
  for _, finding in ipairs(latest) do
    if not listed[finding.key] then findings[#findings + 1] = finding end
  end
  for _, finding in ipairs(findings) do finding.first_seen = first_seen[finding.key] end
  diagnosis.rank(findings)
end

return diagnosis
