-- The subnet managers of a reading: who is master, and who stands by.
local reading = require "ibtally.read.reading"

local managers = {}

---@class Manager
---@field guid string its port's
---@field label string its name for a person
---@field state ManagerState
---@field lid integer
---@field priority? integer
---@field node? Node if the topology has it

---@alias ManagerState "master"|"standby"|"discovering"|"inactive"|"silent"|"unknown"

---@class Managers
---@field all Manager[]
---@field followed_lid? integer the one that last set up the local port
---@field sa_answers boolean although none says that it is master

local FIELDS = { "manager_state", "manager_lid", "manager_priority", "followed_lid", "sa_answers" }

---@param found Fabric
---@param guid string
---@param values Values
---@return Manager
local function manager_of(found, guid, values)
  local port = found:find(guid)
  return {
    guid = guid,
    label = port and port.node.label or guid,
    state = values.manager_state,
    lid = values.manager_lid,
    priority = values.manager_priority,
    node = port and port.node,
  }
end

---Gives nil if nobody has looked for the managers, or the search has failed.
---@param from { fabric: Fabric, sweep: Sweep? }
---@return Managers|nil
function managers.of(from)
  if not from.sweep or from.sweep:having("managers") == 0 then
    return nil
  end

  local seen = { all = {}, sa_answers = false }
  for _, sample, _, guid in from.sweep:rows("managers") do
    local values = reading.values(sample, FIELDS)
    if guid then
      table.insert(seen.all, manager_of(from.fabric, guid, values))
    else
      seen.followed_lid = values.followed_lid
      seen.sa_answers = values.sa_answers == 1
    end
  end
  table.sort(seen.all, function(a, b)
    return a.guid < b.guid
  end)
  return seen
end

---@param seen Managers
---@param state ManagerState
---@return Manager[]
function managers.in_state(seen, state)
  local chosen = {}
  for _, manager in ipairs(seen.all) do
    if manager.state == state then
      table.insert(chosen, manager)
    end
  end
  return chosen
end

---@param port Port
---@return boolean
local function is_active(port)
  return port.state == "Active" and port.number > 0
end

---@param port Port
---@return boolean
local function is_active_adapter(port)
  return is_active(port) and port.node.type ~= "switch"
end

-- The readings of one topology share their list of ports.
local listed = {}

---Lists the ports of a reading that hold a manager's LID and the subnet prefix: active adapters', and switches' port 0.
---A scope covers only some ports of a switch, and may have the rest from a saved topology, so it leaves switches out.
---@param from Reading
---@return Port[]
function managers.agents(from)
  if listed.ports == from.ports then
    return listed.agents
  end
  local agents = fabric.where(from.ports, is_active_adapter)
  for _, node in ipairs(not from.scope and from.fabric:nodes { type = "switch" } or {}) do
    if #fabric.where(node:ports(), is_active) > 0 then
      table.insert(agents, node:port(0))
    end
  end
  listed = { ports = from.ports, agents = agents }
  return agents
end

---Names some managers, as in "admin1 mlx5_0 (LID 1, priority 12)".
---@param list Manager[]
---@return string
function managers.names(list)
  local names = {}
  for i, manager in ipairs(list) do
    local priority = manager.priority and ", priority " .. manager.priority or ""
    names[i] = ("%s (LID %d%s)"):format(manager.label, manager.lid, priority)
  end
  return table.concat(names, " and ")
end

-- The states in the order in which they are told. Two of them are worth telling even if nobody is in them.
local WORDS = {
  { state = "master", some = "master: %s", none = "no master" },
  { state = "standby", some = "standing by: %s", none = "nobody stands by" },
  { state = "discovering", some = "starting: %s" },
  { state = "inactive", some = "inactive: %s" },
  { state = "silent", some = "not answering: %s" },
  { state = "unknown", some = "state not known: %s" },
}

---Says who is master and who stands by.
---@param seen Managers
---@return string
function managers.text(seen)
  local parts = {}
  for _, words in ipairs(WORDS) do
    local list = managers.in_state(seen, words.state)
    parts[#parts + 1] = #list > 0 and words.some:format(managers.names(list)) or words.none
  end
  return table.concat(parts, "; ")
end

return managers
