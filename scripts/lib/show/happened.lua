-- Words what the memory holds of a time: the worst first, and then its events in order.
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local faults = require "ibtally.faults"
local past = require "ibtally.memory.past"
local series = require "ibtally.memory.series"
local tracker = require "ibtally.track.tracker"
local units = require "ibtally.common.units"

local happened = {}

local TIMES_SHOWN = 12

---One fault, in the time that is asked about.
---@class Story
---@field record table its gravest
---@field opened? number if it was open at the start
---@field occurrences Occurrence[]

---@param stories table<string, Story>
---@param record table
---@return Story
local function story_of(stories, record)
  local story = stories[record.key] or { record = record, occurrences = {} }
  stories[record.key] = story
  if (catalog.SEVERITIES[record.severity] or 0) < (catalog.SEVERITIES[story.record.severity] or 0) then
    story.record = record
  end
  return story
end

---Whatever struck ranks above what was only open, and then the graver and the more frequent.
---@param a Story
---@param b Story
---@return boolean
local function is_worse(a, b)
  local a_rank, b_rank = catalog.SEVERITIES[a.record.severity] or 0, catalog.SEVERITIES[b.record.severity] or 0
  if (#a.occurrences == 0) ~= (#b.occurrences == 0) then
    return #b.occurrences == 0
  elseif a_rank ~= b_rank then
    return a_rank < b_rank
  elseif #a.occurrences ~= #b.occurrences then
    return #a.occurrences > #b.occurrences
  end
  return a.record.key < b.record.key
end

---@param asked Question
---@param span Span
---@return Story[]
local function stories_of(asked, span)
  local stories, list = {}, {}
  for _, kept in ipairs(asked.stores) do
    for _, one in ipairs(past.occurrences(kept, span, asked.words)) do
      if asked.is_wanted(one.record) then
        table.insert(story_of(stories, one.record).occurrences, one)
      end
    end
    for _, opening in ipairs(past.open_at(kept, span)) do
      if asked.is_wanted(opening.record) then
        story_of(stories, opening.record).opened = opening.opened
      end
    end
  end
  for _, story in pairs(stories) do
    table.insert(list, story)
  end
  table.sort(list, is_worse)
  return list
end

---@param number integer among those of its fault
---@param one Occurrence
local function report_occurrence(number, one)
  local record = one.record
  local what = record.message or record.kind
  if catalog.kind_of(record).counted and (one.count or 0) > 1 then
    what = one.count .. " times"
  end
  out.record("occurrence", {
    key = record.key,
    kind = record.kind,
    severity = record.severity,
    place = record.place,
    number = number,
    start = units.time(one.start),
    finish = units.time(one.finish),
    count = one.count,
    message = record.message,
    text = ("  between %s and %s: %s"):format(units.when(one.start), units.when(one.finish), what),
  })
end

---@param story Story
local function report_story(story)
  local record = story.record
  local text = term.style(("%s %s %s"):format(record.severity, record.kind, record.place), "bold")
  if story.opened then
    text = ("%s\n  open since %s: %s"):format(text, units.when(story.opened), record.message or record.kind)
  end
  out.record("fault", {
    key = record.key,
    kind = record.kind,
    severity = record.severity,
    place = record.place,
    hosts = record.hosts,
    message = record.message,
    open_since = story.opened and units.time(story.opened),
    occurrences = #story.occurrences,
    text = text,
  })
  for number, one in ipairs(story.occurrences) do
    report_occurrence(number, one)
  end
end

---@param asked Question
---@param span Span
---@return integer count
local function report_events(asked, span)
  local count = 0
  for _, kept in ipairs(asked.stores) do
    for _, event in ipairs(past.events(kept, span)) do
      local concerns = false
      for _, one in ipairs(event.members or { event }) do
        concerns = concerns or asked.is_wanted(one)
      end
      if concerns then
        out.record("event", event)
        count = count + 1
      end
    end
  end
  return count
end

---Says what one cable has carried and counted in the hours of a span.
---@param kept Store
---@param port Port
---@param span Span
local function report_series(kept, port, span)
  local sums = series.sum(kept, { cabling.key(port), cabling.key(assert(port.peer)) }, span.since, span.finish)
  if not sums.seconds then
    return
  end
  local bytes = sums.sent_words and 4 * sums.sent_words
  local text = ("In %s of that time the cable carried %s, with %s symbol errors and %s lost packets."):format(
    units.duration(sums.seconds), units.si(bytes, "B"), units.si(sums.symbol_errors), units.si(sums.lost_packets))
  ---@type table<string, Port|string|number>
  local record = { port = port, text = text }
  for column, sum in pairs(sums) do
    record[column] = sum
  end
  out.record("series", record)
end

---@param stay Stay
local function report_stay(stay)
  local first, removed = units.time(stay.first_seen), stay.removed and units.time(stay.removed)
  local when = removed and ("was in %s from %s to %s"):format(stay.label, units.when(first), units.when(removed))
    or ("has been in %s since %s"):format(stay.label, units.when(first))
  local fault = removed and stay.fault
  out.labels("stay", { "serial", "place", "first_seen" })
  out.record("stay", {
    serial = stay.serial,
    place = stay.label,
    first_seen = first,
    removed = removed,
    fault = fault,
    text = ("%s %s%s."):format(stay.serial, when, fault and ", and left with a " .. fault or ""),
  })
end

---Reports what was open at the start of a span, each occurrence in it, and its events.
---@param asked Question
---@param span Span
---@return boolean has_found
function happened.list(asked, span)
  out.view("event", faults.text)
  out.labels("event", { "event", "key", "id" })
  out.labels("occurrence", { "key", "number" })
  for _, stay in ipairs(asked.place and asked.place.stays or {}) do
    report_stay(stay)
  end
  local stories, occurrences = stories_of(asked, span), 0
  for _, story in ipairs(stories) do
    report_story(story)
    occurrences = occurrences + #story.occurrences
  end
  local events = report_events(asked, span)

  local port = asked.place and asked.place.port
  if port and port.peer and not asked.place.stays then
    report_series(asked.stores[1], port, span)
  end
  local text = ("%s, %s, %s"):format(
    units.count(#stories, "fault"), units.count(occurrences, "occurrence"), units.count(events, "event"))
  if asked.since then
    text = ("%s from %s to %s"):format(text, units.when(span.since), units.when(asked.finish))
  end
  out.summary { faults = #stories, occurrences = occurrences, events = events, text = text }
  return #stories > 0
end

---One cable's faults.
---@class WorstRow
---@field place string
---@field kinds string[]
---@field rank number
---@field faults integer
---@field flaps number
---@field times string[]
---@field first number
---@field last number
---@field is_open? boolean
---@field failed_before? string

---@param row WorstRow changed in place
---@param fault Fault
---@param span Span
local function add_fault(row, fault, span)
  table.insert(row.kinds, fault.seen.kind)
  row.faults = row.faults + fault.count
  row.is_open = row.is_open or fault.is_open
  row.failed_before = row.failed_before or fault.seen.failed_before
  row.rank = math.min(row.rank, catalog.SEVERITIES[fault.seen.severity] or 0)
  row.first = math.min(row.first, fault.first_seen)
  row.last = math.max(row.last, fault.first_seen, tracker.last_struck(fault)) -- its totals are seen for long after that
  for _, moment in ipairs(fault.moments or {}) do
    if moment.time >= span.since and moment.time <= span.finish then
      row.flaps = row.flaps + moment.times
      table.insert(row.times, units.time(moment.time))
    end
  end
end

---@param asked Question
---@param span Span
---@param data MemoryData
---@return WorstRow[]
local function worst_rows(asked, span, data)
  local rows, row_of = {}, {}
  for _, fault in pairs(data.faults) do
    local subject = fault.seen.subject
    local is_in_time = fault.last_seen >= span.since and fault.first_seen <= span.finish
    if catalog.kind_of(fault.seen).cable and is_in_time and asked.is_wanted(faults.fields(fault)) then
      if not row_of[subject.key] then
        row_of[subject.key] = {
          place = subject.place, kinds = {}, rank = math.huge,
          faults = 0, flaps = 0, times = {}, first = math.huge, last = 0,
        }
        table.insert(rows, row_of[subject.key])
      end
      add_fault(row_of[subject.key], fault, span)
    end
  end

  table.sort(rows, function(a, b)
    if a.rank ~= b.rank then
      return a.rank < b.rank
    elseif a.flaps + a.faults ~= b.flaps + b.faults then
      return a.flaps + a.faults > b.flaps + b.faults
    end
    return a.last > b.last
  end)
  return rows
end

---@param rank integer
---@param row WorstRow
local function report_row(rank, row)
  local kinds = table.concat(row.kinds, ", ")
  local text = ("%2d. %s: %s, %s\n    First seen at %s, and last at %s."):format(
    rank, row.place, kinds, row.is_open and "open" or "cleared", units.when(row.first), units.when(row.last))
  if row.flaps > 0 then
    local shown = {}
    for i, time in ipairs(row.times) do
      shown[i] = units.when(time)
    end
    local times = ("It went down %s, by %s."):format(units.count(row.flaps, "time"), units.some(shown, TIMES_SHOWN))
    text = text .. "\n    " .. term.wrap(times, 79, 4, shown)
  end
  if row.failed_before then
    text = text .. "\n    " .. term.wrap(row.failed_before, 79, 4)
  end
  out.record("cable", {
    place = row.place,
    kinds = kinds,
    open = row.is_open,
    faults = row.faults,
    flaps = row.flaps,
    flap_times = row.times,
    failed_before = row.failed_before,
    first_seen = units.time(row.first),
    last_seen = units.time(row.last),
    text = text,
  })
end

---Ranks the cables by their faults in a span.
---@param asked Question
---@param span Span
---@param data MemoryData
---@param top integer
function happened.worst(asked, span, data, top)
  local rows = worst_rows(asked, span, data)
  for rank = 1, math.min(top, #rows) do
    report_row(rank, rows[rank])
  end
  if span.since < clock.now() - faults.KEPT_SECONDS then
    local message = "--worst covers five weeks: without it, --since goes further back"
    out.unchecked { kind = "short-history", message = message }
  end
  local text = ("%s with faults since %s"):format(units.count(#rows, "cable"), units.when(span.since))
  out.summary { cables = #rows, text = text }
end

return happened
