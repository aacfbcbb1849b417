script {
  summary = "Say what is wrong with the fabric, where, and what to do",
  description = [[
Reads every port twice, and judges its state, what rose in between, and the record in its totals. It clears nothing.
With --hosts it also covers the paths between them.
A site adds a check of its own as checks/NAME.lua in /etc/ibtally/scripts.]],
  examples = {
    "ibtally health --window 1m --expect cabling.topo",
    "ibtally health --since 2d --history /var/lib/ibtally/history",
    "ibtally --fabric /var/tmp/ibdiagnet2 health",
  },
  args = {
    { "--jobs", help = "ask Slurm which running jobs each finding hurts" },
    { "--threshold-file", type = "file", help = "overrides of the rules; by default /etc/ibtally/health.conf" },
    { "--no-phy", help = "do not read NVIDIA's PHY counters, nor any module" },
    { "--optics", help = "read and judge every module, and not only those of cables with a finding" },
    { "--rules", help = "print the thresholds, severities and advice in force, and read nothing" },
    { "--all", help = "show everything in full, with what the window rules out and which ports lack which counters" },
  },
  args_from = "ibtally.readings ibtally.read.scope ibtally.read.expectation",
}

local catalog = require "ibtally.diagnose.catalog"
local collect = require "ibtally.read.collect"
local diagnosis = require "ibtally.diagnosis"
local faults = require "ibtally.faults"
local published = require "ibtally.report.published"
local reading = require "ibtally.read.reading"
local tracker = require "ibtally.track.tracker"
local verdict = require "ibtally.show.verdict"

---@param name string
---@param value any
local function print_rule(name, value)
  local text = tostring(value)
  out.record("rule", { name = name, value = text, text = name .. " = " .. text })
end

---Prints a table as lines that health.conf takes. A list is one line for each of its items.
---@param name string|nil
---@param value any
local function print_rules(name, value)
  if type(value) ~= "table" then
    return print_rule(assert(name), value)
  end
  for key, inner in pairs(value) do
    if type(key) == "number" then
      print_rule(assert(name), inner)
    else
      print_rules(name and name .. "." .. key or key, inner)
    end
  end
end

---Reports the changes of earlier rounds that still hold, such as a switch that has not come back.
---@param book Book
---@param case Case
local function report_lasting(book, case)
  for _, fault in ipairs(book:open()) do
    if catalog.kind_of(fault.seen).persists and not case.by_key[fault.seen.key] then
      diagnosis.report(fault.seen --[[@as Finding]])
    end
  end
end

---Under `serve`, each round judges the time since the one before.
---@param args table
local function go_on(args)
  local book = faults.book()
  local options = diagnosis.options(args)
  local before

  local function work()
    verdict.hold_unchecked()
    if before then
      diagnosis.refresh(options, args)
    else
      before = collect.next(nil, options)
      clock.sleep(args.window)
    end
    local after = collect.next(before, options)
    options.open = book:open()
    local _, case = diagnosis.with_memory(args, options, reading.pair(before, after, true))
    before = after
    verdict.report(case, { in_full = true })

    tracker.enter(book, case, { quiet = 0, is_alerting = true })
    report_lasting(book, case)
    book:take_events()
    book:forget_old(math.huge)
    published.update(case, book:open(), verdict.unchecked())
  end
  clock.rounds { every = args.window, work = work }
end

---@param args table
function main(args)
  if args.rules then
    return print_rules(nil, diagnosis.rules(args))
  elseif state.round() and not args.since and fabric.traits().live then
    return go_on(args)
  end

  verdict.hold_unchecked()
  local options = diagnosis.options(args)
  options.with_odd_ones = true
  local _, case = diagnosis.with_memory(args, options)
  verdict.report(case, { in_full = args.all, with_coverage = args.all })
end
