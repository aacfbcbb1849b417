script {
  summary = "Show each hop from one port to another, or check every route",
  description = [[
It follows the switches' forwarding tables; under adaptive routing, traffic may also take any other shortest path.
A file without tables gives one shortest path. Given LIDs or GUIDs, it does not discover the fabric.
With --all it checks all the tables for dead ends, loops and credit loops, and compares the uplinks' loads.]],
  examples = { "ibtally route gpu001 gpu040 --both", "ibtally route 12 57 --window 10s", "ibtally route --all" },
  args = {
    { "from", help = "a host, a switch, a LID or a GUID" },
    { "to", help = "another" },
    { "--all", help = "check the routes among all adapters instead" },
    { "--both", help = "the way back too, which often differs" },
    { "--window", type = "duration", positive = true, help = "read the hops' counters twice, this far apart" },
    { "--threshold-file", type = "file", help = "overrides of the rules; by default /etc/ibtally/health.conf" },
    { "--no-phy", help = "do not read NVIDIA's PHY counters, nor any module" },
  },
}

local cablerows = require "ibtally.show.cablerows"
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local diagnosis = require "ibtally.diagnosis"
local load = require "ibtally.measure.load"
local reading = require "ibtally.read.reading"
local readings = require "ibtally.readings"
local routeaudit = require "ibtally.show.routeaudit"
local units = require "ibtally.common.units"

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

local function take(way, window, options)
  local ports = both_ends { way, way.back }
  if not window or #ports == 0 then
    return reading.alone { fabric = way.from.fabric, ports = {} }
  elseif not fabric.traits().live then
    out.reject("--window needs a live fabric: for a file, use `health --hosts --paths`")
  end
  return readings.of_ports(ports, window, options)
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
  local sent = taken.delta and taken.delta:get(hop)
  local received = taken.delta and taken.delta:get(hop.peer)
  local text = ("%2d  %s -> %s  %s"):format(number, cabling.name(hop), cabling.name(hop.peer), cabling.rate(hop))
  if taken.delta then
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
end

local function report_finding(finding)
  local kind, place = finding.kind, finding.subject.place
  if cablerows.is_against_cable(finding) then
    diagnosis.report(finding, ("%s: %s: %s"):format(term.style(kind, "yellow"), place, finding.message))
  elseif finding.fields and finding.fields.direction then
    local text = ("%s at %s: %s.\n  %s"):format(term.style(kind, "red"), place, finding.message, finding.advice)
    diagnosis.report(finding, text)
  end
end

---@param args table
local function check_all(args)
  if args.from or args.both or args.window then
    out.reject("--all checks every route, and takes no addresses, --both or --window")
  end
  local options = diagnosis.options(args, catalog.choose { "paths" })
  local found = fabric.discover { patient = true }
  local audit = routes.of(found):audit()
  if not audit then
    return
  end

  options.audit = audit
  options.only_records = true
  local findings, case = diagnosis.run(reading.alone { fabric = found, ports = {} }, options)
  routeaudit.findings(findings)
  routeaudit.uplinks(audit)
  routeaudit.conclude(audit, case)
end

function main(args)
  if args.all then
    return check_all(args)
  elseif not args.to then
    out.reject("give two addresses, as in `ibtally route gpu001 gpu040`, or --all")
  end

  local options = diagnosis.options(args, catalog.choose({ "paths" }, args.window and catalog.cables))
  local way, err = routes.trace(args.from, args.to, { both = args.both })
  if err and err.kind == "not-found" then
    err:dismiss()
    out.reject(err.message)
  end
  if not way then
    return
  end

  local taken = take(way, args.window, options)
  report_way("out", way, taken)
  if way.back then
    report_way("back", way.back, taken)
  end

  options.whole = false
  options.only_records = true
  options.ways = { out = way, back = way.back }
  for _, finding in ipairs((diagnosis.run(taken, options))) do
    report_finding(finding)
  end
end
