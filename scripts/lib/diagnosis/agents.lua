-- Ports that the subnet manager has not brought up, and nodes that do not answer.
local cabling = require "ibtally.cabling"
local units = require "ibtally.units"

local MANY = 8 -- more silent nodes than this, and most of the fabric, have one cause

---@param port Port
---@return boolean
local function waiting(port)
  return port.state == "Initialize" or port.state == "Armed"
end

---@param case Case
local function check_states(case)
  local links, stuck, stuck_at = cabling.links(case.after.ports), {}, {}
  for _, link in ipairs(links) do
    if (waiting(link) or waiting(link.peer)) and not case:is_explained(link) then
      stuck[#stuck + 1] = link
      for _, port in ipairs { link, link.peer } do stuck_at[port.node] = (stuck_at[port.node] or 0) + 1 end
    end
  end
  for _, link in ipairs(stuck) do
    local finding = { port = link, message = "the link is up, but not Active",
      evidence = ("It has trained, but its ends are %s and %s."):format(link.state or "?", link.peer.state or "?") }
    for _, node in ipairs { link.node, link.peer.node } do
      if stuck_at[node] > 1 and stuck_at[node] == #cabling.links(node:ports()) then
        finding = { node = node, message = "none of its links is Active",
          evidence = ("All %d of its links have trained, but none is Active."):format(stuck_at[node]) }
      end
    end
    if #stuck == #links and #links > 2 then
      finding = { node = stuck[1].node, message = "no link is Active",
        evidence = ("None of the %d links is Active: no subnet manager has set up the fabric."):format(#links) }
    end
    case:add("stuck-in-initialize", finding)
    for _, node in ipairs { link.node, link.peer.node } do
      local cut_off = stuck_at[node] == #cabling.links(node:ports())
      for _, port in ipairs(cut_off and node:ports() or { link, link.peer }) do case:explain(port) end
    end
  end
end

---@param case Case
local function check_silence(case)
  local silent, seen = {}, {}
  for port, err in case.after.sweep:failures() do
    if (err.kind == "timeout" or err.kind == "busy") and not case:is_explained(port) and not seen[port.node] then
      seen[port.node], silent[#silent + 1] = true, { port = port, message = err.message }
    end
  end
  if #silent > MANY and case.after.sweep.count < #case.after.ports / 2 then
    case:add("silent-node", { node = silent[1].port.node, message = units.count(#silent, "node") .. " do not answer",
      evidence = ("%d nodes give no counters: routing is broken, or this host is in another partition."):format(
        #silent) })
    return
  end
  for _, one in ipairs(silent) do
    local node = one.port.node
    case:add("silent-node", { port = node.type ~= "switch" and one.port or nil, message = "it gives no counters",
      node = node.type == "switch" and node or nil, weight = node.port_count,
      evidence = ("It was discovered, but gives no counters: %s."):format(one.message) })
    for _, port in ipairs(node:ports()) do case:explain(port) end
  end
end

---A node that has never answered has no name, so several dark links may or may not lead to the same one.
---@param case Case
local function check_dark_links(case)
  local dark, labels = {}, {}
  for _, port in ipairs(case.after.ports) do
    if not port.peer and port.number > 0 and port.physical_state == "LinkUp" and not case:is_explained(port) then
      dark[#dark + 1], labels[#labels + 1] = port, port.label
    end
  end
  if #dark > 0 then
    case:add("silent-node", { port = dark[1], message = "nothing answers at the other end", weight = #dark,
      evidence = ("The link is up at %s, but nothing answers beyond: %s."):format(units.some(labels, 8),
        #dark > 1 and "one hung switch, or several hung nodes" or "a hung node, or one with another M_Key") })
  end
  for _, port in ipairs(dark) do case:explain(port) end
end

---@param case Case
return function(case)
  check_states(case)
  check_silence(case)
  check_dark_links(case)
end
