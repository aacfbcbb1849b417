-- Compares cables with what their ends allow, and one topology with another.
local units = require "ibtally.units"

local cabling = {}

---What a line of text is about: a port's cable, or else a node.
---@class CablingSubject
---@field port? Port
---@field node? Node
---@field name? string of something that only a cabling plan has

---@class CablingChange: CablingSubject
---@field kind string
---@field message string
---@field severity? Severity
---@field fields? table<string, string|number> what a cabling plan says of it
---@field old? string a serial number or version
---@field new? string
---@field nodes? Node[] all the nodes that went or came together
---@field border? Port[] their ports that lead to the rest of the fabric

---@alias CablingNodeIndex table<string, Node> a fabric's nodes by GUID

-- A link may fall this far below an expected rate: FDR's nominal 56 Gb/s carries 54.5.
local RATE_TOLERANCE = 0.97

---Writes a port's width and speed, as in "4X HDR".
---@param port Port
---@return string
function cabling.rate(port)
  return ("%s %s"):format(port.width or "?", port.speed or "?")
end

---Lists each cable that touches some ports once, as its `link` end.
---@param ports Port[]
---@return Port[]
function cabling.links(ports)
  local links = {}
  local seen = {}
  for _, port in ipairs(ports) do
    if port.peer then
      local link = port.link
      if not seen[link] then
        seen[link] = true
        table.insert(links, link)
      end
    end
  end
  return links
end

---Names a port in the same way in every reading.
---@param port Port
---@return string
function cabling.key(port)
  return port.node.guid .. "/" .. port.number
end

---Describes a port as plain data, for a finding's facts.
---@param port Port
---@return { label: string, node_guid: string, port: integer }
function cabling.identify(port)
  return { label = port.label, node_guid = port.node.guid, port = port.number }
end

---Gives the local port if its link is down, since discovery then sees nothing else.
---@param found Fabric
---@return Port|nil
function cabling.cut_off(found)
  local origin = found.origin
  if not origin or origin.node.type == "switch" then
    return nil
  end
  for _, plane in ipairs(origin.planes or { origin }) do
    if plane.state ~= "Down" then
      return nil
    end
  end
  return origin
end

---@class Shortfall
---@field rate string
---@field gbps number
---@field best_rate? string what both ends allow, if that is more
---@field wanted_gbps number
---@field alike? RatesAlike if the links of its model agree

---Measures how a link falls short of what both ends allow, or of an expected rate.
---@param port Port
---@param expected? number Gb/s
---@return Shortfall|nil
function cabling.measure_shortfall(port, expected)
  local gbps = port.gbps
  if not gbps then
    return nil
  end
  local best_width, best_speed, best_gbps = port:best()
  if best_gbps and gbps < best_gbps then
    local best_rate = best_width .. " " .. best_speed
    return { rate = cabling.rate(port), gbps = gbps, best_rate = best_rate, wanted_gbps = best_gbps }
  elseif expected and gbps < expected * RATE_TOLERANCE then
    return { rate = cabling.rate(port), gbps = gbps, wanted_gbps = expected }
  end
  return nil
end

---@param shortfall Shortfall
---@return string
function cabling.word_shortfall(shortfall)
  local actual = ("runs at %s (%.4g Gb/s)"):format(shortfall.rate, shortfall.gbps)
  if shortfall.best_rate then
    return ("%s; both ends allow %s (%.4g Gb/s)"):format(actual, shortfall.best_rate, shortfall.wanted_gbps)
  end
  return ("%s; expected %.4g Gb/s"):format(actual, shortfall.wanted_gbps)
end

---Says how a link falls short, if it does.
---@param port Port
---@param expected? number Gb/s
---@return string|nil
function cabling.shortfall(port, expected)
  local shortfall = cabling.measure_shortfall(port, expected)
  return shortfall and cabling.word_shortfall(shortfall)
end

---@param found Fabric
---@return CablingNodeIndex
local function nodes_by_guid(found)
  local nodes = {}
  for _, node in ipairs(found:nodes { all_shards = true }) do
    nodes[node.guid] = node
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
    add_change(changes, "slower-link", now, message)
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

---Lists what differs between two readings. Each change has `kind`, `message`, and `port` or `node`. The kinds are
---missing- and extra- switch, node and cable; moved-cable; slower-link and faster-link; and local-port-down.
---@param old Reading
---@param new Reading
---@return CablingChange[]
function cabling.compare(old, new)
  -- What cannot be seen has not gone, and what could not be seen is not new.
  local cut_off = cabling.cut_off(new.fabric)
  if cut_off then
    local message = "this host's own port is down, so the rest of the fabric was not checked"
    return { { kind = "local-port-down", port = cut_off, message = message } }
  elseif old.fabric == new.fabric or cabling.cut_off(old.fabric) then
    return {}
  end

  local old_nodes = nodes_by_guid(old.fabric)
  local new_nodes = nodes_by_guid(new.fabric)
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

---Names a port for a person who must find it: with its cage, if that is known.
---@param port Port
---@return string
function cabling.name(port)
  local cage = port.cage_label
  return cage and ("%s (cage %s)"):format(port.label, cage) or port.label
end

---Names both ends of a port's cable, always in one order, or a node, for a line of text.
---@param subject CablingSubject
---@return string names
---@return string guids
function cabling.place(subject)
  if subject.name then
    return subject.name, "not on the fabric"
  elseif not subject.port then
    return subject.node.label, subject.node.guid
  end

  local port = subject.port.link
  local names = cabling.name(port)
  local guids = port.guid .. "/" .. port.number
  local peer = port.peer
  if peer then
    names = names .. " <-> " .. cabling.name(peer)
    guids = guids .. " <-> " .. peer.guid .. "/" .. peer.number
  end
  return names, guids
end

---Reports a change or a slow link as a finding.
---@param change CablingChange
function cabling.report(change)
  local names, guids = cabling.place(change)
  local title = change.kind
  if change.severity then
    title = change.severity .. " " .. title
  end
  local fields = {
    kind = change.kind,
    severity = change.severity,
    port = change.port,
    node = change.node,
    message = change.message,
    old = change.old,
    new = change.new,
    text = ("%s: %s (%s)\n  %s"):format(title, names, guids, change.message),
  }
  for name, value in pairs(change.fields or {}) do
    fields[name] = value
  end
  out.finding(fields)
end

return cabling
