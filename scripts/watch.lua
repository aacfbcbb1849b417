script {
  summary = "Watch the fabric without a gap, and report each fault once: when it opens, gets worse and clears",
  description = [[
It runs the checks of `health` on each reading and the one before, and remembers faults across restarts.
`ibtally events` answers from that memory. The status is 1 if it ends with an open fault that is not acknowledged.]],
  examples = { "ibtally watch", "ibtally watch --every 1m --exec /usr/local/bin/page" },
  args = {
    { "--every", type = "duration", default = "30s", positive = true, help = "time between readings, outside `serve`" },
    { "--count", type = "integer", min = 1, help = "stop after this many readings" },
    { "--exec", placeholder = "COMMAND", help = "a shell command that gets each event as JSON on its standard input" },
    { "--folder", placeholder = "DIR", help = "where to keep the memory; by default /var/lib/ibtally/watch for root" },
    { "--quiet", type = "duration", help = "clear a fault not seen for this long (default 15m; 25h for a flap)" },
    { "--hosts", type = "hostlist", help = "only these hosts' adapters and the switch ends of their cables" },
    { "--threshold-file", type = "file", help = "overrides of the rules; by default /etc/ibtally/health.conf" },
    { "--no-phy", help = "do not read NVIDIA's PHY counters, nor any module" },
  },
  args_from = "ibtally.scope ibtally.expectation",
}

local cabling = require "ibtally.cabling"
local diagnosis = require "ibtally.diagnosis"
local faults = require "ibtally.faults"
local memory = require "ibtally.watch.memory"
local outbox = require "ibtally.watch.outbox"
local readings = require "ibtally.readings"
local rounds = require "ibtally.rounds"
local scope = require "ibtally.scope"
local served = require "ibtally.watch.served"
local sightings = require "ibtally.watch.sightings"
local units = require "ibtally.units"

-- A link that flaps twice a day, or even once, is one fault.
local QUIET = { usual = 15 * 60, flap = 25 * 3600 }

-- Errors that are too few in one round are judged over these times too.
local SPANS = { 600, 3600 }

-- How long --exec gets before the watch goes on, and before it ends.
local EXEC_WAIT = 0.2
local LAST_EXEC_WAIT = 60

-- Under `serve` the readings wait between the runs. Otherwise they are simply here.
local held = {}

local function keep(kept, name, reading)
  held[name] = reading
  if state.round() then
    rounds.keep(kept.folder .. " " .. name, reading)
  end
end

local function recall(kept, name)
  return held[name] or state.round() and rounds.recall(kept.folder .. " " .. name) or nil
end

local function reject_other_fabric(saved, now, folder)
  if cabling.cut_off(now.fabric) or cabling.cut_off(saved.fabric) then
    return
  end
  for _, port in ipairs(saved.ports) do
    if now.fabric:find(port) then
      return
    end
  end
  out.reject(folder .. " holds the memory of another fabric: give this one a --folder of its own")
end

local function judge_spans(kept, before, now, args, options)
  local silent = { expect_gbps = options.expect_gbps, quiet = true }
  for _, span in ipairs(SPANS) do
    local name = "span " .. span
    local start = recall(kept, name)
    if not start or start.time > now.time then
      keep(kept, name, before)
    elseif now.time - start.time >= span then
      local _, case = diagnosis.run(readings.pair(start, now, args.hosts, true), silent)
      sightings.enter_slow(kept.book, case, span)
      keep(kept, name, now)
    end
  end
end

local function report_events(events)
  for _, event in ipairs(events) do
    if state.round() then
      out.warn(faults.text(event)) -- for the log; the series are those of the open faults
    else
      out.record("event", event)
    end
  end
end

-- Gives the round's case, if it had a reading to compare with.
local function watch_round(kept, round, args, options)
  local before = recall(kept, "last")
  local now = rounds.next(before, args.hosts, round)
  if not before then
    before = kept:last_reading(now.time)
    outbox.resume(kept)
    if before then
      reject_other_fabric(before, now, kept.folder)
    end
  end

  local case, has_counted
  if before then
    local quiet = args.quiet and { usual = args.quiet, flap = args.quiet } or QUIET
    case = select(2, diagnosis.run(readings.pair(before, now, args.hosts, true), options))
    has_counted = sightings.enter(kept.book, case, quiet)
    sightings.note_unread(kept.data.unread, case)
    judge_spans(kept, before, now, args, options)
  end
  -- While this host is cut off nothing is seen, and what rises meanwhile must be caught afterwards.
  local is_blind = before and (cabling.cut_off(now.fabric) or now.sweep.count == 0)
  keep(kept, "last", is_blind and before or now)
  if not is_blind then
    kept.data.started = before and kept.data.started or now.time
    kept.data.watched = now.time
  end

  local is_last = round == args.count and not state.round()
  report_events(kept:commit(recall(kept, "last"), has_counted or is_last or not before))
  if args.exec then
    outbox.deliver(kept, args.exec, is_last and LAST_EXEC_WAIT or EXEC_WAIT)
  end
  return case
end

-- An outage is when a watch matters most, so a device that has gone does not end it.
local function try_round(...)
  local done, result = pcall(watch_round, ...)
  if not done and (type(result) == "string" or result.kind == "input") then
    error(result, 0)
  end
  return done and result or nil
end

-- In text, what cannot be checked is said once for as long as that lasts. Every round still has its record.
local said = { now = {}, before = {} }

local function unchecked_text(record)
  local subject = record.port or record.node
  local text = subject and subject.label .. ": " .. record.message or record.message
  said.now[text] = true
  return not said.before[text] and text
end

-- Gives how many of the open faults nobody has acknowledged.
local function report_open(kept)
  local open, acknowledged = kept.book:open(), 0
  for _, fault in ipairs(open) do
    local fields = faults.fields(fault)
    local is_acknowledged = acks.covering(fields) ~= nil
    acknowledged = acknowledged + (is_acknowledged and 1 or 0)
    out.record("fault", {
      key = fields.key,
      kind = fields.kind,
      severity = fields.severity,
      place = fields.place,
      hosts = fields.hosts,
      message = fields.message,
      open = 1,
      age_seconds = math.max(clock.now() - fault.opened, 0),
      openings = fault.count,
      acknowledged = is_acknowledged,
      text = false,
    })
  end
  local text = units.count(#open, "open fault")
  if acknowledged > 0 then
    text = ("%s, %d acknowledged"):format(text, acknowledged)
  end
  out.summary { open_faults = #open, acknowledged = acknowledged, text = text }
  return #open - acknowledged
end

function main(args)
  if not fabric.traits().live then
    out.reject("watch needs a live fabric: for a file, use `health`")
  end
  diagnosis.load_rules(args.threshold_file)
  diagnosis.choose_phy { no_phy = args.no_phy }
  scope.resolve(args)
  local options = diagnosis.options(args)
  local kept = memory.open(args.folder or memory.usual_folder())
  kept.wants_outbox = args.exec ~= nil
  out.view("event", faults.text)
  out.labels("event", { "event", "key", "id" })
  out.labels("fault", { "key", "kind", "severity", "place", "hosts" })

  if state.round() then
    local case = watch_round(kept, state.round(), args, options)
    if case then
      served.publish(case, kept.book:open(), args.hosts)
    end
  else
    out.view("unchecked", unchecked_text)
    for round in clock.every(args.every, args.count) do
      said = { now = {}, before = said.now }
      try_round(kept, round, args, options)
    end
  end
  if #kept.data.outbox > 0 and args.exec and not state.round() then
    local message = units.count(#kept.data.outbox, "event") .. " for --exec must wait for the next start"
    out.unchecked { kind = "not-delivered", message = message }
  end
  if report_open(kept) > 0 then
    process.exit(1)
  end
end
