-- The text and JSON of `rdma statistic` in iproute2 6.1.
local rdmatext = {}

---@class RdmaRow
---@field device string
---@field port integer|nil
---@field ifindex integer|nil shown in JSON only
---@field words table[] pairs of a name and a value, in order; a third item replaces the value in text
---@field counters Sample|nil
---@field lqpns integer[]|nil
---@field list table|nil a name and a list of names

---The start of a row's line: the link, then its words.
---@param row RdmaRow
---@return string
function rdmatext.heading(row)
  local text = row.port and ("link %s/%d "):format(row.device, row.port) or "dev " .. row.device .. " "
  for _, word in ipairs(row.words) do
    if word[2] then text = text .. word[1] .. " " .. (word[3] or word[2]) .. " " end
  end
  return text
end

---@param row RdmaRow
---@param pretty boolean|nil one counter on each line
---@return string
function rdmatext.text(row, pretty)
  local text, indent = rdmatext.heading(row), pretty and "\n    " or ""
  if row.counters then text = text .. row.counters:format(indent .. "{name} {value} ") end
  if row.lqpns then text = text .. "\n    LQPN: <" .. table.concat(row.lqpns, ",") .. ">" end
  if row.list then text = text .. row.list[1] .. " " .. indent .. table.concat(row.list[2], "," .. indent) end
  return text
end

local function array(items, pretty)
  local inside = table.concat(items, ",")
  if not pretty then return "[" .. inside .. "]" end
  return inside == "" and "[ ]" or "[ " .. inside .. " ]"
end

local function object(row, pretty)
  local members = {}
  local function add(name, encoded)
    members[#members + 1] = (pretty and "\n        %s: %s" or "%s:%s"):format(json.encode(name), encoded)
  end
  local function add_list(name, values)
    local items = {}
    for i, value in ipairs(values) do items[i] = json.encode(value) end
    add(name, array(items, pretty))
  end
  if row.ifindex then add("ifindex", row.ifindex) end
  add("ifname", json.encode(row.device))
  if row.port then add("port", row.port) end
  for _, word in ipairs(row.words) do
    if word[2] then add(word[1], json.encode(word[2])) end
  end
  for _, name in ipairs(row.counters and row.counters:names() or {}) do
    add(name, row.counters:exact(name) or "null")
  end
  if row.lqpns then add_list("lqpn", row.lqpns) end
  if row.list then add_list(row.list[1], row.list[2]) end
  return "{" .. table.concat(members, ",") .. (pretty and "\n    }" or "}")
end

---@param rows RdmaRow[]
---@param pretty boolean|nil
---@return string
function rdmatext.json(rows, pretty)
  local objects = {}
  for i, row in ipairs(rows) do objects[i] = object(row, pretty) end
  return array(objects, pretty)
end

return rdmatext
