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
    { "-g", "--grouping", help = "not supported" },
    { "--diff", placeholder = "FILE", help = "not supported: use `ibtally diff`" },
    { "--diffcheck", placeholder = "KEYS", help = "not supported" },
  },
  args_from = "ibtally.dropin",
}

local dropin = require "ibtally.dropin"

local WORDS = {
  switch = { id = "S", header = "Switch", guid = "switchguid", list = "Switch", port = "SW" },
  ca = { id = "H", header = "Ca", guid = "caguid", list = "Ca", port = "CA" },
  router = { id = "R", header = "Rt", guid = "rtguid", list = "Router", port = "RT" },
}
local LISTS = {
  list = { "ca", "switch", "router" }, Hca_list = { "ca" }, Switch_list = { "switch" }, Router_list = { "router" },
}

local function id(node) return ('"%s-%s"'):format(WORDS[node.type].id, node.guid:sub(3)) end
local function width(port) return port.width and port.width:match("^%d+X$") and port.width:lower() or "??" end
local function speed(port) return port.speed and port.speed:match("^%u+%d*$") or "???" end

-- Visits the nodes of some types, farthest first.
local function each_node(found, types, visit)
  for _, type in ipairs(types) do
    local nodes = found:nodes { type = type }
    for i = #nodes, 1, -1 do visit(nodes[i]) end
  end
end

local function emit_node(node, text)
  out.record("node", { node = node, node_type = node.type, description = node.description, ports = node.port_count,
    system_guid = node.system_guid, vendor_id = node.vendor_id, device_id = node.device_id, text = text })
end

local function emit_port(port, text)
  out.record("port", { port = port, state = port.state, width = port.width, speed = port.speed, gbps = port.gbps,
    text = text })
end

local function node_text(node)
  local words, guid = WORDS[node.type], "0x" .. dropin.short(node.guid)
  local system, port0 = dropin.short(node.system_guid), ""
  if node.type == "switch" then
    local port = node:port(0)
    guid = guid .. "(" .. dropin.short(port.guid) .. ")"
    port0 = (" %s port 0 lid %d lmc %d"):format(node.enhanced_port0 and "enhanced" or "base", port.lid, port.lmc)
  end
  return ("\nvendid=0x%x\ndevid=0x%x\n"):format(node.vendor_id, node.device_id)
    .. (system ~= "0" and "sysimgguid=0x" .. system .. "\n" or "")
    .. ('%s=%s\n%s\t%d %s\t\t# "%s"%s'):format(words.guid, guid, words.header, node.port_count, id(node), node.name,
      port0)
end

local function link_text(port, full)
  local peer, own_guid, own_lid, peer_guid = port.peer, "", "", ""
  if port.node.type ~= "switch" then
    own_guid, own_lid = "(" .. dropin.short(port.guid) .. ") ", ("lid %d lmc %d "):format(port.lid, port.lmc)
  end
  if peer.node.type ~= "switch" then
    peer_guid = (own_guid == "" and "(" or " (") .. dropin.short(peer.guid) .. ") "
  end
  local text = ('[%d]%s\t%s[%d]%s\t\t# %s"%s" lid %d %s%s'):format(port.number, own_guid, id(peer.node), peer.number,
    peer_guid, own_lid, peer.node.name, peer.lid, width(port), speed(port))
  local info = full and port.info
  return text .. (info and (" s=%d w=%d v=%d"):format(info.LinkSpeedActive, info.LinkWidthActive, info.VLCap) or "")
end

local function print_topology(found, args)
  out.text("#\n# Topology file: generated on " .. os.date("%a %b %e %H:%M:%S %Y") .. "\n#")
  if args.max_hops then
    local hops = 0
    for _, port in ipairs(found:ports()) do hops = math.max(hops, select(2, (port.route or ""):gsub(",", ""))) end
    out.text(("# Reported max hops discovered: %d\n# Total MADs used: %d"):format(hops, fabric.stats().sent))
  end
  if found.origin then
    out.text(("# Initiated from node %s port %s"):format(found.origin.node.guid:sub(3), found.origin.guid:sub(3)))
  end
  each_node(found, { "switch", "ca", "router" }, function(node)
    emit_node(node, node_text(node))
    for _, port in ipairs(node:ports()) do
      if port.peer then emit_port(port, link_text(port, args.full)) end
    end
  end)
end

local function port_text(port)
  local function place(at) return ("%2s %5d %2d %s"):format(WORDS[at.node.type].port, at.lid, at.number, at.guid) end
  local text, peer = ("%s %s %s"):format(place(port), width(port), speed(port)), port.peer
  if not peer then return ("%s%36s'%s'"):format(text, "", port.node.name) end
  return ("%s - %s ( '%s' - '%s' )"):format(text, place(peer), port.node.name, peer.node.name)
end

function main(args, given)
  if args.grouping then
    out.reject("grouping into chassis (-g) is not supported: leave it out, or use ibnetdiscover itself")
  elseif args.diff or args.diffcheck then
    out.reject("--diff is not supported: use `ibtally diff FILE`, which also sees moved cables and slower links")
  end
  dropin.configure(given)
  if args.file then out.redirect(args.file) end
  local found = args.load_cache and fabric.load(args.load_cache) or fabric.discover()
  local listed
  for _, option in ipairs(given) do listed = LISTS[option.name] or listed end

  if args.ports then
    each_node(found, { "switch", "ca", "router" }, function(node)
      for number = node.port_count, 1, -1 do
        local port = node:port(number)
        if port then emit_port(port, port_text(port)) end
      end
    end)
  elseif listed then
    each_node(found, listed, function(node)
      emit_node(node, ('%s\t : %s ports %d devid 0x%x vendid 0x%x "%s"'):format(
        WORDS[node.type].list, node.guid, node.port_count, node.device_id, node.vendor_id, node.name))
    end)
  else
    print_topology(found, args)
  end
  if args.cache then found:save_cache(args.cache) end
  dropin.finish(args)
end
