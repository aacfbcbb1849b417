-- What the subnet manager sets: the two ends of a cable must agree, and like ports should.
local cabling = require "ibtally.common.cabling"
local managers = require "ibtally.measure.managers"
local subjects = require "ibtally.common.subjects"
local units = require "ibtally.common.units"

local NAMED = 4

-- What both ends of a cable must have alike.
local OF_CABLES = {
  { field = "mtu", kind = "mtu-mismatch", what = "MTU", evidence = "The MTU is %d bytes at %s, and %d at %s." },
  {
    field = "data_lanes",
    kind = "vl-mismatch",
    what = "virtual lanes",
    evidence = "The virtual lanes in use are %d at %s, and %d at %s.",
  },
}

---Tells whether a manager has finished with a cable. Until then its ends may differ.
---@param port Port
---@return boolean
local function is_set_up(port)
  return port.peer ~= nil and port.state == "Active" and port.peer.state == "Active"
end

---@param link Port
---@return boolean
local function has_unlike_ends(link)
  for _, setting in ipairs(is_set_up(link) and OF_CABLES or {}) do
    if link[setting.field] ~= link.peer[setting.field] then
      return true
    end
  end
  return false
end

---@param case Case
---@param link Port
local function judge_cable(case, link)
  local peer = link.peer --[[@as Port]]
  for _, setting in ipairs(OF_CABLES) do
    local near, far = link[setting.field], peer[setting.field]
    if near and far and near ~= far then
      case:add(setting.kind, {
        port = link,
        message = "its ends differ in " .. setting.what,
        evidence = setting.evidence:format(near, link.label, far, peer.label),
        facts = { near = near, far = far },
      })
    end
  end
end

---@class Holders
---@field value string|integer
---@field ports Port[]

---Groups ports by a setting, the commonest value first.
---@param ports Port[]
---@param field string
---@return Holders[]
local function by_value(ports, field)
  local groups, group_of = {}, {}
  for _, port in ipairs(ports) do
    local value = port[field]
    if value and not group_of[value] then
      group_of[value] = { value = value, ports = {} }
      table.insert(groups, group_of[value])
    end
    if value then
      table.insert(group_of[value].ports, port)
    end
  end
  table.sort(groups, function(a, b)
    if #a.ports ~= #b.ports then
      return #a.ports > #b.ports
    end
    return a.value < b.value
  end)
  return groups
end

---@param group Holders
---@return string
local function holders_text(group)
  local labels = {}
  for i, port in ipairs(group.ports) do
    labels[i] = port.number == 0 and port.node.label or port.label
  end
  return ("%s at %s"):format(group.value, units.some(labels, NAMED))
end

---Adds one finding for all the ports that differ. It names every value, since the commonest need not be the right one.
---@param case Case
---@param ports Port[]
---@param setting { field: string, kind: string, what: string, part: string? }
local function judge_alike(case, ports, setting)
  if #by_value(cabling.sorts(ports), setting.field) < 2 then
    return
  end
  local groups = by_value(ports, setting.field)
  local texts, values = {}, {}
  for i, group in ipairs(groups) do
    texts[i] = holders_text(group)
    values[i] = group.value
  end
  case:add(setting.kind, {
    subject = subjects.subnet(),
    part = setting.part,
    message = ("the %s is not the same everywhere"):format(setting.what),
    evidence = ("The %s is %s."):format(setting.what, table.concat(texts, "; ", 1, math.min(#texts, NAMED))),
    facts = { values = values },
  })
end

-- A manager gives a switch's port its lifetime by what is at the other end.
local PEERS = {
  { name = "switch", plural = "switches" },
  { name = "ca", plural = "adapters" },
  { name = "router", plural = "routers" },
}

local AGGREGATION_NODE = 53001 -- SHARP's device ID

---@param node Node
---@return boolean
local function is_inside_a_switch(node)
  return node.device_id == AGGREGATION_NODE
end

---@param case Case
local function judge_head_lifetimes(case)
  local sorts = cabling.sorts_of(case.after)
  for _, peer in ipairs(PEERS) do
    local function leads_there(port)
      local far = port.node.type == "switch" and is_set_up(port) and port.peer.node
      return far and far.type == peer.name and not is_inside_a_switch(far)
    end
    local may_differ = #by_value(fabric.where(sorts, leads_there), "head_lifetime") > 1
    judge_alike(case, may_differ and cabling.where(case.after, leads_there) or {}, {
      field = "head_lifetime",
      kind = "odd-lifetime",
      what = "head-of-queue lifetime towards " .. peer.plural,
      part = peer.name,
    })
  end
end

---@param case Case
local function run(case)
  if case.is_step then
    return
  end
  for _, link in ipairs(cabling.links_where(case.after, has_unlike_ends)) do
    judge_cable(case, link)
  end

  local agents = managers.agents(case.after)
  judge_alike(case, agents, { field = "subnet_prefix", kind = "odd-prefix", what = "subnet prefix" })
  judge_alike(case, agents, { field = "switch_lifetime", kind = "odd-lifetime", what = "switches' packet lifetime" })
  judge_head_lifetimes(case)
end

---@param case Case
---@param finding Finding
---@return boolean
local function judged(case, finding)
  if finding.subject.sort == "subnet" then
    return true
  end
  local port = subjects.find(finding.subject, case.after.fabric)
  return port ~= nil and is_set_up(port)
end

local SEE_THE_LOG = "See in the subnet manager's log whether it failed to set them, or a second manager has run."

---@type Check
return {
  uses = { "settings" }, -- reading it keeps the topology's settings up to date
  kinds = {
    ["mtu-mismatch"] = { severity = "major", rank = 96, advice = SEE_THE_LOG, present = true },
    ["vl-mismatch"] = { severity = "major", rank = 97, advice = SEE_THE_LOG, present = true },
    ["odd-prefix"] = { severity = "major", rank = 98, advice = SEE_THE_LOG, harmless = true, present = true },
    ["odd-lifetime"] = { severity = "minor", rank = 160, advice = SEE_THE_LOG, harmless = true, present = true },
  },
  run = run,
  judged = judged,
}
