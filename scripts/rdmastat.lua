script {
  summary = "This host's port, QP and MR counters (rdma statistic)",
  description = [=[
Takes the words that follow `rdma statistic`:
  show [link DEV[/PORT]]
  qp [show|list] [link DEV[/PORT]] [cntn N] [lqpn N] [pid N] [qp-type TYPE]
  qp mode [link DEV[/PORT]]
  show mr [dev DEV] [mrn N]
  mode [supported] [link DEV[/PORT]]
N is a number, a list or a range, such as 4,10-12. It needs no root, and changes no setting.]=],
  examples = { "rdmastat show link mlx5_0/1", "rdmastat qp --every 1 --count 2" },
  args = {
    { "words", repeated = true, help = "what to show; every port's counters by default" },
    { "-j", "--json", help = "rdma's JSON, as the text format" },
    { "-p", "--pretty", help = "one counter on each line" },
    { "--every", type = "duration", positive = true, help = "show rates instead, with the most trouble first" },
    { "--count", type = "integer", min = 1, help = "with --every, stop after this many" },
  },
}

local rdmatext = require "ibtally.rdmatext"
local rdmawords = require "ibtally.rdmawords"

-- A reader adds rows for one link or device. A row is what rdmatext shows, with the fields of its record.
local readers = {}

function readers.show(rows, link)
  local counters = rdma.counters(link)
  if not counters then return end
  for _, name in ipairs(counters:names("absent")) do
    out.unchecked { link = link, kind = "unreadable", counter = name, message = name .. " cannot be read" }
  end
  rows[#rows + 1] = { device = link.device, port = link.port, words = {}, counters = counters,
    record = { link = link } }
end

function readers.qp(rows, link, only)
  local sets = rdma.qp_counters(link)
  for _, set in ipairs(sets or {}) do
    if rdmawords.passes(only.cntn, { set.id }) and rdmawords.passes(only.lqpn, set.lqpns)
      and rdmawords.passes(only.pid, { set.pid })
      and (not only["qp-type"] or only["qp-type"]:upper() == set.qp_type) then
      local words = { { "cntn", set.id }, { "qp-type", set.qp_type }, { "pid", set.pid },
        { "comm", set.command, set.kernel and "[" .. set.command .. "]" } }
      rows[#rows + 1] = { device = link.device, port = link.port, ifindex = link.index, words = words,
        counters = set.counters, lqpns = set.lqpns, record = set }
    end
  end
end

function readers.qp_mode(rows, link)
  local mode = rdma.qp_mode(link)
  if not mode then return end
  local by = mode.by_type and (mode.by_pid and "type,pid" or "type") or mode.by_pid and "pid"
  local text = by and "qp auto " .. by .. " on" or "qp auto off"
  rows[#rows + 1] = { device = link.device, port = link.port, ifindex = link.index, words = { { "mode", text } },
    record = { link = link, auto = mode.auto, by_type = mode.by_type, by_pid = mode.by_pid } }
end

function readers.mr(rows, link, only)
  for _, region in ipairs(rdma.mr_counters(link.device) or {}) do
    if rdmawords.passes(only.mrn, { region.id }) then
      rows[#rows + 1] = { device = link.device, ifindex = link.index, words = { { "mrn", region.id } },
        counters = region.counters, record = region }
    end
  end
end

local function optional_reader(title, all)
  return function(rows, link)
    local names = {}
    for _, counter in ipairs(rdma.optional_counters(link) or {}) do
      if all or counter.enabled then names[#names + 1] = counter.name end
    end
    if #names == 0 then return end
    rows[#rows + 1] = { device = link.device, port = link.port, words = {}, list = { title, names },
      record = { link = link, names = table.concat(names, ",") } }
  end
end
readers.mode = optional_reader("optional-counters", false)
readers.supported = optional_reader("supported optional-counters", true)

local TYPES = { show = "port", qp = "qp", mr = "mr", qp_mode = "qp_mode", mode = "optional_enabled",
  supported = "optional_supported" }

local function read(command, links, only)
  local rows = {}
  for i, link in ipairs(links) do
    -- Memory regions belong to a device, not to each of its ports.
    if command ~= "mr" or i == 1 or link.device ~= links[i - 1].device then readers[command](rows, link, only) end
  end
  return rows
end

-- Turns a row's totals into rates. A counter that comes with advice means trouble, and goes first.
local function rate_row(row, before, pretty)
  local rates, first, rest = row.counters:since(before):per_second(), {}, {}
  local rated = { device = row.device, port = row.port, ifindex = row.ifindex, words = row.words, lqpns = row.lqpns,
    counters = rates, record = row.record, heading = rdmatext.heading(row), trouble = 0, total = 0 }
  for _, name in ipairs(rates:names()) do
    local rate, info = rates[name], pma.describe(name)
    local trouble = info and info.advice
    if not rate then
      out.unchecked { device = row.device, port = row.port, kind = rates:state(name), counter = name,
        message = ("%s%s is %s, so its rate is not known"):format(rated.heading, name, rates:state(name)) }
    elseif rate > 0 then
      table.insert(trouble and first or rest, ("%s %.1f/s"):format(name, rate))
      rated.total, rated.trouble = rated.total + rate, rated.trouble + (trouble and rate or 0)
    end
    if not rate then table.insert(first, name .. " " .. rates:state(name)) end
  end
  for _, text in ipairs(rest) do first[#first + 1] = text end
  local gap = pretty and "\n    " or " "
  rated.text = rated.heading:sub(1, -2) .. gap .. (#first > 0 and table.concat(first, gap) or "idle")
  return rated
end

local function busiest(a, b)
  if a.trouble ~= b.trouble then return a.trouble > b.trouble end
  if a.total ~= b.total then return a.total > b.total end
  return a.heading < b.heading
end

local function report(kind, rows, args)
  for _, row in ipairs(rows) do
    row.record.counters = row.counters
    row.record.text = not args.json and (row.text or rdmatext.text(row, args.pretty))
    out.record(kind, row.record)
  end
  if args.json then out.text(rdmatext.json(rows, args.pretty)) end
end

local function watch(command, links, only, args)
  local before = {}
  for round in clock.every(args.every, args.count and args.count + 1) do
    local now, rated = {}, {}
    for _, row in ipairs(read(command, links, only)) do
      -- The kernel reuses a counter's number, so its owner is part of its identity.
      local key = table.concat({ row.device, row.port or 0, row.record.id or 0, row.record.pid or 0 }, " ")
      now[key] = row.counters
      if before[key] then rated[#rated + 1] = rate_row(row, before[key], args.pretty) end
    end
    table.sort(rated, busiest)
    if round > 2 and not args.json then out.text("") end
    if round > 1 then report(TYPES[command] .. "_rate", rated, args) end
    before = now
  end
end

local function explain_off(links)
  for _, link in ipairs(links) do
    local mode, err = rdma.qp_mode(link)
    if not mode then
      err:dismiss()
    elseif not mode.auto then
      out.warn(("%s gives new QPs no counters; on mlx5, root turns them on with `rdma statistic qp set link %s "
        .. "auto type,pid on`"):format(link.name, link.name))
    end
  end
end

function main(args)
  local command, only = rdmawords.parse(args.words)
  if args.count and not args.every then out.reject("--count goes with --every") end
  if args.every and command ~= "show" and command ~= "qp" and command ~= "mr" then
    out.reject("--every needs counters: use it with show, qp or mr")
  end
  local links, err = rdma.links(only.link or only.dev)
  if not links and err.kind == "not-found" then
    err:dismiss()
    out.reject(err.message)
  end
  assert(links, err)
  if command == "qp" and term.size() then explain_off(links) end
  if args.every then return watch(command, links, only, args) end
  report(TYPES[command], read(command, links, only), args)
end
