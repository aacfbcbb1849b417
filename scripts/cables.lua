script {
  summary = "Pass or fail every cable, and rank them by how near they are to a limit",
  description = [[
A cable fails if `health` has a finding against it. RAW is the bit error rate before FEC, EFFECT after it, and SYMBOL
after retransmission too, each at the worse end: the mean of its record, or the window's if that is worse. ROSE is
the errors of the window, and TOTAL and DOWNS are the record. LIMIT is how much of its nearest limit a cable has used.
On a host's cable DOWNS is the adapter's count, since the switch's includes the host's reboots. A + means at least.
TREND is what a `watch` has seen of its rates and light in 30 days. `ibtally inspect` shows one cable in full.]],
  examples = { "ibtally cables --window 1m --top 20", "ibtally --format csv cables --since yesterday.snap" },
  args = {
    { "--top", type = "integer", min = 1, help = "only this many rows; a terminal gets one screen by default" },
    { "--all", help = "every row, even on a terminal" },
    { "--sort", choices = { "worst", "raw", "effective", "symbol", "errors", "total", "downs", "name" },
      default = "worst", help = "what to rank by" },
    { "--totals", help = "read once, and rank by the totals since each port was last cleared" },
    { "--threshold-file", type = "file", help = "overrides of the rules; by default /etc/ibtally/health.conf" },
    { "--no-phy", help = "do not read NVIDIA's PHY counters, nor any module" },
    { "--optics", help = "read and judge every module, and not only those of cables that fail" },
  },
  args_from = "ibtally.readings ibtally.read.scope",
}

local ber = require "ibtally.measure.ber"
local cablerows = require "ibtally.show.cablerows"
local catalog = require "ibtally.diagnose.catalog"
local collect = require "ibtally.read.collect"
local diagnosis = require "ibtally.diagnosis"
local reading = require "ibtally.read.reading"
local scope = require "ibtally.read.scope"
local trend = require "ibtally.measure.trend"
local trends = require "ibtally.memory.trends"
local units = require "ibtally.common.units"

local SORT_FIELDS = {
  raw = "raw", effective = "effective", symbol = "symbol", errors = "errors", total = "total_errors",
  downs = "total_link_downs",
}
local SHOWN = { fail = term.style("FAIL", "red"), unknown = term.style("?   ", "yellow"), pass = "pass" }
local LINE = "%s %s %5s %7s %7s %7s %6s %6s %5s"
local TREND = " %7s"
local FIXED_COLUMNS, TREND_COLUMNS = 55, 8

-- The source's name, the heading, the summary, what was not checked, and the next prompt.
local ROWS_AROUND = 10

local function take_totals(args, options)
  if args.totals and args.since then
    out.reject("--totals takes one reading, so it cannot start --since another: give only one")
  elseif args.totals then
    return reading.alone(collect.now(options))
  end
  return nil
end

local function sort(rows, by)
  if by ~= "name" then
    return cablerows.sort(rows, SORT_FIELDS[by])
  end
  table.sort(rows, function(a, b)
    if a.link.node ~= b.link.node then
      return a.link.node.label < b.link.node.label
    end
    return a.link.number < b.link.number
  end)
end

local function count_text(count, at_least)
  return units.si(count) .. (count and at_least and "+" or "")
end

local function name_of(row)
  local link = row.link
  return link.peer and link.label .. " <-> " .. link.peer.label or link.label
end

local function limit_text(share)
  if share and share >= 10 then
    return share < 1e4 and ("x%.0f"):format(share) or ("x1e%d"):format(math.log10(share))
  end
  return share and share < 0.005 and "<1%" or units.percent(share)
end

local function report_row(row, name_width, with_trends)
  local link = row.link
  local finding = row.finding or {}
  local name = name_of(row)
  if term.width(name) > name_width then
    name = name .. "\n" .. (" "):rep(5 + name_width) -- the numbers go below, so that no name is cut
  else
    name = term.fit(name, name_width)
  end
  local text = LINE:format(SHOWN[row.verdict], name, limit_text(row.of_limit),
    ber.text(row.raw), ber.text(row.effective), ber.text(row.symbol),
    count_text(row.errors, row.at_least), count_text(row.total_errors, row.total_at_least),
    units.si(row.total_link_downs))
  if with_trends then
    text = text .. TREND:format(row.trend and trend.text(row.trend) or "?")
  end
  if row.finding then
    text = ("%s\n     %s"):format(text, term.style(finding.kind .. ": " .. finding.message, "dim"))
  end
  out.record("cable", {
    port = link,
    verdict = row.verdict,
    kind = finding.kind,
    advice = finding.advice,
    width = link.width,
    speed = link.speed,
    raw_ber = row.raw,
    effective_ber = row.effective,
    symbol_ber = row.symbol,
    errors = row.errors,
    link_downs = row.link_downs,
    at_least = row.at_least,
    total_errors = row.total_errors,
    total_link_downs = row.total_link_downs,
    of_limit = row.of_limit,
    trend = row.trend and row.trend.shape,
    trend_of = row.trend and row.trend.measure,
    trend_from = row.trend and row.trend.earlier,
    trend_to = row.trend and row.trend.value,
    text = text,
  })
end

-- Gives how many of the rows to show. A failed cable takes a line more, and so does a long name.
local function rows_to_show(args, rows, fixed_columns)
  local columns, lines = term.size()
  if args.top or args.all or not lines then
    return math.min(args.top or #rows, #rows)
  end
  local room = lines - ROWS_AROUND
  for i, row in ipairs(rows) do
    local is_long = term.width(name_of(row)) > columns - fixed_columns
    room = room - 1 - (row.finding and 1 or 0) - (is_long and 1 or 0)
    if room < 0 then
      return math.max(i - 1, 1)
    end
  end
  return #rows
end

local function report_rows(rows, shown, fixed_columns)
  local with_trends = fixed_columns > FIXED_COLUMNS
  local width = 5
  for i = 1, shown do
    width = math.max(width, term.width(name_of(rows[i])))
  end
  width = math.max(math.min(width, (term.size() or math.huge) - fixed_columns), 12)
  local heading = LINE:format("    ", term.fit("CABLE", width), "LIMIT", "RAW", "EFFECT", "SYMBOL", "ROSE", "TOTAL",
    "DOWNS")
  out.text(term.style(heading .. (with_trends and TREND:format("TREND") or ""), "bold"))
  for i = 1, shown do
    report_row(rows[i], width, with_trends)
  end
end

local function report_summary(case, rows, shown)
  local counts = { fail = 0, unknown = 0, pass = 0 }
  local with_rates = 0
  for _, row in ipairs(rows) do
    counts[row.verdict] = counts[row.verdict] + 1
    with_rates = with_rates + (row.raw and 1 or 0)
  end

  local span = case.delta and "over " .. units.duration(case.delta.seconds) or "by their totals"
  local text = ("%s %s: %d fail, %d pass, %d not known."):format(
    units.count(#rows, "cable"), span, counts.fail, counts.pass, counts.unknown)
  if with_rates < #rows then
    text = ("%s %d have no PHY data, and are judged by the standard counters."):format(text, #rows - with_rates)
  end
  if shown < #rows then
    text = ("%s %d are shown; --all lists the rest."):format(text, shown)
  end
  if counts.fail > 0 then
    text = text .. " `ibtally inspect PORT` says why one fails, and what to do."
  end
  out.summary {
    cables = #rows,
    failed = counts.fail,
    passed = counts.pass,
    unknown = counts.unknown,
    seconds = case.delta and case.delta.seconds,
    text = term.wrap(text, (term.size() or 120) - 1),
  }
end

function main(args)
  local options = diagnosis.options(args, catalog.cables)
  local findings, case = diagnosis.with_memory(args, options, take_totals(args, options))

  local rows = cablerows.list(case)
  local known = options.remembered and options.remembered.parts
  local all_trends = known and trends.list(known.kept, true) or {}
  cablerows.add_trends(rows, all_trends)
  sort(rows, args.sort)
  local fixed_columns = FIXED_COLUMNS + (#all_trends > 0 and TREND_COLUMNS or 0)
  local shown = rows_to_show(args, rows, fixed_columns)
  report_rows(rows, shown, fixed_columns)
  for _, finding in ipairs(findings) do
    if cablerows.is_against_cable(finding) then
      diagnosis.report(finding, false)
    elseif catalog.kind_of(finding).takes_cables then
      diagnosis.report(finding, ("%s: %s"):format(finding.kind, finding.message)) -- its cables have no rows
    end
  end
  report_summary(case, rows, shown)
  scope.report_caveat(options.scope)
end
