-- Everything about one end of a cable, as the lines of a data sheet.
local ber = require "ibtally.measure.ber"
local codes = require "ibtally.measure.codes"
local reading = require "ibtally.read.reading"
local inventory = require "ibtally.measure.inventory"
local optics = require "ibtally.measure.optics"
local units = require "ibtally.common.units"

local sheet = {}

---The sets that a sheet shows.
sheet.SETS = {
  "errors", "traffic", "fec",
  "phy_errors", "phy_histogram", "phy_retries", "phy_link", "phy_module", "phy_uptime", "phy_node",
}

---What is known of one end.
---@class CableEnd
---@field port Port
---@field values Values its gauges and texts
---@field total? Sample
---@field rise? Sample
---@field rates? BitErrorRates

local FIELDS = {}
for _, set in ipairs { "link", "module", "uptime", "node" } do
  for _, field in ipairs(phy.fields(set)) do
    table.insert(FIELDS, field)
  end
end

---@param case Case
---@param port Port
---@return CableEnd
function sheet.gather(case, port)
  local totals = assert(case.after.sweep)
  local total = totals:get(port)
  return {
    port = port,
    values = reading.values(total, FIELDS),
    total = total,
    rise = case.delta and case.delta:get(port),
    rates = ber.shown(port, case),
  }
end

---Joins those of some parts that are known, or gives nil if none is.
---@param separator string
---@param ... string|number|nil
---@return string|nil
local function join(separator, ...)
  local parts = {}
  for i = 1, select("#", ...) do
    parts[#parts + 1] = select(i, ...)
  end
  return parts[1] and table.concat(parts, separator)
end

---@param template string
---@param value any
---@return string|nil
local function shown(template, value)
  return value and template:format(value)
end

---@param values Values
---@param name string
---@param template string
---@return string|nil
local function lanes(values, name, template)
  local parts = {}
  for i, value in ipairs(optics.lanes(values, name)) do
    parts[i] = template:format(value)
  end
  local low, high = values[name .. "_low"], values[name .. "_high"]
  return parts[1] and join(" ", table.concat(parts, " "), low and high and ("(%g to %g)"):format(low, high))
end

---@param sample Sample|nil
---@param counters string[]
---@return string|nil
local function counts(sample, counters)
  if not sample then
    return "not read"
  end
  local parts = {}
  for _, counter in ipairs(counters) do
    local state = sample:state(counter)
    if state == "ok" and sample[counter] > 0 then
      table.insert(parts, ("%s %s"):format(counter, sample:exact(counter)))
    elseif state ~= "ok" and state ~= "absent" and state ~= "unasked" then
      table.insert(parts, ("%s %s"):format(counter, state))
    end
  end
  return parts[1] and table.concat(parts, ", ") or "none"
end

-- Every link that is in use has waits, so they have a line of their own.
local WAITS = "PortXmitWait"

local ERRORS = { "PortFECUncorrectableBlockCtr" }
for _, counter in ipairs(pma.counters("errors")) do
  ERRORS[#ERRORS + 1] = counter ~= WAITS and counter or nil
end

---@param side CableEnd
---@return string|nil
local function waits(side)
  local function count(template, sample)
    local state = sample and sample:state(WAITS) or "absent"
    if state == "absent" or state == "unasked" then
      return nil
    end
    return state == "ok" and template:format(sample:exact(WAITS)) or template:format("?") .. (" (%s)"):format(state)
  end
  return join(", ", count("+%s", side.rise), count("%s in total", side.total))
end

---Says why a switch's count of link-downs is not the one that `cables` shows.
---@param side CableEnd
---@return string|nil
local function downs_note(side)
  local peer = side.port.peer
  local faces_host = side.port.node.type == "switch" and peer and peer.node.type ~= "switch"
  local has_downs = side.total and side.total:at_least("LinkDownedCounter") > 0
  return faces_host and has_downs and "its link-downs include the host's reboots" or nil
end

---@param side CableEnd
---@return string|nil
local function lane_shares(side)
  local sample = side.rise or side.total
  local parts = {}
  for i, share in ipairs(sample and side.rates and ber.lane_shares(sample) or {}) do
    parts[i] = units.percent(share)
  end
  return parts[1] and table.concat(parts, " ")
end

---Says how near the worst blocks come to what FEC can repair.
---@param sample Sample|nil
---@return string|nil
local function worst_blocks(sample)
  if not sample or sample:state("fec_bins") ~= "ok" then
    return nil
  end
  local bin, worst, last = 0, nil, nil
  for symbols in tostring(sample.fec_bins):gmatch("%S+") do
    local counter = "fec_bin" .. bin
    worst = sample:state(counter) == "ok" and sample[counter] > 0 and symbols or worst
    last = symbols:match("%d+$")
    bin = bin + 1
  end
  return worst and ("%s bad symbols; FEC repairs %s"):format(worst, last)
end

---@param sample Sample|nil
---@return string|nil
local function retransmissions(sample)
  if not sample or sample:state("plr_rcv_code_err") ~= "ok" or sample:state("plr_xmit_retry_codes") ~= "ok" then
    return nil
  end
  return ("%s rejected, %s sent again"):format(units.si(sample.plr_rcv_code_err), units.si(sample.plr_xmit_retry_codes))
end

---@param code integer|nil
---@param explain fun(code: integer): string, string|nil
---@return string|nil
local function coded(code, explain)
  if not code or code == 0 then
    return nil
  end
  local name = explain(code)
  return name:match("^code") and name or ("%s (%d)"):format(name, code)
end

---@param rates BitErrorRates|nil
---@return string|nil
local function rates_text(rates)
  return rates and join(" ", ber.text(rates.raw), ber.text(rates.effective), ber.text(rates.symbol))
end

---Says which time each rate is of. One that is the window's may be far above the means beside it.
---@param rates BitErrorRates|nil
---@return string|nil
local function rates_span(rates)
  if not rates then
    return nil
  elseif not rates.lifetime then
    return "the window"
  end
  local of_means, of_window = {}, {}
  for _, stage in ipairs(ber.STAGES) do
    table.insert(rates.of_window and rates.of_window[stage] and of_window or of_means, stage)
  end
  local record = rates.seconds and "the last " .. units.duration(rates.seconds) or "the time since the last clear"
  if #of_window == 0 or #of_means == 0 then
    return #of_window == 0 and record or "the window"
  end
  return ("%s: %s; %s: the window"):format(table.concat(of_means, ", "), record, table.concat(of_window, ", "))
end

---The titles of the lines, in order.
sheet.TITLES = {
  "Cage", "GUID, LID", "Link", "Status", "Last down", "Node", "Uptime", "Module", "Serial", "Kind", "Heat, supply",
  "Rx dBm", "Tx dBm", "Bias mA", "Raw/eff/sym", "Rates over", "Raw by lane", "Worst block", "Blocks", "Waits",
  "Errors rose", "In total",
}

---Gives the text of each line that an end has, by its title.
---@param side CableEnd
---@return table<string, string|nil>
function sheet.lines(side)
  local port, v = side.port, side.values
  local latest = side.rise or side.total
  local rate = port.width and port.width .. " " .. port.speed
  local is_empty = v.module_medium == "empty"
  return {
    Cage = port.cage_label,
    ["GUID, LID"] = ("%s, %d"):format(port.guid, port.lid),
    Link = join(", ", rate or port.physical_state, port.state, rate and v.link_fec and codes.fec(v.link_fec)),
    Status = join(": ", coded(v.link_status, codes.status), v.link_status ~= 0 and v.link_status_text or nil),
    ["Last down"] = coded(v.link_down_reason, codes.link_down),
    Node = v.node_firmware and join(" ", inventory.model(port.node), v.node_firmware),
    Uptime = join(", ", v.node_uptime and units.duration(v.node_uptime), shown("PSID %s", v.node_psid)),
    Module = is_empty and "the cage is empty" or join(" ", v.module_vendor, v.module_part, v.module_revision),
    Serial = join(", ", v.module_serial,
      v.module_age and ("read %s apart from the counters"):format(units.duration(v.module_age))),
    Kind = not is_empty and join(" ", v.module_form, v.module_medium, shown("%g m", v.module_length),
      shown("for %s", v.cable_speed)) or nil,
    ["Heat, supply"] = join(", ", shown("%.0f C", v.module_temperature), shown("%.2f V", v.module_voltage),
      shown("chip %.0f C", v.node_temperature)),
    ["Rx dBm"] = lanes(v, "rx_power", "%.1f"),
    ["Tx dBm"] = lanes(v, "tx_power", "%.1f"),
    ["Bias mA"] = lanes(v, "tx_bias", "%.1f"),
    ["Raw/eff/sym"] = rates_text(side.rates),
    ["Rates over"] = rates_span(side.rates),
    ["Raw by lane"] = lane_shares(side),
    ["Worst block"] = worst_blocks(latest),
    Blocks = retransmissions(latest),
    Waits = waits(side),
    ["Errors rose"] = side.rise and counts(side.rise, ERRORS),
    ["In total"] = join("; ", counts(side.total, ERRORS), downs_note(side)),
  }
end

return sheet
