-- Reads a cabling plan: a spreadsheet with a row for each cable, which names a device and a port at each end.
local sheet = {}

---@class PlannedEnd
---@field device string
---@field port string

---@class PlannedCable
---@field line integer
---@field ends PlannedEnd[]
---@field extras { name: string, heading: string, value: string }[] its other columns

---@class Plan
---@field file string
---@field cables PlannedCable[]
---@field partial? boolean it need not list every cable

---@param words string
---@return table<string, boolean>
local function set_of(words)
  local set = {}
  for word in words:gmatch("%S+") do
    set[word] = true
  end
  return set
end

local SIDES = set_of "source src from dest destination dst to target local remote peer near far end side a b z 1 2"
local DEVICES = set_of "device node name host hostname server switch system leaf spine"
local PORTS = set_of "port interface hca adapter nic cage"
local FILLERS = set_of "number no nr num ib"
local FILLED_FROM_SIDE = set_of "source src from dest destination dst to target"

---Tells by its words what a heading stands above.
---@param heading string
---@return "device"|"port"|nil
local function role_of(heading)
  local spaced = heading:gsub("(%l)(%u)", "%1 %2"):gsub("(%a)(%d)", "%1 %2"):lower()
  local role
  for word in spaced:gmatch("%w+") do
    if PORTS[word] then
      role = "port"
    elseif DEVICES[word] or FILLED_FROM_SIDE[word] then
      role = role or "device"
    elseif not SIDES[word] and not FILLERS[word] then
      return nil
    end
  end
  return role
end

---@param row string[]
---@return integer[]|nil places of one end's device and port, and then of the other's
local function usual_columns(row)
  local places = { device = {}, port = {} }
  for place, heading in ipairs(row) do
    table.insert(places[role_of(heading) or ""] or {}, place)
  end
  if #places.device ~= 2 or #places.port ~= 2 then
    return nil
  end
  return { places.device[1], places.port[1], places.device[2], places.port[2] }
end

---@param row string[]
---@param headings string[] a heading that is given twice stands for its second column the second time
---@return integer[]|nil
local function named_columns(row, headings)
  local places, taken = {}, {}
  for i, heading in ipairs(headings) do
    for place, cell in ipairs(row) do
      if not places[i] and not taken[place] and cell:lower() == heading:lower() then
        places[i], taken[place] = place, true
      end
    end
    if not places[i] then
      return nil
    end
  end
  return places
end

---@param columns string
---@return string[]
local function split_columns(columns)
  local headings = {}
  for heading in columns:gmatch("[^,]+") do
    table.insert(headings, heading:match("^%s*(.-)%s*$"))
  end
  if #headings ~= 4 then
    out.reject("--columns needs four headings with commas between: one end's device and port, and then the other's")
  end
  return headings
end

---Names the other columns as fields of a record. A heading that comes again gets a number.
---@param header string[]
---@param places integer[]
---@return table<integer, string>
local function extra_names(header, places)
  local names, times = {}, {}
  for place, heading in ipairs(header) do
    local name = heading:lower():gsub("%W+", "_"):match("^_*(.-)_*$")
    name = "plan_" .. (name == "" and "column" or name)
    times[name] = (times[name] or 0) + 1
    names[place] = times[name] > 1 and name .. "_" .. times[name] or name
  end
  for _, place in ipairs(places) do
    names[place] = nil
  end
  return names
end

---@param file string
---@param row table
---@param header string[]
---@param places integer[]
---@param names table<integer, string>
---@return PlannedCable|nil cable nil for a row that only has a remark or a total
local function cable_of(file, row, header, places, names)
  local cells, filled, empty = {}, 0, nil
  for i, place in ipairs(places) do
    cells[i] = (row[place] or ""):gsub("%s+", " ")
    filled = filled + (cells[i] == "" and 0 or 1)
    empty = empty or cells[i] == "" and header[place]
  end
  if filled <= 1 and cells[2] .. cells[4] == "" or cells[2]:lower() == header[places[2]]:lower() then
    return nil -- the headings may be repeated on each page
  elseif empty then
    out.reject(("%s:%d: %s is empty: fill it in, or delete the row"):format(file, row.line, empty))
  end

  local extras = {}
  for place, heading in ipairs(header) do
    if names[place] and (row[place] or "") ~= "" then
      table.insert(extras, { name = names[place], heading = heading, value = row[place] })
    end
  end
  local ends = { { device = cells[1], port = cells[2] }, { device = cells[3], port = cells[4] } }
  return { line = row.line, ends = ends, extras = extras }
end

---Reads a plan, or stops with status 2.
---@param file string
---@param columns? string four headings, if they are not the usual ones
---@return Plan
function sheet.read(file, columns)
  local headings = columns and split_columns(columns)
  local cables = {}
  local header, places, names
  for _, row in ipairs(csv.rows(file)) do
    if places then
      cables[#cables + 1] = cable_of(file, row, header, places, names)
    else
      header, places = row, headings and named_columns(row, headings) or not headings and usual_columns(row)
      names = places and extra_names(header, places)
    end
  end

  if not places and headings then
    out.reject(("%s: no row has the headings %s"):format(file, table.concat(headings, ", ")))
  elseif not places then
    out.reject(file .. ": the columns of the two devices and their ports were not found: name their headings, as in "
      .. "--columns 'From,From port,To,To port'")
  elseif #cables == 0 then
    out.reject(file .. ": the plan has headings, and no cables: is it the right sheet?")
  end
  return { file = file, cables = cables }
end

return sheet
