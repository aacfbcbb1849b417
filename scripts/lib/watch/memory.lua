-- A watcher's folder: its faults, its last reading and its log of events.
--
-- Saving state.json is the one step that makes a round count. It names the reading, and holds the events that are not
-- yet in the log. An event is reported only after both, so a crash at any point neither loses nor doubles one.
local faults = require "ibtally.faults"
local units = require "ibtally.units"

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
---@field wants_outbox? boolean
local Memory = {}
Memory.__index = Memory

-- Without an event, a restart may judge this much again, and finds nothing in it again.
local SAVE_EVERY = 300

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

---Works out from the log which faults are open, for when the state is lost.
---@param folder string
---@return MemoryData
local function replay(folder)
  local data = empty()
  for _, event in ipairs(journal.read(folder .. "/events.jsonl")) do
    data.last_id = math.max(data.last_id, tonumber(event.id) or 0)
    local time = clock.parse(tostring(event.time)) or 0
    for _, one in ipairs(event.members or { event }) do
      local seen = {}
      for name, value in pairs(one) do
        seen[name] = name ~= "event" and name ~= "id" and name ~= "time" and value or nil
      end
      data.faults[tostring(one.key)] = {
        seen = seen,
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
  local data, why = state.load(folder .. "/state.json")
  if why then
    out.unchecked { kind = "damaged-state", message = why .. "; the open faults are taken from the log" }
  end
  return data or replay(folder)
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
    rest[#rest + 1] = not logged[event.id] and event or nil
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
  elseif not is_locked then
    local message = why .. ", so faults are forgotten at a restart: give watch a --folder"
    out.unchecked { kind = "no-memory", message = message }
  end

  local data = state.recall("ibtally.watch " .. folder .. tostring(is_locked))
  if not data then
    data = is_locked and memory.load(folder) or empty()
    drop_logged(folder, data)
  end
  return setmetatable({ folder = folder, data = data, book = faults.book(data.faults), is_locked = is_locked }, Memory)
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
  local reading, why = history.load(self.folder .. "/" .. data.reading, { time = time })
  if not reading then
    out.unchecked { kind = "damaged-snapshot", message = why .. "; what rose while nothing watched is not known" }
    return nil
  end
  reading.ports = {}
  for _, ports in ipairs { reading.sweep:each(), (reading.sweep:failures()) } do
    for port in ports do
      table.insert(reading.ports, port)
    end
  end
  return reading
end

---Saves the state, and a reading if there is one. The readings take turns, so that the state's own is always whole.
---@param self Memory
---@param reading? Reading
---@return string|nil why not
local function save(self, reading)
  local data = self.data
  local name, time = data.reading, data.reading_time
  if reading and reading.sweep.count > 0 and reading.time ~= time then
    data.reading = name == "reading-a.snap" and "reading-b.snap" or "reading-a.snap"
    data.reading_time = reading.time
    local done, err = pcall(history.save, self.folder .. "/" .. data.reading, reading.sweep)
    if not done then
      data.reading, data.reading_time = name, time
      return tostring(err)
    end
  end
  local _, err = state.save(self.folder .. "/state.json", data)
  if err then
    data.reading, data.reading_time = name, time
    err:dismiss()
  end
  return err and err.message
end

---@param self Memory
---@param reading? Reading
---@return string|nil why not
local function write(self, reading)
  local data = self.data
  local why = save(self, reading)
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
---@param reading? Reading what the round has judged up to
---@param must_save? boolean even if it has no events
---@return table[] events to report now
function Memory:commit(reading, must_save)
  local data, now = self.data, clock.now()
  for _, event in ipairs(self.book:take_events()) do
    data.last_id = data.last_id + 1
    event.id = data.last_id
    table.insert(data.unlogged, event)
    data.outbox[#data.outbox + 1] = self.wants_outbox and event or nil
  end

  local events = data.unlogged
  local is_due = must_save or #events > 0 or math.abs(now - (data.saved or 0)) >= SAVE_EVERY
  if is_due then
    self.book:forget_old(now)
    data.faults, data.saved = self.book.faults, now
  end
  local why = is_due and self.is_locked and write(self, reading)
  if why then
    data.saved = nil
    local waiting = #events > 0 and ("; %s, the first about %s"):format(
      units.count(#events, "event") .. " must wait", events[1].place or events[1].key) or ""
    out.unchecked { kind = "not-saved", message = why .. waiting }
    events = {}
  else
    data.unlogged = {}
  end
  self:keep()
  return events
end

---Under `serve`, keeps the data for the next round. `commit` does this too.
function Memory:keep()
  if state.round() then
    state.keep("ibtally.watch " .. self.folder .. tostring(self.is_locked), self.data)
  end
end

return memory
