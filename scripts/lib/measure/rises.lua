-- Compares what a counter counted with its limit in health.conf.
local rises = {}

local HOUR = 3600

---The counters whose rise means a bad cable.
rises.CABLE = {
  "SymbolErrorCounter",
  "PortFECUncorrectableBlockCtr",
  "PortRcvErrors",
  "LinkErrorRecoveryCounter",
  "LocalLinkIntegrityErrors",
  "ExcessiveBufferOverrunErrors",
}

---@class Rise
---@field counter string
---@field count number
---@field at_least? boolean the counter stuck or was reset, so there may have been more
---@field too_fast boolean it is above the limit
---@field enough boolean there were enough to give a rate
---@field burst? boolean it is too fast only if it did not take the whole window

---@param sample Sample a delta
---@param counter string
---@param rules Rules
---@return Rise|nil rise nil if it did not rise
function rises.measure(sample, counter, rules)
  local count = sample:at_least(counter)
  if count == 0 then
    return nil
  end
  local limit = rules.per_hour[counter]
  local hours = sample.seconds / HOUR
  -- A long window must not average a burst away.
  local too_fast = count > limit * math.min(hours, rules.longest_hours)
  return {
    counter = counter,
    count = count,
    at_least = sample:state(counter) ~= "ok" or nil,
    too_fast = too_fast,
    enough = limit == 0 or count >= rules.least_errors,
    burst = too_fast and count <= limit * hours or nil,
  }
end

---@param rise Rise
---@return string
function rises.text(rise)
  local text = ("%s +%.0f"):format(rise.counter, rise.count)
  if rise.at_least then
    return text .. " or more"
  end
  return text
end

return rises
