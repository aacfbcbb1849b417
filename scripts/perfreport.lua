script {
  summary = "Show where the traffic is: the busiest ports, each switch's total, and uneven uplinks",
  description = "WAITS is PortXmitWait for each packet sent; above 10 is congestion. ? is not known.",
  args = {
    { "-n", "--top", type = "integer", min = 1, default = 10, help = "how many ports and switches to list" },
    { "--sort", choices = { "use", "sent", "received", "waits" }, default = "use", help = "what makes a port busy" },
    { "--port", type = "port", repeated = true, help = "also split this port's traffic by SL, and its waits by VL" },
  },
  args_from = "ibtally.readings ibtally.read.scope",
}

local load = require "ibtally.measure.load"
local readings = require "ibtally.readings"
local scope = require "ibtally.read.scope"
local units = require "ibtally.common.units"

local UNEVEN = 1.5 -- the busiest uplink's use over the mean
local BUSY = 0.2 -- below this use, unevenness does no harm
local LANE_WINDOW = 0.25 -- seconds: the per-SL counters have 32 bits, and fill within one
local NAMES_WIDTH = 44

-- A sum that lacks a part is not known.
local function add(sum, part)
  return sum and part and sum + part
end

local function sum_switch(node, row_of)
  local total = { node = node, sent = 0, received = 0, uplinks = {} }
  for _, port in ipairs(node:ports()) do
    if port.peer then
      local row = row_of[port] or {}
      total.sent = add(total.sent, row.sent)
      total.received = add(total.received, row.received)
      if port.role == "up" and row.sent and row.capacity then
        table.insert(total.uplinks, { port = port, use = row.sent / row.capacity })
      end
    end
  end
  return total
end

local function sum_switches(found, rows)
  local row_of = {}
  for _, row in ipairs(rows) do
    row_of[row.port] = row
  end
  local totals = {}
  for _, node in ipairs(found:nodes { type = "switch" }) do
    table.insert(totals, sum_switch(node, row_of))
  end
  load.sort(totals, "sent")
  return totals
end

local function switch_line(name, sent, received)
  return ("%s %10s %10s"):format(term.fit(name, NAMES_WIDTH), sent, received)
end

local function report_switches(totals, top)
  out.text("\n" .. switch_line("SWITCH", "SENT", "RECEIVED"))
  for rank, total in ipairs(totals) do
    local line = switch_line(total.node.label, units.si(total.sent, "B/s"), units.si(total.received, "B/s"))
    out.record("switch", {
      node = total.node,
      sent_bytes_per_second = total.sent,
      received_bytes_per_second = total.received,
      text = rank <= top and line,
    })
  end
end

local function report_uneven_uplinks(totals, top)
  local count = 0
  for _, total in ipairs(totals) do
    local uplinks = total.uplinks
    local mean = 0
    for _, uplink in ipairs(uplinks) do
      mean = mean + uplink.use / #uplinks
    end
    load.sort(uplinks, "use")

    local busiest = uplinks[1]
    if #uplinks > 1 and busiest.use > math.max(BUSY, UNEVEN * mean) then
      count = count + 1
      if count == 1 then
        out.text("\nUneven uplinks:")
      end
      local line = ("%s is at %s, and its switch's %d uplinks at %s on average"):format(
        busiest.port.label, units.percent(busiest.use), #uplinks, units.percent(mean))
      out.record("uneven-uplinks", {
        port = busiest.port,
        use = busiest.use,
        mean_use = mean,
        uplinks = #uplinks,
        text = count <= top and line,
      })
    end
  end
end

local LANES = {
  { attribute = "PortXmitDataSL", flag = "-X", what = "sent on SL" },
  { attribute = "PortRcvDataSL", flag = "-S", what = "received on SL" },
  { attribute = "PortVLXmitWaitCounters", flag = "--vlxmitcounters", what = "waits on VL" },
}

local function report_lane(port, lanes, counter, rates)
  local state = rates:state(counter)
  if state ~= "ok" then
    local message = ("%s is %s; `ibtally perfquery -R %s %d %d` clears it"):format(
      counter, state, lanes.flag, port.lid, port.number)
    out.unchecked { kind = state, port = port, counter = counter, message = message }
    return
  end

  local value, unit = rates[counter], "ticks/s"
  if pma.describe(counter).bytes then
    value, unit = rates:bytes(counter), "B/s"
  end
  if value > 0 then
    local text = ("  %-18s %12s"):format(lanes.what .. " " .. counter:match("%d+$"), units.si(value, unit))
    out.record("lane", { port = port, counter = counter, value = value, unit = unit, text = text })
  end
end

-- A query that fails is reported by itself.
local function report_lanes(port, lanes, seconds)
  local before = pma.query(port, lanes.attribute)
  if not before then
    return
  end
  clock.sleep(seconds)
  local after = pma.query(port, lanes.attribute)
  if not after then
    return
  end
  local rates = after:since(before):per_second()
  for _, counter in ipairs(pma.counters(lanes.attribute)) do
    report_lane(port, lanes, counter, rates)
  end
end

local function summarize(taken, rows)
  local sent, known, hosts = 0, 0, 0
  for _, row in ipairs(rows) do
    if row.port.node.type == "ca" and row.sent then
      sent = sent + row.sent
      known = known + 1
    end
  end
  for _, port in ipairs(taken.after.ports) do
    if port.node.type == "ca" and port.peer then
      hosts = hosts + 1
    end
  end

  local window = units.duration(taken.delta.seconds)
  local complete = known == hosts and #rows > 0
  local text = ("Over %s the hosts sent %s."):format(window, units.si(sent, "B/s"))
  if known == 0 and not complete then
    text = "What the hosts sent is not known."
  elseif not complete then
    text = ("Over %s the hosts sent at least %s; %d of %d are not known."):format(
      window, units.si(sent, "B/s"), hosts - known, hosts)
  end
  out.summary {
    ports = #rows,
    seconds = taken.delta.seconds,
    hosts_sent_bytes_per_second = complete and sent or nil,
    text = ("%s The busiest of %s:\n"):format(text, units.count(#rows, "port")),
  }
end

function main(args)
  local chosen = scope.of(args)
  local taken = readings.of(args, { sets = { "errors", "traffic" }, scope = chosen })
  local rows = load.rows(taken.delta:per_second(), taken.before.fabric)
  if taken.before.caveat then
    out.record("note", { message = taken.before.caveat, text = taken.before.caveat })
  end
  summarize(taken, rows)

  load.sort(rows, args.sort)
  out.text(load.line(nil, NAMES_WIDTH))
  for rank = 1, math.min(args.top, #rows) do
    load.report(rows[rank])
  end
  load.report_unknown(rows)
  scope.report_caveat(chosen)

  if not args.hosts then
    local totals = sum_switches(taken.after.fabric, rows)
    report_switches(totals, args.top)
    report_uneven_uplinks(totals, args.top)
  end
  for _, port in ipairs(args.port) do
    out.text("\n" .. port.label .. ":")
    for _, lanes in ipairs(LANES) do
      report_lanes(port, lanes, math.min(args.window, LANE_WINDOW))
    end
  end
end
