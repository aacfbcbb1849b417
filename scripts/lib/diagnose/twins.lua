-- Finds the other links that a cable's modules carry, since those go down too when a module is pulled.
local cabling = require "ibtally.common.cabling"
local impact = require "ibtally.diagnose.impact"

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
      local is_in_cage = port.cage_number and port.cage_number == other.cage_number
      local is_near = not is_switch or is_in_cage or block_of(other) == block_of(port)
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
  if port.node == other.node and port.cage_number and other.cage_number then
    return port.cage_number == other.cage_number
  end
  local own, others = case:values("phy_module", port), case:values("phy_module", other)
  if port.node == other.node and port.node.type == "switch" and own.module_number and others.module_number then
    return own.module_number == others.module_number
  end
  return own.module_serial ~= nil and own.module_serial == others.module_serial
end

---Gives what the fabric would lose while the links of one module are all down.
---@param case Case
---@param ports Port[]
---@return table[] losses as from Outage:take
local function losses_without(case, ports)
  local losses, outage = {}, nil
  local has_all_links = case.options.whole ~= false or case.options.has_all_links
  for _, port in ipairs(has_all_links and ports or {}) do
    local joins_switches = port.peer and port.node.type == "switch" and port.peer.node.type == "switch"
    if joins_switches and port.fabric == case.after.fabric and port.role then
      outage = outage or case:routes():outage()
      losses[#losses + 1] = outage:take(port)
    end
  end
  return losses
end

---@param losses table[]
---@return string[]
local function hosts_cut_off(losses)
  local ports = {}
  for _, loss in ipairs(losses) do
    for _, port in ipairs(loss.cut_off or {}) do
      table.insert(ports, port)
    end
  end
  return cabling.hosts_of(ports)
end

---@param port Port
---@param loss table the first
---@param cut_off string[]
---@return string
local function loss_text(port, loss, cut_off)
  if #cut_off > 0 then
    return ("Pulling the module in %s cuts off %s."):format(port.label, impact.short(fabric.fold(cut_off), #cut_off))
  end
  local text = "Pulling the module in %s leaves no route between %s and %s."
  return text:format(port.label, loss.from.label, loss.to.label)
end

---@param case Case
---@param port Port
---@param candidates Port[]
---@param is_listed table<Port, boolean> by link; changed in place
---@return Port[]
local function others_in_module(case, port, candidates, is_listed)
  local others = {}
  for _, other in ipairs(candidates) do
    if not is_listed[other.link] and twins.share_module(case, port, other) then
      is_listed[other.link] = true
      table.insert(others, other)
    end
  end
  return others
end

---Notes in a finding which other links its modules carry, and whom it cuts off to pull one.
---@param case Case
---@param finding Finding changed in place
---@param ends Port[]
---@param candidates table<Port, Port[]>
function twins.annotate(case, finding, ends, candidates)
  local carried, warnings, links, hosts, is_listed, is_cut_off = {}, {}, {}, {}, {}, {}
  for i, port in ipairs(ends) do
    local others, names = others_in_module(case, port, candidates[port] or {}, is_listed), {}
    for j, other in ipairs(others) do
      names[j] = other.peer and ("%s <-> %s"):format(other.label, other.peer.label) or other.label
      table.insert(links, names[j])
      hosts[#hosts + 1] = cabling.host_of(other.node) or other.peer and cabling.host_of(other.peer.node)
    end
    if #others > 0 then
      local template = #carried == 0 and "The module in %s also carries %s" or "that in %s carries %s"
      table.insert(carried, template:format(port.label, table.concat(names, " and ")))
    end

    -- A module with no other link loses no more than the far one does.
    local is_worth_asking = #others > 0 or i == #ends
    local losses = is_worth_asking and losses_without(case, { port, unpack(others) }) or {}
    local cut_off, is_news = hosts_cut_off(losses), #losses > 0 and #warnings == 0
    for _, host in ipairs(cut_off) do
      is_news = is_news or not is_cut_off[host]
      is_cut_off[host] = true
      table.insert(hosts, host)
    end
    warnings[#warnings + 1] = is_news and loss_text(port, losses[1], cut_off) or nil
  end

  finding.facts.pulling = warnings[1] and table.concat(warnings, " ")
  finding.facts.twins = carried[1] and table.concat(carried, ", and ") .. ": pulling it interrupts that too."
  finding.also_carries = links[1] and table.concat(links, "; ")
  finding.also_hosts = hosts[1] and hosts
end

return twins
