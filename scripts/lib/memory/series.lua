-- Each port's traffic, waits and errors: by the hour, and later by the day. It also keeps the memory within bounds.
local schema = require "ibtally.memory.schema"

local series = {}

local HOUR, DAY = 3600, 86400
local HOURS_KEPT = 7 * DAY
local ALL_KEPT = 400 * DAY

-- A clock that has jumped ahead can thus cost only a little of the past.
local MOST_DROPPED = 2 * DAY

local names, counters, values, sums, named_sums, added = {}, {}, {}, {}, {}, {}
for i, column in ipairs(schema.SERIES) do
  names[i], counters[i] = column[1], column[2]
  values[i] = "?" .. i + 3
  sums[i] = ("total(%s) * (count(%s) = count(*) OR NULL)"):format(column[1], column[1])
  named_sums[i] = sums[i] .. " AS " .. column[1]
  added[i] = ("%s = %s + excluded.%s"):format(column[1], column[1], column[1])
end
local ADD_TO_EARLIER = "ON CONFLICT DO UPDATE SET seconds = seconds + excluded.seconds, " .. table.concat(added, ", ")

local ADD_HOUR = ("INSERT INTO hours SELECT id, ?1, round(?3), %s FROM ports WHERE key = ?2 %s"):format(
  table.concat(values, ", "), ADD_TO_EARLIER)
local ADD_DAYS = ("INSERT INTO days SELECT port, time / %d * %d, sum(seconds), %s FROM hours WHERE time < ? %s"):format(
  DAY, DAY, table.concat(sums, ", "), "GROUP BY 1, 2 " .. ADD_TO_EARLIER)

---Gives the start of the hour that a time falls in.
---@param time number
---@return integer
function series.hour_of(time)
  return math.floor(time / HOUR) * HOUR
end

---Adds what the ports have counted to the hour in which that began. Call it inside a transaction.
---@param kept Store
---@param start number
---@param delta Sweep
function series.add(kept, start, delta)
  kept.db:add_ports(ADD_HOUR, delta, counters, series.hour_of(start))
end

local ENDS = {
  days = "time", events = "time", openings = "cleared",
  occurrences = "finish", watched = "finish", unchecked = "finish",
  module_sums = "time", stays = "removed", repairs = "time", trends = "time",
}

---Once a day, sums up the old hours and drops what is too old. Call it inside a transaction.
---@param kept Store
---@param now number
function series.thin(kept, now)
  local today = math.floor(now / DAY) * DAY
  if kept:get("thinned") == today then
    return
  end
  kept:remember("thinned", today)
  kept.db:run(ADD_DAYS, today - HOURS_KEPT)
  kept.db:run("DELETE FROM hours WHERE time < ?", today - HOURS_KEPT)

  local oldest = kept:get("kept_since") or kept:rows("SELECT min(start) AS start FROM watched")[1].start or now
  local limit = math.min(today - ALL_KEPT, oldest + MOST_DROPPED)
  if limit > oldest then
    for name, column in pairs(ENDS) do
      kept.db:run(("DELETE FROM %s WHERE %s < ?"):format(name, column), limit)
    end
    kept:remember("kept_since", limit)
  end
end

---Adds up what some ports have counted in a time, to the hour or the day.
---@param kept Store
---@param keys string[]
---@param since number
---@param finish number
---@return table<string, number> sums by column; `seconds` is the time that they cover at the first port
function series.sum(kept, keys, since, finish)
  local total = {}
  for i, key in ipairs(keys) do
    for _, name in ipairs { "days", "hours" } do
      local sql = ("SELECT * FROM %s WHERE port = (SELECT id FROM ports WHERE key = ?) AND time >= ? AND time < ?")
      for _, row in ipairs(kept:rows(sql:format(name), key, series.hour_of(since), finish)) do
        total.seconds = (total.seconds or 0) + (i == 1 and row.seconds or 0)
        for _, column in ipairs(names) do
          total[column] = row[column] and (total[column] or 0) + tonumber(row[column]) or total[column]
        end
      end
    end
  end
  return total
end

local STEPS = [[
SELECT time / ?3 * ?3 AS time, sum(seconds) AS seconds, %s
FROM (SELECT * FROM days WHERE port = ?1 AND time >= ?2 UNION ALL SELECT * FROM hours WHERE port = ?1 AND time >= ?2)
GROUP BY 1 ORDER BY 1]]

---Gives what a port has counted in each hour or day since a time. What is not known for all of a step is nil.
---@param kept Store
---@param key string
---@param since number
---@param step integer the seconds of an hour or of a day
---@return table<string, number>[] rows with `time`, `seconds` and the columns; oldest first
function series.steps(kept, key, since, step)
  local known = kept:rows("SELECT id FROM ports WHERE key = ?", key)[1]
  return known and kept:rows(STEPS:format(table.concat(named_sums, ", ")), known.id, since, step) or {}
end

return series
