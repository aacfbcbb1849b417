-- Finds the port that one end of a planned cable names.
local names = require "ibtally.checks.topology.names"

local places = {}

---What is wrong with a row. Those of one sort make one message.
---@class Complaint
---@field sort string
---@field message string

---One end of a planned cable, on a fabric.
---@class Place
---@field text string as the plan has it
---@field device string
---@field key string the same for every way of writing it
---@field port? Port nil if its adapter or switch is not on the fabric
---@field planes? Port[] on an XDR switch, that port of each chip
---@field is_switch? boolean
---@field host? string the key of its host, if that is on the fabric
---@field is_numbered? boolean its adapter was taken from a number, by a convention
---@field is_unknown? boolean nothing on the fabric has such a name as its device's or its adapter's
---@field mistake? Complaint

local HIGHEST_PORT = 254

-- A Quantum chip that is ready to be split has two ports for each cage.
local QUANTUM, QUANTUM_CAGES = 54000, 40
local QUANTUM_3 = 54004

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
  return (has_year or has_month) ~= nil and not text:match("^hca")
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
local function counts_cages(index, cables)
  local has_label, lead_of_cages = false, 0
  for _, cable in ipairs(cables) do
    for _, planned in ipairs(cable.ends) do
      local node = index:nodes(planned.device)[1]
      local cell = is_split_quantum(node) and switch_port(names.normal(planned.port))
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

---Reads the number of a host's port. `ib1` is none, but a network interface.
---@param cell string in lower case
---@return integer|nil
local function host_port(cell)
  return not cell:match("^ib") and tonumber(switch_port(cell) or "") --[[@as integer]] or nil
end

---What the numbers of a plan mean, which only the whole of it shows.
---@class Numbering
---@field counts_cages boolean
---@field highest table<string, integer> port of each family of hosts

---@param index NameIndex
---@param cables PlannedCable[]
---@return Numbering
function places.numbering(index, cables)
  local highest = {}
  for _, cable in ipairs(cables) do
    for _, planned in ipairs(cable.ends) do
      local family = names.family_key(planned.device)
      local number = index.families[family] and host_port(names.normal(planned.port))
      if number then
        highest[family] = math.max(number, highest[family] or 0)
      end
    end
  end
  return { counts_cages = counts_cages(index, cables), highest = highest }
end

---@param place Place changed in place
---@param nodes Node[]
---@param name string
---@return Node|nil
local function only(place, nodes, name)
  if #nodes > 1 then
    local message = "%s fits several nodes, such as %s and %s: write the full name"
    place.mistake = { sort = "several", message = message:format(name, nodes[1].label, nodes[2].label) }
    return nil
  end
  return nodes[1]
end

---@param cell string
---@return Complaint
local function no_port(cell)
  if looks_like_date(names.normal(cell)) then
    local message = "the port %s looks like a cage label that a spreadsheet turned into a date: "
      .. "format the column as text, and type it again"
    return { sort = "date", message = message:format(cell) }
  end
  local message = "%s is not a port of a switch: write a number, or a cage label such as 17/1"
  return { sort = "no-port", message = message:format(cell) }
end

---@param node Node
---@param number string
---@return Port|nil
---@return string|nil why
local function port_at(node, number)
  local port = tonumber(number) and node:port(tonumber(number) --[[@as integer]])
  if port then
    return port, nil
  end
  return node:ports()[1].fabric:find(node.guid .. "/" .. number)
end

---Tells whether some nodes are the chips of one XDR switch, each of which carries one plane of a cable.
---@param nodes Node[]
---@return boolean
local function are_planes(nodes)
  for _, node in ipairs(nodes) do
    if node.device_id ~= QUANTUM_3 or not node.label:match("/U%d+$") then
      return false
    end
  end
  return true
end

---@param place Place changed in place
---@param nodes Node[] none if the switch is not on the fabric
---@param number string
local function find_on_switch(place, nodes, number)
  place.is_switch = true
  place.key = names.normal(place.device) .. " " .. number
  local ports, failure = {}, nil
  for _, node in ipairs(are_planes(nodes) and nodes or { only(place, nodes, place.device) }) do
    local port, why = port_at(node, number)
    ports[#ports + 1], failure = port, why
    if port and not (place.port and place.port.peer) then
      place.port = port
    end
  end
  place.planes = #ports > 1 and ports or nil
  if failure and not place.port then
    place.mistake = { sort = "not-on-switch", message = failure }
  end
end

---Finds NDT's `Blade 16_Port 2/20`, which is port 20 of chip 2 on that blade.
---@param place Place changed in place
---@param index NameIndex
---@param cell string
local function find_on_director(place, index, cell)
  local blade, chip, number = cell:match("^blade ?(%d+)[_ ]*port ?(%d+)/(%d+)$")
  number = number and switch_port(number)
  if not number then
    local message = "%s is not a port of a director: write its blade, chip and port, as in Blade 3_Port 2/7"
    place.mistake = { sort = "no-blade", message = message:format(place.text) }
    return
  end
  place.device = names.chip(place.device, "L", blade, chip)
  find_on_switch(place, index:nodes(place.device), number)
end

---@param node Node|nil
---@param number? string|integer
---@return Port|nil
local function adapter_port(node, number)
  for _, port in ipairs(node and node:ports() or {}) do
    if not number or port.number == tonumber(number) then
      return port
    end
  end
  return nil
end

---Finds an adapter by its name, which may have its port after it, as in mlx4_0/2 or mlx5_0 P1.
---@param place Place changed in place
---@param index NameIndex
---@param host string
---@param cell string
local function find_named_adapter(place, index, host, cell)
  local adapter, number = cell:match("^(.-)[/:]p?(%d+)$")
  if not adapter then
    adapter, number = cell:match("^(.-) p(%d+)$")
  end
  adapter = adapter or cell
  place.key = ("%s %s/%s"):format(host, adapter, number or 1)
  place.port = adapter_port(only(place, index:adapters(host, adapter), place.text), number)
  place.is_unknown = not index.devices[adapter] or not place.host and not index:is_like_hosts(host)
end

---Finds a host's port by its number. That is a port of its adapter where such hosts have one adapter with enough ports.
---Otherwise it counts the adapters, as the Cable Validation Tool does: 1 is mlx5_0, or HCA-1.
---@param place Place changed in place
---@param index NameIndex
---@param host string
---@param number integer
---@param numbering Numbering
local function find_numbered_adapter(place, index, host, number, numbering)
  local family, nodes = index:family(host), index:nodes(host)
  place.is_numbered = true
  if family.count == 1 and family.most_ports >= (numbering.highest[names.family_key(host)] or number) then
    place.port = adapter_port(only(place, nodes, place.device), number)
    return
  end
  local from_zero, from_one = "mlx5_" .. number - 1, "hca-" .. number
  local is_hca = nodes[1] ~= nil and names.device_of(nodes[1]):match("^hca%-") ~= nil
  find_named_adapter(place, index, host, is_hca and from_one or from_zero)
end

---@param place Place changed in place
---@param index NameIndex
---@param planned PlannedEnd
---@param numbering Numbering
local function find_on_host(place, index, planned, numbering)
  local device, cell = names.normal(planned.device), names.normal(planned.adapter or planned.port)
  local nodes = index:nodes(device)
  local host, adapter = device:match("^(%S+) ?(.*)$")
  local number = host_port(cell)
  place.host = nodes[1] and names.host_key(nodes[1].host or host)

  -- NDT gives the whole node description as the port.
  local first_word, rest = cell:match("^(%S+) (.+)$")
  if first_word and names.host_key(first_word) == names.host_key(host) then
    cell = rest
  end

  if number and index:is_node(device) then
    place.port = adapter_port(only(place, nodes, planned.device), number)
  elseif number and adapter ~= "" then
    find_named_adapter(place, index, host, adapter .. "/" .. number)
  elseif number then
    find_numbered_adapter(place, index, host, number, numbering)
  else
    find_named_adapter(place, index, host, cell)
  end
end

---Finds one end.
---@param index NameIndex
---@param planned PlannedEnd
---@param numbering Numbering
---@return Place
function places.find(index, planned, numbering)
  local device, cell = names.normal(planned.device), names.normal(planned.port)
  local is_repeated = cell:sub(1, #device + 1) == device .. " "
  local text = is_repeated and planned.port or planned.device .. " " .. planned.port
  local place = { text = text, device = planned.device, key = device .. " " .. cell }
  local nodes = index:nodes(device)
  local number = switch_port(cell)
  if numbering.counts_cages and number and tonumber(number) and is_split_quantum(nodes[1]) then
    number = number .. "/1"
  end

  local is_switch = nodes[1] ~= nil and nodes[1].type == "switch"
  local may_be_switch = not nodes[1] and not index:is_like_hosts(device)
  if index.directors[device] or cell:match("^blade") and may_be_switch then
    find_on_director(place, index, cell)
  elseif number and (is_switch or may_be_switch) then
    find_on_switch(place, nodes, number)
    place.is_unknown = may_be_switch and not index.switch_families[names.family_key(device)]
  elseif is_switch or may_be_switch and not is_repeated and looks_like_date(cell) then
    place.mistake = no_port(planned.port)
  else
    find_on_host(place, index, planned, numbering)
  end
  if place.port then
    place.key = place.port.node.guid .. "/" .. place.port.number
  end
  return place
end

return places
