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
local verdict = require "ibtally.verdict"

function main(args)
  diagnosis.load_rules(args.threshold_file)
  local options = { expect_gbps = args.expect_rate and fabric.gbps(args.expect_rate) }
  options.expect = args.expect and readings.expected(args.expect, args.hosts)

  verdict.hold_unchecked()
  local taken = readings.take(args)
  local findings, case = diagnosis.run(taken, options)
  if #taken.earlier > 0 then diagnosis.date(taken, options, findings) end
  verdict.report(case, args.all)
end
