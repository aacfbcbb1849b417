-- The link line of iblinkinfo and ibqueryerrors -r.
local linkinfo = {}

local LANE_RATE = {
  SDR = "2.5 Gbps",
  DDR = "5.0 Gbps",
  QDR = "10.0 Gbps",
  FDR10 = "10.0 Gbps (FDR10)",
  FDR = "14.0625 Gbps",
  EDR = "25.78125 Gbps",
  HDR = "53.125 Gbps",
  NDR = "106.25 Gbps",
  XDR = "212.5 Gbps",
}

---@param port Port
---@param best string|nil
---@return string
local function width_hint(port, best)
  if not best or best == port.width then
    return ""
  end
  return "Could be " .. best
end

---@param port Port
---@param best string|nil
---@return string
local function speed_hint(port, best)
  -- FDR10 reads as QDR at an end whose chip is not asked about it.
  if not best or best == port.speed or best == "QDR" and port.speed == "FDR10" then
    return ""
  elseif best ~= "FDR10" then
    return "Could be " .. LANE_RATE[best]
  elseif port.speed == "QDR" then
    return "Could be FDR10 (Found link at QDR but expected speed is FDR10)"
  end
  return "Could be FDR10"
end

---@param port Port
---@return string
local function link_text(port)
  local states = ("%6s/%8s"):format(port.state or "?", port.physical_state or "?")
  if not port.width then
    return (" "):rep(14) .. states
  end
  local rate = LANE_RATE[port.speed] or port.speed
  return ("%3s %18s %s"):format(port.width, rate, states)
end

---@param port Port
---@return string
local function peer_text(port)
  local peer = port.peer
  if not peer then
    return '           [  ] "" ( )'
  end
  -- The hints go by what both ends support, whether or not it is enabled.
  local best_width, best_speed = port:best { enabled = false }
  return ('%s %6d %4d[  ] "%s" (%s %s)'):format(
    peer.guid, peer.lid, peer.number, peer.node.name, width_hint(port, best_width), speed_hint(port, best_speed))
end

---Describes a port's link and what is at its other end.
---@param port Port
---@return string
function linkinfo.line(port)
  return ("%6d%4d[  ] ==(%s)==>  %s"):format(port.lid, port.number, link_text(port), peer_text(port))
end

return linkinfo
