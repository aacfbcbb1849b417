-- Gathers what has arrived wrong at each port: in the window, and in its record.
local ber = require "ibtally.measure.ber"
local cabling = require "ibtally.common.cabling"
local clears = require "ibtally.measure.clears"
local record = require "ibtally.measure.record"
local rises = require "ibtally.measure.rises"

local ends = {}

local SYMBOLS = "SymbolErrorCounter"
local LOST = "PortRcvErrors"
local UNCORRECTABLE = "PortFECUncorrectableBlockCtr"
local CORRECTED = "PortFECCorrectedSymbolCtr"

-- The fewest that RS(544,514) cannot repair.
local BAD_SYMBOLS_PER_BLOCK = 16

local HIDDEN_BY_CORRECTED = { consequence = "the raw bit error rate cannot be measured" }

---One bit error rate of one port.
---@class Measurement
---@field stage Stage
---@field counter string
---@field rate? number nil if the port's own rate is not known
---@field errors? number nil if the device gives only the rate
---@field seconds? number nil if that is not known
---@field lifetime? boolean it is of the record, and not of the window
---@field limit? number given once it is found to be over that

---What has arrived at one end of a cable.
---@class DamagedEnd
---@field label string
---@field rises Rise[] in the window
---@field totals Total[]
---@field uptime? number or the time since its record was ended
---@field era? string that, in words
---@field measurements Measurement[]
---@field goes_on table<string, boolean> the counters that rose in a second look too
---@field bit_error_rate? number estimated from the rises

---The ends that have anything to judge.
---@class DamagedEnds
---@field ports Port[]
---@field at table<Port, DamagedEnd>

---@param all DamagedEnds
---@param port Port
---@return DamagedEnd
local function end_at(all, port)
  if not all.at[port] then
    all.at[port] = { label = port.label, rises = {}, totals = {}, measurements = {}, goes_on = {} }
    table.insert(all.ports, port)
  end
  return all.at[port]
end

---@param port Port
---@param errors number
---@param seconds number
---@return number|nil
local function rate_of(port, errors, seconds)
  return port.gbps and errors / (port.gbps * 1e9 * seconds)
end

---@param case Case
---@param port Port
---@param sample Sample a delta
---@param damaged DamagedEnd changed in place
local function add_rises(case, port, sample, damaged)
  for _, counter in ipairs(rises.CABLE) do
    damaged.rises[#damaged.rises + 1] = rises.measure(sample, counter, case.rules)
  end

  local seconds = sample.seconds
  local symbols = sample:at_least(SYMBOLS)
  if symbols > 0 then
    local rate = rate_of(port, symbols, seconds)
    table.insert(damaged.measurements, { stage = "symbol", counter = SYMBOLS, errors = symbols, rate = rate,
      seconds = seconds })
  end
  local wrong_bits = math.max(symbols, sample:at_least(UNCORRECTABLE) * BAD_SYMBOLS_PER_BLOCK)
  if wrong_bits > 0 then
    damaged.bit_error_rate = rate_of(port, wrong_bits, seconds)
  end
end

---Takes the raw rate from the FEC counter, for a port whose PHY does not give it.
---@param case Case
---@param all DamagedEnds
local function add_corrected(case, all)
  for port, sample in case.delta:each { CORRECTED } do
    if port.peer and not case:has_phy_count(port, "phy_corrected_bits") then
      case:doubt_counter(port, sample, CORRECTED, HIDDEN_BY_CORRECTED)
      local errors = sample:at_least(CORRECTED)
      local rate = rate_of(port, errors, sample.seconds)
      if rate and rate > case.rules.raw_bit_error_rate then
        local raw = { stage = "raw", counter = CORRECTED, errors = errors, rate = rate, seconds = sample.seconds }
        table.insert(end_at(all, port).measurements, raw)
      end
    end
  end
end

---@param case Case
---@param port Port
---@param totals Sample
---@param damaged DamagedEnd changed in place
local function add_totals(case, port, totals, damaged)
  local era = record.era(totals, case:mark_at(port))
  damaged.uptime, damaged.era = era.seconds, record.era_text(era)
  for _, counter in ipairs { SYMBOLS, LOST } do
    local total = record.total(port, totals, counter, era.mark)
    if total and total.is_absurd and not total.is_stuck then
      local message = counter .. " has a total that no link can reach, so its record is not judged"
      case:doubt { kind = "impossible", port = port, counter = counter, message = message }
    elseif total and not total.is_absurd then
      table.insert(damaged.totals, total)
    end

    if total and not total.is_absurd and counter == SYMBOLS then
      table.insert(damaged.measurements, {
        stage = "symbol",
        counter = SYMBOLS,
        errors = total.count,
        rate = rate_of(port, total.count, damaged.uptime or record.ASSUMED_SECONDS),
        seconds = damaged.uptime,
        lifetime = true,
      })
    end
  end
end

---@param all DamagedEnds
---@param port Port
---@param rates BitErrorRates|nil
---@param strictest table<Stage, number>
local function add_rates(all, port, rates, strictest)
  for _, stage in ipairs(rates and ber.STAGES or {}) do
    ---@cast rates BitErrorRates
    if (rates[stage] or 0) > strictest[stage] then
      table.insert(end_at(all, port).measurements, {
        stage = stage,
        counter = stage .. "_ber",
        rate = rates[stage],
        errors = rates.errors[stage],
        seconds = rates.seconds,
        lifetime = rates.lifetime,
      })
    end
  end
end

---Gives a port's rates in the window. Clearing the standard counters can clear these too, and has been reported.
---@param case Case
---@param port Port
---@return BitErrorRates|nil
local function window_rates(case, port)
  local rates, doubt = ber.of(port, assert(case.after.sweep), case.delta)
  local is_reported = doubt and doubt.kind == "reset" and clears.of(case.delta:get(port))
  if doubt and not is_reported and not case:is_explained(port) then
    case:doubt(doubt)
  end
  return rates and not rates.lifetime and rates or nil
end

---Gives the strictest limits that any of the ports can have.
---@param case Case
---@param allowed Limits
---@return table<Stage, number>
local function strictest_of_all(case, allowed)
  local least = {}
  for _, sort in ipairs(cabling.sorts_of(case.after)) do
    local _, strictest = allowed:of_model(sort)
    for _, stage in ipairs(sort.state ~= "Down" and sort.number > 0 and ber.STAGES or {}) do
      least[stage] = math.min(strictest[stage], least[stage] or math.huge)
    end
  end
  return least
end

---Lists the ends of the cables that the memory has a mark for. Their totals alone do not say how they stand.
---@param case Case
---@return Port[]
local function marked_ports(case)
  local remembered, keys = case.options.remembered, {}
  for key in pairs(remembered and remembered.marks or {}) do
    table.insert(keys, key)
  end
  for _, mark in ipairs(remembered and remembered.records or {}) do
    for key in pairs(mark.totals) do
      table.insert(keys, key)
    end
  end

  local ports = {}
  for _, key in ipairs(keys) do
    ports[#ports + 1] = case.after.fabric:find(key)
  end
  return ports
end

---Lists the ports whose rates need a look. Those that were carried over had it when they were read.
---@param case Case
---@param allowed Limits
---@return Port[]
local function with_high_rates(case, allowed)
  local totals, ports, is_listed = assert(case.after.sweep), {}, {}
  local function add(port, even_carried)
    local total = not is_listed[port] and totals:get(port)
    local rise = total and case.delta and case.delta:get(port)
    local has_news = total and not ber.is_carried(total) or rise and rise:state("phy_age") == "ok"
    if total and (even_carried or has_news) then
      is_listed[port] = true
      table.insert(ports, port)
    end
  end

  for _, port in ipairs(marked_ports(case)) do
    add(port, true)
  end
  for _, port in ipairs(ber.near(totals, case.delta, strictest_of_all(case, allowed))) do
    add(port, false)
  end
  return ports
end

---@param case Case
---@param allowed Limits
---@return DamagedEnds
function ends.gather(case, allowed)
  local totals = assert(case.after.sweep)
  local all = { ports = {}, at = {} }
  if case.delta then
    for port, sample in case.delta:each(rises.CABLE) do
      add_rises(case, port, sample, end_at(all, port))
    end
    add_corrected(case, all)
  end

  if case.with_record and totals:having("errors") > 0 then
    for port, sample in totals:each { SYMBOLS, LOST } do
      if port.gbps then
        add_totals(case, port, sample, end_at(all, port))
      end
    end
  end

  local has_phy = case.rules.phy and totals:having("phy_errors") > 0
  for _, port in ipairs(has_phy and with_high_rates(case, allowed) or {}) do
    local _, strictest = allowed:of_model(port) -- rates below these need no closer look
    add_rates(all, port, window_rates(case, port), strictest)
    -- A link that has slowed down made its means at another speed, which has other limits.
    if case.with_record and port.gbps and not case:find(port, "bottleneck") then
      add_rates(all, port, ber.means(port, totals, case:mark_at(port)), strictest)
    end
  end
  return all
end

return ends
