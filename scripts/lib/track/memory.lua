-- A watcher's folder: its faults, its last reading and its log of events.
--
-- Saving state.json is the one step that makes a round count. It names the reading, and holds the events that are not
-- yet in the log. An event is reported only after both, so a crash at any point neither loses nor doubles one.
local cabling = require "ibtally.common.cabling"
local faults = require "ibtally.faults"
local findings = require "ibtally.diagnose.findings"
local reading = require "ibtally.read.reading"
local units = require "ibtally.common.units"

local memory = {}

---@class MemoryData
---@field faults table<string, Fault>
---@field last_id integer of the events
---@field unlogged table[] events that may not be in the log yet
---@field outbox table[] events that a command has yet to get
---@field attempts? integer to deliver the first of those
---@field reading? string the name of the last reading that was saved
---@field reading_time? number
---@field saved? number when this was
---@field started? number the time of the first reading
---@field watched? number the time of the latest
---@field unread table<string, number> when each cable was last not checked

---@class Memory
---@field folder string
---@field data MemoryData
---@field book Book
---@field is_locked boolean
---@field why? string it is not
---@field wants_outbox? boolean
local Memory = {}
Memory.__index = Memory

-- Without an event, a restart may judge this much again, and finds nothing in it again.
local SAVE_EVERY = 300

local KIND_OF_FILE = { having = "faults" }

-- These fields of a stored record are not its finding's.
local OF_THE_FAULT = { "event", "id", "time", "count", "times", "first_seen", "last_seen", "worsened", "acknowledged" }

---Gives the folder for the present source, so that a simulated fabric's faults stay apart from the real ones.
---@return string
function memory.usual_folder()
  local source = fabric.source()
  return state.path(source == "hardware" and "watch" or "watch-" .. source)
end

---@return MemoryData
local function empty()
  return { faults = {}, last_id = 0, unlogged = {}, outbox = {}, unread = {} }
end

---@param record table an event, or a fault as release 0.1 saved it
---@return Finding
local function finding_of(record)
  local own = {}
  for name, value in pairs(record) do
    own[name] = value
  end
  for _, name in ipairs(OF_THE_FAULT) do
    own[name] = nil
  end

  local finding = findings.from_record(own)
  finding.host_names = record.hosts and faults.host_names(record)
  finding.facts.planned = record.planned_end and true
  return finding
end

---Release 0.1 saved each fault as its record, and some of its facts beside that.
---@param fault Fault changed in place
local function migrate(fault)
  local seen, extra = finding_of(fault.seen), fault.extra
  for name, value in pairs(extra.facts or {}) do
    seen.facts[name] = value
  end
  seen.facts.nodes = extra.nodes
  fault.seen = seen
  extra.facts, extra.nodes = nil, nil
  extra.held = extra.held and finding_of(extra.held)
end

---Works out from the log which faults are open, for when the state is lost.
---@param folder string
---@return MemoryData
local function replay(folder)
  local data = empty()
  for _, event in ipairs(journal.read(folder .. "/events.jsonl")) do
    data.last_id = math.max(data.last_id, tonumber(event.id) or 0)
    local time = clock.parse(tostring(event.time)) or 0
    for _, one in ipairs(event.members or { event }) do
      data.faults[one.key] = {
        seen = finding_of(one),
        is_open = event.event ~= "cleared",
        count = one.count or 1,
        first_seen = clock.parse(tostring(one.first_seen)) or time,
        last_seen = clock.parse(tostring(one.last_seen)) or time,
        opened = time,
        cleared = event.event == "cleared" and time or nil,
        quiet = 0,
        sightings = 0,
        extra = {},
      }
    end
  end
  return data
end

---Reads what a watcher has saved, and changes nothing.
---@param folder string
---@return MemoryData
function memory.load(folder)
  local data, why = state.load(folder .. "/state.json", KIND_OF_FILE)
  if why then
    out.unchecked { kind = "damaged-state", message = why .. "; the open faults are taken from the log" }
  end
  if not data then
    return replay(folder)
  end

  for _, fault in pairs(data.faults) do
    if not fault.seen.subject then
      migrate(fault)
    end
  end
  return data
end

---Lists every event that a watcher has saved, oldest first.
---@param folder string
---@param data MemoryData
---@return table[]
function memory.events(folder, data)
  local events, listed = {}, {}
  for _, list in ipairs { journal.read(folder .. "/events.jsonl"), data.unlogged } do
    for _, event in ipairs(list) do
      if event.id and not listed[event.id] then
        listed[event.id] = true
        table.insert(events, event)
      end
    end
  end
  return events
end

---Leaves out of the unlogged events those that the log got just before a crash.
---@param folder string
---@param data MemoryData changed in place
local function drop_logged(folder, data)
  local logged, rest = {}, {}
  for _, event in ipairs(#data.unlogged > 0 and journal.read(folder .. "/events.jsonl") or {}) do
    logged[event.id or 0] = true
  end
  for _, event in ipairs(data.unlogged) do
    if not logged[event.id] then
      table.insert(rest, event)
    end
  end
  data.unlogged = rest
end

---Takes a folder for this process, or stops with status 2. `serve` goes on without one, and says so.
---@param folder string
---@return Memory
function memory.open(folder)
  local is_locked, why = state.lock(folder)
  if not is_locked and not state.round() then
    out.reject(why .. ": give this watcher a folder of its own with --folder")
  end

  local data = is_locked and memory.load(folder) or empty()
  drop_logged(folder, data)
  local fields = { folder = folder, data = data, book = faults.book(data.faults), is_locked = is_locked, why = why }
  return setmetatable(fields, Memory)
end

---Gives the last reading that was saved.
---@param now number if that is not later, the clock has been set back
---@return Reading|nil
function Memory:last_reading(now)
  local data = self.data
  if not data.reading then
    return nil
  end
  local time
  if data.reading_time >= now then
    time = now - SAVE_EVERY
    out.warn("the clock has gone back since the last reading, so the rates since then are estimates")
  end
  local saved, why = history.load(self.folder .. "/" .. data.reading, { time = time })
  if not saved then
    out.unchecked { kind = "damaged-snapshot", message = why .. "; what rose while nothing watched is not known" }
    return nil
  end
  saved.ports = reading.asked_ports(saved.sweep)
  return saved
end

---Notes when each cable was last not checked, so that nobody is told that it has been clean.
---@param case Case
function Memory:note_unread(case)
  local unread, after = self.data.unread, case.after
  for port in case.delta:failures() do
    local present = after.fabric:find(port)
    if present and not after.sweep:get(present) then
      unread[cabling.key(present.link)] = after.time
    end
  end
  for _, record in ipairs(case.unsure) do
    local hides_errors = record.counter ~= "PortXmitWait"
    for _, port in ipairs(hides_errors and record.places or {}) do
      unread[cabling.key(port.link)] = after.time
    end
  end
end

---Saves the state, and a reading if there is one. The readings take turns, so that the state's own is always whole.
---@param self Memory
---@param latest? Reading
---@return string|nil why not
local function save(self, latest)
  local data = self.data
  local name, time = data.reading, data.reading_time
  if latest and latest.sweep.count > 0 and latest.time ~= time then
    data.reading = name == "reading-a.snap" and "reading-b.snap" or "reading-a.snap"
    data.reading_time = latest.time
    local done, err = pcall(history.save, self.folder .. "/" .. data.reading, latest.sweep)
    if not done then
      data.reading, data.reading_time = name, time
      return tostring(err)
    end
  end
  local _, err = state.save(self.folder .. "/state.json", data, KIND_OF_FILE)
  if err then
    data.reading, data.reading_time = name, time
    err:dismiss()
  end
  return err and err.message
end

---@param self Memory
---@param latest? Reading
---@return string|nil why not
local function write(self, latest)
  local data = self.data
  local why = save(self, latest)
  if why or #data.unlogged == 0 then
    return why
  end
  local _, err = journal.append(self.folder .. "/events.jsonl", data.unlogged)
  if err then
    err:dismiss()
    return err.message
  end
  data.unlogged = {}
  save(self) -- if this fails, the next start finds those events in the log
  return nil
end

---Ends a round: numbers its events and makes them safe. Those that cannot be saved wait for a later round.
---@param latest? Reading what the round has judged up to
---@param must_save? boolean even if it has no events
---@return table[] events to report now
function Memory:commit(latest, must_save)
  local data, now = self.data, clock.now()
  for _, event in ipairs(self.book:take_events()) do
    data.last_id = data.last_id + 1
    event.id = data.last_id
    table.insert(data.unlogged, event)
    if self.wants_outbox then
      table.insert(data.outbox, event)
    end
  end

  local events = data.unlogged
  local is_due = must_save or #events > 0 or math.abs(now - (data.saved or 0)) >= SAVE_EVERY
  if is_due then
    self.book:forget_old(now)
    data.faults, data.saved = self.book.faults, now
  end
  if not self.is_locked then
    local message = self.why .. ", so faults are forgotten at a restart: give watch a --folder"
    out.unchecked { kind = "no-memory", message = message }
  end

  local why = is_due and self.is_locked and write(self, latest)
  if not why then
    data.unlogged = {}
    return events
  end
  data.saved = nil
  if #events > 0 then
    why = ("%s; %s must wait, the first about %s"):format(why, units.count(#events, "event"), events[1].place)
  end
  out.unchecked { kind = "not-saved", message = why }
  return {}
end

return memory
