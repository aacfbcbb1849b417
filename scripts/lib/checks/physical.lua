-- Bit error rates that FEC and retransmission still hide, and modules that are outside their limits.
local ber = require "ibtally.measure.ber"
local cabling = require "ibtally.common.cabling"
local clears = require "ibtally.measure.clears"
local limits = require "ibtally.measure.berlimits"
local subjects = require "ibtally.common.subjects"
local optics = require "ibtally.measure.optics"

-- One block that FEC cannot repair has this many bad bits, so fewer of them are too few to give a rate.
local BITS_PER_EVENT = { raw = 1, effective = 16, symbol = 1 }

---A port whose rates may be above its limits.
---@class Candidate
---@field port Port
---@field rates BitErrorRates
---@field stages Stage[] those that had enough errors to judge

---@param case Case
---@param port Port
---@param stage Stage
---@param rates BitErrorRates
---@return boolean
local function can_judge(case, port, stage, rates)
  local errors = rates.errors[stage]
  if errors and errors < case.rules.least_errors * BITS_PER_EVENT[stage] then
    return false
  end
  -- Where the standard counter has these errors too, its own limit has judged them.
  local rise = stage == "symbol" and not rates.lifetime and case.delta:get(port)
  return not (rise and rise:state("SymbolErrorCounter") == "ok" and rise.SymbolErrorCounter > 0)
end

---Clearing the standard counters can clear these too, and has been reported.
---@param case Case
---@param port Port
---@param doubt Doubt
---@return boolean
local function was_cleared_whole(case, port, doubt)
  return doubt.kind == "reset" and clears.of(case.delta:get(port)) ~= nil
end

---@param case Case
---@param allowed Limits
---@return Candidate[]
local function find_candidates(case, allowed)
  local strictest_at = {}
  local candidates = {}
  for _, port in ipairs(case.after.ports) do
    local rates, doubt = ber.of(port, assert(case.after.sweep), case.delta)
    if doubt and not case:is_explained(port) and not was_cleared_whole(case, port, doubt) then
      case:doubt(doubt)
    end

    local speed = port.speed or "unknown"
    strictest_at[speed] = strictest_at[speed] or {}
    local strictest, stages = strictest_at[speed], nil
    for _, stage in ipairs(rates and ber.STAGES or {}) do
      ---@cast rates BitErrorRates
      strictest[stage] = strictest[stage] or select(2, allowed:of(stage, limits.traits(port)))
      if (rates[stage] or 0) > strictest[stage] and can_judge(case, port, stage, rates) then
        stages = stages or {}
        table.insert(stages, stage)
      end
    end
    candidates[#candidates + 1] = stages and { port = port, rates = rates, stages = stages }
  end
  return candidates
end

---@param case Case
---@param port Port
---@return LinkTraits
local function traits_of(case, port)
  local fec = case:values("phy_link", port).link_fec
  local medium = case:values("phy_module", port).module_medium
  return limits.traits(port, fec, medium ~= "unknown" and medium or nil)
end

---Reads one more page of the candidates that could still be above a limit.
---@param case Case
---@param allowed Limits
---@param candidates Candidate[]
---@param set string
local function learn(case, allowed, candidates, set)
  local ports = {}
  for _, candidate in ipairs(candidates) do
    local traits = traits_of(case, candidate.port)
    for _, stage in ipairs(candidate.stages) do
      local _, strictest = allowed:of(stage, traits)
      if candidate.rates[stage] > strictest then
        table.insert(ports, candidate.port)
      end
    end
  end
  case:ask(set, ports)
end

---@param case Case
---@param allowed Limits
---@param candidate Candidate
local function judge(case, allowed, candidate)
  local port, rates = candidate.port, candidate.rates
  local traits = traits_of(case, port)
  local over, excess, worst = {}, 0, nil
  for _, stage in ipairs(candidate.stages) do
    local limit = allowed:of(stage, traits)
    if rates[stage] > limit then
      table.insert(over, { stage = stage, rate = rates[stage], limit = limit })
      excess = math.max(excess, rates[stage] / math.max(limit, 1e-30))
      worst = stage
    end
  end
  if not worst then
    return
  end

  local loses_packets = worst == "symbol" and rates.symbol > case.rules.bit_error_rate and not rates.lifetime
  local earlier = not loses_packets and case:find(port, "bit_errors")
  local finding = earlier or case:add(loses_packets and "bad-cable" or "degrading-link", {
    port = port,
    facts = { ends = {}, victims = loses_packets and {} or nil, seconds = case.delta and case.delta.seconds },
    weight = 0,
    counter = worst .. "_ber",
    value = rates[worst],
    level = rates[worst],
    bit_error_rate = loses_packets and rates.symbol or nil,
  })
  finding.facts.bit_error_rates = finding.facts.bit_error_rates or {}
  table.insert(finding.facts.bit_error_rates, { label = port.label, over = over, lifetime = rates.lifetime })
  if #finding.facts.ends == 0 then
    finding.weight = math.max(finding.weight, excess)
  end
end

---@param case Case
---@param link Port
---@param alarmed table<string, boolean> what has been said of each module; changed in place
local function judge_modules(case, link, alarmed)
  local ends, modules = { link, link.peer }, {}
  for i, port in ipairs(ends) do
    modules[i] = case:values("phy_module", port)
    if optics.is_absurd(port, modules[i]) then
      local message = "the module gave impossible values, so it is not judged"
      case:doubt { kind = "impossible", port = port, message = message }
    end
  end

  local is_new = false
  for _, suspect in ipairs(optics.examine(ends, modules, case.rules)) do
    local at = suspect.label == link.label and 1 or 2
    local serial = suspect.part == "hot-module" and modules[at].module_serial
    local key = ("%s %s %s"):format(ends[at].node.guid, serial or ends[at].number, suspect.part)
    if suspect.alarm and not alarmed[key] then
      alarmed[key] = true
      is_new = true
    end
  end
  if is_new and not case:find(link, "bit_errors") then
    case:add("module-alarm", { port = link })
  end
end

---@param case Case
---@param ports Port[]
---@return boolean
local function has_any_module(case, ports)
  for _, port in ipairs(ports) do
    if case:values("phy_module", port).module_medium then
      return true
    end
  end
  return false
end

---@param case Case
local function run_optics(case)
  local links = cabling.links(case.after.ports)
  local ends = {}
  for _, link in ipairs(links) do
    table.insert(ends, link)
    table.insert(ends, link.peer)
  end
  case:ask("phy_module", ends)
  if #links > 0 and not has_any_module(case, ends) then
    case:doubt { kind = "no-phy", message = "no port gave its module's data, so the optics were not checked" }
    return
  end
  local alarmed = {}
  for _, link in ipairs(links) do
    judge_modules(case, link, alarmed)
  end
end

---@param case Case
local function run(case)
  if not case.rules.phy or not case.after.sweep then
    return
  end
  if case.after.sweep:having("phy_errors") > 0 then
    local allowed = limits.parse(case.rules)
    local candidates = find_candidates(case, allowed)
    -- The FEC mode clears most candidates, which spares their modules.
    learn(case, allowed, candidates, "phy_link")
    learn(case, allowed, candidates, "phy_module")
    for _, candidate in ipairs(candidates) do
      judge(case, allowed, candidate)
    end
  end
  -- Modules are read as they are now, which says nothing about a step of a history.
  if case.rules.optics and case.after == case.latest then
    run_optics(case)
  end
end

---A rate is judged where it is known, and a module if all were read.
---@param case Case
---@param finding Finding
---@return boolean
local function judged(case, finding)
  local found = case.after.fabric
  local port = subjects.find(finding.subject, found) or subjects.find_peer(finding.subject, found)
  if not port or not case.rules.phy or not case:has_read(finding.subject, finding.counter) then
    return false
  elseif finding.counter then
    return ber.of(port, assert(case.after.sweep), case.delta) ~= nil
  end
  return case.rules.optics
end

---@param rules Rules
---@return CheckSet[]
local function uses(rules)
  return rules.phy and { "phy_errors", "phy_uptime" } or {}
end

---@return string message
---@return string evidence the suspects follow
local function describe_alarm()
  return "a module is outside its limits", "The link has no errors yet."
end

---@type Check
return {
  uses = uses,
  settings = {
    phy = true,
    optics = false,
    -- After NVIDIA's error levels. raw_bit_error_rate is the raw limit of every other link.
    ber_limit = {
      "raw 1e-6 NDR copper",
      "raw 1e-7 NDR copper fec=7",
      "raw 1e-9 EDR",
      "effective 1e-11",
      "effective 1e-13 no-plr",
      "symbol 1e-14",
      "symbol 1e-13 no-plr",
    },
    dim_lane_db = 2,
    module_celsius = 70,
  },
  kinds = {
    ["module-alarm"] = {
      severity = "minor",
      rank = 147,
      advice = "Reseat the module; if that stays so, replace it.",
      describe = describe_alarm,
      cable = true,
      present = true,
    },
  },
  validate = limits.parse,
  run = run,
  judged = judged,
}
