-- perfquery's flags for the PMA attributes, and how it prints them.
local attributes = {}

---The part of `pma.capabilities` that shapes the text.
---@class PerfqueryCapabilities
---@field mask integer
---@field mask2 integer
---@field extended_errors boolean

---@class PerfqueryTarget
---@field at Port|integer a port, or a LID that was not looked up
---@field lid integer the LID to show
---@field capabilities PerfqueryCapabilities

-- If several flags are given, the first of these wins.
local FLAGS = {
  { key = "xmtsl", attribute = "PortXmitDataSL" },
  { key = "rcvsl", attribute = "PortRcvDataSL" },
  { key = "xmtdisc", attribute = "PortXmitDiscardDetails" },
  { key = "rcverr", attribute = "PortRcvErrorDetails" },
  { key = "extended_speeds", attribute = "PortExtendedSpeedsCounters" },
  { key = "oprcvcounters", attribute = "PortOpRcvCounters" },
  { key = "flowctlcounters", attribute = "PortFlowCtlCounters" },
  { key = "vloppackets", attribute = "PortVLOpPackets" },
  { key = "vlopdata", attribute = "PortVLOpData" },
  { key = "vlxmitflowctlerrors", attribute = "PortVLXmitFlowCtlUpdateErrors" },
  { key = "vlxmitcounters", attribute = "PortVLXmitWaitCounters" },
  { key = "swportvlcong", attribute = "SwPortVLCongestion" },
  { key = "rcvcc", attribute = "PortRcvConCtrl" },
  { key = "slrcvfecn", attribute = "PortSLRcvFECN" },
  { key = "slrcvbecn", attribute = "PortSLRcvBECN" },
  { key = "xmitcc", attribute = "PortXmitConCtrl" },
  { key = "vlxmittimecc", attribute = "PortVLXmitTimeCong" },
  { key = "smplctl", attribute = "PortSamplesControl" },
  { key = "extended", attribute = "PortCountersExtended" },
}

-- Dots fill the line from a field's name up to this width.
local NAME_WIDTH = 32

---Names the attribute that the flags ask for.
---@param args table<string, any> perfquery's arguments
---@return string
function attributes.chosen(args)
  for _, flag in ipairs(FLAGS) do
    if args[flag.key] then
      return flag.attribute
    end
  end
  return "PortCounters"
end

---@param attribute string
---@param place string
---@param capabilities PerfqueryCapabilities
---@return string
local function heading(attribute, place, capabilities)
  if attribute == "PortCounters" then
    return ("# Port counters: %s (CapMask: 0x%02X)"):format(place, capabilities.mask)
  elseif attribute == "PortCountersExtended" then
    return ("# Port extended counters: %s (CapMask: 0x%02X CapMask2: 0x%07X)"):format(
      place, capabilities.mask, capabilities.mask2)
  elseif attribute == "PortSamplesControl" then
    return "# PortSamplesControl: " .. place
  end
  local title = attribute:gsub("RSFEC$", " with RS-FEC Active")
  return ("# %s counters: %s"):format(title, place)
end

---Says whether perfquery prints a 0 for a counter that the device lacks. The record leaves it out in any case.
---@param attribute string
---@param name string
---@param capabilities PerfqueryCapabilities
---@return boolean
local function zero_if_absent(attribute, name, capabilities)
  if attribute == "PortCounters" then
    return true
  end
  local optional = name == "PortXmitWait" or name == "QP1Dropped"
  return optional and capabilities.extended_errors
end

---@param name string
---@param value string|integer
---@return string
local function field_line(name, value)
  local dots = ("."):rep(NAME_WIDTH - #name)
  return name .. ":" .. dots .. value
end

---Reports a sample as perfquery prints it.
---@param sample Sample from `pma.query`, so it names its attribute
---@param target PerfqueryTarget
---@param number integer the port number to show
function attributes.show(sample, target, number)
  local attribute = sample.attribute --[[@as string]]
  local place = ("Lid %d port %d"):format(target.lid, number)
  local lines = { heading(attribute, place, target.capabilities) }
  for _, name in ipairs(pma.attributes(attribute)) do
    if name == "PortSelect" then
      table.insert(lines, field_line(name, number))
    else
      local value = sample:format("{value}", { counters = { name } })
      if value ~= "" then
        table.insert(lines, field_line(name, value))
      elseif zero_if_absent(attribute, name, target.capabilities) then
        table.insert(lines, field_line(name, 0))
      end
    end
  end

  local node
  if type(target.at) ~= "number" then
    node = target.at.node
  end
  out.record("attribute", {
    node = node,
    lid = target.lid,
    port = number,
    attribute = attribute,
    counters = sample,
    text = table.concat(lines, "\n"),
  })
end

return attributes
