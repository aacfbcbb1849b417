-- Says how near a port is to the limits that would make its cable a finding.
local ber = require "ibtally.measure.ber"
local limits = require "ibtally.measure.berlimits"
local record = require "ibtally.measure.record"

local margin = {}

local HOUR = 3600
local SYMBOLS, LOST = "SymbolErrorCounter", "PortRcvErrors"

-- From this share of a limit on, it is worth some requests to learn which limit holds. NVIDIA warns from there on too.
local WORTH_ASKING = 0.5

---Gives what a case knows of a link that its limits depend on.
---@param case Case
---@param port Port
---@return LinkTraits
function margin.traits(case, port)
  local medium = case:values("phy_module", port).module_medium
  return limits.traits(port, case:values("phy_link", port).link_fec, medium ~= "unknown" and medium or nil)
end

---A few bursts are allowed in any time, however short.
---@param rules Rules
---@param rates BitErrorRates
---@param stage Stage
---@param limit number
---@return number
local function share_of_rate(rules, rates, stage, limit)
  local share = (rates[stage] or 0) / math.max(limit, 1e-30)
  local floor = stage == "symbol" and rules.burst_symbols or rules.burst_bits
  return math.min(share, (rates.errors[stage] or math.huge) / math.max(floor, 1))
end

---@param case Case
---@param port Port
---@param symbol_limit number
---@return number
local function share_of_totals(case, port, symbol_limit)
  local totals = assert(case.after.sweep):get(port)
  if not totals or not port.gbps then
    return 0
  end
  local era = record.era(totals, case:mark_at(port))
  local seconds = era.seconds or record.ASSUMED_SECONDS
  local allowed = {
    [SYMBOLS] = symbol_limit * port.gbps * 1e9 * seconds,
    [LOST] = case.rules.lost_per_hour * seconds / HOUR,
  }

  local share = 0
  for counter, count in pairs(allowed) do
    local total = record.total(port, totals, counter, era.mark)
    if total and not total.is_absurd then
      share = math.max(share, total.count / math.max(count, case.rules.burst_symbols, 1))
    end
  end
  return share
end

---@param case Case
---@param port Port
---@param rates BitErrorRates|nil
---@param limit_of table<Stage, number>
---@return number
local function share_at(case, port, rates, limit_of)
  local share = share_of_totals(case, port, limit_of.symbol)
  for _, stage in ipairs(rates and ber.STAGES or {}) do
    share = math.max(share, share_of_rate(case.rules, assert(rates), stage, limit_of[stage]))
  end
  return share
end

---Gives for each of some ports the share of its nearest limit that it has used. 1 is at the limit.
---@param case Case
---@param ports Port[]
---@param rates_at table<Port, BitErrorRates>
---@return table<Port, number>
function margin.shares(case, ports, rates_at)
  local allowed = limits.parse(case.rules)
  local shares, near = {}, {}
  for _, port in ipairs(ports) do
    local usual, strictest = allowed:of_model(port)
    shares[port] = share_at(case, port, rates_at[port], usual)
    if share_at(case, port, rates_at[port], strictest) >= WORTH_ASKING then
      table.insert(near, port)
    end
  end

  case:ask("phy_link", near)
  case:ask("phy_module", near)
  for _, port in ipairs(near) do
    shares[port] = share_at(case, port, rates_at[port], (allowed:of_link(margin.traits(case, port))))
  end
  return shares
end

return margin
