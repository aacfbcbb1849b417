-- What this host's own adapters say about which memory is meant. It sends nothing, and needs no root.
local adapters = {}

---@param name? string a device, or DEVICE/PORT
---@return HostLink[] links
---@return string|nil why there are none
local function links_of(name)
  local links, err = rdma.links(name, { sysfs = true })
  if err then
    err:dismiss()
  end
  return links or {}, err and err.message
end

---Gives the port that the user has named with --device: of several, the first that is active, as for any command.
---@return HostLink|nil
function adapters.chosen()
  local traits = fabric.traits()
  if not traits.device then
    return nil
  end

  local name = traits.device_port and traits.device .. "/" .. traits.device_port or traits.device
  local links, why = links_of(name)
  if #links == 0 then
    out.reject(("--device %s: %s"):format(name, why or "it has no port"))
  end
  for _, link in ipairs(links) do
    if link.state == "Active" then
      return link
    end
  end
  return links[1]
end

---Tells whether this host has RDMA ports, and none that could lead to a subnet.
---@return boolean
function adapters.are_all_ethernet()
  local links = links_of()
  for _, link in ipairs(links) do
    if link.link_layer ~= "Ethernet" then
      return false
    end
  end
  return #links > 0
end

return adapters
