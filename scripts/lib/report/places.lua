-- Where a finding is, for the table and the pictures. What has gone is described in full, since no reading has it.
local subjects = require "ibtally.common.subjects"

local places = {}

---A node, or one of its ports.
---@class ReportEnd
---@field guid? string its node's; nil for what only a plan names
---@field name? string its node's, for the page to use if it does not have that node
---@field port? integer nil for a whole node, or if nobody remembers
---@field lid? integer tells apart the nodes that share a GUID
---@field cage? string
---@field is_switch? boolean
---@field is_gone? boolean its node is not on the fabric
---@field tier? integer

---@class Places
---@field nodes ReportEnd[] those that it is about as a whole
---@field cables ReportEnd[][] each has one end, or two

---@param port Port
---@return ReportEnd
local function end_of(port)
  local node = port.node
  return {
    guid = node.guid,
    name = node.label,
    port = port.number,
    lid = port.lid,
    cage = port.cage_label,
    is_switch = node.type == "switch",
    tier = node.tier,
  }
end

---@param node Node
---@return ReportEnd
local function whole(node)
  local first = node:ports()[1]
  local is_switch = node.type == "switch"
  return { guid = node.guid, name = node.label, lid = first and first.lid, is_switch = is_switch, tier = node.tier }
end

---@param shown Shown
---@param address string a GUID, with or without a port
---@return Port|nil
local function find_earlier(shown, address)
  for _, earlier in ipairs(shown.earlier) do
    local port = earlier:find(address)
    if port and (port.peer or port.number == 0) then
      return port
    end
  end
  return nil
end

---Gives the other end of a cable that a plan wants, in the plan's words.
---@param finding Finding
---@return ReportEnd|nil
local function planned_end(finding)
  local fields, port = finding.fields or {}, finding.port
  if not fields.planned_end or not fields.expected then
    return nil
  elseif not port then
    return { name = fields.expected }
  end

  local own = (port.node.host or port.node.label):lower() .. " "
  local is_first = fields.planned_end:lower():sub(1, #own) == own
  local is_second = fields.expected:lower():sub(1, #own) == own
  return is_first ~= is_second and { name = is_first and fields.expected or fields.planned_end } or nil
end

---@param finding Finding
---@return ReportEnd[]
local function own_cable(finding)
  local subject, port = finding.subject, finding.port
  if port and port.peer then
    return { end_of(port), end_of(port.peer) }
  end

  local near = { guid = subject.node_guid, name = subject.node, port = subject.port, lid = subject.lid }
  near.cage = subject.cage_label
  near.is_switch = subject.joins_switches or subject.port_guid == subject.node_guid
  if not subject.peer_node_guid then
    return { near, planned_end(finding) }
  end
  local far = { guid = subject.peer_node_guid, name = subject.peer_node, port = subject.peer_port }
  far.cage = subject.peer_cage_label
  far.is_switch = subject.joins_switches or subject.peer_port_guid == subject.peer_node_guid
  return { near, far }
end

---Adds the cables that led to something that has gone, and those of the nodes that went with it.
---@param found Places changed in place
---@param finding Finding
---@param shown Shown
---@param head ReportEnd
local function add_lost_cables(found, finding, shown, head)
  local lost, switches = finding.facts.nodes or {}, 0
  for _, node in ipairs(lost) do
    switches = switches + (node.host and 0 or 1)
  end
  -- Without an earlier topology, a cable's far end is known only if there is no other that it could be.
  local only_end = switches <= 1 and head or nil

  for _, key in ipairs(finding.facts.ports or {}) do
    local earlier, present = find_earlier(shown, key), shown.after.fabric:find(key)
    if present then
      table.insert(found.cables, { end_of(present), earlier and earlier.peer and end_of(earlier.peer) or only_end })
    end
  end
  for _, node in ipairs(lost) do
    local earlier = find_earlier(shown, node.node_guid)
    for _, port in ipairs(earlier and earlier.node:ports() or {}) do
      found.cables[#found.cables + 1] = port.peer and { end_of(port), end_of(port.peer) }
    end
    if not earlier and node.node_guid ~= head.guid then
      local other = { guid = node.node_guid, name = node.label, is_switch = not node.host }
      table.insert(found.cables, { other, only_end })
    end
  end
end

---@param found Places changed in place
---@param finding Finding
---@param shown Shown
local function add_node(found, finding, shown)
  local subject = finding.subject
  local present = subjects.find(subject, shown.after.fabric)
  local node = finding.node or present and present.node
  local head = node and whole(node) or { guid = subject.node_guid, name = subject.place }
  if not node then
    head.is_switch = finding.facts.nodes ~= nil -- a host that has gone has no such list, or is about its cable
  end
  table.insert(found.nodes, head)
  if not present then
    add_lost_cables(found, finding, shown, head)
  end
end

---@param found Places changed in place
---@param finding Finding
---@param shown Shown
local function add_host(found, finding, shown)
  local host, present = finding.subject.host, shown.after.fabric
  if #present:missing_hosts { host } > 0 then
    return add_lost_cables(found, finding, shown, { guid = finding.adapter_guid, name = host })
  end
  for _, port in ipairs(present:ports { hosts = { host }, type = "ca", linked = true }) do
    table.insert(found.cables, { end_of(port), end_of(assert(port.peer)) })
  end
end

---Adds the other ports of a finding that stands for several which are down or lead to nothing.
---@param found Places changed in place
---@param finding Finding
---@param present Fabric
local function add_further_ports(found, finding, present)
  for _, down in ipairs(finding.facts.down or {}) do
    table.insert(found.cables, { { guid = down.node_guid, port = down.port } })
  end
  for _, label in ipairs(finding.facts.dark_links or {}) do
    local port = present:find(label)
    found.cables[#found.cables + 1] = port and { end_of(port) }
  end
end

---@param ends ReportEnd[] changed in place
---@param present Fabric
local function note_gone(ends, present)
  for _, one in ipairs(ends) do
    one.is_gone = one.is_gone or one.guid and not present:find(one.guid) or nil
  end
end

---@param finding Finding
---@param shown Shown
---@return Places
function places.of(finding, shown)
  local found, subject, present = { nodes = {}, cables = {} }, finding.subject, shown.after.fabric
  if subject.sort == "cable" then
    table.insert(found.cables, own_cable(finding))
    add_further_ports(found, finding, present)
  elseif subject.sort == "node" then
    add_node(found, finding, shown)
  elseif subject.sort == "host" then
    add_host(found, finding, shown)
  elseif subject.sort == "planned" then
    local far = planned_end(finding)
    local named = { name = subject.name, is_switch = not far, is_gone = true }
    table.insert(far and found.cables or found.nodes, far and { named, far } or named)
  end

  note_gone(found.nodes, present)
  for _, cable in ipairs(found.cables) do
    note_gone(cable, present)
  end
  return found
end

return places
