-- The link line of iblinkinfo and ibqueryerrors -r.
local linkinfo = {}

local LANE_RATE = {
  SDR = "2.5 Gbps", DDR = "5.0 Gbps", QDR = "10.0 Gbps", FDR10 = "10.0 Gbps (FDR10)", FDR = "14.0625 Gbps",
  EDR = "25.78125 Gbps", HDR = "53.125 Gbps", NDR = "106.25 Gbps", XDR = "212.5 Gbps",
}

---@param port Port
---@return string
local function hints(port)
  local width, speed = port:best { enabled = false }
  local width_hint = width and width ~= port.width and "Could be " .. width or ""
  if not speed or speed == port.speed then
    return width_hint .. " "
  elseif speed ~= "FDR10" then
    return width_hint .. " Could be " .. LANE_RATE[speed]
  end
  local found = port.speed == "QDR" and " (Found link at QDR but expected speed is FDR10)" or ""
  return width_hint .. " Could be FDR10" .. found
end

---Describes a port's link and what is at its other end.
---@param port Port
---@return string
function linkinfo.line(port)
  local states = ("%6s/%8s"):format(port.state or "?", port.physical_state or "?")
  local link = (" "):rep(14) .. states
  if port.width then
    link = ("%3s %18s %s"):format(port.width, LANE_RATE[port.speed] or port.speed, states)
  end
  local peer, remote = port.peer, '           [  ] "" ( )'
  if peer then
    remote = ('%s %6d %4d[  ] "%s" (%s)'):format(peer.guid, peer.lid, peer.number, peer.node.name, hints(port))
  end
  return ("%6d%4d[  ] ==(%s)==>  %s"):format(port.lid, port.number, link, remote)
end

return linkinfo
