-- Reads the slow pages, a port's link and its module, for just the ports that need them, and each only once.
local details = {}

---@alias DetailSet "phy_link"|"phy_module"
---@alias Values table<string, any> the fields of a sample that are known

---@class Details
---@field reading Reading
---@field samples table<DetailSet, table<Port, Sample|false>>
local Details = {}
Details.__index = Details

---@type table<DetailSet, string[]>
local FIELDS = { phy_link = phy.fields("link"), phy_module = phy.fields("module") }

---@param reading Reading the latest; ports of earlier ones are looked up in it
---@return Details
function details.new(reading)
  return setmetatable({ reading = reading, samples = { phy_link = {}, phy_module = {} } }, Details)
end

---Reads a set for some ports, unless the reading holds it already. A node that gave no PHY data is not asked again.
---@param set DetailSet
---@param ports Port[]
function Details:load(set, ports)
  local sweep = self.reading.sweep
  local samples = self.samples[set]
  if not sweep or #ports == 0 then
    return
  end

  local is_held = sweep:having(set) > 0
  local wanted = {}
  for _, given in ipairs(ports) do
    local port = self.reading.fabric:find(given)
    local total = port and samples[port] == nil and sweep:get(port)
    if port and total then
      samples[port] = is_held and total
      if not is_held and total:state("node_uptime") == "ok" then
        table.insert(wanted, port)
      end
    end
  end
  if #wanted > 0 then
    for port, sample in phy.sweep(wanted, { sets = { set }, phy_optional = true }):each() do
      samples[port] = sample
    end
  end
end

---Tells whether `load` has found a set at a port of the latest reading.
---@param set DetailSet
---@param port Port
---@return boolean
function Details:has(set, port)
  return self.samples[set][port] and true or false
end

---Tells whether `load` has found a set at any port.
---@param set DetailSet
---@return boolean
function Details:has_any(set)
  for _, sample in pairs(self.samples[set]) do
    if sample and sample:state(FIELDS[set][1]) == "ok" then
      return true
    end
  end
  return false
end

---Gives the fields of a sample that are known.
---@param sample Sample|false|nil
---@param fields string[]
---@return Values
function details.values(sample, fields)
  local values = {}
  for _, field in ipairs(fields) do
    if sample and sample:state(field) == "ok" then
      values[field] = sample[field]
    end
  end
  return values
end

---Gives what `load` has read of a port. The table is empty if that is nothing.
---@param set DetailSet
---@param port Port|nil
---@return Values
function Details:get(set, port)
  local present = port and self.reading.fabric:find(port)
  return details.values(present and self.samples[set][present], FIELDS[set])
end

return details
