script {
  summary = "Show where the traffic is: the busiest ports, each switch's total, and uneven uplinks",
  description = "WAITS is PortXmitWait for each packet sent; above 10 is congestion. ? is not known.",
  args = {
    { "-n", "--top", type = "integer", min = 1, default = 10, help = "how many ports and switches to list" },
    { "--sort", choices = { "use", "sent", "received", "waits" }, default = "use", help = "what makes a port busy" },
    { "--port", type = "port", repeated = true, help = "also split this port's traffic by SL, and its waits by VL" },
  },
  args_from = "ibtally.readings",
}

local load = require "ibtally.load"
local readings = require "ibtally.readings"
local units = require "ibtally.units"

local UNEVEN = 1.5 -- the busiest uplink's use over the mean
local BUSY = 0.2 -- below this use, unevenness does no harm
local LANE_WINDOW = 0.25 -- seconds: the per-SL counters have 32 bits, and fill within one

-- Gives each switch its distance from the hosts. Its uplinks lead to switches that are further.
local function tiers(found)
  local tier, queue = {}, {}
  for _, node in ipairs(found:nodes { type = "ca" }) do
    if not node.description:find("Aggregation Node", 1, true) then tier[node], queue[#queue + 1] = 0, node end
  end
  for _, node in ipairs(queue) do
    for _, port in ipairs(node:ports()) do
      local far = port.peer and port.peer.node
      if far and far.type == "switch" and not tier[far] then tier[far], queue[#queue + 1] = tier[node] + 1, far end
    end
  end
  return tier
end

local function sum_switches(rows, tier)
  local switches, by_node = {}, {}
  for _, row in ipairs(rows) do
    local node = row.port.node
    if node.type == "switch" then
      local total = by_node[node] or { node = node, sent = 0, received = 0, uplinks = {} }
      if not by_node[node] then by_node[node], switches[#switches + 1] = total, total end
      total.sent = total.sent and row.sent and total.sent + row.sent
      total.received = total.received and row.received and total.received + row.received
      if (tier[row.port.peer.node] or 0) > (tier[node] or 0) and row.sent and row.port.gbps then
        table.insert(total.uplinks, { port = row.port, use = row.sent * 8 / (row.port.gbps * 1e9) })
      end
    end
  end
  load.sort(switches, "sent")
  return switches
end

local function report_switches(switches, top)
  out.text(("\n%-44s %10s %10s"):format("SWITCH", "SENT", "RECEIVED"))
  for rank, total in ipairs(switches) do
    out.record("switch", { node = total.node, sent_bytes_per_second = total.sent,
      received_bytes_per_second = total.received, text = rank <= top and ("%-44.44s %10s %10s"):format(
        total.node.short_name, units.si(total.sent, "B/s"), units.si(total.received, "B/s")) })
  end
  local shown = 0
  for _, total in ipairs(switches) do
    local uplinks, mean = total.uplinks, 0
    for _, uplink in ipairs(uplinks) do mean = mean + uplink.use / #uplinks end
    load.sort(uplinks, "use")
    if #uplinks > 1 and uplinks[1].use > math.max(BUSY, UNEVEN * mean) then
      shown = shown + 1
      out.record("uneven-uplinks", { port = uplinks[1].port, use = uplinks[1].use, mean_use = mean, uplinks = #uplinks,
        text = shown <= top and ("%s%s is at %s, and its switch's %d uplinks at %s on average"):format(
          shown == 1 and "\nUneven uplinks:\n" or "", uplinks[1].port.label, units.percent(uplinks[1].use), #uplinks,
          units.percent(mean)) })
    end
  end
end

local LANES = {
  { attribute = "PortXmitDataSL", counter = "XmtDataSL", flag = "-X", what = "sent on SL", scale = 4, unit = "B/s" },
  { attribute = "PortRcvDataSL", counter = "RcvDataSL", flag = "-S", what = "received on SL", scale = 4, unit = "B/s" },
  { attribute = "PortVLXmitWaitCounters", counter = "PortVLXmitWait", flag = "--vlxmitcounters", what = "waits on VL",
    scale = 1, unit = "ticks/s" },
}

local function report_lanes(port, lanes, seconds)
  local before = pma.query(port, lanes.attribute)
  if not before then return end
  clock.sleep(seconds)
  local after = pma.query(port, lanes.attribute)
  local rates = after and after:since(before):per_second()
  for lane = 0, rates and 15 or -1 do
    local counter = lanes.counter .. lane
    if not rates[counter] then
      out.unchecked { kind = rates:state(counter), port = port, counter = counter,
        message = ("%s is %s; `ibtally perfquery -R %s %d %d` clears it"):format(counter, rates:state(counter),
          lanes.flag, port.lid, port.number) }
    elseif rates[counter] > 0 then
      local rate = rates[counter] * lanes.scale
      out.record("lane", { port = port, counter = counter, value = rate, unit = lanes.unit,
        text = ("  %-18s %12s"):format(lanes.what .. " " .. lane, units.si(rate, lanes.unit)) })
    end
  end
end

function main(args)
  local taken = readings.take(args)
  local rows, sent = load.rows(taken.delta:per_second()), 0
  for _, row in ipairs(rows) do
    if row.port.node.type == "ca" then sent = sent + (row.sent or 0) end
  end
  out.summary { ports = #rows, seconds = taken.delta.seconds, hosts_sent_bytes_per_second = sent,
    text = ("Over %s the hosts sent %s. The busiest of %s:\n"):format(units.duration(taken.delta.seconds),
      units.si(sent, "B/s"), units.count(#rows, "port")) }

  load.sort(rows, args.sort)
  out.text(load.line(nil, 44))
  for rank = 1, math.min(args.top, #rows) do load.report(rows[rank]) end
  load.report_unknown(rows)
  if not args.hosts then report_switches(sum_switches(rows, tiers(taken.after.fabric)), args.top) end

  for _, port in ipairs(args.port) do
    out.text("\n" .. port.label .. ":")
    for _, lanes in ipairs(LANES) do report_lanes(port, lanes, math.min(args.window, LANE_WINDOW)) end
  end
end
