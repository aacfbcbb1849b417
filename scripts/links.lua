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
  args_from = "ibtally.read.scope ibtally.read.expectation",
}

local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local collect = require "ibtally.read.collect"
local diagnosis = require "ibtally.diagnosis"
local reading = require "ibtally.read.reading"
local scope = require "ibtally.read.scope"
local units = require "ibtally.common.units"
local verdict = require "ibtally.show.verdict"

---@param link Port
local function report_link(link)
  out.record("link", {
    port = link,
    state = link.state,
    width = link.width,
    speed = link.speed,
    gbps = link.gbps,
    text = ("%s: %s, %s"):format(cabling.ends(link), cabling.rate(link), link.state),
  })
end

---@param args table
function main(args)
  local checks = catalog.choose { "topology", args.symmetry and "symmetry" or nil }
  local options = diagnosis.options(args, checks)
  local now = collect.cabling(options.scope, options.expect)
  local findings, case = diagnosis.run(reading.alone(now), options)

  local links = cabling.links(now.ports)
  for _, link in ipairs(args.all and links or {}) do
    if link.gbps and not case:find(link, "bottleneck") then
      report_link(link)
    end
  end
  verdict.list(findings)
  scope.report_caveat(options.scope)

  local has_yardstick = options.expect_gbps or options.expect and options.expect.fabric
  local has_no_limits = not fabric.traits().link_limits and not has_yardstick
  if has_no_limits and options.expect then
    local message = "Neither file says what the ports allow, so give --expect-rate to have the rates judged too."
    out.record("coverage", { message = message, text = message })
  elseif has_no_limits then
    local message = "a saved topology does not say what its ports allow: give --expect-rate or --expect"
    out.unchecked { kind = "no-limits", message = message }
  end
  out.summary { links = #links, text = units.count(#links, "link") .. ", " .. units.count(#findings, "finding") }
end
