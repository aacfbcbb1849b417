-- Packets that a bad cable has spoilt are marked, and counted again at every later hop.
local cabling = require "ibtally.common.cabling"

local spread = {}

local MARKED = "PortRcvRemotePhysicalErrors"

---The ports that receive packets which are already marked as bad, and that nothing has explained yet.
---@class Marked
---@field marked table<Port, number>
---@field visited table<Node, boolean>

---@param delta Sweep|nil
---@return Marked
function spread.find(delta)
  local left = { marked = {}, visited = {} }
  if delta then
    for port, sample in delta:each { MARKED } do
      local count = sample:at_least(MARKED)
      left.marked[port] = count > 0 and count or nil
    end
  end
  return left
end

---Follows marked packets from a switch to wherever they went, and takes those ports off the list.
---A switch that could not be read may have passed them on.
---@param case Case
---@param left Marked
---@param start Node
---@return table[] victims
local function follow(case, left, start)
  local victims = {}
  local queue = { start }
  for _, node in ipairs(queue) do
    if node.type == "switch" and not left.visited[node] then
      left.visited[node] = true
      for _, exit in ipairs(node:ports()) do
        local far = exit.peer
        if far and left.marked[far] then
          left.marked[far] = nil
          table.insert(victims, cabling.identify(far))
          table.insert(queue, far.node)
        elseif far and not case.delta:get(far) then
          table.insert(queue, far.node)
        end
      end
    end
  end
  return victims
end

---Takes off the list the ports that a bad cable's packets can reach, by the routes and by way of marked ports.
---@param case Case
---@param left Marked
---@param arrival Port
---@return table[] victims
function spread.follow(case, left, arrival)
  if not next(left.marked) or not arrival.peer then
    return follow(case, { marked = left.marked, visited = {} }, arrival.node)
  end
  local reachable = { marked = {}, visited = {} }
  for _, port in ipairs(case:routes():onward(arrival)) do
    reachable.marked[port] = left.marked[port]
  end
  local before = {}
  for port in pairs(reachable.marked) do
    table.insert(before, port)
  end
  local victims = follow(case, reachable, arrival.node)
  for _, port in ipairs(before) do
    left.marked[port] = reachable.marked[port]
  end
  return victims
end

---Reports marked packets that no bad cable explains, once for each switch that they come from.
---@param case Case
---@param left Marked
function spread.add_unexplained(case, left)
  local passes_on = {}
  for port in pairs(left.marked) do
    passes_on[port.node] = true
  end
  -- First the switches where the damage starts, and then any that pass it round in a circle.
  for _, sources_only in ipairs { true, false } do
    for port, count in pairs(left.marked) do
      local sender = port.peer and port.peer.node
      if sender and count >= case.rules.least_errors and not (sources_only and passes_on[sender]) then
        left.marked[port] = nil
        local facts = { packets = count, sender = sender.label, receiver = port.label }
        facts.victims = follow(case, left, sender)
        for _, victim in ipairs(follow(case, left, port.node)) do
          table.insert(facts.victims, victim)
        end
        case:add("upstream-damage", { port = port, facts = facts, weight = count, counter = MARKED, value = count })
      end
    end
  end
end

return spread
