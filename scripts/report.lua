script {
  summary = "Write one self-contained HTML page: findings, heat map, tiers, links, switches and history",
  description = [[
The page needs no network, so it can be attached to a ticket. It holds node names and GUIDs, and no keys.
Where a `watch` has left a memory, it draws the cables' past. With --since and --history it has the fabric's too.]],
  examples = {
    "ibtally report --output fabric.html",
    "ibtally report --since 2d --history /var/lib/ibtally/history",
    "ibtally --fabric today.snap report --since yesterday.snap",
  },
  args = {
    { "-o", "--output", placeholder = "FILE", default = "ibtally-report.html", help = "the page to write" },
    { "--jobs", help = "ask Slurm which running jobs each finding hurts" },
    { "--threshold-file", type = "file", help = "overrides of the rules; by default /etc/ibtally/health.conf" },
    { "--no-phy", help = "do not read NVIDIA's PHY counters, nor any module" },
    { "--optics", help = "read and judge every module, and not only those of cables with a finding" },
  },
  args_from = "ibtally.readings ibtally.read.scope ibtally.read.expectation",
}

local diagnosis = require "ibtally.diagnosis"
local page = require "ibtally.report.page"
local shown = require "ibtally.report.shown"
local timeline = require "ibtally.report.timeline"
local verdict = require "ibtally.show.verdict"

function main(args)
  if args.output == "" then
    out.reject("--output is empty: is a shell variable unset?")
  end
  verdict.hold_unchecked()

  local steps = {}
  local options = diagnosis.options(args)
  options.with_odd_ones = true
  function options.visit(interval)
    table.insert(steps, timeline.measure(interval))
  end
  local findings, case = diagnosis.with_memory(args, options)
  local charts
  if #steps > 0 then
    charts = timeline.charts(case.before.time, steps, findings)
  end

  verdict.report(case)
  html.save(args.output, page.build(shown.of(case, verdict.unchecked()), charts))
  out.record("report", { file = args.output, text = "Wrote " .. args.output })
end
