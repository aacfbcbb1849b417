-- Chooses the links of this host that should be working, from a script's options and the site's settings.
local hostselect = require "ibtally.read.hostselect"

local hostlinks = {}

---What a script's options say of the host. Each may be left out.
---@class HostWishes
---@field expect? string[] as for --expect
---@field include? string[]
---@field exclude? string[]
---@field link_layer? string
---@field ports? integer
---@field rate? number in Gb/s

---@param first string[]
---@param second string[]|nil
---@return string[]
local function joined(first, second)
  local list = { unpack(first) }
  for _, value in ipairs(second or {}) do
    table.insert(list, value)
  end
  return list
end

---Gives the ports that must be there. An option can leave out one that only the site's file expects.
---@param wishes HostWishes
---@param rules Rules
---@param is_selected fun(device: string, port: integer|nil): boolean
---@return HostExpectation[]
local function expected_ports(wishes, rules, is_selected)
  local named = {}
  for _, expectation in ipairs(hostselect.expectations(rules.expect_port)) do
    named[#named + 1] = is_selected(expectation.device, expectation.port) and expectation or nil
  end
  for _, expectation in ipairs(hostselect.expectations(wishes.expect or {})) do
    if not is_selected(expectation.device, expectation.port) then
      out.reject(hostselect.name_of(expectation) .. " is both expected and left out: drop one of the two")
    end
    table.insert(named, expectation)
  end
  return named
end

---Gives the selected links. Sysfs is read device by device, so that an excluded one is never opened.
---@param is_selected fun(device: string, port: integer|nil): boolean
---@return HostLink[]
local function find_links(is_selected)
  local devices = rdma.devices { sysfs = true }
  if not devices then
    return {}
  end

  local links = hostselect.links(devices, is_selected, { sysfs = true })
  if #links == 0 then
    out.unchecked { kind = "not-found", message = "no port is selected: this host has " .. table.concat(devices, ", ") }
  end
  return links
end

---Says whether the expected ports are all that the host must have, and not exceptions to a rule for every port.
---@param wishes HostWishes
---@param named HostExpectation[]
---@return boolean
local function is_whole_list(wishes, named)
  for _, expectation in ipairs(wishes.ports and {} or named) do
    if not (wishes.rate and expectation.gbps) then
      return true
    end
  end
  return false
end

---Leaves out what is of another layer, and what nobody uses unless it is expected or has been in use in this boot.
---@param all HostLink[]
---@param wishes HostWishes
---@param named HostExpectation[]
---@param was_in_use table<string, any> by name
---@return HostLink[] links
---@return table<string, boolean> is_left_out by name
local function links_in_use(all, wishes, named, was_in_use)
  local is_needed = {}
  for _, expectation in ipairs(named) do
    is_needed[hostselect.name_of(expectation)] = true
  end

  local links, is_left_out = {}, {}
  for _, link in ipairs(all) do
    local role = hostselect.role(link, all, is_whole_list(wishes, named))
    local has_stopped = was_in_use[link.name] ~= nil and (role == "spare" or role == "unassigned")
    local is_of_layer = not wishes.link_layer or (link.link_layer or ""):lower() == wishes.link_layer
    if is_needed[link.name] or is_needed[link.device] or is_of_layer and (not role or has_stopped) then
      table.insert(links, link)
    else
      is_left_out[link.name] = true
    end
  end
  return links, is_left_out
end

---Gives the links to read, and what the checks should expect of them.
---@param wishes HostWishes
---@param rules Rules
---@param name string the host's
---@param was_in_use table<string, any> the links of earlier readings in this boot, by name
---@return HostLink[] links
---@return HostExpectations expected
function hostlinks.choose(wishes, rules, name, was_in_use)
  local is_selected = hostselect.selector(wishes.include or {}, joined(rules.exclude_port, wishes.exclude))
  local named = expected_ports(wishes, rules, is_selected)
  local all = find_links(is_selected)
  local links, is_left_out = links_in_use(all, wishes, named, was_in_use)
  return links, {
    name = name,
    named = named,
    ports = wishes.ports,
    gbps = wishes.rate,
    wanted_sort = #all > 0 and (wishes.link_layer or "usable") or nil,
    is_wanted = function(device, port)
      return is_selected(device, port) and not is_left_out[device .. "/" .. port]
    end,
  }
end

return hostlinks
