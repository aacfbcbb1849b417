-- What an adapter's path to the processor can carry.
local reading = require "ibtally.read.reading"

local pcie = {}

---@class PcieShortfall
---@field speed number in GT/s
---@field width integer
---@field best_speed number that both its ends allow
---@field best_width integer
---@field address? string of its lower end, unless that is the adapter
---@field gbps number what it carries
---@field port_gbps number

local FIELDS = { "slow_hop_speed", "slow_hop_width", "slow_hop_best_speed", "slow_hop_best_width", "slow_hop_address" }

---Gives the Gb/s that a link carries after its line code.
---@param speed number
---@param width integer
---@return number
local function gbps_of(speed, width)
  local efficiency = speed < 8 and 8 / 10 or 128 / 130
  return speed * width * efficiency
end

---Finds a PCIe link that runs below what its ends allow, and too slowly for an active port.
---@param link HostLink
---@param adapter Sample|nil its row of the set `adapter`
---@return PcieShortfall|nil
function pcie.shortfall(link, adapter)
  local hop = reading.values(adapter, FIELDS)
  if not hop.slow_hop_speed or link.state ~= "Active" then
    return nil
  end

  local gbps = gbps_of(hop.slow_hop_speed, hop.slow_hop_width)
  if gbps >= (link.gbps or 0) then
    return nil
  end
  return {
    speed = hop.slow_hop_speed,
    width = hop.slow_hop_width,
    best_speed = hop.slow_hop_best_speed,
    best_width = hop.slow_hop_best_width,
    address = hop.slow_hop_address,
    gbps = gbps,
    port_gbps = link.gbps,
  }
end

---Gives the Gb/s that an adapter's slot allows, if that is all that keeps it below its port's rate.
---@param link HostLink
---@param adapter Sample|nil
---@return number|nil
function pcie.slot_limit(link, adapter)
  local slot = reading.values(adapter, { "slot_pcie_speed", "slot_pcie_width" })
  local gbps = slot.slot_pcie_speed and gbps_of(slot.slot_pcie_speed, slot.slot_pcie_width)
  return gbps and link.state == "Active" and gbps < (link.gbps or 0) and gbps or nil
end

return pcie
