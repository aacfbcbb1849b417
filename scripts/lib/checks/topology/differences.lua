-- Turns a difference between two topologies into a finding.
local cabling = require "ibtally.common.cabling"
local subjects = require "ibtally.common.subjects"
local units = require "ibtally.common.units"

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

---Gives the keys of the ports that a node which has gone leaves down.
---@param change CablingChange
---@return string[]
function differences.border_of(change)
  local keys = {}
  for i, border in ipairs(change.border or {}) do
    keys[i] = cabling.key(border.peer)
  end
  return keys
end

---@param case Case
---@param change CablingChange
---@param against string what the present topology was compared with
---@param is_expected? boolean that is a file of the site's
function differences.add(case, change, against, is_expected)
  local kind = change.kind
  local port = change.port
  local facts = { change = change.message, against = against, is_expected = is_expected }
  if change.nodes then
    facts.nodes = {}
    for i, node in ipairs(change.nodes) do
      facts.nodes[i] = { label = node.label, node_guid = node.guid, host = cabling.host_of(node) }
    end
  end

  if change.fields then
    facts.planned = true
    case:explain(port)
  elseif kind == "missing-switch" or kind == "missing-node" then
    facts.ports = differences.border_of(change)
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

---Adds what the memory has as gone, for as long as it is. What has been retired only explains its down ports.
---@param case Case
---@param absence Absence
function differences.add_absence(case, absence)
  local gone, found = absence.finding, case.after.fabric
  if not case:kind_of(gone).persists(gone, case.after) then
    return
  end
  local chosen = case.after.scope
  if chosen and not absence.retired then
    return -- its down ports tell of it, if they are in the scope
  end

  for _, key in ipairs(gone.facts.ports or {}) do
    case:explain((found:find(key)))
  end
  if absence.retired then
    case.retired[gone.key] = true
    return
  end
  gone.facts.against = "since " .. units.when(absence.since)
  case:add(gone.kind, {
    subject = gone.subject,
    port = gone.subject.sort == "cable"
      and (subjects.find(gone.subject, found) or subjects.find_peer(gone.subject, found))
      or nil,
    severity = gone.severity,
    facts = gone.facts,
    host_names = gone.host_names,
    hosts = gone.hosts,
    addendum = {
      advice = ("If it has gone for good, run `ibtally retire %s`."):format(subjects.address(gone.subject)),
    },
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
