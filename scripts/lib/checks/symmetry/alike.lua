-- Groups things with their like, and finds what is usual among them.
local alike = {}

-- Fewer than this are no pattern.
alike.LEAST = 3

---Gives the value that more than a share of some have.
---@generic T
---@param values T[]
---@param share number
---@return T|nil
---@return integer count
function alike.usual(values, share)
  local counts, best = {}, nil
  for _, value in ipairs(values) do
    counts[value] = (counts[value] or 0) + 1
    best = counts[value] > (counts[best] or 0) and value or best
  end
  local count = counts[best] or 0
  return count > #values * share and best or nil, count
end

---Adds an item to the group of a key.
---@param groups table changed in place; its list part keeps the groups in order
---@param key string|table
---@param item any
function alike.add(groups, key, item)
  if not groups[key] then
    groups[key] = {}
    table.insert(groups, groups[key])
  end
  table.insert(groups[key], item)
end

return alike
