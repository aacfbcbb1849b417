script {
  summary = "Read or reset one port's performance counters (perfquery)",
  args = {
    { "address", help = "a LID, a GUID, a directed route or a node's name; the local port by default" },
    { "ports", help = "a port, a list such as 1,4,8 or a range such as 1-10" },
    { "mask", type = "mask", placeholder = "RESET_MASK", help = "what -r and -R clear; everything by default" },
    { "-G", "--Guid", key = "guid", help = "the address is a port GUID" },
    { "-L", "--Lid", help = "the address is a LID" },
    { "-a", "--all_ports", help = "add up the ports" },
    { "-l", "--loop_ports", help = "with -a, show each port" },
    { "-r", "--reset_after_read", help = "reset the counters after showing them" },
    { "-R", "--Reset_only", key = "reset_only", help = "reset the counters without showing them" },
    { "-x", "--extended", help = "PortCountersExtended" },
    { "-X", "--xmtsl", help = "PortXmitDataSL" },
    { "-S", "--rcvsl", help = "PortRcvDataSL" },
    { "-D", "--xmtdisc", help = "PortXmitDiscardDetails" },
    { "-E", "--rcverr", help = "PortRcvErrorDetails" },
    { "-T", "--extended_speeds", help = "PortExtendedSpeedsCounters" },
    { "--oprcvcounters", help = "PortOpRcvCounters" },
    { "--flowctlcounters", help = "PortFlowCtlCounters" },
    { "--vloppackets", help = "PortVLOpPackets" },
    { "--vlopdata", help = "PortVLOpData" },
    { "--vlxmitflowctlerrors", help = "PortVLXmitFlowCtlUpdateErrors" },
    { "--vlxmitcounters", help = "PortVLXmitWaitCounters" },
    { "--swportvlcong", help = "SwPortVLCongestion" },
    { "--rcvcc", help = "PortRcvConCtrl" },
    { "--slrcvfecn", help = "PortSLRcvFECN" },
    { "--slrcvbecn", help = "PortSLRcvBECN" },
    { "--xmitcc", help = "PortXmitConCtrl" },
    { "--vlxmittimecc", help = "PortVLXmitTimeCong" },
    { "-c", "--smplctl", help = "PortSamplesControl" },
    { "-s", "--sm_port", type = "integer", placeholder = "LID", min = 1, max = 49151, help = "where the SA is" },
  },
  args_from = "ibtally.dropin",
  resets = true,
}

local dropin = require "ibtally.dropin"
local attributes = require "ibtally.attributes"

local ALL = 255

local function parse_ports(text)
  local function number(word, highest)
    local n = dropin.number(word)
    if not n or n > highest then
      out.reject(("%q is not a port from 0 to 255, a list such as 1,4,8 or a range such as 1-10"):format(text))
    end
    return n
  end
  local ports, low, high = {}, text:match("^(%w+)%-(%w+)$")
  if low then
    for port = number(low, 254), number(high, 254) do ports[#ports + 1] = port end
    if #ports < 2 then out.reject(("the range %s must run from low to high"):format(text)) end
    return ports
  end
  for word in (text .. ","):gmatch("(.-),") do ports[#ports + 1] = number(word, word == text and ALL or 254) end
  return ports
end

-- Gives the targets, each a LID or Port with a port number, and whether to add them up.
local function find_targets(args, numbers)
  local address = args.guid and args.address and dropin.guid(args.address) or args.address
  local lid = address and not args.guid and dropin.number(address)
  local target = lid and lid >= 1 and lid <= 49151 and lid or assert(fabric.locate(address))
  local function located(options) return assert(fabric.locate(address, options)) end

  local listed = numbers and #numbers > 1
  local everything = not listed and (args.all_ports or numbers and numbers[1] == ALL)
  local targets = {}
  if everything and not args.loop_ports and assert(pma.capabilities(target)).all_ports then
    targets[1] = { at = target, number = ALL }
  elseif everything and (args.all_ports or args.loop_ports) then
    local node = located().node
    if node.type ~= "switch" and node.port_count > 1 then node = located({ linked = true }).node end
    for _, port in ipairs(node:ports()) do targets[#targets + 1] = { at = port, number = port.number } end
  elseif everything then
    out.unchecked { kind = "unsupported", message = "the device does not support AllPortSelect: use -a" }
  elseif not numbers then
    local port = type(target) == "number" and located() or target
    targets[1] = { at = port, number = port.number }
  else
    for i, number in ipairs(numbers) do targets[i] = { at = target, number = number } end
  end
  return targets, args.all_ports and not args.loop_ports, lid
end

function main(args, given)
  local attribute, resetting = attributes.chosen(args), args.reset_after_read or args.reset_only
  local numbers = args.ports and parse_ports(args.ports)
  if args.mask and args.mask:match("^0x0+$") then
    out.reject("a reset mask of 0 selects nothing: give the bits to clear, or leave it out to clear all")
  elseif resetting and attribute == "PortSamplesControl" then
    out.reject("PortSamplesControl cannot be reset: leave out -r and -R")
  end
  dropin.configure(given)
  local targets, summed, lid = find_targets(args, numbers)

  local read, sum = {}, nil
  for _, target in ipairs(args.reset_only and {} or targets) do
    target.lid, target.capabilities = lid or target.at.lid, assert(pma.capabilities(target.at))
    local sample = pma.query(target.at, attribute, { port = target.number })
    if sample and summed then
      sum = sum and sum:plus(sample) or sample
    elseif sample then
      attributes.show(sample, target, target.number)
    end
    read[#read + 1] = sample and target or nil
  end
  if summed and #read < #targets and not args.reset_only then
    read = {} -- a sum that lacks a port would be a wrong number, and what was not shown must not be cleared
  elseif sum then
    attributes.show(sum, targets[1], ALL)
  end

  for _, target in ipairs(args.reset_only and targets or resetting and read or {}) do
    pma.reset(target.at, nil, { port = target.number, attribute = attribute, mask = args.mask })
  end
  dropin.finish(args)
end
