script {
  summary = "Say what is wrong with the fabric, where, and what to do",
  description = [[
Reads every port twice and judges what rose in between. It clears nothing.
A site adds a check of its own as checks/NAME.lua in /etc/ibtally/scripts.]],
  examples = {
    "ibtally health --window 1m --expect cabling.topo",
    "ibtally health --since 2d --history /var/lib/ibtally/history",
    "ibtally --fabric /var/tmp/ibdiagnet2 health",
  },
  args = {
    { "--expect", type = "path", help = "a saved topology, to find what is missing, extra or moved" },
    { "--expect-rate", placeholder = "RATE", help = "the least that any link should run at, as in 4xHDR or 200" },
    { "--threshold-file", type = "file", help = "overrides of the rules; by default /etc/ibtally/health.conf" },
    { "--no-phy", help = "do not read NVIDIA's PHY counters, nor any module" },
    { "--optics", help = "read and judge every module, and not only those of cables with a finding" },
    { "--rules", help = "print the thresholds, severities and advice in force, and read nothing" },
    { "--all", help = "show everything in full, even if it does not fit the screen" },
  },
  args_from = "ibtally.readings",
}

local diagnosis = require "ibtally.diagnosis"
local readings = require "ibtally.readings"
local rules = require "ibtally.diagnosis.rules"
local verdict = require "ibtally.verdict"

local function print_rule(name, value)
  local text = tostring(value)
  out.record("rule", { name = name, value = text, text = name .. " = " .. text })
end

-- Prints a table as lines that health.conf takes. A list is one line for each of its items.
local function print_rules(name, value)
  if type(value) ~= "table" then
    return print_rule(name, value)
  end
  for key, inner in pairs(value) do
    if type(key) == "number" then
      print_rule(name, inner)
    else
      print_rules(name and name .. "." .. key or key, inner)
    end
  end
end

function main(args)
  diagnosis.load_rules(args.threshold_file)
  diagnosis.choose_phy(args)
  if args.rules then
    return print_rules(nil, rules)
  end

  verdict.hold_unchecked()
  local options = {
    expect = args.expect and readings.expected(args.expect, args.hosts),
    expect_gbps = args.expect_rate and fabric.gbps(args.expect_rate),
  }
  local _, case = diagnosis.run(readings.take(args, nil, options.expect), options)
  verdict.report(case, args.all)
end
