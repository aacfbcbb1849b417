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

---@param case Case
local function compare_links(case)
  local later, has_host = {}, {}
  for _, link in ipairs(assert(case.after.sweep).links) do
    later[subjects.host_link(link).key] = link
    has_host[link.host] = true
  end
  for _, was in ipairs(assert(case.before.sweep).links) do
    local is = later[subjects.host_link(was).key]
    if is then
      compare_link(case, was, is)
    elseif has_host[was.host] then
      case:add("port-missing", { link = was, message = "the port is gone" })
    end
  end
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
  compare_links(case)
  if not case.delta then
    return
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
