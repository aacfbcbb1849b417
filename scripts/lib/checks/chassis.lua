-- A switch's power supplies, its fans, and the temperature of its chip.
local fans = require "ibtally.checks.chassis.fans"
local hardware = require "ibtally.read.hardware"
local subjects = require "ibtally.common.subjects"
local units = require "ibtally.common.units"

---@class Case
---@field hardware table<Node, Hardware> what this check has judged

---@class DiagnosisOptions
---@field hardware? table<Node, Hardware> judge this, which the script has read itself

---@param case Case
---@param node Node
---@param supply Part
local function judge_supply(case, node, supply)
  local trouble = supply.psu_dc_ok == 0 and "gives no power" or supply.psu_fan_ok == 0 and "has a dead fan"
  if supply.psu_present == 0 or not trouble then
    return
  end

  local evidence = ("Power supply %s is plugged in, and %s."):format(supply.number, trouble)
  if supply.psu_serial then
    evidence = ("%s Its serial number is %s."):format(evidence, supply.psu_serial)
  end
  case:add("dead-supply", {
    node = node,
    part = supply.number,
    message = ("power supply %s %s"):format(supply.number, trouble),
    evidence = evidence,
  })
end

---@param case Case
---@param node Node
---@param chip Values
local function judge_chip(case, node, chip)
  local celsius = chip.chip_celsius
  local limit = chip.chip_celsius_high or case.rules.chip_limit_celsius
  if not celsius or celsius < limit - case.rules.chip_margin_celsius then
    return
  end

  local whose = chip.chip_celsius_high and "its own limit is" or "its limit is taken to be"
  case:add("hot-chip", {
    node = node,
    severity = celsius >= limit and "major" or nil,
    message = ("its chip is at %.0f C"):format(celsius),
    evidence = ("The switch's chip is at %.0f C, and %s %.0f C."):format(celsius, whose, limit),
    facts = { celsius = celsius, limit = limit },
    weight = celsius,
  })
end

---Tells whether the live switches are any business of a reading. A question about some hosts is about their cables.
---@param from Reading
---@param rules Rules
---@return boolean
local function asks_switches(from, rules)
  local is_about_hosts = from.scope ~= nil and #from.scope.hosts > 0
  return rules.phy and not is_about_hosts
end

-- The hardware is best read last. With this many ports that takes long, so it is read between the readings.
local MANY_PORTS = 10000

---@param first Reading
---@param rules Rules
local function prepare(first, rules)
  if #first.ports > MANY_PORTS and asks_switches(first, rules) then
    hardware.of(first, rules.hardware_seconds)
  end
end

---@param own Hardware
---@return boolean
local function is_unreported(own)
  return not own.failure and #own.supplies == 0 and #own.fans == 0
end

---@param case Case
local function run(case)
  local is_asked = case.after == case.latest and asks_switches(case.after, case.rules)
  local max_age = is_asked and case.rules.hardware_seconds or nil
  local all = case.options.hardware or hardware.of(case.after, max_age)
  case.hardware = all
  local usual_counts = fans.usual_counts(all)

  local unreported = {}
  for node, own in pairs(all) do
    for _, supply in ipairs(own.supplies) do
      judge_supply(case, node, supply)
    end
    fans.judge(case, node, all)
    fans.judge_count(case, node, own, usual_counts)
    judge_chip(case, node, own.chip)

    if own.failure then
      local message = "a switch's supplies, fans and temperature were not all read: " .. own.failure.message
      case:doubt { kind = own.failure.kind, port = case.after.fabric:find(node.guid), message = message }
    elseif own.read and is_unreported(own) then
      table.insert(unreported, node.label)
    end
  end

  if #unreported > 0 and not case.is_step then
    table.sort(unreported)
    table.insert(case.notes, ("Supplies and fans are not reported by %s."):format(units.some(unreported)))
  end
end

---@param parts Part[]
---@param is_known fun(part: Part): boolean
---@return boolean
local function are_all_known(parts, is_known)
  for _, part in ipairs(parts) do
    if not is_known(part) then
      return false
    end
  end
  return #parts > 0
end

---For each kind, whether a switch has reported what it would take to find it again.
---@type table<string, fun(own: Hardware): boolean>
local IS_REPORTED = {
  ["dead-supply"] = function(own)
    return are_all_known(own.supplies, function(supply)
      return supply.psu_present == 0 or supply.psu_dc_ok ~= nil
    end)
  end,
  ["dead-fan"] = function(own)
    return are_all_known(own.fans, function(fan)
      return fan.fan_too_slow ~= nil or fan.fan_rpm ~= nil
    end)
  end,
  ["missing-fan"] = function(own)
    return #own.fans > 0 and own.identity.switch_part ~= nil
  end,
  ["hot-chip"] = function(own)
    return own.chip.chip_celsius ~= nil
  end,
}

---@param case Case
---@param finding Finding
---@return boolean
local function judged(case, finding)
  local port = subjects.find(finding.subject, case.after.fabric)
  local own = port and case.hardware[port.node]
  return own ~= nil and not own.failure and IS_REPORTED[finding.kind](own)
end

---@param rules Rules
local function validate(rules)
  if rules.hardware_seconds < 1 then
    out.reject("hardware_seconds must be at least 1: to read no hardware, set phy = false")
  end
end

---@type Check
return {
  settings = { hardware_seconds = 300, chip_limit_celsius = 105, chip_margin_celsius = 10 },
  validate = validate,
  kinds = {
    ["dead-supply"] = {
      severity = "major",
      rank = 95,
      advice = "Check its power cord and that circuit; if those are good, replace the supply.",
      present = true,
      spare_part = true,
      harmless = true,
    },
    ["dead-fan"] = {
      severity = "major",
      rank = 96,
      advice = "Find the fan unit by its light, and replace it. Leave it in until the new one is at hand.",
      present = true,
      spare_part = true,
      harmless = true,
    },
    ["hot-chip"] = {
      severity = "minor",
      rank = 97,
      advice = "Check the switch's fans, its air inlet and the cooling of its rack.",
      present = true,
      spare_part = true,
      harmless = true,
    },
    ["missing-fan"] = {
      severity = "minor",
      rank = 98,
      advice = "See whether a fan unit is missing or loose.",
      present = true,
      spare_part = true,
      harmless = true,
    },
  },
  prepare = prepare,
  run = run,
  judged = judged,
}
