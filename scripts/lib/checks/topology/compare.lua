-- Compares one topology with another.
local cabling = require "ibtally.common.cabling"
local units = require "ibtally.common.units"

local compare = {}

---@class CablingChange
---@field kind string
---@field message string
---@field port? Port
---@field node? Node
---@field name? string of something that only a cabling plan has
---@field fields? table<string, string|number> what a cabling plan says of it
---@field nodes? Node[] all the nodes that went or came together
---@field border? Port[] their ports that lead to the rest of the fabric

---@alias CablingNodeIndex table<string, Node> a fabric's nodes by GUID

---@param found Fabric
---@param other Fabric its nodes' GUIDs count too, since `ibnetdiscover -p` knows an adapter only by its port's
---@return CablingNodeIndex
local function nodes_by_guid(found, other)
  local nodes = {}
  for _, node in ipairs(found:nodes { all_shards = true }) do
    nodes[node.guid] = node
  end
  for _, node in ipairs(other:nodes { all_shards = true }) do
    local port = not nodes[node.guid] and node:ports()[1]
    local same = port and found:find(port)
    if same then
      nodes[node.guid] = same.node
    end
  end
  return nodes
end

---Gathers the nodes that hang together with one and that the other fabric lacks: a dead switch takes its hosts along.
---@param start Node
---@param present CablingNodeIndex the other fabric's nodes
---@param gathered table<Node, boolean> changed in place
---@return Node[] nodes
---@return Port[] border their ports whose peers the other fabric has
local function gather_group(start, present, gathered)
  local nodes = { start }
  local border = {}
  gathered[start] = true
  -- The list grows as the loop goes through it.
  for _, node in ipairs(nodes) do
    for _, port in ipairs(node:ports()) do
      if port.peer then
        local neighbour = port.peer.node
        if present[neighbour.guid] then
          table.insert(border, port)
        elseif not gathered[neighbour] then
          gathered[neighbour] = true
          table.insert(nodes, neighbour)
        end
      end
    end
  end
  return nodes, border
end

---Chooses the port that a group is named after. A switch at its border is the likeliest cause.
---@param border Port[]
---@return Port|nil
local function group_head(border)
  for _, port in ipairs(border) do
    if port.node.type == "switch" then
      return port
    end
  end
  return border[1]
end

---@param head Node
---@param nodes Node[]
---@param word "missing"|"extra"
---@return string
local function group_message(head, nodes, word)
  local message
  if word == "missing" then
    message = head.label .. " is gone"
  else
    message = head.label .. " is new"
  end

  local others = {}
  for _, node in ipairs(nodes) do
    if node ~= head then
      table.insert(others, node.label)
    end
  end
  if #others == 0 then
    return message
  end
  return ("%s, and with it %s: %s"):format(message, units.count(#others, "node"), units.some(others))
end

---Adds a change for each group of nodes that one reading has and the other lacks.
---@param changes CablingChange[]
---@param reading Reading
---@param present CablingNodeIndex the other reading's nodes
---@param word "missing"|"extra"
local function add_groups(changes, reading, present, word)
  local gathered = {}
  for _, port in ipairs(reading.ports) do
    if not gathered[port.node] and not present[port.node.guid] then
      local nodes, border = gather_group(port.node, present, gathered)
      local head = group_head(border) or port
      local message = group_message(head.node, nodes, word)
      local change
      if head.node.type == "switch" then
        change = { kind = word .. "-switch", nodes = nodes, border = border, node = head.node, message = message }
      else
        change = { kind = word .. "-node", nodes = nodes, border = border, port = head, message = message }
      end
      table.insert(changes, change)
    end
  end
end

---@param changes CablingChange[]
---@param kind string
---@param port Port
---@param message string
local function add_change(changes, kind, port, message)
  table.insert(changes, { kind = kind, port = port, message = message })
end

---Adds a change if a cable that stayed in place runs at another rate.
---@param changes CablingChange[]
---@param before Port
---@param now Port
local function add_rate_change(changes, before, now)
  if not before.width or not now.width then
    return
  elseif before.width == now.width and before.speed == now.speed then
    return
  end
  local message = ("was %s, and is now %s"):format(cabling.rate(before), cabling.rate(now))
  if (now.gbps or 0) < (before.gbps or 0) then
    add_change(changes, "slow-link", now, message)
  else
    add_change(changes, "faster-link", now, message)
  end
end

---@param changes CablingChange[]
---@param before Port the end that is still cabled, in the old reading
---@param now Port the same port in the new one
local function add_move(changes, before, now)
  local message = ("%s led to %s, and now leads to %s"):format(before.label, before.peer.label, now.peer.label)
  add_change(changes, "moved-cable", now, message)
end

---@param present CablingNodeIndex
---@param link Port
---@return boolean
local function has_both_ends(present, link)
  return present[link.node.guid] ~= nil and present[link.peer.node.guid] ~= nil
end

---Adds what became of one cable of the old reading.
---@param changes CablingChange[]
---@param link Port
---@param found Fabric the new reading's
---@param present CablingNodeIndex its nodes
---@return Port|nil successor the cable of the new reading that this accounts for
local function follow_cable(changes, link, found, present)
  local peer = link.peer --[[@as Port]]
  local near = found:find(link)
  local far = found:find(peer)
  if near and far and near.peer == far then
    add_rate_change(changes, link, near)
    return near.link
  elseif not has_both_ends(present, link) then
    return nil -- the missing node is the change
  elseif far and far.peer then
    add_move(changes, peer, far)
    return far.link
  elseif near and near.peer then
    add_move(changes, link, near)
    return near.link
  end
  -- If the link is up at both ends, only discovery's question was lost, and discovery has said so.
  local is_up = near and far and near.physical_state == "LinkUp" and far.physical_state == "LinkUp"
  if not is_up then
    add_change(changes, "missing-cable", link, "the cable is gone, or its link is down")
  end
  return nil
end

---Lists what differs between two readings. The kinds are missing- and extra- switch, node and cable; moved-cable;
---slow-link; and faster-link.
---@param old Reading
---@param new Reading
---@return CablingChange[]
function compare.cabling(old, new)
  -- What cannot be seen has not gone, and what could not be seen is not new.
  if old.fabric == new.fabric or cabling.cut_off(old.fabric) or cabling.cut_off(new.fabric) then
    return {}
  end

  local old_nodes = nodes_by_guid(old.fabric, new.fabric)
  local new_nodes = nodes_by_guid(new.fabric, old.fabric)
  local changes = {}
  add_groups(changes, old, new_nodes, "missing")
  add_groups(changes, new, old_nodes, "extra")

  local accounted = {}
  for _, link in ipairs(cabling.links(old.ports)) do
    local successor = follow_cable(changes, link, new.fabric, new_nodes)
    if successor then
      accounted[successor] = true
    end
  end
  for _, link in ipairs(cabling.links(new.ports)) do
    if not accounted[link] and has_both_ends(old_nodes, link) then
      add_change(changes, "extra-cable", link, "the cable is new")
    end
  end
  return changes
end

return compare
