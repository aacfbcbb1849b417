-- Chooses the local host's devices and ports by name.
local hostselect = {}

---@class HostExpectation
---@field device string
---@field port integer|nil nil for the device as a whole
---@field gbps number|nil the least rate

---Gives what may stand for the text in brackets. With a comma or a range it is numbers, as in a hostlist, and otherwise
---any one of its characters, as in a shell.
---@param inner string
---@return string[] patterns
local function alternatives(inner)
  local patterns = {}
  if inner:match("^[%d,-]+$") and inner:find("[,-]") then
    local is_list, numbers = pcall(fabric.hostlist, "n[" .. inner .. "]")
    for i, name in ipairs(is_list and numbers or {}) do
      patterns[i] = name:sub(2)
    end
  elseif inner:match("^[!^]?[%w_-]+$") then
    patterns[1] = "[" .. inner:gsub("^!", "^") .. "]"
  end
  return patterns
end

---@param glob string with *, ? and brackets
---@return string[] patterns of Lua's; none if its brackets are wrong
local function patterns_of(glob)
  local head, inner, rest = glob:match("^([^%[%]]*)%[([^%[%]]*)%](.*)$")
  if not head and glob:find("[%[%]]") then
    return {}
  end
  local plain = (head or glob):gsub("[%^%$%(%)%%%.%+%-]", "%%%0"):gsub("%*", ".*"):gsub("%?", ".")
  if not head then
    return { plain }
  end

  local patterns = {}
  for _, middle in ipairs(alternatives(inner)) do
    for _, ending in ipairs(patterns_of(rest)) do
      table.insert(patterns, plain .. middle .. ending)
    end
  end
  return patterns
end

---@param glob string
---@param name string
---@return boolean
local function fits(glob, name)
  for _, pattern in ipairs(patterns_of(glob)) do
    if name:match("^" .. pattern .. "$") then
      return true
    end
  end
  return false
end

---Parts a list at the commas that are not in brackets.
---@param value string
---@return string[]
local function globs_in(value)
  local masked = value:gsub("%b[]", function(brackets)
    return (brackets:gsub(",", " "))
  end)
  local globs = {}
  for start, glob in masked:gmatch("()([^,]+)") do
    local first = start --[[@as integer]]
    table.insert(globs, value:sub(first, first + #glob - 1))
  end
  return globs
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
    for _, glob in ipairs(globs_in(value)) do
      if test(glob, device, port) then
        return true
      end
    end
  end
  return false
end

---Makes a test from values such as "mlx5_*", "mlx5_[2-5]" and "mlx5_0/2", or stops with status 2.
---@param include string[] empty for everything
---@param exclude string[]
---@return fun(device: string, port: integer|nil): boolean wanted without a port: whether to open the device at all
function hostselect.selector(include, exclude)
  for _, values in ipairs { include, exclude } do
    for _, value in ipairs(values) do
      if #patterns_of(value) == 0 then
        out.reject(("%q has wrong brackets: write them as in mlx5_[12] or mlx5_[4-11]"):format(value))
      end
    end
  end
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
---@param others_are_named? boolean the site has said which ports it expects, and this is none of them
---@return "spare"|"unassigned"|"management"|"nvswitch"|nil
function hostselect.role(link, all, others_are_named)
  local adapter = rdma.adapter(link) or {}
  local is_idle = link.state == "Down" and not adapter.netdev_enabled
  if adapter.manages_nvswitch then
    return "nvswitch"
  elseif is_idle and adapter.virtual then
    return "unassigned"
  elseif is_idle and (others_are_named or link.physical_state == "Disabled") then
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
      out.reject(("expected port %q: write DEVICE, DEVICE/PORT or DEVICE/PORT=GB/S, as in mlx5_0/1=400"):format(value))
    end
    table.insert(expectations, expectation)
  end
  return expectations
end

return hostselect
