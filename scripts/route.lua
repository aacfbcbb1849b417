script {
  summary = "Show each hop from one port to another, and what rose on the way",
  description = [[
It follows the switches' forwarding tables; under adaptive routing, traffic may also take any other shortest path.
A file without tables gives one shortest path. Given LIDs or GUIDs, it does not discover the fabric.]],
  examples = { "ibtally route gpu001 gpu040 --both", "ibtally route 12 57 --window 10s" },
  args = {
    { "from", required = true, help = "a host, a switch, a LID or a GUID" },
    { "to", required = true, help = "another" },
    { "--both", help = "the way back too, which often differs" },
    { "--window", type = "duration", positive = true, help = "read the hops' counters twice, this far apart" },
    { "--threshold-file", type = "file", help = "overrides of the rules; by default /etc/ibtally/health.conf" },
    { "--no-phy", help = "do not read NVIDIA's PHY counters, nor any module" },
  },
}

local cablerows = require "ibtally.cablerows"
local cabling = require "ibtally.cabling"
local diagnosis = require "ibtally.diagnosis"
local load = require "ibtally.load"
local readings = require "ibtally.readings"
local units = require "ibtally.units"
local verdict = require "ibtally.verdict"

local ADVICE = {
  ["dead-end"] = "If a link has just gone down, wait for the subnet manager; otherwise check that one is running.",
  loop = "Have the subnet manager route the fabric again, and read its log.",
}

local function both_ends(ways)
  local ports, listed = {}, {}
  for _, way in ipairs(ways) do
    for _, hop in ipairs(way.hops) do
      if not listed[hop.link] then
        listed[hop.link] = true
        table.insert(ports, hop)
        table.insert(ports, hop.peer)
      end
    end
  end
  return ports
end

local function watch(ways, window)
  if not fabric.traits().live then
    out.reject("--window needs a live fabric: for a file, use `health --hosts --paths`")
  end
  local found, ports = ways[1].from.fabric, both_ends(ways)
  local first = readings.sweep(found, ports)
  clock.sleep(window)
  return readings.pair(first, readings.sweep(found, ports))
end

local function error_rises(sample, parts)
  for _, counter in ipairs(pma.counters("errors")) do
    if counter ~= "PortXmitWait" and sample:at_least(counter) > 0 then
      table.insert(parts, ("%s +%.0f"):format(counter, sample:at_least(counter)))
    end
  end
end

local function rises_text(hop, sent, received, found)
  if not sent or not received then
    return "not read"
  end
  local row = load.row(hop, sent:per_second(), found)
  local parts = { units.si(row.sent, "B/s"), units.si(row.waits) .. " waits/packet" }
  error_rises(sent, parts)
  error_rises(received, parts)
  return table.concat(parts, ", ")
end

local function report_hop(direction, number, hop, way, taken)
  local sent = taken and taken.delta:get(hop)
  local received = taken and taken.delta:get(hop.peer)
  local text = ("%2d  %s -> %s  %s"):format(number, cabling.name(hop), cabling.name(hop.peer), cabling.rate(hop))
  if taken then
    text = text .. "\n      " .. rises_text(hop, sent, received, taken.before.fabric)
  end
  out.record("hop", {
    direction = direction,
    number = number,
    port = hop,
    width = hop.width,
    speed = hop.speed,
    gbps = hop.gbps,
    by_table = way.by_table,
    sender = sent,
    receiver = received,
    text = text,
  })
end

local function report_way(direction, way, taken)
  local basis = way.by_table and "by the forwarding tables" or "one shortest path, since there are no tables"
  local heading = ("From %s (LID %d) to %s (LID %d), %s:"):format(
    way.from.node.label, way.from.lid, way.to.node.label, way.to.lid, basis)
  out.text(term.style(heading, "bold"))
  for number, hop in ipairs(way.hops) do
    report_hop(direction, number, hop, way, taken)
  end
  if way.outcome ~= "arrives" then
    local place = way.last.number == 0 and way.last.node.label or cabling.name(way.last)
    local advice = ADVICE[way.outcome]
    out.finding {
      kind = way.outcome,
      severity = "critical",
      direction = direction,
      port = way.last,
      message = way.why,
      advice = advice,
      text = ("%s at %s: %s.\n  %s"):format(term.style(way.outcome, "red"), place, way.why, advice),
    }
  end
end

function main(args)
  if args.window then
    diagnosis.load_rules(args.threshold_file)
    diagnosis.choose_phy { no_phy = args.no_phy }
  end
  local way, err = routes.trace(args.from, args.to, { both = args.both })
  if err and err.kind == "not-found" then
    err:dismiss()
    out.reject(err.message)
  end
  if not way then
    return
  end

  local taken = args.window and #way.hops > 0 and watch({ way, way.back }, args.window) or nil
  report_way("out", way, taken)
  if way.back then
    report_way("back", way.back, taken)
  end
  if taken then
    for _, finding in ipairs((diagnosis.run(taken, { only = cablerows.CHECKS, whole = false }))) do
      if cablerows.is_against_cable(finding) then
        local text = ("%s: %s: %s"):format(term.style(finding.kind, "yellow"), cabling.place(finding), finding.message)
        verdict.report_finding(finding, text)
      end
    end
  end
end
