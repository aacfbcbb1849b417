-- The nodes and ports as the page's script reads them: in lists, which keep a large fabric's file small.
-- In them, false stands for what is not known.
local ber = require "ibtally.measure.ber"
local load = require "ibtally.measure.load"
local optics = require "ibtally.measure.optics"

local ports = {}

-- Waits, management drops and relay errors are common on a healthy fabric.
local COMMON = { PortXmitWait = true, VL15Dropped = true, QP1Dropped = true, PortRcvSwitchRelayErrors = true }

---What the page calls errors.
ports.ERRORS = { "PortFECUncorrectableBlockCtr" }
for _, counter in ipairs(pma.counters("errors")) do
  if not COMMON[counter] then
    table.insert(ports.ERRORS, counter)
  end
end

---Adds up a sample's errors.
---@param sample Sample
---@return number count
---@return boolean more a counter is in doubt, so there may have been more
---@return string details
function ports.errors(sample)
  local count, more, details = 0, false, {}
  for _, counter in ipairs(ports.ERRORS) do
    local state = sample:state(counter)
    local value = sample:at_least(counter)
    count = count + value
    if state == "ok" and value > 0 then
      table.insert(details, counter .. " " .. sample:exact(counter))
    elseif state ~= "ok" and state ~= "absent" then
      more = true
      table.insert(details, counter .. " " .. state)
    end
  end
  return count, more, table.concat(details, ", ")
end

local NO_ERRORS = { count = 0, more = false, details = "", damage = 0 }

---@param sweep Sweep
---@return table<Port, table>
local function errors_by_port(sweep)
  local found = {}
  for port, sample in sweep:each(ports.ERRORS) do
    local count, more, details = ports.errors(sample)
    local damage = sample:at_least("SymbolErrorCounter") + sample:at_least("PortRcvErrors")
    found[port] = { count = count, more = more, details = details, damage = damage }
  end
  return found
end

---@param value number|nil
---@param steps number in each unit
---@return number|false
local function round(value, steps)
  if not value then
    return false
  end
  return math.floor(value * steps + 0.5) / steps
end

---@param case Case
---@param port Port
---@param sample Sample
---@return number|false sent bytes: each second, or in all if the sample holds totals
---@return number|false use the share of the link's capacity that it sent
---@return number|false waits for each packet sent
local function traffic(case, port, sample)
  if sample.kind == "total" then
    return sample:state("PortXmitData") == "ok" and sample:bytes("PortXmitData") or false, false, false
  end
  local row = load.row(port, sample:per_second(), case.before.fabric)
  local use = row.sent and row.capacity and row.sent / row.capacity
  return round(row.sent, 1), round(use, 1e4), round(row.waits, 100)
end

---@param sample? Sample
---@return string|false text false if the port did not wait, or has no such counter
local function waits_text(sample)
  local state = sample and sample:state("PortXmitWait")
  if not sample or state == "absent" then
    return false
  elseif state ~= "ok" then
    return "PortXmitWait " .. state
  elseif sample.PortXmitWait == 0 then
    return false
  end
  local sign = sample.kind == "total" and "" or "+"
  return "PortXmitWait " .. sign .. sample:exact("PortXmitWait")
end

---@param case Case
---@param port Port
---@return (number|false)[]|false rates raw, effective and symbol
local function bit_error_rates(case, port)
  local rates = ber.shown(port, case)
  if not rates then
    return false
  end
  local list = {}
  for i, stage in ipairs(ber.STAGES) do
    list[i] = tonumber(ber.text(rates[stage])) or false
  end
  return list
end

---@param case Case
---@param port Port
---@return string|false text of a module that has been read
local function module_text(case, port)
  local module = case:values("phy_module", port)
  if not module.module_serial then
    return false
  end
  local vendor, part = module.module_vendor or "", module.module_part or ""
  local parts = { ("%s %s, serial %s"):format(vendor, part, module.module_serial) }
  parts[#parts + 1] = module.module_temperature and ("%.0f C"):format(module.module_temperature)
  local powers = optics.lanes(module, "rx_power")
  if #powers > 0 then
    table.insert(parts, "receives " .. table.concat(powers, ", ") .. " dBm")
  end
  return table.concat(parts, "; ")
end

---Numbers the nodes and the ports from 0. A node can also be found by its GUID.
---@param list Port[]
---@return table[] nodes
---@return table<Port|Node|string, integer> place
local function number_all(list)
  local nodes, place = {}, {}
  for i, port in ipairs(list) do
    local node = port.node
    if not place[node] then
      place[node] = #nodes
      place[node.guid] = #nodes
      table.insert(nodes, { node.label, node.guid, node.type, node.name, node.tier or 1 })
    end
    place[port] = i - 1
  end
  return nodes, place
end

---Describes a case's nodes, ports and findings.
---@param case Case its `delta` is nil if there is only one reading
---@return table data page.js names the columns
function ports.describe(case)
  local latest = assert(case.after.sweep)
  local sweep = case.delta or latest
  local totals = errors_by_port(latest)
  local shown = case.delta and errors_by_port(case.delta) or totals
  local nodes, place = number_all(case.after.ports)
  local data = { nodes = nodes, ports = {}, findings = {} }

  for i, port in ipairs(case.after.ports) do
    local sample = sweep:get(port)
    local errors = shown[port] or NO_ERRORS
    local sent, use, waits = false, false, false ---@type number|false, number|false, number|false
    if sample then
      sent, use, waits = traffic(case, port, sample)
    end
    data.ports[i] = {
      place[port.node],
      port.number,
      port.guid ~= port.node.guid and port.guid,
      port.lid,
      port.state or "unknown",
      port.width and port.width .. " " .. port.speed or "",
      port.gbps or false,
      place[port.peer] or false,
      sample ~= nil and errors.count,
      errors.more,
      sent,
      use,
      waits,
      case.delta and errors.details or "",
      latest:get(port) ~= nil and (totals[port] or NO_ERRORS).details,
      bit_error_rates(case, port),
      module_text(case, port),
      waits_text(sample),
      latest:get(port) ~= nil and (totals[port] or NO_ERRORS).damage,
    }
  end

  for i, finding in ipairs(case.findings) do
    data.findings[i] = {
      kind = finding.kind,
      severity = finding.severity,
      node = place[finding.port and finding.port.node or finding.node] or place[finding.subject.node_guid],
      port = finding.subject.port,
    }
  end
  return data
end

return ports
