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
}

local load = require "ibtally.load"
local units = require "ibtally.units"

local BARS, TRAIL = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }, 8
local SORT_KEYS = { u = "use", s = "sent", r = "received", w = "waits" }

local function chosen(rows, view)
  local kept, filter = {}, view.filter:lower()
  for _, row in ipairs(rows) do
    if filter == "" or (row.port.label .. "\n" .. row.port.peer.label):lower():find(filter, 1, true) then
      kept[#kept + 1] = row
    end
  end
  load.sort(kept, view.sort)
  return kept
end

local function remember(trails, rows)
  for _, row in ipairs(rows) do
    local trail = trails[row.port] or {}
    trail[#trail + 1] = row.use and BARS[math.max(math.min(math.ceil(row.use * #BARS), #BARS), 1)] or "?"
    if #trail > TRAIL then table.remove(trail, 1) end
    trails[row.port] = trail
  end
end

local function draw(view, rows, trails)
  local columns, height = term.size()
  local names, kept = math.max(columns - 36 - TRAIL, 16), chosen(rows or {}, view)
  local status = rows and ("%s, by %s"):format(units.count(#kept, "port"), view.sort) or "reading..."
  local lines = {
    os.date("%H:%M:%S  ") .. status
      .. (view.unread > 0 and term.style(("  %d not read"):format(view.unread), "red") or ""),
    view.typing and "filter: " .. view.filter .. "_"
      or term.style("u s r w: sort   q: quit   /: filter ", "dim") .. view.filter,
    term.style(load.line(nil, names) .. " TREND   ", "reverse"),
  }
  for rank = 1, math.min(#kept, height - #lines) do
    lines[#lines + 1] = load.line(kept[rank], names) .. " " .. table.concat(trails[kept[rank].port])
  end
  term.draw(lines)
end

-- Acts on a key, and tells whether to go on.
local function press(view, key)
  if not view.typing then
    view.sort, view.typing = SORT_KEYS[key] or view.sort, key == "/"
    return key ~= "q"
  elseif key == "enter" or key == "escape" then
    view.typing, view.filter = false, key == "enter" and view.filter or ""
  elseif key == "backspace" then
    view.filter = view.filter:sub(1, -2)
  elseif #key == 1 then
    view.filter = view.filter .. key
  end
  return true
end

local function watch(args, view, read)
  -- Text would spoil the screen; the first line counts the unread ports instead.
  out.view("unchecked", function(record) return not (record.port or record.node) and record.message end)
  local rows, trails = nil, {}
  for _ = 1, args.count or math.huge do
    local due = clock.now() + args.every
    repeat
      draw(view, rows, trails)
      local key = term.key(due - clock.now())
      if key and not press(view, key) then return end
    until not key
    rows = read()
    remember(trails, rows)
  end
end

function main(args)
  if fabric.source() == "snapshot" then
    out.reject("top needs a live fabric: for snapshots, use `perfreport --since`")
  end
  local ports = fabric.discover():ports { hosts = args.hosts, linked = true }
  local view, last = { sort = args.sort, filter = args.filter or "", unread = 0 }, pma.sweep(ports)
  if last.count == 0 then return end
  local function read()
    local now = pma.sweep(ports)
    local rows = load.rows(now:since(last):per_second())
    last, view.unread = now, #ports - #rows
    load.report_unknown(rows)
    return rows
  end

  if term.open() then return watch(args, view, read) end
  for round in clock.every(args.every, args.count and args.count + 1) do
    if round > 1 then
      local rows = chosen(read(), view)
      out.text((round > 2 and "\n" or "") .. units.time(clock.now()) .. "\n" .. load.line(nil, 44))
      for rank = 1, math.min(args.top, #rows) do load.report(rows[rank]) end
    end
  end
end
