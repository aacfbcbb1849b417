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
    { "--hosts", type = "hostlist", help = "only these hosts' cables, and the paths between them" },
    { "--threshold-file", type = "file", help = "overrides of the rules; by default /etc/ibtally/health.conf" },
    { "--no-phy", help = "do not read NVIDIA's PHY counters, nor any module" },
  },
  args_from = "ibtally.read.scope ibtally.read.expectation",
}

local cabling = require "ibtally.common.cabling"
local collect = require "ibtally.read.collect"
local diagnosis = require "ibtally.diagnosis"
local faults = require "ibtally.faults"
local memory = require "ibtally.track.memory"
local outbox = require "ibtally.track.outbox"
local published = require "ibtally.report.published"
local reading = require "ibtally.read.reading"
local tracker = require "ibtally.track.tracker"
local units = require "ibtally.common.units"

local QUIET = 15 * 60

-- Errors that are too few in one round are judged over these times too.
local SPANS = { 600, 3600 }

-- How long --exec gets before the watch goes on, and before it ends.
local EXEC_WAIT = 0.2
local LAST_EXEC_WAIT = 60

---What a watch holds from one round to the next.
---@class Watch
---@field args table
---@field kept Memory
---@field last? Reading
---@field span_starts table<number, Reading>
---@field has_ended? boolean

---@param saved Reading
---@param now Reading
---@param folder string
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

---Takes up what an earlier watch has saved.
---@param kept Memory
---@param now Reading
---@return Reading|nil last
local function resume(kept, now)
  local saved = kept:last_reading(now.time)
  outbox.resume(kept)
  if saved then
    reject_other_fabric(saved, now, kept.folder)
  end
  return saved
end

---@param watch Watch
---@param before Reading
---@param now Reading
---@param options DiagnosisOptions
local function judge_spans(watch, before, now, options)
  local silent = { rules = options.rules, expect_gbps = options.expect_gbps, record = true, quiet = true }
  for _, span in ipairs(SPANS) do
    local start = watch.span_starts[span]
    if not start or start.time > now.time then
      watch.span_starts[span] = before
    elseif now.time - start.time >= span then
      local _, case = diagnosis.run(reading.pair(start, now, true), silent)
      tracker.enter_slow(watch.kept.book, case, span)
      watch.span_starts[span] = now
    end
  end
end

---@param watch Watch
---@param before Reading
---@param now Reading
---@param options DiagnosisOptions
---@return Case case
---@return boolean has_counted
local function judge(watch, before, now, options)
  local quiet = watch.args.quiet
  local policy = { quiet = quiet or QUIET, own_quiet = not quiet, is_alerting = true }
  options.open = watch.kept.book:open()
  options.has_spans = true
  local _, case = diagnosis.run(reading.pair(before, now, true), options)
  local has_counted = tracker.enter(watch.kept.book, case, policy)
  watch.kept:note_unread(case)
  judge_spans(watch, before, now, options)
  return case, has_counted
end

---@param watch Watch
---@param options DiagnosisOptions
---@param is_last boolean
local function watch_round(watch, options, is_last)
  local kept = watch.kept
  local now = collect.next(watch.last, options)
  local before = watch.last or resume(kept, now)
  local case, has_counted
  if before then
    case, has_counted = judge(watch, before, now, options)
  end

  -- While this host is cut off nothing is seen, and what rises meanwhile must be caught afterwards.
  local is_blind = before and (cabling.cut_off(now.fabric) or now.sweep.count == 0)
  watch.last = is_blind and before or now
  if not is_blind then
    kept.data.started = before and kept.data.started or now.time
    kept.data.watched = now.time
  end

  require("ibtally.track.acknowledged").review(kept.book, now.time)
  for _, event in ipairs(kept:commit(watch.last, has_counted or is_last or not before)) do
    out.record("event", event)
  end
  if watch.args.exec then
    outbox.deliver(kept, watch.args.exec, is_last and LAST_EXEC_WAIT or EXEC_WAIT)
  end
  if case then
    published.update(case, kept.book:open())
  end
end

-- In text, what cannot be checked is said once for as long as that lasts. Every round still has its record.
local said = { now = {}, before = {} }

---@param record table
---@return string|false
local function unchecked_text(record)
  local subject = record.port or record.node
  local text = subject and subject.label .. ": " .. record.message or record.message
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
  local waiting = #watch.kept.data.outbox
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
  if not fabric.traits().live then
    out.reject("watch needs a live fabric: for a file, use `health`")
  end
  local options = diagnosis.options(args)
  local watch = { args = args, kept = memory.open(args.folder or memory.usual_folder()), span_starts = {} }
  watch.kept.wants_outbox = args.exec ~= nil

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
      if round > 1 then
        diagnosis.refresh(options, args)
      end
      watch_round(watch, options, is_last)
    end,
    conclude = function()
      return conclude(watch)
    end,
  }
end
