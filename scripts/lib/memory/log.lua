-- What a watch writes: its faults, their events and occurrences, and the time that it has watched.
--
-- One transaction makes a round count. An event is reported only after that, so a crash at any point neither loses
-- nor doubles one. What cannot be written waits here for a later round.
local cabling = require "ibtally.common.cabling"
local catalog = require "ibtally.diagnose.catalog"
local faults = require "ibtally.faults"
local past = require "ibtally.memory.past"
local series = require "ibtally.memory.series"

local log = {}

---A time that grows from round to round, for as long as what it tells of goes on.
---@class Spell
---@field start number
---@field finish number
---@field [string] any

---@class Log
---@field store Store
---@field book Book
---@field last_id integer of the events
---@field unsaved table[] events
---@field outbox table[] events that a command has yet to get
---@field wants_outbox? boolean
---@field attempts? integer to deliver the first of those
---@field occurrences table<string, Spell> the latest of each fault
---@field unchecked table<string, Spell> the latest of each cable
---@field watched? Spell
---@field changed table<string, table<Spell, boolean>> by table: those that are yet to be written
---@field hours { start: number, delta: Sweep }[] yet to be written
---@field saved? number when the last reading was
---@field has_counted? boolean since then
local Log = {}
Log.__index = Log

-- Without an event, a restart may judge this much again, and finds nothing in it again.
log.SAVE_EVERY = 300

-- What has been counted is saved sooner, but not in every round of a steady flap: the reading must go with it.
local SAVE_COUNTS_EVERY = 120

-- While the disk is full, this many hours of the series wait.
local MOST_HOURS = 3

---@return table<string, table<Spell, boolean>>
local function nothing_changed()
  return { occurrences = {}, unchecked = {}, watched = {} }
end

---@param kept Store
---@return table[]
local function waiting_events(kept)
  local events = {}
  for _, id in ipairs(json.decode(kept:get("outbox") or "[]") or {}) do
    local row = kept:rows("SELECT record FROM events WHERE id = ?", id)[1]
    events[#events + 1] = row and json.decode(row.record)
  end
  return events
end

---@param kept Store
---@return Log
function log.open(kept)
  local watched = kept:rows("SELECT * FROM watched ORDER BY finish DESC LIMIT 1")[1]
  return setmetatable({
    store = kept,
    book = faults.book(past.faults(kept)),
    last_id = kept:get("last_id") or 0,
    unsaved = {},
    outbox = waiting_events(kept),
    occurrences = {},
    unchecked = {},
    watched = watched,
    changed = nothing_changed(),
    hours = {},
  }, Log)
end

---Forgets the link-downs and restarts that were noted after the saved reading, since a watch that goes on from that
---reading counts them again.
---@param time number
function Log:go_back_to(time)
  self.store:write(function()
    for _, kind in ipairs(catalog.kinds_with("counted")) do
      self.store.db:run("DELETE FROM occurrences WHERE finish > ?1 AND start >= ?1 AND kind = ?2 AND count IS NULL",
        time, kind)
    end
  end)
end

---Lengthens a spell if it reaches up to a round, and otherwise starts one.
---@param earlier Spell|nil
---@param case Case
---@return Spell
local function continued(earlier, case)
  local start = assert(case.before.time)
  local spell = earlier and earlier.finish == start and earlier or { start = start }
  spell.finish = assert(case.after.time)
  return spell
end

---Notes that a fault has struck between two readings.
---@param case Case
---@param fault Fault
---@param count? number
function Log:note_occurrence(case, fault, count)
  local key = fault.seen.key
  local spell = continued(self.occurrences[key], case)
  local is_graver = not spell.record
    or catalog.SEVERITIES[fault.seen.severity] <= catalog.SEVERITIES[spell.record.severity]
  spell.key = key
  spell.subject = fault.seen.subject.key
  spell.count = count and (spell.count or 0) + count or spell.count
  spell.record = is_graver and faults.fields(fault) or spell.record
  self.occurrences[key] = spell
  self.changed.occurrences[spell] = true
end

---Notes the time between two readings as watched, and the cables that could not be checked in it.
---@param case Case
---@param unchecked table[] the round's records
function Log:note_watched(case, unchecked)
  local with_phy = case.rules.phy and 1 or 0
  local earlier = self.watched and self.watched.with_phy == with_phy and self.watched or nil
  if earlier and earlier.start <= case.before.time and earlier.finish > case.before.time then
    earlier.finish = case.before.time -- a restart goes on from the last reading that was saved
  end
  self.watched = continued(earlier, case)
  self.watched.with_phy = with_phy
  self.watched.step = case.delta.seconds
  self.changed.watched[self.watched] = true

  local latest = {}
  local function note(port, kind)
    local cable = cabling.key(port.link)
    latest[cable] = latest[cable] or continued(self.unchecked[cable], case)
    latest[cable].cable, latest[cable].kind = cable, kind
    self.changed.unchecked[latest[cable]] = true
  end
  for port, err in case.delta:failures() do
    local present = case.after.fabric:find(port)
    if present and not case.after.sweep:get(present) then
      note(present, err.kind)
    end
  end
  for _, record in ipairs(unchecked) do
    local hides_errors = record.counter ~= "PortXmitWait" and record.kind ~= "unpaired"
    local ports = record.places or record.port and { record.port } or record.node and record.node:ports() or {}
    for _, port in ipairs(hides_errors and ports or {}) do
      note(port, record.kind)
    end
  end
  self.unchecked = latest
end

---@param start number
---@param delta Sweep
function Log:note_hour(start, delta)
  table.insert(self.hours, { start = start, delta = delta })
  if #self.hours > MOST_HOURS then
    table.remove(self.hours, 1)
  end
end

---Writes a fault, and its latest opening.
---@param kept Store
---@param fault Fault
function log.put_fault(kept, fault)
  local seen = fault.seen
  local place = seen.subject.place
  kept.db:run("INSERT OR REPLACE INTO faults VALUES (?, ?, ?, ?, ?, ?, ?)",
    seen.key, seen.kind, seen.severity, place, fault.is_open and 1 or 0, fault.last_seen, state.encode(fault))
  kept.db:run("UPDATE openings SET cleared = ?2 WHERE key = ?1 AND opened < ?2 AND cleared IS NULL",
    seen.key, fault.opened)
  kept.db:run("INSERT OR REPLACE INTO openings VALUES (?, ?, ?, ?, ?, ?, ?)",
    seen.key, fault.opened, fault.cleared, seen.kind, seen.severity, place, json.encode(faults.fields(fault)))
end

---@param kept Store
---@param event table
function log.put_event(kept, event)
  kept.db:run("INSERT OR REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)", event.id,
    clock.parse(tostring(event.time)) or 0, event.event, event.key, event.kind, event.severity, event.place,
    json.encode(event))
end

---@param kept Store
---@param spell Spell
---@param count? number
function log.put_occurrence(kept, spell, count)
  local record = spell.record
  kept.db:run("INSERT OR REPLACE INTO occurrences VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", spell.key, spell.start,
    spell.finish, spell.subject, record.kind, record.severity, record.place, count, json.encode(record))
end

---@param kept Store
---@param events table[]
function log.put_outbox(kept, events)
  local ids = {}
  for i, event in ipairs(events) do
    ids[i] = event.id
  end
  kept:remember("outbox", #ids > 0 and json.encode(ids) or "[]")
end

---@param self Log
local function put_faults(self)
  local is_kept = self.book.faults
  for _, row in ipairs(self.store:rows("SELECT key FROM faults WHERE is_open = 0")) do
    if not is_kept[row.key] then
      self.store.db:run("DELETE FROM faults WHERE key = ?", row.key)
    end
  end
  for _, fault in pairs(is_kept) do
    if fault.is_open or not fault.extra.is_saved_cleared then
      log.put_fault(self.store, fault)
    end
  end
end

---@param self Log
---@param latest? Reading
---@param is_full_save boolean
local function put(self, latest, is_full_save)
  local kept = self.store
  for spell in pairs(self.changed.watched) do
    kept.db:run("INSERT OR REPLACE INTO watched VALUES (?, ?, ?, ?)",
      spell.start, spell.finish, spell.step, spell.with_phy)
  end
  local unchecked = {}
  for spell in pairs(self.changed.unchecked) do
    table.insert(unchecked, { spell.cable, spell.start, spell.finish, spell.kind })
  end
  kept.db:run_each("INSERT OR REPLACE INTO unchecked VALUES (?, ?, ?, ?)", unchecked)
  for spell in pairs(self.changed.occurrences) do
    -- A restart counts again what rose after the saved reading, so the count waits for that.
    log.put_occurrence(kept, spell, is_full_save and spell.count or spell.saved_count)
  end
  log.put_outbox(kept, self.outbox)
  if not is_full_save then
    return
  end

  put_faults(self)
  for _, event in ipairs(self.unsaved) do
    log.put_event(kept, event)
  end
  kept:remember("last_id", self.last_id)
  if latest and latest.sweep.count > 0 then
    kept:keep_reading("last", assert(latest.time), latest.sweep)
    kept:note_identity(latest.fabric)
  end
  for _, hour in ipairs(latest and self.hours or {}) do
    series.add(kept, hour.start, hour.delta)
    series.thin(kept, hour.start)
  end
end

---Numbers the book's new events. From now on a command may get them, whether or not they can be saved.
function Log:take_events()
  for _, event in ipairs(self.book:take_events()) do
    self.last_id = self.last_id + 1
    event.id = self.last_id
    table.insert(self.unsaved, event)
    if self.wants_outbox then
      table.insert(self.outbox, event)
    end
  end
end

---Saves a round.
---@param latest? Reading what it has judged up to; nil to save only the little that matters most
---@param must_save? boolean even if it has no events
---@param more? fun() further changes, for the same transaction
---@return table[]|nil events to report now
---@return string|nil why not
---@return string|nil kind of that failure
function Log:commit(latest, must_save, more)
  local now = clock.now()
  local is_due = math.abs(now - (self.saved or 0)) >= (self.has_counted and SAVE_COUNTS_EVERY or log.SAVE_EVERY)
  local is_full_save = must_save or is_due or #self.unsaved > 0 or #self.hours > 0
  if is_full_save then
    self.book:forget_old(now)
  end
  local why, kind = self.store:write(function()
    if more then
      more()
    end
    put(self, latest, is_full_save)
  end)
  if why then
    self.saved = nil
    return nil, why, kind
  end

  local events = self.unsaved
  self.changed.watched, self.changed.unchecked = {}, {}
  if is_full_save then
    for spell in pairs(self.changed.occurrences) do
      spell.saved_count = spell.count
    end
    self.has_counted = nil
    self.unsaved, self.changed, self.saved = {}, nothing_changed(), now
    self.hours = latest and {} or self.hours
    for _, fault in pairs(self.book.faults) do
      fault.extra.is_saved_cleared = not fault.is_open or nil
    end
  end
  return events, nil, nil
end

return log
