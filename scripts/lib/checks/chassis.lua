-- A switch's power supplies.
local reading = require "ibtally.read.reading"

local SUPPLY = { "psu_present", "psu_dc_ok", "psu_fan_ok" }

---@param case Case
---@param node Node
---@param supply Values
---@param number string
local function judge_supply(case, node, supply, number)
  local trouble = supply.psu_dc_ok == 0 and "gives no power" or supply.psu_fan_ok == 0 and "has a dead fan"
  if supply.psu_present ~= 0 and trouble then
    local message = ("power supply %s %s"):format(number, trouble)
    local evidence = ("Power supply %s is plugged in, and %s."):format(number, trouble)
    case:add("dead-supply", { node = node, part = number, message = message, evidence = evidence })
  end
end

---@param case Case
local function run(case)
  if not case.after.sweep or case.after.sweep:having("power_supplies") == 0 then
    return
  end
  for node, sample, _, number in case.after.sweep:rows("power_supplies") do
    judge_supply(case, node, reading.values(sample, SUPPLY), number)
  end
end

---@type Check
return {
  uses = { "power_supplies" },
  kinds = {
    ["dead-supply"] = {
      severity = "major",
      rank = 95,
      advice = "Check its power cord and that circuit; if those are good, replace the supply.",
      present = true,
    },
  },
  run = run,
}
