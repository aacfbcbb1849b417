-- Finds the other links that a cable's modules carry, since those go down too when a module is pulled.
local twins = {}

-- The ports of one cage are neighbours, in a block of at most this many.
local MOST_IN_A_CAGE = 4
local MOST_IN_A_CAGE_OF_XDR = 8

---@param port Port
---@return integer
local function block_of(port)
  local size = port.node.port_count > 130 and MOST_IN_A_CAGE_OF_XDR or MOST_IN_A_CAGE
  return math.floor((port.number - 1) / size)
end

---Gives the ports of the adapters of some ports' hosts, by host. Two of a host's adapters can share a module.
---@param ports Port[]
---@return table<string, Port[]>
local function adapters_by_host(ports)
  local hosts, by_host = {}, {}
  for _, port in ipairs(ports) do
    hosts[#hosts + 1] = port.node.type == "ca" and port.node.host ~= "" and port.node.host or nil
  end
  for _, port in ipairs(#hosts > 0 and ports[1].fabric:ports { hosts = hosts, type = "ca" } or {}) do
    by_host[port.node.host] = by_host[port.node.host] or {}
    table.insert(by_host[port.node.host], port)
  end
  return by_host
end

---Lists for each of some ports the others with a link that may be in its module.
---@param ports Port[] of one topology
---@return table<Port, Port[]>
function twins.candidates(ports)
  local by_host, candidates = adapters_by_host(ports), {}
  for _, port in ipairs(ports) do
    local is_switch = port.node.type == "switch"
    candidates[port] = {}
    for _, other in ipairs(is_switch and port.node:ports() or by_host[port.node.host] or {}) do
      local is_near = not is_switch or block_of(other) == block_of(port)
      if is_near and other ~= port and other ~= port.peer and other.state ~= "Down" then
        table.insert(candidates[port], other)
      end
    end
  end
  return candidates
end

---Tells whether two ports of one switch or one host have one module.
---@param case Case
---@param port Port
---@param other Port
---@return boolean
function twins.share_module(case, port, other)
  local own, others = case:values("phy_module", port), case:values("phy_module", other)
  if port.node == other.node and port.node.type == "switch" and own.module_number and others.module_number then
    return own.module_number == others.module_number
  end
  return own.module_serial ~= nil and own.module_serial == others.module_serial
end

---Notes in a finding which other links its modules carry.
---@param case Case
---@param finding Finding changed in place
---@param ends Port[]
---@param candidates table<Port, Port[]>
function twins.annotate(case, finding, ends, candidates)
  local warnings, links, hosts, is_listed = {}, {}, {}, {}
  for _, port in ipairs(ends) do
    local own = {}
    for _, other in ipairs(candidates[port] or {}) do
      if not is_listed[other.link] and twins.share_module(case, port, other) then
        is_listed[other.link] = true
        table.insert(own, other.peer and ("%s <-> %s"):format(other.label, other.peer.label) or other.label)
        table.insert(links, own[#own])
        hosts[#hosts + 1] = other.node.host or other.peer and other.peer.node.host
      end
    end
    if #own > 0 then
      local warning = #warnings == 0 and "The module in %s also carries %s" or "that in %s carries %s"
      table.insert(warnings, warning:format(port.label, table.concat(own, " and ")))
    end
  end

  finding.facts.twins = warnings[1] and table.concat(warnings, ", and ") .. ": pulling it interrupts that too."
  finding.also_carries = links[1] and table.concat(links, "; ")
  finding.also_hosts = hosts[1] and hosts
end

return twins
