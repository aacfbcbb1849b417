-- Everything that differs between two readings of some hosts, for `diff`.
local doubts = require "ibtally.common.doubts"
local hosts = require "ibtally.read.hosts"
local reading = require "ibtally.read.reading"
local subjects = require "ibtally.common.subjects"

---@param sweep Sweep
---@param link HostLink
---@return { state: string?, rate: string?, firmware: string? }
local function state_of(sweep, link)
  local firmware = reading.values(sweep:get(link, "adapter"), { "firmware" }).firmware
  return { state = link.state, rate = link.rate, firmware = firmware }
end

---@param case Case
---@param link HostLink
---@param kind string
---@param message string
---@param counter? string
local function doubt(case, link, kind, message, counter)
  case:doubt { kind = kind, link = link, counter = counter, message = message }
end

---@param case Case
---@param was HostLink
---@param is HostLink
local function compare_link(case, was, is)
  local old, new = state_of(assert(case.before.sweep), was), state_of(assert(case.after.sweep), is)
  for _, field in ipairs { "state", "rate", "firmware" } do
    if old[field] and new[field] and old[field] ~= new[field] then
      local message = ("its %s was %s, and is now %s"):format(field, old[field], new[field])
      case:add("changed-" .. field, { link = is, message = message, fields = { old = old[field], new = new[field] } })
    end
  end
end

---Names the hosts that only one of the readings has.
---@param case Case
---@return table<string, boolean> in_both
local function pair_hosts(case)
  local readings_with = {}
  for _, one in ipairs { case.before, case.after } do
    local has = {}
    for _, link in ipairs(assert(one.sweep).links) do
      readings_with[link.host] = (readings_with[link.host] or 0) + (has[link.host] and 0 or 1)
      has[link.host] = true
    end
  end

  local in_both, lacking = {}, {}
  for host, count in pairs(readings_with) do
    if count == 2 then
      in_both[host] = true
    else
      table.insert(lacking, host)
    end
  end
  if #lacking > 0 then
    case:doubt { kind = "unpaired", message = "only one of the two has " .. fabric.fold(lacking) }
  end
  return in_both
end

---@param case Case
---@return table<string, boolean> is_compared by the key of a link's subject
local function compare_links(case)
  local in_both = pair_hosts(case)
  local later, is_compared = {}, {}
  for _, link in ipairs(assert(case.after.sweep).links) do
    later[subjects.host_link(link).key] = link
  end
  for _, was in ipairs(assert(case.before.sweep).links) do
    local key = subjects.host_link(was).key
    if later[key] then
      compare_link(case, was, later[key])
      is_compared[key] = true
    elseif in_both[was.host] then
      case:add("port-missing", { link = was, message = "the port is gone" })
    end
  end
  return is_compared
end

---@param case Case
---@param link HostLink
---@param delta Sample
---@param netdev? string
local function add_rises(case, link, delta, netdev)
  for _, counter in ipairs(delta:names()) do
    local rise, state = delta:at_least(counter), delta:state(counter)
    if hosts.is_trouble(counter) and rise > 0 then
      case:add("counter-rose", {
        link = link,
        part = netdev and netdev .. " " .. counter or counter,
        counter = counter,
        value = rise,
        weight = rise,
        message = ("%s +%.0f"):format(counter, rise),
        advice = assert(pma.describe(counter)).advice,
      })
    end
    if hosts.is_trouble(counter) and state ~= "ok" then
      doubt(case, link, state, (doubts.cause(counter, state) or counter) .. ", so its rise is not known", counter)
    end
  end
end

---@param case Case
local function run(case)
  local is_compared = compare_links(case)
  for link, err, set, netdev in case.delta:row_failures() do
    local is_counted = set ~= "adapter" and is_compared[subjects.host_link(link).key]
    if is_counted and err.kind == "reset" then
      doubt(case, link, "reset", "the host has restarted, so what rose before that is not known")
    elseif is_counted and err.kind == "clock" and case.after.time ~= case.before.time then
      doubt(case, link, "clock", "NEW is not later than OLD, so what rose is not known")
    elseif is_counted and err.kind ~= "clock" and case.before.sweep:get(link, set, netdev) then
      doubt(case, link, "failed", "the later reading lacks its " .. (netdev or set))
    end
  end
  for link, delta, set, netdev in case.delta:rows() do
    if set ~= "adapter" then
      add_rises(case, link, delta, netdev)
    end
  end
end

---@type Check
return {
  kinds = {
    ["changed-state"] = { severity = "major", rank = 23, advice = "Unless it is Active now, run `hostcheck` there." },
    ["changed-rate"] = { severity = "major", rank = 123, advice = "If it is slower now, reseat its cable." },
  },
  run = run,
}
