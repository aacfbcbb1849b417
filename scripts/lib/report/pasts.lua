-- What the memory holds of the cables that matter most, as charts and sentences.
local cablepast = require "ibtally.show.cablepast"
local cabling = require "ibtally.common.cabling"
local parts = require "ibtally.memory.parts"
local series = require "ibtally.memory.series"
local subjects = require "ibtally.common.subjects"
local trends = require "ibtally.memory.trends"

local pasts = {}

local HOUR, DAY = 3600, 86400

-- Each costs a dozen queries and some kilobytes.
local MOST_CABLES = 150

-- A memory that is younger than this is drawn by the hour.
local FEW_DAYS = 3 * DAY

-- The counts of a step of which less was watched are lower bounds.
local NEARLY_ALL = 0.95

local COUNTS = {
  { column = "symbol_errors", title = "Symbol errors" },
  { column = "lost_packets", title = "Damaged packets" },
  { column = "link_downs", title = "Link-downs" },
  { column = "discards", title = "Discards" },
}

local BYTES_OF_A_WORD = 4

---One chart. A step is its start, its end, its value, and true if that is a bound: an amount's lower, a level's upper.
---@class PastChart
---@field title string
---@field steps table[]
---@field unit? string
---@field least_span? number for a level, which is not drawn from 0: the least that the full height stands for
---@field is_exponent? boolean its values are powers of ten

---@class PortPast
---@field charts PastChart[]
---@field sentences string[]

---@param rows table[]
---@param step integer
---@param value_of fun(row: table): number|nil, boolean|nil
---@return table[] steps
---@return number peak
local function steps_of(rows, step, value_of)
  local steps, peak = {}, 0
  for _, row in ipairs(rows) do
    local value, is_bound = value_of(row)
    if value then
      -- A watcher with long rounds enters all of a round in the hour in which it began.
      local length = step == HOUR and math.max(row.seconds, HOUR) or step
      table.insert(steps, { row.time, row.time + length, value, is_bound == true })
      peak = math.max(peak, value)
    end
  end
  return steps, peak
end

---@param past PortPast changed in place
---@param rows table[]
---@param step integer
local function add_counts(past, rows, step)
  local clean = {}
  for _, count in ipairs(COUNTS) do
    local steps, peak = steps_of(rows, step, function(row)
      return tonumber(row[count.column]), row.seconds < NEARLY_ALL * step
    end)
    if peak > 0 then
      table.insert(past.charts, { title = count.title .. (step == DAY and " by day" or " by hour"), steps = steps })
    elseif #steps == #rows then
      table.insert(clean, count.title:lower())
    else
      table.insert(past.sentences, count.title .. " are not known for all of that time.")
    end
  end
  if #clean > 0 then
    table.insert(past.sentences, ("While it was watched, it counted no %s."):format(table.concat(clean, " or ")))
  end

  local steps = steps_of(rows, step, function(row)
    return row.sent_words and row.seconds > 0 and math.floor(row.sent_words * BYTES_OF_A_WORD / row.seconds) or nil
  end)
  past.charts[#past.charts + 1] = steps[1] and { title = "Sent", unit = "B/s", steps = steps }
end

---@param points Point[]
---@return table[] steps
---@return boolean has_a_value not all of them are upper bounds
local function days_as_steps(points)
  local steps, has_a_value = {}, false
  for i, point in ipairs(points) do
    local start, earlier = math.floor(point.time - DAY / 2), steps[i - 1]
    if earlier and earlier[2] > start then -- as when two modules share the day of a replacement
      start = math.floor((start + earlier[2]) / 2)
      earlier[2] = start
    end
    steps[i] = { start, math.floor(point.time + DAY / 2), point.level, point.is_at_most == true }
    has_a_value = has_a_value or not point.is_at_most
  end
  return steps, has_a_value
end

---@param past PortPast changed in place
---@param days table<string, Point[]>
local function add_levels(past, days)
  for _, name in ipairs(cablepast.MEASURES) do
    local line = cablepast.LINES[name]
    local steps, has_a_value = days_as_steps(days[name])
    if #steps > 1 and has_a_value then
      local is_exponent = name == "raw" or name == "effective"
      local chart = { title = line.title, steps = steps, least_span = line.least_span, is_exponent = is_exponent }
      table.insert(past.charts, chart)
    elseif #steps > 1 then
      table.insert(past.sentences, line.title .. ": no day had enough errors for a rate.")
    end
  end
end

---@param shown Shown
---@param port Port
---@param step integer
---@return PortPast
local function past_of(shown, port, step)
  local known = assert(shown.parts)
  local past = { charts = {}, sentences = {} }
  local since = math.floor(clock.now() / DAY - trends.DAYS) * DAY
  local rows = series.steps(known.kept, cabling.key(port), since, step)
  if #rows > 0 then
    add_counts(past, rows, step)
  end
  add_levels(past, cablepast.days_of(known.kept, port, shown.rules))

  for _, sentence in ipairs(cablepast.earlier_stays(known, port)) do
    table.insert(past.sentences, sentence)
  end
  for _, repair in ipairs(known:repairs_of(cabling.key(port))) do
    table.insert(past.sentences, parts.repair_text(repair) .. ".")
  end
  return past
end

---Chooses the cables with a finding, then those with a trend or a repair, and on a small fabric all the others.
---@param shown Shown
---@return Port[] links
local function choose(shown)
  local present, chosen, is_chosen = shown.after.fabric, {}, {}
  ---@param port Port|nil
  local function add(port)
    if port and #chosen < MOST_CABLES and not is_chosen[port.link] then
      is_chosen[port.link] = true
      table.insert(chosen, port.link)
    end
  end

  for _, finding in ipairs(shown.findings) do
    if finding.subject.sort == "cable" then
      add(subjects.find(finding.subject, present))
      add(subjects.find_peer(finding.subject, present))
    end
  end
  for _, found in ipairs(shown.trends) do
    add((present:find(assert(found.port))))
  end
  for _, repair in ipairs(assert(shown.parts):repairs_since(clock.now() - parts.RECENT)) do
    add((present:find(repair.cable)))
  end
  local _, _, cables = present:count(shown.after.ports)
  for _, link in ipairs(cables <= MOST_CABLES and cabling.links(shown.after.ports) or {}) do
    add(link)
  end
  return chosen
end

---Gives the past of some ports.
---@param shown Shown
---@return table<string, PortPast>|nil pasts by port; nil if nothing has watched this fabric
function pasts.of(shown)
  local first = shown.parts and shown.parts.kept:rows("SELECT min(start) AS start FROM watched")[1]
  if not first or not first.start then
    return nil
  end

  local step = clock.now() - first.start < FEW_DAYS and HOUR or DAY
  local by_port = {}
  for _, link in ipairs(choose(shown)) do
    for _, port in ipairs { link, link.peer } do
      by_port[cabling.key(port)] = past_of(shown, port, step)
    end
  end
  return by_port
end

return pasts
