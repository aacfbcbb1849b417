-- Turns a difference between two topologies into a finding.
local cabling = require "ibtally.common.cabling"
local subjects = require "ibtally.common.subjects"

local differences = {}

local PLAN_ADVICE = {
  ["moved-cable"] = "Plug it in as planned, or correct the plan.",
  ["extra-cable"] = "Take it out, or add it to the plan.",
}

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
function differences.add(case, change, against)
  local kind = change.kind
  local port = change.port
  local facts = { change = change.message, against = against }
  if change.nodes then
    facts.nodes = {}
    for i, node in ipairs(change.nodes) do
      facts.nodes[i] = { label = node.label, node_guid = node.guid, host = node.host }
    end
  end

  if change.fields then
    facts.planned = true
    case:explain(port)
  elseif kind == "missing-switch" or kind == "missing-node" then
    facts.ports = {} -- those that it leaves down
    for i, border in ipairs(change.border) do
      facts.ports[i] = cabling.key(border.peer)
    end
    if explain_loss(case, change) then
      kind = "silent-node"
    end
  elseif port and (kind == "missing-cable" or kind == "moved-cable") then
    case:explain(port)
    case:explain(port.peer)
    facts.peer = port.peer and cabling.key(port.peer)
    facts.ports = { cabling.key(port), facts.peer }
  elseif port and kind == "slow-link" then
    facts.gbps = port.gbps
  end
  case:add(kind, {
    port = port,
    node = change.node,
    subject = change.name and subjects.planned(change.name),
    fields = change.fields,
    facts = facts,
    weight = change.nodes and #change.nodes,
    advice = change.fields and PLAN_ADVICE[kind],
  })
end

---Adds a finding if this host's own port is down, since nothing else can be seen then.
---@param case Case
---@return boolean is_cut_off
function differences.add_cut_off(case)
  local own = cabling.cut_off(case.after.fabric)
  if own then
    case:add("local-port-down", { port = own })
    case:explain(own)
  end
  return own ~= nil
end

return differences
