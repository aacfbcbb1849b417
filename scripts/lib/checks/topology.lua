-- What has gone or moved, and what runs too slowly.
local cabling = require "ibtally.common.cabling"
local compare = require "ibtally.checks.topology.compare"
local differences = require "ibtally.checks.topology.differences"
local plan = require "ibtally.checks.topology.plan"
local rates = require "ibtally.checks.topology.rates"
local record = require "ibtally.measure.record"
local subjects = require "ibtally.common.subjects"
local units = require "ibtally.common.units"

---@param facts table
---@return string message
---@return string evidence
local function describe_change(facts)
  return facts.change, ("%s (%s)."):format(facts.change, facts.against)
end

---@param facts table
---@return string message
---@return string evidence
local function describe_missing_node(facts)
  return facts.change, ("%s: the host is down, or its cable is out (%s)."):format(facts.change, facts.against)
end

---@param facts table
---@return string message
---@return string evidence
local function describe_slow_link(facts)
  local message, evidence
  if facts.change then
    message, evidence = describe_change(facts)
  else
    message = rates.word_shortfall(facts --[[@as Shortfall]])
    evidence = "It " .. message .. "."
  end
  if facts.alike then
    evidence = evidence .. " " .. rates.word_alike(facts.alike)
  end
  if facts.congested then
    evidence = evidence .. " It is congested."
  end
  return message, evidence
end

---@param _ table
---@param finding Finding
---@return string message
---@return string evidence
local function describe_cut_off(_, finding)
  local evidence = "%s is the port that ibtally reads the fabric through, and it is down. Nothing else was checked."
  return "this host's own port is down, so nothing else was checked", evidence:format(finding.port.label)
end

---Tells whether other hardware has taken every cable that a node has left.
---@param border string[] the keys of the ports that led to it
---@param found Fabric
---@return boolean
local function is_replaced(border, found)
  for _, key in ipairs(border) do
    local port = found:find(key)
    if not (port and port.peer) then
      return false
    end
  end
  return #border > 0
end

---@param finding Finding
---@param reading Reading
---@return boolean
local function is_still_gone(finding, reading)
  local found = reading.fabric
  return not subjects.find(finding.subject, found) and not is_replaced(finding.facts.ports or {}, found)
end

---@param finding Finding
---@param reading Reading
---@return boolean
local function is_still_unplugged(finding, reading)
  local port = subjects.find(finding.subject, reading.fabric)
  return not (port and port.peer)
end

---@param finding Finding
---@param reading Reading
---@return boolean
local function is_still_moved(finding, reading)
  local port = subjects.find(finding.subject, reading.fabric)
  local peer = port and port.peer
  return peer ~= nil and cabling.key(peer) == finding.facts.peer
end

---@param finding Finding
---@param reading Reading
---@return boolean
local function is_still_slow(finding, reading)
  local port = subjects.find(finding.subject, reading.fabric)
  local gbps = port and port.gbps
  return finding.facts.change ~= nil and gbps ~= nil and gbps <= (finding.facts.gbps or 0)
end

---A link that is back has flapped, unless one of its nodes has restarted meanwhile.
---@param finding Finding
---@param reading Reading
---@param seconds number for which it was seen to be down
---@return string|nil kind
---@return Draft|nil
local function flap_of(finding, reading, seconds)
  local port = subjects.find(finding.subject, reading.fabric)
  if not port or not port.peer or cabling.key(port.link) ~= finding.subject.key then
    return nil, nil
  end
  for _, one in ipairs { port, port.peer } do
    local totals = reading.sweep and reading.sweep:get(one)
    local uptime = record.uptime(totals)
    if not totals or totals:at_least("LinkDownedCounter") == 0 or uptime and uptime <= seconds then
      return nil, nil
    end
  end

  local message = ("the link went down, and was back after about %s"):format(units.duration(seconds))
  return "link-flap", { message = message, evidence = "Both its nodes stayed up.", counter = "LinkDownedCounter" }
end

---Gives a finding for each node that went with a switch, and has not come back with it.
---@param finding Finding
---@param reading Reading
---@return table<Draft, string> kinds
local function stragglers(finding, reading)
  local kinds = {}
  for _, node in ipairs(finding.facts.nodes or {}) do
    if not reading.fabric:find(node.node_guid) then
      local draft = {
        subject = subjects.node { label = node.label, name = node.label, guid = node.node_guid },
        message = ("%s went with %s, and has not come back with it"):format(node.label, finding.subject.place),
        host_names = node.host and { node.host },
        hosts = node.host,
      }
      kinds[draft] = "missing-node"
    end
  end
  return kinds
end

---@param case Case
local function add_slow_links(case)
  local measure = rates.judge(case.after.fabric, case.rules.accept_rate, case.options.expect_gbps)
  local function is_odd(link)
    return not link.gbps or rates.is_short(link, case.options.expect_gbps)
  end
  for _, link in ipairs(cabling.links_where(case.after, is_odd)) do
    local shortfall = measure(link)
    if shortfall then
      local advice = shortfall.alike and rates.advice(link, shortfall.alike)
      case:add("slow-link", { port = link, facts = shortfall, weight = -shortfall.gbps, advice = advice })
    elseif not link.gbps then
      case:doubt { kind = "unknown-rate", port = link, message = "its rate is not known: " .. cabling.rate(link) }
    end
  end
end

---Hardware that arrives between two readings is a finding only against what was expected.
local ARRIVALS = { ["extra-switch"] = true, ["extra-node"] = true, ["extra-cable"] = true, ["faster-link"] = true }

local LOSSES = { ["missing-switch"] = true, ["missing-node"] = true, ["missing-cable"] = true }

---@param case Case
---@param expect Expectation
---@return CablingChange[]
local function departures_from(case, expect)
  if not expect.plan then
    return compare.cabling(expect, case.after)
  end
  local changes, unjudged = plan.compare(expect.plan, case.after, expect.scope)
  for _, message in ipairs(unjudged) do
    case:doubt { kind = "plan-row", message = message }
  end
  return changes
end

---@param case Case
---@param remembered Remembered
local function add_remembered(case, remembered)
  local last = remembered.cabling
  for _, change in ipairs(last and compare.cabling(last, case.after) or {}) do
    if LOSSES[change.kind] and not is_replaced(differences.border_of(change), case.after.fabric) then
      differences.add(case, change, "since " .. units.when(assert(last).time or 0))
    end
  end
  for _, absence in ipairs(remembered.absences) do
    differences.add_absence(case, absence)
  end
end

---@param case Case
local function run(case)
  if differences.add_cut_off(case) then
    return
  end

  add_slow_links(case)

  for _, change in ipairs(compare.cabling(case.before, case.after)) do
    if not ARRIVALS[change.kind] then
      differences.add(case, change, "since the reading before")
    end
  end
  local expect = case.options.expect
  for _, change in ipairs(expect and departures_from(case, expect) or {}) do
    if change.kind ~= "faster-link" then
      differences.add(case, change, "compared with " .. assert(expect).file, true)
    end
  end
  if case.options.remembered and not case.is_step then
    add_remembered(case, case.options.remembered)
  end
end

local SAVE_TOPOLOGY = "If it belongs here, save the new topology."

---@type Check
return {
  settings = {
    accept_rate = {}, -- lines that topology/rates.lua reads
    use_topology = false, -- without --expect, compare with /etc/ibtally/topology
  },
  kinds = {
    ["local-port-down"] = {
      severity = "critical",
      rank = 5,
      advice = "Check this host's cable and its switch port, or run ibtally on another host.",
      describe = describe_cut_off,
      cable = true,
      outage = true,
    },
    ["missing-switch"] = {
      severity = "critical",
      rank = 10,
      advice = "Check the switch's power, fans and management log.",
      describe = describe_change,
      persists = is_still_gone,
      remains = stragglers,
      outage = true,
      takes_cables = true,
    },
    ["missing-node"] = {
      severity = "major",
      rank = 60,
      advice = "See whether the host is up; if it is, check its cable.",
      describe = describe_missing_node,
      cable = true,
      unplugged = true,
      returns_as = flap_of,
      persists = is_still_gone,
      outage = true,
      of_host = "missing-host",
    },
    ["missing-cable"] = {
      severity = "major",
      rank = 70,
      advice = "Check that the cable is seated, and both ports enabled.",
      describe = describe_change,
      cable = true,
      unplugged = true,
      returns_as = flap_of,
      went_down = true,
      persists = is_still_unplugged,
      outage = true,
    },
    ["slow-link"] = {
      severity = "major",
      rank = 120,
      advice = "Reseat the cable so that it retrains; else replace it.",
      describe = describe_slow_link,
      cable = true,
      by_a_part = true,
      bottleneck = true,
      persists = is_still_slow,
    },
    ["moved-cable"] = {
      severity = "major",
      rank = 130,
      advice = "Plug it back, or save the new topology.",
      describe = describe_change,
      persists = is_still_moved,
      may_stay = true,
    },
    ["swapped-cables"] = {
      severity = "major",
      rank = 125,
      advice = "Swap the two cables.",
      describe = describe_change,
    },
    ["extra-switch"] = { severity = "minor", rank = 170, advice = SAVE_TOPOLOGY, describe = describe_change },
    ["extra-node"] = { severity = "minor", rank = 180, advice = SAVE_TOPOLOGY, describe = describe_change },
    ["extra-cable"] = { severity = "minor", rank = 190, advice = SAVE_TOPOLOGY, describe = describe_change },
  },
  validate = function(rules)
    rates.parse(rules.accept_rate)
  end,
  run = run,
  judged = function()
    return true -- every reading has its whole topology
  end,
}
