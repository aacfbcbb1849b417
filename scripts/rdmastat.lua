script {
  summary = "This host's port, QP and MR counters (rdma statistic)",
  description = [=[
Takes the words that follow `rdma statistic`:
  show [link DEV[/PORT]]
  qp [show|list] [link DEV[/PORT]] [cntn N] [lqpn N] [pid N] [qp-type TYPE]
  qp mode [link DEV[/PORT]]
  show mr [dev DEV] [mrn N]
  mode [supported] [link DEV[/PORT]]
N is a number, a list or a range, such as 4,10-12.
It needs no root, and changes no setting.]=],
  examples = { "ibtally rdmastat show link mlx5_0/1", "ibtally rdmastat qp --every 1 --count 2" },
  args = {
    { "words", repeated = true, help = "what to show; every port's counters by default" },
    { "-j", "--json", help = "rdma's JSON, as the text format" },
    { "-p", "--pretty", help = "one counter on each line" },
    { "--every", type = "duration", positive = true, help = "show rates instead, with the most trouble first" },
    { "--count", type = "integer", min = 1, help = "with --every, stop after this many" },
  },
}

local pauses = require "ibtally.measure.pauses"
local rdmatext = require "ibtally.dropin.rdmatext"
local rdmawords = require "ibtally.dropin.rdmawords"
local units = require "ibtally.common.units"

-- Each add_ function adds the rows of one link or device. A row is what rdmatext shows, and its `record` holds the
-- fields for the machine formats. A read that fails is reported by itself, and adds no row.

local function add_port_counters(rows, link)
  local counters = rdma.counters(link)
  if not counters then
    return
  end
  for _, name in ipairs(counters:names("failed")) do
    out.unchecked { link = link, kind = "unreadable", counter = name, message = name .. " cannot be read" }
  end
  table.insert(rows, {
    device = link.device,
    port = link.number,
    words = {},
    counters = counters,
    link = link,
    record = { link = link },
  })
end

local function is_wanted_set(set, filters)
  local qp_type = filters["qp-type"]
  if qp_type and qp_type:upper() ~= set.qp_type then
    return false
  end
  return rdmawords.passes(filters.cntn, { set.id })
    and rdmawords.passes(filters.lqpn, set.lqpns)
    and rdmawords.passes(filters.pid, { set.pid })
end

local function set_words(set)
  -- As in ps, brackets mark an owner in the kernel.
  local bracketed
  if set.kernel then
    bracketed = "[" .. set.command .. "]"
  end
  return {
    { "cntn", set.id },
    { "qp-type", set.qp_type },
    { "pid", set.pid },
    { "comm", set.command, bracketed },
  }
end

local function add_qp_counters(rows, link, filters)
  local sets = rdma.qp_counters(link)
  if not sets then
    return
  end
  for _, set in ipairs(sets) do
    if is_wanted_set(set, filters) then
      table.insert(rows, {
        device = link.device,
        port = link.number,
        ifindex = link.index,
        words = set_words(set),
        counters = set.counters,
        lqpns = set.lqpns,
        record = set,
      })
    end
  end
end

local function mode_text(mode)
  if mode.by_type and mode.by_pid then
    return "qp auto type,pid on"
  elseif mode.by_type then
    return "qp auto type on"
  elseif mode.by_pid then
    return "qp auto pid on"
  end
  return "qp auto off"
end

local function add_qp_mode(rows, link)
  local mode = rdma.qp_mode(link)
  if not mode then
    return
  end
  table.insert(rows, {
    device = link.device,
    port = link.number,
    ifindex = link.index,
    words = { { "mode", mode_text(mode) } },
    record = { link = link, auto = mode.auto, by_type = mode.by_type, by_pid = mode.by_pid },
  })
end

local function add_mr_counters(rows, link, filters)
  local regions = rdma.mr_counters(link.device)
  if not regions then
    return
  end
  for _, region in ipairs(regions) do
    if rdmawords.passes(filters.mrn, { region.id }) then
      table.insert(rows, {
        device = link.device,
        ifindex = link.index,
        words = { { "mrn", region.id } },
        counters = region.counters,
        record = region,
      })
    end
  end
end

local function add_optional(rows, link, title, only_enabled)
  local counters = rdma.optional_counters(link)
  if not counters then
    return
  end
  local names = {}
  for _, counter in ipairs(counters) do
    if counter.enabled or not only_enabled then
      table.insert(names, counter.name)
    end
  end
  if #names == 0 then
    return
  end
  table.insert(rows, {
    device = link.device,
    port = link.number,
    words = {},
    list = { title, names },
    record = { link = link, names = table.concat(names, ",") },
  })
end

local function add_enabled_optional(rows, link)
  add_optional(rows, link, "optional-counters", true)
end

local function add_supported_optional(rows, link)
  add_optional(rows, link, "supported optional-counters", false)
end

-- By the names that rdmawords gives. Memory regions belong to a device, not to each of its ports.
local COMMANDS = {
  show = { add_rows = add_port_counters, record_type = "port", has_counters = true },
  qp = { add_rows = add_qp_counters, record_type = "qp", has_counters = true },
  mr = { add_rows = add_mr_counters, record_type = "mr", has_counters = true, per_device = true },
  qp_mode = { add_rows = add_qp_mode, record_type = "qp_mode" },
  mode = { add_rows = add_enabled_optional, record_type = "optional_enabled" },
  supported = { add_rows = add_supported_optional, record_type = "optional_supported" },
}

local function read_rows(command, links, filters)
  local rows = {}
  local last_device
  for _, link in ipairs(links) do
    local already_read = command.per_device and link.device == last_device
    if not already_read then
      command.add_rows(rows, link, filters)
    end
    last_device = link.device
  end
  return rows
end

-- A counter that comes with advice means trouble.
local function is_trouble(counter)
  local info = pma.describe(counter)
  return info and info.advice
end

-- Writes the rates that are not 0. Trouble, and what is not known, goes first.
local function rates_text(heading, urgent, ordinary, pretty)
  local items = {}
  for _, item in ipairs(urgent) do
    table.insert(items, item)
  end
  for _, item in ipairs(ordinary) do
    table.insert(items, item)
  end
  if #items == 0 then
    items = { "idle" }
  end

  local gap = " "
  if pretty then
    gap = "\n    "
  end
  local without_last_space = heading:sub(1, -2)
  return without_last_space .. gap .. table.concat(items, gap)
end

-- The driver's own counters have no bytes, and no pauses. Those come from the port's other sources.
local function traffic_of(now, before)
  local fields = {}
  for _, delta, set in now:since(before, { report = false }):rows() do
    if set == "port_counters" then
      local rates = delta:per_second()
      fields.sent_bytes_per_second = rates:bytes("PortXmitData")
      fields.received_bytes_per_second = rates:bytes("PortRcvData")
    else
      local paused, pausing = pauses.share(delta, pauses.RECEIVED), pauses.share(delta, pauses.SENT)
      fields.paused_share = paused and math.max(paused, fields.paused_share or 0)
      fields.pausing_share = pausing and math.max(pausing, fields.pausing_share or 0)
    end
  end
  return fields
end

local TRAFFIC = {
  { field = "sent_bytes_per_second", words = "sent %s" },
  { field = "received_bytes_per_second", words = "received %s" },
  { field = "paused_share", words = "paused %s", is_share = true },
  { field = "pausing_share", words = "pausing %s", is_share = true },
}

-- Puts the traffic into a row's record, and words what is not 0.
local function add_traffic(row, traffic, urgent, ordinary)
  for _, part in ipairs(TRAFFIC) do
    local value = traffic[part.field]
    row.record[part.field] = value
    if part.is_share and (value or 0) >= 0.005 then
      table.insert(urgent, part.words:format(units.percent(value)))
    elseif not part.is_share and (value or 0) > 0 then
      table.insert(ordinary, part.words:format(units.si(value, "B/s")))
    end
  end
end

-- Gives a row like this one, with rates for its totals. Its `trouble`, `total` and `heading` are for sorting.
local function rate_row(row, before, pretty)
  local rates = row.counters:since(before.counters):per_second()
  local heading = rdmatext.heading(row)
  local urgent = {}
  local ordinary = {}
  if row.sources then
    add_traffic(row, traffic_of(row.sources, before.sources), urgent, ordinary)
  end
  local trouble = 0
  local total = 0
  for _, name in ipairs(rates:names()) do
    local rate = rates[name]
    if not rate then
      local state = rates:state(name)
      out.unchecked {
        device = row.device,
        port = row.port,
        kind = state,
        counter = name,
        message = ("%s%s is %s, so its rate is not known"):format(heading, name, state),
      }
      table.insert(urgent, name .. " " .. state)
    elseif rate > 0 then
      local item = ("%s %.1f/s"):format(name, rate)
      total = total + rate
      if is_trouble(name) then
        trouble = trouble + rate
        table.insert(urgent, item)
      else
        table.insert(ordinary, item)
      end
    end
  end

  return {
    device = row.device,
    port = row.port,
    ifindex = row.ifindex,
    words = row.words,
    lqpns = row.lqpns,
    counters = rates,
    record = row.record,
    text = rates_text(heading, urgent, ordinary, pretty),
    heading = heading,
    trouble = trouble,
    total = total,
  }
end

local function most_trouble_first(a, b)
  if a.trouble ~= b.trouble then
    return a.trouble > b.trouble
  elseif a.total ~= b.total then
    return a.total > b.total
  end
  return a.heading < b.heading
end

local function report(record_type, rows, args)
  for _, row in ipairs(rows) do
    local record = row.record
    record.counters = row.counters
    if args.json then
      record.text = false -- one array for all the rows follows
    else
      record.text = row.text or rdmatext.text(row, args.pretty)
    end
    out.record(record_type, record)
  end
  if args.json then
    out.text(rdmatext.json(rows, args.pretty))
  end
end

-- The kernel reuses a counter's number, so its owner is part of its identity.
local function identity(row)
  return table.concat({ row.device, row.port or 0, row.record.id or 0, row.record.pid or 0 }, " ")
end

local function watch(command, links, filters, args)
  local rounds
  if args.count then
    rounds = args.count + 1 -- the first reading gives no rate
  end

  local before = {}
  for round in clock.every(args.every, rounds) do
    local now = {}
    local rate_rows = {}
    for _, row in ipairs(read_rows(command, links, filters)) do
      local key = identity(row)
      row.sources = row.link and rdma.sweep({ row.link }, { sets = { "port_counters", "net_counters" } })
      now[key] = row
      if before[key] then
        table.insert(rate_rows, rate_row(row, before[key], args.pretty))
      end
    end
    table.sort(rate_rows, most_trouble_first)

    if round > 2 and not args.json then
      out.text("") -- between two reports
    end
    if round > 1 then
      report(command.record_type .. "_rate", rate_rows, args)
    end
    before = now
  end
end

-- QP counters are off by default, and an empty list would not say so.
local function warn_if_qp_counters_are_off(links)
  for _, link in ipairs(links) do
    local mode, err = rdma.qp_mode(link)
    if mode and not mode.auto then
      local remedy = ("rdma statistic qp set link %s auto type,pid on"):format(link.name)
      out.warn(("%s gives new QPs no counters; on mlx5, root turns them on with `%s`"):format(link.name, remedy))
    elseif err then
      err:dismiss() -- this is only a hint
    end
  end
end

local function find_links(filters)
  local links, err = rdma.links(filters.link or filters.dev)
  if err and err.kind == "not-found" then
    err:dismiss()
    out.reject(err.message)
  end
  assert(links, err)
  return links
end

function main(args)
  local name, filters = rdmawords.parse(args.words)
  local command = COMMANDS[name]
  if args.count and not args.every then
    out.reject("--count goes with --every")
  elseif args.every and not command.has_counters then
    out.reject("--every needs counters: use it with show, qp or mr")
  end

  local links = find_links(filters)
  if name == "qp" and term.size() then
    warn_if_qp_counters_are_off(links)
  end
  if args.every then
    watch(command, links, filters, args)
  else
    report(command.record_type, read_rows(command, links, filters), args)
  end
end
