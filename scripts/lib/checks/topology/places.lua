-- Finds the ports that a cabling plan names.
local places = {}

---@alias NameIndex table<string, Node[]>

---One end of a planned cable, on a fabric.
---@class Place
---@field text string as the plan has it
---@field device string
---@field key string the same for every way of writing it
---@field port? Port nil if its adapter or switch is not on the fabric
---@field is_switch? boolean

local HIGHEST_PORT = 254

-- A Quantum chip that is ready to be split has two ports for each cage.
local QUANTUM, QUANTUM_CAGES = 54000, 40

---@param name string
---@return string
local function normal(name)
  return (name:lower():gsub("%s+", " "):match("^ ?(.-) ?$"))
end

---Indexes nodes by every name that a plan may have for them, in lower case.
---@param found Fabric
---@return NameIndex
function places.index(found)
  local index = {}
  for _, node in ipairs(found:nodes { all_shards = true }) do
    local name = normal(node.name)
    local host, device = name:match("^([^. ]+)[^ ]*(.*)$")
    local names = { name, normal(node.short_name), normal(node.label), node.guid }
    if node.host and host then
      table.insert(names, normal(node.host))
      table.insert(names, host)
      table.insert(names, host .. device)
    end
    for _, one in ipairs(names) do
      local nodes = index[one] or {}
      nodes[#nodes + 1] = nodes[#nodes] ~= node and node or nil
      index[one] = nodes
    end
  end
  return index
end

---Reads a port's number or a cage label, as in 17, 17/1, 1/17/1 or sw17p1.
---@param text string in lower case
---@return string|nil
local function switch_port(text)
  local plain = text:gsub("^'", ""):gsub('^="(.*)"$', "%1"):gsub(" ", ""):gsub("^sw(%d+)p(%d+)$", "%1/%2")
  plain = plain:gsub("^(%d+)[.,]0+$", "%1") -- a column of numbers may be saved as 17.0
  plain = plain:match("^ib([%d/]+)$") or plain:match("^port([%d/]+)$") or plain:match("^p?([%d/]+)$")
  local numbers = {}
  for part in (plain and plain .. "/" or ""):gmatch("([^/]*)/") do
    local number = tonumber(part)
    if not number or number < 1 or number > HIGHEST_PORT then
      return nil
    end
    table.insert(numbers, number)
  end
  return numbers[1] and table.concat(numbers, "/")
end

---Spots 17-Jan, Jan-17, 17.01.2026, 1/17/2001, 2026-01-17, and the number that Excel keeps a date as.
---@param text string
---@return boolean
local function looks_like_date(text)
  local has_year = text:match("^%d+[./-] ?%d+[./-] ?%d+") or text:match("^%d%d%d%d%d$")
  local has_month = text:match("^%d+[ ./-]*[^%d ./-]+%.?[ ./%d-]*$") or text:match("^[^%d_]+[ ./-]%d+$")
  return (has_year or has_month) ~= nil
end

---@param nodes Node[]
---@param name string
---@param complain fun(message: string)
---@return Node
local function only(nodes, name, complain)
  if #nodes > 1 then
    complain(("%s fits several nodes, such as %s and %s: write the full name"):format(
      name, nodes[1].label, nodes[2].label))
  end
  return nodes[1]
end

---@param index NameIndex
---@param planned PlannedEnd
---@return Node[]
local function nodes_named(index, planned)
  local device = normal(planned.device)
  return index[device] or index[device:match("^[^. ]*")] or {}
end

---@param node Node|nil
---@return boolean
local function is_split_quantum(node)
  return node ~= nil and node.device_id == QUANTUM and node.port_count >= 2 * QUANTUM_CAGES
end

---Tells whether a plan's bare numbers mean cages on split HDR switches, where cage 11 has the ports 21 and 22.
---If the plan does not show that, the meaning holds under which more of those ports have a cable.
---@param index NameIndex
---@param cables PlannedCable[]
---@return boolean
function places.counts_cages(index, cables)
  local has_label, lead_of_cages = false, 0
  for _, cable in ipairs(cables) do
    for _, planned in ipairs(cable.ends) do
      local node = nodes_named(index, planned)[1]
      local cell = is_split_quantum(node) and switch_port(normal(planned.port))
      local number = cell and tonumber(cell)
      if number and number > QUANTUM_CAGES then
        return false
      elseif number then
        local as_cage, as_port = assert(node:port(2 * number - 1)), assert(node:port(number))
        lead_of_cages = lead_of_cages + (as_cage.peer and 1 or 0) - (as_port.peer and 1 or 0)
      elseif cell then
        has_label = true
      end
    end
  end
  return has_label or lead_of_cages > 0
end

---@param place Place changed in place
---@param node Node
---@param number string
---@param complain fun(message: string)
local function find_on_switch(place, node, number, complain)
  local port, why = node:ports()[1].fabric:find(node.guid .. "/" .. number)
  if not port then
    complain(why --[[@as string]])
  end
  place.port = port
end

---@param node Node
---@param number? string
---@return Port|nil
local function adapter_port(node, number)
  for _, port in ipairs(node:ports()) do
    if not number or port.number == tonumber(number) then
      return port
    end
  end
  return nil
end

---Finds one end. It calls `complain`, which must not return, about what the plan has wrong.
---@param index NameIndex
---@param planned PlannedEnd
---@param complain fun(message: string)
---@param counts_cages boolean from `places.counts_cages`
---@return Place
function places.find(index, planned, complain, counts_cages)
  local device, cell = normal(planned.device), normal(planned.port)
  local place = { text = planned.device .. " " .. planned.port, device = planned.device, key = device .. " " .. cell }
  local nodes = nodes_named(index, planned)
  local number = switch_port(cell)
  if counts_cages and number and tonumber(number) and is_split_quantum(nodes[1]) then
    number = number .. "/1"
  end
  place.is_switch = nodes[1] and nodes[1].type == "switch" or not nodes[1] and number ~= nil
  if not number and looks_like_date(cell) and (place.is_switch or not nodes[1]) then
    complain(("the port %s looks like a cage label that a spreadsheet turned into a date: "):format(planned.port)
      .. "format the column as text, and type it again")
  elseif not number and place.is_switch then
    complain(("%s is not a port of a switch: write a number, or a cage label such as 17/1"):format(planned.port))
  end

  if nodes[1] and place.is_switch then
    find_on_switch(place, only(nodes, planned.device, complain), number --[[@as string]], complain)
  elseif nodes[1] and number then
    place.port = adapter_port(only(nodes, planned.device, complain), number)
  elseif nodes[1] then
    local adapter, own_number = cell:match("^(.-)[/:](%d+)$")
    local name = " " .. (adapter or cell)
    local adapters = index[device .. name] or index[device:match("^[^.]*") .. name]
    place.port = adapters and adapter_port(only(adapters, place.text, complain), own_number)
  end
  if place.port then
    place.key = place.port.node.guid .. "/" .. place.port.number
  end
  return place
end

return places
