-- The counters that are stuck at their maximum, and whose clearing would let them show something again.
local stuck = {}

---What to read, so that a snapshot holds all that a clear may erase.
stuck.SETS = { "errors", "traffic", "fec", "phy_errors", "phy_uptime" }

---@class StuckPort
---@field port Port
---@field counters string[]

---Clearing a FEC counter can erase the PHY's record, which counts the same in 64 bits.
---@param sample Sample
---@param counter string
---@return boolean
local function is_worth_clearing(sample, counter)
  local set = assert(pma.describe(counter)).set
  if set == "fec" then
    return sample:state("phy_corrected_bits") == "absent"
  end
  return set == "errors" or set == "traffic"
end

---@param totals Sweep of `SETS`
---@return StuckPort[]
function stuck.list(totals)
  local list = {}
  for port, sample in totals:each() do
    local counters = {}
    for _, counter in ipairs(sample:names("saturated")) do
      if is_worth_clearing(sample, counter) then
        table.insert(counters, counter)
      end
    end
    if #counters > 0 then
      table.insert(list, { port = port, counters = counters })
    end
  end
  return list
end

return stuck
