-- Works out the ports' trends from their series, a few in each round, and keeps them for every script.
local cabling = require "ibtally.common.cabling"
local parts = require "ibtally.memory.parts"
local series = require "ibtally.memory.series"
local trend = require "ibtally.measure.trend"

local trends = {}

local HOUR, DAY = 3600, 86400

---Each port's trends are worked out again this often.
trends.PERIOD = 6 * HOUR

---They rest on this many days.
trends.DAYS = 30

-- A watch that stopped longer ago says nothing about a link now.
local STALE = 7 * DAY

-- Less than this does not even out the daily swing.
local LEAST_OF_A_DAY = 16 * HOUR

-- Rates whose logarithms are closer than this differ only by rounding.
local SAME_LEVEL = 0.01

-- The days run back from the port's last hour. The raw rate is a mean of logarithms, which one bad hour hardly moves.
-- A few bursts in a day are no rate, so that is the least that either can be.
local RATES = [[
WITH own AS (
  SELECT time, seconds, bits, raw_errors, effective_errors FROM hours WHERE port = ?1 AND bits > 0
  UNION ALL
  SELECT time, seconds, bits, raw_errors, effective_errors FROM days WHERE port = ?1 AND bits > 0 AND time > ?2)
SELECT avg(time + seconds / 2) AS time, total(seconds) AS seconds, total(bits) / total(seconds) AS bit_rate,
  sum(log10(max(1.0 * raw_errors / bits, ?3 / 86400.0 * seconds / bits)) * seconds) / total(seconds) AS raw,
  log10(max(total(effective_errors), ?3 / 86400.0 * total(seconds)) / total(bits))
    * (count(effective_errors) > 0 OR NULL) AS effective
FROM own GROUP BY ((SELECT max(time) FROM own) - time) / 86400 ORDER BY 1]]

local LIGHT = [[
SELECT min(time + 43200, max(last_seen)) AS time,
  -sum(rx) / 100.0 / sum(readings) AS rx_power, -sum(tx) / 100.0 / sum(readings) AS tx_power
FROM stays JOIN module_sums ON stay = id WHERE port = ? AND time > ? GROUP BY module_sums.time ORDER BY 1]]

---A link that ran at another speed had other errors.
---@param row table
---@param port Port
---@return boolean
local function is_comparable(row, port)
  local share = row.bit_rate / ((port.gbps or math.huge) * 1e9)
  return row.seconds >= LEAST_OF_A_DAY and share > 0.6 and share < 1.5
end

---Gives the days of each measure of a port.
---@param kept Store
---@param port Port
---@param now number
---@param rules Rules
---@return table<TrendMeasure, Point[]>
function trends.points(kept, port, now, rules)
  local key, since = cabling.key(port), now - trends.DAYS * DAY
  local points = { raw = {}, effective = {}, rx_power = {}, tx_power = {} }
  local function add(row, measure)
    if row[measure] then
      local least = row.bit_rate and math.log10(math.max(rules.burst_bits, 1) / DAY / row.bit_rate)
      local is_at_most = least and row[measure] < least + SAME_LEVEL
      table.insert(points[measure], { time = row.time, level = row[measure], is_at_most = is_at_most })
    end
  end

  local known = kept:rows("SELECT id FROM ports WHERE key = ?", key)[1]
  for _, row in ipairs(known and kept:rows(RATES, known.id, since, math.max(rules.burst_bits, 1)) or {}) do
    if is_comparable(row, port) then
      add(row, "raw")
      add(row, "effective")
    end
  end
  for _, row in ipairs(kept:rows(LIGHT, key, since)) do
    add(row, "rx_power")
    add(row, "tx_power")
  end
  return points
end

---@param kept Store
---@param port Port
---@param found Trend changed in place
local function note_retraining(kept, port, found)
  local ends = { cabling.key(port), cabling.key(assert(port.peer)) }
  local sums = series.sum(kept, ends, found.jumped - DAY / 2, found.jumped + 2 * DAY)
  if (sums.link_downs or 0) > 0 then
    found.retrained, found.pace = 1, nil
  end
end

local PUT = "INSERT INTO trends VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"

---@param kept Store
---@param port Port
---@param now number
---@param rules Rules
local function update_port(kept, port, now, rules)
  local key = cabling.key(port)
  local repairs = parts.of(kept):repairs_of(cabling.key(port.link))
  local points_of, has_any = trends.points(kept, port, now, rules), false
  kept.db:run("DELETE FROM trends WHERE port = ?", key)
  for _, measure in ipairs(trend.MEASURES) do
    local points = points_of[measure]
    for _, repair in ipairs(repairs) do
      points = trend.since_repair(measure, points, repair.time)
    end

    local found = trend.of(measure, points)
    if found and found.jumped then
      note_retraining(kept, port, found)
    end
    -- One steady measure is enough to say that the port has been looked at.
    if found and (found.shape ~= "steady" or not has_any) then
      has_any = true
      kept.db:run(PUT, key, measure, found.shape, found.since, found.earlier, found.time, found.value, found.pace,
        found.retrained)
    end
  end
end

---Works out some ports' trends anew. Call it inside a transaction.
---@param kept Store
---@param ports Port[]
---@param now number
---@param rules Rules
function trends.update(kept, ports, now, rules)
  for _, port in ipairs(ports) do
    if port.peer then
      update_port(kept, port, now, rules)
    end
  end
end

---@param kept Store
---@param with_steady? boolean
---@return Trend[]
function trends.list(kept, with_steady)
  local which = with_steady and "" or "shape != 'steady' AND"
  return kept:rows(("SELECT * FROM trends WHERE %s time > ?"):format(which), clock.now() - STALE)
end

return trends
