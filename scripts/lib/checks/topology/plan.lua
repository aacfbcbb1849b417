-- Compares a fabric with its cabling plan.
local cabling = require "ibtally.common.cabling"
local complaints = require "ibtally.read.plan.complaints"
local names = require "ibtally.checks.topology.names"
local placing = require "ibtally.checks.topology.placing"
local units = require "ibtally.common.units"

local plan = {}

local AGGREGATION_NODE = 53001

---@param place Place
---@return Port|nil
local function peer_of(place)
  return place.port and place.port.peer
end

---Gives a change with what the crew needs: where the cable should lead, where it does, and the plan's other columns.
---@param kind string
---@param row Row
---@param from Place the end that it is seen from
---@return CablingChange
local function change_of(kind, row, from)
  local other = row.ends[1] == from and row.ends[2] or row.ends[1]
  local actual = peer_of(from)
  local fields = {
    row = row.cable.line,
    sheet = row.cable.sheet,
    planned_end = from.text,
    expected = other.text,
    actual = actual and cabling.name(actual) or "nothing",
  }
  for _, extra in ipairs(row.cable.extras) do
    fields[extra.name] = extra.value
  end
  local port = from.port or other.port
  return { kind = kind, port = port, name = not port and from.text or nil, fields = fields, message = "" }
end

---@param row Row
---@return string
local function row_text(row)
  local parts = { complaints.row_name(row.cable) }
  for _, extra in ipairs(row.cable.extras) do
    table.insert(parts, ("%s: %s"):format(extra.heading, extra.value))
  end
  return table.concat(parts, "; ")
end

---Finds the row whose cable has changed places with this one's.
---@param row Row
---@param row_at table<string, Row>
---@return Row|nil
local function swapped_with(row, row_at)
  local first, second = peer_of(row.ends[1]), peer_of(row.ends[2])
  local other = first and second and row_at[cabling.key(first)]
  return other and other == row_at[cabling.key(second --[[@as Port]])] and other or nil
end

---@param row Row
---@param other Row
---@return CablingChange
local function swap(row, other)
  local change = change_of("swapped-cables", row, row.ends[1])
  local second = change_of("swapped-cables", other, other.ends[1]).fields or {}
  for name, value in pairs(second) do
    change.fields["other_" .. name] = value
  end
  local here, there = assert(row.ends[2].port), assert(peer_of(row.ends[1]))
  change.message = ("swap these two: the cables in %s and %s. %s belongs in %s (%s), and %s in %s (%s)"):format(
    cabling.name(there), cabling.name(here), row.ends[1].text, row.ends[2].text, row_text(row),
    other.ends[1].text, other.ends[2].text, row_text(other))
  return change
end

---@param row Row
---@return CablingChange
local function wrong_or_missing(row)
  for _, place in ipairs(row.ends) do
    if peer_of(place) then
      local change = change_of("moved-cable", row, place)
      local fields = change.fields or {}
      change.message = ("%s should lead to %s, and leads to %s (%s)"):format(
        place.text, fields.expected, fields.actual, row_text(row))
      return change
    end
  end
  local change = change_of("missing-cable", row, row.ends[1])
  change.message = ("no link joins %s and %s (%s)"):format(row.ends[1].text, row.ends[2].text, row_text(row))
  return change
end

---Tells whether a row's ends are joined, on one plane at least.
---@param row Row
---@return boolean
local function is_joined(row)
  local second, actual = row.ends[2], peer_of(row.ends[1])
  for _, port in ipairs(second.planes or { second.port }) do
    if port == actual then
      return true
    end
  end
  return false
end

---Gives a change for an XDR cable that is where it belongs, and has a plane that is down.
---@param row Row
---@return CablingChange|nil
local function lost_plane(row)
  for _, port in ipairs(row.ends[2].planes or {}) do
    if not port.peer then
      local change = change_of("missing-cable", row, row.ends[1])
      change.message = ("the cable joins %s and %s, but has no link on the plane of %s (%s)"):format(
        row.ends[1].text, row.ends[2].text, port.label, row_text(row))
      return change
    end
  end
  return nil
end

---Adds one change for a switch that is not on the fabric, however many rows name it.
---@param changes CablingChange[]
---@param missing table<string, { change: CablingChange, rows: integer }>
---@param row Row
---@param place Place
local function add_missing_switch(changes, missing, row, place)
  local name = place.device:lower()
  if not missing[name] then
    local fields = { row = row.cable.line, sheet = row.cable.sheet, planned_end = place.device }
    local change = { kind = "missing-switch", name = place.device, fields = fields, message = "" }
    missing[name] = { change = change, rows = 0 }
    table.insert(changes, missing[name].change)
  end
  local entry = missing[name]
  entry.rows = entry.rows + 1
  local message = "%s is not on the fabric, or has another name; the plan has %s for it, from row %d on"
  entry.change.message = message:format(
    place.device, units.count(entry.rows, "cable"), entry.change.fields.row)
end

---@param reading Reading
---@param chosen? Scope
---@return fun(row: Row): boolean
local function scope_test(reading, chosen)
  local wanted = {}
  for _, port in ipairs(reading.ports) do
    wanted[port] = true
  end
  for _, named in ipairs { chosen and chosen.hosts or {}, chosen and chosen.switches } do
    for _, name in ipairs(named) do
      wanted[name:lower()] = true
    end
  end
  return function(row)
    for _, place in ipairs(row.ends) do
      if not chosen or wanted[place.port] or wanted[place.device:lower()] then
        return true
      end
    end
    return false
  end
end

---Tells a link that nobody plugs in: to a chip's aggregation node, or between the blades of one director.
---@param link Port
---@return boolean
local function is_built_in(link)
  local far = link.peer.node
  if far.device_id == AGGREGATION_NODE then
    return true
  end
  local director, slot = names.blade_of(link.node)
  local far_director, far_slot = names.blade_of(far)
  return director ~= nil and director == far_director and (slot == "s" or far_slot == "s")
end

---@param changes CablingChange[]
---@param reading Reading
---@param row_at table<string, Row>
local function add_unplanned(changes, reading, row_at)
  for _, link in ipairs(cabling.links(reading.ports)) do
    local peer = link.peer --[[@as Port]]
    if not row_at[cabling.key(link)] and not row_at[cabling.key(peer)] and not is_built_in(link) then
      local fields = { planned_end = cabling.name(link), expected = "nothing", actual = cabling.name(peer) }
      local message = "the plan does not have this cable; --partial leaves such cables alone"
      table.insert(changes, { kind = "extra-cable", port = link, message = message, fields = fields })
    end
  end
end

---Lists where a reading differs from a plan: swapped-cables, moved-cable, missing-cable, missing-switch and
---extra-cable. It stops with status 2 if the plan has a mistake.
---@param planned Plan
---@param reading Reading
---@param chosen? Scope
---@return CablingChange[] changes
---@return string[] unjudged a message for each sort of row that the fabric cannot confirm or refute
function plan.compare(planned, reading, chosen)
  local rows, row_at = placing.rows(planned, reading.fabric)
  local is_wanted = scope_test(reading, chosen)
  local changes, settled, missing = {}, {}, {}
  local unjudged = complaints.new(planned.file)
  for _, row in ipairs(rows) do
    local first, second = row.ends[1], row.ends[2]
    local is_right = is_joined(row)
    local absent = first.is_switch and not first.port and first or second.is_switch and not second.port and second
    local other = not is_right and swapped_with(row, row_at)
    local is_open = not is_right and not settled[row] and is_wanted(row)
    if is_open and row.doubt then
      unjudged:add(row.doubt.sort, row.cable, row.doubt.message)
    elseif is_open and other and not other.doubt then
      settled[other] = true
      table.insert(changes, swap(row, other))
    elseif is_open and absent then
      add_missing_switch(changes, missing, row, absent)
    elseif is_open then
      table.insert(changes, wrong_or_missing(row))
    elseif is_right and is_wanted(row) then
      changes[#changes + 1] = lost_plane(row)
    end
  end
  if not planned.partial then
    add_unplanned(changes, reading, row_at)
  end
  return changes, unjudged:messages()
end

return plan
