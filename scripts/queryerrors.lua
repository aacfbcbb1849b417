script {
  summary = "Sweep the fabric for error counters over their thresholds (ibqueryerrors)",
  args = {
    { "-G", "-S", "--port-guid", placeholder = "GUID", help = "only the node that has this port" },
    { "-D", "--Direct", key = "route", placeholder = "ROUTE", help = "only the node at this directed route" },
    { "--switch", help = "include switches (the default is every type)" },
    { "--ca", help = "include adapters" },
    { "--router", help = "include routers" },
    { "-s", "--suppress", type = "list", repeated = true, help = "ignore these counters" },
    { "-c", "--suppress-common", help = "ignore PortRcvSwitchRelayErrors" },
    { "--threshold-file", type = "file", help = "lines of Counter=limit; by default " ..
      "/etc/infiniband-diags/error_thresholds" },
    { "-r", "--report-port", help = "show each port's link" },
    { "--data", help = "add the data counters to ports that have errors" },
    { "--counters", help = "show only the data counters, for every port" },
    { "--details", help = "break down discards and receive errors" },
    { "-k", "--clear-errors", help = "afterwards, reset the error counters of the ports that were read" },
    { "-K", "--clear-counts", help = "afterwards, reset their data counters" },
    { "--load-cache", type = "file", help = "use a saved topology instead of discovering" },
    { "--skip-sl", help = "do not ask the SA for service levels" },
    { "-o", "--outstanding_smps", type = "integer", min = 1, max = 4096, help = "SMPs in flight" },
    { "-R", "--GNDN", help = "does nothing" },
  },
  args_from = "ibtally.dropin.options",
  resets = true,
}

local dropin = require "ibtally.dropin.options"
local ibwarn = require "ibtally.dropin.ibwarn"
local report = require "ibtally.dropin.errorreport"

-- Gives each error counter's limit, and the summary's text for those that a file set.
local function read_thresholds(args)
  local limits = {}
  for _, counter in ipairs(report.ERRORS) do
    limits[counter] = 0
  end

  local text = ""
  local file = args.threshold_file or config.system_file("infiniband-diags/error_thresholds")
  if file then
    for _, counter in ipairs(config.override(limits, file)) do
      text = text .. ("[%s = %s]"):format(counter, limits[counter])
    end
  end
  return limits, text
end

local function counters_suppressed_by(option)
  if option.name == "suppress_common" then
    return { "PortRcvSwitchRelayErrors" }
  elseif option.name == "suppress" then
    return option.value
  end
  return {}
end

-- Takes the counters that -s and -c name out of the limits. Gives the summary's text, which has them in that order.
local function suppress(limits, given)
  local text = ""
  for _, option in ipairs(given) do
    for _, counter in ipairs(counters_suppressed_by(option)) do
      if pma.describe(counter) then
        limits[counter] = nil
        text = text .. " " .. counter
      else
        out.warn(("cannot suppress %q: there is no such counter"):format(counter))
      end
    end
  end
  return text
end

local function sweep_options(args)
  if args.counters then
    return { counters = "traffic" }
  elseif args.data then
    return { counters = "all", sums = true }
  end
  return { counters = "errors", sums = true }
end

local function wants_every_type(args)
  return not (args.switch or args.ca or args.router)
end

-- Gives the address of the one node to check, or nil for all.
local function chosen_address(args)
  if args.route then
    local starts_at_0 = args.route == "0" or args.route:match("^0,")
    if args.load_cache then
      out.reject("-D cannot be used with --load-cache: leave one out")
    elseif not starts_at_0 then
      out.reject(("%q is not a directed route: it starts with 0, as in 0,1,3"):format(args.route))
    end
  end
  if args.port_guid then
    return dropin.guid(args.port_guid)
  end
  return args.route
end

local function saved_nodes(file, address)
  local found = fabric.load(file)
  if not address then
    return found:nodes()
  end
  local port, why = found:find(address)
  if not port then
    out.unchecked { kind = "not-found", message = why }
    return {}
  end
  return { port.node }
end

-- Gives the nodes to choose from, and their sweep if it could be made while discovering them.
local function find_nodes(args, options)
  local address = chosen_address(args)
  if args.load_cache then
    return saved_nodes(args.load_cache, address)
  elseif address then
    local port = assert(fabric.locate(address, { linked = args.report_port }))
    return { port.node }
  elseif wants_every_type(args) then
    local sweep = pma.sweep("all", options)
    return sweep.fabric:nodes(), sweep
  end
  return fabric.discover():nodes()
end

-- Gives the nodes of the wanted types: farthest first, as ibqueryerrors prints them.
local function select_nodes(args, candidates)
  local every_type = wants_every_type(args)
  local nodes = {}
  for i = #candidates, 1, -1 do
    local node = candidates[i]
    -- The flags --switch, --ca and --router are named after the types.
    if every_type or args[node.type] then
      table.insert(nodes, node)
    end
  end
  return nodes
end

local function summarize(totals, thresholds_text, suppressed_text)
  local lines = {
    "",
    ("## Summary: %d nodes checked, %d bad nodes found"):format(totals.nodes, totals.bad_nodes),
    ("##          %d ports checked, %d ports have errors beyond threshold"):format(totals.ports, totals.bad_ports),
    "## Thresholds: " .. thresholds_text,
  }
  if totals.failed_ports > 0 then
    table.insert(lines, ("##          %d PMA query failures"):format(totals.failed_ports))
  end
  table.insert(lines, "## Suppressed:" .. suppressed_text)
  out.summary {
    nodes = totals.nodes,
    bad_nodes = totals.bad_nodes,
    ports = totals.ports,
    bad_ports = totals.bad_ports,
    failed_ports = totals.failed_ports,
    text = table.concat(lines, "\n"),
  }
end

local function append_all(list, items)
  for _, item in ipairs(items) do
    table.insert(list, item)
  end
end

local function ports_read(sweep)
  local ports = {}
  for port in sweep:each() do
    table.insert(ports, port)
  end
  return ports
end

-- Resets only the ports that were read, so that no count is lost unseen.
local function clear(args, sweep)
  local ports = ports_read(sweep)
  local counters = {}
  if args.clear_errors then
    append_all(counters, report.ERRORS)
  end
  if args.clear_counts then
    append_all(counters, report.DATA)
  end
  pma.reset(ports, counters)
  if args.clear_errors and args.details then
    pma.reset(ports, nil, { attribute = "PortXmitDiscardDetails" })
    pma.reset(ports, nil, { attribute = "PortRcvErrorDetails" })
  end
end

-- Exporters run the real tool with --verbose. They count its ibwarn lines, and take any other line for a failure.
local function choose_diagnostics(args)
  local is_link = dropin.stands_in_for("ibqueryerrors")
  args.quiet = is_link and args.verbose > 0
  if is_link then
    ibwarn.watch(args.quiet)
  end
  fabric.configure { quiet = args.quiet }
end

function main(args, given)
  choose_diagnostics(args)
  dropin.configure(given)
  local limits, thresholds_text = read_thresholds(args)
  local suppressed_text = suppress(limits, given)

  local options = sweep_options(args)
  local candidates, sweep = find_nodes(args, options)
  local nodes = select_nodes(args, candidates)
  if sweep then
    sweep = sweep:only(nodes) -- the same ports, in the order to print
  else
    sweep = pma.sweep(nodes, options)
  end

  local totals = { nodes = #nodes, bad_nodes = 0, bad_ports = 0, failed_ports = sweep.failed }
  if args.counters and args.clear_errors then
    -- Errors that are about to be cleared must be shown, although --counters alone leaves them out.
    local errors = pma.sweep(nodes, { counters = "errors", sums = true })
    totals.bad_nodes, totals.bad_ports = report.errors(errors, nodes, limits, args)
    sweep = sweep:only(ports_read(errors))
  end
  if args.counters then
    totals.ports = report.counters(sweep, args)
  else
    totals.bad_nodes, totals.bad_ports, totals.ports = report.errors(sweep, nodes, limits, args)
  end
  summarize(totals, thresholds_text, suppressed_text)

  if args.clear_errors or args.clear_counts then
    clear(args, sweep)
  end
  dropin.finish(args)
end
