-- Error counters that cannot show a rise: stuck at their maximum, unreadable or absurd.
local UNSEEN = "new errors go unseen"

local UNCORRECTABLE = "PortFECUncorrectableBlockCtr"

local WATCHED = { UNCORRECTABLE }
for _, counter in ipairs(pma.counters("errors")) do
  if counter ~= "PortXmitWait" then -- the check for congestion has that
    table.insert(WATCHED, counter)
  end
end

---Gives the commands that clear some counters of one port, and nothing else of PortCounters.
---@param port Port
---@param totals Sample
---@param stuck string[]
---@return string
local function commands(port, totals, stuck)
  local narrow, wide, fec = 0, 0, false
  for _, counter in ipairs(stuck) do
    local masks = assert(pma.describe(counter)).reset_masks
    if masks.PortCounters then
      narrow = narrow + masks.PortCounters
    else
      fec = true
    end
    -- Mostly it is the narrow form that sticks, beside a wide one that does not count.
    if masks.PortCountersExtended and totals:at_least(counter) > 2 ^ 63 then
      wide = wide + masks.PortCountersExtended
    end
  end

  local list = {}
  local place = ("-G %s %d"):format(port.guid, port.number)
  if fec then
    table.insert(list, "ibtally perfquery -R -T " .. place)
  end
  if narrow > 0 then
    table.insert(list, ("ibtally perfquery -R %s 0x%x"):format(place, narrow))
  end
  if wide > 0 then
    table.insert(list, ("ibtally perfquery -R -x %s 0x%x"):format(place, wide))
  end
  return table.concat(list, "; ")
end

---@param facts table
---@return string message
---@return string evidence
local function describe(facts)
  local sentences = {}
  for i, one in ipairs(facts.stuck) do
    sentences[i] = ("%s is saturated at %s, so %s."):format(table.concat(one.counters, ", "), one.label, UNSEEN)
  end
  return facts.stuck[1].counters[1] .. " is saturated", table.concat(sentences, " ")
end

---Says so under the finding that the cable has for its errors, or else in one of its own.
---@param case Case
---@param port Port
---@param stuck string[]
local function add_stuck(case, port, stuck)
  local of_errors = case:find(port, "loses_packets")
  local finding = of_errors or case:add("blind-spot", { port = port, counter = stuck[1], weight = #stuck })

  finding.facts.stuck = finding.facts.stuck or {}
  table.insert(finding.facts.stuck, { label = port.label, counters = stuck })
  if of_errors then
    local _, evidence = describe(finding.facts)
    finding.addendum = { evidence = evidence, advice = "Then clear:" }
  end
  local command = commands(port, assert(case.after.sweep:get(port)), stuck)
  if finding.command then
    command = finding.command .. "; " .. command
  end
  finding.command = command
end

---@param case Case
local function run(case)
  local hidden = { consequence = UNSEEN, is_told = case.rules["blind-spot"].enabled }
  for port, delta in case.delta:each(WATCHED) do
    local stuck = {}
    for _, counter in ipairs(WATCHED) do
      local state = delta:state(counter)
      local is_covered = counter == UNCORRECTABLE and case:has_phy_count(port, "phy_effective_errors")
      -- It is unchecked as well as a finding, which a site may switch off or rank below --fail-on.
      if state ~= "ok" and not is_covered and case:doubt_counter(port, delta, counter, hidden) then
        stuck[#stuck + 1] = state == "saturated" and counter or nil
      end
    end
    if #stuck > 0 then
      add_stuck(case, port, stuck)
    end
  end
end

---@type Check
return {
  needs = { "errors" },
  uses = { "fec" },
  kinds = {
    ["blind-spot"] = {
      severity = "minor",
      rank = 200,
      advice = "Clear it with:",
      describe = describe,
      present = true,
      harmless = true,
    },
  },
  run = run,
}
