-- What the tables' functions get of a query, and the time that its rises cover.
local window = {}

---@class Query
---@field options QueryOptions
---@field wanted table<string, Wanted> by table
---@field taken? Taken of the fabric, which its tables share

---@class QueryOptions
---@field window? number|string
---@field since? string
---@field history? string
---@field hosts? string[]
---@field folder? string

---@class Wanted
---@field sets string[]
---@field counters boolean it names a column that must be read
---@field window boolean

local USUAL = 5

---Gives a query's options as `ibtally.readings` takes them.
---@param query Query
---@return ReadingArgs
function window.args(query)
  local given = query.options
  local seconds = given.window and (tonumber(given.window) or clock.seconds(tostring(given.window)))
  if given.window and not (seconds and seconds > 0) then
    out.reject(("window is %s: give a duration such as 5s"):format(tostring(given.window)))
  end
  return { window = seconds or USUAL, since = given.since, history = given.history, hosts = given.hosts }
end

---Waits between two readings of something that no file holds.
---@param query Query
function window.wait(query)
  local args = window.args(query)
  if args.since then
    out.reject("--since holds only the fabric's counters: for this host's, give --window")
  end
  clock.sleep(assert(args.window))
end

return window
