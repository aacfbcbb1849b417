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
  args_from = "ibtally.dropin.options",
  resets = true,
}

local dropin = require "ibtally.dropin.options"
local attributes = require "ibtally.dropin.attributes"

local ALL_PORTS = 255
local HIGHEST_PORT = 254
local HIGHEST_LID = 49151

-- Reads one number of the PORTS argument, whose whole text is for the message.
local function parse_port(word, highest, text)
  local number = dropin.number(word)
  if not number or number > highest then
    out.reject(("%q is not a port from 0 to 255, a list such as 1,4,8 or a range such as 1-10"):format(text))
  end
  return number
end

-- Gives the port numbers that the argument names. 255, for all ports, can only stand alone.
local function parse_ports(text)
  local numbers = {}
  local low, high = text:match("^(%w+)%-(%w+)$")
  if low then
    local first = parse_port(low, HIGHEST_PORT, text)
    local last = parse_port(high, HIGHEST_PORT, text)
    if first >= last then
      out.reject(("the range %s must run from low to high"):format(text))
    end
    for number = first, last do
      table.insert(numbers, number)
    end
  elseif text:find(",") then
    for word in (text .. ","):gmatch("(.-),") do
      table.insert(numbers, parse_port(word, HIGHEST_PORT, text))
    end
  else
    table.insert(numbers, parse_port(text, ALL_PORTS, text))
  end
  return numbers
end

-- Gives the address as fabric.locate takes it, and the same as a number if it is one.
local function parse_address(args)
  if not args.address then
    return nil, nil
  elseif args.guid then
    return dropin.guid(args.address), nil
  end
  local lid = dropin.number(args.address)
  if lid == 0 then
    return args.address, nil -- that is the directed route to the local port
  end
  return args.address, lid
end

-- The SA is asked first, since an M_Key or a firewall may stop SMPs.
local WITHOUT_SMPS = { by_sa = true }

-- A LID is asked as it is. Any other address has to be located, and the local port's LID is known in any case.
local function find_agent(address, lid)
  if lid and lid >= 1 and lid <= HIGHEST_LID then
    return lid
  end
  local port, err = fabric.locate(address, WITHOUT_SMPS)
  if not port and not address and fabric.traits().live then
    local _, _, local_lid = fabric.device()
    if local_lid > 0 then
      err:dismiss()
      return local_lid
    end
  end
  return assert(port, err)
end

-- A LID alone does not tell the port's number. Where nobody does, 0 asks an adapter for the port that is spoken to.
local function default_target(address, agent)
  if type(agent) ~= "number" then
    return { at = agent, number = agent.number }
  elseif not address then
    local _, number = fabric.device()
    return { at = agent, number = number }
  end
  local port, err = fabric.locate(address, WITHOUT_SMPS)
  if port then
    return { at = port, number = port.number }
  end
  err:dismiss()
  return { at = agent, number = 0 }
end

-- A list of ports overrides -a, which then only adds them up.
local function wants_all_ports(args, numbers)
  if not numbers then
    return args.all_ports
  elseif #numbers > 1 then
    return false
  end
  return args.all_ports or numbers[1] == ALL_PORTS
end

local function target_for_each_port(address)
  local node = assert(fabric.locate(address)).node
  if node.type ~= "switch" and node.port_count > 1 then
    -- An adapter's other ports can only be seen through their cables.
    node = assert(fabric.locate(address, { linked = true })).node
  end

  local targets = {}
  for _, port in ipairs(node:ports()) do
    table.insert(targets, { at = port, number = port.number })
  end
  return targets
end

-- One request covers all ports if the agent has AllPortSelect. Otherwise it takes one for each.
local function targets_for_all_ports(args, address, agent)
  if args.loop_ports then
    return target_for_each_port(address)
  end
  local capabilities = assert(pma.capabilities(agent))
  if capabilities.all_ports then
    return { { at = agent, number = ALL_PORTS } }
  elseif args.all_ports then
    return target_for_each_port(address)
  end
  out.text("perfquery: iberror: failed: AllPortSelect not supported") -- ibcheckerrs looks for these words
  out.unchecked { kind = "unsupported", message = "the device does not support AllPortSelect: use -a" }
  return {}
end

-- Gives what to ask. A target has `at`, which is a LID or a Port, and a port's `number`.
local function find_targets(args, address, lid, numbers)
  local agent = find_agent(address, lid)
  if wants_all_ports(args, numbers) then
    return targets_for_all_ports(args, address, agent)
  end

  if not numbers then
    return { default_target(address, agent) }
  end

  local targets = {}
  for _, number in ipairs(numbers) do
    table.insert(targets, { at = agent, number = number })
  end
  return targets
end

-- Reads a target, and notes in it what attributes.show needs. A failure is reported by itself, and gives nil.
local function query(target, attribute, lid)
  target.lid = lid or type(target.at) == "number" and target.at or target.at.lid
  target.capabilities = assert(pma.capabilities(target.at))
  local sample = pma.query(target.at, attribute, { port = target.number })
  return sample
end

-- Shows the targets one by one, and gives those that were shown.
local function show_each(targets, attribute, lid)
  local shown = {}
  for _, target in ipairs(targets) do
    local sample = query(target, attribute, lid)
    if sample then
      attributes.show(sample, target, target.number)
      table.insert(shown, target)
    end
  end
  return shown
end

-- Shows the sum of the targets, and gives those that were shown: all or none.
local function show_sum(targets, attribute, lid)
  local sum
  local complete = true
  for _, target in ipairs(targets) do
    local sample = query(target, attribute, lid)
    if not sample then
      complete = false
    elseif sum then
      sum = sum:plus(sample)
    else
      sum = sample
    end
  end

  -- A sum that lacks a port would be a wrong number.
  if not sum or not complete then
    return {}
  end
  attributes.show(sum, targets[1], ALL_PORTS)
  return targets
end

local function show(args, targets, attribute, lid)
  if args.all_ports and not args.loop_ports then
    return show_sum(targets, attribute, lid)
  end
  return show_each(targets, attribute, lid)
end

local function reset(targets, attribute, mask)
  for _, target in ipairs(targets) do
    pma.reset(target.at, nil, { port = target.number, attribute = attribute, mask = mask })
  end
end

function main(args, given)
  local attribute = attributes.chosen(args)
  local numbers
  if args.ports then
    numbers = parse_ports(args.ports)
  end
  local resetting = args.reset_after_read or args.reset_only
  if args.mask and args.mask:match("^0x0+$") then
    out.reject("a reset mask of 0 selects nothing: give the bits to clear, or leave it out to clear all")
  elseif resetting and attribute == "PortSamplesControl" then
    out.reject("PortSamplesControl cannot be reset: leave out -r and -R")
  end
  dropin.configure(given)

  local address, lid = parse_address(args)
  local targets = find_targets(args, address, lid, numbers)
  if args.reset_only then
    reset(targets, attribute, args.mask)
  else
    local shown = show(args, targets, attribute, lid)
    if args.reset_after_read then
      reset(shown, attribute, args.mask) -- what was not shown must not be cleared
    end
  end
  dropin.finish(args)
end
