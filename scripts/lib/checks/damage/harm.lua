-- Decides how much harm the errors at one end of a cable do.
--
-- Errors come in bursts, and one burst puts a short time far over any limit. So each limit has a floor, which is
-- what a few bursts can explain.
local ber = require "ibtally.measure.ber"
local record = require "ibtally.measure.record"

local harm = {}

local HOUR = 3600
local SYMBOLS = "SymbolErrorCounter"
local LOST = "PortRcvErrors"
local UNCORRECTABLE = "PortFECUncorrectableBlockCtr"

-- This many times what is allowed is far over the limit.
local FAR = 10

-- Fewer lost packets in a window may be one mishap.
local STREAM_OF_LOSSES = 10

-- At these speeds a link sends a failed block again, unless its FEC mode says otherwise.
local RETRANSMITS = { HDR = true, NDR = true, XDR = true }

local GRAVITY = { minor = 1, major = 2, critical = 3 }

---One thing that is over a limit.
---@class Harm
---@field severity Severity
---@field loses boolean wrong bits get through, so packets are lost
---@field counter string
---@field value number
---@field level number errors each second if it loses packets, and else a bit error rate
---@field weight number its errors if it loses packets, and else how many times what is allowed
---@field lifetime? boolean only the record shows it

---One end that is being judged.
---@class Trial
---@field case Case
---@field port Port
---@field damaged DamagedEnd
---@field link LinkTraits
---@field limits Limits

---@param trial Trial
---@return boolean
local function retransmits(trial)
  if trial.link.plr ~= nil then
    return trial.link.plr
  end
  return RETRANSMITS[trial.port.speed] == true
end

---Gives the errors that a limit allows in a measurement's time.
---@param trial Trial
---@param measured Measurement
---@param limit number
---@return number
local function allowed_errors(trial, measured, limit)
  local by_rate = measured.rate and measured.errors * limit / measured.rate or math.huge
  if measured.stage ~= "symbol" then
    return by_rate
  end

  local rules = trial.case.rules
  local hours = (measured.seconds or record.ASSUMED_SECONDS) / HOUR
  if not measured.lifetime then
    hours = math.min(hours, rules.longest_hours) -- a long window must not average a burst away
  end
  local by_count = (rules.per_hour[SYMBOLS] or math.huge) * hours
  if trial.case:is_set_by_site("per_hour." .. SYMBOLS) then
    return by_count
  end
  return math.min(by_rate, by_count)
end

---@param rules Rules
---@param stage Stage
---@return number
local function floor_of(rules, stage)
  return stage == "symbol" and rules.burst_symbols or rules.burst_bits
end

---Tells whether a port's record is long enough to have shown a rate over a limit, or to allow all of its errors.
---@param trial Trial
---@param measured Measurement of the window
---@param limit number
---@return boolean
local function has_long_record(trial, measured, limit)
  local case, port = trial.case, trial.port
  local means = case.options.record and case.rules.phy and ber.means(port, assert(case.after.sweep))
  if not (means and means.seconds and port.gbps) then
    return false
  end
  local allowed = limit * port.gbps * 1e9 * means.seconds
  local errors = math.max(means.errors[measured.stage] or math.huge, measured.errors)
  return allowed >= math.min(floor_of(case.rules, measured.stage), errors)
end

---@param trial Trial
---@return boolean
local function keeps_losing(trial)
  for _, rise in ipairs(trial.damaged.rises) do
    if rise.counter == LOST and rise.count >= STREAM_OF_LOSSES then
      return true
    end
  end
  return false
end

---@param trial Trial
---@param measured Measurement
---@param limit number
---@return "over"|"within"|"too-few" verdict
---@return number excess how many times what is allowed
function harm.compare(trial, measured, limit)
  local errors = measured.errors
  if not errors then
    return measured.rate > limit and "over" or "within", measured.rate / math.max(limit, 1e-30)
  end

  local rules = trial.case.rules
  local allowed, floor = allowed_errors(trial, measured, limit), floor_of(rules, measured.stage)
  local excess = errors / math.max(errors > floor and allowed or floor, 1)
  if errors <= allowed then
    return "within", excess
  elseif measured.lifetime then
    return errors > floor and "over" or "within", excess
  elseif trial.damaged.goes_on[measured.counter] then
    return "over", excess
  elseif measured.stage == "symbol" then
    local may_be_a_burst = has_long_record(trial, measured, limit) and not keeps_losing(trial)
    local stands_out = errors >= rules.least_errors and not may_be_a_burst
    return (errors > floor or stands_out) and "over" or "too-few", excess
  end
  -- The number of bursts in a window varies by its square root.
  local by_chance = (math.sqrt(allowed) + math.sqrt(floor)) ^ 2
  return errors > by_chance and "over" or "too-few", excess
end

---@param trial Trial
---@param measured Measurement
---@param excess number
---@return Harm
local function of_rate(trial, measured, excess)
  local loses = measured.stage == "symbol" or measured.stage == "effective" and not retransmits(trial)
  local level = measured.rate or 0
  if loses then
    level = measured.rate and trial.port.gbps and measured.rate * trial.port.gbps * 1e9
      or (measured.errors or 0) / (measured.seconds or record.ASSUMED_SECONDS)
  end
  local is_count = measured.counter ~= measured.stage .. "_ber"
  return {
    severity = excess >= FAR and "major" or "minor",
    loses = loses,
    counter = measured.counter,
    value = is_count and measured.errors or measured.rate,
    level = level,
    weight = loses and measured.errors or excess,
    lifetime = measured.lifetime,
  }
end

---@param trial Trial
---@param rise Rise
---@return Harm
local function of_rise(trial, rise)
  local case, port = trial.case, trial.port
  local sample = assert(case.delta:get(port))
  local found = {
    severity = "major",
    loses = true,
    counter = rise.counter,
    value = rise.count,
    level = rise.count / sample.seconds,
    weight = rise.count,
  }
  if rise.counter == LOST and rise.count >= STREAM_OF_LOSSES and not rise.burst then
    found.severity = "critical"
  elseif rise.counter == UNCORRECTABLE then
    local losses_would_show = sample:state(SYMBOLS) == "ok" and sample:state(LOST) == "ok"
    found.loses = not (retransmits(trial) and losses_would_show)
    found.severity = found.loses and "major" or "minor"
    found.level = found.loses and found.level or trial.damaged.bit_error_rate or 0
  end
  return found
end

---Tells whether a rise has a limit of its own. Symbol errors and the PHY's failed blocks are judged as rates.
---@param trial Trial
---@param counter string
---@return boolean
local function is_judged_alone(trial, counter)
  if counter == UNCORRECTABLE and not trial.case:is_set_by_site("per_hour." .. counter) then
    return not trial.case:has_phy_count(trial.port, "phy_effective_errors")
  end
  return counter ~= SYMBOLS
end

---@param trial Trial
---@param is_damaged boolean its bit errors are over a limit, which explains even a few lost packets
---@return Harm|nil
local function of_lost_total(trial, is_damaged)
  local rules = trial.case.rules
  local seconds = trial.damaged.uptime or record.ASSUMED_SECONDS
  local allowed = math.max(rules.lost_per_hour * seconds / HOUR, rules.burst_symbols)
  for _, total in ipairs(trial.damaged.totals) do
    if total.counter == LOST and (total.count > allowed or is_damaged and total.count >= rules.least_errors) then
      return {
        severity = "major",
        loses = true,
        counter = LOST,
        value = total.count,
        level = total.count / seconds,
        weight = total.count,
        lifetime = true,
      }
    end
  end
  return nil
end

---While the counter of lost packets cannot show them, bits that go on arriving far too wrong are taken to cost some.
---@param trial Trial
---@param found Harm changed in place
local function assume_losses(trial, found)
  local sample = trial.case.delta and trial.case.delta:get(trial.port)
  if sample and sample:state(LOST) ~= "ok" and found.loses and not found.lifetime and found.severity == "major" then
    found.severity = "critical"
  end
end

---Errors that came too fast, but were too few to give a rate.
---@class TooFew
---@field counter string
---@field is_vouched? boolean the record is long enough to have shown that rate, so it was a burst

---Lists what is over a limit at one end, and marks those measurements with their limits.
---@param trial Trial
---@return Harm[] harms
---@return TooFew[] too_few
function harm.judge(trial)
  local harms, too_few, is_damaged = {}, {}, false
  for _, measured in ipairs(trial.damaged.measurements) do
    local limit = trial.limits:of(measured.stage, trial.link)
    local verdict, excess = harm.compare(trial, measured, limit)
    if verdict == "over" then
      local found = of_rate(trial, measured, excess)
      assume_losses(trial, found)
      table.insert(harms, found)
      measured.limit = limit
      is_damaged = is_damaged or found.loses
    elseif verdict == "too-few" then
      -- Every link has some raw errors, and FEC repairs them.
      local is_vouched = measured.stage == "raw" or has_long_record(trial, measured, limit)
      table.insert(too_few, { counter = measured.counter, is_vouched = is_vouched })
    end
  end

  for _, rise in ipairs(trial.damaged.rises) do
    local is_over = rise.too_fast and is_judged_alone(trial, rise.counter)
    if is_over and (rise.enough or trial.damaged.goes_on[rise.counter]) then
      table.insert(harms, of_rise(trial, rise))
    elseif is_over then
      table.insert(too_few, { counter = rise.counter })
    end
  end
  harms[#harms + 1] = of_lost_total(trial, is_damaged)
  return harms, too_few
end

---Sums up the harms of a cable. Its counter and level are those of the first that is of the worst sort, and of the
---window if any is.
---@param harms Harm[]
---@return Harm
function harm.sum(harms)
  local leading, severity, weight = harms[1], "minor", 0
  for _, one in ipairs(harms) do
    local is_worse_sort = one.loses and not leading.loses
    local is_more_recent = one.loses == leading.loses and leading.lifetime and not one.lifetime
    if is_worse_sort or is_more_recent then
      leading = one
    end
    severity = GRAVITY[one.severity] > GRAVITY[severity] and one.severity or severity
    weight = weight + one.weight
  end
  return {
    severity = severity,
    loses = leading.loses,
    counter = leading.counter,
    value = leading.value,
    level = leading.level,
    weight = weight,
    lifetime = leading.lifetime,
  }
end

return harm
