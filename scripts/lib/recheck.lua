-- Tells whether a topology still holds, with few questions: a link cannot change without a counter showing it.
local recheck = {}

local RETRAINS = { "LinkDownedCounter", "LinkErrorRecoveryCounter" }

---A watch verifies the whole topology in this many rounds.
recheck.SLICES = 20

---@param list Port[] changed in place
---@param listed table<Port, boolean>
---@param port Port
local function add_cable(list, listed, port)
  for _, one in ipairs { port, port.peer } do
    if not listed[one] then
      listed[one] = true
      table.insert(list, one)
    end
  end
end

---Lists the ports that are silent, not Active, have retrained, or whose counters could not show it.
---@param earlier Reading
---@param delta Sweep
---@return Port[]
local function doubted_ports(earlier, delta)
  local list, listed = {}, {}
  for port in delta:each(RETRAINS) do
    add_cable(list, listed, port)
  end
  for _, port in ipairs(earlier.ports) do
    local sample = delta:get(port)
    local is_settled = port.number == 0 or port.state == "Active" and port.peer
    if not sample or not is_settled or sample:state("PortXmitPkts") == "reset" then
      add_cable(list, listed, port)
    end
  end
  return list
end

---Lists one end of each link that may have changed between a discovery and the sweep after it.
---@param earlier Reading
---@return Port[]
local function ever_retrained(earlier)
  local list, listed = {}, {}
  for port in earlier.sweep:each(RETRAINS) do
    local link = port.link
    list[#list + 1] = not listed[link] and link or nil
    listed[link] = true
  end
  return list
end

---@param earlier Reading
---@param round integer
---@return Port[]
local function slice(earlier, round)
  local list = {}
  for i = round % recheck.SLICES + 1, #earlier.ports, recheck.SLICES do
    local port = earlier.ports[i]
    list[#list + 1] = port.link == port and port or nil
  end
  return list
end

---@param found Fabric
---@return boolean
local function is_incomplete(found)
  for _, problem in ipairs(found:problems()) do
    if problem.kind == "incomplete" then
      return true
    end
  end
  return false
end

---Tells whether a reading's topology still holds for a later sweep of its ports.
---@param earlier Reading
---@param sweep Sweep
---@param round? integer also verify this round's slice
---@return boolean
function recheck.holds(earlier, sweep, round)
  local found = earlier.fabric
  local may_have_healed = (not round or round % recheck.SLICES == 0) and is_incomplete(found)
  if sweep.moved or may_have_healed then
    return false
  end
  local delta = sweep:since(assert(earlier.sweep), { report = false })
  return found:verify(doubted_ports(earlier, delta))
    and (earlier.verified or found:verify(ever_retrained(earlier), { quick = true }))
    and (not round or found:verify(slice(earlier, round)))
end

---Tells whether some ports of a saved topology, after `Fabric:recheck`, have a link that the topology lacks.
---@param ports Port[]
---@return boolean
function recheck.has_new_link(ports)
  for _, port in ipairs(ports) do
    if port.number > 0 and not port.peer and port.physical_state == "LinkUp" then
      return true
    end
  end
  return false
end

return recheck
