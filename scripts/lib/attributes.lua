-- perfquery's flags for the PMA attributes, and how it prints them.
local attributes = {}

-- If several flags are given, the first of these wins.
local FLAGS = {
  { "xmtsl", "PortXmitDataSL" }, { "rcvsl", "PortRcvDataSL" }, { "xmtdisc", "PortXmitDiscardDetails" },
  { "rcverr", "PortRcvErrorDetails" }, { "extended_speeds", "PortExtendedSpeedsCounters" },
  { "oprcvcounters", "PortOpRcvCounters" }, { "flowctlcounters", "PortFlowCtlCounters" },
  { "vloppackets", "PortVLOpPackets" }, { "vlopdata", "PortVLOpData" },
  { "vlxmitflowctlerrors", "PortVLXmitFlowCtlUpdateErrors" }, { "vlxmitcounters", "PortVLXmitWaitCounters" },
  { "swportvlcong", "SwPortVLCongestion" }, { "rcvcc", "PortRcvConCtrl" }, { "slrcvfecn", "PortSLRcvFECN" },
  { "slrcvbecn", "PortSLRcvBECN" }, { "xmitcc", "PortXmitConCtrl" }, { "vlxmittimecc", "PortVLXmitTimeCong" },
  { "smplctl", "PortSamplesControl" }, { "extended", "PortCountersExtended" },
}

---Names the attribute that the flags ask for.
---@param args table
---@return string
function attributes.chosen(args)
  for _, flag in ipairs(FLAGS) do
    if args[flag[1]] then return flag[2] end
  end
  return "PortCounters"
end

---@param attribute string
---@param place string
---@param capabilities table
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
  return ("# %s counters: %s"):format((attribute:gsub("RSFEC$", " with RS-FEC Active")), place)
end

---Reports a sample as perfquery prints it.
---@param sample Sample
---@param target table its `at`, `lid` and `capabilities`
---@param number integer the port number to show
function attributes.show(sample, target, number)
  local attribute = sample.attribute
  local lines = { heading(attribute, ("Lid %d port %d"):format(target.lid, number), target.capabilities) }
  for _, name in ipairs(pma.attributes(attribute)) do
    local value = name == "PortSelect" and number or sample:format("{value}", { counters = { name } })
    -- The text has a row of 0 where the device lacks a counter; the record leaves it out.
    local padded = attribute == "PortCounters"
      or target.capabilities.extended_errors and (name == "PortXmitWait" or name == "QP1Dropped")
    if value ~= "" or padded then
      lines[#lines + 1] = name .. ":" .. ("."):rep(32 - #name) .. (value == "" and 0 or value)
    end
  end
  local node = type(target.at) ~= "number" and target.at.node or nil
  out.record("attribute", { node = node, lid = target.lid, port = number, attribute = attribute, counters = sample,
    text = table.concat(lines, "\n") })
end

return attributes
