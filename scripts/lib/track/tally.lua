-- Adds up a counted finding, such as a flap, over one reading after another.
--
-- The two ends of a cable are read at different moments. If the link goes down between those, one end shows it now and
-- the other in the next reading, and it must count once.
local tally = {}

---Link-downs that have been counted, by the port that has yet to show them. It is plain data.
---@alias Awaited table<string, number>

---Gives how many of a finding's events are new.
---@param finding Finding
---@param awaited? Awaited from the step just before this one
---@return number times
---@return Awaited|nil awaited for the next step
function tally.new_events(finding, awaited)
  if not finding.downs_at then
    return finding.value or 1, nil
  end
  local fresh, times = {}, 0
  for port, downs in pairs(finding.downs_at) do
    fresh[port] = math.max(downs - (awaited and awaited[port] or 0), 0)
    times = math.max(times, fresh[port])
  end
  local still_awaited = {}
  for port, downs in pairs(fresh) do
    still_awaited[port] = downs < times and times - downs or nil
  end
  return times, next(still_awaited) and still_awaited or nil
end

return tally
