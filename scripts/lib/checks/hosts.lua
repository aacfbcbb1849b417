-- When all the links of a host go together, the host is the cause, and none of its cables.
local cabling = require "ibtally.common.cabling"
local subjects = require "ibtally.common.subjects"
local units = require "ibtally.common.units"

---@param finding Finding
---@return string|nil
local function host_of(finding)
  local port = finding.port
  for _, one in ipairs(port and { port, port.peer } or {}) do
    if one.node.type == "ca" and not cabling.is_nameless(one.node) then
      return one.node.host
    end
  end
  return nil
end

---Gives the least GUID of a host's adapters, which tells it from another fabric's host of the same name.
---@param findings Finding[]
---@return string|nil
local function first_adapter(findings)
  local least
  for _, finding in ipairs(findings) do
    for _, one in ipairs { finding.port, finding.port.peer } do
      if one.node.type == "ca" and (not least or one.node.guid < least) then
        least = one.node.guid
      end
    end
  end
  return least
end

---Counts a host's cables in the reading that has the most of them.
---@param case Case
---@param host string
---@return integer
local function cables_of(case, host)
  local most = 0
  local readings = { case.after, case.before }
  readings[#readings + 1] = case.options.expect
  readings[#readings + 1] = case.options.remembered and case.options.remembered.cabling
  for _, reading in ipairs(readings) do
    local found = reading.fabric -- a cabling plan has none
    if found and #found:missing_hosts { host } == 0 then
      most = math.max(most, #found:ports { hosts = { host }, type = "ca", linked = true })
    end
  end
  return most
end

---Links that went together have gone about as often.
---@param findings Finding[]
---@return number|nil times
local function common_times(findings)
  local least, most = math.huge, 0
  for _, finding in ipairs(findings) do
    least = math.min(least, finding.value or 1)
    most = math.max(most, finding.value or 1)
  end
  return most <= least + 1 and least or nil
end

---@param case Case
---@param kind string
---@param host string
---@param findings Finding[] one for each of its cables
---@return Finding|nil
local function replace(case, kind, host, findings)
  local times = common_times(findings)
  if not times then
    return nil
  end

  local first = findings[1]
  local facts = { links = #findings, times = times, against = first.facts.against, uptime = first.facts.uptime }
  facts.is_expected = first.facts.is_expected
  facts.ports = {}
  for _, finding in ipairs(findings) do
    for _, key in ipairs(finding.facts.ports or {}) do
      table.insert(facts.ports, key)
    end
  end
  case:withdraw(findings)
  return case:add(kind, {
    subject = subjects.host(host),
    adapter_guid = first_adapter(findings),
    facts = facts,
    value = times,
    in_record = first.in_record,
    host_names = { host },
    hosts = host,
  })
end

---Hosts are switched off every day, so one that has gone whole is minor, unless the site expects it to be there.
---@param case Case
---@param finding Finding changed in place
local function note_whole_host(case, finding)
  if case:kind_of(finding).outage and not finding.facts.is_expected then
    finding.facts.is_whole_host = true
    finding.severity = case:is_set_by_site(finding.kind .. ".severity") and finding.severity or "minor"
  end
end

---@param case Case
local function run(case)
  local groups, group_of = {}, {}
  for _, finding in ipairs(case.findings) do
    local kind = case:kind_of(finding).of_host
    local host = kind and host_of(finding)
    if kind and host then
      local name = kind .. " " .. host
      if not group_of[name] then
        group_of[name] = { kind = kind, host = host, findings = {} }
        table.insert(groups, group_of[name])
      end
      table.insert(group_of[name].findings, finding)
    end
  end

  for _, group in ipairs(groups) do
    local of_host = #group.findings >= cables_of(case, group.host) and group.findings[1] or nil
    if of_host and #group.findings > 1 then
      of_host = replace(case, group.kind, group.host, group.findings)
    end
    if of_host then
      note_whole_host(case, of_host)
    end
  end
end

---@param facts table
---@param finding Finding
---@return string message
---@return string evidence
local function describe_missing(facts, finding)
  local host = finding.subject.place
  return host .. " is gone", ("All %d links of %s are down (%s)."):format(facts.links, host, facts.against)
end

---@param facts table
---@param finding Finding
---@return string message
---@return string evidence
local function describe_bounce(facts, finding)
  local message = ("all its links went down %s"):format(units.count(facts.times, "time"))
  local evidence = ("All %d links of %s went down together, %s"):format(
    facts.links, finding.subject.place, units.count(facts.times, "time"))
  if finding.in_record and facts.uptime then
    evidence = ("%s in %s of uptime"):format(evidence, units.duration(facts.uptime))
  end
  return message, evidence .. ", and came back. Its cables are not at fault."
end

---@param finding Finding
---@param reading Reading
---@return boolean
local function is_still_gone(finding, reading)
  return #reading.fabric:missing_hosts { finding.subject.host } > 0
end

---@type Check
return {
  kinds = {
    ["missing-host"] = {
      severity = "major",
      rank = 55,
      advice = "See whether the host is up.",
      describe = describe_missing,
      persists = is_still_gone,
      outage = true,
      takes_cables = true,
    },
    ["host-bounce"] = {
      severity = "major",
      rank = 105,
      advice = "Read the host's log, for a restart of the host or of its driver.",
      describe = describe_bounce,
      counted = true,
    },
  },
  run = run,
}
