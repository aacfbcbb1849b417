-- Chooses the local host's devices and ports by name.
local hostselect = {}

---@class HostExpectation
---@field device string
---@field port integer|nil nil for the device as a whole
---@field gbps number|nil the least rate

---@param glob string with * and ?
---@param name string
---@return boolean
local function fits(glob, name)
  local pattern = glob:gsub("[%^%$%(%)%%%.%[%]%+%-]", "%%%0") -- escapes what is special only to Lua
  pattern = pattern:gsub("%*", ".*")
  pattern = pattern:gsub("%?", ".")
  return name:match("^" .. pattern .. "$") ~= nil
end

---Says whether a glob takes in all of a device, or the given port of it.
---@param glob string
---@param device string
---@param port integer|nil
---@return boolean
local function covers(glob, device, port)
  if not glob:find("/") then
    return fits(glob, device)
  end
  return port ~= nil and fits(glob, device .. "/" .. port)
end

---Says whether a glob may take in some port of a device.
---@param glob string
---@param device string
---@return boolean
local function touches(glob, device)
  local device_glob = glob:match("^[^/]*")
  return fits(device_glob, device)
end

---Says whether some glob passes a test. A name may itself hold a comma, so a value counts both whole and as a list.
---@param values string[]
---@param test fun(glob: string, device: string, port: integer|nil): boolean
---@param device string
---@param port integer|nil
---@return boolean
local function any_glob(values, test, device, port)
  for _, value in ipairs(values) do
    if test(value, device, port) then
      return true
    end
    for glob in value:gmatch("[^,]+") do
      if test(glob, device, port) then
        return true
      end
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
    if any_glob(exclude, covers, device, port) then
      return false
    elseif #include == 0 then
      return true
    elseif port then
      return any_glob(include, covers, device, port)
    end
    return any_glob(include, touches, device)
  end
end

---Lists the wanted links of some devices, and opens no other device.
---@param devices string[]
---@param wanted fun(device: string, port: integer|nil): boolean
---@param options? table as for `rdma.links`
---@return HostLink[]
function hostselect.links(devices, wanted, options)
  local links = {}
  for _, device in ipairs(devices) do
    for _, link in ipairs(wanted(device) and rdma.links(device, options) or {}) do
      links[#links + 1] = wanted(device, link.number) and link or nil
    end
  end
  return links
end

---Says why a port carries none of the host's traffic, if that is so.
---@param link HostLink
---@param all HostLink[] the host's others
---@return "spare"|"unassigned"|"management"|"nvswitch"|nil
function hostselect.role(link, all)
  local adapter = rdma.adapter(link) or {}
  if adapter.manages_nvswitch then
    return "nvswitch"
  elseif link.state == "Down" and adapter.virtual and not adapter.netdev_enabled then
    return "unassigned"
  elseif link.state == "Down" and link.physical_state == "Disabled" and not adapter.netdev_enabled then
    return "spare" -- a RoCE port that has lost its cable is Disabled too, and its network device is still up
  end
  for _, other in ipairs(adapter.sends_smps and link.guid and all or {}) do
    if other.guid == link.guid and other.device ~= link.device and not (rdma.adapter(other) or adapter).sends_smps then
      return "management"
    end
  end
  return nil
end

---@param value string DEVICE[/PORT][=GB/S]
---@return HostExpectation|nil expectation nil if the value has another form
local function parse_expectation(value)
  local device, port_part, rate_part = value:match("^([^/=]+)(/?%d*)(=?[%d.]*)$")
  if not device or port_part == "/" then
    return nil
  end

  local gbps
  if rate_part ~= "" then
    gbps = tonumber(rate_part:match("^=(.*)") or "")
    if not gbps or gbps <= 0 then
      return nil
    end
  end
  return { device = device, port = tonumber(port_part:sub(2)), gbps = gbps }
end

---@param expectation HostExpectation
---@return string name DEVICE or DEVICE/PORT
function hostselect.name_of(expectation)
  if expectation.port then
    return expectation.device .. "/" .. expectation.port
  end
  return expectation.device
end

---Reads values of the form DEVICE[/PORT][=GB/S], and stops with status 2 at any other.
---@param values string[]
---@return HostExpectation[]
function hostselect.expectations(values)
  local expectations = {}
  for _, value in ipairs(values) do
    local expectation = parse_expectation(value)
    if not expectation then
      out.reject(("--expect %q: write DEVICE, DEVICE/PORT or DEVICE/PORT=GB/S, as in mlx5_0/1=400"):format(value))
    end
    table.insert(expectations, expectation)
  end
  return expectations
end

return hostselect
