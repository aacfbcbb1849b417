-- Tells from a link's daily values whether it is getting worse. Whole days even out the daily swing of the temperature.
local trend = {}

local DAY = 86400

---@alias TrendMeasure "raw"|"effective"|"rx_power"|"tx_power"

---@type TrendMeasure[]
trend.MEASURES = { "raw", "effective", "rx_power", "tx_power" }

---The mean of one day.
---@class Point
---@field time number its middle
---@field level number how bad it is: the logarithm of a rate, or the light in dB below a milliwatt
---@field is_at_most? boolean the day had too few errors for a rate, and this is the least that would be one

---How one measure of one port has changed.
---@class Trend
---@field port? string its key
---@field measure TrendMeasure
---@field shape "steady"|"rise"|"step"
---@field since number
---@field earlier number the rate, or the dBm, then
---@field time number
---@field value number
---@field pace? number how much its level grows in a day, if that goes on
---@field jumped? number for a step, the middle of the last day before it
---@field retrained? number for a step, 1 if the link went down at that time

-- Less than this is no change: a doubling of a rate, and more than a module that rounds to whole dBm can fake.
local LEAST_OF_RATES = math.log10(2)
local LEAST_OF_LIGHT = 1.1

---@param measure TrendMeasure
---@return boolean
function trend.is_light(measure)
  return measure == "rx_power" or measure == "tx_power"
end

---@param measure TrendMeasure
---@param value number a rate, or dBm
---@return number level
function trend.level(measure, value)
  return trend.is_light(measure) and -value or math.log10(value)
end

---@param measure TrendMeasure
---@param level number
---@return number value
function trend.value(measure, level)
  return trend.is_light(measure) and -level or 10 ^ level
end

---Finds the last day, of all but the last two, that was still about as good as the best.
---@param points Point[]
---@return integer
local function start_of_rise(points)
  local best = math.huge
  for i = 1, #points - 2 do
    best = math.min(best, points[i].level)
  end
  local about_as_good = best + math.max(points[#points].level - best, 0) / 10
  local start = #points - 2
  while points[start].level > about_as_good do
    start = start - 1
  end
  return start
end

---@param points Point[]
---@param last integer
---@return number level the median up to that day
local function usual_level(points, last)
  local levels = {}
  for i = 1, last do
    levels[i] = points[i].level
  end
  table.sort(levels)
  return levels[math.ceil(last / 2)]
end

---Tells whether a rise is more than one bad day, and has not passed its peak.
---@param points Point[]
---@param start integer
---@param usual number
---@return boolean
local function lasts(points, start, usual)
  local now = points[#points].level
  local rise = now - usual
  for i = start, #points do
    if points[i].level > now + rise / 3 then
      return false
    end
  end
  return points[#points - 1].level - usual >= rise / 4
end

---Finds the day after which most of a rise came at once. A step in the middle of a day shows in two of them.
---@param points Point[]
---@param start integer
---@param rise number
---@return integer|nil
local function day_before_step(points, start, rise)
  for i = start, #points - 2 do
    if points[i + 2].level - points[i].level >= 0.8 * rise then
      return i
    end
  end
  return nil
end

---Gives the pace of the later half of a rise.
---@param points Point[]
---@param start integer
---@return number|nil
local function pace_of(points, start)
  local last = points[#points]
  local from = points[math.min(math.floor((start + #points) / 2), #points - 2)]
  local pace = (last.level - from.level) * DAY / (last.time - from.time)
  return pace > 0 and pace or nil
end

---@param measure TrendMeasure
---@param points Point[] oldest first
---@return Trend|nil trend nil with fewer than three days
function trend.of(measure, points)
  if #points < 3 then
    return nil
  end
  local start, last = start_of_rise(points), points[#points]
  local usual = usual_level(points, start)
  local found = {
    measure = measure,
    shape = "steady",
    since = points[start].time,
    earlier = trend.value(measure, usual),
    time = last.time,
    value = trend.value(measure, last.level),
  }

  local rise = last.level - usual
  if rise < (trend.is_light(measure) and LEAST_OF_LIGHT or LEAST_OF_RATES) or not lasts(points, start, usual) then
    return found
  end
  local before_step = day_before_step(points, start, rise)
  local has_settled = before_step and before_step + 2 < #points
  found.shape = before_step and "step" or "rise"
  found.jumped = before_step and points[before_step].time
  found.pace = not has_settled and pace_of(points, start) or nil
  return found
end

---Leaves out the days before a repair, unless the link was getting worse and the repair has not helped.
---@param measure TrendMeasure
---@param points Point[]
---@param repaired number
---@return Point[]
function trend.since_repair(measure, points, repaired)
  local before, after = {}, {}
  for _, point in ipairs(points) do
    if math.abs(point.time - repaired) >= DAY / 2 then
      table.insert(point.time < repaired and before or after, point)
    end
  end

  local earlier = #after >= 2 and trend.of(measure, before)
  if not earlier or earlier.shape == "steady" then
    return after
  end
  local worst = trend.level(measure, earlier.value)
  if after[1].level < worst - trend.rise(earlier) / 4 then
    return after
  end
  for _, point in ipairs(after) do
    table.insert(before, point)
  end
  return before
end

---@param found Trend
---@return number rise of its level
function trend.rise(found)
  return trend.level(found.measure, found.value) - trend.level(found.measure, found.earlier)
end

---Gives how much of the way from its earlier value to a limit a measure has come.
---@param found Trend
---@param limit number
---@return number share
function trend.progress(found, limit)
  local way = trend.level(found.measure, limit) - trend.level(found.measure, found.earlier)
  return way > 0 and trend.rise(found) / way or 1
end

---Gives the time at which a limit would be reached, if the pace held.
---@param found Trend
---@param limit number
---@return number|nil
function trend.reaches(found, limit)
  local left = trend.level(found.measure, limit) - trend.level(found.measure, found.value)
  return found.pace and left > 0 and found.time + left / found.pace * DAY or nil
end

---Words a change in a few characters, as in "x640" or "-2.5dB".
---@param found Trend
---@return string
function trend.text(found)
  local rise = trend.rise(found)
  if found.shape == "steady" then
    return "steady"
  elseif trend.is_light(found.measure) then
    return ("-%.1fdB"):format(rise)
  end
  return (rise < 5 and "x%.0f" or "x%.0e"):format(10 ^ rise)
end

return trend
