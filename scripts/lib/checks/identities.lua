-- Nodes and ports that claim one GUID or one LID.
local cabling = require "ibtally.common.cabling"

---Says where a port's node can be found: by that port's cable, or else by its first.
---@param port Port
---@return string
local function place_of(port)
  local cabled = port.peer and port or cabling.links(port.node:ports())[1]
  return (cabling.ends(cabled or port))
end

---Lists one port for each owner of a port GUID. All ports of a switch count as one, and so do an adapter's planes.
---@param found Fabric
---@return table<string, Port[]> by_port_guid
---@return table<string, Port[]> by_node_guid of the nodes that share one
local function list_owners(found)
  local by_port_guid, by_node_guid = {}, {}
  local function add(index, guid, port)
    index[guid] = index[guid] or {}
    table.insert(index[guid], port)
  end

  for _, node in ipairs(found:nodes { all_shards = true }) do
    local ports = node:ports()
    if node.duplicate and ports[1] then
      add(by_node_guid, node.guid, ports[1])
    elseif node.type == "switch" and ports[1] then
      add(by_port_guid, ports[1].guid, ports[1])
    else
      for _, port in ipairs(ports) do
        if not port.planes or port.planes[1] == port then
          add(by_port_guid, port.guid, port)
        end
      end
    end
  end
  return by_port_guid, by_node_guid
end

---@param case Case
---@param what "node"|"port"
---@param guid string
---@param owners Port[]
local function add_duplicate_guid(case, what, guid, owners)
  local places = {}
  for i, port in ipairs(owners) do
    places[i] = place_of(port)
  end
  case:add("duplicate-guid", { node = owners[1].node, facts = { what = what, guid = guid, places = places } })
end

---@param case Case
---@param port Port
---@param twin Port
local function add_duplicate_lid(case, port, twin)
  local facts = { lid = port.lid, first = port.node.label, second = twin.node.label, second_guid = twin.guid }
  case:add("duplicate-lid", { node = port.node, facts = facts })
end

local NO_GUID = "0x0000000000000000"

-- A watch keeps its topology for many rounds, so it is known when that has no GUID twice.
---@type Fabric|nil
local without_copies

---@param by_port_guid table<string, Port[]>
---@return boolean
local function has_copies(by_port_guid)
  for guid, owners in pairs(by_port_guid) do
    if #owners > 1 and guid ~= NO_GUID then
      return true
    end
  end
  return false
end

---@param port Port
---@return boolean
local function has_twin(port)
  return port.node.duplicate or port.shares_lid_with ~= nil
end

---@param case Case
local function run(case)
  local found, ports = case.after.fabric, cabling.where(case.after, has_twin)
  if #ports == 0 and found == without_copies then
    return
  end
  local by_port_guid, by_node_guid = list_owners(found)
  without_copies = not has_copies(by_port_guid) and found or nil

  local seen = {}
  for _, port in ipairs(without_copies and ports or case.after.ports) do
    local node = port.node
    local guid = port.guid
    local twin = port.shares_lid_with
    local same_guid = by_port_guid[guid]
    if node.duplicate and not seen[node.guid] then
      seen[node.guid] = true
      add_duplicate_guid(case, "node", node.guid, by_node_guid[node.guid])
    elseif same_guid and #same_guid > 1 and guid ~= NO_GUID and not seen[guid] then
      seen[guid] = true
      add_duplicate_guid(case, "port", guid, same_guid)
    elseif twin and twin.guid ~= guid and twin.node.guid ~= node.guid and not seen[port.lid] then
      seen[port.lid] = true
      seen[twin.lid] = true
      add_duplicate_lid(case, port, twin)
    end
    if twin or node.duplicate then
      case:explain(port)
    end
  end
end

---@param facts table
---@return string message
---@return string evidence
local function describe_guid(facts)
  local owners = ("%d %ss"):format(#facts.places, facts.what)
  local evidence = ("%s have the GUID %s: %s."):format(owners, facts.guid, table.concat(facts.places, ", and "))
  return owners .. " have one GUID", evidence
end

---@param facts table
---@return string message
---@return string evidence
local function describe_lid(facts)
  local evidence = ("%s and %s (%s) both have LID %d."):format(facts.first, facts.second, facts.second_guid, facts.lid)
  return ("two ports have LID %d"):format(facts.lid), evidence
end

---@type Check
return {
  kinds = {
    ["duplicate-guid"] = {
      severity = "critical",
      rank = 20,
      advice = "Unplug one, and give it a GUID of its own.",
      describe = describe_guid,
    },
    ["duplicate-lid"] = {
      severity = "critical",
      rank = 30,
      advice = "Look for a second subnet manager, and restart yours.",
      describe = describe_lid,
    },
  },
  run = run,
}
