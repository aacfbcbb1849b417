script {
  summary = "Print the fabric's nodes and cables (ibnetdiscover)",
  args = {
    { "file", help = "write to this file instead of standard output" },
    { "-l", "--list", help = "list the nodes" },
    { "-H", "--Hca_list", help = "list the adapters" },
    { "-S", "--Switch_list", help = "list the switches" },
    { "-R", "--Router_list", help = "list the routers" },
    { "-p", "--ports", help = "one line for each port" },
    { "-f", "--full", help = "add the raw speed, width and virtual lane codes" },
    { "-m", "--max_hops", help = "say how far discovery went, and with how many MADs" },
    { "-s", "--show", help = "accepted; a terminal shows progress in any case" },
    { "--cache", placeholder = "FILE", help = "also write the binary cache" },
    { "--load-cache", type = "file", help = "print a saved topology instead of discovering" },
    { "-o", "--outstanding_smps", type = "integer", min = 1, max = 4096, help = "SMPs in flight" },
    { "-g", "--grouping", help = "group the nodes of one system into a chassis" },
    { "--diff", placeholder = "FILE", help = "not supported: use `ibtally diff`" },
    { "--diffcheck", placeholder = "KEYS", help = "not supported" },
  },
  args_from = "ibtally.dropin.options",
}

local cabling = require "ibtally.common.cabling"
local chassis = require "ibtally.dropin.chassis"
local dropin = require "ibtally.dropin.options"

-- What ibnetdiscover calls each type of node, in each place.
local WORDS = {
  switch = { id = "S", header = "Switch", guid = "switchguid", list = "Switch", port = "SW" },
  ca = { id = "H", header = "Ca", guid = "caguid", list = "Ca", port = "CA" },
  router = { id = "R", header = "Rt", guid = "rtguid", list = "Router", port = "RT" },
}
local ALL_TYPES = { "switch", "ca", "router" }
local TYPES_LISTED_BY = {
  list = { "ca", "switch", "router" },
  Hca_list = { "ca" },
  Switch_list = { "switch" },
  Router_list = { "router" },
}

local function node_id(node)
  local digits = node.guid:sub(3) -- without the 0x
  return ('"%s-%s"'):format(WORDS[node.type].id, digits)
end

local function width_text(port)
  local width = port.width
  if width and width:match("^%d+X$") then
    return width:lower()
  end
  return "??"
end

local function speed_text(port)
  local speed = port.speed
  if speed and speed:match("^%u+%d*$") then
    return speed
  end
  return "???"
end

-- Visits the nodes of some types, farthest first, as ibnetdiscover prints them.
local function each_node(found, types, visit)
  for _, node_type in ipairs(types) do
    local nodes = found:nodes { type = node_type }
    for i = #nodes, 1, -1 do
      visit(nodes[i])
    end
  end
end

local function report_node(node, text)
  out.record("node", {
    node = node,
    node_type = node.type,
    description = node.description,
    ports = node.port_count,
    system_guid = node.system_guid,
    vendor_id = node.vendor_id,
    device_id = node.device_id,
    text = text,
  })
end

local function report_port(port, text)
  out.record("port", {
    port = port,
    state = port.state,
    width = port.width,
    speed = port.speed,
    gbps = port.gbps,
    text = text,
  })
end

local function port0_text(node, port0)
  local capability = "base"
  if node.enhanced_port0 then
    capability = "enhanced"
  end
  return (" %s port 0 lid %d lmc %d"):format(capability, port0.lid, port0.lmc)
end

local function slot_text(node)
  local slot = chassis.slot(node)
  if not slot then
    return ""
  end
  return ("%s %s %d Chip %d"):format(slot.model, slot.role, slot.number, slot.chip)
end

-- The lines that open a node's part of a topology file. `chassis_of` is nil unless the nodes are grouped.
local function node_text(node, chassis_of)
  local chip_lines = ("\nvendid=0x%x\ndevid=0x%x\n"):format(node.vendor_id, node.device_id)

  local system_line = ""
  local system_guid = dropin.short(node.system_guid)
  local own_chassis = chassis_of and chassis_of[node]
  if own_chassis then
    system_line = ("sysimgguid=0x%s\t\t# Chassis %d\n"):format(system_guid, own_chassis.number)
  elseif system_guid ~= "0" then
    system_line = "sysimgguid=0x" .. system_guid .. "\n"
  end

  local words = WORDS[node.type]
  local guid_line = words.guid .. "=0x" .. dropin.short(node.guid)
  local header_line = ('%s\t%d %s\t\t# "%s"'):format(words.header, node.port_count, node_id(node), node.name)
  if node.type == "switch" then
    local port0 = node:port(0)
    guid_line = guid_line .. "(" .. dropin.short(port0.guid) .. ")"
    header_line = header_line .. port0_text(node, port0)
    if chassis_of then
      guid_line = guid_line .. "\t# " .. slot_text(node)
    end
  end
  return chip_lines .. system_line .. guid_line .. "\n" .. header_line
end

local function port_number_text(port, chassis_of)
  local external = chassis_of and chassis_of[port.node] and chassis.external_port(port)
  if external then
    return ("[%d][ext %d]"):format(port.number, external)
  end
  return ("[%d]"):format(port.number)
end

-- A cable's line in a topology file. A switch's ports share its GUID and LID, so only other ports give theirs.
local function link_text(port, full, chassis_of)
  local on_switch = port.node.type == "switch"
  local own_guid = ""
  local own_lid = ""
  if not on_switch then
    own_guid = "(" .. dropin.short(port.guid) .. ") "
    own_lid = ("lid %d lmc %d "):format(port.lid, port.lmc)
  end

  local peer = port.peer
  local peer_node = peer.node
  local peer_guid = ""
  if peer_node.type ~= "switch" then
    peer_guid = "(" .. dropin.short(peer.guid) .. ") "
    if not on_switch then
      peer_guid = " " .. peer_guid
    end
  end

  local text = ('%s%s\t%s%s%s\t\t# %s"%s" lid %d %s%s'):format(
    port_number_text(port, chassis_of), own_guid,
    node_id(peer_node), port_number_text(peer, chassis_of), peer_guid,
    own_lid, peer_node.name, peer.lid, width_text(port), speed_text(port))
  local info = full and port.info
  if info then
    text = text .. (" s=%d w=%d v=%d"):format(info.LinkSpeedActive, info.LinkWidthActive, info.VLCap)
  end
  return text
end

local function max_hops(found)
  local most = 0
  for _, port in ipairs(found:ports()) do
    local route = port.route
    if route then
      local _, hops = route:gsub(",", "")
      most = math.max(most, hops)
    end
  end
  return most
end

local function print_node(node, args, chassis_of, headings)
  report_node(node, (headings or "") .. node_text(node, chassis_of))
  for _, port in ipairs(node:ports()) do
    if port.peer then
      report_port(port, link_text(port, args.full, chassis_of))
    end
  end
end

local function print_grouped(found, args)
  local list, chassis_of = chassis.group(found)
  local headings = "" -- these end with no line break, so each waits for the text that follows it
  for _, one in ipairs(list) do
    out.text(("%s\nChassis %d (guid 0x%s)"):format(headings, one.number, dropin.short(one.guid)))
    headings = ""
    for _, part in ipairs(chassis.parts(one)) do
      headings = headings .. "\n# " .. part.title
      for _, node in ipairs(part.nodes) do
        print_node(node, args, chassis_of, headings)
        headings = ""
      end
    end
  end

  out.text(headings .. "\nNon-Chassis Nodes")
  each_node(found, ALL_TYPES, function(node)
    if not chassis_of[node] then
      print_node(node, args, chassis_of)
    end
  end)
end

local function print_topology(found, args)
  out.text("#\n# Topology file: generated on " .. os.date("%a %b %e %H:%M:%S %Y") .. "\n#")
  if args.max_hops then
    out.text(("# Reported max hops discovered: %d\n# Total MADs used: %d"):format(max_hops(found), fabric.stats().sent))
  end
  local origin = found.origin
  if origin then
    out.text(("# Initiated from node %s port %s"):format(origin.node.guid:sub(3), origin.guid:sub(3)))
  end

  if args.grouping then
    print_grouped(found, args)
  else
    each_node(found, ALL_TYPES, function(node)
      print_node(node, args)
    end)
  end
end

local function port_address(port)
  return ("%2s %5d %2d %s"):format(WORDS[port.node.type].port, port.lid, port.number, port.guid)
end

-- A port's line under --ports.
local function port_text(port)
  local own_end = ("%s %s %s"):format(port_address(port), width_text(port), speed_text(port))
  local peer = port.peer
  if not peer then
    return ("%s%36s'%s'"):format(own_end, "", port.node.name)
  end
  return ("%s - %s ( '%s' - '%s' )"):format(own_end, port_address(peer), port.node.name, peer.node.name)
end

local function list_ports_of(node)
  for number = node.port_count, 1, -1 do
    local port = node:port(number)
    if port then
      report_port(port, port_text(port))
    end
  end
end

local function list_node(node)
  local text = ('%s\t : %s ports %d devid 0x%x vendid 0x%x "%s"'):format(
    WORDS[node.type].list, node.guid, node.port_count, node.device_id, node.vendor_id, node.name)
  report_node(node, text)
end

-- Gives the types of node to list, or nil. Of -l, -H, -S and -R, the last one given wins.
local function listed_types(given)
  local types
  for _, option in ipairs(given) do
    if TYPES_LISTED_BY[option.name] then
      types = TYPES_LISTED_BY[option.name]
    end
  end
  return types
end

-- Gives nil rather than a topology that is not fit to replace a saved one. An outage is when that is needed most.
local function discover(args)
  local done, found = pcall(fabric.discover)
  if not done then
    out.discard()
    error(found, 0)
  end
  if cabling.cut_off(found) and (out.discard() or args.cache) then
    out.unchecked { kind = "not-saved", message = "the local port is down, so no file was written: check its cable" }
    return nil
  end
  return found
end

function main(args, given)
  if args.diff or args.diffcheck then
    out.reject("--diff is not supported: use `ibtally diff FILE`, which also sees moved cables and slower links")
  end
  dropin.configure(given)
  if args.file then
    out.redirect(args.file)
  end

  local found
  if args.load_cache then
    found = fabric.load(args.load_cache)
  else
    found = discover(args)
  end
  if not found then
    return
  end

  local types = listed_types(given)
  if args.ports then
    each_node(found, ALL_TYPES, list_ports_of)
  elseif types then
    each_node(found, types, list_node)
  else
    print_topology(found, args)
  end

  if args.cache then
    found:save_cache(args.cache)
  end
  dropin.finish(args)

  -- Its callers throw the whole topology away on any other status. What was missed is on standard error.
  if dropin.stands_in_for("ibnetdiscover") and #found:nodes() > 0 then
    process.exit(0)
  end
end
