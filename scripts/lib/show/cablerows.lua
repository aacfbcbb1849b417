-- Sums up each cable of a diagnosis in one row: its verdict, its worse end's bit error rates, and its errors.
local ber = require "ibtally.measure.ber"
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local rises = require "ibtally.measure.rises"

local cablerows = {}

---@class CableRow
---@field link Port
---@field verdict "fail"|"unknown"|"pass"
---@field finding? Finding its worst
---@field rank? integer that finding's place among all
---@field raw? number
---@field effective? number
---@field symbol? number
---@field lifetime? boolean the rates are means since the last clear
---@field errors? number at both ends, of the counters that mean a bad cable
---@field link_downs? number
---@field at_least? boolean a counter is in doubt, so there may have been more

local DOWNS = "LinkDownedCounter"

---@param row CableRow changed in place
---@param sample Sample
local function add_counts(row, sample)
  local errors = 0
  for _, counter in ipairs(rises.CABLE) do
    local state = sample:state(counter)
    local is_real_error = counter ~= "PortFECUncorrectableBlockCtr" -- retransmission repairs those
    if is_real_error and state ~= "absent" and state ~= "unasked" then
      errors = errors + sample:at_least(counter)
      row.at_least = row.at_least or state ~= "ok"
    end
  end
  row.errors = (row.errors or 0) + errors
  row.at_least = row.at_least or sample:state(DOWNS) ~= "ok"
  row.link_downs = math.max(row.link_downs or 0, sample:at_least(DOWNS))
end

---@param row CableRow changed in place
---@param rates BitErrorRates
local function add_rates(row, rates)
  for _, stage in ipairs(ber.STAGES) do
    if rates[stage] then
      row[stage] = math.max(row[stage] or 0, rates[stage])
    end
  end
  row.lifetime = row.lifetime or rates.lifetime
end

---@param case Case
---@param link Port
---@param doubted table<string, boolean>
---@return CableRow
local function measure(case, link, doubted)
  local totals = assert(case.after.sweep)
  local row = { link = link, verdict = "pass" }
  for _, port in ipairs { link, link.peer } do
    local sample = (case.delta or totals):get(port)
    local rates = ber.of(port, totals, case.delta)
    if sample then
      add_counts(row, sample)
    end
    if rates then
      add_rates(row, rates)
    end
    local lost_phy = sample ~= nil and sample:state("phy_received_bits") == "failed"
    if not sample or lost_phy or doubted[cabling.key(port)] then
      row.verdict = "unknown"
    end
  end

  -- A total does not say whether its errors are old or new.
  local has_old_errors = not case.delta and (row.errors or 0) + (row.link_downs or 0) > 0
  if row.at_least or has_old_errors then
    row.verdict = "unknown"
  end
  return row
end

---@param case Case
---@return table<string, boolean>
local function doubted_ports(case)
  local doubted = {}
  for _, record in ipairs(case.unsure) do
    for _, port in ipairs(record.places or {}) do
      doubted[cabling.key(port)] = true
    end
  end
  return doubted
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
  local rows, row_of = {}, {}
  for i, link in ipairs(cabling.links(case.after.ports)) do
    rows[i] = measure(case, link, doubted)
    row_of[cabling.key(link)] = rows[i]
  end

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
local WORST_FIRST = { "link_downs", "errors", "symbol", "effective", "raw" }

---Sorts rows: by one of their numbers if it is named, and otherwise the worst first.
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
