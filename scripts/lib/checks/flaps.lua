-- Links that have gone down again and again, by their record.
--
-- A switch's count includes each reboot of the node at the far end, and so proves nothing by itself. An adapter's
-- count starts again with its host, and includes only the restarts of its switch, which its neighbours saw too.
local cabling = require "ibtally.common.cabling"
local record = require "ibtally.measure.record"
local units = require "ibtally.common.units"

local DOWNS = "LinkDownedCounter"
local HOUR = 3600
local MONTH = 30 * 24 * HOUR

---@param totals Sweep
---@param port Port
---@return number
local function downs_at(totals, port)
  local sample = totals:get(port)
  return sample and sample:at_least(DOWNS) or 0
end

---Gives how often the adapters on the same switch have usually gone down.
---@param totals Sweep
---@param adapter Port
---@return number
local function downs_of_neighbours(totals, adapter)
  local counts = {}
  local host = cabling.host_of(adapter.node)
  for _, port in ipairs(adapter.peer.node:ports()) do
    local neighbour = port.peer
    if neighbour and neighbour.node.type ~= "switch" and cabling.host_of(neighbour.node) ~= host then
      counts[#counts + 1] = totals:get(neighbour) and downs_at(totals, neighbour)
    end
  end
  table.sort(counts)
  return counts[math.ceil(#counts / 2)] or 0
end

---Gives the link-downs of a port that no restart of the far end explains.
---@param totals Sweep
---@param port Port
---@param count number all that it has counted
---@return number
local function own_downs(totals, port, count)
  local peer = port.peer --[[@as Port]]
  if port.node.type == "switch" or peer.node.type ~= "switch" then
    return math.min(count, downs_at(totals, peer))
  end

  local own_uptime, far_uptime = record.uptime(totals:get(port)), record.uptime(totals:get(peer))
  if own_uptime and far_uptime and far_uptime >= own_uptime then
    return count
  end
  return count - downs_of_neighbours(totals, port)
end

---@param case Case
---@param port Port
---@param total Total
---@param era Era
local function judge(case, port, total, era)
  local totals = assert(case.after.sweep)
  local uptime = era.seconds
  local seconds = uptime or record.ASSUMED_SECONDS
  local allowed = case.rules.link_downs + case.rules.link_downs_per_month * seconds / MONTH
  local downs = total.count > allowed and own_downs(totals, port, total.count) or 0
  if downs <= allowed then
    return
  end

  local span = record.era_text(era)
  local times = (total.is_stuck and "at least " or "") .. units.count(downs, "time")
  local evidence = ("By the count of %s, the link has gone down %s in %s"):format(port.label, times, span)
  local in_window = case:find(port, "comes_and_goes")
  if in_window then
    if not in_window.in_record and downs > (in_window.value or 0) + 1 then
      in_window.addendum = { evidence = evidence .. "." }
    end
    return
  elseif case.delta and not total.is_stuck then
    evidence = ("%s, and not in the last %s"):format(evidence, units.duration(case.delta.seconds))
  end
  case:add("link-flap", {
    port = port,
    severity = "major",
    in_record = true,
    message = "the link has gone down " .. times,
    evidence = evidence .. ".",
    facts = { times = downs, uptime = uptime },
    counter = DOWNS,
    value = downs,
    weight = downs,
    level = downs / math.max(seconds / HOUR, 1),
  })
end

---A switch also counts each reboot of a host, so its count says nothing about that cable.
---@param port Port
---@return boolean
local function has_own_count(port)
  local peer = port.peer
  return peer ~= nil and (port.node.type ~= "switch" or peer.node.type == "switch")
end

---@param case Case
local function run(case)
  local totals = case.after.sweep
  if not totals or not case.with_record or totals:having("errors") == 0 then
    return
  end
  for port, sample in totals:each({ DOWNS }, { above = case.rules.link_downs }) do
    if has_own_count(port) then
      local era = record.era(sample, case:mark_at(port))
      local total = record.total(port, sample, DOWNS, era.mark)
      if total and not total.is_absurd then
        judge(case, port, total, era)
      end
    end
  end
end

---@type Check
return {
  uses = { "errors", "phy_uptime" },
  settings = {
    -- A record may have this many, for reseating, and this many more for each month of uptime.
    link_downs = 2,
    link_downs_per_month = 1,
  },
  run = run,
}
