-- Counters that are harmless at low rates, and any other that the site has given a limit.
local rises = require "ibtally.measure.rises"
local units = require "ibtally.common.units"

local KIND_OF = {
  PortRcvSwitchRelayErrors = "relay-errors",
  VL15Dropped = "management-drops",
  QP1Dropped = "management-drops",
}

local CONSTRAINTS = { "PortRcvConstraintErrors", "PortXmitConstraintErrors" }

---Lists the counters that have a limit, apart from those that the check for bad cables judges.
---@param rules Rules
---@return string[]
local function limited_counters(rules)
  local of_cables = {}
  for _, counter in ipairs(rises.CABLE) do
    of_cables[counter] = true
  end
  local counters = {}
  for counter in pairs(rules.per_hour) do
    if not of_cables[counter] then
      table.insert(counters, counter)
    end
  end
  return counters
end

---@param rules Rules
---@return string[]
local function sets_with_limits(rules)
  local sets = {}
  for _, counter in ipairs(limited_counters(rules)) do
    table.insert(sets, assert(pma.describe(counter)).set)
  end
  return sets
end

---@param case Case
---@param port Port
---@param sample Sample
---@param rise Rise
local function add_rise(case, port, sample, rise)
  local counter = rise.counter
  local finding = case:add(KIND_OF[counter] or "over-limit", {
    port = port,
    facts = { rises = {}, seconds = sample.seconds },
    weight = rise.count,
    counter = counter,
    value = rise.count,
  })
  table.insert(finding.facts.rises, { label = port.label, rise = rise, per_hour = case.rules.per_hour[counter] })
end

---@param case Case
local function check_limits(case)
  local counters = limited_counters(case.rules)
  for port, sample in case.delta:each(counters) do
    for _, counter in ipairs(counters) do
      local rise = rises.measure(sample, counter, case.rules)
      if rise and rise.too_fast and rise.enough then
        add_rise(case, port, sample, rise)
      elseif assert(pma.describe(counter)).set ~= "errors" then -- the check for blind spots has the errors
        case:doubt_counter(port, sample, counter, { consequence = "it may be over its limit" })
      end
    end
  end
end

---@param case Case
local function check_partitions(case)
  for port, sample in case.delta:each(CONSTRAINTS) do
    local count = 0
    for _, counter in ipairs(CONSTRAINTS) do
      count = count + sample:at_least(counter)
    end
    if count > case.rules.constraint_errors then
      local facts = { label = port.label, packets = count }
      case:add("partition-mismatch", { port = port, facts = facts, weight = count, value = count })
    end
  end
end

---@param message string
---@return fun(facts: table): string, string
local function describe_rises(message)
  return function(facts)
    local sentences = {}
    for i, one in ipairs(facts.rises) do
      sentences[i] = ("At %s: %s in %s, where the limit is %s an hour."):format(
        one.label, rises.text(one.rise), units.duration(facts.seconds), units.si(one.per_hour))
    end
    return message, ("%s%s. %s"):format(message:sub(1, 1):upper(), message:sub(2), table.concat(sentences, " "))
  end
end

---@param facts table
---@return string message
---@return string evidence
local function describe_partition(facts)
  local packets = units.count(facts.packets, "packet")
  return "packets are refused for their partition",
    ("%s refused %s of a partition that it is not in."):format(facts.label, packets)
end

---@type Check
return {
  needs = { "errors" },
  uses = sets_with_limits,
  settings = {
    -- A rise faster than this is a finding. A limit of 0 means any rise at all. A site can add any counter.
    per_hour = {
      SymbolErrorCounter = 120,
      PortFECUncorrectableBlockCtr = 120,
      PortRcvErrors = 120,
      LinkErrorRecoveryCounter = 300,
      LocalLinkIntegrityErrors = 0,
      ExcessiveBufferOverrunErrors = 0,
      PortRcvSwitchRelayErrors = 360000,
      VL15Dropped = 360000,
      QP1Dropped = 360000,
    },
    least_errors = 3, -- fewer than this in a window give no rate
    longest_hours = 10, -- a longer window is allowed no more than this many hours' worth
    constraint_errors = 0, -- in one window
  },
  kinds = {
    ["relay-errors"] = {
      severity = "major",
      rank = 135,
      advice = "Read the subnet manager's log, and look for a job that sends to a host that is gone.",
      describe = describe_rises("the switch drops packets that it has no route for"),
    },
    ["partition-mismatch"] = {
      severity = "major",
      rank = 140,
      advice = "Compare the job's P_Key with the partition file.",
      describe = describe_partition,
    },
    ["over-limit"] = {
      severity = "major",
      rank = 142,
      advice = "`ibtally -e 'help \"COUNTER\"'` says what the counter means.",
      describe = describe_rises("a counter is over the site's limit"),
    },
    ["management-drops"] = {
      severity = "minor",
      rank = 155,
      advice = "Find the tool that floods the fabric with queries, and slow it down.",
      describe = describe_rises("management packets are dropped"),
    },
  },
  run = function(case)
    check_limits(case)
    check_partitions(case)
  end,
}
