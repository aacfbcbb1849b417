-- Everything that differs between two readings of a fabric, for `diff`: cabling, parts, firmware and error counters.
local clears = require "ibtally.measure.clears"
local compare = require "ibtally.checks.topology.compare"
local differences = require "ibtally.checks.topology.differences"
local doubts = require "ibtally.common.doubts"
local inventory = require "ibtally.measure.inventory"
local rises = require "ibtally.measure.rises"

-- Any other counter's rise is minor.
local IS_MAJOR = { LinkDownedCounter = true }
for _, counter in ipairs(rises.CABLE) do
  IS_MAJOR[counter] = true
end

local ERRORS = {}
for _, counter in ipairs(pma.counters("errors")) do
  if counter ~= "PortXmitWait" then
    table.insert(ERRORS, counter)
  end
end

---@param case Case
---@param port Port
---@param sample Sample
---@param counter string
local function judge_counter(case, port, sample, counter)
  local state = sample:state(counter)
  local value = sample:at_least(counter)
  if value > 0 then
    local message = ("%s +%.0f at %s"):format(counter, value, port.label)
    if state ~= "ok" then
      message = ("%s, or more (%s)"):format(message, state)
    end
    case:add("counter-rose", {
      port = port,
      part = port == port.link and counter or "peer " .. counter,
      severity = IS_MAJOR[counter] and "major" or "minor",
      message = message,
      advice = pma.describe(counter).advice,
      counter = counter,
      value = value,
      weight = value,
      fields = { state = state },
    })
  end

  local cause = state ~= "reset" and doubts.cause(counter, state)
  if cause then
    case:doubt { kind = state, port = port, counter = counter, message = cause .. ", so its rise is not known" }
  end
end

---@param case Case
local function add_rises(case)
  for port, sample in case.delta:each(clears.WATCHED) do
    local clear = clears.of(sample)
    if clear then
      case:doubt(clears.doubt(port, clear))
    end
  end
  for port, sample in case.delta:each(ERRORS) do
    for _, counter in ipairs(ERRORS) do
      judge_counter(case, port, sample, counter)
    end
  end
end

---@param case Case
local function add_changed_parts(case)
  for _, change in ipairs(inventory.compare(assert(case.before.sweep), assert(case.after.sweep))) do
    local is_far_end = change.port and change.port ~= change.port.link
    case:add(change.kind, {
      port = change.port,
      node = change.node,
      part = is_far_end and "peer" or nil,
      message = change.message,
      fields = { old = change.old, new = change.new },
    })
  end
end

---@param case Case
local function run(case)
  differences.add_cut_off(case)
  for _, change in ipairs(compare.cabling(case.before, case.after)) do
    differences.add(case, change, "compared with " .. case.before.file)
  end
  if inventory.is_in(case.before.sweep) and inventory.is_in(case.after.sweep) then
    add_changed_parts(case)
  end
  if case.delta then
    add_rises(case)
  end
end

---@param facts table
---@return string message
local function describe_change(facts)
  return facts.change
end

local IF_MEANT = "If that was meant, nothing needs doing."

---@type Check
return {
  kinds = {
    ["faster-link"] = {
      severity = "minor",
      rank = 194,
      advice = IF_MEANT,
      describe = describe_change,
      harmless = true,
    },
    ["replaced-module"] = { severity = "minor", rank = 195, advice = IF_MEANT, harmless = true },
    ["changed-firmware"] = { severity = "minor", rank = 196, advice = IF_MEANT, harmless = true },
  },
  run = run,
}
