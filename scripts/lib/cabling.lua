-- Compares cables with what their ends allow, and one topology with another.
local units = require "ibtally.units"

local cabling = {}

---@param port Port
---@return string
function cabling.rate(port)
  return ("%s %s"):format(port.width or "?", port.speed or "?")
end

---Lists each cable that touches some ports once, as its `link` end.
---@param ports Port[]
---@return Port[]
function cabling.links(ports)
  local links, seen = {}, {}
  for _, port in ipairs(ports) do
    local link = port.peer and port.link
    if link and not seen[link] then seen[link], links[#links + 1] = true, link end
  end
  return links
end

---Says how a link falls short of what both ends allow, or of an expected rate.
---@param port Port
---@param expected? number Gb/s
---@return string|nil
function cabling.shortfall(port, expected)
  local gbps = port.gbps
  if not gbps then return nil end
  local width, speed, best = port:best()
  if best and gbps < best then
    return ("runs at %s (%.4g Gb/s); both ends allow %s %s (%.4g Gb/s)"):format(cabling.rate(port), gbps, width, speed,
      best)
  elseif expected and gbps < expected * 0.97 then -- FDR's nominal 56 Gb/s carries 54.5
    return ("runs at %s (%.4g Gb/s); expected %.4g Gb/s"):format(cabling.rate(port), gbps, expected)
  end
end

---@param found Fabric
---@return table<string, Node>
local function by_guid(found)
  local nodes = {}
  for _, node in ipairs(found:nodes { all_shards = true }) do nodes[node.guid] = node end
  return nodes
end

---Gathers the nodes that hang together with one and that the other fabric lacks: a dead switch takes its hosts along.
---@param start Node
---@param present table<string, Node>
---@param gathered table<Node, boolean>
---@return Node[] nodes
---@return Port[] border their ports whose peers the other fabric has
local function group(start, present, gathered)
  local nodes, border = { start }, {}
  gathered[start] = true
  for _, node in ipairs(nodes) do
    for _, port in ipairs(node:ports()) do
      local far = port.peer and port.peer.node
      if far and present[far.guid] then
        border[#border + 1] = port
      elseif far and not gathered[far] then
        gathered[far], nodes[#nodes + 1] = true, far
      end
    end
  end
  return nodes, border
end

---Lists the groups of nodes that one reading has and the other lacks.
---@param changes table[]
---@param reading Reading
---@param present table<string, Node>
---@param word string "missing" or "extra"
local function add_groups(changes, reading, present, word)
  local gathered = {}
  for _, port in ipairs(reading.ports) do
    if not gathered[port.node] and not present[port.node.guid] then
      local nodes, border = group(port.node, present, gathered)
      local head, others = border[1] or port, {}
      for _, edge in ipairs(border) do
        if head.node.type ~= "switch" and edge.node.type == "switch" then head = edge end
      end
      for _, node in ipairs(nodes) do
        if node ~= head.node then others[#others + 1] = node.short_name end
      end
      local is_switch = head.node.type == "switch"
      changes[#changes + 1] = {
        kind = word .. (is_switch and "-switch" or "-node"), nodes = nodes, border = border,
        node = is_switch and head.node or nil, port = not is_switch and head or nil,
        message = head.node.short_name .. (word == "missing" and " is gone" or " is new")
          .. (#others > 0 and (", and with it %s: %s"):format(units.count(#others, "node"), units.some(others)) or ""),
      }
    end
  end
end

---Lists what differs between two readings. Each change has `kind`, `message`, and `port` or `node`. The kinds are
---missing- and extra- switch, node and cable; moved-cable; slower-link and faster-link.
---@param old Reading
---@param new Reading
---@return table[]
function cabling.compare(old, new)
  local changes, accounted = {}, {}
  local was_there, is_there = by_guid(old.fabric), by_guid(new.fabric)
  local function add(kind, port, message) changes[#changes + 1] = { kind = kind, port = port, message = message } end
  add_groups(changes, old, is_there, "missing")
  add_groups(changes, new, was_there, "extra")

  for _, link in ipairs(cabling.links(old.ports)) do
    local near, far = new.fabric:find(link), new.fabric:find(link.peer)
    if near and far and near.peer == far then
      accounted[near.link] = true
      if link.width and near.width and (link.width ~= near.width or link.speed ~= near.speed) then
        add((near.gbps or 0) < (link.gbps or 0) and "slower-link" or "faster-link", near,
          ("was %s, and is now %s"):format(cabling.rate(link), cabling.rate(near)))
      end
    elseif is_there[link.node.guid] and is_there[link.peer.node.guid] then
      local moved, stayed, left = far, link.peer, link
      if not (far and far.peer) then moved, stayed, left = near, link, link.peer end
      if moved and moved.peer then
        accounted[moved.link] = true
        add("moved-cable", moved, ("%s led to %s, and now leads to %s"):format(stayed.label, left.label,
          moved.peer.label))
      else
        add("missing-cable", link, "the cable is gone, or its link is down")
      end
    end
  end
  for _, link in ipairs(cabling.links(new.ports)) do
    if not accounted[link] and was_there[link.node.guid] and was_there[link.peer.node.guid] then
      add("extra-cable", link, "the cable is new")
    end
  end
  return changes
end

---Names both ends of a port's cable, or a node, for a line of text.
---@param subject table with `port` or `node`
---@return string names
---@return string guids
function cabling.place(subject)
  local port = subject.port
  if not port then return subject.node.short_name, subject.node.guid end
  local names, guids = port.label, port.guid .. "/" .. port.number
  if not port.peer then return names, guids end
  return names .. " <-> " .. port.peer.label, guids .. " <-> " .. port.peer.guid .. "/" .. port.peer.number
end

---Reports a change or a slow link as a finding.
---@param change table
function cabling.report(change)
  local names, guids = cabling.place(change)
  out.finding { kind = change.kind, port = change.port, node = change.node, message = change.message,
    text = ("%s: %s (%s)\n  %s"):format(change.kind, names, guids, change.message) }
end

return cabling
