-- Finds a cabling plan's columns by their headings.
local columns = {}

---@param words string
---@return table<string, boolean>
local function set_of(words)
  local set = {}
  for word in words:gmatch("%S+") do
    set[word] = true
  end
  return set
end

local SIDES = set_of("source src from dest destination dst to target local remote peer near far start end side "
  .. "a b z 1 2")
local DEVICES = set_of "device node name host hostname server switch system leaf spine"
local PORTS = set_of "port interface hca adapter nic cage"
local FILLERS = set_of "number no nr num ib"
local FILLED_FROM_SIDE = set_of "source src from dest destination dst to target"
local PROTOCOLS = set_of "protocol linktype"

-- The vendors' own headings, which win over whatever an installer has added beside them.
local DIALECTS = {
  { "startdevice", "startport", "enddevice", "endport" }, -- UFM's NDT
  { "anode", "aport", "znode", "zport" }, -- the Cable Validation Tool
  { "anodename", "aport", "znodename", "zport" },
}

---Gives a heading's letters and digits, in lower case. NDT may write its first as `#Fields:StartDevice`.
---@param heading string
---@return string
function columns.bare(heading)
  return (heading:lower():gsub("^#%s*fields%s*:", ""):gsub("%W", ""))
end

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
---@return integer[]|nil
local function columns_by_role(row)
  local places = { device = {}, port = {} }
  for place, heading in ipairs(row) do
    table.insert(places[role_of(heading) or ""] or {}, place)
  end
  local devices, ports = places.device, places.port
  if #ports ~= 2 then
    return nil
  elseif #devices == 2 then
    return { devices[1], ports[1], devices[2], ports[2] }
  elseif role_of(row[ports[1] - 1] or "") == "device" and role_of(row[ports[2] - 1]) == "device" then
    return { ports[1] - 1, ports[1], ports[2] - 1, ports[2] }
  end
  return nil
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

---Takes --columns apart, or stops with status 2.
---@param option string
---@return string[]
function columns.split(option)
  local headings = {}
  for heading in option:gmatch("[^,]+") do
    table.insert(headings, heading:match("^%s*(.-)%s*$"))
  end
  if #headings ~= 4 then
    out.reject("--columns needs four headings with commas between: one end's device and port, and then the other's")
  end
  return headings
end

---Finds the four columns, if a row holds their headings.
---@param row string[]
---@param headings? string[] from `split`, if they are not the usual ones
---@return integer[]|nil places of one end's device and port, and then of the other's
function columns.find(row, headings)
  if headings then
    return named_columns(row, headings)
  end
  local bare = {}
  for place, heading in ipairs(row) do
    bare[place] = columns.bare(heading)
  end
  for _, dialect in ipairs(DIALECTS) do
    local places = named_columns(bare, dialect)
    if places then
      return places
    end
  end
  return columns_by_role(row)
end

---Finds the columns that say what runs over a cable.
---@param header string[]
---@return integer[] places
function columns.protocols(header)
  local places = {}
  for place, heading in ipairs(header) do
    places[#places + 1] = PROTOCOLS[columns.bare(heading)] and place or nil
  end
  return places
end

return columns
