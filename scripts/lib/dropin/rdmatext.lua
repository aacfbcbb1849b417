-- The text and JSON of `rdma statistic` in iproute2 6.1.
local rdmatext = {}

---A name and its value. One without a value is left out.
---@class RdmaWord
---@field [1] string the name
---@field [2] string|integer|nil the value
---@field [3] string|nil replaces the value in text

---@class RdmaNameList
---@field [1] string the title
---@field [2] string[] the names

---@class RdmaRow
---@field device string
---@field port integer|nil
---@field ifindex integer|nil shown in JSON only
---@field words RdmaWord[] in the order shown
---@field counters Sample|nil
---@field lqpns integer[]|nil
---@field list RdmaNameList|nil

---The start of a row's line: the link, then its words. It ends in a space.
---@param row RdmaRow
---@return string
function rdmatext.heading(row)
  local text
  if row.port then
    text = ("link %s/%d "):format(row.device, row.port)
  else
    text = "dev " .. row.device .. " "
  end
  for _, word in ipairs(row.words) do
    local name = word[1]
    local value = word[2]
    if value then
      local shown = word[3] or value
      text = text .. name .. " " .. shown .. " "
    end
  end
  return text
end

---Writes a row as text.
---@param row RdmaRow
---@param pretty boolean|nil one counter on each line
---@return string
function rdmatext.text(row, pretty)
  local indent = ""
  if pretty then
    indent = "\n    "
  end

  local text = rdmatext.heading(row)
  if row.counters then
    text = text .. row.counters:format(indent .. "{name} {value} ")
  end
  if row.lqpns then
    text = text .. "\n    LQPN: <" .. table.concat(row.lqpns, ",") .. ">"
  end
  if row.list then
    local title = row.list[1]
    local names = table.concat(row.list[2], "," .. indent)
    text = text .. title .. " " .. indent .. names
  end
  return text
end

-- The JSON is put together by hand, since it has to match the spacing of iproute2.

---@param items string[] each already encoded
---@param pretty boolean|nil
---@return string
local function join_array(items, pretty)
  local inside = table.concat(items, ",")
  if not pretty then
    return "[" .. inside .. "]"
  elseif inside == "" then
    return "[ ]"
  end
  return "[ " .. inside .. " ]"
end

---@param values string[]|integer[]
---@param pretty boolean|nil
---@return string
local function encode_list(values, pretty)
  local items = {}
  for _, value in ipairs(values) do
    table.insert(items, json.encode(value))
  end
  return join_array(items, pretty)
end

---@param row RdmaRow
---@param pretty boolean|nil
---@return string
local function encode_row(row, pretty)
  local member_format = "%s:%s"
  local closing = "}"
  if pretty then
    member_format = "\n        %s: %s"
    closing = "\n    }"
  end

  local members = {}
  ---@param name string
  ---@param encoded string|integer
  local function add(name, encoded)
    table.insert(members, member_format:format(json.encode(name), encoded))
  end

  if row.ifindex then
    add("ifindex", row.ifindex)
  end
  add("ifname", json.encode(row.device))
  if row.port then
    add("port", row.port)
  end
  for _, word in ipairs(row.words) do
    local name = word[1]
    local value = word[2]
    if value then
      add(name, json.encode(value))
    end
  end
  if row.counters then
    for _, name in ipairs(row.counters:names()) do
      add(name, row.counters:exact(name) or "null")
    end
  end
  if row.lqpns then
    add("lqpn", encode_list(row.lqpns, pretty))
  end
  if row.list then
    local title = row.list[1]
    add(title, encode_list(row.list[2], pretty))
  end
  return "{" .. table.concat(members, ",") .. closing
end

---Writes rows as one JSON array.
---@param rows RdmaRow[]
---@param pretty boolean|nil one member on each line
---@return string
function rdmatext.json(rows, pretty)
  local objects = {}
  for _, row in ipairs(rows) do
    table.insert(objects, encode_row(row, pretty))
  end
  return join_array(objects, pretty)
end

return rdmatext
