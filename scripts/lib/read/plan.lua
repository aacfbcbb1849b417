-- Reads a cabling plan: a spreadsheet with a row for each cable, which names a device and a port at each end.
local adapters = require "ibtally.read.plan.adapters"
local columns = require "ibtally.read.plan.columns"
local complaints = require "ibtally.read.plan.complaints"
local units = require "ibtally.common.units"

local plan = {}

---@class PlannedEnd
---@field device string
---@field port string
---@field adapter? string what that port is on a host, if the site has said it

---@class PlannedCable: RowPlace
---@field ends PlannedEnd[]
---@field extras { name: string, heading: string, value: string }[] its other columns

---@class Plan
---@field file string
---@field cables PlannedCable[]
---@field partial? boolean it need not list every cable

---Where a sheet has what.
---@class SheetLayout
---@field sheet? string
---@field header table
---@field places integer[] of one end's device and port, and then of the other's
---@field protocols integer[]
---@field names table<integer, string> of the other columns, as fields of a record

-- A protocol that is not known may be InfiniBand, so its rows are checked.
local OTHER_PROTOCOLS = {
  ethernet = true, eth = true, roce = true, nvlink = true,
  mgmt = true, management = true, console = true, serial = true, power = true,
}

---Finds where the table ends. Beyond a column that has nothing in it, installers keep other tables.
---@param rows string[][]
---@param first integer the row of the headings
---@param places integer[]
---@return integer
local function last_column(rows, first, places)
  local function is_used(place)
    for i = first, #rows do
      if (rows[i][place] or "") ~= "" then
        return true
      end
    end
    return false
  end
  local last = math.max(unpack(places))
  while last < #rows[first] and is_used(last + 1) do
    last = last + 1
  end
  return last
end

---Names the other columns as fields of a record. A heading that comes again gets a number.
---@param header string[]
---@param places integer[]
---@param last integer
---@return table<integer, string>
local function extra_names(header, places, last)
  local names, times = {}, {}
  for place = 1, last do
    local name = header[place]:lower():gsub("%W+", "_"):match("^_*(.-)_*$")
    name = "plan_" .. (name == "" and "column" or name)
    times[name] = (times[name] or 0) + 1
    names[place] = times[name] > 1 and name .. "_" .. times[name] or name
  end
  for _, place in ipairs(places) do
    names[place] = nil
  end
  return names
end

---@param sheet table from `csv.sheets`
---@param headings? string[]
---@return SheetLayout|nil layout nil if it has no headings of cables
---@return integer first the first row below them
local function layout_of(sheet, headings)
  for i, row in ipairs(sheet.rows) do
    local places = columns.find(row, headings)
    if places then
      local layout = { sheet = sheet.name, header = row, places = places, protocols = columns.protocols(row) }
      layout.names = extra_names(row, places, last_column(sheet.rows, i, places))
      return layout, i + 1
    end
  end
  return nil, 0
end

---@param row string[]
---@param layout SheetLayout
---@return boolean
local function is_other_protocol(row, layout)
  for _, place in ipairs(layout.protocols) do
    if OTHER_PROTOCOLS[(row[place] or ""):lower()] then
      return true
    end
  end
  return false
end

---@param row table
---@param layout SheetLayout
---@param mistakes Complaints
---@return PlannedCable|nil cable nil for a row that only has a remark or a total
local function cable_of(row, layout, mistakes)
  local header, places = layout.header, layout.places
  local cells, filled, empty = {}, 0, nil
  for i, place in ipairs(places) do
    cells[i] = (row[place] or ""):gsub("%s+", " ")
    filled = filled + (cells[i] == "" and 0 or 1)
    empty = empty or cells[i] == "" and header[place]
  end
  local ends = { { device = cells[1], port = cells[2] }, { device = cells[3], port = cells[4] } }
  local cable = { line = row.line, sheet = layout.sheet, ends = ends, extras = {} }
  if filled <= 1 and cells[2] .. cells[4] == "" or cells[2]:lower() == header[places[2]]:lower() then
    return nil -- the headings may be repeated on each page
  elseif empty then
    mistakes:add("empty", cable, empty .. " is empty: fill it in, or delete the row")
    return nil
  end

  for place, heading in ipairs(header) do
    if layout.names[place] and (row[place] or "") ~= "" then
      local shown = heading == "" and "column " .. place or heading
      table.insert(cable.extras, { name = layout.names[place], heading = shown, value = row[place] })
    end
  end
  return cable
end

---@param file string
---@param sheets table[]
---@param headings? string[]
---@return PlannedCable[] cables
---@return table[] others the sheets without headings of cables
local function read_cables(file, sheets, headings)
  local cables, others, mistakes = {}, {}, complaints.new(file)
  for _, sheet in ipairs(sheets) do
    local layout, first = layout_of(sheet, headings)
    if layout then
      for i = first, #sheet.rows do
        local row = sheet.rows[i]
        cables[#cables + 1] = not is_other_protocol(row, layout) and cable_of(row, layout, mistakes) or nil
      end
    else
      table.insert(others, sheet)
    end
  end
  mistakes:reject()
  return cables, others
end

---Reads a plan, or stops with status 2.
---@param file string
---@param args { columns: string|nil, hca_map: string|nil } the options of those names
---@return Plan
function plan.read(file, args)
  local headings = args.columns and columns.split(args.columns)
  local sheets = csv.sheets(file)
  local cables, others = read_cables(file, sheets, headings)
  if #others == #sheets and headings then
    out.reject(("%s: no row has the headings %s"):format(file, table.concat(headings, ", ")))
  elseif #others == #sheets then
    out.reject(file .. ": the columns of the two devices and their ports were not found: name their headings, as in "
      .. "--columns 'From,From port,To,To port'")
  elseif #cables == 0 then
    out.reject(file .. ": the plan has headings, and no InfiniBand cables: is it the right sheet?")
  elseif #others > 0 then
    local passed_over = {}
    for i, sheet in ipairs(others) do
      passed_over[i] = sheet.name
    end
    out.warn(("%s: no cables are taken from %s, for want of their headings"):format(file, units.some(passed_over)))
  end

  local adapter_of = args.hca_map and adapters.from_file(args.hca_map) or adapters.from_profiles(others)
  for _, cable in ipairs(cables) do
    for _, planned in ipairs(cable.ends) do
      planned.adapter = adapter_of(planned.device, planned.port)
    end
  end
  return { file = file, cables = cables }
end

return plan
