-- Reads which adapter a host's port in a cabling plan is: from a mapping file, or from a workbook's server profiles.
local columns = require "ibtally.read.plan.columns"

local adapters = {}

---Gives the adapter's name for a host and its port, if the site has said it.
---@alias AdapterLookup fun(host: string, port: string): string|nil

---@param row string[]
---@param pattern string for a heading's letters and digits
---@return integer[] places
local function places_like(row, pattern)
  local places = {}
  for place, heading in ipairs(row) do
    places[#places + 1] = columns.bare(heading):match(pattern) and place or nil
  end
  return places
end

---Reads the Cable Validation Tool's mapping file, or stops with status 2.
---@param file string
---@return AdapterLookup
function adapters.from_file(file)
  local name_of = {}
  for _, row in ipairs(csv.read(file, { "port", "hca-name" })) do
    if row.port == "" or row["hca-name"] == "" or name_of[row.port:lower()] then
      out.reject(("%s:%d: write each port once, with its adapter, as in 1,mlx5_0"):format(file, row.line))
    end
    name_of[row.port:lower()] = row["hca-name"]
  end
  return function(_, port)
    return name_of[port:lower()]
  end
end

---Reads a sheet of profiles. Each row has an adapter's RDMA name, and the other names that it goes by.
---@param name_of table<string, string> by profile and other name; changed in place
---@param rows string[][]
local function add_profiles(name_of, rows)
  local header = rows[1]
  local rdma, profile = places_like(header, "rdma")[1], places_like(header, "profile")[1]
  for _, pattern in ipairs(rdma and { "nic", "interface", "port" } or {}) do
    for _, place in ipairs(places_like(header, pattern)) do
      for i = 2, #rows do
        local key = ((rows[i][profile] or "") .. "\n" .. (rows[i][place] or "")):lower()
        name_of[key] = name_of[key] or rows[i][rdma] ~= "" and rows[i][rdma] or nil
      end
    end
  end
end

---@param profile_of table<string, string> by host; changed in place
---@param rows string[][]
local function add_hosts(profile_of, rows)
  local host, profile = places_like(rows[1], "^nodename$")[1], places_like(rows[1], "serverprofile")[1]
  for i = 2, host and profile and #rows or 0 do
    profile_of[(rows[i][host] or ""):lower()] = rows[i][profile]
  end
end

---Reads the sheets of nodes and of server profiles, if a workbook has them.
---@param sheets { rows: string[][] }[] those without cables
---@return AdapterLookup
function adapters.from_profiles(sheets)
  local name_of, profile_of = {}, {}
  for _, sheet in ipairs(sheets) do
    add_profiles(name_of, sheet.rows)
    add_hosts(profile_of, sheet.rows)
  end
  return function(host, port)
    return name_of[((profile_of[host:lower()] or "") .. "\n" .. port):lower()]
  end
end

return adapters
