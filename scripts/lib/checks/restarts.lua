-- Links that went down and came back, and counters that started again: a flap, a restart, or someone else's clear.
--
-- A restart zeroes a node's counters and drops all its links. So the far ends count link-downs that the node's own
-- counters have lost. A clear drops no link, and a flap is counted at both ends. Where a node gives its
-- uptime, that settles it.
local cabling = require "ibtally.common.cabling"
local clears = require "ibtally.measure.clears"
local units = require "ibtally.common.units"
local uptime = require "ibtally.measure.uptime"

local DOWNS = "LinkDownedCounter"
local DOWNS_PER_RESTART = 2
local DAY = 86400

-- No two nodes restart and are back within this many seconds.
local SHORTEST_RESTART = 60

-- The two ends are read at different moments, so their counts differ a little.
local SAME_COUNT = 0.9

---What one end of a cable says about its link.
---@class Testimony
---@field downs number at least this many
---@field exact boolean and no more, as far as a restart is concerned

---@param case Case
---@param port Port|nil
---@return Testimony
local function testimony(case, port)
  local sample = port and case.delta:get(port)
  if not sample then
    return { downs = 0, exact = false }
  end
  -- In a short time, a far end that started again as well shows that both were cleared.
  local remembers = not clears.of(sample) or sample.seconds < SHORTEST_RESTART
  local state = sample:state(DOWNS)
  local exact = remembers and (state == "ok" or state == "reset")
  return { downs = sample:at_least(DOWNS), exact = exact }
end

---Gives the most link-downs that restarts explain: those of one restart, or in a long window of one each day.
---@param case Case
---@return number
local function downs_by_restarts(case)
  return DOWNS_PER_RESTART * math.max(math.floor(case.delta.seconds / DAY), 1)
end

---Asks the far ends of some ports, which have one agent, whether that restarted.
---@param case Case
---@param ports Port[]
---@return "restart"|"clear"|"unknown"
---@return Port|nil witness a far end that saw it
local function cause_of_fresh_start(case, ports)
  local witnesses, objections, links = {}, 0, 0
  for _, port in ipairs(ports) do
    local peer = port.peer
    if peer and case.delta:get(peer) then
      links = links + 1
      local own, far = testimony(case, port), testimony(case, peer)
      if far.downs > own.downs then
        table.insert(witnesses, peer)
      elseif far.exact or own.downs > 0 and far.downs == own.downs then
        objections = objections + 1 -- this link stayed up, or both ends still remember each time that it did not
      end
    end
  end
  -- A few far ends may object only because they were first read after the restart.
  if #witnesses > 2 * objections and #witnesses >= math.min(links, 2) then
    return "restart", witnesses[1]
  elseif objections > 0 then
    return "clear", nil
  end
  return "unknown", nil
end

---@param case Case
---@param port Port one of the restarted agent's
---@param witness? Port
---@param up_for? number seconds, if the node has said so
---@return boolean is_restart false if a host's link went down too often for that
local function add_restart(case, port, witness, up_for)
  local node = port.node
  local downs = testimony(case, witness).downs
  local facts = {
    node = node.label,
    witness = witness and witness.label,
    uptime = up_for,
    downs = downs,
    times = 1,
    seconds = case.delta.seconds,
  }
  if node.type == "switch" then
    case:add("switch-reboot", { node = node, facts = facts, value = 1 })
    return true
  elseif up_for or downs <= downs_by_restarts(case) then
    case:add("host-reboot", { port = port, facts = facts, value = 1 })
    return true
  end
  return false
end

---Tells whether a port has sent far fewer packets than its far end has received.
---@param own Sample
---@param far Sample
---@return boolean
local function has_lost_packets(own, far)
  if own:state("PortXmitPkts") ~= "ok" or far:state("PortRcvPkts") ~= "ok" then
    return false
  end
  return own.PortXmitPkts / own.seconds < far.PortRcvPkts / far.seconds * SAME_COUNT
end

---Finds the ports whose counters started again.
---@param case Case
---@return table<Port, Clear>
local function find_fresh_starts(case)
  local fresh = {}
  for port, sample in case.delta:each(clears.WATCHED, { above = math.huge }) do
    fresh[port] = clears.of(sample)
  end
  -- In a long window, counters that started again can pass their old values. The far end has counted on.
  for witness, far in case.delta:each { DOWNS } do
    local port = witness.peer
    local is_known = fresh[port] and fresh[port].traffic
    local own = port and not is_known and case.delta:get(port)
    if port and own and testimony(case, witness).downs > testimony(case, port).downs and has_lost_packets(own, far) then
      fresh[port] = { traffic = true, narrow = false, errors = {} }
    end
  end
  for _, port in ipairs(case.rules.phy and uptime.restarted(case) or {}) do
    fresh[port] = { traffic = true, narrow = false, errors = {} }
  end
  return fresh
end

---Judges the fresh start of a whole switch, or of one port of an adapter.
---@param case Case
---@param port Port
---@param restarted table<Port, boolean> changed in place
---@return "restart"|"clear"|"unknown"
local function judge_agent(case, port, restarted)
  local ports = { port }
  if port.node.type == "switch" then
    ports = port.node:ports()
  end
  local cause, witness = cause_of_fresh_start(case, ports)
  local has_restarted, up_for = uptime.has_restarted(case, port)
  if has_restarted then
    cause = "restart"
    add_restart(case, port, witness or port.peer, up_for)
  elseif has_restarted == false then
    cause = "clear"
  elseif witness and not add_restart(case, port, witness) then
    return "unknown"
  end
  for _, own in ipairs(ports) do
    restarted[own] = cause == "restart" or nil
  end
  return cause
end

---Finds why each port's counters started again.
---@param case Case
---@return table<Port, boolean> restarted
---@return table<Port, boolean> cleared
local function judge_fresh_starts(case)
  local restarted, cleared, cause_at = {}, {}, {}
  for port, clear in pairs(find_fresh_starts(case)) do
    local agent = port.node.type == "switch" and port.node or port
    if clear.traffic and not cause_at[agent] then
      cause_at[agent] = judge_agent(case, port, restarted)
    end
    if not restarted[port] then
      cleared[port] = true
      case:doubt(clears.doubt(port, clear, cause_at[agent] == "unknown"))
    end
  end
  return restarted, cleared
end

---@param case Case
---@param port Port
---@param cleared table<Port, boolean>
local function add_flap(case, port, cleared)
  local own, far = testimony(case, port), testimony(case, port.peer)
  local times = math.max(own.downs, far.downs)
  local facts = {
    times = times,
    seconds = case.delta.seconds,
    both_ends = far.downs > 0,
    state = port.state or "unreadable",
    cleared = cleared[port] or cleared[port.peer],
  }
  local downs_at = { [cabling.key(port)] = own.downs }
  if port.peer then
    downs_at[cabling.key(port.peer)] = far.downs
  end
  case:add("link-flap", {
    port = port,
    facts = facts,
    weight = times,
    counter = DOWNS,
    value = times,
    downs_at = downs_at,
  })
end

---@param case Case
local function run(case)
  local restarted, cleared = judge_fresh_starts(case)
  local dropped = {}
  for port, sample in case.delta:each { DOWNS } do
    local downs = sample:at_least(DOWNS)
    if downs > 0 and not case:is_explained(port) then
      -- More link-downs than a restart explains are a flap, whatever else happened.
      local by_restart = (restarted[port] or restarted[port.peer]) and downs <= downs_by_restarts(case)
      if not by_restart then
        add_flap(case, port, cleared)
      end
      table.insert(dropped, port)
    end
  end

  for _, port in ipairs(dropped) do
    case:explain(port)
    case:explain(port.peer)
  end
  for port in pairs(restarted) do
    case:explain(port)
  end
end

---@param facts table
---@return string message
---@return string evidence
local function describe_flap(facts)
  local times = units.count(facts.times, "time")
  local evidence = ("The link went down %s in %s"):format(times, units.duration(facts.seconds))
  if facts.both_ends then
    evidence = evidence .. ", as both ends counted."
  elseif facts.times == 1 then
    evidence = evidence .. ". Only one end counted it, so it may be a restart of the other."
  else
    evidence = evidence .. "."
  end
  if facts.cleared then
    evidence = evidence .. " Its counters were also cleared in that time, so there may have been more."
  end
  if facts.state ~= "Active" then
    evidence = evidence .. " It is now " .. facts.state .. "."
  end
  return "the link went down " .. times, evidence
end

---@param facts table
---@param finding Finding
---@return string message
---@return string evidence
local function describe_restart(facts, finding)
  if facts.links then
    local evidence = ("All %d of its links went down, and its counters started again."):format(facts.links)
    return finding.subject.place .. " restarted", evidence
  end

  local message = facts.node .. " restarted"
  local evidence
  if facts.uptime and facts.times == 1 then
    evidence = ("The firmware of %s had been up for only %s."):format(facts.node, units.duration(facts.uptime))
  elseif facts.uptime then
    evidence = "its uptime started again."
  else
    evidence = ("%s saw the link go down, and the counters of %s started again from zero."):format(
      facts.witness, facts.node)
  end
  if facts.times > 1 then
    message = ("%s %d times"):format(message, facts.times)
    local length = units.duration(facts.seconds)
    evidence = ("It restarted %d times in %s. Each time %s"):format(facts.times, length, evidence)
  elseif facts.downs > DOWNS_PER_RESTART then
    evidence = evidence .. (" The link went down %d times; two readings cannot tell whether each was a restart, "
      .. "and a history can."):format(facts.downs)
  end
  return message, evidence
end

---@type Check
return {
  needs = { "errors" },
  uses = { "traffic" },
  kinds = {
    ["link-flap"] = {
      severity = "critical",
      rank = 50,
      advice = "Reseat the cable, or disable the port until it is replaced.",
      advice_if = { major = "Unless the cable has been replaced since, clean and reseat both ends." },
      describe = describe_flap,
      cable = true,
      by_a_part = true,
      counted = true,
      loses_packets = true,
      went_down = true,
      comes_and_goes = true,
      of_host = "host-bounce",
      quiet = DAY + 3600, -- a link that flaps once a day is one fault
    },
    ["switch-reboot"] = {
      severity = "major",
      rank = 100,
      advice = "Read the switch's log for the reason.",
      describe = describe_restart,
      counted = true,
    },
    ["host-reboot"] = {
      severity = "minor",
      rank = 160,
      advice = "If that was not planned, read the host's log.",
      describe = describe_restart,
      counted = true,
      of_host = "host-reboot",
    },
  },
  run = run,
}
