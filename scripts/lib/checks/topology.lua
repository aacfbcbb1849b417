-- What has gone or moved, and what runs too slowly.
local cabling = require "ibtally.cabling"
local expectation = require "ibtally.expectation"
local rates = require "ibtally.rates"

local PLAN_ADVICE = {
  ["moved-cable"] = "Plug it in as planned, or correct the plan.",
  ["extra-cable"] = "Take it out, or add it to the plan.",
}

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
    message = cabling.word_shortfall(facts --[[@as Shortfall]])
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
  return "this host's own port is down", evidence:format(finding.port.label)
end

---@param finding Finding
---@param reading Reading
---@return boolean
local function is_still_gone(finding, reading)
  return not reading.fabric:find(finding.port or finding.node:ports()[1])
end

---@param finding Finding
---@param reading Reading
---@return boolean
local function is_still_unplugged(finding, reading)
  local port = reading.fabric:find(finding.port)
  return not (port and port.peer)
end

---@param finding Finding
---@param reading Reading
---@return boolean
local function is_still_moved(finding, reading)
  local port = reading.fabric:find(finding.port)
  local peer = port and port.peer
  return peer ~= nil and cabling.key(peer) == finding.facts.peer
end

---@param finding Finding
---@param reading Reading
---@return boolean
local function is_still_slow(finding, reading)
  local port = reading.fabric:find(finding.port)
  local gbps = port and port.gbps
  return finding.facts.change ~= nil and gbps ~= nil and gbps <= (finding.facts.gbps or 0)
end

---Explains the ports of the nodes that have gone, and of their neighbours.
---@param case Case
---@param change CablingChange
---@return boolean link_up some cable to them is still up
local function explain_loss(case, change)
  local link_up = false
  for _, port in ipairs(change.border) do
    local neighbour = case.after.fabric:find(port.peer)
    if neighbour and not neighbour.peer and neighbour.physical_state == "LinkUp" then
      link_up = true
    end
    case:explain(neighbour)
  end
  for _, node in ipairs(change.nodes) do
    for _, port in ipairs(node:ports()) do
      case:explain(port)
    end
  end
  return link_up
end

---@param case Case
---@param change CablingChange
---@param against string what the present topology was compared with
local function add_change(case, change, against)
  local kind = change.kind
  local port = change.port
  local facts = { change = change.message, against = against }
  if change.nodes then
    facts.nodes = {}
    for i, node in ipairs(change.nodes) do
      facts.nodes[i] = { label = node.label, node_guid = node.guid }
    end
  end

  if change.fields then
    facts.planned = true
  elseif kind == "missing-switch" or kind == "missing-node" then
    if explain_loss(case, change) then
      kind = "silent-node"
    end
  elseif port and (kind == "missing-cable" or kind == "moved-cable") then
    case:explain(port)
    case:explain(port.peer)
    facts.peer = port.peer and cabling.key(port.peer)
  elseif port and kind == "slower-link" then
    kind = "slow-link"
    facts.gbps = port.gbps
  end
  case:add(kind, {
    port = port,
    node = change.node,
    name = change.name,
    fields = change.fields,
    facts = facts,
    weight = change.nodes and #change.nodes,
    advice = change.fields and PLAN_ADVICE[kind],
  })
end

---@param case Case
local function add_slow_links(case)
  local measure = rates.judge(case.after.fabric, case.rules.accept_rate, case.options.expect_gbps)
  for _, link in ipairs(cabling.links(case.after.ports)) do
    local shortfall = measure(link)
    if shortfall then
      local advice = shortfall.alike and rates.advice(link, shortfall.alike)
      case:add("slow-link", { port = link, facts = shortfall, weight = -shortfall.gbps, advice = advice })
    end
  end
end

---@param case Case
local function run(case)
  local cut_off = cabling.cut_off(case.after.fabric)
  if cut_off then
    case:add("local-port-down", { port = cut_off })
    case:explain(cut_off)
    return
  end

  add_slow_links(case)

  -- Hardware that arrives is a finding only against what was expected.
  for _, change in ipairs(cabling.compare(case.before, case.after)) do
    if not change.kind:match("^extra") and change.kind ~= "faster-link" then
      add_change(case, change, "since the reading before")
    end
  end
  local expect = case.options.expect
  if not expect then
    return
  end
  for _, change in ipairs(expectation.compare(expect, case.after)) do
    if change.kind ~= "faster-link" then
      add_change(case, change, "compared with " .. expect.file)
    end
  end
end

local SAVE_TOPOLOGY = "If it belongs here, save the new topology."

---@type Check
return {
  settings = {
    accept_rate = {}, -- lines that ibtally.rates reads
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
      outage = true,
    },
    ["missing-node"] = {
      severity = "major",
      rank = 60,
      advice = "Check that the host is up, then its cable.",
      describe = describe_missing_node,
      cable = true,
      persists = is_still_gone,
      outage = true,
    },
    ["missing-cable"] = {
      severity = "major",
      rank = 70,
      advice = "Check that the cable is seated, and both ports enabled.",
      describe = describe_change,
      cable = true,
      persists = is_still_unplugged,
      outage = true,
    },
    ["slow-link"] = {
      severity = "major",
      rank = 120,
      advice = "Reseat the cable so that it retrains; else replace it.",
      describe = describe_slow_link,
      cable = true,
      persists = is_still_slow,
    },
    ["moved-cable"] = {
      severity = "major",
      rank = 130,
      advice = "Plug it back, or save the new topology.",
      describe = describe_change,
      persists = is_still_moved,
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
  run = run,
}
