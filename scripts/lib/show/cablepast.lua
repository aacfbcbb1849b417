-- Draws what the memory holds of a cable: a character for each day, and the modules that it has had.
local ber = require "ibtally.measure.ber"
local cabling = require "ibtally.common.cabling"
local parts = require "ibtally.memory.parts"
local trend = require "ibtally.measure.trend"
local trends = require "ibtally.memory.trends"
local units = require "ibtally.common.units"

local cablepast = {}

local DAY = 86400

---One line of a chart.
---@class Line
---@field title string
---@field least_span number the full height stands for at least this, so that noise stays flat
---@field text fun(value: number): string

---@param template string
---@return fun(value: number): string
local function as(template)
  return function(value)
    return template:format(value)
  end
end

---@param level number
---@return string
local function rate_text(level)
  return ber.text(10 ^ level)
end

---The measures that have days, in the order in which they are shown.
cablepast.MEASURES = { "raw", "effective", "rx_power", "tx_power", "bias_ma", "celsius" }

---@type table<string, Line>
cablepast.LINES = {
  raw = { title = "Raw BER", least_span = 2, text = rate_text },
  effective = { title = "After FEC", least_span = 2, text = rate_text },
  rx_power = { title = "Rx dBm", least_span = 3, text = as("%.1f") },
  tx_power = { title = "Tx dBm", least_span = 3, text = as("%.1f") },
  bias_ma = { title = "Bias mA", least_span = 2, text = as("%.1f") },
  celsius = { title = "Celsius", least_span = 10, text = as("%.0f") },
}

---Gives each measure's days, with the values as they are drawn.
---@param kept Store
---@param port Port
---@param rules Rules
---@return table<string, Point[]>
function cablepast.days_of(kept, port, rules)
  local days = trends.points(kept, port, clock.now(), rules) --[[@as table<string, Point[]>]]
  for _, measure in ipairs(trend.MEASURES) do
    for _, point in ipairs(trend.is_light(measure) and days[measure] or {}) do
      point.level = trend.value(measure, point.level)
    end
  end

  days.bias_ma, days.celsius = {}, {}
  local sql = "SELECT time, bias_ma, celsius FROM module_days WHERE port = ? AND time > ? ORDER BY time"
  for _, row in ipairs(kept:rows(sql, cabling.key(port), clock.now() - trends.DAYS * DAY)) do
    for _, name in ipairs { "bias_ma", "celsius" } do
      days[name][#days[name] + 1] = row[name] and { time = row.time + DAY / 2, level = row[name] }
    end
  end
  return days
end

---@param line Line
---@param point Point
---@return string
local function point_text(line, point)
  return (point.is_at_most and "<" or "") .. line.text(point.level)
end

---@param line Line
---@param points Point[]
---@return string chart that ends with the last day
local function chart(line, points)
  local last, values = points[#points], {}
  local low, high = math.huge, -math.huge
  for day = 1, trends.DAYS do
    values[day] = false
  end
  for _, point in ipairs(points) do
    local age = math.max(math.floor((clock.now() - point.time) / DAY), 0)
    values[math.max(trends.DAYS - age, 1)] = point.level
    low, high = math.min(low, point.level), math.max(high, point.level)
  end
  local marks = term.sparkline(values, { low = low, high = math.max(high, low + line.least_span) })
  return ("%s  %s to %s"):format(marks, point_text(line, points[1]), point_text(line, last))
end

---@param known Parts
---@param stay Stay
---@return string
local function stay_text(known, stay)
  local sql = "SELECT max(raw_ber) AS worst FROM module_days WHERE serial = ? AND port = ?"
  local worst = (known.kept:rows(sql, stay.serial, stay.port)[1] or {}).worst
  local text = ("%s was in %s from %s to %s"):format(
    stay.serial, stay.label, units.when(stay.first_seen), units.when(assert(stay.removed)))
  if worst then
    text = ("%s, with a raw rate of up to %s"):format(text, ber.text(worst))
  end
  return text .. (stay.fault and (", and left with a %s."):format(stay.fault) or ".")
end

---Lists the modules that a port had before, and where its present one has been.
---@param known Parts
---@param port Port
---@return string[]
function cablepast.earlier_stays(known, port)
  local own, sentences = known:stays_in(cabling.key(port)), {}
  local present = own[#own]
  for _, stay in ipairs(present and known:stays_of(present.serial) or {}) do
    own[#own + 1] = stay.port ~= present.port and stay or nil
  end
  for _, stay in ipairs(own) do
    sentences[#sentences + 1] = stay.removed and stay_text(known, stay)
  end
  return sentences
end

---@param known Parts
---@param port Port
---@param rules Rules
---@param width integer
local function report_end(known, port, rules, width)
  local days, lines = cablepast.days_of(known.kept, port, rules), {}
  for _, name in ipairs(cablepast.MEASURES) do
    local points, line = days[name], cablepast.LINES[name]
    lines[#lines + 1] = #points > 1 and ("  %-11s%s"):format(line.title, chart(line, points)) or nil
  end
  if #lines > 0 then
    table.insert(lines, 1, ("The last %d days at %s:"):format(trends.DAYS, port.label))
  end
  for _, sentence in ipairs(cablepast.earlier_stays(known, port)) do
    table.insert(lines, term.wrap(sentence, width, 2))
  end
  if #lines > 0 then
    out.text(table.concat(lines, "\n"))
  end
end

---Writes the past of both ends of a cable, in the text format. With no memory it writes nothing.
---@param case Case
---@param port Port
---@param width integer
function cablepast.report(case, port, width)
  local known = case.options.remembered and case.options.remembered.parts
  if not known then
    return
  end
  for _, one in ipairs { port, port.peer } do
    report_end(known, one, case.rules, width)
  end
  for _, repair in ipairs(known:repairs_of(cabling.key(port.link))) do
    out.text(term.wrap(parts.repair_text(repair) .. ".", width, 2))
  end
end

return cablepast
