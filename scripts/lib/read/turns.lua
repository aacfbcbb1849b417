-- Spreads slow work over the rounds of a watch. The turns go by the clock, so a restart leaves nobody out.
local turns = {}

---Gives those of some items whose turn has come between two times. Each has one turn in every period.
---@generic T
---@param items T[]
---@param period number seconds
---@param since number
---@param now number
---@return T[]
function turns.due(items, period, since, now)
  local count = #items
  local first = math.floor(since / period * count) + 1
  local last = math.min(math.floor(now / period * count), first + count - 1)
  local due = {}
  for turn = first, last do
    table.insert(due, items[turn % count + 1])
  end
  return due
end

return turns
