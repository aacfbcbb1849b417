-- Places the rows of a cabling plan on a fabric, and marks those whose names the fabric does not bear out.
local cabling = require "ibtally.common.cabling"
local complaints = require "ibtally.read.plan.complaints"
local names = require "ibtally.checks.topology.names"
local places = require "ibtally.checks.topology.places"

local placing = {}

-- Fewer hosts than this that differ from the plan in one way are taken to be cabled wrongly.
local LEAST_ALIKE = 3

---A planned cable, on a fabric.
---@class Row
---@field cable PlannedCable
---@field ends Place[] an adapter first, if it has one
---@field doubt? Complaint why it cannot be judged

---@param index NameIndex
---@param cable PlannedCable
---@param numbering Numbering
---@return Row
local function place_row(index, cable, numbering)
  local first = places.find(index, cable.ends[1], numbering)
  local second = places.find(index, cable.ends[2], numbering)
  return { cable = cable, ends = second.is_switch and { first, second } or { second, first } }
end

---Gives the adapter that is plugged in where a row wants one.
---@param row Row
---@return Port|nil
local function adapter_found(row)
  local far = row.ends[2].port
  local peer = not row.ends[1].is_switch and far and far.peer
  return peer and peer.node.type == "ca" and peer or nil
end

---@param row Row
---@return boolean
local function leads_to_its_host(row)
  local found = adapter_found(row)
  return found ~= nil and names.host_key(found.node.host or "") == row.ends[1].host
end

---Finds the families of hosts whose numbered ports do not count the adapters in the usual way. In such a family a
---number has no adapter, or leads to another one on most hosts, and yet the right host is on the switch's port.
---@param rows Row[]
---@return table<string, boolean>
local function misnumbered_families(rows)
  local tallies, misnumbered = {}, {}
  for _, row in ipairs(rows) do
    local place, found = row.ends[1], adapter_found(row)
    if place.is_numbered and leads_to_its_host(row) then
      local family = names.family_key(place.device)
      local key = family .. " " .. place.text:match("%S*$")
      local tally = tallies[key] or { family = family, right = 0, other = 0 }
      local outcome = found == place.port and "right" or "other"
      tallies[key], tally[outcome] = tally, tally[outcome] + 1
      misnumbered[family] = misnumbered[family] or place.is_unknown
    end
  end
  for _, tally in pairs(tallies) do
    if tally.other >= LEAST_ALIKE and tally.other > tally.right then
      misnumbered[tally.family] = true
    end
  end
  return misnumbered
end

---Finds the hosts whose device names may have shifted, as they do when Linux finds one adapter more or less. Such a
---host lacks a name that the plan has, and has another adapter than planned on one of its switch ports.
---@param rows Row[]
---@return table<string, boolean>
local function shifted_hosts(rows)
  local lacks_name, shifted = {}, {}
  for _, row in ipairs(rows) do
    local place = row.ends[1]
    if place.host and not place.port then
      lacks_name[place.host] = true
    end
  end
  for _, row in ipairs(rows) do
    local place = row.ends[1]
    if lacks_name[place.host] and leads_to_its_host(row) and adapter_found(row) ~= place.port then
      shifted[place.host] = true
    end
  end
  return shifted
end

---@param row Row
---@param is_misnumbered boolean
---@param is_shifted boolean
---@return Complaint|nil
local function doubt_of(row, is_misnumbered, is_shifted)
  local place, found = row.ends[1], adapter_found(row)
  if found and is_misnumbered then
    local message = "which adapter %s is cannot be told, since these hosts do not count from mlx5_0 as the plan does: "
      .. "give --hca-map with a CSV file of port,hca-name"
    return { sort = "numbering", message = message:format(place.text) }
  elseif found and not place.port and cabling.is_nameless(found.node) then
    local message = "the adapter in %s has no host's name, so it may be %s or not: start rdma-ndd on its host"
    return { sort = "nameless", message = message:format(row.ends[2].text, place.text) }
  elseif found and is_shifted and not place.is_unknown and leads_to_its_host(row) then
    local message = "%s leads to %s and not to %s, but that host's device names may have shifted: "
      .. "see whether it has an adapter more or less than its like"
    return { sort = "shifted", message = message:format(row.ends[2].text, found.node.label, place.text) }
  end

  for i, one in ipairs(row.ends) do
    local far = row.ends[3 - i]
    local actual = far.port and far.port.peer
    if one.is_unknown and not one.port and actual then
      local message = "nothing on the fabric is named like %s, and %s leads to %s: write the names as the fabric does"
      return { sort = "unknown", message = message:format(one.text, far.text, cabling.name(actual)) }
    end
  end
  return nil
end

---Takes back the adapters that were found by a name which proves nothing, and says which rows cannot be judged.
---@param rows Row[] changed in place
---@param row_at table<string, Row> changed in place
local function mark_doubts(rows, row_at)
  local misnumbered, shifted = misnumbered_families(rows), shifted_hosts(rows)
  for _, row in ipairs(rows) do
    local place = row.ends[1]
    local is_misnumbered = place.is_numbered and misnumbered[names.family_key(place.device)] or false
    local is_shifted = shifted[place.host] or false
    if is_misnumbered or is_shifted and adapter_found(row) ~= place.port then
      place.port, row_at[place.key] = nil, nil
    end
    row.doubt = doubt_of(row, is_misnumbered, is_shifted)
  end
end

---Notes a row under both its ends.
---@param row_at table<string, Row> changed in place
---@param row Row
---@return boolean is_new false for a cable that an earlier row has, as when a plan lists it from each end
---@return Complaint|nil mistake
local function claim(row_at, row)
  local first, second = row.ends[1], row.ends[2]
  if first.mistake or second.mistake then
    return false, first.mistake or second.mistake
  elseif first.key == second.key then
    return false, { sort = "loop", message = first.text .. " is at both ends: a port takes one cable" }
  elseif row_at[first.key] and row_at[first.key] == row_at[second.key] then
    return false, nil
  end
  for _, place in ipairs(row.ends) do
    local earlier = row_at[place.key]
    if earlier then
      local message = "%s is also in %s: a port takes one cable"
      return false, { sort = "twice", message = message:format(place.text, complaints.row_name(earlier.cable)) }
    end
  end
  for _, place in ipairs(row.ends) do
    row_at[place.key] = row
    for _, plane in ipairs(place.planes or {}) do
      row_at[cabling.key(plane)] = row
    end
  end
  return true, nil
end

---Places each cable of a plan once. It stops with status 2 if the plan has mistakes.
---@param planned Plan
---@param found Fabric
---@return Row[] rows
---@return table<string, Row> row_at by the key of each end
function placing.rows(planned, found)
  local index = names.index(found)
  local numbering = places.numbering(index, planned.cables)
  local mistakes = complaints.new(planned.file)
  local rows, row_at = {}, {}
  for _, cable in ipairs(planned.cables) do
    local row = place_row(index, cable, numbering)
    local is_new, mistake = claim(row_at, row)
    if is_new then
      table.insert(rows, row)
    elseif mistake then
      mistakes:add(mistake.sort, cable, mistake.message)
    end
  end
  mistakes:reject()

  mark_doubts(rows, row_at)
  return rows, row_at
end

return placing
