-- The two reports of queryerrors, in the words of ibqueryerrors.
local dropin = require "ibtally.dropin"

local report = {}

report.ERRORS = {
  "SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter", "PortRcvErrors", "PortRcvRemotePhysicalErrors",
  "PortRcvSwitchRelayErrors", "PortXmitDiscards", "PortXmitConstraintErrors", "PortRcvConstraintErrors",
  "LocalLinkIntegrityErrors", "ExcessiveBufferOverrunErrors", "VL15Dropped", "PortXmitWait",
}
report.DATA = {
  "PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts",
  "PortUnicastXmitPkts", "PortUnicastRcvPkts", "PortMulticastXmitPkts", "PortMulticastRcvPkts",
}

local DETAILS_OF = { PortXmitDiscards = "PortXmitDiscardDetails", PortRcvErrors = "PortRcvErrorDetails" }
local PLAIN, SCALED = " [{name} == {value}]", " [{name} == {value} ({scaled})]"

---@param port Port
---@return string
local function link_line(port)
  return "\n       Link info: " .. require("ibtally.linkinfo").line(port)
end

---Prints the data counters of every port.
---@param sweep Sweep
---@param args table
---@return integer ports
function report.counters(sweep, args)
  out.samples("counters", sweep, {
    heading = 'Data Counters for {short_node_guid} "{node}"',
    line = "   GUID {short_port_guid} port {port}:{counters}",
    counter = SCALED,
    after = args.report_port and link_line or nil,
  })
  return sweep.count
end

---Writes the counters that are over their limits, with the details and data that were asked for.
---@param port Port
---@param number integer the port's number, or 255 for the switch's sum
---@param sample Sample
---@param limits table
---@param args table
---@return string
local function items(port, number, sample, limits, args)
  local template = sample:bits("SymbolErrorCounter") == 64 and SCALED or PLAIN
  local text = args.details and "" or sample:format(template, { over = limits })
  for _, counter in ipairs(args.details and report.ERRORS or {}) do
    local item = sample:format(template, { over = { [counter] = limits[counter] } })
    text = text .. item
    if item ~= "" and DETAILS_OF[counter] then
      local details, err = pma.query(port, DETAILS_OF[counter], { port = number })
      if details then
        local names = { select(3, unpack(pma.attributes(DETAILS_OF[counter]))) }
        text = text .. details:format(PLAIN, { counters = names, nonzero = true })
        out.record("details", { port = port, all_ports = number == 255 and "yes" or nil,
          attribute = details.attribute, counters = details, text = false })
      elseif err.kind == "unsupported" then
        err:dismiss()
      end
    end
  end
  return text .. (args.data and sample:format(SCALED, { counters = report.DATA, nonzero = true }) or "")
end

---Reports each counter that is over its limit, with one line of text for each port.
---@param sweep Sweep
---@param nodes Node[]
---@param limits table
---@param args table
---@return integer bad_nodes
---@return integer bad_ports
---@return integer checked_ports
function report.errors(sweep, nodes, limits, args)
  local bad_nodes, bad_ports, last = 0, 0, nil
  for port, counter, value, sample in sweep:over(limits) do
    local node, text = port.node, false
    if not last or last.node ~= node then
      bad_nodes = bad_nodes + 1
      local guid = node.type == "switch" and "0x" .. dropin.short(port.guid) .. " " or ""
      out.text(('Errors for %s"%s"'):format(guid, node.name))
      local sum = sweep:switch_sum(node)
      if sum then
        out.text(("   GUID 0x%s port ALL:%s"):format(dropin.short(port.guid), items(port, 255, sum, limits, args)))
      end
    end
    if port ~= last then
      bad_ports, last = bad_ports + 1, port
      text = ("   GUID 0x%s port %d:"):format(dropin.short(port.guid), port.number)
        .. items(port, port.number, sample, limits, args) .. (args.report_port and link_line(port) or "")
    end
    local state = sample:state(counter)
    out.finding { port = port, kind = "over-threshold", counter = counter, value = value, state = state,
      counters = text and sample or nil, text = text }
    if state == "saturated" and counter ~= "PortXmitWait" then
      out.warn(("%s: %s is saturated, so the true count is higher"):format(port.label, counter))
    end
  end

  -- Like ibqueryerrors on a clean fabric, leave port 0 out of the count where the switch has an all-port sum.
  local checked = sweep.count
  for _, node in ipairs(nodes) do
    if node.enhanced_port0 and sweep:switch_sum(node) and sweep:get(node:port(0)) then checked = checked - 1 end
  end
  return bad_nodes, bad_ports, checked
end

return report
