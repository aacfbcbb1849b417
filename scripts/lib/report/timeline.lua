-- Measures each step of a history, for the charts.
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local load = require "ibtally.measure.load"
local ports = require "ibtally.report.ports"

local timeline = {}

local MOST_CABLES = 4

---One point of a chart.
---@class Level
---@field value number|false false if it is not known
---@field at_least? boolean

---@class Step
---@field time number its end
---@field levels table<string, Level> of the whole fabric
---@field errors table<string, Level> each second, at the ports that had any or are not known, by `cabling.key`

---Adds up a sample's errors.
---@param sample Sample
---@return number count
---@return boolean more a counter is in doubt, so there may have been more
local function errors_of(sample)
  local count, more = 0, false
  for _, counter in ipairs(ports.ERRORS) do
    local state = sample:state(counter)
    count = count + sample:at_least(counter)
    more = more or state ~= "ok" and state ~= "absent"
  end
  return count, more
end

---@param delta Sweep
---@param step Step
local function measure_errors(delta, step)
  local all = { value = delta.count > 0 and 0, at_least = delta.failed > 0 }
  for port in delta:failures() do
    step.errors[cabling.key(port)] = { value = false }
  end
  for port, sample in delta:each(ports.ERRORS) do
    local count, more = errors_of(sample)
    step.errors[cabling.key(port)] = { value = count / sample.seconds, at_least = more }
    all.value = all.value + count / sample.seconds
    all.at_least = all.at_least or more
  end
  step.levels.errors = all
end

---@param delta Sweep
---@param step Step
local function measure_traffic(delta, step)
  local sent, waits = { value = false }, { value = false }
  local unknown = delta.failed
  for port in delta:failures() do
    sent.at_least = sent.at_least or port.node.type == "ca"
    waits.at_least = true
  end
  for port, rate in delta:per_second():each() do
    local row = load.row(port, rate)
    if not row.sent then
      unknown = unknown + 1
    end
    if port.node.type == "ca" and row.sent then
      sent.value = (sent.value or 0) + row.sent
    elseif port.node.type == "ca" then
      sent.at_least = true
    end
    if row.waits then
      waits.value = math.max(waits.value or 0, row.waits)
    elseif row.doubts.PortXmitWait or row.doubts.PortXmitPkts then
      waits.at_least = true
    end
  end
  step.levels.sent = sent
  step.levels.waits = waits
  step.levels.unknown = { value = unknown }
end

---Measures one step.
---@param interval Taken
---@return Step
function timeline.measure(interval)
  local step = { time = interval.after.time, levels = {}, errors = {} }
  measure_errors(interval.delta, step)
  measure_traffic(interval.delta, step)
  return step
end

---Adds up the errors at both ends of a cable.
---@param step Step
---@param cable Port
---@return Level
local function cable_level(step, cable)
  local sum = { value = 0 }
  for _, port in ipairs { cable, cable.peer } do
    local level = step.errors[cabling.key(port)] or { value = 0 }
    if not level.value then
      return level
    end
    sum.value = sum.value + level.value
    sum.at_least = sum.at_least or level.at_least
  end
  return sum
end

---@param title string
---@param unit string
---@param steps Step[]
---@param level_of fun(step: Step): Level
---@return table
local function series(title, unit, steps, level_of)
  local values, bounds = {}, {}
  for i, step in ipairs(steps) do
    local level = level_of(step)
    -- "At least 0" says nothing.
    values[i] = not (level.at_least and level.value == 0) and level.value
    bounds[i] = level.at_least == true
  end
  return { title = title, unit = unit, values = values, bounds = bounds }
end

local OF_THE_FABRIC = {
  { title = "Errors on all ports", unit = "/s", level = "errors" },
  { title = "Data sent by all adapters", unit = "B/s", level = "sent" },
  { title = "Waits for each packet, at the worst port", unit = "", level = "waits" },
  { title = "Ports left out: not read, stuck or reset", unit = "", level = "unknown" },
}

---Gives the charts of a history: some of the whole fabric, and one for each of the worst cables.
---@param start number the time of the first reading
---@param steps Step[]
---@param findings Finding[]
---@return table charts `times`, and `series`, each with a value for every step between two times
function timeline.charts(start, steps, findings)
  local charts = { times = { start }, series = {} }
  for _, step in ipairs(steps) do
    table.insert(charts.times, step.time)
  end
  for _, chart in ipairs(OF_THE_FABRIC) do
    table.insert(charts.series, series(chart.title, chart.unit, steps, function(step)
      return step.levels[chart.level]
    end))
  end

  for _, finding in ipairs(findings) do
    local has_errors = catalog.kind_of(finding).loses_packets
    if has_errors and #charts.series < #OF_THE_FABRIC + MOST_CABLES then
      local title = "Errors on " .. finding.subject.place
      table.insert(charts.series, series(title, "/s", steps, function(step)
        return cable_level(step, finding.port)
      end))
    end
  end
  return charts
end

return timeline
