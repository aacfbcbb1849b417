-- Tells by its firmware's uptime whether a node restarted between two readings.
local uptime = {}

local UPTIME = "node_uptime"

-- Uptime is in whole seconds, by a clock that drifts, and is not read at the same moment as the counters.
local SLACK_SECONDS = 3
local DRIFT = 0.02

-- A reading asks for the uptime after the counters, and may take this long. A node can restart between the two.
local LONGEST_READING = 60

---@param sweep Sweep|nil
---@param port Port
---@return number|nil
local function read(sweep, port)
  local sample = sweep and sweep:get(port)
  if sample and sample:state(UPTIME) == "ok" then
    return sample[UPTIME]
  end
  return nil
end

---Gives nil if the uptime is missing, stuck or absurd, or if it began during the first reading.
---@param case Case
---@param port Port
---@return boolean|nil restarted
---@return number|nil seconds for which the node has been up
function uptime.has_restarted(case, port)
  local now = read(case.after.sweep, port)
  local delta = now and case.delta:get(port)
  if not now or not delta then
    return nil, nil
  end
  local seconds = delta.seconds
  local before = read(case.before.sweep, port)
  if not before then
    return now < seconds, now
  end

  local slack = SLACK_SECONDS + seconds * DRIFT
  -- A slow discovery is a part of the time that was watched.
  local watched = case.started and delta.time - case.started or seconds
  if now < watched and now ~= before then
    return true, now
  elseif math.abs(now - before - seconds) <= slack then
    if before < LONGEST_READING then
      return nil, nil
    end
    return false, now
  elseif now ~= before and now <= seconds + slack and now < before + seconds then
    return true, now
  end
  return nil, nil
end

---Lists the ports whose nodes have restarted.
---@param case Case
---@return Port[]
function uptime.restarted(case)
  local ports, totals = {}, assert(case.after.sweep)
  if totals:having(UPTIME) == 0 then
    return ports
  end
  local watched = math.max(case.delta.seconds, case.started and (totals.time or 0) - case.started or 0)
  for port in totals:each({ UPTIME }, { below = watched * (1 + DRIFT) + SLACK_SECONDS + 1 }) do
    ports[#ports + 1] = uptime.has_restarted(case, port) and port or nil
  end
  return ports
end

return uptime
