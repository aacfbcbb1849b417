-- Cables on which bits arrive wrong, now or in their record, and the damage that spreads from them.
local ber = require "ibtally.measure.ber"
local cabling = require "ibtally.common.cabling"
local ends = require "ibtally.checks.damage.ends"
local harm = require "ibtally.checks.damage.harm"
local limits = require "ibtally.measure.berlimits"
local margin = require "ibtally.measure.margin"
local spread = require "ibtally.checks.damage.spread"
local subjects = require "ibtally.common.subjects"
local units = require "ibtally.common.units"
local words = require "ibtally.checks.damage.words"

---@param case Case
---@param allowed Limits
---@param all DamagedEnds
---@param port Port
---@return Trial
local function trial_of(case, allowed, all, port)
  local link = margin.traits(case, port)
  return { case = case, port = port, damaged = all.at[port], link = link, limits = allowed }
end

---Tells whether knowing more of a link could put one of its rates over a limit.
---@param trial Trial
---@return boolean
local function may_be_over(trial)
  for _, measured in ipairs(trial.damaged.measurements) do
    local _, strictest = trial.limits:of(measured.stage, trial.link)
    if harm.compare(trial, measured, strictest) ~= "within" then
      return true
    end
  end
  return false
end

---Has one more page read of the ports whose verdict may depend on it.
---@param case Case
---@param allowed Limits
---@param all DamagedEnds
---@param set string
local function learn(case, allowed, all, set)
  local ports = {}
  for _, port in ipairs(all.ports) do
    if may_be_over(trial_of(case, allowed, all, port)) then
      table.insert(ports, port)
    end
  end
  case:ask(set, ports)
end

---What is wrong with one cable.
---@class DamagedCable
---@field ports Port[] the ends that have harm, the first found first
---@field harms Harm[]

---@param case Case
---@param allowed Limits
---@param all DamagedEnds
---@return DamagedCable[] cables
---@return table<Port, TooFew[]> unclear the ports of other cables
local function judge_ends(case, allowed, all)
  local cables, cable_of, unclear = {}, {}, {}
  for _, port in ipairs(all.ports) do
    local harms, too_few = harm.judge(trial_of(case, allowed, all, port))
    unclear[port] = #too_few > 0 and too_few or nil
    if #harms > 0 and not cable_of[port.link] then
      cable_of[port.link] = { ports = {}, harms = {} }
      table.insert(cables, cable_of[port.link])
    end
    if #harms > 0 then
      table.insert(cable_of[port.link].ports, port)
    end
    for _, one in ipairs(harms) do
      table.insert(cable_of[port.link].harms, one)
    end
  end

  for port in pairs(unclear) do
    if cable_of[port.link] then
      unclear[port] = nil
    end
  end
  return cables, unclear
end

---A burst is over at once, and a steady fault is not. So a second look tells them apart.
---@param case Case
---@param all DamagedEnds changed in place
---@param unclear table<Port, TooFew[]>
---@return boolean has_looked
local function look_again(case, all, unclear)
  local ports = {}
  for port in pairs(unclear) do
    table.insert(ports, port)
  end
  local later = case:look_again(ports)
  if not later then
    return false
  end

  for port, sample in later:each() do
    for _, few in ipairs(unclear[port]) do
      all.at[port].goes_on[few.counter] = sample:at_least(ber.COUNTER_OF[few.counter] or few.counter) > 0
    end
  end
  return true
end

---@param case Case
---@param unclear table<Port, TooFew[]>
local function doubt_too_few(case, unclear)
  local advice = case.waited and "Try a longer --window" or "Compare readings that are further apart"
  local message = "errors came, but too few to tell their rate"
  for port, too_few in pairs(unclear) do
    for _, few in ipairs(too_few) do
      if not few.is_vouched then
        case:doubt { kind = "too-few-errors", port = port, message = message, advice = advice }
      end
    end
  end
end

---@param damaged DamagedEnd
---@return number|nil
local function rate_that_loses(damaged)
  for _, measured in ipairs(damaged.measurements) do
    if measured.limit and measured.stage == "symbol" then
      return damaged.bit_error_rate or measured.rate
    end
  end
  return damaged.bit_error_rate
end

---A link that has gone down since its errors is still the cable that it was.
---@param case Case
---@param port Port
---@return Subject
local function cable_at(case, port)
  local earlier = not port.peer and case.before.fabric:find(port)
  return subjects.cable(earlier or port)
end

---@param case Case
---@param all DamagedEnds
---@param cable DamagedCable
---@param marked Marked
local function add_cable(case, all, cable, marked)
  local sum = harm.sum(cable.harms)
  local facts = { ends = {}, seconds = case.delta and case.delta.seconds }
  facts.victims = sum.loses and {} or nil
  for i, port in ipairs(cable.ports) do
    facts.ends[i] = all.at[port]
    for _, victim in ipairs(sum.loses and case.delta and spread.follow(case, marked, port) or {}) do
      table.insert(facts.victims, victim)
    end
  end

  case:add(sum.loses and "bad-cable" or "degrading-link", {
    port = cable.ports[1],
    subject = cable_at(case, cable.ports[1]),
    severity = sum.severity,
    in_record = sum.lifetime,
    facts = facts,
    counter = sum.counter,
    value = sum.value,
    level = sum.level,
    weight = sum.weight,
    bit_error_rate = sum.loses and rate_that_loses(facts.ends[1]) or nil,
  })
end

---Gives the rate that most links run at.
---@param from Reading
---@return number|nil
local function usual_gbps(from)
  local usual, most, is_counted = nil, 0, {}
  for _, sort in ipairs(cabling.sorts_of(from)) do
    local gbps = sort.peer and sort.gbps
    if gbps and not is_counted[gbps] then
      is_counted[gbps] = true
      local count = #fabric.where(from.ports, function(port)
        return port.peer and port.gbps == gbps
      end)
      if count > most then
        usual, most = gbps, count
      end
    end
  end
  return usual
end

---Says what a quiet link has proved, if that is less than the site wants.
---@param case Case
local function note_window(case)
  local gbps = usual_gbps(case.after)
  if not gbps or case.delta.count == 0 then
    return
  end
  local wanted = case.rules.bit_error_rate
  local least_rate = case.rules.least_errors / (gbps * 1e9 * case.delta.seconds)
  if wanted > 0 and least_rate > wanted then
    local needed = math.ceil(case.delta.seconds * least_rate / wanted)
    local longer = case.waited and ("--window %.0fs"):format(needed) or units.duration(needed)
    local text = "It rules out bit error rates above %.0e; %s would reach %.0e."
    case.rules_out = text:format(least_rate, longer, wanted)
  end
end

---@param case Case
local function run(case)
  if not case.after.sweep then
    return
  end
  local allowed = limits.parse(case.rules)
  local all = ends.gather(case, allowed)
  -- The FEC mode clears most of them, which spares their modules.
  learn(case, allowed, all, "phy_link")
  learn(case, allowed, all, "phy_module")

  local cables, unclear = judge_ends(case, allowed, all)
  if look_again(case, all, unclear) then
    cables, unclear = judge_ends(case, allowed, all)
  end
  if not case.options.has_spans then -- otherwise one of those will tell
    doubt_too_few(case, unclear)
  end

  local marked = spread.find(case.delta)
  for _, cable in ipairs(cables) do
    add_cable(case, all, cable, marked)
  end
  if case.delta then
    spread.add_unexplained(case, marked)
    note_window(case)
  end
end

---A rate is judged only where it is known.
---@param case Case
---@param finding Finding
---@return boolean
local function judged(case, finding)
  local found = case.after.fabric
  if not case:has_read(finding.subject, finding.counter) then
    return false
  elseif not (finding.counter or ""):match("_ber$") then
    return true
  end
  local port = subjects.find(finding.subject, found) or subjects.find_peer(finding.subject, found)
  return case.rules.phy and port ~= nil and ber.of(port, assert(case.after.sweep), case.delta) ~= nil
end

-- Bursts that come once a day are one fault.
local RARE = 25 * 3600

local RESEAT = "Reseat and clean both ends; if it goes on, replace the cable."

---@type Check
return {
  uses = { "errors", "fec", "phy_errors", "phy_uptime" },
  settings = {
    bit_error_rate = 1e-12, -- what a window should be long enough to rule out
    raw_bit_error_rate = 1e-5, -- before error correction, for a link that no line below fits
    -- NVIDIA's error levels. The last line that fits counts, so a link whose FEC mode is not known gets the laxer one.
    ber_limit = {
      "raw 1e-6 NDR copper",
      "raw 1e-7 NDR copper fec=7",
      "raw 1e-7 HDR 7nm",
      "raw 1e-9 EDR",
      "raw 1e-12 EDR 7nm",
      "raw 1e-12 EDR fec=3",
      "raw 1e-13 EDR fec=0",
      "effective 1e-13",
      "effective 1e-11 NDR",
      "effective 1e-11 XDR",
      "effective 1e-13 no-plr",
      "symbol 1e-12",
      "symbol 1e-13 EDR",
      "symbol 1e-13 HDR",
      "symbol 1e-14 HDR 7nm plr",
      "symbol 1e-14 NDR",
      "symbol 1e-14 XDR",
      "symbol 1e-13 NDR no-plr",
    },
    burst_bits = 10000, -- so few wrong bits before or after FEC give no rate
    burst_symbols = 150, -- nor do so few symbol errors or lost packets in the record
    lost_per_hour = 1, -- in the record
  },
  kinds = {
    ["bad-cable"] = {
      severity = "critical",
      rank = 40,
      advice = RESEAT,
      advice_if = { minor = "No packet is known to be lost. If the errors return, reseat and clean both ends." },
      describe = words.bad_cable,
      cable = true,
      by_a_part = true,
      bit_errors = true,
      loses_packets = true,
      quiet = RARE,
    },
    ["upstream-damage"] = {
      severity = "major",
      rank = 110,
      advice = "This cable is not at fault: check the switch that sends.",
      describe = words.upstream,
      spreads = true,
    },
    ["degrading-link"] = {
      severity = "minor",
      rank = 145,
      advice = "Clean and reseat it at the next maintenance.",
      advice_if = { major = "It is far over its limit. " .. RESEAT },
      describe = words.degrading,
      cable = true,
      by_a_part = true,
      bit_errors = true,
      quiet = RARE,
    },
  },
  validate = limits.parse,
  run = run,
  judged = judged,
}
