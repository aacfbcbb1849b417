-- Sums up each cable of a diagnosis in one row: its verdict, its worse end's bit error rates, and its errors.
local ber = require "ibtally.measure.ber"
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local margin = require "ibtally.measure.margin"
local record = require "ibtally.measure.record"
local rises = require "ibtally.measure.rises"
local trend = require "ibtally.measure.trend"

local cablerows = {}

---@class CableRow
---@field link Port
---@field verdict "fail"|"unknown"|"pass"
---@field finding? Finding its worst
---@field rank? integer that finding's place among all
---@field of_limit? number the share of its nearest limit that the worse end has used
---@field trend? Trend the steepest of either end
---@field raw? number
---@field effective? number
---@field symbol? number
---@field errors? number at both ends, of the counters that mean a bad cable
---@field link_downs? number
---@field total_errors? number the same counters' totals
---@field total_link_downs? number by the end that has counted the fewest, or the adapter
---@field total_at_least? boolean
---@field at_least? boolean a counter is in doubt, so there may have been more

local DOWNS = "LinkDownedCounter"

---@param sample Sample
---@return number errors
---@return boolean at_least
local function errors_in(sample)
  local errors, at_least = 0, false
  for _, counter in ipairs(rises.CABLE) do
    local state = sample:state(counter)
    local is_real_error = counter ~= "PortFECUncorrectableBlockCtr" -- retransmission repairs those
    if is_real_error and state ~= "absent" and state ~= "unasked" then
      errors = errors + sample:at_least(counter)
      at_least = at_least or state ~= "ok"
    end
  end
  return errors, at_least
end

---@param row CableRow changed in place
---@param sample Sample a delta, or the totals if there is only one reading
local function add_counts(row, sample)
  local errors, at_least = errors_in(sample)
  row.errors = (row.errors or 0) + errors
  row.at_least = row.at_least or at_least or sample:state(DOWNS) ~= "ok"
  row.link_downs = math.max(row.link_downs or 0, sample:at_least(DOWNS))
end

---A switch's count of link-downs includes the reboots of the far end, so a host's cable shows its adapter's.
---@param row CableRow changed in place
---@param port Port
---@param totals Sample
local function add_totals(row, port, totals)
  local errors, at_least = errors_in(totals)
  row.total_errors = (row.total_errors or 0) + errors
  row.total_at_least = row.total_at_least or at_least
  if port.node.type ~= "switch" or assert(port.peer).node.type == "switch" then
    row.total_link_downs = math.min(row.total_link_downs or math.huge, totals:at_least(DOWNS))
  end
end

---@param row CableRow changed in place
---@param rates BitErrorRates
local function add_rates(row, rates)
  for _, stage in ipairs(ber.STAGES) do
    if rates[stage] then
      row[stage] = math.max(row[stage] or 0, rates[stage])
    end
  end
end

---@param case Case
---@param link Port
---@param doubted table<string, boolean>
---@param rates_at table<Port, BitErrorRates> changed in place
---@return CableRow
local function measure(case, link, doubted, rates_at)
  local totals = assert(case.after.sweep)
  local row = { link = link, verdict = "pass" }
  local has_unjudged_totals = false
  for _, port in ipairs { link, link.peer } do
    local sample, total = (case.delta or totals):get(port), totals:get(port)
    local rates = case.rules.phy and ber.shown(port, case)
    if sample then
      add_counts(row, sample)
    end
    if total then
      add_totals(row, port, total)
      has_unjudged_totals = has_unjudged_totals or not record.uptime(total) and errors_in(total) > 0
    end
    if rates then
      add_rates(row, rates)
      rates_at[port] = rates
    end
    local lost_phy = sample ~= nil and sample:state("phy_received_bits") == "failed"
    if not sample or lost_phy or doubted[cabling.key(port)] then
      row.verdict = "unknown"
    end
  end

  -- With neither an uptime nor a window, nothing says whether errors are old or new.
  if row.at_least or has_unjudged_totals and not case.delta then
    row.verdict = "unknown"
  end
  return row
end

---@param case Case
---@return table<string, boolean>
local function doubted_ports(case)
  local doubted = {}
  for _, unchecked in ipairs(case.unsure) do
    for _, port in ipairs(unchecked.places or {}) do
      doubted[cabling.key(port)] = true
    end
  end
  return doubted
end

---@param case Case
---@param rows CableRow[] changed in place
---@param rates_at table<Port, BitErrorRates>
local function add_margins(case, rows, rates_at)
  local ports = {}
  for _, row in ipairs(rows) do
    table.insert(ports, row.link)
    table.insert(ports, row.link.peer)
  end
  local shares = margin.shares(case, ports, rates_at)
  for _, row in ipairs(rows) do
    row.of_limit = row.total_errors and math.max(shares[row.link], shares[row.link.peer])
  end
end

---@param one Trend
---@return number
local function steepness(one)
  return one.shape == "steady" and 0 or trend.rise(one)
end

---Gives each row the steepest trend of its cable.
---@param rows CableRow[] changed in place
---@param trends Trend[]
function cablerows.add_trends(rows, trends)
  local steepest = {}
  for _, one in ipairs(trends) do
    local other = steepest[one.port]
    steepest[one.port] = other and steepness(other) >= steepness(one) and other or one
  end
  for _, row in ipairs(#trends > 0 and rows or {}) do
    local near, far = steepest[cabling.key(row.link)], row.link.peer and steepest[cabling.key(row.link.peer)]
    row.trend = far and (not near or steepness(far) > steepness(near)) and far or near
  end
end

---@param finding Finding
---@return boolean
function cablerows.is_against_cable(finding)
  return finding.port ~= nil and catalog.kind_of(finding).cable == true
end

---Gives a row for each cable of a case, and for each that has gone.
---@param case Case
---@return CableRow[]
function cablerows.list(case)
  local doubted = doubted_ports(case)
  local rows, row_of, rates_at = {}, {}, {}
  for i, link in ipairs(cabling.links(case.after.ports)) do
    rows[i] = measure(case, link, doubted, rates_at)
    row_of[cabling.key(link)] = rows[i]
  end
  add_margins(case, rows, rates_at)

  for rank, finding in ipairs(case.findings) do
    if cablerows.is_against_cable(finding) then
      local link = finding.port.link
      local row = row_of[cabling.key(link)]
      if not row then
        row = { link = link }
        row_of[cabling.key(link)] = row
        table.insert(rows, row)
      end
      row.verdict = "fail"
      row.finding = row.finding or finding
      row.rank = row.rank or rank
    end
  end
  return rows
end

local VERDICT_ORDER = { fail = 1, unknown = 2, pass = 3 }
local WORST_FIRST = { "link_downs", "of_limit", "errors", "total_errors", "total_link_downs", "effective", "raw" }

---Sorts rows: by one of their numbers if it is named, and otherwise by verdict and then by nearness to a limit.
---@param rows CableRow[]
---@param first? string a field of a row
function cablerows.sort(rows, first)
  local place = {}
  for i, row in ipairs(rows) do
    place[row] = i
  end
  table.sort(rows, function(a, b)
    if first and a[first] ~= b[first] then
      return (a[first] or -1) > (b[first] or -1)
    elseif a.verdict ~= b.verdict then
      return VERDICT_ORDER[a.verdict] < VERDICT_ORDER[b.verdict]
    elseif a.rank ~= b.rank then
      return a.rank < b.rank
    end
    for _, field in ipairs(WORST_FIRST) do
      if a[field] ~= b[field] then
        return (a[field] or -1) > (b[field] or -1)
      end
    end
    return place[a] < place[b]
  end)
end

return cablerows
