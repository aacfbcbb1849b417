-- What a finding is about, as plain data that outlives the reading which showed it.
local cabling = require "ibtally.common.cabling"

local subjects = {}

---What a finding is about. Its other fields are those that name it in a record, such as `node_guid` and `port`.
---Stable.
---@class Subject
---@field sort SubjectSort cable, node, host, host-link, subnet, or planned for what only a cabling plan has
---@field key string the same in every reading
---@field place string its name for a person
---@field guids? string
---@field node_label? string of a cable's `node`
---@field peer_label? string of its `peer_node`
---@field node? string
---@field node_guid? string
---@field port? integer
---@field port_guid? string
---@field lid? integer
---@field peer_node? string
---@field peer_node_guid? string
---@field peer_port? integer
---@field peer_port_guid? string
---@field cage_label? string
---@field peer_cage_label? string
---@field joins_switches? boolean
---@field host? string
---@field device? string
---@field name? string

---@alias SubjectSort "cable"|"node"|"host"|"host-link"|"subnet"|"planned"

---The fields of a subject that go into a record, in their order.
subjects.FIELDS = {
  "host", "device", "name", "node", "node_guid", "port", "port_guid", "lid",
  "peer_node", "peer_node_guid", "peer_port", "peer_port_guid", "cage_label", "peer_cage_label",
}

---@param port Port either end; the subject's `node` and `port` are this one's
---@return Subject
function subjects.cable(port)
  local place, guids = cabling.ends(port)
  local subject = {
    sort = "cable",
    key = cabling.key(port.link),
    place = place,
    guids = guids,
    node = port.node.name,
    node_label = port.node.label,
    node_guid = port.node.guid,
    port = port.number,
    port_guid = port.guid,
    lid = port.lid,
    cage_label = port.cage_label,
  }

  local peer = port.peer
  if peer then
    subject.peer_node = peer.node.name
    subject.peer_label = peer.node.label
    subject.peer_node_guid = peer.node.guid
    subject.peer_port = peer.number
    subject.peer_port_guid = peer.guid
    subject.peer_cage_label = peer.cage_label
    subject.joins_switches = port.node.type == "switch" and peer.node.type == "switch" or nil
  end
  return subject
end

---@param node Node|{ label: string, name: string, guid: string }
---@return Subject
function subjects.node(node)
  local guid = node.guid
  return { sort = "node", key = guid, place = node.label, guids = guid, node = node.name, node_guid = guid }
end

---@param host string
---@return Subject
function subjects.host(host)
  return { sort = "host", key = host, place = host, host = host }
end

---@param link HostLink|{ host: string, device: string, number: integer?, guid: string? } with no number, a whole device
---@return Subject
function subjects.host_link(link)
  local name = link.device
  if link.number then
    name = name .. "/" .. link.number
  end

  local place = link.host .. " " .. name
  return {
    sort = "host-link",
    key = place,
    place = place,
    host = link.host,
    device = link.device,
    port = link.number,
    port_guid = link.guid,
  }
end

---@return Subject
function subjects.subnet()
  return { sort = "subnet", key = "subnet", place = "the subnet" }
end

---@param name string as the plan has it
---@return Subject
function subjects.planned(name)
  return { sort = "planned", key = name, place = name, guids = "not on the fabric", name = name }
end

---Gives an address that names a subject on a command line, also once it has gone.
---@param subject Subject
---@return string
function subjects.address(subject)
  if subject.node_guid then
    return subject.node_guid .. (subject.port and "/" .. subject.port or "")
  end
  return subject.key
end

---Finds a subject in a topology: its own end of a cable, or a port of its node.
---@param subject Subject
---@param found Fabric
---@return Port|nil
function subjects.find(subject, found)
  if not subject.node_guid then
    return nil
  elseif not subject.port then
    return (found:find(subject.node_guid))
  end
  return (found:find(subject.node_guid .. "/" .. subject.port))
end

---Finds the other end that a cable had.
---@param subject Subject
---@param found Fabric
---@return Port|nil
function subjects.find_peer(subject, found)
  if not subject.peer_node_guid then
    return nil
  end
  return (found:find(subject.peer_node_guid .. "/" .. subject.peer_port))
end

return subjects
