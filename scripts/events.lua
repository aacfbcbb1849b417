script {
  summary = "Say what `watch` has seen: the open faults, past events, the worst cables, or whether one is clean",
  description = [[
It reads only the watcher's memory, and needs no fabric. The status is 1 if a fault that it is asked about is open and
not acknowledged.]],
  examples = {
    "ibtally events",
    "ibtally events --since 2d --hosts 'gpu[001-064]'",
    "ibtally events --worst",
    "ibtally events --clean leaf01/3 --since '2026-01-05 14:00'",
  },
  args = {
    { "--since", placeholder = "DURATION|TIME", help = "list the events since then; a time is in UTC" },
    { "--cable", placeholder = "ADDRESS", help = "only those of this cable, switch or host" },
    { "--hosts", type = "hostlist", help = "only those that hurt these hosts" },
    { "--worst", help = "rank the cables by their faults, in the last week or --since" },
    { "--top", type = "integer", min = 1, default = 10, help = "with --worst, how many" },
    { "--clean", placeholder = "ADDRESS", help = "has this cable had no fault --since, or since it was plugged in?" },
    { "--folder", placeholder = "DIR", help = "the watcher's, if it was given one" },
  },
}

local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local faults = require "ibtally.faults"
local memory = require "ibtally.track.memory"
local places = require "ibtally.track.places"
local tracker = require "ibtally.track.tracker"
local units = require "ibtally.common.units"

local WEEK = 7 * 86400

-- A watcher saves at least every five minutes.
local STALE_AFTER = 15 * 60
local TIMES_SHOWN = 12

local function parse_since(text)
  local age = clock.seconds(text)
  local time = age and clock.now() - age or clock.parse(text)
  if not time then
    out.reject(("--since %s: give a duration such as 2d, or a time such as '2026-01-05 14:00'"):format(text))
  end
  return time
end

local function find_place(address, folder, data)
  local reading = places.last_reading(folder, data)
  local place, why = places.find(address, reading and reading.fabric, data)
  if not place then
    out.reject(why --[[@as string]])
  end
  return assert(place), reading
end

local function choose(args, folder, data)
  local on_cable = args.cable and places.test((find_place(args.cable, folder, data)))
  local on_hosts = args.hosts and places.test_hosts(args.hosts)
  return function(record)
    return (not on_cable or on_cable(record)) and (not on_hosts or on_hosts(record))
  end
end

local function report_gaps(data, since)
  if not data.watched or clock.now() - data.watched > STALE_AFTER then
    local last = data.watched and "since " .. units.time(data.watched) or "lately"
    out.unchecked { kind = "not-watched", message = ("nothing has been watched %s: is `watch` running?"):format(last) }
  end
  if since and data.started and data.started > since then
    out.unchecked { kind = "short-history", message = "the watch began only at " .. units.time(data.started) }
  end
end

local function report_fault(fault)
  local fields = faults.fields(fault)
  local ack = acks.covering(fields)
  local headline, latest = fields.message, fields.last_seen
  if (fields.times or 0) > 1 then
    -- The message of a counted fault tells only of its last round.
    headline = fields.times .. " times in all"
    latest = ("%s, when %s"):format(latest, fields.message)
  end
  fields.text = ("%s %s %s: %s\n  Open since %s, and last seen at %s.%s"):format(
    fields.severity, fields.kind, fields.place, headline, units.time(fault.opened), latest,
    ack and (" Acknowledged until %s."):format(ack["until"]) or "")
  out.finding(fields)
end

local function list_open(data, is_wanted)
  local count = 0
  for _, fault in ipairs(faults.book(data.faults):open()) do
    if is_wanted(faults.fields(fault)) then
      report_fault(fault)
      count = count + 1
    end
  end
  out.summary { open_faults = count, text = units.count(count, "open fault") }
end

local function list_events(folder, data, since, is_wanted)
  local count = 0
  out.view("event", faults.text)
  out.labels("event", { "event", "key", "id" })
  for _, event in ipairs(memory.events(folder, data)) do
    local concerns = false
    for _, one in ipairs(event.members or { event }) do
      concerns = concerns or is_wanted(one)
    end
    if concerns and (clock.parse(tostring(event.time)) or 0) >= math.floor(since) then
      out.record("event", event)
      count = count + 1
    end
  end
  out.summary { events = count, text = units.count(count, "event") }
end

local function is_of_cable(fault)
  return catalog.kind_of(fault.seen).cable == true
end

-- Gives one row for each cable that has had a fault since a time.
local function cable_rows(data, since, is_wanted)
  local rows, row_of = {}, {}
  for _, fault in pairs(data.faults) do
    if is_of_cable(fault) and fault.last_seen >= since and is_wanted(faults.fields(fault)) then
      local cable = fault.seen.subject.key
      if not row_of[cable] then
        local place = fault.seen.subject.place
        row_of[cable] = { place = place, kinds = {}, flaps = 0, times = {}, faults = 0, rank = math.huge }
        table.insert(rows, row_of[cable])
      end
      local row = row_of[cable]
      table.insert(row.kinds, fault.seen.kind)
      row.faults = row.faults + fault.count
      row.is_open = row.is_open or fault.is_open
      row.rank = math.min(row.rank, catalog.SEVERITIES[fault.seen.severity] or 0)
      row.first = math.min(row.first or math.huge, fault.first_seen)
      row.last = math.max(row.last or 0, fault.last_seen)
      for _, moment in ipairs(fault.moments or {}) do
        row.flaps = row.flaps + (moment.time >= since and moment.times or 0)
        row.times[#row.times + 1] = moment.time >= since and units.time(moment.time) or nil
      end
    end
  end
  return rows
end

local function list_worst(data, since, is_wanted, top)
  local rows = cable_rows(data, since, is_wanted)
  table.sort(rows, function(a, b)
    if a.rank ~= b.rank then
      return a.rank < b.rank
    elseif a.flaps + a.faults ~= b.flaps + b.faults then
      return a.flaps + a.faults > b.flaps + b.faults
    end
    return a.last > b.last
  end)
  for rank = 1, math.min(top, #rows) do
    local row = rows[rank]
    local kinds = table.concat(row.kinds, ", ")
    local text = ("%2d. %s: %s, %s\n    First seen at %s, and last at %s."):format(
      rank, row.place, kinds, row.is_open and "open" or "cleared", units.time(row.first), units.time(row.last))
    if row.flaps > 0 then
      local when = units.some(row.times, TIMES_SHOWN)
      local times = ("It went down %s, by %s."):format(units.count(row.flaps, "time"), when)
      text = text .. "\n    " .. term.wrap(times, 79, 4)
    end
    out.record("cable", {
      place = row.place,
      kinds = kinds,
      open = row.is_open,
      faults = row.faults,
      flaps = row.flaps,
      flap_times = row.times,
      first_seen = units.time(row.first),
      last_seen = units.time(row.last),
      text = text,
    })
  end
  local total = ("%s with faults since %s"):format(units.count(#rows, "cable"), units.time(since))
  out.summary { cables = #rows, text = total }
end

-- Gives the last time that a cable was seen to be out.
local function last_unplugged(data, is_own)
  local time
  for _, fault in pairs(data.faults) do
    if is_own(faults.fields(fault)) and catalog.kind_of(fault.seen).unplugged then
      time = math.max(time or 0, fault.last_seen)
    end
  end
  return time
end

local function judge_clean(address, since, folder, data)
  local place, reading = find_place(address, folder, data)
  local is_own = places.test(place)
  since = since or last_unplugged(data, is_own)
  if not since then
    out.reject(("no reading found %s unplugged, so say when it was repaired: --since 2h, or --since '%s' in UTC")
      :format(address, os.date("!%Y-%m-%d %H:%M", clock.now())))
  end
  report_gaps(data, since)

  local is_clean = true
  for _, fault in pairs(data.faults) do
    if is_own(faults.fields(fault)) and is_of_cable(fault) and tracker.last_struck(fault) > since then
      is_clean = false
      local fields = faults.fields(fault)
      fields.text = ("Not clean: %s at %s, last seen at %s."):format(fields.kind, fields.place, fields.last_seen)
      out.finding(fields)
    end
  end
  local port = place.port
  local unread = port and data.unread[cabling.key(port.link)]
  if not (port and port.peer and reading and reading.sweep:get(port)) then
    out.unchecked { kind = "not-watched", message = address .. " is not one cable that the last reading has" }
  elseif unread and unread > since then
    local message = ("%s could not be checked at %s"):format(address, units.time(unread))
    out.unchecked { kind = "not-watched", message = message }
  elseif is_clean and data.watched then
    out.summary { text = ("%s has had no fault from %s to %s."):format(
      cabling.ends(port), units.time(math.max(since, data.started)), units.time(data.watched)) }
  end
  if not is_clean then
    process.exit(1) -- an acknowledgement does not make a cable clean
  end
end

-- Tells whether a list leaves something to be done.
local function has_open_fault(data, is_wanted, only_cables)
  for _, fault in ipairs(faults.book(data.faults):open()) do
    local is_listed = is_wanted(faults.fields(fault)) and (is_of_cable(fault) or not only_cables)
    if is_listed and not acks.covering(faults.fields(fault)) then
      return true
    end
  end
  return false
end

function main(args)
  local folder = args.folder or memory.usual_folder()
  local data = memory.load(folder)
  if not data.watched and data.last_id == 0 then
    out.reject(folder .. " has no memory: start `ibtally watch` or `ibtally serve`, or name its folder with --folder")
  end
  local since = args.since and parse_since(args.since)
  if args.clean then
    return judge_clean(args.clean, since, folder, data)
  end

  local is_wanted = choose(args, folder, data)
  if args.worst then
    list_worst(data, since or clock.now() - WEEK, is_wanted, args.top)
  elseif since or args.cable then
    list_events(folder, data, since or 0, is_wanted)
  else
    list_open(data, is_wanted)
  end
  report_gaps(data, since)
  if has_open_fault(data, is_wanted, args.worst) then
    process.exit(1)
  end
end
