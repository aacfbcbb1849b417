-- Questions about the past: what was open, what struck, and whether anything was watching.
local catalog = require "ibtally.diagnose.catalog"
local findings = require "ibtally.diagnose.findings"
local subjects = require "ibtally.common.subjects"
local units = require "ibtally.common.units"

local past = {}

-- A watcher that is running is at most a round behind, and a round can take a while.
local SLACK = 60

-- One record stands for all those of its place, so a year of them need not be read.
local AT_PLACES_WITH_WORDS = [[AND (subject, place) IN (
  SELECT subject, place FROM occurrences, json_each(?3)
  WHERE occurrences.rowid IN (SELECT max(rowid) FROM occurrences GROUP BY subject, place) AND instr(record, value))]]

---@class Span
---@field since number
---@field finish number

---One link-down, burst of errors, or spell of some other fault.
---@class Occurrence
---@field start number the reading before it
---@field finish number the last reading that showed it
---@field count? number of events or errors
---@field record table its finding's

---@param row table
---@return table
local function record_of(row)
  return json.decode(row.record) or {}
end

---@param kept Store
---@return table<string, Fault>
function past.faults(kept)
  local faults = {}
  for _, row in ipairs(kept:rows("SELECT key, data FROM faults")) do
    faults[row.key] = state.decode(row.data)
  end
  return faults
end

---@param kept Store
---@param span Span
---@return table[] events oldest first
function past.events(kept, span)
  local events = {}
  local sql = "SELECT record FROM events WHERE time >= ? AND time <= ? ORDER BY id"
  for i, row in ipairs(kept:rows(sql, math.floor(span.since), span.finish)) do
    events[i] = record_of(row)
  end
  return events
end

---Lists the faults that had been opened before a span, and were still open at its start.
---@param kept Store
---@param span Span
---@return { opened: number, cleared: number?, record: table }[]
function past.open_at(kept, span)
  local sql = "SELECT opened, cleared, record FROM openings WHERE opened < ?1 AND (cleared IS NULL OR cleared > ?1)"
  local rows = kept:rows(sql, span.since)
  for _, row in ipairs(rows) do
    row.record = record_of(row)
  end
  return rows
end

---@param kept Store
---@param span Span
---@param words? string[] only those whose record has one of these
---@return Occurrence[] oldest first
function past.occurrences(kept, span, words)
  local sql = "SELECT start, finish, count, record FROM occurrences WHERE finish > ?1 AND start < ?2 %s ORDER BY start"
  local rows
  if words then
    rows = kept:rows(sql:format(AT_PLACES_WITH_WORDS), span.since, span.finish, json.encode(words))
  else
    rows = kept:rows(sql:format(""), span.since, span.finish)
  end
  for _, row in ipairs(rows) do
    row.record = record_of(row)
  end
  return rows
end

-- A restart of the watcher cuts a spell in two, and the second part starts no later than the first has ended.
local SPELLS = [[
SELECT count(*) AS spells FROM (
  SELECT start, lag(finish) OVER (ORDER BY start) AS earlier FROM occurrences WHERE key = ? AND finish >= ?)
WHERE earlier IS NULL OR start > earlier]]

---Counts the separate times that a fault has struck since a time.
---@param kept Store
---@param key string
---@param since number
---@return integer|nil count nil if the memory cannot be read
function past.count_spells(kept, key, since)
  return (kept:rows(SPELLS, key, since)[1] or {}).spells
end

---Lists the parts of a span that nothing watched.
---@param kept Store
---@param span Span
---@param with_phy? boolean count only the time that was watched with PHY data
---@return Span[]
function past.gaps(kept, span, with_phy)
  local sql = "SELECT start, finish, step FROM watched WHERE finish > ? AND start < ? AND with_phy >= ? ORDER BY start"
  local gaps, reached, step = {}, math.max(span.since, kept:get("kept_since") or 0), 0
  if reached > span.since then
    table.insert(gaps, { since = span.since, finish = reached })
  end
  local rows = kept:rows(sql, reached, span.finish, with_phy and 1 or 0)
  for _, row in ipairs(rows) do
    if row.start > reached then
      table.insert(gaps, { since = reached, finish = row.start })
    end
    reached, step = math.max(reached, row.finish), row.step or 0
  end

  local may_be_running = #rows > 0 and clock.now() - reached <= step + SLACK
  if reached < span.finish and not may_be_running then
    table.insert(gaps, { since = reached, finish = span.finish })
  end
  return gaps
end

---Gives the end of the last time that was watched.
---@param kept Store
---@return number|nil time
---@return boolean is_current a watcher seems to be running
function past.last_watched(kept)
  local last = kept:rows("SELECT max(finish) AS finish FROM watched")[1]
  local sql = "SELECT 1 AS one FROM watched WHERE start <= ?1 + ?2 AND finish + 2 * step + ?2 >= ?1"
  return last and last.finish, #kept:rows(sql, clock.now(), 5 * SLACK) > 0
end

---Reports as unchecked that no watcher is running.
---@param kept Store
function past.report_stopped(kept)
  local time, is_current = past.last_watched(kept)
  if not is_current then
    local last = time and "since " .. units.when(time) or "lately"
    out.unchecked { kind = "not-watched", message = ("nothing has been watched %s: is `watch` running?"):format(last) }
  end
end

---Words some gaps for an unchecked record.
---@param gaps Span[]
---@return string
function past.gaps_text(gaps)
  local first = gaps[1]
  local text = ("from %s to %s"):format(units.when(first.since), units.when(first.finish))
  return #gaps > 1 and ("%s, and in %s"):format(text, units.count(#gaps - 1, "later gap")) or text
end

---Reports as unchecked the parts of a span that nothing watched, or that are no longer kept.
---@param kept Store
---@param span Span
---@return boolean is_whole
function past.report_gaps(kept, span)
  local gaps = past.gaps(kept, span)
  local kept_since = kept:get("kept_since")
  if kept_since and kept_since > span.since then
    out.unchecked { kind = "short-history", message = "the memory keeps nothing before " .. units.when(kept_since) }
    table.remove(gaps, 1)
  end
  if #gaps > 0 then
    out.unchecked { kind = "not-watched", message = "nothing was watching " .. past.gaps_text(gaps) }
  end
  return #gaps == 0 and not (kept_since and kept_since > span.since)
end

---Gives the latest time in a span at which a cable was watched, and could not be checked.
---@param kept Store
---@param cable string
---@param span Span
---@return { finish: number, kind: string }|nil
function past.last_unchecked(kept, cable, span)
  local sql = [[SELECT finish, kind FROM unchecked WHERE cable = ? AND finish > ? AND start < ?
    ORDER BY start DESC LIMIT 1]]
  return kept:rows(sql, cable, span.since, span.finish)[1]
end

---Counts the cables that the last round of a watch could not check.
---@param kept Store
---@return integer
function past.unchecked_cables(kept)
  local sql = "SELECT count(*) AS cables FROM unchecked WHERE finish = (SELECT max(finish) FROM watched)"
  return (kept:rows(sql)[1] or { cables = 0 }).cables
end

---@param first Occurrence
---@param last Occurrence
---@param count integer
---@param is_ongoing boolean
---@return string
local function when_text(first, last, count, is_ongoing)
  local times = count > 1 and (" It struck %d times."):format(count) or ""
  if is_ongoing then
    return ("First seen after %s; it goes on.%s"):format(units.when(first.start), times)
  end
  return ("Seen between %s and %s; it has stopped.%s"):format(units.when(first.start), units.when(last.finish), times)
end

---@param list Occurrence[] of one fault
---@param found Fabric
---@return Finding
local function finding_of(list, found)
  local worst = list[1].record
  for _, one in ipairs(list) do
    if catalog.SEVERITIES[one.record.severity] <= catalog.SEVERITIES[worst.severity] then
      worst = one.record
    end
  end
  local finding = findings.from_record(worst)
  local port = subjects.find(finding.subject, found)
  local is_cable = finding.subject.sort == "cable"
  findings.attach(finding, { port = is_cable and port or nil, node = not is_cable and port and port.node or nil })
  finding.evidence = finding.evidence or finding.message
  finding.advice = finding.advice or ""
  return finding
end

---Adds to a diagnosis what the memory has seen since a time, and dates the findings that it has itself.
---@param kept Store
---@param case Case changed in place
---@param since number
function past.look_back(kept, case, since)
  local span = { since = since, finish = assert(case.before.time) }
  local by_key, is_in_scope, is_run = {}, {}, {}
  for _, one in ipairs(past.occurrences(kept, span)) do
    by_key[one.record.key] = by_key[one.record.key] or {}
    table.insert(by_key[one.record.key], one)
  end
  for _, port in ipairs(case.after.ports) do
    is_in_scope[port], is_in_scope[port.node] = true, true
  end
  for _, check in ipairs(case.options.checks) do
    is_run[check] = true
  end

  for key, list in pairs(by_key) do
    local present = case.by_key[key]
    local finding = present or finding_of(list, case.after.fabric)
    local rule = case.rules[finding.kind]
    local is_wanted = not case.after.scope or is_in_scope[finding.port or finding.node or false]
    if not present and is_wanted and rule and rule.enabled and is_run[catalog.maker(finding)] then
      finding.ack = acks.covering(findings.record(finding))
      table.insert(case.findings, finding)
    end
    finding.ongoing = present ~= nil and not present.in_record
    finding.first_seen = units.time(list[1].start)
    finding.last_seen = units.time(finding.ongoing and assert(case.after.time) or list[#list].finish)
    finding.when = when_text(list[1], list[#list], #list, finding.ongoing)
  end
  findings.rank(case.findings)
  past.report_gaps(kept, span)
  table.insert(case.notes, ("It includes what `watch` has seen since %s."):format(units.when(since)))
end

return past
