script {
  summary = "Watch the busiest ports, live",
  description = [[
Keys: u, s, r and w sort by use, sent, received and waits; / filters by name;
q quits. When the output is not a terminal it prints a table each round.]],
  args = {
    { "--every", type = "duration", default = "2s", positive = true, help = "time between readings" },
    { "--count", type = "integer", min = 1, help = "stop after this many tables" },
    { "-n", "--top", type = "integer", min = 1, default = 10, help = "rows, when the output is not a terminal" },
    { "--sort", choices = { "use", "sent", "received", "waits" }, default = "use", help = "what makes a port busy" },
    { "--filter", placeholder = "TEXT", help = "only cables with this in the name of an end" },
    { "--hosts", type = "hostlist", help = "only these hosts' adapters and the switch ends of their cables" },
  },
  args_from = "ibtally.read.scope",
}

local collect = require "ibtally.read.collect"
local load = require "ibtally.measure.load"
local scope = require "ibtally.read.scope"
local units = require "ibtally.common.units"

local BARS = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }
local TRAIL = 8
local NUMBERS_WIDTH = 36
local SORT_KEYS = { u = "use", s = "sent", r = "received", w = "waits" }

local function chosen(rows, view)
  local kept = {}
  local filter = view.filter:lower()
  for _, row in ipairs(rows) do
    if filter == "" or (row.port.label .. "\n" .. row.port.peer.label):lower():find(filter, 1, true) then
      table.insert(kept, row)
    end
  end
  load.sort(kept, view.sort)
  return kept
end

local function bar(use)
  if not use then
    return "?"
  end
  local height = math.ceil(use * #BARS)
  return BARS[math.max(math.min(height, #BARS), 1)]
end

local function remember(trails, rows)
  for _, row in ipairs(rows) do
    local trail = trails[row.port] or {}
    table.insert(trail, bar(row.use))
    if #trail > TRAIL then
      table.remove(trail, 1)
    end
    trails[row.port] = trail
  end
end

local function status_line(view, rows, shown)
  local line = os.date("%H:%M:%S  ")
  if not rows then
    return line .. "reading..."
  end
  line = ("%s%s, by %s"):format(line, units.count(shown, "port"), view.sort)
  if view.unread > 0 then
    line = line .. term.style(("  %d not read"):format(view.unread), "red")
  end
  if view.unknown > 0 then
    line = line .. term.style(("  %d with ? (stuck, reset or impossible)"):format(view.unknown), "yellow")
  end
  return line
end

local function keys_line(view)
  if view.typing then
    return "filter: " .. view.filter .. "_"
  end
  return term.style("u s r w: sort   q: quit   /: filter ", "dim") .. view.filter
end

local function draw(view, rows, trails)
  local columns, height = term.size()
  local names = math.max(columns - NUMBERS_WIDTH - TRAIL, 16)
  local kept = chosen(rows or {}, view)
  local lines = {
    status_line(view, rows, #kept),
    keys_line(view),
    term.style(load.line(nil, names) .. " TREND   ", "reverse"),
  }
  for rank = 1, math.min(#kept, height - #lines) do
    local row = kept[rank]
    table.insert(lines, load.line(row, names) .. " " .. table.concat(trails[row.port]))
  end
  term.draw(lines)
end

local function type_filter(view, key)
  if key == "enter" then
    view.typing = false
  elseif key == "escape" then
    view.typing = false
    view.filter = ""
  elseif key == "backspace" then
    view.filter = view.filter:sub(1, -2)
  elseif #key == 1 then
    view.filter = view.filter .. key
  end
end

-- Acts on a key, and tells whether to go on.
local function press(view, key)
  if view.typing then
    type_filter(view, key)
    return true
  end
  view.sort = SORT_KEYS[key] or view.sort
  view.typing = key == "/"
  return key ~= "q"
end

local function show_live(args, view, read)
  -- Text would spoil the screen; the first line counts the unchecked ports instead.
  out.view("unchecked", function(record)
    return not (record.port or record.node or record.places) and record.message
  end)
  local rows
  local trails = {}
  for _ = 1, args.count or math.huge do
    local due = clock.now() + args.every
    repeat
      draw(view, rows, trails)
      local key = term.key(due - clock.now())
      if key and not press(view, key) then
        return
      end
    until not key
    rows = read()
    remember(trails, rows)
  end
end

local function print_tables(args, view, read)
  -- The first round only waits, since the first reading gives no rate.
  for round in clock.every(args.every, args.count and args.count + 1) do
    if round > 1 then
      local rows = chosen(read(), view)
      if round > 2 then
        out.text("")
      end
      out.text(units.when(clock.now()))
      out.text(load.line(nil, 44))
      for rank = 1, math.min(args.top, #rows) do
        load.report(rows[rank])
      end
    end
  end
end

function main(args)
  local traits = fabric.traits()
  if traits.counters and not traits.live then
    out.reject("top needs a live fabric: for a file, use `perfreport`")
  end
  local part = scope.of(args)
  local ports = {}
  for _, port in ipairs(collect.cabling(part).ports) do
    ports[#ports + 1] = port.peer and port
  end
  scope.report_caveat(part)
  local last = pma.sweep(ports)
  if last.count == 0 then
    return
  end

  local view = { sort = args.sort, filter = args.filter or "", unread = 0, unknown = 0 }
  local function read()
    local now = pma.sweep(ports)
    local rows = load.rows(now:since(last):per_second())
    last = now
    view.unread = #ports - #rows
    view.unknown = 0
    for _, row in ipairs(rows) do
      if next(row.doubts) then
        view.unknown = view.unknown + 1
      end
    end
    load.report_unknown(rows)
    return rows
  end

  if term.open() then
    show_live(args, view, read)
  else
    print_tables(args, view, read)
  end
end
