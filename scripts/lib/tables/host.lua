-- The tables of this host: its links, its queue pairs, and ibacm's endpoints.
local units = require "ibtally.common.units"
local window = require "ibtally.tables.window"

---Something that has counters, and how to tell it from its like in a later reading.
---@class Counted
---@field item table|userdata
---@field key string
---@field samples table<string, Sample> by a name of their own

---@param samples table<string, Sample>
---@return Sample[]
local function list_of(samples)
  local list = {}
  for _, sample in pairs(samples) do
    table.insert(list, sample)
  end
  return list
end

---@param now Counted
---@param earlier Counted|nil
---@return Sample[]
local function rises_of(now, earlier)
  local rises = {}
  for name, sample in pairs(now.samples) do
    local before = earlier and earlier.samples[name]
    if before then
      table.insert(rises, (sample:since(before)))
    else
      out.unchecked { kind = "unpaired", message = now.key .. " was read only once, so it has no rises" }
    end
  end
  return rises
end

---Makes a table's `load` from a function that takes one reading.
---@param name string the table's
---@param read fun(wanted: Wanted): Counted[]
---@return fun(query: Query): table
local function loader(name, read)
  return function(query)
    local wanted, earlier = query.wanted[name], {}
    if wanted.window then
      for _, one in ipairs(read(wanted)) do
        earlier[one.key] = one
      end
      window.wait(query)
    end

    local contents = { items = {}, totals = {}, delta = {} }
    for i, one in ipairs(read(wanted)) do
      contents.items[i], contents.totals[i] = one.item, list_of(one.samples)
      contents.delta[i] = wanted.window and rises_of(one, earlier[one.key]) or {}
    end
    return contents
  end
end

sql.define("host_links", {
  summary = "a port of one of this host's RDMA devices",
  of = "HostLink",
  sets = { "port_counters", "counters", "adapter" },
  load = loader("host_links", function(wanted)
    local links, counted = rdma.links() or {}, {}
    local sweep = #wanted.sets > 0 and rdma.sweep(links, { sets = wanted.sets })
    for i, link in ipairs(links) do
      counted[i] = { item = link, key = link.name, samples = {} }
      for _, set in ipairs(wanted.sets) do
        counted[i].samples[set] = sweep and sweep:get(link, set) or nil
      end
    end
    return counted
  end),
})

---@param names string[]
---@return table[]
local function columns_named(names)
  local columns = {}
  for i, name in ipairs(names) do
    columns[i] = { name = name }
  end
  return columns
end

sql.define("host_netdevs", {
  summary = "a network device that carries one of this host's RoCE links",
  columns = columns_named { "netdev", "link" },
  sets = { "net_counters" },
  load = loader("host_netdevs", function(wanted)
    local counted = {}
    for _, link in ipairs(rdma.links() or {}) do
      for _, netdev in ipairs(rdma.netdevs(link) or {}) do
        local samples = { net = wanted.counters and rdma.net_counters(link, netdev) or nil }
        table.insert(counted, { item = { netdev = netdev, link = link.name }, key = netdev, samples = samples })
      end
    end
    return counted
  end),
})

---@param qp table a queue pair, or a set of their counters
---@param lqpn integer
---@return string
local function qp_key(qp, lqpn)
  return ("%s %d"):format(qp.device, lqpn)
end

---Gives the set of counters of each queue pair that has one.
---@param sets table[]
---@return table<string, table>
local function set_of_each(sets)
  local set_of = {}
  for _, set in ipairs(sets) do
    for _, lqpn in ipairs(set.lqpns) do
      set_of[qp_key(set, lqpn)] = set
    end
  end
  return set_of
end

sql.define("queue_pairs", {
  summary = "a queue pair on this host; counter_id is the id of its row in qp_counters",
  columns = columns_named { "device", "port", "lqpn", "qp_type", "state", "pid", "command", "kernel", "counter_id" },
  load = function()
    local qps, set_of = rdma.qps() or {}, set_of_each(rdma.qp_counters() or {})
    for _, qp in ipairs(qps) do
      qp.counter_id = (set_of[qp_key(qp, qp.lqpn)] or {}).id
    end
    return { items = qps }
  end,
})

---Counters for queue pairs are off by default, and an empty answer would not say so.
---@param sets table[]
local function report_uncounted(sets)
  local set_of, uncounted, link = set_of_each(sets), 0, nil
  for _, qp in ipairs(rdma.qps() or {}) do
    if not qp.kernel and not set_of[qp_key(qp, qp.lqpn)] then
      uncounted, link = uncounted + 1, ("%s/%d"):format(qp.device, qp.port or 1)
    end
  end
  if uncounted > 0 then
    local message = "no counters are kept for %s: `rdma statistic qp set link %s auto type,pid on` gives new ones some"
    out.unchecked { kind = "no-counters", message = message:format(units.count(uncounted, "queue pair"), link) }
  end
end

sql.define("qp_counters", {
  summary = "the counters that some queue pairs of one process share",
  columns = columns_named { "device", "port", "id", "qp_type", "pid", "command", "kernel", "queue_pairs" },
  sets = { "counters" },
  load = loader("qp_counters", function()
    local sets, counted = rdma.qp_counters() or {}, {}
    report_uncounted(sets)
    for i, set in ipairs(sets) do
      set.queue_pairs = #set.lqpns
      local key = ("the set %d of %s, of process %s"):format(set.id, set.device, tostring(set.pid))
      counted[i] = { item = set, key = key, samples = { set.counters } }
    end
    return counted
  end),
})

sql.define("acm_endpoints", {
  summary = "an endpoint of ibacm on this host",
  of = "Endpoint",
  columns = { { name = "addresses" } },
  counters = {
    "error_count", "resolve_count", "no_data", "addr_query_count", "addr_cache_count", "route_query_count",
    "route_cache_count",
  },
  load = loader("acm_endpoints", function(wanted)
    local counted = {}
    for i, endpoint in ipairs(acm.endpoints() or {}) do
      local key = ("the endpoint %s/%d %s"):format(endpoint.guid, endpoint.port, endpoint.pkey)
      counted[i] = { item = endpoint, key = key, samples = { wanted.counters and acm.counters(endpoint) or nil } }
    end
    return counted
  end),
})
