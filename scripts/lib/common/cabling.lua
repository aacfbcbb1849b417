-- Names and lists the cables of a topology.
local cabling = {}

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

---Gives one port for each sort among some: those of one sort are alike, as for `fabric.where`.
---@param ports Port[]
---@return Port[]
function cabling.sorts(ports)
  local sorts = {}
  fabric.where(ports, function(port)
    table.insert(sorts, port)
  end)
  return sorts
end

---Gives the sorts among a reading's ports, which it then keeps.
---@param from Reading
---@return Port[]
function cabling.sorts_of(from)
  from.sorts = from.sorts or cabling.sorts(from.ports)
  return from.sorts
end

---Lists a reading's ports that pass a test, as `fabric.where` does. It is quickest when none does.
---@param from Reading
---@param test fun(port: Port): any
---@return Port[]
function cabling.where(from, test)
  return fabric.where(cabling.sorts_of(from), test)[1] and fabric.where(from.ports, test) or {}
end

---Lists a reading's cables that pass such a test.
---@param from Reading
---@param test fun(link: Port): any gets the `link` end
---@return Port[]
function cabling.links_where(from, test)
  return cabling.links(cabling.where(from, function(port)
    return port.peer and test(port.link)
  end))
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

---Names a port for a person who must find it: with its cage, if that is known.
---@param port Port
---@return string
function cabling.name(port)
  local cage = port.cage_label
  return cage and ("%s (cage %s)"):format(port.label, cage) or port.label
end

---Names both ends of a port's cable, always in one order.
---@param port Port
---@return string names
---@return string guids
function cabling.ends(port)
  local link = port.link
  local names = cabling.name(link)
  local guids = link.guid .. "/" .. link.number
  local peer = link.peer
  if peer then
    names = names .. " <-> " .. cabling.name(peer)
    guids = guids .. " <-> " .. peer.guid .. "/" .. peer.number
  end
  return names, guids
end

---Tells whether an adapter still has the name from its factory, such as "MT4123 ConnectX6 Mellanox Technologies", or
---another that is no host's.
---@param node Node
---@return boolean
function cabling.is_nameless(node)
  local host = node.host
  return not host or host:match("^localhost") ~= nil or node.name:find("Mellanox Technologies", 1, true) ~= nil
end

---Names an adapter's host. The first word of a factory's name is a model, so the GUID stands in for that.
---@param node Node
---@return string|nil
function cabling.host_of(node)
  if not node.host or node.host == "" then
    return nil
  end
  return cabling.is_nameless(node) and node.guid or node.host
end

---@param ports Port[]
---@return string[]
function cabling.hosts_of(ports)
  local hosts, listed = {}, {}
  for _, port in ipairs(ports) do
    local host = cabling.host_of(port.node)
    if host and not listed[host] then
      listed[host] = true
      table.insert(hosts, host)
    end
  end
  return hosts
end

return cabling
