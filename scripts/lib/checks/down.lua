-- Ports that are down although they were in use, or whose firmware names a fault. It needs no saved topology.
local cabling = require "ibtally.common.cabling"
local causes = require "ibtally.checks.down.causes"
local codes = require "ibtally.measure.codes"
local subjects = require "ibtally.common.subjects"
local units = require "ibtally.common.units"

local PORTS_NAMED = 8

---Lists the ports that the open faults of a watch account for, since those know what was there.
---@param case Case
---@return table<string, boolean>
local function accounted_for(case)
  local is_accounted = {}
  for _, fault in ipairs(case.options.open or {}) do
    for _, seen in ipairs { fault.seen, fault.extra.held } do
      for _, key in ipairs(seen.facts.ports or {}) do
        is_accounted[key] = true
      end
    end
  end
  return is_accounted
end

---@param port Port
---@return boolean
local function is_down(port)
  return port.state == "Down" and port.number > 0 and (port.node.type == "switch" or not port.planes)
end

---@param case Case
---@return Port[]
local function unexplained_down_ports(case)
  local is_accounted = accounted_for(case)
  local down = {}
  for _, port in ipairs(cabling.where(case.after, is_down)) do
    if not case:is_explained(port) and not is_accounted[cabling.key(port)] then
      table.insert(down, port)
    end
  end
  return down
end

---@param ports Port[]
---@return string
local function named(ports)
  local labels = {}
  for i, port in ipairs(ports) do
    labels[i] = port.label
  end
  return units.some(labels, PORTS_NAMED)
end

-- What each cause is, and its advice. A port's own status, where it has one, is added later.
local MEANINGS = {
  switch = {
    kind = "dead-switch",
    evidence = "%s have carried traffic, and are down. They lie on switches that had one neighbour in common.",
  },
  link = {
    kind = "port-down",
    severity = "major",
    evidence = "%s has carried traffic, and is down. It probably led to another switch.",
  },
  host = {
    kind = "host-off",
    evidence = "%s have carried traffic, and are down. Other hosts have that same port on each of these switches.",
  },
  adapter = {
    kind = "port-down",
    severity = "minor",
    evidence = "%s has carried traffic, and is down. It probably led to a host.",
    advice = "See whether that host is up; if it is, check its cable.",
  },
}

local MESSAGES = {
  switch = "a switch seems to be gone",
  link = "a link between switches is down",
  host = "a host seems to be off",
  adapter = "a host's link is down",
}

---@param case Case
---@param cause Cause
local function add_cause(case, cause)
  local meaning = MEANINGS[cause.far_end]
  local down = {}
  for i, port in ipairs(cause.ports) do
    down[i] = cabling.identify(port)
    case:explain(port)
  end
  case:add(meaning.kind, {
    port = cause.ports[1],
    severity = meaning.severity,
    message = MESSAGES[cause.far_end],
    evidence = meaning.evidence:format(named(cause.ports)),
    advice = meaning.advice,
    facts = { down = down },
    weight = #down,
  })
end

---@param case Case
---@param port Port
---@param severity Severity
---@param reason? string
local function add_port(case, port, severity, reason)
  local message = reason and "the port is down: " .. reason or "the port is down"
  local was_used = causes.has_carried_traffic(case.after, port)
  local evidence = was_used and "It has carried traffic." or "It has carried no traffic."
  case:add("port-down", { port = port, severity = severity, message = message, evidence = evidence })
  case:explain(port)
end

---@param case Case
local function run(case)
  if not case.after.sweep or case.is_step or cabling.cut_off(case.after.fabric) then
    return
  end
  local down = unexplained_down_ports(case)
  local chosen = case.after.scope
  if chosen and #chosen.hosts > 0 then
    down = causes.split(down, case.after.fabric) -- other hosts' ports on the same switches are none of their business
  end
  case:ask("phy_link", down)

  local used = {}
  for _, port in ipairs(down) do
    local status = case:values("phy_link", port).link_status
    local was_used = causes.has_carried_traffic(case.after, port)
    if status and codes.is_fault(status) then
      add_port(case, port, "major", (codes.status(status)))
    elseif case.options.whole == false then
      add_port(case, port, "major", status and status ~= 0 and codes.status(status) or nil) -- somebody asked about it
    elseif was_used and port.physical_state == "Disabled" then
      add_port(case, port, "minor", "it has been disabled")
    elseif was_used and port.node.type == "switch" then
      table.insert(used, port)
    end
  end
  for _, cause in ipairs(causes.of(used, case.after.fabric)) do
    add_cause(case, cause)
  end
end

---@param case Case
---@param finding Finding
---@return boolean
local function judged(case, finding)
  local port = subjects.find(finding.subject, case.after.fabric)
  return port ~= nil and (port.state ~= "Down" or case:has_read(finding.subject))
end

---@type Check
return {
  uses = { "traffic", "phy_uptime" },
  kinds = {
    ["dead-switch"] = {
      severity = "critical",
      rank = 11,
      advice = "Follow one of these cables, and check that switch's power, fans and management log.",
      takes_cables = true,
      present = true,
    },
    ["port-down"] = {
      severity = "major",
      rank = 72,
      advice = "Check that the cable is seated, and that its far end has power.",
      cable = true,
      unplugged = true,
      went_down = true,
      present = true,
    },
    ["host-off"] = {
      severity = "minor",
      rank = 158,
      advice = "See whether that host is up.",
      takes_cables = true,
      present = true,
    },
  },
  run = run,
  judged = judged,
}
