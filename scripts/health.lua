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
    { "--jobs", help = "ask Slurm which running jobs each finding hurts" },
    { "--threshold-file", type = "file", help = "overrides of the rules; by default /etc/ibtally/health.conf" },
    { "--no-phy", help = "do not read NVIDIA's PHY counters, nor any module" },
    { "--optics", help = "read and judge every module, and not only those of cables with a finding" },
    { "--rules", help = "print the thresholds, severities and advice in force, and read nothing" },
    { "--all", help = "show everything in full, even if it does not fit the screen" },
  },
  args_from = "ibtally.readings ibtally.scope ibtally.expectation",
}

local diagnosis = require "ibtally.diagnosis"
local readings = require "ibtally.readings"
local rules = require "ibtally.diagnosis.rules"
local scope = require "ibtally.scope"
local served = require "ibtally.watch.served"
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
  scope.resolve(args)
  local options = diagnosis.options(args)
  if state.round() and not args.since and fabric.traits().live then
    return served.health(args, options)
  end
  local _, case = diagnosis.run(readings.take(args, nil, options.expect), options)
  diagnosis.mention_odd_ones(case)
  verdict.report(case, args.all)
end
