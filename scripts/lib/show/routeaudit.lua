-- Shows what `route --all` has found.
local diagnosis = require "ibtally.diagnosis"
local units = require "ibtally.common.units"

local routeaudit = {}

-- The text names this many of the least even switches. Every switch has its record.
local UNEVEN_SHOWN = 10

---@param text string
---@return string
local function wrapped(text)
  return term.wrap(text, math.min(term.size() or 80, 120) - 1)
end

---Reports each finding with its evidence and its advice.
---@param findings Finding[]
function routeaudit.findings(findings)
  for _, finding in ipairs(findings) do
    local title = ("%s %s: %s: %s"):format(finding.severity, finding.kind, finding.subject.place, finding.message)
    local lines = { term.style(title, "bold"), wrapped(finding.evidence), wrapped("> " .. finding.advice) }
    diagnosis.report(finding, table.concat(lines, "\n"))
  end
end

---@class Balance
---@field switch Node
---@field uplinks integer
---@field fewest integer LIDs over one uplink
---@field most integer
---@field unused integer uplinks with none
---@field excess number the most, as a multiple of what an even spread would give

---@param up table one of an audit's `uplinks`
---@return Balance
local function balance_of(up)
  local total, unused = 0, 0
  for _, count in ipairs(up.routes) do
    total = total + count
    unused = unused + (count == 0 and 1 or 0)
  end
  local most = math.max(unpack(up.routes))
  local even_share = math.ceil(total / #up.routes)
  return {
    switch = up.switch,
    uplinks = #up.routes,
    fewest = math.min(unpack(up.routes)),
    most = most,
    unused = unused,
    excess = total > 0 and most / even_share or 1,
  }
end

---@param a Balance
---@param b Balance
---@return boolean
local function is_less_even(a, b)
  if a.excess ~= b.excess then
    return a.excess > b.excess
  end
  return a.switch.label < b.switch.label
end

---@param balance Balance
---@return string
local function balance_text(balance)
  local text = ("  %s: %d to %d LIDs on each of %s; the busiest has %.2f times an even share"):format(
    balance.switch.label, balance.fewest, balance.most, units.count(balance.uplinks, "uplink"), balance.excess)
  if balance.unused > 0 then
    return ("%s, and %d unused"):format(text, balance.unused)
  end
  return text
end

---Reports how evenly each switch's uplinks are loaded, the least even first.
---@param audit table
function routeaudit.uplinks(audit)
  local balances, uneven = {}, 0
  for i, up in ipairs(audit.uplinks) do
    balances[i] = balance_of(up)
    uneven = uneven + (balances[i].excess > 1 and 1 or 0)
  end
  table.sort(balances, is_less_even)

  if #balances == 0 then
    out.text("No switch has uplinks to compare.")
  else
    local heading = "The routes are spread evenly over the uplinks of %d of %s%s"
    local ending = uneven > 0 and ". The least even:" or "."
    out.text(heading:format(#balances - uneven, units.count(#balances, "switch"), ending))
  end
  for i, balance in ipairs(balances) do
    out.record("uplinks", {
      node = balance.switch,
      uplinks = balance.uplinks,
      fewest = balance.fewest,
      most = balance.most,
      unused = balance.unused,
      excess = balance.excess,
      text = i <= math.min(uneven, UNEVEN_SHOWN) and balance_text(balance),
    })
  end
end

---@param audit table
---@param case Case
---@return string
local function verdict_text(audit, case)
  if #case.findings > 0 then
    return units.count(#case.findings, "finding")
  elseif not audit.is_whole or #case.unsure > 0 then
    return "no finding in what could be checked"
  elseif #audit.gaps > 0 or #audit.faults > 0 or #audit.credit_loops > 0 then
    return "no finding"
  end
  return "every adapter reaches every other, with no loop and no credit loop"
end

---Reports the notes and the verdict.
---@param audit table
---@param case Case
function routeaudit.conclude(audit, case)
  local notes = { unpack(case.notes) }
  if audit.by_lanes then
    table.insert(notes, "Only virtual lanes keep these routes from a credit loop. One adapter of each switch stood for "
      .. "the others there, and traffic that ignores the SA's service levels can still deadlock.")
  end
  table.insert(notes, "Adaptive routing's tables cannot be read, so this covers only the static unicast routes.")
  local message = table.concat(notes, " ")
  out.record("note", { message = message, text = wrapped(message) })

  local adapters, switches = units.count(audit.adapters, "adapter port"), units.count(audit.switches, "switch")
  out.summary {
    adapters = audit.adapters,
    switches = audit.switches,
    text = ("%s on %s: %s."):format(adapters, switches, verdict_text(audit, case)),
  }
end

return routeaudit
