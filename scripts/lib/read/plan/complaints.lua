-- Gathers what is wrong with the rows of a cabling plan, so that one message stands for many alike.
local units = require "ibtally.common.units"

local complaints = {}

---@class RowPlace
---@field line integer
---@field sheet? string of a workbook

---@class Complaints
---@field file string
---@field groups { first: RowPlace, message: string, others: string[] }[]
---@field by_sort table<string, table>
local Complaints = {}
Complaints.__index = Complaints

---@param row RowPlace
---@return string
function complaints.row_name(row)
  return "row " .. row.line .. (row.sheet and " of " .. row.sheet or "")
end

---@param file string
---@return Complaints
function complaints.new(file)
  return setmetatable({ file = file, groups = {}, by_sort = {} }, Complaints)
end

---@param sort string only the first message of each is kept
---@param row RowPlace
---@param message string
function Complaints:add(sort, row, message)
  local group = self.by_sort[sort]
  if not group then
    self.by_sort[sort] = { first = row, message = message, others = {} }
    table.insert(self.groups, self.by_sort[sort])
  elseif row.sheet == group.first.sheet then
    table.insert(group.others, tostring(row.line))
  else
    table.insert(group.others, row.line .. " of " .. row.sheet)
  end
end

---@return string[]
function Complaints:messages()
  local messages = {}
  for i, group in ipairs(self.groups) do
    local first = group.first
    local where = first.sheet and ", " .. complaints.row_name(first) or ":" .. first.line
    messages[i] = ("%s%s: %s"):format(self.file, where, group.message)
    if #group.others > 0 then
      local likewise = "%s (likewise in %s: %s)"
      messages[i] = likewise:format(messages[i], units.count(#group.others, "other row"), units.some(group.others))
    end
  end
  return messages
end

---Stops with status 2, if there is any.
function Complaints:reject()
  local messages = self:messages()
  local last = table.remove(messages)
  for _, message in ipairs(messages) do
    out.warn(message)
  end
  if last then
    out.reject(last)
  end
end

return complaints
