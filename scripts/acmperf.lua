script {
  summary = "ibacm's counters and endpoints (ib_acme -P and -e)",
  examples = { "ibtally acmperf -P all", "ibtally acmperf -e", "ibtally acmperf --every 1 --count 2" },
  args = {
    { "-P", "--perf", type = "string", implicit = "0", placeholder = "WHICH",
      help = "the combined counters (the default); or col, an endpoint's number, all, or s for the address in -s" },
    { "-e", "--endpoints", type = "integer", implicit = "0", min = 0, max = 255,
      help = "list the endpoints, or those with this ep_index" },
    { "-s", "--source", placeholder = "ADDRESS", help = "an endpoint's name or IP address, for -P s" },
    { "-f", "--form", choices = { "n", "i" }, help = "the address is a name, or an IP address" },
    { "-S", "--service", type = "list", help = "the daemon's socket, HOST or HOST:PORT" },
    { "--timeout", type = "duration", default = "5s", positive = true, help = "for each request" },
    { "--ratios", help = "also print the cache hit ratios" },
    { "--every", type = "duration", positive = true, help = "show counts each second instead, with the ratios" },
    { "--count", type = "integer", min = 1, help = "with --every, stop after this many" },
  },
}

local LABELS = {
  error_count = "Error Count",
  resolve_count = "Resolve Count",
  no_data = "No Data",
  addr_query_count = "Addr Query Count",
  addr_cache_count = "Addr Cache Count",
  route_query_count = "Route Query Count",
  route_cache_count = "Route Cache Count",
}
local ADDRESS_FORMS = { n = "name", i = "ip" }

-- A failed request is reported by itself. This only holds back ib_acme's closing line of success.
local failed = false
local printed_headings = {}

local function print_heading_once(line)
  if not printed_headings[line] then
    out.text(line)
    printed_headings[line] = true
  end
end

-- Gives what -P asks for: "col", "all", "s", an endpoint's number, or 0 for the combined counters. Nil means none.
local function parse_selection(args)
  if not args.perf then
    if args.endpoints then
      return nil
    end
    return 0
  elseif args.perf:match("^%d+$") then
    return tonumber(args.perf)
  elseif args.perf ~= "col" and args.perf ~= "all" and args.perf ~= "s" then
    out.reject(("-P takes col, all, s or an endpoint's number, not %q"):format(args.perf))
  end
  return args.perf
end

-- Gives the daemons that answer. Two names for the same one count once.
local function find_daemons(args)
  local services = args.service
  if not services or #services == 0 then
    services = { "" } -- this host's
  end

  local daemons = {}
  local seen = {}
  for _, service in ipairs(services) do
    local options = { service = service, timeout = args.timeout }
    local place = acm.service(options)
    if not place then
      failed = true
    elseif not seen[place] then
      seen[place] = true
      table.insert(daemons, { place = place, options = options })
    end
  end
  return daemons
end

-- Gives a target for the endpoint with some number, or for "all".
local function endpoint_targets(daemon, selection)
  local endpoints = acm.endpoints(daemon.options)
  if not endpoints then
    failed = true
    return {}
  end

  local targets = {}
  for _, endpoint in ipairs(endpoints) do
    if selection == "all" or selection == endpoint.number then
      table.insert(targets, { endpoint = endpoint })
    end
  end
  if #targets == 0 then
    if selection ~= "all" then
      out.reject(("ibacm has no endpoint %d: it has %d, which -P all lists"):format(selection, #endpoints))
    end
    failed = true
    out.unchecked { kind = "no-counters", message = "ibacm has no endpoint: check that an InfiniBand port is active" }
  end
  return targets
end

-- Gives what to read from one daemon. A target has an `endpoint`, an `address`, or neither for the whole daemon.
local function daemon_targets(args, selection, daemon)
  if selection == "col" or selection == 0 then
    return { {} }
  elseif selection == "s" then
    return { { address = args.source } }
  end
  return endpoint_targets(daemon, selection)
end

local function find_targets(args, selection, daemons)
  local form
  if args.form then
    form = ADDRESS_FORMS[args.form]
  end

  local targets = {}
  for _, daemon in ipairs(daemons) do
    for _, target in ipairs(daemon_targets(args, selection, daemon)) do
      target.place = daemon.place
      target.options = { service = daemon.options.service, timeout = args.timeout, form = form }
      table.insert(targets, target)
    end
  end
  return targets
end

local function read_target(target, round)
  local sample, err = acm.counters(target.endpoint or target.address, target.options)
  if sample then
    return sample
  end
  -- An address that the daemon lacks from the start is the user's mistake.
  local just_named = target.address and round == 1
  if just_named and err and err.kind == "not-found" then
    err:dismiss()
    out.reject(err.message)
  end
  failed = true
  return nil
end

-- Gives a counter as text. One that is not known is reported, and its state stands in for it.
local function counter_text(target, sample, name)
  local digits = sample:exact(name)
  if not digits then
    local state = sample:state(name)
    out.unchecked {
      service = target.place,
      kind = state,
      counter = name,
      message = name .. " is " .. state .. ", so its rate is not known; did ibacm restart?",
    }
    return state
  elseif sample.kind == "rate" then
    return ("%.1f"):format(sample[name])
  end
  return digits
end

local function show_sample(record_type, target, sample, as_column)
  local labels = { "svc" }
  local cells = { target.place }
  for _, name in ipairs(sample:names()) do
    local label = LABELS[name] or name
    local cell = counter_text(target, sample, name)
    if as_column then
      cell = label .. " : " .. cell
    end
    table.insert(labels, label)
    table.insert(cells, cell)
  end

  local text
  if as_column then
    text = table.concat(cells, "\n")
  else
    print_heading_once(table.concat(labels, ","))
    text = table.concat(cells, ",")
  end
  out.record(record_type, {
    service = target.place,
    endpoint = target.endpoint,
    address = target.address,
    counters = sample,
    text = text,
  })
end

-- Reads and shows one target. Gives what it counted: its totals, or with --every its rise since the last reading.
local function poll_target(args, target, round, as_column)
  local now = read_target(target, round)
  if not now then
    return nil
  elseif not args.every then
    show_sample("acm", target, now, as_column)
    return now
  end

  local before = target.last_reading
  target.last_reading = now
  if not before then
    return nil
  end
  local delta = now:since(before)
  show_sample("acm_rate", target, delta:per_second(), as_column)
  return delta
end

local function hit_ratio(hits, misses)
  if not hits or not misses or hits + misses == 0 then
    return nil
  end
  return hits / (hits + misses)
end

local function percent(share)
  if not share then
    return "unknown"
  end
  return ("%.1f%%"):format(100 * share)
end

local function summarize(args, sum)
  local address_ratio = hit_ratio(sum.addr_cache_count, sum.addr_query_count)
  local route_ratio = hit_ratio(sum.route_cache_count, sum.route_query_count)
  local text = false ---@type string|false
  if args.ratios or args.every then
    text = ("cache hits: addresses %s, routes %s"):format(percent(address_ratio), percent(route_ratio))
  end
  out.summary { address_hit_ratio = address_ratio, route_hit_ratio = route_ratio, text = text }
end

-- Gives how many readings to take, or nil for no end.
local function count_rounds(args)
  if not args.every then
    return 1
  elseif args.count then
    return args.count + 1 -- the first reading gives no rate
  end
  return nil
end

local function show_counters(args, selection, daemons)
  local targets = find_targets(args, selection, daemons)
  if #targets == 0 then
    return
  end

  local as_column = selection == "col"
  local sum
  for round in clock.every(args.every or 1, count_rounds(args)) do
    for _, target in ipairs(targets) do
      local counted = poll_target(args, target, round, as_column)
      if counted and sum then
        sum = sum:plus(counted)
      elseif counted then
        sum = counted
      end
    end
    if sum then
      summarize(args, sum)
    end
  end
end

local function by_index_then_port(a, b)
  if a.port_index ~= b.port_index then
    return a.port_index < b.port_index
  end
  return a.port < b.port
end

local function show_endpoint(daemon, endpoint)
  print_heading_once("svc,guid,port,pkey,ep_index,prov,addr_0,addresses")
  local cells = { daemon.place, endpoint.guid, endpoint.port, endpoint.pkey, endpoint.port_index, endpoint.provider }
  for _, address in ipairs(endpoint.addresses) do
    table.insert(cells, address)
  end
  out.record("acm_endpoint", {
    service = daemon.place,
    endpoint = endpoint,
    port_index = endpoint.port_index,
    provider = endpoint.provider,
    addresses = endpoint.addresses,
    text = table.concat(cells, ","),
  })
end

-- Lists the endpoints with some ep_index, or all for 0.
local function list_endpoints(daemon, index)
  local endpoints = acm.endpoints(daemon.options)
  if not endpoints then
    failed = true
    return
  end

  table.sort(endpoints, by_index_then_port)
  local found = false
  for _, endpoint in ipairs(endpoints) do
    if index == 0 or index == endpoint.port_index then
      found = true
      show_endpoint(daemon, endpoint)
    end
  end
  if not found and index > 0 then
    out.reject(("no endpoint has the ep_index %d: -e lists them"):format(index))
  end
end

function main(args)
  local selection = parse_selection(args)
  local needs_address = selection == "s"
  local has_address = args.source ~= nil
  if needs_address ~= has_address then
    out.reject("-P s and -s ADDRESS go together")
  elseif args.count and not args.every then
    out.reject("--count goes with --every")
  elseif args.every and args.endpoints then
    out.reject("--every goes with -P, not with -e")
  end

  local daemons = find_daemons(args)
  if selection then
    show_counters(args, selection, daemons)
  end
  if args.endpoints then
    for _, daemon in ipairs(daemons) do
      list_endpoints(daemon, args.endpoints)
    end
  end
  if not failed and not args.every then
    out.text("return status 0x0")
  end
end
