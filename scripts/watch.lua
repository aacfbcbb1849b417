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
    { "--quiet", type = "duration", help = "clear a fault not seen for this long (default 15m; 25h for a bad link)" },
    { "--hosts", type = "hostlist", help = "only these hosts' cables, and the paths between them" },
    { "--host-only", help = "watch this host's own links as `hostcheck` would, with no fabric: for RoCE" },
    { "--threshold-file", type = "file", help = "overrides of the rules; by default /etc/ibtally/health.conf" },
    { "--no-phy", help = "do not read NVIDIA's PHY counters, nor any module" },
  },
  args_from = "ibtally.read.scope ibtally.read.expectation",
}

local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local collect = require "ibtally.read.collect"
local diagnosis = require "ibtally.diagnosis"
local endings = require "ibtally.track.acknowledged"
local faults = require "ibtally.faults"
local hosts = require "ibtally.read.hosts"
local hostwatch = require "ibtally.track.hostwatch"
local memory = require "ibtally.track.memory"
local outbox = require "ibtally.track.outbox"
local ports = require "ibtally.memory.ports"
local published = require "ibtally.report.published"
local reading = require "ibtally.read.reading"
local recall = require "ibtally.memory.recall"
local series = require "ibtally.memory.series"
local tracker = require "ibtally.track.tracker"
local trends = require "ibtally.memory.trends"
local turns = require "ibtally.read.turns"
local units = require "ibtally.common.units"

local QUIET = 15 * 60

-- Errors that are too few in one round are judged over these times too.
local SPANS = { 600, 3600 }

-- The counters bridge a longer gap too, but a link may have been down or a counter cleared in it.
local LONGEST_RESTART = 600

-- The modules of this many ports are all read in the first round. Those of more wait for their turns.
local FEW_PORTS = 256

-- How long --exec gets before the watch goes on, and before it ends.
local EXEC_WAIT = 0.2
local LAST_EXEC_WAIT = 60

---What a watch holds from one round to the next.
---@class Watch
---@field args table
---@field kept? Memory once a reading has shown which fabric this is
---@field last? Reading
---@field hour_start? ShelvedReading
---@field unchecked table[] this round's records
---@field span_starts table<number, ShelvedReading>
---@field has_judged? boolean
---@field was_blind? boolean
---@field has_ended? boolean

---@param watch Watch changed in place
---@param kept Memory
local function adopt(watch, kept)
  kept.log.wants_outbox = watch.args.exec ~= nil
  outbox.resume(kept)
  watch.kept = kept
end

---Takes up what an earlier watch has saved. A scenario has started anew since then.
---@param watch Watch
---@param now Reading
---@return Reading|nil last
local function resume(watch, now)
  adopt(watch, memory.open(watch.args.folder or memory.usual_folder(), now))
  return recall.is_lasting() and watch.kept:last_reading(now.time) or nil
end

---Opens, updates and clears the faults of one round.
---@param watch Watch
---@param case Case
local function track(watch, case)
  local kept, quiet = assert(watch.kept), watch.args.quiet
  local policy = { quiet = quiet or QUIET, own_quiet = not quiet, is_alerting = true }
  local has_counted, struck = tracker.enter(kept.book, case, policy)
  kept.log.has_counted = kept.log.has_counted or has_counted
  for key, times in pairs(struck) do
    kept.log:note_occurrence(case, kept.book.faults[key], tonumber(times))
  end
end

---Saves a round, and then tells of its events.
---@param watch Watch
---@param must_save boolean
---@param change? fun() of the memory
local function commit(watch, must_save, change)
  local kept = assert(watch.kept)
  endings.review(kept.book, clock.now())
  for _, event in ipairs(kept:commit(watch.last, must_save, change)) do
    out.record("event", event)
  end
  if watch.args.exec then
    outbox.deliver(kept, watch.args.exec, watch.has_ended and must_save and LAST_EXEC_WAIT or EXEC_WAIT)
  end
end

---Starts the spans that have no start yet, or one that the clock has gone back past.
---@param watch Watch
---@param before Reading
---@param now Reading
local function start_spans(watch, before, now)
  local shelved
  for _, span in ipairs(SPANS) do
    local start = watch.span_starts[span]
    if not start or start.time > now.time then
      shelved = shelved or reading.shelve(before)
      watch.span_starts[span] = shelved
    end
  end
end

---@param watch Watch
---@param span number
---@param now Reading
---@param options DiagnosisOptions
local function judge_span(watch, span, now, options)
  local kept = assert(watch.kept)
  local silent = { rules = options.rules, expect_gbps = options.expect_gbps, record = true, quiet = true }
  silent.remembered = options.remembered and { marks = options.remembered.marks, absences = {}, records = {} }
  silent.open = kept.book:open()
  local _, case = diagnosis.run(reading.pair(watch.span_starts[span].open(), now, true), silent)
  for _, fault in ipairs(tracker.enter_slow(kept.book, case, span)) do
    kept.log:note_occurrence(case, fault)
  end
  case.delta, case.before = nil, nil
  watch.span_starts[span] = reading.shelve(now)
end

---@param watch Watch
---@param before Reading
---@param now Reading
---@param rules Rules
---@return Port[]
local function modules_due(watch, before, now, rules)
  if not watch.has_judged and #now.ports <= FEW_PORTS then
    return now.ports
  end
  return turns.due(now.ports, rules.module_seconds, before.time, now.time)
end

---@param watch Watch
---@param before Reading
---@param now Reading
---@param options DiagnosisOptions
---@return Case case
---@return fun() change of the memory
local function judge(watch, before, now, options)
  local kept = assert(watch.kept)
  options.open = kept.book:open()
  options.has_spans = true
  options.remembered = recall.of(kept.store, now)
  options.modules_due = modules_due(watch, before, now, options.rules)
  local _, case = diagnosis.run(reading.pair(before, now, true), options)
  watch.has_judged = true
  local function change()
    ports.update(kept.store, now)
    recall.enter(kept.store, case)
    if case.rules.phy then
      trends.update(kept.store, turns.due(now.ports, trends.PERIOD, before.time, now.time), now.time, case.rules)
    end
  end

  track(watch, case)
  start_spans(watch, before, now)
  return case, change
end

---Adds to the series what the ports have counted, at the end of each hour and of the watch.
---@param watch Watch
---@param now Reading
---@return boolean has_added
local function note_series(watch, now)
  local start = assert(watch.hour_start)
  local is_over = start.time < now.time and (watch.has_ended or series.hour_of(start.time) ~= series.hour_of(now.time))
  if is_over then
    watch.kept.log:note_hour(start.time, reading.pair(start.open(), now, true).delta)
  end
  if is_over or start.time > now.time then
    watch.hour_start = reading.shelve(now)
  end
  return is_over
end

---Judges a reading against the one before it.
---@param watch Watch
---@param now Reading
---@param options DiagnosisOptions
---@return boolean is_watched nothing was missed between the two
local function follow(watch, now, options)
  local is_resumed = not watch.kept
  local before = watch.last or resume(watch, now)
  local kept = assert(watch.kept)
  if not before then
    watch.last = now
    commit(watch, true)
    return false
  end
  local case, change = judge(watch, before, now, options)

  -- While this host is cut off nothing is seen, and what rises meanwhile must be caught afterwards.
  local is_blind = cabling.cut_off(now.fabric) ~= nil or now.sweep.count == 0
  local is_after_gap = watch.was_blind or is_resumed and now.time - before.time > LONGEST_RESTART
  local is_watched = not is_blind and not is_after_gap
  if is_watched then
    kept.log:note_watched(case, watch.unchecked)
    watch.hour_start = watch.hour_start or reading.shelve(before)
  end
  watch.last = is_blind and before or now
  watch.was_blind = is_blind

  commit(watch, false, change)
  published.update(case, kept.book:open(), watch.unchecked, kept.store)
  -- The interpreter can hold on to a function that has ended, and these are most of a large fabric's memory.
  case.delta, case.before = nil, nil
  before.sweep = is_blind and before.sweep or nil
  return is_watched
end

---The longer times are judged last, when the round's own readings have been let go, which a large fabric needs.
---@param watch Watch
---@param options DiagnosisOptions
local function watch_round(watch, options)
  local now = collect.next(watch.last, options)
  local has_more = follow(watch, now, options) and note_series(watch, now)
  for _, span in ipairs(SPANS) do
    local start = watch.span_starts[span]
    if start and now.time - start.time >= span then
      judge_span(watch, span, now, options)
      has_more = true
    end
  end
  if has_more or watch.has_ended then
    commit(watch, watch.has_ended == true)
  end
end

---@param watch Watch
---@param options DiagnosisOptions
local function host_round(watch, options)
  local is_resumed = not watch.kept
  if is_resumed then
    adopt(watch, memory.open_host(watch.args.folder or memory.usual_folder(), hostwatch.host().name))
    watch.last = recall.is_lasting() and hostwatch.last_reading(watch.kept.store) or nil
  end
  local kept = assert(watch.kept)
  local now, before = hostwatch.next(watch.last, options)
  local _, case = diagnosis.run(before and hosts.pair(before, now) or reading.alone(now), options)
  track(watch, case)
  if before and #now.sweep.links > 0 and not (is_resumed and now.time - before.time > LONGEST_RESTART) then
    kept.log:note_watched(case, watch.unchecked)
  end

  watch.last = now
  commit(watch, watch.has_ended or not before, function()
    hostwatch.keep(kept.store, now)
  end)
end

---@param args table
local function check_source(args)
  if not args.host_only then
    if not fabric.traits().live then
      out.reject("watch needs a live fabric: for a file, use `health`")
    end
  elseif args.hosts or args.expect then
    out.reject("--host-only watches this host: name its ports with expect_port in health.conf")
  elseif not args.folder and fabric.source() == "hardware" and hostwatch.host().source ~= "hardware" then
    out.reject("a copy of sysfs must not enter this host's memory: give it a --folder of its own")
  end
end

-- In text, what cannot be checked is said once for as long as that lasts. Every round still has its record.
local said = { now = {}, before = {} }

---@param record table
---@return string|false
local function unchecked_text(record)
  local subject = record.port or record.node
  local name = record.link and record.link.name or subject and subject.label
  local text = name and name .. ": " .. record.message or record.message
  said.now[text] = true
  return not said.before[text] and text
end

---@param fault Fault
---@return boolean is_acknowledged
local function report_fault(fault)
  local fields = faults.fields(fault)
  local is_acknowledged = acks.covering(fields) ~= nil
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
  return is_acknowledged
end

---@param watch Watch
---@return integer|nil status
local function conclude(watch)
  if not watch.kept then
    return nil -- no reading has succeeded, and that has been reported
  end
  local waiting = #watch.kept.log.outbox
  if watch.has_ended and watch.args.exec and waiting > 0 then
    local message = units.count(waiting, "event") .. " for --exec must wait for the next start"
    out.unchecked { kind = "not-delivered", message = message }
  end

  local open, acknowledged = watch.kept.book:open(), 0
  for _, fault in ipairs(open) do
    if report_fault(fault) then
      acknowledged = acknowledged + 1
    end
  end
  local text = units.count(#open, "open fault")
  if acknowledged > 0 then
    text = ("%s, %d acknowledged"):format(text, acknowledged)
  end
  out.summary { open_faults = #open, acknowledged = acknowledged, text = text }
  return #open > acknowledged and 1 or nil
end

---@param args table
function main(args)
  check_source(args)
  local options = diagnosis.options(args, args.host_only and catalog.host or nil)
  options.only_records = args.host_only
  local do_round = args.host_only and host_round or watch_round
  local watch = { args = args, span_starts = {}, unchecked = {} }

  out.watch("unchecked", function(record)
    table.insert(watch.unchecked, record)
  end)
  out.view("event", faults.text)
  out.view("unchecked", unchecked_text)
  out.log("event")
  out.labels("event", { "event", "key", "id" })
  out.labels("fault", { "key", "kind", "severity", "place", "hosts" })

  clock.rounds {
    every = args.every,
    count = args.count,
    work = function(round, is_last)
      said = { now = {}, before = said.now }
      watch.has_ended = is_last
      watch.unchecked = {}
      if round > 1 then
        diagnosis.refresh(options, args)
      end
      do_round(watch, options)
    end,
    conclude = function()
      return conclude(watch)
    end,
  }
end
