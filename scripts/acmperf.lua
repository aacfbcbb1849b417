script {
  summary = "ibacm's counters and endpoints (ib_acme -P and -e)",
  examples = { "acmperf -P all", "acmperf -e", "acmperf --every 1 --count 2" },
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
  error_count = "Error Count", resolve_count = "Resolve Count", no_data = "No Data",
  addr_query_count = "Addr Query Count", addr_cache_count = "Addr Cache Count",
  route_query_count = "Route Query Count", route_cache_count = "Route Cache Count",
}
local failed, headed = false, {}

-- Passes on a call's result. An endpoint that the user named and the daemon lacks is their mistake.
local function checked(named, value, err)
  if not value and named and err.kind == "not-found" then
    err:dismiss()
    out.reject(err.message)
  end
  failed = failed or not value
  return value
end

local function heading(line)
  if not headed[line] then out.text(line) end
  headed[line] = true
end

-- Gives what to read from one daemon: all of it, an address, or endpoints.
local function targets(args, which, options)
  if which == "col" or which == 0 then return { {} } end
  if which == "s" then return { { address = args.source } } end
  local endpoints = checked(false, acm.endpoints(options))
  local list = {}
  for _, endpoint in ipairs(endpoints or {}) do
    if which == "all" or which == endpoint.number then list[#list + 1] = { endpoint = endpoint } end
  end
  if endpoints and #list == 0 and which ~= "all" then
    out.reject(("ibacm has no endpoint %d: it has %d, which -P all lists"):format(which, #endpoints))
  elseif endpoints and #list == 0 then
    failed = true
    out.unchecked { kind = "no-counters", message = "ibacm has no endpoint: check that an InfiniBand port is active" }
  end
  return list
end

local function show(kind, target, sample, columns)
  local labels, values = { "svc" }, { target.place }
  for _, name in ipairs(sample:names()) do
    local label, value = LABELS[name] or name, sample:exact(name)
    if not value then
      out.unchecked { service = target.place, kind = sample:state(name), counter = name,
        message = name .. " is " .. sample:state(name) .. ", so its rate is not known; did ibacm restart?" }
    elseif sample.kind == "rate" then
      value = ("%.1f"):format(sample[name])
    end
    labels[#labels + 1] = label
    values[#values + 1] = (columns and label .. " : " or "") .. (value or sample:state(name))
  end
  if not columns then heading(table.concat(labels, ",")) end
  out.record(kind, { service = target.place, endpoint = target.endpoint, address = target.address, counters = sample,
    text = table.concat(values, columns and "\n" or ",") })
end

local function summarize(sum, printed)
  local function ratio(hits, misses) return hits and misses and hits + misses > 0 and hits / (hits + misses) or nil end
  local function percent(share) return share and ("%.1f%%"):format(100 * share) or "unknown" end
  local address = ratio(sum.addr_cache_count, sum.addr_query_count)
  local route = ratio(sum.route_cache_count, sum.route_query_count)
  out.summary { address_hit_ratio = address, route_hit_ratio = route,
    text = printed and ("cache hits: addresses %s, routes %s"):format(percent(address), percent(route)) or false }
end

local function counters(args, which, daemons)
  local all, sum = {}, nil
  for _, daemon in ipairs(daemons) do
    for _, target in ipairs(targets(args, which, daemon.options)) do
      target.place = daemon.place
      target.options = { service = daemon.options.service, timeout = args.timeout,
        form = ({ n = "name", i = "ip" })[args.form or ""] }
      all[#all + 1] = target
    end
  end
  if #all == 0 then return end
  for round in clock.every(args.every or 1, not args.every and 1 or args.count and args.count + 1) do
    for _, target in ipairs(all) do
      local named = target.address and round == 1
      local now = checked(named, acm.counters(target.endpoint or target.address, target.options))
      local counted = now
      if args.every then counted = now and target.before and now:since(target.before) end
      if counted then
        show(args.every and "acm_rate" or "acm", target, args.every and counted:per_second() or now, which == "col")
        sum = sum and sum:plus(counted) or counted
      end
      target.before = now or target.before
    end
    if sum then summarize(sum, args.ratios or args.every) end
  end
end

local function list_endpoints(daemon, index)
  local endpoints, found = checked(false, acm.endpoints(daemon.options)), false
  if not endpoints then return end
  table.sort(endpoints, function(a, b) return a.port_index * 256 + a.port < b.port_index * 256 + b.port end)
  for _, e in ipairs(endpoints) do
    if index == 0 or index == e.port_index then
      found = true
      heading("svc,guid,port,pkey,ep_index,prov,addr_0,addresses")
      local text = { daemon.place, e.guid, e.port, e.pkey, e.port_index, e.provider, unpack(e.addresses) }
      out.record("acm_endpoint", { service = daemon.place, endpoint = e, port_index = e.port_index,
        provider = e.provider, addresses = e.addresses, text = table.concat(text, ",") })
    end
  end
  if not found and index > 0 then out.reject(("no endpoint has the ep_index %d: -e lists them"):format(index)) end
end

function main(args)
  local which = args.perf or not args.endpoints and "0"
  if which and which:match("^%d+$") then
    which = tonumber(which)
  elseif which and which ~= "col" and which ~= "all" and which ~= "s" then
    out.reject(("-P takes col, all, s or an endpoint's number, not %q"):format(which))
  end
  if (which == "s") ~= (args.source ~= nil) then out.reject("-P s and -s ADDRESS go together") end
  if args.count and not args.every then out.reject("--count goes with --every") end
  if args.every and args.endpoints then out.reject("--every goes with -P, not with -e") end

  local daemons, seen = {}, {}
  for _, service in ipairs(args.service and #args.service > 0 and args.service or { "" }) do
    local options = { service = service, timeout = args.timeout }
    local place = checked(false, acm.service(options))
    if place and not seen[place] then
      daemons[#daemons + 1], seen[place] = { place = place, options = options }, true
    end
  end
  if which then counters(args, which, daemons) end
  for _, daemon in ipairs(args.endpoints and daemons or {}) do list_endpoints(daemon, args.endpoints) end
  if not failed and not args.every then out.text("return status 0x0") end
end
