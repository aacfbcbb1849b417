script {
  summary = "Say what is wrong with the fabric, where, and what to do",
  description = [[
Reads every port twice and judges what rose in between. It clears nothing.
`ibtally show ibtally.diagnosis.rules` prints the thresholds and the advice.]],
  examples = {
    "ibtally health --window 1m --expect cabling.topo",
    "ibtally health --since 2d --history /var/lib/ibtally/history",
  },
  args = {
    { "--expect", type = "file", help = "a saved topology, to find what is missing, extra or moved" },
    { "--expect-rate", placeholder = "RATE", help = "the least that any link should run at, as in 4xHDR or 200" },
    { "--threshold-file", type = "file", help = "overrides of the rules; by default /etc/ibtally/health.conf" },
    { "--all", help = "show everything in full, even if it does not fit the screen" },
  },
  args_from = "ibtally.readings",
}

local diagnosis = require "ibtally.diagnosis"
local readings = require "ibtally.readings"
local units = require "ibtally.units"
local verdict = require "ibtally.verdict"

-- Dates each finding by the first step of the history that shows it. A fault that began in the last step is added,
-- because its rate over the whole time may be too low to show.
local function date_findings(taken, options, findings)
  local first_seen, latest = {}, nil
  for interval in readings.each_interval(taken) do
    out.progress("looking back at " .. units.time(interval.after.time))
    latest = diagnosis.run(interval, options)
    for _, finding in ipairs(latest) do
      first_seen[finding.key] = first_seen[finding.key] or units.time(interval.after.time)
    end
  end
  local listed = {}
  for _, finding in ipairs(findings) do listed[finding.key] = true end
  for _, finding in ipairs(latest or {}) do
    if not listed[finding.key] then findings[#findings + 1] = finding end
  end
  for _, finding in ipairs(findings) do finding.first_seen = first_seen[finding.key] end
  diagnosis.rank(findings)
end

function main(args)
  diagnosis.load_rules(args.threshold_file)
  local options = { expect_gbps = args.expect_rate and fabric.gbps(args.expect_rate) }
  options.expect = args.expect and readings.expected(args.expect, args.hosts)

  verdict.hold_unchecked()
  local taken = readings.take(args)
  local findings, case = diagnosis.run(taken, options)
  if #taken.earlier > 0 then date_findings(taken, options, findings) end
  verdict.report(case, args.all)
end
