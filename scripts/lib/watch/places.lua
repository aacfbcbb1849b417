-- Finds in a watcher's memory the faults and events of one cable, node or some hosts, with no fabric.
local places = {}

---@alias PlaceTest fun(seen: table): boolean

---Loads the topology of the last reading that a watcher has saved.
---@param folder string
---@param data MemoryData
---@return Reading|nil
function places.last_reading(folder, data)
  return data.reading and (history.load(folder .. "/" .. data.reading))
end

---@param seen table
---@param guid string
---@param number? integer
---@return boolean
local function has_end(seen, guid, number)
  return seen.node_guid == guid and (not number or seen.port == number)
    or seen.peer_node_guid == guid and (not number or seen.peer_port == number)
end

---Finds a port that has gone, by the names that the faults have for it.
---@param data MemoryData
---@param address string
---@return string|nil guid
---@return integer|nil number
local function among_faults(data, address)
  local name, number = address:lower():match("^(.-)/(%d+)$")
  name, number = name or address:lower(), tonumber(number)
  for _, fault in pairs(data.faults) do
    local seen = fault.seen --[[@as table]]
    for _, prefix in ipairs { "", "peer_" } do
      local node, guid = (seen[prefix .. "node"] or ""):lower(), seen[prefix .. "node_guid"]
      local is_named = name == node or name == guid or name == node:match("^[^. ]+") or name == node:match(";([^:]+)")
      if guid and is_named then
        return guid, number
      end
    end
  end
  return nil, nil
end

---What an address stands for.
---@class Spot
---@field guid string of its node
---@field number? integer nil for the whole node
---@field host? string if the address names a host, and so all its adapters
---@field port? Port

---Finds an address in a topology, or else among the faults.
---@param address string
---@param found Fabric|nil
---@param data MemoryData
---@return Spot|nil
---@return string|nil why
function places.find(address, found, data)
  local adapters = found and not address:find("[^%w._-]") and #found:missing_hosts { address } == 0
    and found:ports { hosts = { address }, type = "ca" }
  if adapters and adapters[1] then
    return { guid = adapters[1].node.guid, host = adapters[1].node.host, port = not adapters[2] and adapters[1] or nil }
  end
  local port, why
  if found then
    port, why = found:find(address)
  end
  if port then
    return { guid = port.node.guid, number = port.number > 0 and port.number or nil, port = port }
  end
  local guid, number = among_faults(data, address)
  if guid then
    return { guid = guid, number = number }
  end
  return nil, why or address .. " is not in the watcher's memory"
end

---@param spot Spot
---@return PlaceTest
function places.test(spot)
  return function(seen)
    for _, name in ipairs { seen.node, seen.peer_node } do
      if spot.host and name:match("^%s*(%S+)") == spot.host then
        return true
      end
    end
    local peer = spot.port and spot.port.peer
    return has_end(seen, spot.guid, spot.number) or peer ~= nil and has_end(seen, peer.node.guid, peer.number)
  end
end

---Tests whether a fault hurts any of some hosts.
---@param hosts string[]
---@return PlaceTest
function places.test_hosts(hosts)
  local wanted = {}
  for _, host in ipairs(hosts) do
    wanted[host:lower():match("^[^.]*")] = true
  end
  return function(seen)
    for _, host in ipairs(seen.hosts and fabric.hostlist(seen.hosts) or {}) do
      if wanted[host:lower():match("^[^.]*")] then
        return true
      end
    end
    return false
  end
end

return places
