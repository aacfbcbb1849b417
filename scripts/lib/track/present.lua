-- What is wrong at each place now, in the form in which an acknowledgement lists it.
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local faults = require "ibtally.faults"
local findings = require "ibtally.diagnose.findings"
local subjects = require "ibtally.common.subjects"

local present = {}

---A fault, or something unchecked.
---@class Trouble
---@field listed table what the acknowledgement's line says of it
---@field place string
---@field is_unchecked? boolean
---@field leaves_down? string[] the ports that are down because of it

---Troubles by each GUID, GUID/PORT and name that they are at.
---@class Present
---@field at table<string, Trouble[]>
---@field by_key table<string, Trouble>
local Present = {}
Present.__index = Present

local HOUR = 3600

-- A record with fewer events than this is of no steady fault, and so the next event is news.
local STEADY_PER_HOUR = 1 / 24

local PARTS = {
  "node_guid", "port", "serial", "peer_node_guid", "peer_port", "peer_serial", "adapter_guid", "host", "device", "name",
}

---@return Present
function present.new()
  return setmetatable({ at = {}, by_key = {} }, Present)
end

---Gives the key under which a host's or a node's troubles are found.
---@param name string
---@return string
function present.name_key(name)
  return name:lower():match("^%s*([^. ]*)")
end

---@param record table
---@return string[]
local function keys_of(record)
  local keys = {}
  for _, field in ipairs { "host", "name", "node", "peer_node" } do
    keys[#keys + 1] = record[field] and present.name_key(record[field])
  end
  for _, prefix in ipairs { "", "peer_" } do
    local guid, port = record[prefix .. "node_guid"], record[prefix .. "port"]
    keys[#keys + 1] = guid
    keys[#keys + 1] = guid and port and guid .. "/" .. port
  end
  return keys
end

---@param record table
---@return table listed
local function parts_of(record)
  local listed = { kind = record.kind, key = record.key }
  for _, name in ipairs(PARTS) do
    listed[name] = record[name]
  end
  if record.host then
    listed.port_guid = record.port_guid
  end
  return listed
end

---@param self Present
---@param record table
---@param trouble Trouble
local function enter(self, record, trouble)
  for _, key in ipairs(keys_of(record)) do
    self.at[key] = self.at[key] or {}
    table.insert(self.at[key], trouble)
  end
end

---@param choose fun(a: number, b: number): number
---@param a number|nil
---@param b number|nil
---@return number|nil
local function either(choose, a, b)
  return a and b and choose(a, b) or a or b
end

---@param a Severity|nil
---@param b Severity
---@return Severity
local function graver(a, b)
  return a and catalog.SEVERITIES[a] < catalog.SEVERITIES[b] and a or b
end

---Enters a fault. Of one that is entered twice, the worst is kept.
---@param self Present
---@param finding Finding
---@param level number|nil
---@param per_hour number|nil
local function add(self, finding, level, per_hour)
  local record = findings.record(finding)
  local key = finding.key .. " " .. (record.peer_node_guid or "")
  local trouble = self.by_key[key]
  if not trouble then
    trouble = { listed = parts_of(record), place = finding.subject.place }
    self.by_key[key] = trouble
    enter(self, record, trouble)
  end
  trouble.leaves_down = finding.facts.ports or trouble.leaves_down

  local listed = trouble.listed
  listed.serial = record.serial or listed.serial
  listed.peer_serial = record.peer_serial or listed.peer_serial
  listed.severity = graver(listed.severity, finding.severity)
  listed.gbps = either(math.min, listed.gbps, finding.gbps)
  listed.per_hour = either(math.max, listed.per_hour, per_hour)
  listed.level = not listed.per_hour and either(math.max, listed.level, level) or nil

  -- The totals are milder than the next event that adds to them, although nothing will have changed.
  if finding.in_record and (per_hour or 0) >= STEADY_PER_HOUR then
    listed.severity = graver(listed.severity, catalog.kind_of(finding).severity or finding.severity)
  end
end

---Enters the faults that a watcher has open.
---@param book Book
---@param now number
function Present:add_open(book, now)
  for _, fault in ipairs(book:open()) do
    local seen = fault.seen --[[@as Finding]]
    local per_hour = either(math.max, faults.most_per_hour(fault, now), seen.per_hour)
    add(self, seen, either(math.max, seen.level, fault.baseline), per_hour)
  end
end

---Enters something that is not checked at a port, a node or a host's link.
---@param doubt { kind: string, counter: string? }
---@param where Draft
function Present:add_unchecked(doubt, where)
  local subject = findings.subject_of(where)
  if subject then
    local listed = parts_of(subject)
    listed.kind, listed.counter, listed.key = doubt.kind, doubt.counter, nil
    enter(self, subject, { listed = listed, place = subject.place, is_unchecked = true })
  end
end

---Enters the findings of a case, and what it could not check.
---@param case Case
function Present:add_case(case)
  for _, finding in ipairs(case.findings) do
    local per_hour = finding.per_hour
    if catalog.kind_of(finding).counted and not finding.in_record and case.delta then
      per_hour = (finding.value or 1) * HOUR / case.delta.seconds
    end
    add(self, finding, finding.level, per_hour)
  end

  for _, group in ipairs(case.doubts.groups) do
    for _, port in ipairs(group.places) do
      self:add_unchecked(group, { port = port })
    end
    self:add_unchecked(group, { subject = group.link and subjects.host_link(group.link) })
  end
end

---Lists the troubles at some ends or names, each once. Without a memory, what has gone shows as the ports that it
---leaves down, so those are listed with it.
---@param keys string[]
---@return Trouble[]
function Present:list(keys)
  local troubles, is_listed = {}, {}
  local function take(key, only_unplugged)
    for _, trouble in ipairs(self.at[key] or {}) do
      if not is_listed[trouble] and not (only_unplugged and trouble.listed.peer_node_guid) then
        is_listed[trouble] = true
        table.insert(troubles, trouble)
      end
    end
  end

  for _, key in ipairs(keys) do
    take(key, false)
  end
  for i = 1, #troubles do
    for _, key in ipairs(troubles[i].leaves_down or {}) do
      take(key, true)
    end
  end
  return troubles
end

---Gives the GUIDs of a place's nodes, or GUID/PORT of its port, and GUID/PORT of the other ends of its cables.
---@param place Whereabouts
---@param found Fabric|nil that it was found in
---@return string[] ends
function present.ends_of(place, found)
  local ends, ports = {}, {}
  if place.host and place.guid and found then
    ports = found:ports { hosts = { place.host }, type = "ca" }
    for _, port in ipairs(ports) do
      table.insert(ends, port.node.guid)
    end
  elseif place.number then
    ends, ports = { place.guid .. "/" .. place.number }, { place.port }
  elseif place.guid then
    ends, ports = { place.guid }, place.port and place.port.node:ports() or {}
  end

  for _, port in ipairs(ports) do
    ends[#ends + 1] = port.peer and cabling.key(port.peer)
  end
  return ends
end

return present
