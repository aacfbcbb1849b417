-- Works out a port's bit error rates from its PHY counters, and says when they cannot be believed.
local record = require "ibtally.measure.record"

local ber = {}

---@alias Stage "raw"|"effective"|"symbol"

---Before FEC, after FEC, and after retransmission too.
---@type Stage[]
ber.STAGES = { "raw", "effective", "symbol" }

---@class BitErrorRates
---@field raw? number
---@field effective? number
---@field symbol? number
---@field errors table<Stage, number> the counts behind them, where those are known
---@field seconds? number the time that they cover, if that is known
---@field of_window? table<Stage, boolean> from `ber.shown`: those that are the window's, among means
---@field lifetime? boolean they are means since the counters were last cleared

local BITS = "phy_received_bits"
local AGE = "time_since_last_clear"
local COUNTERS = { raw = "phy_corrected_bits", effective = "phy_effective_errors", symbol = "phy_symbol_errors" }
---The counter behind each of the device's own rates.
ber.COUNTER_OF = { raw_ber = COUNTERS.raw, effective_ber = COUNTERS.effective, symbol_ber = COUNTERS.symbol }
local GAUGES = { raw = "raw_ber", effective = "effective_ber", symbol = "symbol_ber" }

-- Some firmware moves its counters only now and then.
local SLACK_SECONDS = 2
local DRIFT = 0.02
local FASTEST_LINK = 4e12

local DOUBTS = {
  reset = "someone else cleared the PHY counters, so bit errors may have been erased",
  impossible = "the PHY counters gave impossible values, so the bit error rates are not known",
  stuck = "the PHY counters did not move, so the bit error rates are not known",
}

---@param kind string
---@param port Port
---@return nil
---@return Doubt|nil
local function doubt(kind, port)
  if kind == "failed" then
    return nil, nil -- the sweep has said so
  end
  kind = DOUBTS[kind] and kind or "impossible"
  return nil, { kind = kind, port = port, message = DOUBTS[kind] }
end

---@param state string
---@return boolean
local function is_missing(state)
  return state == "absent" or state == "unasked"
end

---Gives the means since the last clear. The device's own have one digit, and stay right when the count of bits wraps.
---@param total Sample
---@return BitErrorRates|nil
local function lifetime_rates(total)
  local rates = { errors = {}, lifetime = true }
  local bits = total:state(BITS) == "ok" and total[BITS] or 0
  if total:state(AGE) == "ok" then
    rates.seconds = total[AGE] / 1000
  end

  local is_known = false
  for stage, gauge in pairs(GAUGES) do
    local rough = total:state(gauge) == "ok" and total[gauge] or nil
    local errors = total:state(COUNTERS[stage]) == "ok" and total[COUNTERS[stage]] or nil
    local exact = errors and bits > 0 and errors / bits or nil
    local agree = exact and (not rough or exact < 2 * rough and rough < 2 * exact)
    rates[stage] = agree and exact or rough
    rates.errors[stage] = errors
    is_known = is_known or rates[stage] ~= nil
  end
  return is_known and rates or nil
end

---Tells whether a total's PHY counters were carried over from an earlier reading, as a watch does for quiet ports.
---@param total Sample
---@return boolean
function ber.is_carried(total)
  return total:state("phy_age") == "ok" and total.phy_age > 0
end

---Gives the time that a delta's PHY counters cover.
---@param delta Sample
---@return number
local function window_of(delta)
  return delta.seconds + (delta:state("phy_age") == "ok" and delta.phy_age or 0)
end

---Gives the bits that arrived in a delta's time, or else why they are not known.
---@param port Port
---@param delta Sample
---@return number|nil bits
---@return string|nil why
local function bits_received(port, delta)
  local state = delta:state(AGE)
  if state ~= "ok" then
    return nil, state
  end
  local bits = delta[BITS]
  local counted_seconds = delta[AGE] / 1000
  local seconds = window_of(delta)
  if bits == 0 and counted_seconds == 0 then
    return nil, "stuck"
  elseif bits > FASTEST_LINK * (seconds + SLACK_SECONDS) then
    return nil, "impossible"
  elseif bits > 0 then
    return bits, nil
  elseif port.gbps and counted_seconds > 0 and delta:at_least(COUNTERS.raw) > 0 then
    return port.gbps * 1e9 * counted_seconds, nil -- it counts errors, and not bits
  end
  return nil, "stuck"
end

---Gives a port's rates over a delta's time, or from a total their means since the last clear.
---Both results are nil if the port has no PHY counters.
---@param port Port
---@param sample Sample
---@return BitErrorRates|nil
---@return Doubt|nil
function ber.measure(port, sample)
  local state = sample:state(BITS)
  if state ~= "ok" and not is_missing(state) then
    return doubt(state, port)
  elseif sample.kind == "total" then
    return lifetime_rates(sample), nil
  elseif state ~= "ok" then
    return nil, nil
  end

  local bits, why = bits_received(port, sample)
  if not bits then
    return doubt(why --[[@as string]], port)
  end
  local rates = { errors = {}, seconds = window_of(sample) }
  for _, stage in ipairs(ber.STAGES) do
    local counter = COUNTERS[stage]
    state = sample:state(counter)
    if state == "ok" and sample[counter] <= bits then
      rates.errors[stage] = sample[counter]
      rates[stage] = sample[counter] / bits
    elseif not is_missing(state) then
      return doubt(state, port)
    end
  end
  return rates, nil
end

---Gives a port's rates between two readings. One reading, or a dump, which holds no PHY counts, gives their means.
---@param port Port
---@param totals Sweep
---@param delta? Sweep
---@return BitErrorRates|nil
---@return Doubt|nil
function ber.of(port, totals, delta)
  local rise = delta and delta:get(port)
  local total = totals:get(port)
  if rise and total and not is_missing(rise:state(BITS)) then
    local rates, unsure = ber.measure(port, rise)
    if rates and total[AGE] / 1000 < rates.seconds * (1 - DRIFT) - SLACK_SECONDS then
      return doubt("reset", port) -- and the counters have passed their old values since
    end
    return rates, unsure
  end
  if total and (not delta or is_missing(total:state(BITS))) then
    return ber.measure(port, total)
  end
  return nil, nil
end

---Gives a port's means since its PHY counters were last cleared, or since a later mark.
---@param port Port
---@param totals Sweep
---@param mark? Mark
---@return BitErrorRates|nil
function ber.means(port, totals, mark)
  local total = totals:get(port)
  local means = total and ber.measure(port, total)
  local age = total and mark and math.max(total.time - mark.time, 1)
  if not means or not age or age > (means.seconds or 0) or not port.gbps then
    return means
  end

  means.seconds = age
  for stage, errors in pairs(means.errors) do
    means.errors[stage] = record.since_mark(port, COUNTERS[stage], errors, mark)
    means[stage] = means.errors[stage] / (port.gbps * 1e9 * age)
  end
  return means
end

---Finds the ports whose rates, in the window or since the last clear, are in doubt or may be above some levels.
---@param totals Sweep
---@param delta Sweep|nil
---@param levels table<Stage, number>
---@return Port[]
function ber.near(totals, delta, levels)
  local ports, is_listed = {}, {}
  local function add(found)
    for port in found do
      if not is_listed[port] then
        is_listed[port] = true
        table.insert(ports, port)
      end
    end
  end

  delta = delta and delta:having(BITS) > 0 and delta or nil
  for _, sweep in ipairs { totals, delta } do
    add(sweep:each({ BITS, AGE }, { above = math.huge }))
    for _, stage in ipairs(ber.STAGES) do
      local level = levels[stage] or math.huge
      add(sweep:each({ GAUGES[stage] }, { above = level }))
      add(sweep:each({ COUNTERS[stage] }, { above = level, times = BITS }))
    end
  end
  if delta then
    add(delta:each({ BITS }, { below = 1 })) -- stuck
    add(delta:each({ BITS }, { above = FASTEST_LINK * (delta.seconds + SLACK_SECONDS) }))
    add(totals:each({ AGE }, { below = delta.seconds * 1000 })) -- cleared in the window
  end
  return ports
end

---Gives the rates to show for a port: the means of its record, or the window's where those are higher and rest on more
---than a few bursts.
---@param port Port
---@param case Case
---@return BitErrorRates|nil
function ber.shown(port, case)
  local totals = assert(case.after.sweep)
  local now, means = ber.of(port, totals, case.delta), ber.means(port, totals, case:mark_at(port))
  if not now or not means or now.lifetime then
    return now or means
  end

  means.of_window = {}
  for _, stage in ipairs(ber.STAGES) do
    local least = stage == "symbol" and case.rules.least_errors or case.rules.burst_bits
    local is_telling = (now.errors[stage] or 0) >= least and now[stage] > (means[stage] or 0)
    if is_telling or not means[stage] then
      means[stage] = now[stage]
      means.of_window[stage] = true
    end
  end
  return means
end

---Gives each lane's share of a port's raw errors, from lane 0 on.
---@param sample Sample
---@return number[]
function ber.lane_shares(sample)
  local counts, sum = {}, 0
  for lane = 0, 3 do
    local counter = "phy_raw_errors_lane" .. lane
    if sample:state(counter) ~= "ok" then
      break
    end
    table.insert(counts, sample[counter])
    sum = sum + sample[counter]
  end
  local shares = {}
  for i, count in ipairs(counts) do
    shares[i] = sum > 0 and count / sum or nil
  end
  return shares
end

---Writes a rate with two digits. Nil, for unknown, gives "?".
---@param rate number|nil
---@return string
function ber.text(rate)
  if not rate then
    return "?"
  elseif rate == 0 then
    return "0"
  end
  return (("%.1e"):format(rate):gsub("%.0e", "e"):gsub("e%-0", "e-"))
end

return ber
