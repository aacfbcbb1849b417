-- Finds in a watcher's memory the faults and events of one cable, node or some hosts, with no fabric.
local faults = require "ibtally.faults"
local parts = require "ibtally.memory.parts"

local places = {}

---Tells whether a fault's record, or an event, is about a place.
---@alias PlaceTest fun(record: table): boolean

---What an address stands for.
---@class Whereabouts
---@field guid? string of its node
---@field number? integer nil for the whole node
---@field host? string if the address names a host, and so all its adapters
---@field port? Port
---@field stays? Stay[] if the address is a serial number: every port that has had that module

---Loads the latest reading that a watcher has saved in a folder.
---@param _ string the folder
---@param data MemoryData
---@return Reading|nil
function places.last_reading(_, data)
  local latest, time = nil, -math.huge
  for _, kept in ipairs(data.stores) do
    local row = kept:rows("SELECT time FROM readings WHERE name = 'last'")[1]
    if row and row.time > time then
      latest, time = kept, row.time
    end
  end
  return latest and latest:reading("last")
end

---@param description string a node's
---@param name string in lower case
---@return boolean
local function is_named(description, name)
  local whole = description:lower()
  local host, switch = whole:match("^[^. ]+"), whole:match(";([^:]+)")
  return name == whole or name == host or name == switch
end

---Tells whether an address names a subject, or one end of it.
---@param subject Subject
---@param address string
---@return boolean
function places.names(subject, address)
  local name, number = address:lower():match("^(.-)/(%d+)$")
  name = name or address:lower()
  for _, prefix in ipairs { "", "peer_" } do
    local guid = subject[prefix .. "node_guid"]
    local is_node = guid and (name == guid or is_named(subject[prefix .. "node"], name))
    local port = subject[prefix .. "port"]
    local is_switch_end = guid and port and subject.key == guid .. "/" .. port -- a cable's key is its switch's
    if is_node and (tonumber(number) == port or not number and not is_switch_end) then
      return true
    end
  end
  return subject.host ~= nil and subject.host:lower() == name
end

---Finds a port that has gone, by the names that the faults have for it.
---@param data MemoryData
---@param address string
---@return Whereabouts|nil
local function among_faults(data, address)
  local name, number = address:lower():match("^(.-)/(%d+)$")
  name = name or address:lower()
  for _, fault in pairs(data.faults) do
    local subject = fault.seen.subject
    if subject.host and subject.host:lower() == name then
      return { host = subject.host }
    end
    for _, prefix in ipairs { "", "peer_" } do
      local guid = subject[prefix .. "node_guid"]
      if guid and (name == guid or is_named(subject[prefix .. "node"], name)) then
        return { guid = guid, number = tonumber(number) }
      end
    end
  end
  return nil
end

---@param address string
---@param found Fabric
---@return Whereabouts|nil
local function host_in(address, found)
  if address:find("[^%w._-]") or #found:missing_hosts { address } > 0 then
    return nil
  end

  local adapters = found:ports { hosts = { address }, type = "ca" }
  if #adapters == 0 then
    return nil
  end
  local node = adapters[1].node
  return { guid = node.guid, host = node.host, port = #adapters == 1 and adapters[1] or nil }
end

---@param address string
---@param found Fabric|nil
---@param data MemoryData
---@return Whereabouts|nil
local function among_modules(address, found, data)
  for _, kept in ipairs(data.stores) do
    local stays = parts.of(kept):stays_of(address)
    local last = stays[#stays]
    if last then
      local guid, number = last.port:match("^(.*)/(%d+)$")
      local port = found and not last.removed and found:find(last.port) or nil
      return { guid = guid, number = tonumber(number), port = port, stays = stays }
    end
  end
  return nil
end

---Finds an address among the modules, in a topology, or else among the faults.
---@param address string
---@param found Fabric|nil
---@param data MemoryData
---@return Whereabouts|nil
---@return string|nil why
function places.find(address, found, data)
  local module, port, why = among_modules(address, found, data), nil, nil
  if module then
    return module
  elseif found then
    local host = host_in(address, found)
    if host then
      return host
    end
    port, why = found:find(address)
  end

  if port then
    return { guid = port.node.guid, number = port.number > 0 and port.number or nil, port = port }
  end
  return among_faults(data, address), why or address .. " is not in the watcher's memory"
end

---@param record table
---@param guid string|nil
---@param number? integer
---@return boolean
local function has_end(record, guid, number)
  local is_near = record.node_guid == guid and (not number or record.port == number)
  local is_far = record.peer_node_guid == guid and (not number or record.peer_port == number)
  return is_near or is_far
end

---Tells whether a fault was last seen at a port while a module was in it.
---@param record table
---@param stays Stay[]
---@return boolean
local function is_during(record, stays)
  local time = clock.parse(record.last_seen or "") or 0
  for _, stay in ipairs(stays) do
    local guid, number = stay.port:match("^(.*)/(%d+)$")
    local is_in_time = time >= math.floor(stay.first_seen) and time <= (stay.removed or math.huge)
    if is_in_time and has_end(record, guid, tonumber(number)) then
      return true
    end
  end
  return false
end

---@param place Whereabouts
---@return PlaceTest
function places.test(place)
  local peer = place.port and place.port.peer
  return function(record)
    if place.stays then
      return is_during(record, place.stays)
    end
    for _, description in ipairs { record.node, record.peer_node } do
      if place.host and description:match("^%s*(%S+)") == place.host then
        return true
      end
    end
    if not place.guid or place.host and record.host == place.host then
      return record.host == place.host
    end
    return has_end(record, place.guid, place.number) or peer ~= nil and has_end(record, peer.node.guid, peer.number)
  end
end

---Gives words of which each record that passes `places.test` has one in its JSON.
---@param place Whereabouts
---@return string[]
function places.words(place)
  local peer = place.port and place.port.peer
  local words = {}
  for i, stay in ipairs(place.stays or {}) do
    words[i] = stay.port:match("^[^/]*")
  end
  words[#words + 1] = place.guid
  words[#words + 1] = peer and peer.node.guid
  words[#words + 1] = place.host and json.encode(place.host):sub(2, -2)
  return words
end

---@param host string
---@return string
local function short_name(host)
  return host:lower():match("^[^.]*")
end

---Leaves one host out of a list.
---@param hosts string[]
---@param name string
---@return string[]
function places.other_hosts(hosts, name)
  local others = {}
  for _, host in ipairs(hosts) do
    others[#others + 1] = short_name(host) ~= short_name(name) and host or nil
  end
  return others
end

---Tests whether a fault hurts any of some hosts.
---@param hosts string[]
---@return PlaceTest
function places.test_hosts(hosts)
  local wanted = {}
  for _, host in ipairs(hosts) do
    wanted[short_name(host)] = true
  end
  return function(record)
    for _, host in ipairs(record.host and { record.host } or faults.host_names(record)) do
      if wanted[short_name(host)] then
        return true
      end
    end
    return false
  end
end

return places
