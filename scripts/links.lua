script {
  summary = "Find links that are slower than they should be, and cables that are missing, extra or moved",
  examples = {
    "ibtally topology cabling.topo; ibtally links --expect cabling.topo --expect-rate 4xNDR",
    "ibtally --format csv links --expect plan.csv --partial > work-list.csv",
  },
  args = {
    { "--hosts", type = "hostlist", help = "only these hosts' cables" },
    { "--threshold-file", type = "file", help = "its accept_rate lines count; by default /etc/ibtally/health.conf" },
    { "--all", help = "also list the links that are fine" },
    { "--symmetry", help = "find the leaves and hosts that differ from their like" },
  },
  args_from = "ibtally.scope ibtally.expectation",
}

local cabling = require "ibtally.cabling"
local changes = require "ibtally.changes"
local diagnosis = require "ibtally.diagnosis"
local expectation = require "ibtally.expectation"
local rates = require "ibtally.rates"
local readings = require "ibtally.readings"
local rules = require "ibtally.diagnosis.rules"
local scope = require "ibtally.scope"
local symmetry = require "ibtally.symmetry"
local units = require "ibtally.units"

local function report_link(link)
  out.record("link", {
    port = link,
    state = link.state,
    width = link.width,
    speed = link.speed,
    gbps = link.gbps,
    text = ("%s: %s, %s"):format(cabling.place { port = link }, cabling.rate(link), link.state),
  })
end

local function slow_finding(link, shortfall)
  local message = cabling.word_shortfall(shortfall)
  if shortfall.alike then
    message = message .. ". " .. rates.word_alike(shortfall.alike)
  end
  return { kind = "slow-link", port = link, message = message }
end

function main(args)
  diagnosis.load_rules(args.threshold_file)
  local least = args.expect_rate and fabric.gbps(args.expect_rate)
  scope.resolve(args)
  local expected = expectation.load(args)
  local found = args.hosts and readings.topology(args.hosts) or fabric.discover()
  local now = { fabric = found, ports = readings.ports(found, args.hosts, expected) }

  local links = cabling.links(now.ports)
  local measure = rates.judge(found, rules.accept_rate, least)
  local findings = {}
  local is_slow = {}
  for _, link in ipairs(links) do
    local shortfall = measure(link)
    if shortfall then
      is_slow[link] = true
      table.insert(findings, slow_finding(link, shortfall))
    elseif not link.gbps then
      out.unchecked { kind = "unknown-rate", port = link, message = "its rate is not known: " .. cabling.rate(link) }
    elseif args.all then
      report_link(link)
    end
  end

  for _, change in ipairs(expected and expectation.compare(expected, now) or {}) do
    if change.kind == "slower-link" and not is_slow[change.port.link] then
      change.kind = "slow-link"
    end
    if change.kind ~= "slower-link" and change.kind ~= "faster-link" then
      table.insert(findings, change)
    end
  end
  for _, odd in ipairs(args.symmetry and symmetry.odd_ones(now) or {}) do
    table.insert(findings, odd)
  end
  changes.report(findings)
  scope.report_caveat(args.hosts)

  if not fabric.traits().link_limits and not least and not (expected and expected.fabric) then
    local message = "a saved topology does not say what its ports allow: give --expect-rate or --expect"
    out.unchecked { kind = "no-limits", message = message }
  end
  out.summary { links = #links, text = units.count(#links, "link") .. ", " .. units.count(#findings, "finding") }
end
