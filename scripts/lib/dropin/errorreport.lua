-- The two reports of queryerrors, in the words of ibqueryerrors.
local cabling = require "ibtally.common.cabling"
local dropin = require "ibtally.dropin.options"
local linkinfo = require "ibtally.dropin.linkinfo"

local report = {}

---The counters that ibqueryerrors checks.
report.ERRORS = {}
for _, counter in ipairs(pma.counters("errors")) do
  if counter ~= "QP1Dropped" then
    table.insert(report.ERRORS, counter)
  end
end
report.DATA = pma.counters("traffic")

---Counter names and their limits. A limit above 2^53 is a string.
---@alias ErrorReportLimits table<string, number|string>

---The flags of queryerrors that shape its reports.
---@class ErrorReportOptions
---@field quiet? boolean write no warnings
---@field report_port? boolean
---@field details? boolean
---@field data? boolean

local ALL_PORTS = 255
local DETAILS_OF = { PortXmitDiscards = "PortXmitDiscardDetails", PortRcvErrors = "PortRcvErrorDetails" }
local PLAIN = " [{name} == {value}]"
local SCALED = " [{name} == {value} ({scaled})]"

---@param port Port
---@return string
local function link_line(port)
  return "\n       Link info: " .. linkinfo.line(port)
end

---Prints the data counters of every port.
---@param sweep Sweep
---@param args ErrorReportOptions
---@return integer ports
function report.counters(sweep, args)
  local after
  if args.report_port then
    after = link_line
  end
  out.record("counters", sweep, {
    heading = 'Data Counters for {short_node_guid} "{node}"',
    line = "   GUID {short_port_guid} port {port}:{counters}",
    counter = SCALED,
    after = after,
  })
  return sweep.count
end

---Reads the attribute that breaks a counter down, and reports it as a record.
---@param port Port
---@param number integer the port's number, or 255 for the switch's sum
---@param attribute string
---@return string text its counters that are not 0
local function report_details(port, number, attribute)
  local details, err = pma.query(port, attribute, { port = number })
  if not details then
    if err and err.kind == "unsupported" then
      err:dismiss() -- the attribute is optional
    end
    return ""
  end

  local text = details:format(PLAIN, { counters = pma.counters(attribute), nonzero = true })
  local all_ports
  if number == ALL_PORTS then
    all_ports = "yes"
  end
  out.record("details", {
    port = port,
    all_ports = all_ports,
    attribute = details.attribute,
    counters = details,
    text = false,
  })
  return text
end

---Writes the counters that are over their limits, with the details and data that were asked for.
---@param port Port
---@param number integer the port's number, or 255 for the switch's sum
---@param sample Sample
---@param limits ErrorReportLimits
---@param args ErrorReportOptions
---@return string
local function counters_text(port, number, sample, limits, args)
  local template = PLAIN
  if sample:bits("SymbolErrorCounter") == 64 then
    template = SCALED
  end

  local text = ""
  if args.details then
    -- One counter at a time, since its details come right after it.
    for _, counter in ipairs(report.ERRORS) do
      local item = sample:format(template, { over = { [counter] = limits[counter] } })
      text = text .. item
      if item ~= "" and DETAILS_OF[counter] then
        text = text .. report_details(port, number, DETAILS_OF[counter])
      end
    end
  else
    text = sample:format(template, { over = limits })
  end

  if args.data then
    text = text .. sample:format(SCALED, { counters = report.DATA, nonzero = true })
  end
  return text
end

---Prints the lines that come before a node's first bad port.
---@param sweep Sweep
---@param port Port
---@param limits ErrorReportLimits
---@param args ErrorReportOptions
local function print_node_heading(sweep, port, limits, args)
  local node = port.node
  if node.type == "switch" then
    out.text(('Errors for 0x%s "%s"'):format(dropin.short(port.guid), node.name))
  else
    out.text(('Errors for "%s"'):format(node.name))
  end

  local sum = sweep:switch_sum(node)
  if sum then
    local counters = counters_text(port, ALL_PORTS, sum, limits, args)
    out.text(("   GUID 0x%s port ALL:%s"):format(dropin.short(port.guid), counters))
  end
end

---@param port Port
---@param sample Sample
---@param limits ErrorReportLimits
---@param args ErrorReportOptions
---@return string
local function port_text(port, sample, limits, args)
  local number = port.number
  local counters = counters_text(port, number, sample, limits, args)
  local text = ("   GUID 0x%s port %d:%s"):format(dropin.short(port.guid), number, counters)
  if args.report_port then
    text = text .. link_line(port)
  end
  return text
end

---Like ibqueryerrors on a clean fabric, this leaves port 0 out of the count where the switch has an all-port sum.
---@param sweep Sweep
---@param nodes Node[]
---@return integer
local function count_checked_ports(sweep, nodes)
  local checked = sweep.count
  for _, node in ipairs(nodes) do
    if node.enhanced_port0 and sweep:switch_sum(node) then
      local port0 = node:port(0)
      if port0 and sweep:get(port0) then
        checked = checked - 1
      end
    end
  end
  return checked
end

---Reports each counter that is over its limit, with one line of text for each port.
---@param sweep Sweep
---@param nodes Node[]
---@param limits ErrorReportLimits
---@param args ErrorReportOptions
---@return integer bad_nodes
---@return integer bad_ports
---@return integer checked_ports
function report.errors(sweep, nodes, limits, args)
  -- As for ibqueryerrors, it is no failure that the options have chosen no node or no counter.
  if #nodes == 0 or next(limits) == nil then
    return 0, 0, count_checked_ports(sweep, nodes)
  end
  local bad_nodes = 0
  local bad_ports = 0
  local last_node, last_port
  for port, counter, value, sample in sweep:over(limits, { optional = { "PortXmitWait" } }) do
    local node = port.node
    if node ~= last_node then
      last_node = node
      bad_nodes = bad_nodes + 1
      print_node_heading(sweep, port, limits, args)
    end

    -- A port's first finding carries the text and the counters for all of them.
    local text = false ---@type string|false
    local counters
    if port ~= last_port then
      last_port = port
      bad_ports = bad_ports + 1
      text = port_text(port, sample, limits, args)
      counters = sample
    end

    local state = sample:state(counter)
    report.finding {
      port = port,
      kind = "over-threshold",
      counter = counter,
      value = value,
      state = state,
      counters = counters,
      text = text,
    }
    if state == "saturated" and counter ~= "PortXmitWait" and not args.quiet then
      out.warn(("%s: %s is saturated, so the true count is higher"):format(port.label, counter))
    end
  end
  return bad_nodes, bad_ports, count_checked_ports(sweep, nodes)
end

---Reports that one counter of a port is over a limit. The tools that these scripts stand in for know no lesser faults.
---@param fields { port: Port, kind: string, counter: string, [string]: any }
function report.finding(fields)
  local info = pma.describe(fields.counter)
  fields.key = ("%s %s %s"):format(fields.kind, cabling.key(fields.port), fields.counter)
  fields.severity = fields.severity or "major"
  fields.advice = info and info.advice or "`ibtally health` says whether it does harm."
  out.finding(fields)
end

return report
