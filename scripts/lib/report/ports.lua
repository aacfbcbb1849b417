-- The nodes and ports as the page's script reads them: in lists, which keep a large fabric's file small.
local ports = {}

-- What the page calls errors. Waits, management drops and relay errors are common on a healthy fabric.
ports.ERRORS = {
  "SymbolErrorCounter", "PortFECUncorrectableBlockCtr", "LinkErrorRecoveryCounter", "LinkDownedCounter",
  "PortRcvErrors", "PortRcvRemotePhysicalErrors", "PortXmitDiscards", "PortXmitConstraintErrors",
  "PortRcvConstraintErrors", "LocalLinkIntegrityErrors", "ExcessiveBufferOverrunErrors",
}

---Adds up a sample's errors.
---@param sample Sample
---@return number count
---@return boolean more a counter is saturated or was reset, so there may have been more
---@return string details
function ports.errors(sample)
  local count, more, details = 0, false, {}
  for _, counter in ipairs(ports.ERRORS) do
    local value = sample[counter]
    local state = value and "ok" or sample:state(counter)
    if value and value > 0 then
      count, details[#details + 1] = count + value, counter .. " " .. sample:exact(counter)
    elseif not value and state ~= "absent" then
      count, more, details[#details + 1] = count + sample:at_least(counter), true, counter .. " " .. state
    end
  end
  return count, more, table.concat(details, ", ")
end

local function errors_by_port(sweep)
  local found = {}
  for port, sample in sweep:each(ports.ERRORS) do found[port] = { ports.errors(sample) } end
  return found
end

local function round(value, steps)
  return value and math.floor(value * steps + 0.5) / steps or false
end

---@return number|false sent bytes: each second, or in all if the sample holds totals
---@return number|false use the share of the link's capacity that it sent
---@return number|false waits for each packet sent
local function traffic(port, sample)
  local bytes, gbps = sample.PortXmitData and sample.PortXmitData * 4, port.gbps
  if sample.kind == "total" then return bytes or false, false, false end
  local sent, packets, waits = bytes and bytes / sample.seconds, sample.PortXmitPkts, sample.PortXmitWait
  return round(sent, 1), round(sent and gbps and sent * 8 / (gbps * 1e9), 1e4),
    round(packets and waits and waits / math.max(packets, 1), 100)
end

---Describes a case's nodes, ports and findings. Lists count from 0, and false stands for what is not known.
---@param case Case its `delta` is nil if there is only one reading
---@return table data page.js names the columns
function ports.describe(case)
  local sweep, none = case.delta or case.after.sweep, { 0, false, "" }
  local totals = errors_by_port(case.after.sweep)
  local shown = case.delta and errors_by_port(case.delta) or totals
  local data, place = { nodes = {}, ports = {}, findings = {} }, {}
  for i, port in ipairs(case.after.ports) do
    local node = port.node
    if not place[node] then
      place[node], place[node.guid] = #data.nodes, #data.nodes
      data.nodes[#data.nodes + 1] = { node.short_name, node.guid, node.type, node.name }
    end
    place[port] = i - 1
  end
  for i, port in ipairs(case.after.ports) do
    local sample, errors, sent, use, waits = sweep:get(port), shown[port] or none, false, false, false
    if sample then sent, use, waits = traffic(port, sample) end
    data.ports[i] = {
      place[port.node], port.number, port.guid ~= port.node.guid and port.guid, port.lid, port.state or "unknown",
      port.width and port.width .. " " .. port.speed or "", port.gbps or false, place[port.peer] or false,
      sample ~= nil and errors[1], errors[2], sent, use, waits,
      case.delta and errors[3] or "", case.after.sweep:get(port) ~= nil and (totals[port] or none)[3],
    }
  end
  for i, finding in ipairs(case.findings) do
    -- What has gone is from another reading, and is found by its GUID if at all.
    local node = finding.port and finding.port.node or finding.node
    data.findings[i] = { kind = finding.kind, severity = finding.severity, node = place[node] or place[node.guid],
      port = finding.port and finding.port.number }
  end
  return data
end

return ports
