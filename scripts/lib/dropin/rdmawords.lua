-- Reads the words that follow `rdma statistic`.
local rdmawords = {}

---@class RdmaCommand
---@field name string
---@field spellings string[] longest first
---@field filters string[] the words that may follow it

---@class RdmaRange
---@field [1] integer the lowest number
---@field [2] integer the highest

---@class RdmaFilters
---@field link? string
---@field dev? string
---@field ["qp-type"]? string
---@field cntn? RdmaRange[]
---@field lqpn? RdmaRange[]
---@field pid? RdmaRange[]
---@field mrn? RdmaRange[]

---Words that name no command mean this one.
---@type RdmaCommand
local SHOW = { name = "show", spellings = { "show", "list" }, filters = { "link" } }

---The first match wins, so "qp mode" has to come before "qp".
---@type RdmaCommand[]
local COMMANDS = {
  { name = "qp_mode", spellings = { "qp mode" }, filters = { "link" } },
  { name = "qp", spellings = { "qp show", "qp list", "qp" }, filters = { "link", "cntn", "lqpn", "pid", "qp-type" } },
  { name = "mr", spellings = { "show mr", "list mr", "mr show", "mr list", "mr" }, filters = { "dev", "mrn" } },
  { name = "supported", spellings = { "mode supported" }, filters = { "link" } },
  { name = "mode", spellings = { "mode" }, filters = { "link" } },
  SHOW,
}
local NUMERIC = { cntn = true, lqpn = true, pid = true, mrn = true }
local CHANGES = { set = true, unset = true, bind = true, unbind = true }

---@param item string such as "4" or "10-12"
---@return RdmaRange|nil range nil if it is neither, or runs backwards
local function parse_range(item)
  if item:match("^%d+$") then
    local number = tonumber(item)
    return { number, number }
  end
  local low, high = item:match("^(%d+)%-(%d+)$")
  if low and tonumber(low) <= tonumber(high) then
    return { tonumber(low), tonumber(high) }
  end
  return nil
end

---@param name string the filter, for the message
---@param text string such as "4,10-12"
---@return RdmaRange[]
local function parse_ranges(name, text)
  local ranges = {}
  for item in (text .. ","):gmatch("(.-),") do
    local range = parse_range(item)
    if not range then
      out.reject(("%s %q: give a number, a list or a range, such as 4,10-12"):format(name, text))
    end
    table.insert(ranges, range)
  end
  return ranges
end

---@param words string[]
---@return RdmaCommand command
---@return integer used how many of the words spell it
local function find_command(words)
  local line = table.concat(words, " ") .. " "
  for _, command in ipairs(COMMANDS) do
    for _, spelling in ipairs(command.spellings) do
      local start = spelling .. " "
      if line:sub(1, #start) == start then
        local _, word_count = spelling:gsub("%a+", "")
        return command, word_count
      end
    end
  end
  return SHOW, 0
end

---Stops with status 2 if the words are wrong.
---@param words string[]
---@return string command qp_mode, qp, mr, supported, mode or show
---@return RdmaFilters filters the numeric ones are for `rdmawords.passes`
function rdmawords.parse(words)
  local command, used = find_command(words)
  local allowed = {}
  for _, name in ipairs(command.filters) do
    allowed[name] = true
  end

  local filters = {}
  for i = used + 1, #words, 2 do
    local name = words[i]
    local value = words[i + 1]
    local lacks_value = not value and name ~= "link" -- `link` alone means every link
    if CHANGES[name] then
      out.reject("rdmastat changes no setting: run `rdma statistic " .. table.concat(words, " ") .. "`")
    elseif not allowed[name] then
      local choices = table.concat(command.filters, ", ")
      out.reject(("unexpected %q: here rdmastat takes %s; see --help"):format(name, choices))
    elseif filters[name] or lacks_value then
      out.reject(name .. " needs one value, and can be given once")
    end

    if NUMERIC[name] then
      filters[name] = parse_ranges(name, value)
    else
      filters[name] = value
    end
  end
  return command.name, filters
end

---Tests numbers against a numeric filter.
---@param filter RdmaRange[]|nil nil lets everything pass
---@param numbers integer[] one of them has to match
---@return boolean
function rdmawords.passes(filter, numbers)
  if filter == nil then
    return true
  end
  for _, range in ipairs(filter) do
    for _, number in ipairs(numbers) do
      if range[1] <= number and number <= range[2] then
        return true
      end
    end
  end
  return false
end

return rdmawords
