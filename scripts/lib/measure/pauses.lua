-- The share of the time for which a RoCE port was paused, or paused the network.
local pauses = {}

pauses.MICROSECONDS = 1e6

---@param direction "rx"|"tx"
---@return string[]
local function counters_of(direction)
  local names = { ("%s_global_pause_duration"):format(direction) }
  for priority = 0, 7 do
    table.insert(names, ("%s_prio%d_pause_duration"):format(direction, priority))
  end
  return names
end

---The microseconds for which the network held a port back.
pauses.RECEIVED = counters_of("rx")
---Those for which the port held the network back.
pauses.SENT = counters_of("tx")

---Gives the largest share of the time among some counters, or nil if none is known.
---@param delta Sample of a network device's statistics
---@param counters string[]
---@return number|nil
function pauses.share(delta, counters)
  local largest
  for _, counter in ipairs(counters) do
    if delta:state(counter) == "ok" then
      local share = math.min(delta[counter] / pauses.MICROSECONDS / delta.seconds, 1)
      largest = math.max(largest or 0, share)
    end
  end
  return largest
end

return pauses
