-- Links that went down and came back: a flap, or a restart of one end.
local units = require "ibtally.units"

---Tells whether a port's traffic counters started again from zero.
---@param sample Sample|nil
---@return boolean
local function restarted(sample)
  return sample ~= nil and (sample:state("PortXmitPkts") == "reset" or sample:state("PortRcvPkts") == "reset"
    or sample:state("PortXmitData") == "reset")
end

---@param case Case
---@param port Port
---@param downs number
local function add_flap(case, port, downs)
  local far = port.peer and case.delta:get(port.peer)
  local far_downs = far and far:at_least("LinkDownedCounter") or 0
  local most = math.max(downs, far_downs)
  local evidence = ("The link went down %s in %s"):format(units.count(most, "time"), units.duration(case.delta.seconds))
  if far_downs > 0 then
    evidence = evidence .. ", as both ends counted."
  elseif most == 1 then
    evidence = evidence .. ". Only one end counted it, so it may be a restart of the other."
  else
    evidence = evidence .. "."
  end
  if port.state ~= "Active" then evidence = evidence .. " It is now " .. (port.state or "unreadable") .. "." end
  case:add("link-flap", { port = port, message = "the link went down " .. units.count(most, "time"),
    evidence = evidence, weight = most, counter = "LinkDownedCounter", value = most })
end

---@param case Case
return function(case)
  local flaps = {}
  for port, sample in case.delta:each { "LinkDownedCounter" } do
    local downs, peer = sample:at_least("LinkDownedCounter"), port.peer
    if downs > 0 and not restarted(sample) and not case:is_explained(port) then
      -- A restart drops a link once or twice. More than that is a flap, whatever else happened.
      if downs <= 2 and peer and restarted(case.delta:get(peer)) then
        local is_switch = peer.node.type == "switch"
        case:add(is_switch and "switch-reboot" or "host-reboot", {
          port = not is_switch and peer or nil, node = is_switch and peer.node or nil,
          message = peer.node.short_name .. " restarted",
          evidence = ("%s saw the link go down, and the counters of %s started again from zero."):format(
            port.label, peer.node.short_name),
        })
        for _, own in ipairs(peer.node:ports()) do case:explain(own) end
      else
        add_flap(case, port, downs)
      end
      flaps[#flaps + 1] = port
    end
  end
  for _, port in ipairs(flaps) do
    case:explain(port)
    case:explain(port.peer)
  end
end
