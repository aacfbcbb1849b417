-- Chooses the local host's devices and ports by name.
local hostselect = {}

local function fits(glob, name)
  local pattern = glob:gsub("[%^%$%(%)%%%.%[%]%+%-]", "%%%0"):gsub("%*", ".*"):gsub("%?", ".")
  return name:match("^" .. pattern .. "$") ~= nil
end

-- A name may itself hold a comma, so a value counts both whole and as a list.
local function any(values, test)
  for _, value in ipairs(values) do
    if test(value) then return true end
    for glob in value:gmatch("[^,]+") do
      if test(glob) then return true end
    end
  end
  return false
end

---Makes a test from values such as "mlx5_*" and "mlx5_0/2".
---@param include string[] empty for everything
---@param exclude string[]
---@return fun(device: string, port: integer|nil): boolean wanted without a port: whether to open the device at all
function hostselect.selector(include, exclude)
  return function(device, port)
    local function covers(glob)
      if not glob:find("/") then return fits(glob, device) end
      return port ~= nil and fits(glob, device .. "/" .. port)
    end
    local function touches(glob) return fits(glob:match("^[^/]*"), device) end
    return not any(exclude, covers) and (#include == 0 or any(include, port and covers or touches))
  end
end

---Reads values of the form DEVICE[/PORT][=GB/S], and stops with status 2 at any other.
---@param values string[]
---@return table[] expected each has `device`, and perhaps `port` and `gigabits`
function hostselect.expectations(values)
  local list = {}
  for i, value in ipairs(values) do
    local device, port, rate = value:match("^([^/=]+)(/?%d*)(=?[%d.]*)$")
    local gigabits = rate and tonumber(rate:sub(2))
    if not device or port == "/" or rate ~= "" and not (rate:find("^=") and gigabits and gigabits > 0) then
      out.reject(("--expect %q: write DEVICE, DEVICE/PORT or DEVICE/PORT=GB/S, as in mlx5_0/1=400"):format(value))
    end
    list[i] = { device = device, port = tonumber(port:sub(2)), gigabits = gigabits }
  end
  return list
end

return hostselect
