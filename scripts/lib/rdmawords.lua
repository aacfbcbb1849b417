-- Reads the words that follow `rdma statistic`.
local rdmawords = {}

-- Each command, its spellings with the longest first, and the words that may follow it.
local COMMANDS = {
  { "qp_mode", { "qp mode" }, { "link" } },
  { "qp", { "qp show", "qp list", "qp" }, { "link", "cntn", "lqpn", "pid", "qp-type" } },
  { "mr", { "show mr", "list mr", "mr show", "mr list", "mr" }, { "dev", "mrn" } },
  { "supported", { "mode supported" }, { "link" } },
  { "mode", { "mode" }, { "link" } },
  { "show", { "show", "list", "" }, { "link" } },
}
local NUMERIC = { cntn = true, lqpn = true, pid = true, mrn = true }
local CHANGES = { set = true, unset = true, bind = true, unbind = true }

local function ranges(name, text)
  local list = {}
  for item in (text .. ","):gmatch("(.-),") do
    local low, high = item:match("^(%d+)%-(%d+)$")
    low = tonumber(low or item:match("^%d+$") or "")
    high = high and tonumber(high) or low
    if not low or low > high then
      out.reject(("%s %q: give a number, a list or a range, such as 4,10-12"):format(name, text))
    end
    list[#list + 1] = { low, high }
  end
  return list
end

local function find_command(words)
  local line = table.concat(words, " ") .. " "
  for _, command in ipairs(COMMANDS) do
    for _, spelling in ipairs(command[2]) do
      if spelling == "" or line:sub(1, #spelling + 1) == spelling .. " " then
        return command[1], command[3], select(2, spelling:gsub("%a+", ""))
      end
    end
  end
end

---Stops with status 2 if the words are wrong.
---@param words string[]
---@return string command qp_mode, qp, mr, supported, mode or show
---@return table filters `link`, `dev` and `qp-type` as text, and the numeric ones for `rdmawords.passes`
function rdmawords.parse(words)
  local command, allowed, used = find_command(words)
  local filters, known = {}, {}
  for _, name in ipairs(allowed) do known[name] = true end
  for i = used + 1, #words, 2 do
    local name, value = words[i], words[i + 1]
    if CHANGES[name] then
      out.reject("rdmastat changes no setting: run `rdma statistic " .. table.concat(words, " ") .. "`")
    elseif not known[name] then
      out.reject(("unexpected %q: here rdmastat takes %s; see --help"):format(name, table.concat(allowed, ", ")))
    elseif filters[name] or not value and name ~= "link" then
      out.reject(name .. " needs one value, and can be given once")
    end
    filters[name] = NUMERIC[name] and ranges(name, value) or value
  end
  return command, filters
end

---@param filter table|nil a numeric filter; nil lets everything pass
---@param numbers integer[] one of them has to match
---@return boolean
function rdmawords.passes(filter, numbers)
  for _, range in ipairs(filter or {}) do
    for _, number in ipairs(numbers) do
      if number >= range[1] and number <= range[2] then return true end
    end
  end
  return filter == nil
end

return rdmawords
