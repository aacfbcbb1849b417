script {
  summary = "Write one self-contained HTML page: findings, heat map, tiers, links and history",
  description = [[
The page needs no network, so it can be attached to a ticket. It holds node names and GUIDs, and no keys.
With --since and --history it has charts over time.]],
  examples = {
    "ibtally report --output fabric.html",
    "ibtally report --since 2d --history /var/lib/ibtally/history",
    "ibtally --fabric today.snap report --since yesterday.snap",
  },
  args = {
    { "-o", "--output", placeholder = "FILE", default = "ibtally-report.html", help = "the page to write" },
    { "--expect", type = "file", help = "a saved topology, to find what is missing, extra or moved" },
    { "--expect-rate", placeholder = "RATE", help = "the least that any link should run at, as in 4xHDR or 200" },
    { "--threshold-file", type = "file", help = "overrides of the rules; by default /etc/ibtally/health.conf" },
  },
  args_from = "ibtally.readings",
}

local cabling = require "ibtally.cabling"
local diagnosis = require "ibtally.diagnosis"
local page = require "ibtally.report.page"
local readings = require "ibtally.readings"
local rules = require "ibtally.diagnosis.rules"
local timeline = require "ibtally.report.timeline"
local verdict = require "ibtally.verdict"

-- One reading shows what the links run at, and not what is rising.
local function judge_one_reading(args, options)
  local reading, findings = readings.live(args.hosts), {}
  for _, link in ipairs(cabling.links(reading.ports)) do
    local shortfall, rule = cabling.shortfall(link, options.expect_gbps), rules["slow-link"]
    if shortfall then
      findings[#findings + 1] = { kind = "slow-link", severity = rule.severity, port = link, message = shortfall,
        evidence = "It " .. shortfall .. ".", advice = rule.advice }
    end
  end
  local doubt = { kind = "one-reading", message = "one snapshot holds only totals, so only the links' rates were " ..
    "judged: rates of errors and traffic need --since" }
  for _, finding in ipairs(findings) do out.finding(finding) end
  out.unchecked(doubt)
  return { after = reading, findings = findings, notes = {}, unsure = { doubt } }
end

function main(args)
  if args.output == "" then out.reject("--output is empty: is a shell variable unset?") end
  diagnosis.load_rules(args.threshold_file)
  local options = { expect_gbps = args.expect_rate and fabric.gbps(args.expect_rate) }
  options.expect = args.expect and readings.expected(args.expect, args.hosts)

  local case, charts
  if fabric.source() == "snapshot" and not args.since then
    if args.expect then out.reject("--expect needs two readings: add --since, or use `ibtally links`") end
    case = judge_one_reading(args, options)
  else
    verdict.hold_unchecked()
    local taken = readings.take(args)
    case = select(2, diagnosis.run(taken, options))
    charts = #taken.earlier > 0 and timeline.follow(taken, options, case.findings) or nil
    verdict.report(case)
  end
  html.save(args.output, page.build(case, charts, args.hosts))
  out.record("report", { file = args.output, text = "Wrote " .. args.output })
end
