-- The tables of the fabric's memory, which docs/memory.md explains.

local SUMMARIES = {
  { "events", "an event of `watch`" },
  { "faults", "a fault that is open, or was in the last five weeks" },
  { "openings", "a time for which a fault was open" },
  { "occurrences", "consecutive rounds in which a fault struck" },
  { "hours", "what a port counted in an hour of the last week" },
  { "days", "what a port counted in an earlier day" },
  { "memory.ports", "a port that has had a cable, by the id that hours and days have for it" },
  { "stays", "the time that a module spent in one port" },
  { "module_days", "a module in one port on one day" },
  { "trends", "how one measure of a port has changed" },
  { "repairs", "work that was done on a cable" },
  { "missing", "something that has gone" },
  { "watched", "a time that was watched without a gap" },
  { "unchecked", "a time in which a cable could not be checked" },
}

---Chooses the memory of the fabric that this host is on, where a folder has several.
---@param stores Store[]
---@return Store|nil
local function of_this_fabric(stores)
  if #stores <= 1 then
    return stores[1]
  end
  local found = fabric.discover()
  for _, kept in ipairs(stores) do
    if kept:is_of(found) then
      return kept
    end
  end
  return nil
end

---@param query Query
---@return Database
local function database(query)
  local memory, past = require "ibtally.track.memory", require "ibtally.memory.past"
  if not sqlite.open then
    out.reject("the memory is a file, which --sandbox takes away")
  end
  local folder = query.options.folder or memory.usual_folder()
  local kept = of_this_fabric(memory.load(folder).stores)
  if not kept or kept.file == ":memory:" then
    out.reject(folder .. " has no memory of this fabric: start `ibtally watch`, or name its folder with --folder")
  end
  past.report_stopped(assert(kept))
  return assert(kept).db
end

---@param name string
---@return table[]
local function columns_of(name)
  local empty = assert(require("ibtally.memory.store").open(":memory:", true))
  local columns = empty:rows("SELECT name FROM pragma_table_info(?)", name:match("[^.]*$"))
  empty.db:close()
  return columns
end

for _, entry in ipairs(SUMMARIES) do
  local name, summary = entry[1], entry[2]
  sql.define(name, {
    summary = "in the memory: " .. summary,
    database = database,
    columns = function()
      return columns_of(name)
    end,
  })
end
