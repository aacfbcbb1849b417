-- Error counters that cannot show a rise: stuck at their maximum, unreadable or absurd.
local record = require "ibtally.measure.record"

local UNSEEN = "new errors go unseen"
local UNSTICK = "ibtally unstick"
local UNCORRECTABLE = "PortFECUncorrectableBlockCtr"

local WATCHED = { UNCORRECTABLE }
for _, counter in ipairs(pma.counters("errors")) do
  if counter ~= "PortXmitWait" then -- the check for congestion has that
    table.insert(WATCHED, counter)
  end
end

---The stuck counters of one port.
---@class Stuck
---@field label string
---@field counters string[]
---@field counts string[] what each has counted
---@field era string in what time

---@param stuck Stuck
---@return string
local function stuck_text(stuck)
  local counts = table.concat(stuck.counts, ", ")
  return ("In %s, %s has counted %s. It can count no further, so %s."):format(stuck.era, stuck.label, counts, UNSEEN)
end

---@param facts table
---@return string message
---@return string evidence
local function describe(facts)
  local sentences = {}
  for i, stuck in ipairs(facts.stuck) do
    sentences[i] = stuck_text(stuck)
  end
  return facts.stuck[1].counts[1] .. ", and stuck there", table.concat(sentences, " ")
end

---Says so under the finding that the cable has for its errors, or else in one of its own.
---@param case Case
---@param port Port
---@param counters string[]
local function add_stuck(case, port, counters)
  local totals = assert(case.after.sweep:get(port))
  local stuck = { label = port.label, counters = counters, counts = {}, era = record.era_text(record.era(totals)) }
  for i, counter in ipairs(counters) do
    stuck.counts[i] = ("%s at least %s"):format(counter, totals:exact(counter))
  end

  local of_errors = case:find(port, "loses_packets")
  local finding = of_errors or case:add("blind-spot", { port = port, counter = counters[1], weight = #counters })
  finding.facts.stuck = finding.facts.stuck or {}
  table.insert(finding.facts.stuck, stuck)
  finding.command = UNSTICK
  if of_errors then
    local earlier = finding.addendum and finding.addendum.evidence .. " " or ""
    finding.addendum = {
      evidence = ("%s%s is stuck at %s, so %s."):format(earlier, table.concat(counters, ", "), port.label, UNSEEN),
      advice = ("After the repair, `%s` lets it count again."):format(UNSTICK),
    }
  end
end

---Tells whether the PHY counts the failed blocks too, in 64 bits.
---@param case Case
---@param sample Sample
---@param counter string
---@return boolean
local function is_covered(case, sample, counter)
  return counter == UNCORRECTABLE and case.rules.phy and sample:state("phy_effective_errors") == "ok"
end

---@param case Case
local function run(case)
  local sweep = case.delta or case.after.sweep
  if not sweep or sweep:having("errors") == 0 then
    return
  end

  -- It is unchecked as well as a finding, which a site may switch off or rank below --fail-on.
  local hidden = { consequence = UNSEEN, told_by = case.rules["blind-spot"].enabled and "blind-spot" or nil }
  for port, sample in sweep:each(WATCHED, { above = math.huge }) do
    local stuck = {}
    for _, counter in ipairs(WATCHED) do
      local state = sample:state(counter)
      local is_in_doubt = state ~= "ok" and not is_covered(case, sample, counter)
      if is_in_doubt and case:doubt_counter(port, sample, counter, hidden) and state == "saturated" then
        table.insert(stuck, counter)
      end
    end
    if #stuck > 0 then
      add_stuck(case, port, stuck)
    end
  end
end

---@type Check
return {
  uses = { "errors", "fec" },
  kinds = {
    ["blind-spot"] = {
      severity = "minor",
      rank = 200,
      advice = ("`%s` saves a snapshot of these counts, and then lets them start again."):format(UNSTICK),
      describe = describe,
      present = true,
      harmless = true,
    },
  },
  run = run,
}
