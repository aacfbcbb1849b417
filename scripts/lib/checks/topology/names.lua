-- Indexes a fabric's nodes by every name that a cabling plan may have for them.
local cabling = require "ibtally.common.cabling"

local names = {}

---The hosts whose names differ only in their digits.
---@class HostFamily
---@field devices table<string, boolean> the names of their adapters
---@field count integer how many those are
---@field most_ports integer of one adapter

---All names are in lower case.
---@class NameIndex
---@field named table<string, Node[]>
---@field hosts table<string, boolean> the names that stand for a whole host
---@field directors table<string, boolean>
---@field devices table<string, boolean> the names of all adapters, without their hosts'
---@field families table<string, HostFamily>
---@field switch_families table<string, boolean>
local Index = {}
Index.__index = Index

local NO_FAMILY = { devices = {}, count = 0, most_ports = 0 }

---Gives a name in lower case, with single spaces.
---@param name string
---@return string
function names.normal(name)
  return (name:lower():gsub("%s+", " "):match("^ ?(.-) ?$"))
end

---Gives a host's name in lower case, without its domain.
---@param name string
---@return string
function names.host_key(name)
  return name:lower():match("^[^. ]*")
end

---Gives what a name shares with its like.
---@param name string
---@return string
function names.family_key(name)
  return (names.host_key(name):match("^[^/]*"):gsub("%d+", "#"))
end

---Gives an adapter's name without its host's, in lower case.
---@param node Node
---@return string
function names.device_of(node)
  return names.normal(node.name):match("^%S* ?(.*)$")
end

---Takes apart the description of a director's chip, such as MF0;big01:MCS8500/L03/U2.
---@param node Node
---@return string|nil director
---@return string slot "l" for a leaf blade and "s" for a spine blade
---@return string blade
---@return string chip
function names.blade_of(node)
  return node.description:lower():match("^mf%d*;([^:]+):[^/]*/([ls])(%d+)/u(%d+)")
end

---Names a director's chip, as in big01/L03/U2.
---@param director string
---@param slot string
---@param blade string
---@param chip string
---@return string
function names.chip(director, slot, blade, chip)
  local function digits(text)
    return (text:gsub("^0+", ""))
  end
  local padding = #digits(blade) < 2 and "0" or ""
  return ("%s/%s%s%s/U%s"):format(director, slot, padding, digits(blade), digits(chip))
end

---@param self NameIndex
---@param name string
---@param node Node
local function add_name(self, name, node)
  local nodes = self.named[name] or {}
  nodes[#nodes + 1] = nodes[#nodes] ~= node and node or nil
  self.named[name] = nodes
end

---@param self NameIndex
---@param node Node
local function add_adapter(self, node)
  local full, device = names.normal(assert(node.host)), names.device_of(node)
  for _, host in ipairs { full, names.host_key(full) } do
    add_name(self, host, node)
    add_name(self, host .. " " .. device, node)
    self.hosts[host] = true
  end
  if cabling.is_nameless(node) then
    return
  end

  local key = names.family_key(full)
  local family = self.families[key] or { devices = {}, count = 0, most_ports = 0 }
  family.count = family.count + (family.devices[device] and 0 or 1)
  family.most_ports = math.max(family.most_ports, node.port_count)
  self.families[key], family.devices[device], self.devices[device] = family, true, true
end

---@param self NameIndex
---@param node Node
local function add_switch(self, node)
  self.switch_families[names.family_key(node.short_name)] = true
  local director, slot, blade, chip = names.blade_of(node)
  if director then
    self.directors[director] = true
    add_name(self, names.chip(director, slot, blade, chip):lower(), node)
  end
end

---@param found Fabric
---@return NameIndex
function names.index(found)
  local self = { named = {}, hosts = {}, directors = {}, devices = {}, families = {}, switch_families = {} }
  for _, node in ipairs(found:nodes { all_shards = true }) do
    for _, name in ipairs { node.name, node.short_name, node.label, node.guid } do
      add_name(self, names.normal(name), node)
    end
    if node.host then
      add_adapter(self, node)
    elseif node.type == "switch" then
      add_switch(self, node)
    end
  end
  return setmetatable(self, Index)
end

---Lists the nodes that have a name, or else its first word.
---@param name string
---@return Node[]
function Index:nodes(name)
  return self.named[name] or self.named[names.normal(name)] or self.named[names.host_key(name)] or {}
end

---Tells whether a name is a node's own, and not only its host's.
---@param name string
---@return boolean
function Index:is_node(name)
  local nodes = self.named[name]
  return nodes ~= nil and (not self.hosts[name] or names.device_of(nodes[1]) == "")
end

---@param host string
---@param device string
---@return Node[]
function Index:adapters(host, device)
  return self.named[host .. " " .. device] or self.named[names.host_key(host) .. " " .. device] or {}
end

---@param host string
---@return HostFamily
function Index:family(host)
  return self.families[names.family_key(host)] or NO_FAMILY
end

---Tells whether the fabric has hosts, and no switches, with such a name.
---@param name string
---@return boolean
function Index:is_like_hosts(name)
  local key = names.family_key(name)
  return self.families[key] ~= nil and not self.switch_families[key]
end

return names
