-- Ports that the subnet manager has not brought up, and nodes that do not answer.
local cabling = require "ibtally.common.cabling"
local units = require "ibtally.common.units"

-- More silent nodes than this, and most of the fabric, have one cause.
local MANY = 8

---@param port Port
---@return boolean
local function is_waiting(port)
  return port.state == "Initialize" or port.state == "Armed"
end

---@param link Port
---@return boolean
local function has_waiting_end(link)
  return is_waiting(link) or is_waiting(assert(link.peer))
end

---@param port Port
---@return boolean
local function is_dark(port)
  return not port.peer and port.number > 0 and port.physical_state == "LinkUp"
end

---@param case Case
---@param node Node
local function explain_node(case, node)
  for _, port in ipairs(node:ports()) do
    case:explain(port)
  end
end

---Counts the links that are not Active at each node that has no other.
---@param stuck Port[]
---@return table<Node, integer>
local function find_cut_off(stuck)
  local stuck_at = {}
  for _, link in ipairs(stuck) do
    for _, port in ipairs { link, link.peer } do
      stuck_at[port.node] = (stuck_at[port.node] or 0) + 1
    end
  end
  local cut_off = {}
  for node, count in pairs(stuck_at) do
    if count == #cabling.links(node:ports()) then
      cut_off[node] = count
    end
  end
  return cut_off
end

---Blames a node if none of its several links is Active, and else the link.
---@param link Port
---@param cut_off table<Node, integer>
---@return Draft
local function stuck_finding(link, cut_off)
  local peer = link.peer --[[@as Port]]
  for _, node in ipairs { peer.node, link.node } do
    if (cut_off[node] or 0) > 1 then
      return { node = node, facts = { scope = "node", links = cut_off[node] } }
    end
  end
  return { port = link, facts = { scope = "link", states = { link.state or "?", peer.state or "?" } } }
end

---@param case Case
local function check_states(case)
  local stuck = {}
  for _, link in ipairs(cabling.links_where(case.after, has_waiting_end)) do
    if not case:is_explained(link) then
      table.insert(stuck, link)
    end
  end
  if #stuck == 0 then
    return
  end

  local links = cabling.links(case.after.ports)
  local cut_off = find_cut_off(stuck)
  local everywhere = #stuck == #links and #links > 2
  if everywhere then
    case:add("stuck-in-initialize", { node = stuck[1].node, facts = { scope = "fabric", links = #links } })
  end
  for _, link in ipairs(stuck) do
    if not everywhere then
      case:add("stuck-in-initialize", stuck_finding(link, cut_off))
    end
    case:explain(link)
    case:explain(link.peer)
  end
  for node in pairs(cut_off) do
    explain_node(case, node)
  end
end

---A node is silent only if none of its ports gave anything. One that is busy, or loses some replies, is unchecked.
---@param sweep Sweep
---@param node Node
---@return boolean
local function gave_nothing(sweep, node)
  return sweep:only({ node }).count == 0
end

---@param case Case
local function check_silence(case)
  local sweep = case.after.sweep
  if not sweep then
    return
  end
  local silent = {}
  local seen = {}
  for port, err in sweep:failures() do
    local node = port.node
    if err.kind == "timeout" and not case:is_explained(port) and not seen[node] then
      seen[node] = true
      if gave_nothing(sweep, node) then
        table.insert(silent, { port = port, why = err.message })
      end
    end
  end

  if #silent > MANY and sweep.count < #case.after.ports / 2 then
    case:add("silent-node", { node = silent[1].port.node, facts = { silent_nodes = #silent } })
    return
  end
  for _, one in ipairs(silent) do
    local node = one.port.node
    local finding = { facts = { why = one.why }, weight = node.port_count }
    if node.type == "switch" then
      finding.node = node
    else
      finding.port = one.port
    end
    case:add("silent-node", finding)
    explain_node(case, node)
  end
end

---A node that has never answered has no name, so several dark links may or may not lead to the same one.
---@param case Case
local function check_dark_links(case)
  local dark = {}
  local labels = {}
  for _, port in ipairs(cabling.where(case.after, is_dark)) do
    if not case:is_explained(port) then
      -- If its old peer answers by another way, only one question was lost.
      local earlier = case.before.fabric:find(port)
      local peer_answers = earlier and earlier.peer and case.after.fabric:find(earlier.peer)
      if not peer_answers then
        table.insert(dark, port)
        table.insert(labels, port.label)
      end
    end
  end

  if #dark > 0 then
    case:add("silent-node", { port = dark[1], facts = { dark_links = labels }, weight = #dark })
  end
  for _, port in ipairs(dark) do
    case:explain(port)
  end
end

---@param facts table
---@return string message
---@return string evidence
local function describe_stuck(facts)
  if facts.scope == "fabric" then
    return "no link is Active",
      ("None of the %d links is Active: no subnet manager has set up the fabric."):format(facts.links)
  elseif facts.scope == "node" then
    return "none of its links is Active", ("All %d of its links have trained, but none is Active."):format(facts.links)
  end
  return "the link is up, but not Active", ("It has trained, but its ends are %s and %s."):format(unpack(facts.states))
end

---@param facts table
---@return string message
---@return string evidence
local function describe_silent(facts)
  if facts.change then
    return facts.change,
      ("Its links are up, but it has stopped answering: %s (%s)."):format(facts.change, facts.against)
  elseif facts.silent_nodes then
    local nodes = units.count(facts.silent_nodes, "node")
    return nodes .. " do not answer",
      nodes .. " give no counters: routing is broken, or this host is in another partition."
  elseif facts.dark_links then
    local cause = "a hung node, or one with another M_Key"
    if #facts.dark_links > 1 then
      cause = "one hung switch, or several hung nodes"
    end
    return "nothing answers at the other end",
      ("The link is up at %s, but nothing answers beyond: %s."):format(units.some(facts.dark_links, 8), cause)
  end
  return "it gives no counters", ("It was discovered, but gives no counters: %s."):format(facts.why)
end

---@type Check
return {
  kinds = {
    ["silent-node"] = {
      severity = "major",
      rank = 80,
      advice = "Check its firmware and management load, and the routes to it.",
      describe = describe_silent,
      takes_cables = true,
    },
    ["stuck-in-initialize"] = {
      severity = "major",
      rank = 90,
      advice = "Check that a subnet manager runs, and read its log.",
      describe = describe_stuck,
    },
  },
  run = function(case)
    check_states(case)
    check_silence(case)
    check_dark_links(case)
  end,
}
