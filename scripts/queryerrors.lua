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
  args_from = "ibtally.dropin",
  resets = true,
}

local dropin = require "ibtally.dropin"
local report = require "ibtally.errorreport"

local function read_thresholds(args, given)
  local limits, shown, suppressed = {}, "", ""
  for _, counter in ipairs(report.ERRORS) do limits[counter] = 0 end
  local file = args.threshold_file or config.system_file("infiniband-diags/error_thresholds")
  for _, counter in ipairs(file and config.override(limits, file) or {}) do
    shown = shown .. ("[%s = %s]"):format(counter, limits[counter])
  end
  for _, option in ipairs(given) do
    local common = option.name == "suppress_common" and { "PortRcvSwitchRelayErrors" }
    for _, counter in ipairs(common or option.name == "suppress" and option.value or {}) do
      if pma.describe(counter) then
        limits[counter], suppressed = nil, suppressed .. " " .. counter
      else
        out.warn(("cannot suppress %q: there is no such counter"):format(counter))
      end
    end
  end
  return limits, shown, suppressed
end

-- Gives the nodes to check, and their sweep if it could be made while discovering them.
local function find_nodes(args, reading)
  if args.route and args.load_cache then
    out.reject("-D cannot be used with --load-cache: leave one out")
  elseif args.route and not args.route:match("^0%f[,%z]") then
    out.reject(("%q is not a directed route: it starts with 0, as in 0,1,3"):format(args.route))
  end
  local address = args.port_guid and dropin.guid(args.port_guid) or args.route
  if address and not args.load_cache then
    return { assert(fabric.locate(address, { linked = args.report_port })).node }
  elseif not (args.load_cache or args.switch or args.ca or args.router) then
    local sweep, found = pma.sweep_fabric(reading)
    return found:nodes(), sweep
  end
  local found = args.load_cache and fabric.load(args.load_cache) or fabric.discover()
  if not address then return found:nodes() end
  local port, why = found:find(address)
  if not port then out.unchecked { kind = "not-found", message = why } end
  return { port and port.node }
end

local function clear(args, sweep)
  local ports, counters = {}, {}
  for port in sweep:each() do ports[#ports + 1] = port end
  local function add(list)
    for _, counter in ipairs(list) do counters[#counters + 1] = counter end
  end
  if args.clear_errors then add(report.ERRORS) end
  if args.clear_counts then add(report.DATA) end
  pma.reset(ports, counters)
  if args.clear_errors and args.details then
    pma.reset(ports, nil, { attribute = "PortXmitDiscardDetails" })
    pma.reset(ports, nil, { attribute = "PortRcvErrorDetails" })
  end
end

function main(args, given)
  dropin.configure(given)
  local limits, thresholds, suppressed = read_thresholds(args, given)
  local every_type = not (args.switch or args.ca or args.router)
  local reading = args.counters and { counters = "traffic" }
    or { counters = args.data and "all" or "errors", sums = true }
  local all, sweep = find_nodes(args, reading)

  -- Farthest first, as ibqueryerrors prints them.
  local nodes = {}
  for i = #all, 1, -1 do
    if every_type or args[all[i].type] then nodes[#nodes + 1] = all[i] end
  end

  local ports = fabric.ports_of(nodes)
  sweep = sweep and sweep:only(ports) or pma.sweep(ports, reading)
  local bad_nodes, bad_ports, checked
  if args.counters then
    bad_nodes, bad_ports, checked = 0, 0, report.counters(sweep, args)
  else
    bad_nodes, bad_ports, checked = report.errors(sweep, nodes, limits, args)
  end

  local failed = #ports - sweep.count
  out.summary {
    nodes = #nodes, bad_nodes = bad_nodes, ports = checked, bad_ports = bad_ports, failed_ports = failed,
    text = ("\n## Summary: %d nodes checked, %d bad nodes found\n"):format(#nodes, bad_nodes)
      .. ("##          %d ports checked, %d ports have errors beyond threshold\n"):format(checked, bad_ports)
      .. "## Thresholds: " .. thresholds .. "\n"
      .. (failed > 0 and ("##          %d PMA query failures\n"):format(failed) or "")
      .. "## Suppressed:" .. suppressed,
  }
  if args.clear_errors or args.clear_counts then clear(args, sweep) end
  dropin.finish(args)
end
