-- What an adapter's PCIe link can carry.
local reading = require "ibtally.read.reading"

local pcie = {}

---@class PcieShortfall
---@field speed number in GT/s
---@field width integer
---@field best_speed number
---@field best_width integer
---@field gbps number what it carries
---@field port_gbps number

local FIELDS = { "pcie_speed", "pcie_width", "best_pcie_speed", "best_pcie_width" }

---Gives the Gb/s that a link carries after its line code.
---@param speed number
---@param width integer
---@return number
local function gbps_of(speed, width)
  local efficiency = speed < 8 and 8 / 10 or 128 / 130
  return speed * width * efficiency
end

---Finds a PCIe link that runs below what the adapter can do, and too slowly for an active RoCE port.
---@param link HostLink
---@param adapter Sample|nil its row of the set `adapter`
---@return PcieShortfall|nil
function pcie.shortfall(link, adapter)
  local values = reading.values(adapter, FIELDS)
  for _, field in ipairs(FIELDS) do
    if not values[field] then
      return nil
    end
  end
  if link.link_layer ~= "Ethernet" or link.state ~= "Active" then
    return nil
  end

  local gbps = gbps_of(values.pcie_speed, values.pcie_width)
  if gbps >= gbps_of(values.best_pcie_speed, values.best_pcie_width) or gbps >= (link.gbps or 0) then
    return nil
  end
  return {
    speed = values.pcie_speed,
    width = values.pcie_width,
    best_speed = values.best_pcie_speed,
    best_width = values.best_pcie_width,
    gbps = gbps,
    port_gbps = link.gbps,
  }
end

return pcie
